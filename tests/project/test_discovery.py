"""Finding skills, and loading what real hosts load."""

import json
import os
import re

import pytest

from evalkit.project.skills.discover import read_skills
from evalkit.project.tree import walk


def skills(project):
    return {skill["name"]: skill for skill in project.ok("cases", "--json").json["skills"]}


def test_skills_are_found_where_people_keep_them(project):
    kept = ["skills", ".claude/skills", ".agents/skills", "plugins/kit/skills", "skills/build", "skills/test", "."]
    left = ["node_modules/x", "vendor", "tests/skills", "a/fixtures", "skills/s0/evals/files", ".claude/worktrees/a"]
    for index, folder in enumerate([*kept, *left, "env/lib", "drafts"]):
        project.skill(f"s{index}", "Does it.", folder=folder)
    project.write("env/pyvenv.cfg", "")
    project.write("SKILL.md", "---\ndescription: At the root.\n---\n")
    project.skill("inner", "Nested.", folder="skills/s0")
    project.skill("dist", "Has the name of a build folder.")
    project.config('exclude = ["drafts"]')
    assert set(skills(project)) == {"project", "inner", "dist", *(f"s{index}" for index in range(len(kept)))}
    assert "tests/skills/s9/SKILL.md: a skill among tests is taken for a fixture" in project.ok("cases").out
    project.config('skills = ["vendor", "tests/skills"]')
    assert set(skills(project)) == {"s8", "s9"}


@pytest.mark.parametrize(
    ("front", "description"),
    [
        ("description: Use when: a file is open", "Use when: a file is open"),
        ("description: First: this,\n  then: that.\nversion: 1", "First: this, then: that."),
        ("description: Wrapped without\nany indent.\nversion: 1", "Wrapped without any indent."),
        ("description: >-\n  Folded\n  text.", "Folded text."),
        ("description: |\n  Two\n  lines.\ntags: [@a, b]", "Two\nlines."),
        ("description: >\nNot indented.", "Not indented."),
        ("description: @Observable and `code`", "@Observable and `code`"),
        ("description: [Beta] Does it", "[Beta] Does it"),
        ("description: **Bold** start", "**Bold** start"),
        ('description: "Say "hi" to them."', 'Say "hi" to them.'),
        ('description: "one" or "two"', '"one" or "two"'),
        ("description: 'It's theirs.'", "It's theirs."),
        ('description: "Opens C:\\data\\x"', "Opens C:\\data\\x"),
        ("description: Fixes issue #12 and others", "Fixes issue #12 and others"),
        ("description: Does it. # a comment", "Does it."),
        ("description: One --- two", "One --- two"),
        ("description: no", "no"),
        ("description: 1.10", "1.10"),
        ("description: 2026-01-02", "2026-01-02"),
        ("Description: Capital key", "Capital key"),
        ("description:No blank", "No blank"),
        ("description: See:\n<example>\nuser: hi\n</example>\nmodel: x", "See: <example> user: hi </example>"),
        ("description: Fine\nmetadata:\n\tversion: 2", "Fine"),
    ],
)
def test_a_description_loads_whole(project, front, description):
    project.write("a/SKILL.md", f"\ufeff---\nname: other\n{front}\n---\nBody.\n".replace("\n", "\r\n"))
    assert skills(project)["other"]["description"] == description


def test_a_bad_value_costs_no_other_field(project):
    front = "description: When: now\nmetadata:\n  version: 1.10\n  words: [@a, b]\nwhen-to-use: Always\nhint: [a] [b]"
    project.write("a/SKILL.md", f"<!-- licence -->\n---\n{front}\n---\nBody.\n")
    [skill] = read_skills(walk(project.root, [], [], confined=False)).skills
    assert (skill.name, skill.version, skill.when_to_use, skill.body) == ("a", "1.10", "Always", "Body.")
    assert skill.meta == {"metadata": {"version": "1.10", "words": ["@a", "b"]}, "hint": "[a] [b]"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# Only a title\n", ":1: has no frontmatter"),
        ("---\nname: daily\ndescription: Never closed\n", ":1: the frontmatter never ends"),
        ("---\nname: daily\n---\n", ":2: has no description"),
        ('---\nname: daily\ndescription: "Open\n---\n', ':3: the " that starts the description is never closed'),
        (b"---\ndescription: caf\xe9\n---\n", ":2: not UTF-8"),
        ("---\ndescription: x\n---\n".encode("utf-16-le"), ":1: not UTF-8"),
    ],
)
def test_a_skill_that_stops_loading_is_named_and_fails_the_gate(project, content, message):
    project.fill().baseline().write("skills/daily/SKILL.md", content)
    assert f"skills/daily/SKILL.md{message}" in project.ok("run").out
    done = project("check")
    assert (done.code, "a skill has stopped loading" in done.out) == (1, True)


