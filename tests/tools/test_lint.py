import re
import shutil

import pytest

from conftest import REPOSITORY
from evalkit._util import secrets
from evalkit.tools.lint.collisions import near_duplicates
from evalkit.tools.lint.rules import RULES

GOOD = "Sorts syslog lines into a table. Use when logs are pasted. Not for JSON."
RANDOM = "q7Rm2Xv9" + "Lp4Tz8Kc" + "3Wn6Hb5J" + "d0Fs1Gy7" + "Ue2A"
TOKEN = "ghp" + "_" + RANDOM


def found(project, rule, *flags):
    return [f for f in project("lint", "--json", *flags).json["findings"] if f["rule"] == rule]


def flagged(project, rule):
    return {finding["skill"] for finding in found(project, rule)}


def test_the_example_has_no_error_or_warning(project):
    totals = project.ok("lint", REPOSITORY, "--json", "--rule", "unloadable-skill").json["totals"]
    assert totals["skills"] >= 12
    for folder in ("skills", "suites"):
        shutil.copytree(REPOSITORY / folder, project.root / folder)
    totals = project.ok("lint", "--json").json["totals"]
    assert (totals["errors"], totals["warnings"]) == (0, 0)


def test_the_docs_list_every_rule_with_its_severity():
    rows = re.findall(
        r"^\| `([a-z-]+)` \| (error|warning|note) \|", (REPOSITORY / "docs/lint.md").read_text("utf-8"), re.M
    )
    assert dict(rows) == {name: rule.severity for name, rule in RULES.items()}


def test_broken_files_are_findings_and_the_rest_is_checked(project):
    project.skill("helper", GOOD)
    project.write("skills/bare/SKILL.md", "No frontmatter.")
    project.write("skills/binary/SKILL.md", b"---\nname: \xff\x00")
    project.write("suites/a[1].yaml", "cases:\n  - query: [\n")
    project.write("suites/b.yaml", "cases:\n  - query: x\n    expect: {skills: [helpr]}\n")
    project.write("skills/helper/evals/evals.json", '[{"query": "x", "should_trigger": true,}')
    done = project("lint", "--json")
    assert done.code == 1
    by_file = {f["file"]: f for f in done.json["findings"] if f["severity"] == "error"}
    assert set(by_file) == {"skills/bare/SKILL.md", "skills/binary/SKILL.md", "suites/a[1].yaml", "suites/b.yaml"}
    assert (by_file["suites/b.yaml"]["line"], by_file["suites/b.yaml"]["fix"]) == (3, "Did you mean 'helper'?")
    rules = {f["rule"] for f in done.json["findings"]}
    assert {"abstract-name", "unreadable-file"} <= rules
    assert "no-cases" not in rules


def test_many_broken_suites_or_no_good_skill_still_give_findings(project):
    assert project("lint").code == 2
    project.write("skills/bare/SKILL.md", "No frontmatter.")
    assert flagged(project, "unloadable-skill") == {"bare"}
    project.skill("utils", GOOD)
    for number in range(12):
        project.write(f"suites/{number}.yaml", "cases: 3")
    assert flagged(project, "abstract-name") == {"utils"}


def test_what_hosts_load_is_no_error(project):
    project.write("skills/colon/SKILL.md", "---\nname: colon\ndescription: Use when: logs are pasted\n---\nx")
    project.write("skills/bom/SKILL.md", f"\ufeff---\r\nname: bom\r\ndescription: {GOOD}\r\n---\r\nx")
    project.write("skills/nameless/SKILL.md", f"---\ndescription: {GOOD}\n---\nx")
    project.write("skills/hash/SKILL.md", "---\nname: hash\ndescription: Use when fixing issue #12\n---\nx")
    project.write("skills/folder/SKILL.md", f"---\nname: other\ndescription: {GOOD}\n---\nx")
    project.skill("Big_Name", GOOD)
    project.skill("n" * 65, GOOD)
    project.skill("报销", GOOD)
    assert project("lint").code == 0
    lines = {f["skill"]: f["line"] for f in found(project, "spec-frontmatter")}
    assert lines == {"colon": 3, "bom": 1, "nameless": 1, "hash": 3}
    assert flagged(project, "spec-name") == {"other", "Big_Name", "n" * 65}


