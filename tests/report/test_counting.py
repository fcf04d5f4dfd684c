"""What each case counts as, what to mend first, and what the terminal leaves out."""

import pytest
from pages import case
from scripted import by_keyword, load

from conftest import GREEDY


def cells(result):
    return {(cell["expected"], cell["loaded"], cell["correct"]): cell["cases"] for cell in result["confusion"]}


@pytest.mark.parametrize("first", [load("weekly"), load("logs")], ids=["passed", "went elsewhere"])
def test_a_regression_shows_its_usual_failure_whatever_its_first_trial_did(agent, server, first):
    agent.baseline("--trials", "3").skill("daily", GREEDY)
    seen = []

    def script(asked):
        if asked.query == "weekly report" and GREEDY in asked.system and not seen:
            seen.append(asked)
            return first
        return by_keyword(asked)

    server.script = script
    done = agent("check", "--no-probes", "--json")
    assert [(found["case"], found["thief"]) for found in done.json["regressions"]] == [("weekly-0", "daily")]
    for shown in (done, agent("report", "--json")):
        row, result = shown.cases["weekly-0"], shown.json
        assert (row["status"], row["loaded"], row["finding"]) == ("failed", ["daily"], "regression")
        assert (result["skills"]["weekly"]["failed"], cells(result)["weekly", "daily", False]) == (1, 1)


def test_a_skill_that_may_stand_in_is_right_and_no_thief(agent):
    agent.remove("suites")
    agent.suite(
        case("stand-in", "standup notes", ["weekly"], instead=["daily"]),
        case("own", "weekly report", ["weekly"], instead=["daily"]),
        case("neither", "tidy this syslog", ["weekly"], instead=["daily"]),
    )
    result = agent.ok("run", "--json").json
    assert cells(result) == {("weekly", "daily", True): 1, ("weekly", "weekly", True): 1, ("weekly", "logs", False): 1}
    weekly, daily = result["skills"]["weekly"], result["skills"]["daily"]
    assert (weekly["counts"]["path_correctness"], daily["cases"], daily["misuse_rate"]) == ([2, 3], 0, 0)
    assert [(row["skill"], row["cases"]) for row in result["upkeep"]["fix"]] == [("logs", 1), ("weekly", 1)]


def test_a_skill_that_loses_all_its_queries_is_not_called_idle(agent):
    agent.skill("charts", "Draws graphs.")
    agent.suite(case("a", "standup plot", ["charts"]))
    told = agent.ok("run").out
    assert "Expected, but never loaded: charts." in told and "in every prompt" not in told


def test_cases_that_a_budget_left_out_are_no_change_since_the_baseline(agent):
    result = agent.baseline()("run", "--no-cache", "--max-calls", 3, "--json").json
    assert result["totals"]["errored"] and result["baseline"]["totals"]["counts"] == result["totals"]["counts"]
    for name, row in result["skills"].items():
        assert result["baseline"]["skills"][name]["call_rate"] == row["call_rate"]


def test_a_stray_pick_in_a_later_turn_does_not_name_the_victim(agent, server):
    turns = [
        {"query": "weekly report", "expect": {"skills": ["weekly"]}},
        {"query": "syslog", "expect": {"skills": ["logs"]}},
    ]
    agent.suite({"id": "talk", "turns": turns}, name="talk")
    agent.baseline().skill("daily", GREEDY)
    strays = iter([load("weekly")])

    def script(asked):
        is_second_pick = len(asked.queries) == 2 and not asked.results
        return (is_second_pick and next(strays, None)) or by_keyword(asked)

    server.script = script
    [found] = [each for each in agent("check", "--json").json["regressions"] if each["case"] == "talk"]
    assert (found["skill"], found["loaded"]) == ("weekly", ["daily", "logs"])


def test_what_to_fix_merge_and_retire(agent):
    agent.skill("idle", "Waters the plants.")
    agent.suite(
        case("a", "standup please", ["weekly"]),
        case("b", "standup again", ["weekly"]),
        case("c", "milestones", ["daily"]),
        case("d", "nothing fits", ["weekly"]),
        case("e", "syslog", ["logs"], output={"contains": ["a table"]}),
    )
    done = agent.ok("run")
    upkeep = agent("report", "--json").json["upkeep"]
    assert [list(row.values()) for row in upkeep["fix"]] == [
        ["weekly", 4, 1, 2, 1, 0],
        ["daily", 3, 0, 1, 2, 0],
        ["logs", 1, 0, 0, 0, 1],
    ]
    assert upkeep["merge"] == [{"skills": ["daily", "weekly"], "lost": [1, 2], "cases": [3, 5]}]
    assert [(row["skill"], row["cases"], row["catalogue_tokens"] > 4) for row in upkeep["retire"]] == [
        ("idle", 0, True)
    ]
    assert "each other's queries: daily and weekly" in done.out
    assert "tokens in every prompt: idle." in done.out
    assert agent.ok("run", "--shard", "1/2", "--json").json["upkeep"]["retire"] == []


def test_a_lucky_pass_makes_no_claim_about_an_answer_that_nothing_checked(agent):
    agent.suite(case("lucky", "standup notes", ["weekly"], never_calls=[{"tool": "write_file"}]))
    done = agent.ok("run")
    assert "1 case took a wrong path that no check of the task noticed." in done.out
    assert "answer passed" not in done.out + agent.read("reports/latest/report.html")


def test_a_check_does_not_repeat_what_the_baseline_took_in(agent):
    agent.suite(
        {"id": "gap", "query": "nothing fits", "expect": {"skills": ["logs"]}, "xfail": "too vague"},
        {"id": "shy", "query": "weather", "expect": {"forbid": ["logs"]}},
    )
    standing = ("known gap", "only forbid", "first pick", "fix first", "Next:")
    first = agent.ok("run").out
    agent.ok("accept")
    again = agent.ok("check").out
    assert [(words in first, words in again) for words in standing] == [(True, False)] * len(standing)
    assert len([line for line in again.splitlines() if line]) <= 5
    agent.skill("logs", "Sorts syslog lines into a table. Is brief.")
    edited = agent.ok("check", "--no-probes").out
    assert ("not probed" in edited, "2 standing notes" in edited) == (False, True)
    assert "not probed" in agent.read("reports/latest/report.html")
