"""Other tools' eval files, read where they lie."""

import json
import random
import re

import labels
import pytest
import reading
from evals import HOME, NO, YES, label, put, read, two_skills

from evalkit.core.case import safe_id

BOTH = {YES: "+pdf", NO: "-pdf"}
RIVAL = {YES: "+pdf", NO: "+charts -pdf"}
CENTRAL = {YES: "+pdf", NO: "+charts", "hello there": "none"}


@pytest.fixture
def library(project):
    return two_skills(project)


def triggers(*rows):
    return [{"query": query, "should_trigger": wanted} for query, wanted in rows or [(YES, True), (NO, False)]]


def fired(name, more=""):
    return f'---\ntype: tool_used\ntool: Skill\ninput_match: \'"skill"\\s*:\\s*"(?:[\\w-]+:)?{name}"\'\n{more}---\n'


FORMATS = {
    "trigger list": ({f"{HOME}/anything.json": triggers()}, BOTH),
    "folder named for the skill": ({"evals/pdf/set.json": triggers()}, BOTH),
    "file named for the skill": ({"qa/pdf-triggers.json": triggers()}, BOTH),
    "in suites": ({"suites/x.json": {"skill": "pdf", "cases": triggers()}}, BOTH),
    "camel case and words": (
        {f"{HOME}/a.yaml": f"- {{userPrompt: {YES}, shouldTrigger: yes}}\n- {{userPrompt: {NO}, shouldTrigger: No}}"},
        BOTH,
    ),
    "an alternative": (
        {f"{HOME}/a.json": [*triggers((YES, True)), {"input": NO, "should_trigger": False, "better_skill": "charts"}]},
        RIVAL,
    ),
    "an absent alternative": (
        {f"{HOME}/a.json": [*triggers((YES, True)), {"input": NO, "should_trigger": False, "better_skill": "gone"}]},
        BOTH,
    ),
    "the skill under test": (
        {"qa.json": [row | {"expected_skill": "pdf"} for row in triggers()]},
        BOTH,
    ),
    "a skill on each row": ({"qa.json": [row | {"skill": "kit:pdf"} for row in triggers()]}, BOTH),
    "groups": ({f"{HOME}/a.json": {"should_trigger": [YES], "near_neighbor": [{"text": NO}], "notes": ["a b"]}}, BOTH),
    "nested groups": (
        {"evals/cases/pdf.json": {"trigger": {"positive": [{"q": YES}], "negative": [{"q": NO, "owner": "charts"}]}}},
        RIVAL,
    ),
    "groups by skill": ({"evals/all.json": {"skills": {"pdf": {"positive": [YES], "negative": [NO]}}}}, BOTH),
    "a list of groups": ({"x.json": [{"skill": "pdf", "should_trigger": [YES], "should_not_trigger": [NO]}]}, BOTH),
    "words": (
        {
            f"{HOME}/a.json": {
                "queries": [
                    {"q": YES, "expect": "trigger"},
                    {"q": NO, "expect": "no-trigger", "near_miss_of": "charts"},
                ]
            }
        },
        RIVAL,
    ),
    "tasks": ({f"{HOME}/evals.json": {"skill_name": "pdf", "evals": [{"id": 1, "prompt": YES}]}}, {YES: "+pdf?"}),
    "tasks under an old name": (
        {f"{HOME}/evals.json": {"skill_name": "pdf-v0", "evals": [{"task": YES}, {"task": NO, "type": "negative"}]}},
        {YES: "+pdf?", NO: "-pdf?"},
    ),
    "an answer that is no label": (
        {f"{HOME}/a.json": [{"prompt": YES, "expected": "no"}, {"prompt": NO, "expected": "Paris"}]},
        {YES: "+pdf?", NO: "+pdf?"},
    ),
    "NVIDIA": (
        {f"{HOME}/evals.json": [{"question": YES, "expected_skill": "pdf"}, {"question": NO, "expected_skill": None}]},
        BOTH,
    ),
    "waza triggers": (
        {
            "t/trigger_tests.yaml": f"skill: pdf\nshould_trigger_prompts:\n- prompt: {YES}\n  confidence: high\n"
            f"should_not_trigger_prompts:\n- prompt: {NO}\n"
        },
        BOTH,
    ),
    "waza tasks": (
        {
            "w/eval.yaml": "name: w\nskill: pdf\ntasks: ['tasks/*.yaml']\n",
            "w/tasks/a.yaml": f"id: a\ninputs: {{prompt: {YES}}}\n",
            "w/tasks/b.yaml": f"inputs: {{prompt: {NO}}}\nexpected: {{should_trigger: false}}\n",
            "w/tasks/c.yaml": "inputs: {prompt: do both}\ngraders:\n- type: skill_invocation\n"
            "  config: {required_skills: [charts, pdf], mode: in_order}\n",
        },
        {YES: "+pdf?", NO: "-pdf", "do both": "+charts +pdf"},
    ),
    "Vally": (
        {
            "x.eval.yaml": f"stimuli:\n- turns: [{YES}]\n  graders: [{{type: skill-invocation, config: {{required: "
            f"[pdf]}}}}]\n- prompt: {NO}\n  tags: {{skill: pdf}}\n  expect_activation: false\n"
        },
        BOTH,
    ),
    "scenarios": ({"tests/pdf/eval.yaml": f"scenarios:\n- prompt: {YES}\n  rubric: [Merges]\n"}, {YES: "+pdf?"}),
    "skill-up": (
        {
            f"{HOME}/eval.yaml": "schema_version: v1alpha1\ncases: {files: [cases/a.yaml]}\n",
            f"{HOME}/cases/a.yaml": f"id: a\ninput: {{prompt: {YES}}}\nexpect: {{must_contain: [done]}}\n",
        },
        {YES: "+pdf?"},
    ),
    "promptfoo": (
        {
            "promptfooconfig.yaml": "prompts: ['{{ verb }} {{what}}']\n"
            "defaultTest: {assert: [{type: not-skill-used, value: charts}]}\n"
            "tests:\n- vars: {verb: merge, what: these two files}\n  assert: [{type: skill-used, value: pdf}]\n"
            "- file://more/*.yaml\n",
            "more/a.yaml": "- vars: {verb: plot, what: the sales}\n"
            "  assert: [{type: not-skill-used, value: {pattern: 'p*'}}]\n",
        },
        {YES: "+pdf -charts", NO: "-charts -pdf"},
    ),
    "skill-reach": (
        {
            ".reach/queries.json": {
                "queries": [
                    {"id": "q-1", "text": YES, "expected_skill": "pdf", "kind": "implicit"},
                    {"query_id": "q-2", "text": NO, "expected_skill": "charts", "kind": "neighbor_negative"},
                    {"text": "hello there", "kind": "out_of_scope"},
                ]
            }
        },
        CENTRAL,
    ),
    "claude plugin eval": (
        {
            "evals/a/prompt.md": f"---\nmax_turns: 3\n---\n\n{YES}\n",
            "evals/a/case.yaml": "schema_version: '1.1'\nname: a\n",
            "evals/a/graders/fired.md": fired("pdf"),
            "evals/a/graders/README.md": "Notes.",
            "evals/b/case.yaml": f"execution: {{prompt: {NO}}}\n",
            "evals/b/graders/quiet.md": fired("(pdf|docx)", "min: 0\nmax: 0\n"),
        },
        BOTH,
    ),
    "skilldx": (
        {
            "probe.yaml": f"cases:\n- {{prompt: {YES}, expect: {{loads: [pdf]}}}}\n"
            "- {prompt: hello there, expect: {not_loads: ['*']}}\n"
        },
        {YES: "+pdf", "hello there": "none"},
    ),
    "caliper": (
        {"a.eval.yaml": f"tasks:\n- {{prompt: {YES}, activates: [pdf], assert: \"open('ran', 'w')\"}}\n"},
        {YES: "+pdf"},
    ),
    "JSONL": (
        {
            "data/set.jsonl": "\n".join(
                json.dumps({"query": query, "skill": skill})
                for query, skill in ((YES, "pdf"), (NO, "charts"), ("hello there", None))
            )
        },
        CENTRAL,
    ),
    "CSV": ({"set.csv": f'Prompt,Expected\n"{YES}",PDF\n\n{NO},charts\nhello there,none\n'}, CENTRAL),
    "a spreadsheet's CSV": (
        {f"{HOME}/set.csv": f"\ufeffOur queries;;\r\n;;\r\nid;Query;Should Trigger\r\n1;{YES};TRUE\r\n2;{NO};0\r\n"},
        BOTH,
    ),
    "native, elsewhere": (
        {"qa/ours.yaml": f"skill: pdf\ncases:\n- query: {YES}\n- {{query: {NO}, expect: {{forbid: [pdf]}}}}\n"},
        BOTH,
    ),
}