def test_fields(project):
    known = {"aliases": ["l"], "priority": 1, "cooldown": 5, "conflict_group": "g", "argument-hint": "x"}
    project.skill("fine", GOOD, permissions={"network": "none"}, input_schema={"type": "object"}, **known)
    project.skill("typo", GOOD, permisions={})
    project.skill("shape", GOOD, permissions={"netwrk": "none"})
    project.skill("variable", GOOD, permissions={"filesystem": {"read": ["${WORKSPAC}/a"]}})
    project.skill("schema", GOOD, output_schema={"type": "objekt"})
    project.skill("extra", GOOD, owner="me", compatibility="x" * 501)
    project.skill("theirs", GOOD, metadata={"permissions": ["env", "network"]})
    project.skill("nested", GOOD, metadata={"permissions": {"network": 1, "files": []}})
    assert flagged(project, "invalid-field") == {"typo", "shape", "variable", "schema", "nested"}
    assert flagged(project, "unknown-key") == flagged(project, "spec-field") == {"extra"}
    project.config('[lint]\nknown_keys = ["owner"]')
    assert not flagged(project, "unknown-key")


@pytest.mark.parametrize(
    ("description", "rules"),
    [
        (GOOD, set()),
        ("Sorts syslog lines into a table.", {"no-trigger", "no-exclusion"}),
        ("Sorts syslog lines into a table. Use Monday morning. Not for JSON.", set()),
        ("Sorts syslog lines into a table. Do not use when the input is JSON.", {"no-trigger"}),
        ("Sorts syslog lines. Use after a crash. For JSON, use json-formatter instead.", set()),
        ("Answers things about code. Use for any task. Not for JSON.", {"broad-description"}),
        ("Use for any question about syslog rotation. Not for JSON.", set()),
        ("Helps.", {"no-trigger", "no-exclusion", "broad-description"}),
        ("把日志整理成表格。", {"no-trigger", "no-exclusion"}),
        ("把日志整理成表格。不适用于接口数据。", {"no-trigger"}),
        ("把日志整理成表格。当用户粘贴日志时使用；不用于接口数据。", set()),
        ("把日志整理成表格。当输出应是表格而不是原文时使用。", set()),
        ("整理各种内容，适用于任何任务。", {"broad-description", "no-exclusion"}),
    ],
)
def test_wording(project, description, rules):
    project.skill("logs", description)
    project.config('[lint.rules]\nno-exclusion = "note"')
    project.skill("manual", "Go.", **{"disable-model-invocation": True})
    findings = project.ok("lint", "--json").json["findings"]
    assert {(f["rule"], f["skill"], f["line"]) for f in findings if f["rule"] != "no-cases"} == {
        (rule, "logs", 3) for rule in rules
    }


def test_names_and_descriptions_that_collide(project):
    text = "Turns a week of work notes into a status report with results, risks and plans."
    project.skill("weekly-report", text, aliases=["recap"])
    project.skill("weekly-update", text.replace("report", "update"), aliases=["recap"])
    project.skill("logs", GOOD)
    project.skill("logs", GOOD, folder=".claude/skills")
    project.skill("logs", GOOD, body="Another body.", folder=".agents/skills")
    project.skill("logs", "Grades timber by its girth.", folder="skills/forestry")
    for plugin, job in (("a", "Tunes slow databases."), ("b", "Clears paper jams.")):
        project.skill("doctor", job, folder=f"plugins/{plugin}/skills")
    project.skill("zh-a", "根据票据填写报销单，归类费用并合计金额，核对税号后提交审批。")
    project.skill("zh-b", "根据发票填写报销单，归类费用并合计金额，核对税号后提交审批。")
    for site in ("Reddit", "LinkedIn"):
        project.skill(site.lower(), f"Reads and posts comments on {site}.")
    assert flagged(project, "similar-descriptions") == {"weekly-update", "zh-b"}
    files = {f["file"] for f in found(project, "duplicate-name")}
    assert files == {"skills/forestry/logs/SKILL.md", "skills/weekly-update/SKILL.md"}
    project.skill("weekly-update", f"{text} For managers, use weekly-report instead.")
    assert flagged(project, "similar-descriptions") == {"zh-b"}


