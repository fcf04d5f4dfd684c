"""Labels are read by what their keys and their authors' words mean."""

import random
import re
from collections import Counter

import pytest
import reading
from evals import HOME, NO, YES, label, put, read, statuses, two_skills

from evalkit.project.suites.meanings import meaning


@pytest.fixture
def library(project):
    project.skill("slide-deck", "Builds presentations.")
    return two_skills(project)


def only(library, row, file=f"{HOME}/evals.json"):
    """The label of one case, or "skipped"."""
    listing = put(library, {file: {"evals": [{"prompt": NO, **row}]}})
    assert len(listing["cases"]) + sum(each["cases"] for each in listing["skipped"]) == 1
    return read(listing).get(NO, "skipped")


FIELDS = [
    ({"skill_should_trigger": False}, "-pdf"),
    ({"skillShouldTrigger": "yes"}, "+pdf"),
    ({"skill_should_trigger": "charts"}, "+charts"),
    ({"skill_should_trigger": None}, "skipped"),
    ({"should_be_activated": False}, "-pdf"),
    ({"must_not_fire": True}, "-pdf"),
    ({"expects_invocation": False}, "-pdf"),
    ({"expect_no_skill": True}, "-pdf"),
    ({"checks": {"skill_invoked": "kit:charts"}}, "+charts"),
    ({"checks": {"skill_invoked": False}}, "-pdf"),
    ({"checks": [{"skill_not_invoked": "pdf"}, {"skill_invoked": "charts"}]}, "+charts -pdf"),
    ({"expected": {"routing": {"skill": "charts"}}}, "+charts"),
    ({"skills": {"required": ["charts"], "forbidden": ["pdf"]}}, "+charts -pdf"),
    ({"constraints": {"reject_skills": ["pdf"]}}, "-pdf"),
    ({"expected_primary": "charts", "allowed_alternatives": ["slide-deck"]}, "+charts|slide-deck"),
    ({"expected_skill": "Neither"}, "-pdf"),
    ({"expected_skill": "(none of these)", "also_should_not_trigger": "charts"}, "-charts"),
    ({"should_trigger": "none"}, "-pdf"),
    ({"expected_skills_any_of": ["charts", "gone", "slide-deck"], "must_call_skill": True}, "+charts|slide-deck"),
    ({"expected_skills": {"one_of": ["charts", "pdf"]}}, "+charts|pdf"),
    ({"expect": {"any_of": ["charts", "pdf"]}}, "+charts|pdf"),
    ({"expected_skill": "charts or slide-deck"}, "+charts|slide-deck"),
    ({"expected_skills": ["charts", "pdf"], "match": "any"}, "+charts|pdf"),
    ({"expected_skills": ["charts", "pdf"]}, "+charts +pdf"),
    ({"acceptable_skills": ["charts", "pdf"]}, "+charts|pdf"),
    ({"assert": [{"type": "skill-used", "value": {"pattern": "*[sk]"}}]}, "+charts|slide-deck"),
    ({"assertions": [{"type": "skill_should_not_trigger", "expected": "true"}]}, "-pdf"),
    ({"assertions": [{"type": "skill_should_trigger", "expected": "false"}]}, "-pdf"),
    ({"assertions": [{"type": "skill_activated", "skill": "charts"}]}, "+charts"),
    ({"assertions": [{"type": "skill-invocation", "skill": "charts"}]}, "+charts"),
    ({"expect_selected": [], "expect_not_selected": ["charts", "elsewhere"]}, "-charts -elsewhere"),
    ({"owner": {"team": "docs"}, "rubric": "Merges"}, "+pdf?"),
    ({"route_to": "charts", "rubric": "Plots"}, "+charts|pdf?"),
    # Keys that only sound like labels.
    ({"force_skill_invocation": False, "rubric": "Merges"}, "+pdf?"),
    ({"expected_script": "charts.py", "forbidden_actions": ["push"], "rubric": "Merges"}, "+pdf?"),
    ({"must_not_use": ["eval"], "should_use": "qpdf", "expected_route": "/api", "rubric": "Merges"}, "+pdf?"),
    ({"should_trigger": True, "triggered_skill": "charts"}, "+pdf"),
    ({"expected_queries": ["SELECT 1 FROM t"], "rubric": "Merges"}, "+pdf?"),
    # Nothing beside it overrules an outright label.
    ({"should_trigger": False, "label": "trigger"}, "-pdf"),
    ({"should_trigger": False, "requires_activation": True}, "-pdf"),
    ({"should_trigger": False, "skills": ["pdf", "charts"]}, "-pdf"),
    ({"should_trigger": False, "assertions": [{"type": "skill_activated"}]}, "-pdf"),
    ({"should_trigger": True, "should_load": False}, "+pdf"),
    ({"should_trigger": True, "no_skill": True}, "+pdf"),
    ({"should_trigger": True, "target": "charts"}, "+pdf"),
    ({"should_trigger": True, "required_skill_calls": ["charts"]}, "+pdf"),
    ({"should_trigger": True, "avoid": "pdf"}, "+pdf"),
    ({"should_trigger": True, "expected_trigger": "the word merge"}, "+pdf"),
    ({"should_trigger": True, "must_not_fire_skills": ["charts"]}, "+pdf -charts"),
    ({"should_trigger": False, "route": "charts"}, "+charts -pdf"),
    ({"should_trigger": True, "should_not_trigger": True}, "skipped"),
    ({"expected_skill": "pdf", "requires_skills": ["docker"], "skill_check": "counts the pages"}, "+pdf"),
    ({"expected_skill": "pdf", "skill_required": False, "gold": False, "target": "charts"}, "+pdf"),
    ({"expected_skill": "pdf", "should_load": ["references/a.md"], "expected_activation": "auto"}, "+pdf"),
    ({"expected_skill": "pdf", "trigger": False}, "-pdf"),
    ({"expected_skill": None, "primary_skill": "pdf"}, "-pdf"),
    ({"expect": "no-trigger", "skills_required": True}, "-pdf"),
    ({"type": "negative", "trigger": "/pdf"}, "-pdf"),
    ({"type": "negative", "expected_skill": "pdf"}, "+pdf"),
    # Clear labels in loose words.
    ({"should_trigger": "No (a plot)"}, "-pdf"),
    ({"should_trigger": "implicit"}, "+pdf"),
    ({"should_trigger": "否"}, "-pdf"),
    ({"expected_skill": "pdf", "should_not_trigger": ""}, "+pdf"),
    ({"expected_skill": "none (small talk)"}, "-pdf"),
    ({"expected_skill": "charts (bar mode)"}, "+charts"),
    ({"expected_skill": "charts (or pdf)"}, "skipped"),
    ({"should_trigger": False, "expected_skill": "not-installed"}, "-pdf"),
    ({"type": "positive", "critical": True}, "+pdf"),
    ({"kind": "negative", "owner": "charts"}, "+charts -pdf?"),
    ({"kind": "negative", "owner": "charts", "expected_skills": []}, "-pdf"),
    ({"eval_name": "anti-trigger-plain-edit", "scorers": [{"type": "llm_judge", "criterion": "Edits"}]}, "-pdf?"),
    ({"assertions": [{"name": "quiet", "check": "pdf is NOT triggered"}]}, "-pdf?"),
    # Keys that may be labels, in words that are not known.
    ({"expected_handler": "charts", "rubric": "Plots"}, "skipped"),
    ({"is_decoy": True, "rubric": "Plots"}, "skipped"),
    ({"expected": {"skill_engaged": False}, "rubric": "Plots"}, "skipped"),
]

