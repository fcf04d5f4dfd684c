"""Projects whose reports the browser tests open."""

import json
import random
from pathlib import Path

from scripted import Say, error, load

from conftest import Workspace
from evalkit.core.case import safe_id

ROUTER = """
import re

def route(query, library):
    if query.startswith("crash"):
        raise RuntimeError(query)
    words = set(re.findall(r"\\w{5,}", query))
    names = [skill.name for skill in library if any(word in skill.description for word in words)]
    return {"skills": names[-1:], "output": "Answer to " + query, "input_tokens": 100, "output_tokens": 10}
"""


def case(name, query, skills, kind="normal", **more):
    return {"id": name, "query": query, "kind": kind, "expect": {"skills": skills, **more}}


class Folder(Workspace):
    """Runs the command in another process, because Playwright keeps an event loop running in this one."""

    def __init__(self, root, skills, cases, config='router = "picker:route"'):
        super().__init__(root, None)
        self.write("picker.py", ROUTER)
        self.config(config)
        self.skills(skills)
        if cases:
            self.cases(cases)

    def cases(self, cases):
        self.write("suites/all.json", json.dumps({"cases": cases}))

    def skills(self, skills):
        for name, description in skills.items():
            front = f"name: {json.dumps(name)}\ndescription: {json.dumps(description)}"
            self.write(f"skills/{safe_id(name)}/SKILL.md", f"---\n{front}\n---\nDo it.\n")

    def evalkit(self, *arguments, code=0):
        """It keeps what was printed as terminal.txt, beside the page."""
        done = self.process(*arguments)
        assert done.code == code, done.out + done.err
        out = arguments[arguments.index("--out") + 1] if "--out" in arguments else "reports/latest"
        self.write(f"{out}/terminal.txt", done.out)
        return self.root / out / "report.html"

    def accepted(self):
        self.evalkit("run")
        self.evalkit("accept")
        return self


def model_config(server, probes=False):
    config = f'model = "scripted"\nbase_url = "{server.url}"\nprice = {{input = 2, output = 10}}\n'
    return config if probes else f"{config}probes = false\n"


TOPICS = [
    *("billing", "calendar", "charts", "contracts", "deploys", "expenses", "hiring", "incidents", "invoices"),
    *("logs", "minutes", "payroll", "reviews", "roadmaps", "slides", "surveys", "tickets", "travel"),
]
LIBRARY = {topic: f"Handles {topic} for the team." for topic in [*TOPICS, "weekly", "whiteboards"]}
GUILTY = "Also takes charts and invoices."
_NOISE = 0.08


def _suite():
    cases = [
        case(f"{topic}-{n}", f"{topic} help, request no. {n}", [topic], "malformed" if n == 3 else "normal")
        for topic in [*TOPICS, "weekly"]
        for n in range(4)
    ]
    turns = [
        {"query": "travel to Oslo", "expect": {"skills": ["travel"], "output": {"contains": ["Oslo"]}}},
        {"query": "expenses of that junket", "expect": {"skills": ["expenses"], "output": {"contains": ["EUR"]}}},
    ]
    return [
        *cases,
        case("either", "slides or a whiteboard", ["whiteboards"], instead=["slides"]),
        case("neither", "hiring poster", ["slides"], instead=["whiteboards"]),
        case("huge", "logs without end", ["logs"], too_long="allowed"),
        case("two-skills", "payroll and then billing", ["payroll", "billing"]),
        case("swap-1", "tickets from the outage", ["incidents"]),
        case("swap-2", "incidents to file", ["tickets"]),
        case("joke", "tell a joke", [], "distractor"),
        case("idle", "calendar of the Mayans", [], "distractor"),
        case("lucky", "surveys say yes", ["reviews"], output={"not_contains": ["sorry"]}),
        {"id": "not-logs", "query": "weather tomorrow", "kind": "distractor", "expect": {"forbid": ["logs"]}},
        {"id": "trip", "turns": turns},
    ]


SUITE = _suite()


def noisy(asked):
    """Loads the last skill by name whose entry holds the query's first word. In a numbered request it may slip."""
    if asked.forced:
        return load("probe")
    if "without end" in asked.query:
        return error(400, "This model's maximum context length is 8 tokens.", code="context_length_exceeded")
    names = [name for name in sorted(asked.skills) if asked.query.split()[0] in asked.skills[name]]
    if asked.results or not names:
        return Say(f"Answer to {asked.query}")
    dice = random.Random(asked.system + asked.query)
    slips = "request no." in asked.query and dice.random() < _NOISE
    return load(dice.choice(TOPICS) if slips else names[-1])


def noisy_reports(root: Path, server):
    """A plain run, a harmless edit, and an edit to `weekly` that takes the cases of two of the twenty skills."""
    server.script = noisy
    folder = Folder(root, LIBRARY, SUITE, model_config(server) + 'effort = "lean"')
    reports = {"run": folder.evalkit("run", "--out", "run")}
    folder.evalkit("accept", "--from", "run")
    folder.skills({"weekly": f"{LIBRARY['weekly']} Stays brief."})
    reports["green"] = folder.evalkit("check", "--out", "green")
    folder.skills({"weekly": f"{LIBRARY['weekly']} {GUILTY} Stays brief."})
    reports["red"] = folder.evalkit("check", "--out", "red", code=1)
    return reports