def test_copies_count_once_and_namesakes_are_both_kept(project):
    rows = json.dumps([{"query": "merge files", "should_trigger": True}])
    for folder in ("skills", ".claude/skills"):
        project.skill("pdf", "Merges files.", folder=folder)
        project.write(f"{folder}/pdf/tests/a.yaml", "cases: [{id: one, query: split it}]")
        project.write(f"{folder}/pdf/evals/a.json", rows)
    project.skill("pdf", "Fills forms.", folder="plugins/b/skills")
    project.write("plugins/b/skills/pdf/evals/evals.json", '{"skill_name": "pdf", "evals": [{"prompt": "fill it"}]}')
    listing = project.ok("cases", "--json").json
    assert [skill["name"] for skill in listing["skills"]] == ["pdf", "pdf@plugins/b/skills/pdf"]
    assert sorted((case["query"], *case["expect"]["skills"]) for case in listing["cases"]) == [
        ("fill it", "pdf@plugins/b/skills/pdf"),
        ("merge files", "pdf"),
        ("split it", "pdf"),
    ]
    assert "a different skill is also called 'pdf'" in project.ok("run").out


def test_a_skill_in_one_yaml_file(project):
    project.write("skills/pdf.yaml", "description: Use when: merging files\ninstructions: |\n  Merge them.\n")
    project.write("charts/skill.yaml", "description: Plots sales.\ninstructions: [Read, Plot]\n")
    project.write("bot.yaml", "name: bot\ndescription: An agent.\nmodel: big\ninstructions: Be kind.\n")
    project.write("evals/pdf.json", '[{"query": "merging files", "should_trigger": true}]')
    assert {name: skill["file"] for name, skill in skills(project).items()} == {
        "charts": "charts/skill.yaml",
        "pdf": "skills/pdf.yaml",
    }
    assert project.ok("run", "--json").json["totals"]["passed"] == 1


@pytest.mark.skipif(os.name == "nt", reason="needs links and devices")
def test_loops_devices_and_dead_links_do_not_stop_the_walk(project):
    project.fill()
    (project.root / "skills/loop").symlink_to(project.root)
    (project.root / "linked").symlink_to(project.root / "skills")
    os.mkfifo(project.root / "pipe")
    for name, target in (("dead", "nowhere"), ("endless", project.root / "pipe")):
        (project.root / "skills" / name).mkdir()
        (project.root / "skills" / name / "SKILL.md").symlink_to(target)
        (project.root / f"{name}.json").symlink_to(target)
    listing = project.ok("cases", "--json").json
    assert [skill["file"] for skill in listing["skills"]] == [
        f"skills/{n}/SKILL.md" for n in ("daily", "logs", "weekly")
    ]
    assert [each["file"] for each in listing["broken_skills"]] == ["skills/dead/SKILL.md", "skills/endless/SKILL.md"]


def test_every_wild_description_loads_whole(shared):
    root = shared / "data/wild"
    tests = [path.relative_to(root).as_posix() for path in (*root.glob("*/tests"), *root.glob("*/*/deprecated"))]
    found = read_skills(walk(root, tests, [], confined=False))
    loaded = {skill.file: skill.description for skill in found.skills}
    refused = {error.file for error in found.broken}
    for line in (root / "index.jsonl").read_text(encoding="utf-8").splitlines():
        entry = json.loads(line)
        front = (root / entry["file"]).read_text(encoding="utf-8-sig", errors="replace").partition("\n---")[0]
        written = re.search(r"^description:[ \t]*(?:[|>][-+]?$)?(.*?)(?=^[\w-]+:|^#|\Z)", front, re.M | re.S)
        if written and {"no-frontmatter", "not-utf8"}.isdisjoint(entry["tags"]):
            assert letters(loaded[entry["file"]]) == letters(written[1]), entry["file"]
        else:
            assert entry["file"] in refused


def letters(text):
    unescaped = re.sub(r"\\u([0-9a-fA-F]{4})", lambda match: chr(int(match[1], 16)), text)
    return re.sub(r"\\n|\W", "", unescaped)