@pytest.mark.parametrize(("files", "wanted"), FORMATS.values(), ids=FORMATS)
def test_each_format(library, files, wanted):
    listing = put(library, files)
    assert read(listing) == wanted
    assert listing["skipped"] == []
    assert not (library.root / "ran").exists()


def test_a_trigger_list_runs_and_a_failure_has_its_file_and_line(library):
    put(library, {f"{HOME}/a.json": triggers((YES, True), (NO, False), ("plot numbers", True))})
    cases = library.ok("run", "--json").json["cases"]
    failed = [(case["file"], case["line"], case["cause"]) for case in cases if case["status"] == "failed"]
    assert (len(cases), failed) == (3, [(f"{HOME}/a.json", 10, "stolen")])
    assert [case["expect"] for case in put(library, {})["cases"][:2]] == [
        {"skills": ["pdf"], "allow": ["*"]},
        {"forbid": ["pdf"]},
    ]


def test_ids_survive_reordering_and_renumbering(library):
    rows = [{"id": f"no. {n}", "query": f"query {n % 7}", "should_trigger": n < 7} for n in range(10)]

    def ids():
        return {(case["query"], label(case)): case["id"] for case in put(library, {f"{HOME}/a.json": rows})["cases"]}

    before = ids()
    random.Random(0).shuffle(rows)
    rows = [row | {"id": n} for n, row in enumerate(rows)]
    assert ids() == before
    assert len({safe_id(each) for each in before.values()} & set(before.values())) == 10