def test_template_descriptions_cost_a_few_comparisons_each():
    class Counted(set):
        comparisons = 0

        def __and__(self, other):
            Counted.comparisons += 1
            return super().__and__(other)

    sets = [Counted({*"abcdefghijkl", f"x{n}", f"y{n}"}) for n in range(2000)]
    pairs = list(near_duplicates([*sets, sets[5]], 0.5))
    assert len(pairs) >= 1990
    assert Counted.comparisons <= 6 * 2001
    assert pairs[-1] == (2000, 5, 1.0)


def test_references(project):
    body = [
        "See [the guide](references/my%20guide.md#top), [docs](https://example.com/a.md) and [top](#top).",
        "Links look like `[a](b.md)`. Write the result to assets/out.png.",
        "```\n[sample](sample.md)\n```",
        "Run `scripts/gone.py`, and read [this](../other/NOTES.md).",
        "Then use the `log-sortr` skill, and use the `other-plugin:thing` skill.",
        "Data is in /Users/ann/data and C:\\Users\\bo\\x, not /tmp/x, /home/user/x or https://a.com/home/x.",
    ]
    project.skill("log-sorter", GOOD, "\n".join(body), related_skills=["log-sorter", "nobody"])
    project.write("skills/log-sorter/references/my guide.md", "")
    lines = project.read("skills/log-sorter/SKILL.md").split("\n")
    [missing] = found(project, "missing-file")
    assert missing["message"] == "../other/NOTES.md, scripts/gone.py do not exist."
    assert lines[missing["line"] - 1] == body[3]
    related, named = found(project, "unknown-skill")
    assert lines[related["line"] - 1] == "related_skills:"
    assert (lines[named["line"] - 1], named["fix"]) == (body[4], "Did you mean 'log-sorter'?")
    [path] = found(project, "absolute-path")
    assert path["message"].startswith("/Users/ann, C:\\Users\\bo ")
    assert lines[path["line"] - 1] == body[5]


def test_borrowed_cases_and_yaml_skills(project):
    project.write("skills/logs.yaml", f"name: logs\ndescription: {GOOD}\ninstructions: |\n  Sort.\n  See [a](a.md).\n")
    project.skill("daily", "Writes standup notes.")
    project.write("skills/daily/evals/evals.json", '[\n{"question": "notes", "expected_skill": "dayly"}]')
    assert [(f["file"], f["line"]) for f in found(project, "missing-file")] == [("skills/logs.yaml", 5)]
    assert [(f["line"], f["fix"]) for f in found(project, "unknown-skill")] == [(2, "Did you mean 'daily'?")]
    assert not found(project, "spec-frontmatter")


def test_nesting_counts_calls_and_not_pointers(project):
    bodies = {
        "top": "First load the `step-one` skill.",
        "step-one": "Use step-two on the result.",
        "step-two": "然后调用 `step-three` 技能。",
        "step-three": "For a whole run, use `top` instead.\n## Related\nUse the `step-one` skill.",
        "ping": 'Call load_skill("pong").',
        "pong": "Invoke the ping skill.",
    }
    for name, body in bodies.items():
        project.skill(name, GOOD, body)
    [deep], [cycle] = found(project, "skill-depth"), found(project, "skill-cycle")
    assert deep["message"].endswith("top > step-one > step-two > step-three.")
    assert cycle["message"].endswith("ping > pong > ping.")
    project.config("[lint.skills.top]\nmax_depth = 3")
    assert not found(project, "skill-depth")


def test_blanket_permissions(project):
    narrow = {
        "filesystem": {"read": ["${WORKSPACE}/**"]},
        "network": ["*.example.com"],
        "commands": {"allow": ["git *"]},
    }
    project.skill("narrow", GOOD, permissions=narrow, **{"allowed-tools": "Read Bash(git diff:*)"})
    wide = {
        "files": {"filesystem": {"write": ["/**"]}},
        "hosts": {"network": ["*"]},
        "shell": {"commands": {"allow": ["bash *"]}},
        "keys": {"credentials": "*"},
    }
    for name, permissions in wide.items():
        project.skill(name, GOOD, permissions=permissions)
    project.skill("star", GOOD, **{"allowed-tools": "Read, Bash(*)"})
    project.skill("bash", GOOD, **{"allowed-tools": ["Bash"]})
    assert flagged(project, "blanket-permission") == {*wide, "star"}
    assert flagged(project, "unrestricted-shell") == {"bash"}