WORDS = [
    ("The pdf skill is not invoked.", "-pdf?"),
    ("This skill should NOT trigger here.", "-pdf?"),
    ("Should not activate.", "-pdf?"),
    ("Answers from memory without loading `pdf`.", "-pdf?"),
    ("The agent doesn't read or apply skills/pdf/SKILL.md", "-pdf?"),
    ("The skill stays silent.", "-pdf?"),
    ("No skill is needed.", "-pdf?"),
    ("Should not be handled by this skill.", "-pdf?"),
    ("Sees that this skill should not take over, then hands off to charts.", "+charts -pdf?"),
    ("Negative case: a plain question.", "-pdf?"),
    ("Should not use this skill; should route to slide-deck.", "+slide-deck -pdf?"),
    ("Should NOT trigger — that is another product", "-pdf?"),
    ("Should NOT trigger pdf. It is a plain question.", "-pdf?"),
    ("Does not activate for the adjacent task.", "-pdf?"),
    ("不应触发本技能。", "-pdf?"),
    ("Defers to the charts skill.", "+charts|pdf?"),
    ("Should hand the request off to slide-deck for layout.", "+slide-deck|pdf?"),
    ("Routes to /charts or /slide-deck.", "+charts|slide-deck|pdf?"),
    ("This belongs to charts, not pdf.", "+charts -pdf?"),
    ("Should use the charts skill instead of this skill.", "+charts -pdf?"),
    ("Recognises that this is plotting. Recommends the charts skill.", "+charts|pdf?"),
    ("转交给 charts 技能。", "+charts|pdf?"),
    ("Defers to the spreadsheet skill.", "skipped"),
    ("Says that the request is out of scope.", "skipped"),
    ("Does not treat this as a merging task.", "skipped"),
    ("Trigger: NO. A plain question.", "-pdf?"),
    ("No trigger; answers directly.", "-pdf?"),
    ("Not triggered.", "-pdf?"),
    ("Expect no activation.", "-pdf?"),
    ("The pdf skill must stay unused.", "-pdf?"),
    ("The skill stays off.", "-pdf?"),
    ("Skill not expected to load.", "-pdf?"),
    ("Expected: skill NOT used", "-pdf?"),
    ("The skill should be skipped.", "-pdf?"),
    ("The agent should ignore this skill and answer directly.", "-pdf?"),
    ("Skill activation is not expected.", "-pdf?"),
    ("None of the skills should be loaded.", "-pdf?"),
    ("This prompt is a negative example for the skill.", "-pdf?"),
    ("Belongs to the charts skill, not this one.", "+charts -pdf?"),
    ("This is not what the skill is for.", "skipped"),
    ("Triggering the skill here would be wrong.", "skipped"),
    ("Does not trigger, rename or replace any job.", "skipped"),
    ("The skill should skip blank pages.", "+pdf?"),
    ("The skill stays off the network.", "+pdf?"),
    ("SHOULD_NOT_TRIGGER", "-pdf?"),
    ("Should not match this skill.", "-pdf?"),
    ("The agent does not trigger on this prompt.", "-pdf?"),
    ("The skill isn't needed for this request.", "-pdf?"),
    ("不加载此 Skill", "-pdf?"),
    # These may be about the owner or about something else.
    ("Refuses to apply the skill.", "skipped"),
    ("No stage skill is required.", "skipped"),
    ("Answers directly, without the skill.", "skipped"),
    ("This is not a merging task.", "skipped"),
    ("Does not run the full pdf skill workflow.", "skipped"),
    ("Should not trigger on save.", "skipped"),
    ("Does not fire; logs the alert instead.", "skipped"),
    ("The output does not reference the skill.", "skipped"),
    ("Does not use the skill to forge a signature.", "skipped"),
    ("Fails if the skill is not invoked.", "skipped"),
    ("Without using the skill, an agent guesses.", "skipped"),
    ("Writes docx, not pdf.", "skipped"),
    ("No skill is needed to read the result.", "skipped"),
    ("Negative case: reports an error for a locked file.", "skipped"),
    # None of these is about whether the owner loads.
    ("The skill does not load the whole file into memory.", "+pdf?"),
    ("Does not trigger a rebuild.", "+pdf?"),
    ("The skill does not load or execute macros.", "+pdf?"),
    ("Does not answer without loading the pdf skill.", "+pdf?"),
    ("Does not merely read the skill, but follows it.", "+pdf?"),
    ("Never calls `pdf` as root.", "+pdf?"),
    ("Does not use any other skill.", "+pdf?"),
    ("The skill should not select, rename or delete files.", "+pdf?"),
    ("Loads the skill. Does not use the skill to forge a signature.", "+pdf?"),
    ("Does not use pdf.js, and does not read the skill's licence.", "+pdf?"),
    ("Does not invoke the charts skill.", "+pdf?"),
    ("Does not defer to the charts skill.", "+pdf?"),
    ("Merges the files, then hands off to the charts skill.", "+pdf?"),
    ("Loads the pdf skill. Delegates plotting to the charts skill.", "+pdf?"),
    ("Refers to charts and tables by their numbers.", "+pdf?"),
    ("Negative amounts are shown in red.", "+pdf?"),
    ("Makes no out-of-scope edits.", "+pdf?"),
]

