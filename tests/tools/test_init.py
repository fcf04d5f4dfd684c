"""The first suite that `init` writes, with a model and without."""

import io
import json
import random
import re
import shutil
import sys

import pytest
import yaml
from scripted import Say, by_keyword, error, load

from evalkit.core.skill import Library, Skill
from evalkit.tools.naming import names_skill
from evalkit.tools.starters import starters

PDF = (
    "Extracts text and tables from PDF files, and fills in their forms. "
    'Use when the user wants to merge documents, rotate pages or add a watermark, or says "sign this scan". '
    "Do not use for spreadsheets with formulas."
)
SOURDOUGH = "Bakes sourdough bread."


def cases_in(project, name):
    return yaml.safe_load(project.read(f"suites/{name}.yaml"))["cases"]


def starters_of(description, name="x1", **fields):
    skill = Skill(name=name, description=description, **fields)
    return starters(Library([skill]), skill)


@pytest.mark.parametrize(
    "description", [PDF, "Reads and edits PDF files.", "提取 PDF 中的文字和表格。当需要合并文档时使用。"]
)
@pytest.mark.parametrize("has_neighbours", [False, True])
def test_a_pdf_skill_that_bakes_bread_is_red(project, description, has_neighbours):
    if has_neighbours:
        project.fill()
    project.skill("pdf", description)
    assert "only gross damage" in project.ok("init").out
    assert all("pdf" not in case["query"].lower() and case["tags"] == ["starter"] for case in cases_in(project, "pdf"))
    project.baseline().ok("check")
    project.skill("pdf", SOURDOUGH)
    done = project("check")
    assert (done.code, "pdf" in done.out) == (1, True)


def test_a_rewording_that_loses_half_of_the_starters_is_not_red(project):
    project.fill().config('router = "lexical"\n')
    project.skill("pdf", PDF)
    project.ok("init")
    project.baseline().skill("pdf", "Pulls the text out of a PDF, joins several, stamps them, or turns a page around.")
    result = project.ok("check", "--json").json
    lost = [case for case in result["cases"] if case["status"] == "failed"]
    assert len(lost) >= len(cases_in(project, "pdf")) / 2


REVIEW = "Inspects pull requests for defects. Use when auditing a patch, or when grading legacy modules."
FAIR = "Looks over proposed changes and old code for defects, as a careful colleague would before a patch goes in."


@pytest.fixture
def started(project):
    project.fill().config('router = "lexical"\n')
    project.skill("critic", REVIEW)
    project.skill("tailor", "Mends a torn patch of cloth, for auditing by the guild.")
    project.skill("clerk", "Inspects requests for leave.")
    return project


def statuses_of(name, done):
    return [case["status"] for case in done.json["cases"] if case["id"].startswith(name)]


def test_a_rewording_that_loses_every_starter_is_not_red(started):
    started.ok("init")
    started.baseline().skill("critic", FAIR)
    assert set(statuses_of("critic", started.ok("check", "--json"))) == {"failed"}


def test_a_neighbour_reworded_in_the_same_change_may_take_one_of_them(started):
    started.ok("init")
    started.baseline().skill("critic", FAIR)
    started.skill("tailor", "Mends a torn patch of cloth, for auditing by the guild, even legacy modules.")
    assert set(statuses_of("critic", started.ok("check", "--json"))) == {"failed"}


def test_starters_do_not_thin_out_the_loss_of_real_cases(started):
    whole = f'{REVIEW} Also for "style nits", "naming smells" or "dead branches". Reads flaky or race logs.'
    started.skill("critic", whole)
    started.ok("init")
    started.write("suites/real.yaml", "skill: critic\ncases: [{query: a flaky one}, {query: is it a race}]")
    started.baseline().skill("critic", whole.partition(" Reads")[0])
    assert started("check").code == 1


@pytest.mark.parametrize("beside", [{"when_to_use": "Judging risky commits"}, {"trigger_keywords": ["risky commits"]}])
def test_fields_that_stay_do_not_hide_a_lost_description(started, beside):
    started.skill("critic", REVIEW, **beside)
    started.ok("init")
    started.baseline().skill("critic", SOURDOUGH, **beside)
    done = started("check")
    assert (done.code, "the description of critic keeps 0%" in done.out) == (1, True)