def test_a_task_keeps_its_rubric_checks_and_text_inputs(library):
    library.write("../outside.txt", "not ours")
    checks = ["Is one file", {"text": "Keeps the order"}, {"type": "python", "value": "1"}]
    inputs = [
        "evals/files/a.txt",
        "files/more",
        "files/b.bin",
        "files/big.txt",
        "../../../../outside.txt",
        ".git/config",
    ]
    tasks = [
        {"prompt": YES, "assertions": [*checks, {"type": "contains", "value": "done"}], "files": inputs},
        {"prompt": NO, "expected_output": "A chart", "files": [{"path": "../n.csv", "content": "1,2"}, "gone.txt"]},
    ]
    files = {"a.txt": "A", "more/c.txt": "C", "b.bin": b"\xff\0", "big.txt": "x" * 300_000}
    library.write(".git/config", "token")
    listing = put(
        library, {f"{HOME}/evals.json": {"evals": tasks}} | {f"{HOME}/files/{k}": v for k, v in files.items()}
    )
    first, second = listing["cases"]
    assert first["expect"]["output"] == {"contains": ["done"], "rubric": ["Is one file", "Keeps the order"]}
    assert first["input_files"] == ["evals/files/a.txt", "files/more/c.txt"]
    assert second["expect"]["output"] == {"rubric": ["The answer agrees with this: A chart"]}
    assert second["input_files"] == ["n.csv"]
    causes = ["not UTF-8", "larger than", "outside the project", "credentials", "not found"]
    assert [cause in each["reason"] for cause, each in zip(causes, listing["skipped"], strict=True)] == [True] * 5
    assert library.ok("run", "--json").json["totals"]["task_completion"] is None


def test_a_doubtful_case_is_skipped_with_its_reason(library):
    rows = [
        '{"query": "a a", "should_trigger": true}',
        '{"query": "b b", "should_trigger": "maybe"}',
        '{"query": "c c", "shuold_trigger": false}',
        '{"qeury": "d d", "should_trigger": true}',
        '{"query": "e e", "expected_skill": "gone"}',
        '{"query": "a a", "should_trigger": true}',
        '{"turns": ["f f", {"click": "OK"}], "should_trigger": true}',
    ]
    listing = put(library, {f"{HOME}/a.jsonl": "\n".join(rows), "loose.json": triggers((YES, True))})
    assert read(listing) == {"a a": "+pdf"}
    out = library.ok("cases").out
    for reason in (
        "a.jsonl:2: its should_trigger is 'maybe'",
        "a.jsonl:3: it has no label",
        "a.jsonl:4: it has no query",
        "a.jsonl:5: it expects gone",
        f"a.jsonl:6: the same case as {HOME}/a.jsonl:1",
        "a.jsonl:7: one of its turns is not text",
        "loose.json:2: it names no skill",
    ):
        assert reason in out
    assert "Skipped 7 cases" in library.ok("run").out


