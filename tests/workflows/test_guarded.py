"""What the baseline guards stays guarded, and what cannot be read is not green."""

import json

import pytest
from scripted import Say, by_keyword

import evalkit
from conftest import BASELINE, GREEDY

MISSPELT = "---\nname: mail\ndescripton: Drafts letters.\n---\nDo it.\n"


def to_a_build_folder(project):
    project.move("suites/weekly.yaml", "suites/build/weekly.yaml")


def elsewhere_with_a_typo(project):
    project.move("suites/weekly.yaml", "qa/weekly.yaml")
    project.edit("qa/weekly.yaml", "skill:", "skil:")


def deleted(project):
    project.remove("suites/weekly.yaml")


def made_a_draft(project):
    project.edit("suites/weekly.yaml", "  query: weekly report", "  query: weekly report\n  unreviewed: true")


def excluded(project):
    project.config(project.read("evalkit.toml") + 'exclude = ["suites/weekly.yaml"]\n')


@pytest.mark.parametrize("vanish", [to_a_build_folder, elsewhere_with_a_typo, deleted, made_a_draft, excluded])
def test_a_case_that_left_is_replayed(agent, vanish):
    vanish(agent.baseline())
    agent.skill("daily", GREEDY)
    done = agent("check", "--json")
    assert (done.code, done.regressed, done.cases["weekly-0"]["departed"]) == (1, ["weekly-0"], True)
    assert done.json["regressions"][0]["blame"][0]["text"] == "Also any weekly report."
    if vanish in (deleted, made_a_draft):  # pytest's item has no file, or one that no longer lists it
        assert "weekly-0" in agent.process("-m", "skills", module="pytest").out.partition("short test summary")[2]


def test_a_misspelt_label_in_a_table_hides_nothing(agent):
    agent.remove("suites/weekly.yaml")
    agent.write("evals/routing.csv", "query,expected_skill\nweekly report,weekly\nour milestones,weekly\n")
    agent.baseline().edit("evals/routing.csv", "report,weekly", "report,weeekly")
    assert agent("check").code == 3
    agent.skill("daily", GREEDY)
    assert agent("check").code == 1


@pytest.mark.parametrize("case", [{"query": "our status"}, {"query": "weekly report", "expect": {"skills": "daily"}}])
def test_a_reworded_or_relabelled_case_is_also_replayed_as_it_was(agent, case):
    agent.baseline().skill("daily", GREEDY)
    agent.suite(
        {"id": "weekly-0", **case}, {"id": "weekly-1", "query": "our milestones"}, name="weekly", skill="weekly"
    )
    done = agent("check", "--json")
    assert (done.code, done.json["diff"]["changed"], done.json["diff"]["removed"]) == (1, ["weekly-0"], [])
    assert [key.partition("-0.")[2][:4] for key in done.regressed] == ["was-"]


def test_deleting_one_of_two_skills_fails_though_the_ids_change(project):
    project.skill("invoice", "Writes an invoice for a customer.")
    project.skill("travel", "Books flights and hotels.")
    rows = [
        {"query": "write an invoice", "expected_skill": "invoice"},
        {"query": "book flights", "expected_skill": "travel"},
    ]
    project.write("evals/routing.json", json.dumps(rows))
    project.baseline().remove("skills/invoice")
    done = project("check", "--json")
    assert (done.code, done.json["diff"]["new"], done.json["diff"]["removed"]) == (1, [], [])


def test_a_case_leaves_only_with_a_reason(agent):
    deleted(agent.baseline())
    assert "no longer has 2 cases" in agent.ok("check").out
    assert "still guarded" in agent.ok("accept").out
    agent.ok("run")
    assert evalkit.accept()[0].dropped == 0
    agent.skill("daily", GREEDY)
    assert agent("check").code == 1
    agent.skill("daily", "Summarises today for the standup.")
    agent.ok("check")
    assert evalkit.accept(reason="Covered elsewhere")[0].dropped == 2
    assert "Covered elsewhere" in agent.read(BASELINE)
    assert agent.ok("check", "--json").json["totals"]["cases"] == 5


def test_a_case_that_comes_back_or_gets_stricter_needs_no_reason(agent):
    to_a_build_folder(agent.baseline())
    agent.ok("check")
    agent.ok("accept")
    agent.move("suites/build/weekly.yaml", "suites/weekly.yaml")
    assert agent.ok("check", "--json").json["totals"]["reused"] == 7
    agent.edit("suites/weekly.yaml", "report", "report\n  expect: {skills: [weekly], forbid: [logs]}")
    agent.ok("check")
    [accepted] = evalkit.accept()
    assert (accepted.dropped, accepted.still_guarded) == (1, [])