@pytest.mark.parametrize("fields", [{"description": FAIR, "disable-model-invocation": True}, None])
def test_a_skill_that_is_hidden_or_deleted_still_loses_its_starters(started, fields):
    started.ok("init")
    started.baseline().remove("skills/critic")
    if fields:
        started.skill("critic", **fields)
    assert started("check").code == 1


@pytest.mark.parametrize(
    ("description", "wanted"),
    [
        (PDF, ["sign this scan", "merge documents, rotate pages or add a watermark"]),
        ("This skill should be used when the user asks to resize holiday photos.", ["resize holiday photos"]),
        ("整理发票。当用户需要填写差旅报销单时使用。不适用于工资计算。", ["填写差旅报销单"]),
        ("「議事録を作成して」と頼まれたときに使う。", ["議事録を作成して"]),
        ("회의록을 요약하고 결정 사항을 정리할 때 사용합니다.", ["회의록을 요약하고 결정 사항을 정리할"]),
        ("Prüft Rechnungen auf fehlende Angaben.", ["Prüft Rechnungen auf fehlende Angaben"]),
        ("Проверяет счета и договоры.", ["Проверяет счета и договоры"]),
    ],
)
def test_starters_are_quoted_phrases_and_clauses_but_no_exclusions(description, wanted):
    found = starters_of(description)
    assert set(wanted) <= set(found)
    assert not any(word in query for query in found for word in ("spreadsheets", "工资", "Use when"))


def test_when_to_use_and_keywords_give_starters_too():
    found = starters_of("Helps.", when_to_use="Booking train tickets", meta={"trigger_keywords": ["seat reservation"]})
    assert found == ["Booking train tickets", "seat reservation"]


@pytest.mark.parametrize(
    ("name", "query", "is_named"),
    [
        ("pdf", "merge two PDFs", True),
        ("pdf", "合并pdf文件", True),
        ("weekly-report", "my Weekly Report", True),
        ("weekly-report", "a report, weekly", False),
        ("git", "count the digits", False),
        ("周报", "帮我写周报吧", True),
    ],
)
def test_what_names_a_skill(name, query, is_named):
    assert names_skill(query, Skill(name=name, description="")) is is_named


def test_any_description_gives_a_suite_that_loads_and_passes(project):
    pieces = [
        '"',
        "'",
        "“",
        "”",
        "(",
        ")",
        ", ",
        ": ",
        ". ",
        "。",
        "、",
        "\n",
        " #",
        "use when ",
        "当",
        "时使用",
        "- ",
        "\\",
    ]
    pieces += ["{a}", "*x", "&y", "\x1b", "\u2028", "no ", "null ", "1.10 ", "🙂", "发票报销", "s1 ", "x" * 300]
    rng = random.Random(7)
    for number in range(40):
        own = [f"{word}{number} " for word in ("alpha", "bravo", "delta")] * 4
        project.skill(f"s{number}", "Topic " + "".join(rng.choices([*pieces, *own], k=rng.randint(1, 60))))
    project.ok("init")
    result = project.ok("run", "--json").json
    assert result["totals"]["cases"] > 40
    assert result["totals"]["path_correctness"] == 1


def test_a_skill_with_nothing_to_take_is_named_and_gets_no_case(project):
    project.fill().skill("vague", "Use this skill.")
    project.skill("deploy", "Ships the build to production.", **{"disable-model-invocation": True})
    out = project.ok("init").out
    assert "No starter for vague:" in out
    assert not any(name in file for file in project.everything() if "suites/" in file for name in ("vague", "deploy"))


def test_a_taken_file_name_costs_a_skill_neither_its_starters_nor_the_file(project):
    project.fill().skill("pdf", PDF)
    project.move("suites/none.yaml", "suites/pdf.yaml")
    before = project.read("suites/pdf.yaml")
    assert "suites/pdf-2.yaml" in project.ok("init").out
    assert project.read("suites/pdf.yaml") == before
    assert "Nothing to add" in project.ok("init").out