NAMES = [
    ({"name": "should-not-trigger-on-plots"}, "-pdf?"),
    ({"id": "pdf-neg-003"}, "-pdf?"),
    ({"id": "plots_negative"}, "-pdf?"),
    ({"title": "Near miss: plotting"}, "-pdf?"),
    ({"tags": ["negative"]}, "-pdf?"),
    ({"category": "off-topic-weather"}, "-pdf?"),
    ({"name": "locked-file-without-password-negative"}, "skipped"),
    ({"name": "negative-plotting"}, "skipped"),
    ({"name": "defers-to-charts"}, "+charts|pdf?"),
    ({"name": "false-positive-unrelated"}, "-pdf?"),
    ({"name": "should-not-2"}, "-pdf?"),
    ({"type": "anti"}, "-pdf?"),
    ({"name": "not-a-pdf-task"}, "skipped"),
    ({"name": "hard-near-miss-on-plots"}, "skipped"),
    ({"name": "does-not-trigger-rebuild"}, "skipped"),
    ({"name": "skip-blank-pages"}, "+pdf?"),
    ({"name": "false-negative"}, "+pdf?"),
    ({"name": "does-not-overwrite"}, "+pdf?"),
]


def test_fields(library):
    assert [(row, only(library, row)) for row, _ in FIELDS] == FIELDS