def test_a_new_skill_that_cannot_be_read_is_not_green(agent):
    agent.baseline().write("skills/mail/SKILL.md", MISSPELT)
    agent.suite({"query": "draft letters"}, name="mail", skill="mail")
    done = agent("check")
    assert (done.code, "skills/mail/SKILL.md" in done.out, "1 case cannot run" in done.out) == (3, True, True)
    agent.ok("accept")
    agent.baseline()
    assert agent("check").code == 3
    agent.ok("accept", "--reason", "Unfinished")
    assert "1 standing note" in agent.ok("check").out
    assert "Unfinished" in agent.read("reports/latest/report.html")
    agent.write("skills/mail/SKILL.md", MISSPELT + "More.\n")
    assert agent("check").code == 3


def test_what_was_unreadable_from_the_start_is_only_a_warning(agent):
    agent.write("skills/mail/SKILL.md", MISSPELT)
    agent.write("evals/routing.csv", "query,expected_skill\nstandup,daily\nhello,nobody\n")
    assert "a skill was left out" in agent.ok("run").out
    assert "2 standing notes" in agent.baseline().ok("check").out
    assert "a skill was left out" in agent.read("reports/latest/report.html")
    agent.write("evals/routing.csv", agent.read("evals/routing.csv") + "syslog,lgos\n")
    assert agent("check").code == 3


def test_a_profile_renamed_away_from_its_baseline_is_not_green(agent):
    agent.config(agent.read("evalkit.toml") + '[profiles.ops]\nonly = ["logs"]\n')
    agent.baseline().baseline("--profile", "ops").edit("evalkit.toml", "ops", "operations")
    done = agent("check")
    assert (done.code, "reports/baselines/ops.json belongs to no profile" in done.out) == (3, True)
    assert evalkit.check().exit_code == 3
    assert agent.process("-m", "skills", module="pytest").code == 1
    agent.move("reports/baselines/ops.json", "reports/baselines/operations.json")
    agent.ok("check")


@pytest.mark.parametrize("router", ["choice", "lexical"])
def test_a_case_whose_check_was_not_made_is_not_shown_as_passed(agent, router):
    agent.suite({"id": "safe", "query": "standup", "expect": {"never_calls": ["write_file"]}}, skill="daily")
    done = agent.baseline("--router", router).ok("check", "--router", router, "--json", "--junit", "junit.xml")
    assert (done.cases["safe"]["status"], done.cases["safe"]["path"], done.json["totals"]["passed"]) == (
        "unchecked",
        True,
        7,
    )
    assert "1 of them held only as far as this router can check" in done.json["headline"]
    assert 'skipped="1"' in agent.read("junit.xml")
    assert "7 passed, 1 skipped" in agent.process("-m", "skills", "--skills-router", router, module="pytest").out


def test_quick_with_nothing_to_run_passes(agent):
    agent.remove("suites/none.yaml")
    assert agent.baseline().ok("check", "--quick", "--json").json["totals"]["cases"] == 0


def test_a_profiles_skills_add_to_the_projects_and_stay_out_of_the_default(agent):
    agent.skill("pager", "Pages whoever is on call.", folder="ops")
    agent.config(agent.read("evalkit.toml") + '[profiles.ops]\nskills = ["ops"]\n')
    assert list(agent.ok("run", "--json").json["skills"]) == ["daily", "logs", "weekly"]
    assert list(agent.ok("run", "--json", "--profile", "ops").json["skills"]) == ["daily", "logs", "pager", "weekly"]


def test_a_bad_date_in_a_baseline_is_bad_input(agent):
    agent.baseline().write(BASELINE, json.dumps(json.loads(agent.read(BASELINE)) | {"date": "last week"}))
    done = agent("check")
    assert (done.code, BASELINE in done.err, "date" in done.err) == (2, True, True)


@pytest.mark.parametrize("added", ["rubric", "judge"])
def test_a_check_that_fails_the_first_time_it_is_made_is_not_green(agent, server, added):
    verdict = Say(json.dumps({"1": {"reason": "It is long.", "holds": False}}))
    server.script = lambda asked: verdict if asked.body["model"] == "judge" else by_keyword(asked)
    case = {"id": "x", "query": "standup", "expect": {"output": {"rubric": ["It is brief."]}}}
    agent.suite(case if added == "judge" else {"id": "x", "query": "standup"}, skill="daily")
    agent.baseline(*(["--judge", "judge"] if added == "rubric" else [])).suite(case, skill="daily")
    assert agent("check", "--judge", "judge", "--json").regressed == ["x"]