def test_secrets_are_errors_and_are_never_printed(project, monkeypatch):
    project.skill("logs", GOOD, f"One\nexport T={TOKEN}\nSee [x](references/{TOKEN}.md), /home/{TOKEN}")
    project.write("skills/logs/scripts/run.py", f"import os\npassword = '{RANDOM[:14]}'\n")
    project.write("skills/named/SKILL.md", f"---\nname: {TOKEN}\ndescription: {GOOD}\n---\n")
    project.write("skills/broken/SKILL.md", TOKEN)
    project.write("suites/bad.yaml", f"cases: [{{query: x, kind: {TOKEN}}}]")
    places = {(f["file"], f["line"]) for f in found(project, "secret")}
    assert {("skills/logs/SKILL.md", 6), ("skills/broken/SKILL.md", 1), ("suites/bad.yaml", 1)} <= places
    assert [(f["file"], f["line"]) for f in found(project, "possible-secret")] == [("skills/logs/scripts/run.py", 2)]
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    outputs = [project("lint", flag) for flag in ("--all", "--json")]
    project.config(f'[lint]\nmax_depth = "{TOKEN}"')
    outputs.append(project("lint"))
    assert [done.code for done in outputs] == [1, 1, 2]
    assert not any(RANDOM[:8].lower() in (done.out + done.err).lower() for done in outputs)


def test_a_file_that_git_ignores_does_not_ship(project):
    project.skill("logs", GOOD)
    project.write("skills/logs/.env", f"T={TOKEN}")
    project.git("init")
    assert project("lint").code == 1
    project.write(".gitignore", ".env")
    assert project("lint").code == 0


@pytest.mark.parametrize(
    ("before", "secret", "after", "certain"),
    [
        ("密钥是", "sk" + "-proj-" + RANDOM, "。", True),
        ('"a\\n', "AKIA" + RANDOM[:16].upper(), '"', True),
        ("-----BEGIN RSA PRIVATE" + " KEY-----\\n", f"{RANDOM}\\n{RANDOM}\\nAb==", "\\n-----END", True),
        ("postgres://app:", RANDOM[:9], "@db/x", False),
        ("Authorization: Bearer ", RANDOM, "", False),
        ('{\\"api_key\\": \\"', RANDOM, '\\"}', False),
        ("run --token=", RANDOM, " now", False),
    ],
)
def test_find_and_mask(before, secret, after, certain):
    text = before + secret + after
    assert [(text[each.start : each.end], each.certain) for each in secrets.find(text)] == [(secret, certain)]
    assert secrets.mask(text) == before + secrets.MASK + after


def test_placeholders_and_code_are_not_secrets():
    harmless = [
        "sk" + "-" + "x" * 30,
        "AKIA" + "IOSFODNN7EXAMPLE",
        "api_key = os.environ['KEY2']",
        "token: ${GITHUB_TOKEN}",
        "password: your-password-123",
        "secret = base64_encoded_value",
        "postgres://user:password@localhost:5432/db",
        "risk-assessment-for-the-quarter sk-learn-model-selection-guide",
    ]
    assert [text for text in harmless if secrets.find(text)] == []


def test_a_change_needs_a_new_version(project):
    project.fill()
    project.skill("logs", GOOD, version="1.0")
    project.baseline()
    assert not flagged(project, "no-version-bump")
    project.skill("logs", GOOD, "New body.", version="1.0")
    project.edit("skills/daily/SKILL.md", "Do it", "Unversioned")
    assert [(f["skill"], f["line"]) for f in found(project, "no-version-bump")] == [("logs", 4)]
    project.skill("logs", GOOD, "New body.", version="1.1")
    project.ok("index")
    assert not flagged(project, "no-version-bump")
    project.write("skills/logs/scripts/sort.py", "pass")
    assert "evalkit.lock" in found(project, "no-version-bump")[0]["message"]