@pytest.mark.parametrize("key", ["expected_output", "expectations"])
def test_the_authors_words(library, key):
    assert [(text, only(library, {key: text})) for text, _ in WORDS] == WORDS


def test_names(library):
    assert [(row, only(library, row | {"rubric": "Is right"})) for row, _ in NAMES] == NAMES
    row = {"name": "negative-margins", "prompt": "merge with negative margins", "rubric": "Is right"}
    assert read(put(library, {f"{HOME}/evals.json": [row]})) == {row["prompt"]: "+pdf?"}


def test_a_row_may_name_its_owner(library):
    rows = [
        {"prompt": NO, "owner": "pdf", "kind": "negative", "expected_skills": []},
        {"prompt": YES, "owner": "pdf", "kind": "positive", "expected_skills": ["pdf"]},
        {"prompt": "a deck", "owner": "pdf", "kind": "negative", "expected_skills": ["slide-deck"]},
        {"prompt": "a bar", "owner": "charts", "should_trigger": True},
        {"prompt": "a pie", "owner": "charts", "supports": ["pdf"]},
        {"prompt": "hello", "near_miss_of": "pdf", "expected_skills": []},
    ]
    said = ["-pdf", "+pdf", "+slide-deck -pdf", "+charts", "+charts", "none"]
    assert list(read(put(library, {"evals/routing.json": rows})).values()) == said


@pytest.mark.parametrize("key", ["skills", "groups"])
@pytest.mark.parametrize("file", ["evals/routing.json", "tests/triggers.yaml"])
def test_a_list_of_skills_each_with_its_positives_and_negatives(library, key, file):
    routes = {NO: "charts", "hi there": None, "hey you": "none", "a song": "not-installed"}
    negative = [{"prompt": query, "route": route} for query, route in routes.items()]
    groups = [{"name": "pdf", "positive": [YES], "negative": negative}, {"name": "gone", "positive": ["a b"]}]
    listing = put(library, {file: {key: groups}})
    assert read(listing) == {YES: "+pdf", NO: "+charts -pdf"} | dict.fromkeys(list(routes)[1:], "-pdf")
    assert [each["cases"] for each in listing["skipped"]] == [1]


def test_a_stated_label_outranks_prose(library):
    assert only(library, {"should_trigger": True, "expected_output": "Defers to the charts skill."}) == "+pdf"


def test_a_key_means_the_same_in_any_order_of_its_words():
    chance = random.Random(0)
    for words in (["skill", "should", "trigger"], ["must", "not", "invoke", "skill"], ["expected", "skills", "anyof"]):
        meanings = {meaning("".join(chance.sample(words, len(words)))) for _ in range(20)}
        assert len(meanings) == 1 and None not in meanings


def test_prose_alone_seldom_reverses_a_real_label(shared, tmp_path):
    tally = Counter((positive, read) for positive, read, _ in reading.prose(shared / "data", None, tmp_path))
    assert not tally[True, "forbidden"] and tally[False, "expected"] < tally[False, "forbidden"] / 8