def test_a_skill_with_only_starters_is_uncovered_everywhere(project):
    project.fill().skill("pdf", PDF)
    project.ok("init")

    def said():
        return [
            "only starters expect pdf" in project.ok("run").out,
            "only starters expect pdf" in project("lint").out,
            "Only starters expect pdf" in project.ok("cases").out,
            "no case covers pdf" in project("doctor").out,
            project.ok("index", "--json").json["uncovered"] == ["pdf"],
            project.ok("mutate", "--json", "--skill", "pdf").json["starters_only"] == ["pdf"],
        ]

    assert said() == [True] * 6
    project.write("suites/pdf.yaml", project.read("suites/pdf.yaml") + "- query: rotate page two\n")
    assert said() == [False] * 6


def test_starters_catch_the_blank_and_swap_mutants_of_a_real_library(project, shared):
    for file in (shared / "data/libraries/elevenlabs__skills").rglob("SKILL.md"):
        shutil.copy(file, project.write(f"skills/{file.parent.name}/SKILL.md", ""))
    project.ok("init")
    rows = project.ok("mutate", "--json").json["skills"].values()
    fates = [row["mutants"][kind] for row in rows for kind in ("blank", "swap")]
    assert fates.count("caught") >= 0.75 * len(fates) > 0


# With a model

WRITTEN = {
    "daily": ["standup is in five", "my daily thing", "scrum in five", "sometimes standup"],
    "weekly": ["where are the milestones"],
    "logs": ["this syslog is a mess"],
}


def writing(asked):
    """Writes queries, and routes by keyword, but for one query that it drops under one shuffle."""
    if "You help to test" not in asked.system:
        return Say("Hm.") if asked.query == "sometimes standup" and asked.trial == 2 else by_keyword(asked)
    first = re.search(r'"- (\S+):', asked.query)[1]
    if "with no skill" in asked.query:
        queries = ["capital of Peru", "set the table"]
    elif "mistaken" in asked.query:
        queries = ["milestones again, not my scrum"] if first == "weekly" else []
    else:
        queries = [] if "close to it" in asked.query else WRITTEN.get(first, [])
    return Say(json.dumps(dict(enumerate(queries))))


@pytest.fixture
def bare(project, server):
    project.fill().remove("suites")
    project.skill("daily", "Summarises today for the standup. A status note.")
    server.script = writing
    return project


def test_a_model_is_offered_and_nothing_is_spent_unasked(bare, server):
    out = bare.ok("init", "--model", "scripted").out
    assert "can write queries for 3 skills" in out
    assert "--yes" in out
    assert server.requests == []
    assert cases_in(bare, "daily")[0]["tags"] == ["starter"]
    bare.ok("init", "--yes")
    assert 0 < len(server.requests) <= int(re.search(r"up to (\d+) calls", out)[1])


@pytest.mark.parametrize(("typed", "agrees"), [("y\n", True), ("\n", False), ("no\n", False), ("", False)])
def test_at_a_terminal_it_asks(bare, server, monkeypatch, typed, agrees):
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    assert "Go ahead? [y/N]" in bare.ok("init", "--model", "scripted").out
    assert bool(server.requests) is agrees


def test_reliable_queries_become_guards_and_the_others_findings(bare, server):
    out = bare.ok("init", "--model", "scripted", "--yes").out
    guards = {case["query"]: case for case in cases_in(bare, "guards")}
    assert {query: case["expect"] for query, case in guards.items()} == {
        "standup is in five": {"skills": ["daily"]},
        "this syslog is a mess": {"skills": ["logs"]},
        "where are the milestones": {"skills": ["weekly"]},
        "milestones again, not my scrum": {"skills": ["weekly"], "forbid": ["daily"]},
        "capital of Peru": {"skills": []},
    }
    assert all("model-written" in case["tags"] for case in guards.values())
    assert {case["query"]: case["xfail"] for case in cases_in(bare, "findings") if case["unreviewed"]} == {
        "scrum in five": "loaded no skill in 3 of 3 trials",
        "sometimes standup": "loaded no skill in 1 of 3 trials",
        "set the table": "loaded logs in 3 of 3 trials",
    }
    assert '"set the table" is for no skill, but loaded logs' in out
    assert "Rejected 1 " in out
    assert out.splitlines()[-1] == "Next: evalkit run"

    server.requests.clear()
    assert "Nothing to add" in bare.ok("init", "--yes").out
    totals = bare.ok("run", "--json").json["totals"]
    assert (totals["cases"], totals["path_correctness"], len(server.requests)) == (5, 1, 0)
    bare.ok("accept")
    bare.skill("logs", SOURDOUGH)
    assert bare("check", "--no-probes").code == 1