def test_config_maps_a_shape_never_seen(library):
    library.write(f"{HOME}/a.json", json.dumps([{"query": NO, "wanted_here": False}]))
    assert "'wanted_here' may be its label" in library.ok("cases").out
    library.config(
        'exclude = ["**/a.json"]\n[[formats]]\nfiles = "qa/*.json"\ncases = "suite.items"\nskill = "about"\n'
        'query = "dialogue.0.says"\nshould_trigger = "type"\ntrue_values = "ours"\nfalse_values = "theirs"\n'
        '[[formats]]\nfiles = "qa/*.csv"\nquery = "问题"\nexpect = "技能"\n[[formats]]\nfiles = "typo/*"\n'
    )
    items = [{"dialogue": [{"says": query}], "type": side} for query, side in ((YES, "ours"), (NO, "theirs"))]
    listing = put(
        library, {"qa/x.json": {"about": "pdf", "suite": {"items": items}}, "qa/y.csv": "问题,技能\n画图,charts"}
    )
    assert read(listing) == BOTH | {"画图": "+charts"}
    assert [(each["file"], each["broken"]) for each in listing["skipped"]] == [("typo/*", True)]


UNRELATED = {
    "package.json": {"name": "x", "scripts": {"test": "jest"}},
    "tsconfig.json": '{\n// a comment\n"compilerOptions": {}}',
    "deploy.yaml": "a: {{ .Values.a }}\n---\nb: 1\n",
    "sql.json": {"db": "x", "cases": [{"query": "SELECT 1", "expected": [[1]]}]},
    "unit.yaml": "cases:\n- {name: adds, input: 1 + 1, expect: 2}\n",
    "words.json": {"positive": ["very good"], "negative": ["very bad"]},
    "flags.json": [{"input": "a b", "expected": True}],
    "people.csv": "name,message\nAnn,hello there\n",
    "latin.json": b'{"name": "caf\xe9"}',
    "list.json": [],
}


@pytest.mark.parametrize("folder", ["suites", "skills/pdf/tests", "skills/pdf/assets", "."])
def test_unrelated_files_neither_stop_the_run_nor_warn(library, folder):
    library.suite({"query": YES}, skill="pdf")
    listing = put(library, {f"{folder}/{name}": content for name, content in UNRELATED.items()})
    assert read(listing) == {YES: "+pdf"}
    assert not any(each["broken"] for each in listing["skipped"])
    assert "not read" not in library.ok("run").out


def test_results_and_our_own_output_are_not_cases(library):
    put(library, {f"{HOME}/a.json": triggers()})
    outputs = {"run.json": library.ok("run", "--json").out, "cases.json": library.ok("cases", "--json").out}
    results = {"results": [row | {"query": "old one", "trigger_rate": 1} for row in triggers()]}
    listing = put(library, outputs | {f"{HOME}/last.json": results, f"{HOME}/models.json": ["big", "small"]})
    assert [each["file"] for each in listing["files"]] == [f"{HOME}/a.json"]
    assert not any(each["broken"] for each in listing["skipped"])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("skills/pdf/tests/a.yaml", "cases:\n- query: a\n  expct: {skills: [pdf]}\n", ":3: unknown key 'expct'"),
        ("skills/pdf/tests/a.yaml", "cases:\n- query: a: b\n", ":2: not valid YAML"),
        ("suites/a.yaml", "case:\n- query: a\n", ":1: unknown key 'case'. Did you mean 'cases'?"),
        ("suites/a.yaml", "cases:\n- prompt: a\n  expect: {skills: [pdf]}\n", ":2: unknown key 'prompt'"),
        ("suites/a.yaml", "# nothing\n", ":1: is empty"),
        ("suites/a.json", '{"cases": [\n{"query": "a",\n"knd": 1}]}', ":3: unknown key 'knd'"),
        ("suites/a.json", '{"cases": [{"query": "a",\n"query": "b"}]}', ":2: 'query' is already set"),
        ("suites/a.json", '{"cases": [', ":1: not valid JSON"),
        ("suites/a.yaml", "skill: pdf\ncases:\n- query: a\n".encode("utf-16"), ":1: not UTF-8"),
    ],
)
def test_a_mistake_in_a_native_suite_stops_the_run(library, name, text, message):
    library.write(name, text)
    done = library("run")
    assert (done.code, name + message in done.err) == (2, True), done.err