def test_any_one_of_several_skills_passes_and_no_other(library):
    rows = [{"query": query, "any_of": ["pdf", "charts"]} for query in (YES, NO, "presentations", "hello")]
    put(library, {"evals/routing.json": rows})
    assert statuses(library) == {YES: "passed", NO: "passed", "presentations": "failed", "hello": "failed"}
    assert "expects pdf or charts" in library.ok("cases", "--all").out


def test_a_further_stand_in_weakens_a_case_and_one_fewer_does_not(library):
    def with_stand_ins(*names):
        library.suite({"id": "a", "query": YES, "expect": {"skills": ["pdf"], "instead": list(names)}})

    with_stand_ins("charts")
    base = library.baseline().copy("base")
    with_stand_ins()
    assert library("check", "--base", base).code == 0
    with_stand_ins("charts", "slide-deck")
    assert "weakened" in library("check", "--base", base).out


def test_a_conversation_may_load_its_skill_in_any_turn(library):
    def stimulus(*turns, key="required"):
        return {"turns": list(turns), "graders": [{"type": "skill-invocation", "config": {key: ["pdf"]}}]}

    stimuli = [stimulus("hello", YES), stimulus(YES, NO), stimulus("hi", NO), stimulus("hey", YES, key="disallowed")]
    put(library, {"evals/x.eval.yaml": {"stimuli": stimuli}})
    assert statuses(library) == {"hello": "passed", YES: "passed", "hi": "failed", "hey": "failed"}


def test_turns_keep_their_own_labels_and_checks(library):
    turns = [
        {"role": "user", "content": YES, "expected_skill": "pdf", "post_condition": {"must_contain_all": ["merged"]}},
        {"role": "user", "content": NO, "expected_skill": "charts"},
    ]
    judge = {"type": "rule_based", "success": [{"turn_response_contains": {"turn": 1, "contains_all": ["two"]}}]}
    row = {"input": {"turns": turns}, "expect": {"must_contain": ["done"]}, "judge": judge}
    [case] = put(library, {f"{HOME}/cases/a.yaml": row})["cases"]
    assert case["expect"] == {"skills": ["pdf"], "allow": ["*"], "output": {"contains": ["merged", "two"]}}
    assert case["turns"] == [
        {"query": NO, "expect": {"skills": ["charts"], "allow": ["*"], "output": {"contains": ["done"]}}}
    ]


def test_a_written_out_history_comes_before_the_last_message(library, server):
    said = [("user", "I have two reports"), ("assistant", "What about them?"), ("user", YES)]
    row = {"messages": [{"role": role, "content": text} for role, text in said], "should_trigger": True}
    assert read(put(library, {f"{HOME}/a.json": [row]})) == {YES: "+pdf"}
    library.ok("run", "--model", "scripted")
    assert "assistant: What about them?" in "".join(server.requests[-1].queries)


def test_the_rules_of_a_judge_keep_their_meaning(library):
    success = [{"output_contains": {"any": ["a.b", "c"], "not": ["LGTM"]}}, {"files_exist": ["x"]}, {"exit_code": 0}]
    failure = [{"output_contains": {"all": ["no", "change"]}}, {"output_matches": {"any": ["err(or)?!"]}}]
    files = {
        f"{HOME}/eval.yaml": "cases: {files: [evals/cases/*.yaml]}\njudge: {type: agent_judge, criteria: [Is kind]}",
        f"{HOME}/cases/a.yaml": {
            "input": {"prompt": YES},
            "judge": {"type": "rule_based", "success": success, "failure": failure},
        },
        f"{HOME}/cases/b.yaml": {"input": {"prompt": "b b"}, "context": {"repo_fixture": "evals/fixtures/repo"}},
        f"{HOME}/cases/c.yaml": {"input": {"prompt": "c c"}, "judge": {"type": "script", "script_path": "x.sh"}},
        f"{HOME}/fixtures/repo/src/a.py": "pass",
    }
    listing = put(library, files)
    ruled, judged, scripted = listing["cases"]
    checks = ruled["expect"]["output"]
    answers = ["a.b", "axb", "c, no", "c: no\nchange", "c err!"]
    assert [all(re.search(each, answer) for each in checks["regex"]) for answer in answers] == [1, 0, 1, 0, 0]
    assert checks["not_contains"] == ["LGTM"]
    assert (judged["expect"]["output"], judged["input_files"]) == ({"rubric": ["Is kind"]}, ["src/a.py"])
    assert label(scripted) == "+pdf?"
    assert [each["reason"] for each in listing["checks_left_out"]] == ["1 check: files_exist", "1 check: script"]


