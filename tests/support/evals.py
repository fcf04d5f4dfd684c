"""Write eval files into a project, and see in brief how they were read."""

import json

YES, NO = "merge these two files", "plot the sales"
HOME = "skills/pdf/evals"


def two_skills(project):
    project.skill("pdf", "Merges and splits PDF files.")
    project.skill("charts", "Plots sales and other numbers.")
    return project


def put(project, files):
    for name, content in files.items():
        project.write(name, content if isinstance(content, str | bytes) else json.dumps(content, indent=1))
    return project.ok("cases", "--json").json


def label(case):
    """`+a|b -c?` expects a or b, forbids c, and is inferred."""
    expect = case["expect"]
    marks = [f"+{name}" for name in expect.get("skills", ())] + [f"-{name}" for name in expect.get("forbid", ())]
    if instead := expect.get("instead"):
        marks[0] = "|".join([marks[0], *instead])
    return (" ".join(marks) or "none") + "?" * case["inferred"]


def read(listing):
    return {case["query"]: label(case) for case in listing["cases"]}


def statuses(project, *flags):
    return {case["query"]: case["status"] for case in project.ok("run", "--json", *flags).json["cases"]}