def test_a_skill_that_gets_no_guard_gets_starters(bare):
    bare.skill("pdf", PDF)
    bare.ok("init", "--model", "scripted", "--yes")
    assert sorted(path.name for path in bare.root.glob("suites/*")) == ["findings.yaml", "guards.yaml", "pdf.yaml"]


def test_a_lone_skill_gets_near_misses_that_only_forbid_it(project, server):
    project.skill("pdf", PDF)
    server.script = lambda asked: (
        Say('{"message_1": "print my photo"}') if "close to it" in asked.query else writing(asked)
    )
    project.ok("init", "--model", "scripted", "--yes")
    assert [case["expect"] for case in cases_in(project, "guards") if "near-miss" in case["tags"]] == [
        {"forbid": ["pdf"]}
    ]


def test_an_error_is_neither_a_guard_nor_a_finding(bare, server):
    server.script = lambda asked: error(400, "no") if asked.query == "this syslog is a mess" else writing(asked)
    done = bare("init", "--model", "scripted", "--yes")
    assert (done.code, "Not finished" in done.out) == (3, True)
    assert "syslog" not in bare.read("suites/guards.yaml") + bare.read("suites/findings.yaml")
    server.script = writing
    assert "queries for 1 skill," in bare.ok("init", "--yes").out
    assert [case["query"] for case in cases_in(bare, "guards-2")] == ["this syslog is a mess"]


def test_a_budget_that_runs_out_leaves_finished_skills(project, server):
    for number in range(45):
        project.skill(f"s{number:02}", f"Handles topic{number:02}.")

    def script(asked):
        if "You help to test" not in asked.system:
            return load(f"s{asked.query[-2:]}")
        number = re.search(r'"- s(\d+):', asked.query)[1]
        return Say(json.dumps({"message_1": f"please do {number}" if "who need it" in asked.query else ""}))

    server.script = script
    assert project("init", "--model", "scripted", "--yes", "--max-calls", 150).code == 3
    assert (len(server.requests), len(cases_in(project, "guards"))) == (150, 20)
    project.ok("init", "--yes")
    assert len(cases_in(project, "guards-2")) == 25


def test_the_config_keeps_the_model_but_no_slip_and_no_key(bare, server):
    assert bare("init", "--model", "scripted", "--router", "agnet").code == 2
    assert not (bare.root / "evalkit.toml").exists()
    out = bare.ok("init", "--model", "scripted", "--base-url", f"{server.url}/k3yk3yk3yk3yk3yk3y").out
    config = bare.read("evalkit.toml")
    assert '\nmodel = "scripted"\n' in config
    assert "ANTHROPIC_API_KEY" in config
    assert "k3y" not in config + out
    assert bare.ok("init", "--model", "other").out.splitlines()[-1] == "Next: evalkit run --model other"


@pytest.mark.parametrize("command", [("init", "--yes"), ("generate",)])
def test_the_writer_drops_near_copies_and_is_held_by_no_limit_for_picks_or_probes(bare, server, monkeypatch, command):
    queries = ["standup is in five, help me out", "help me out, standup is in five!", "late for standup"]
    monkeypatch.setitem(WRITTEN, "daily", queries)
    bare.config('model = "scripted"\nprobes = false\nmax_output_tokens = 17\n')
    bare.ok(*command)
    cases = cases_in(bare, "guards" if "init" in command else "generated")
    assert [case["query"] for case in cases if case["id"].startswith("daily-paraphrase")] == queries[::2]
    limits = {(17 in asked.body.values(), "You help to test" in asked.system) for asked in server.requests}
    assert limits - {(True, False)} == {(False, True)}


def test_a_name_is_cut_out_of_a_phrase_only_where_the_others_are_too_few():
    few = "Plays background music, jingles and short fanfares."
    assert starters_of(few, name="music") == ["Plays background, jingles and short fanfares"]
    many = f'{few} Use for "drum loop", "piano chords", "bass line" or "choir harmony".'
    assert starters_of(many, name="music") == ["drum loop", "piano chords", "bass line", "choir harmony"]