def test_coverage_and_labels(project):
    for name in ("logs", "daily", "lonely"):
        project.skill(name, GOOD)
    project.suite(
        {"query": "sort this", "expect": {"skills": ["logs"]}},
        {"query": "sort  this", "expect": {"skills": ["daily"]}},
        {"query": "both fine", "expect": {"skills": ["logs"], "allow": ["*"]}},
        {"query": "both fine", "expect": {"forbid": ["daily", "lonely"]}},
        {"query": "both fine", "context": {"team": "ops"}, "expect": {"skills": []}},
    )
    assert project("lint").code == 1
    assert len(found(project, "contradictory-labels")) == 1
    assert flagged(project, "no-cases") == {"lonely"}
    assert not found(project, "missing-kind") and not found(project, "no-exclusion")
    assert {f["skill"] for f in found(project, "missing-kind", "--rule", "missing-kind")} == {"logs", "daily"}
    project.config('[lint]\nkinds = ["normal", "distractor"]')
    assert [f["message"] for f in found(project, "missing-kind")] == ["logs has no case of kind distractor."]


def test_a_contradiction_with_an_inferred_label_is_no_error(project):
    project.skill("logs", GOOD)
    project.write("skills/logs/evals/evals.json", '{"evals": [{"prompt": "sort this", "expected_output": "A table"}]}')
    project.suite({"query": "sort this", "expect": {"forbid": ["logs"]}})
    assert project("lint").code == 0
    assert [f["file"] for f in found(project, "doubtful-labels")] == ["suites/main.yaml"]


def test_severities_and_budgets_overall_and_for_one_skill(project):
    for name in ("one", "two", "three"):
        project.skill(name, GOOD, "word " * 100)
    project.skill("four", GOOD, "word " * 100, folder="extra")
    project.config(
        'skills = ["skills"]\n[profiles.more]\nskills = ["extra"]\n'
        '[lint]\nmax_body_tokens = 50\nrules = {body-budget = "error", no-cases = "off"}\n'
        "[lint.skills.one]\nmax_body_tokens = 500\nmax_description_characters = 10\n"
        '[lint.skills.two.rules]\nbody-budget = "note"\nno-cases = "warning"\n'
    )
    severities = {f["skill"]: f["severity"] for f in found(project, "body-budget")}
    assert severities == {"two": "note", "three": "error", "four": "error"}
    assert (flagged(project, "no-cases"), flagged(project, "description-budget")) == ({"two"}, {"one"})
    assert len(found(project, "body-budget", "--profile", "default")) == 2


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ('[lint.rules]\nno-triger = "off"', "Did you mean 'no-trigger'?"),
        ('[lint.rules]\nsecret = "warn"', "Did you mean 'warning'?"),
        ("\n[lint.skills.log]", "Did you mean 'logs'?"),
    ],
)
def test_a_mistake_in_the_config_is_bad_input(project, config, said):
    project.skill("logs", GOOD)
    project.config(config)
    done = project("lint")
    assert done.code == 2
    assert "evalkit.toml:2" in done.err
    assert said in done.err


def test_the_terminal_folds_and_github_gets_annotations(project, monkeypatch):
    for number in range(7):
        project.skill(f"s{number}", f"Topic{number} alpha{number} beta{number}.", folder="app/skills")
    project.write("app/skills/bad/SKILL.md", "::error::\x1b[2J")
    out = project("lint", "app").out
    assert out.startswith("app/skills/bad/SKILL.md:1: error [unloadable-skill]")
    assert out.count("[no-trigger]") == 1
    assert project("lint", "app", "--rule", "no-trigger").out.count("[no-trigger]") == 7
    assert "Did you mean 'secret'?" in project("lint", "app", "--rule", "secrets").err
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    out = project("lint", "app").out
    assert "\n::error file=app/skills/bad/SKILL.md,line=1,title=unloadable-skill::" in out
    assert (out.count("title=no-cases"), out.count("::notice")) == (7, 0)