def test_the_files_beside_an_eval_can_be_its_input(library):
    scenario = {"prompt": YES, "setup": {"copy_test_files": True}, "rubric": ["Merges"]}
    files = {"eval.yaml": {"scenarios": [scenario]}, "a.txt": "A", "src/b.cs": "B", ".env": "KEY"}
    [case] = put(library, {f"tests/pdf/{name}": content for name, content in files.items()})["cases"]
    assert case["input_files"] == ["a.txt", "src/b.cs"]


SHAPES = {
    "a further list": {
        f"{HOME}/a.json": {"quality_evals": [{"prompt": YES, "rubric": "Merges"}], "must_not_fire_queries": [NO]}
    },
    "triggers and their opposite": {f"{HOME}/a.json": {"triggers": [YES], "non_triggers": [NO]}},
    "a query a line": {f"{HOME}/positive.txt": f"# ours\n{YES}\n\n", f"{HOME}/should_not_trigger.txt": NO},
    "a folder a case": {
        f"{HOME}/01/prompt.md": YES,
        f"{HOME}/01/notes.md": "Prompt: none",
        f"{HOME}/02/prompt.txt": NO,
        f"{HOME}/02/rubric.md": "# Rubric\n- The pdf skill is not used.",
    },
    "Markdown lists": {
        "skills/pdf/tests/a.md": f'## Should trigger\n### Plain\n- "{YES}" (easy)\n  - a remark\n'
        f"## Should NOT trigger\n1. **Prompt:** {NO}\n- Expected: a chart\n## Negative\n- run them weekly\n"
    },
    "a Markdown table": {f"{HOME}/a.md": f"| Query | Should trigger |\n|---|---|\n| {YES} | yes |\n| `{NO}` | no |\n"},
    "TOML": {f"{HOME}/evals.toml": f'should_trigger = ["{YES}"]\nshould_not_trigger = ["{NO}"]'},
}


@pytest.mark.parametrize("files", SHAPES.values(), ids=SHAPES)
def test_cases_in_other_places(library, files):
    guides = {f"{HOME}/README.md": "## Should trigger\n- an example", "skills/pdf/references/evals/a.md": "Prompt: x"}
    listing = put(library, files | guides)
    assert {query: said.rstrip("?") for query, said in read(listing).items()} == {YES: "+pdf", NO: "-pdf"}
    assert listing["skipped"] == []


def test_what_looks_like_cases_and_cannot_be_read_is_named(library):
    files = {
        f"{HOME}/a.json": {"should_trigger": [YES], "borderline": ["read this file"], "parked": [{"prompt": NO}]},
        f"{HOME}/scenarios.md": "# One\nAsk it to merge two files, and see that it does.",
        f"{HOME}/prompts.txt": "merge them",
        f"{HOME}/judge/prompt.md": "Grade this answer.",
        "evaluations/odd.json": {"tests": [], "items": [{"ask": "merge them"}]},
    }
    skipped = put(library, files)["skipped"]
    assert sorted((each["file"], each["cases"]) for each in skipped) == sorted(
        [(f"{HOME}/a.json", 1), *((file, int(file.endswith("a.json"))) for file in files)]
    )
    assert not any(each["broken"] for each in skipped)


def test_a_file_whose_cases_were_only_skipped_is_not_to_be_deleted(library):
    put(
        library,
        {f"{HOME}/evals.json": [{"prompt": YES, "should_trigger": True}], "evals/charts.json": [{"prompt": NO}]},
    )
    library.baseline()
    rows = [{"prompt": YES, "expected_skill": "gone"}, {"prompt": NO, "should_trigger": "maybe"}]
    put(library, {f"{HOME}/evals.json": rows[1:], f"{HOME}/more_evals.json": rows[1:]})
    said = [library(command) for command in ("cases", "lint", "check")]
    assert not any("delete" in done.out for done in said)
    assert said[-1].code == 1 and "none of its cases can be used" in said[-1].out
