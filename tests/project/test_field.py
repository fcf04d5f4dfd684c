"""The small projects in shapes met in public repositories, each against the result that it should give."""

import pytest
from evals import read


def cases(project):
    return read(project.ok("cases", "--json").json)


def statuses(project):
    return [case["status"] for case in sorted(project.ok("run", "--json").json["cases"], key=lambda case: case["line"])]


def imported(project):
    found = project.ok("import", "logs", "--dry-run", "--json").json
    uses = {name: (use["chosen"], use["named"]) for name, use in found["skills"].items() if use["hits"]}
    return found["requests"], uses, [draft["case"]["expect"]["skills"] for draft in found["drafts"]]


def after(change):
    def exit_code(project):
        change(project.baseline())
        return project("check").code

    return exit_code


def labels(project):
    return sorted(cases(project).values())


def first(key):
    return lambda project: [case[key] for case in project.ok("cases", "--json").json["cases"]]


OFFICE = "doctor@plugins/office/skills/doctor"
JUDGED = [{"rubric": 1}, {"contains": 2}]
RIGHT = {
    "archived-skill": (after(lambda p: p.move("skills/invoice", "skills/.archive/invoice")), 1),
    "copy-test-files": (first("input_files"), [["hours.txt"]]),
    "host-copies": (statuses, ["passed", "failed"]),
    "import-codex-subagent": (imported, (1, {"invoice": (1, 0)}, [["invoice"]])),
    "import-plugin-prefix": (imported, (2, {OFFICE: (1, 0)}, [[OFFICE]])),
    "import-queued-message": (imported, (2, {"invoice": (1, 0)}, [["invoice"]])),
    "import-typed-slash": (imported, (1, {"invoice": (0, 1)}, [])),
    "label-spellings": (labels, ["+invoice -meeting", "+meeting", "-invoice -meeting"]),
    "model-invocation-off": (after(lambda p: p.write("skills/invoice/SKILL.md", p.read("after.md.txt"))), 1),
    "negative-in-prose": (labels, ["+invoice?", "-invoice?"]),
    "owner-changes-id": (after(lambda p: p.remove("skills/invoice")), 1),
    "plugin-prefix": (statuses, ["passed", "passed"]),
    "plugin-scoped-negative": (lambda p: (labels(p), statuses(p)), (["-invoice"], ["passed"])),
    "silent-omissions": (labels, ["+invoice", "+invoice?", "+meeting", "+meeting?", "-invoice"]),
    "skill-up-judge": (lambda p: [{k: len(v) for k, v in e["output"].items()} for e in first("expect")(p)], JUDGED),
    "translations": (statuses, ["passed", "failed"]),
    "vally-turns": (labels, ["+invoice"]),
}


@pytest.mark.parametrize("name", RIGHT)
def test_the_right_result(project, shared, name):
    for path in (source := shared / "field" / name).rglob("*"):
        if path.is_file():
            project.write(path.relative_to(source), path.read_bytes())
    observe, right = RIGHT[name]
    assert observe(project) == right