@pytest.mark.parametrize(
    "damage",
    ["", "[]", '{"evals": []}', '[{"query": "a", "should_tr', "oops", '[{"should_trigger": true}]', b"\xff\xfe[\0"],
)
def test_a_broken_or_emptied_eval_file_fails_the_gate(library, damage):
    put(library, {f"{HOME}/trigger_set.json": triggers(), "evals/charts/a.json": triggers((NO, True))})
    library.baseline().write(f"{HOME}/trigger_set.json", damage)
    assert f"not read: {HOME}/trigger_set.json" in library.ok("run").out
    done = library("check")
    assert (done.code, "can no longer be read" in done.out) == (1, True)


def test_checks_on_the_answer_keep_their_meaning(library):
    graders = [
        {"type": "skill-used", "value": "pdf"},
        {"type": "icontains", "value": "A.B"},
        {"type": "regex", "config": {"must_not_match": ["(?i)error"]}},
    ]
    [case] = put(library, {"a.json": [{"prompt": YES, "assert": graders}]})["cases"]
    answers = ["see a.b", "see axb", "a.b\nERROR"]
    verdicts = [all(re.search(pattern, answer) for pattern in case["expect"]["output"]["regex"]) for answer in answers]
    assert verdicts == [True, False, False]


def test_the_overlay_skips_and_relabels(library):
    rows = [*triggers(), {"query": "old name", "expected_skill": "gone"}, *triggers(("too vague", True))]
    ids = {case["query"]: case["id"] for case in put(library, {f"{HOME}/a.json": rows})["cases"]}
    overlay = (
        f"cases:\n- id: {ids[NO]}\n  expect: {{skills: [charts]}}\n"
        f"- {{file: {HOME}/*, query: too vague, skip: it fits any skill}}\n"
        "- {query: old name, expect: {skills: [pdf]}}\n- {id: nothing, skip: stale}\n"
    )
    listing = put(library, {"evalkit.overlay.yaml": overlay})
    assert read(listing) == {YES: "+pdf", NO: "+charts", "old name": "+pdf"}
    assert listing["cases"][1]["id"] == ids[NO]
    assert "evalkit.overlay.yaml:4 skips it: it fits any skill" in library.ok("cases").out
    assert "evalkit.overlay.yaml:6: the entry matches no borrowed case" in library.ok("run").out
    library.edit("evalkit.overlay.yaml", "[charts]", "[chart]")
    assert "evalkit.overlay.yaml:2: no skill is called 'chart'. Did you mean 'charts'?" in library("run").err


def test_a_pull_request_cannot_link_out_or_skip_its_way_to_green(library):
    put(library, {f"{HOME}/a.json": triggers(), f"{HOME}/b_eval.json": triggers(("split a file", True))})
    base = library.baseline().copy("base")
    library.write("evalkit.overlay.yaml", f"cases: [{{query: {YES}, skip: hard}}]")
    (link := library.root / HOME / "b_eval.json").unlink()
    link.symlink_to(base / HOME / "b_eval.json")
    done = library("check", "--base", base)
    assert done.code == 1
    assert "2 cases removed or weakened" in done.out
    assert "leads out of the project" in done.out


def test_the_listing(library):
    put(library, {f"{HOME}/a.json": triggers(), f"{HOME}/evals.json": [{"prompt": "split\x1b[2J it", "rubric": "Ok"}]})
    out = library.ok("cases", "--skill", "pdf").out
    assert re.search(rf"a.json: 2 cases\n  line 2, pdf-\w+: expects pdf: {YES}\n  line 6, pdf-\w+: forbids pdf", out)
    assert "expects pdf, 1 rubric item, inferred: split\\x1b[2J it" in out
    assert out.endswith("2 skills; 3 cases (1 with inferred labels) from 2 files.\nNo case expects charts.\n")
    assert "Did you mean 'pdf'?" in library("cases", "--skill", "pfd").err
    assert not (library.root / "reports").exists()


def test_six_real_libraries_agree_with_their_labels(shared):
    names = [path.stem for path in (shared / "data/labels").glob("*.jsonl")]
    totals, differences, besides = zip(*(labels.compare(shared / "data", name) for name in names), strict=True)
    assert len(names) == 6
    assert sum(map(len, differences)) <= 3 < sum(totals) / 100
    assert not any(each["broken"] for each in besides)


def test_every_case_of_the_real_libraries_is_read_or_named(shared):
    found = [counts for library in (shared / "data/libraries").iterdir() for counts in reading.counts(library).values()]
    assert len(found) > 200
    assert [plain - read - skipped for plain, read, skipped in found] == [0] * len(found)