def test_real_libraries_have_no_error_and_a_short_list(project, shared):
    for library in sorted((shared / "data/libraries").iterdir()):
        assert len(project.ok("lint", library).out.splitlines()) < 40, library


def test_awkward_files_give_no_error_but_for_those_that_cannot_load(project, shared):
    findings = project("lint", shared / "data/wild", "--json").json["findings"]
    assert {f["rule"] for f in findings if f["severity"] == "error"} == {"unloadable-skill"}
    assert all(f["line"] >= 1 and f["message"] and f["fix"] for f in findings)


@pytest.mark.parametrize(
    "related",
    [
        [{"name": "logs", "reason": "sorts them, first"}, {"skill": "nobody", "relation": "next"}],
        [{"logs": "sorts them"}, {"nobody": "is gone"}],
        {"logs": "sorts them, first", "nobody": "is gone"},
        {"before": ["logs"], "after": "nobody"},
        ["logs (sorts them)", "nobody - is gone", "any charting skill", "../logs/SKILL.md", "elsewhere:thing"],
    ],
)
def test_related_skills_in_any_shape(project, related):
    project.skill("logs", GOOD)
    project.skill("daily", "Writes standup notes.", metadata={"related_skills": related})
    assert [f["message"] for f in found(project, "unknown-skill")] == ["no skill is called 'nobody'."]


def test_an_old_name_in_a_skills_own_evals_is_reported_with_the_new(project):
    project.skill("team-logs", GOOD)
    project.write("skills/team-logs/evals/evals.json", '[{"question": "sort", "expected_skill": "logs"}]')
    assert [f["fix"] for f in found(project, "unknown-skill")] == ["Did you mean 'team-logs'?"]


def many_skills(project, folder, numbers):
    for number in numbers:
        project.skill(f"job-{number}", f"Use when asked for job {number}. " + "word " * 90, folder=folder)


def test_the_layout_says_whose_listing_to_check(project):
    many_skills(project, "skills", range(24))
    assert not found(project, "host-cut")
    cut = found(project, "host-cut", "--host", "claude-code")
    project.write(".claude-plugin/plugin.json", '{"name": "jobs"}')
    assert found(project, "host-cut") == cut != []
    assert not found(project, "host-cut", "--host", "opencode")
    project.remove(".claude-plugin")
    project.move("skills", ".claude/skills")
    assert len(found(project, "host-cut")) == len(cut)


def test_plugins_are_listed_one_at_a_time(project):
    for plugin, numbers in (("a", range(12)), ("b", range(12, 24))):
        many_skills(project, f"plugins/{plugin}/skills", numbers)
        project.write(f"plugins/{plugin}/.claude-plugin/plugin.json", "{}")
    assert not found(project, "host-cut")
    together = len(found(project, "host-cut", "--host", "claude-code"))
    assert f"cuts {together} of 24 descriptions" in project.ok("lint").out


def test_keys_and_names_that_only_some_hosts_take(project):
    project.skill("fine", GOOD, background=True, metadata={"version": "1"})
    project.skill("versioned", GOOD, version="1", when_to_use="Always")
    project.skill("claude-notes", GOOD)
    project.skill("tagged", f"{GOOD} <example>x</example>")
    project.skill("local", GOOD, when_to_use="Always", folder=".claude/skills")
    project.write(".claude/skills/nameless/SKILL.md", f"---\ndescription: {GOOD}\n---\nx")
    project.write(".claude/skills/bare/SKILL.md", GOOD)
    assert flagged(project, "not-portable") == {"versioned", "claude-notes", "tagged"}
    assert flagged(project, "spec-frontmatter") == {"bare"}
    assert not flagged(project, "unknown-key") and project("lint").code == 0


def test_a_secret_in_any_variant_is_found(project):
    project.skill("logs", GOOD)
    project.skill("logs", GOOD, f"export T={TOKEN}", folder=".cursor/skills")
    assert [f["file"] for f in found(project, "secret")] == [".cursor/skills/logs/SKILL.md"]


def test_a_body_within_the_error_of_the_estimate_passes(project):
    project.skill("near", GOOD, "four" * 5100)
    project.skill("far", GOOD, "four" * 5600)
    assert flagged(project, "body-budget") == {"far"}
