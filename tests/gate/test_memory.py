"""Through the command line: partial losses, erosion, worse models, new cases, and a baseline that merges."""

import hashlib
import json
import subprocess

import pytest
from scripted import Say, by_keyword, load

from conftest import BASELINE, GREEDY

DAILY = "Summarises today for the standup."


def luck(asked):
    """From 0 to 1, fixed by the whole request."""
    return int.from_bytes(hashlib.md5(json.dumps(asked.body).encode()).digest()[:4]) / 2**32


def failing(chance):
    """A model that misses a query with the chance that `chance(asked)` gives."""
    return lambda asked: Say("Hm.") if not asked.forced and luck(asked) < chance(asked) else by_keyword(asked)


@pytest.fixture
def ten(agent):
    agent.suite(*({"id": f"w{n}", "query": f"weekly report {n}"} for n in range(10)), name="weekly", skill="weekly")
    return agent


def stored(project):
    return {entry["case"]["id"]: entry for entry in json.loads(project.read(BASELINE))["cases"]}


def test_small_accepted_losses_add_up(ten, server):
    server.script = failing(lambda asked: 0.04 * asked.system.count("Point") * ("weekly" in asked.query))
    ten.baseline()
    for edits in range(1, 11):
        ten.skill("daily", DAILY + "".join(f" Point {n}." for n in range(edits)))
        if (done := ten("check", "--json")).code:
            break
        ten.ok("accept")
    assert (done.code, edits <= 5, {found["skill"] for found in done.json["regressions"]}) == (1, True, {"weekly"})


def test_blame_and_fix_reach_back_past_an_accept(agent, server):
    """The harm spares each case's first trial, which is all that `run` makes."""
    server.script = failing(lambda asked: bool(asked.trial) and "One." in asked.system and "syslog" in asked.query)
    agent.baseline().skill("daily", f"{DAILY} One.")
    agent.baseline().edit("skills/weekly/SKILL.md", "milestones.", "milestones. Two.")
    [found] = agent("check", "--json").json["regressions"]
    assert [(blame["text"], blame["accepted"]) for blame in found["blame"]] == [("One.", True)]
    assert "before the last accept" in agent.read("reports/latest/summary.md")
    agent.ok("fix", "daily", "--apply")
    assert "One." not in agent.read("skills/daily/SKILL.md")


def test_blame_names_todays_edit_and_not_a_harmless_older_one(agent):
    agent.baseline().skill("weekly", "Writes the weekly status report. Lists all milestones.")
    agent.ok("check")
    agent.ok("accept")
    agent.skill("weekly", "Writes the weekly status report.")
    [found] = agent("check", "--json").json["regressions"]
    assert [(blame["text"], blame["accepted"]) for blame in found["blame"]] == [("Lists all milestones.", False)]


def test_a_partial_loss_is_blamed_and_can_be_accepted_and_approved(ten, server):
    server.script = failing(lambda asked: 0.3 * ("Greedy." in asked.system and "weekly" in asked.query))
    ten.baseline().commit().skill("daily", f"{DAILY} Short. Greedy.")
    done = ten("check", "--json")
    assert {blame["text"] for found in done.json["regressions"] for blame in found["blame"]} == {"Greedy."}
    assert "weekly fell as a whole" in str(done.json["notices"])
    ten.ok("accept", "--skill", "weekly", "--reason", "meant")
    ten.edit("skills/logs/SKILL.md", "table.", "table. Fast.")
    ten.ok("check")
    ten.ok("check", "--base", "main", "--approve")


@pytest.mark.parametrize("score", ["completion", "misuse"])
def test_the_other_scores_are_gated(agent, server, score):
    def script(asked):
        harmed = "Edited." in asked.system and "standup" in asked.query and luck(asked) < 0.8
        if harmed and score == "completion" and asked.results:
            return Say("No.")
        return load("logs") if harmed and score == "misuse" and "xx" in asked.query else by_keyword(asked)

    server.script = script
    cases = [{"id": "completion", "query": "standup", "expect": {"output": {"contains": "Do"}}}]
    agent.suite(
        *cases,
        {"id": "misuse", "query": "xx standup", "expect": {"skills": ["weekly"], "allow": ["daily"]}},
        skill="daily",
    )
    agent.baseline().skill("daily", f"{DAILY} Edited.")
    assert [(found["case"], found["score"]) for found in agent("check", "--json").json["regressions"]] == [
        (score, score)
    ]


def test_a_model_that_picks_at_random_is_no_upgrade(ten, server):
    server.script = lambda a: load("logs") if a.body["model"] == "next" and luck(a) < 0.4 else by_keyword(a)
    done = ten.baseline()("check", "--upgrade", "--model", "next", "--json")
    assert (done.code, {found["basis"] for found in done.json["regressions"]}) == (1, {"model"})
    ten.ok("accept", "--all", "--reason", "cheaper")
    assert ten.ok("check", "--model", "next", "--json").json["totals"]["model_calls"] == 0


def test_a_case_that_was_unlucky_at_first_is_still_guarded(agent, server):
    server.script = failing(lambda asked: asked.query == "weekly report" and not asked.trial)
    assert stored(agent.baseline())["weekly-0"]["outcome"]["path"] is False
    agent.skill("daily", GREEDY)
    assert agent("check", "--json").regressed == ["weekly-0"]


def test_rewording_the_queries_hides_no_fall(ten, server):
    server.script = failing(lambda asked: 0.55 * ("Edited." in asked.system and "weekly" in asked.query))
    ten.baseline().skill("daily", f"{DAILY} Edited.")
    ten.edit("suites/weekly.yaml", "weekly report", "the weekly report")
    assert ten("check").code == 1


def test_a_new_case_is_blamed_on_the_edit_only_if_it_passed_before(agent):
    agent.baseline().skill("daily", f"{DAILY} And status.")
    agent.suite({"id": "broken", "query": "status"}, {"id": "hard", "query": "abc"}, skill="weekly")
    found = {each["case"]: each for each in agent("check", "--json").json["regressions"]}
    assert [blame["text"] for blame in found["broken"]["blame"]] == ["And status."]
    assert (found["hard"]["basis"], found["hard"]["blame"], found["hard"]["old"][0]) == ("new", [], 0)


def test_a_known_gap_needs_no_approval_but_excuses_no_case_that_passed(agent):
    agent.config(agent.read("evalkit.toml") + "floors = {path_correctness = 1}\n")
    agent.baseline().commit().suite({"id": "hard", "query": "abc", "xfail": "No skill says so yet"}, skill="weekly")
    assert "1 known gap" in agent.ok("check", "--base", "main").out
    assert "1 xfailed" in agent.process("-m", "skills", module="pytest").out
    agent.ok("accept")
    agent.edit("suites/weekly.yaml", "query: weekly report", "query: weekly report\n  xfail: Never mind")
    assert "weekly-0 (weakened" in agent("check", "--base", "main").out
    agent.skill("daily", GREEDY)
    assert agent("check", "--json").regressed == ["weekly-0"]
    agent.edit("suites/weekly.yaml", "Never mind", "true")
    assert "takes the reason" in agent("check").err


def test_both_sides_of_a_trade_are_shown_and_a_mended_case_is_then_guarded(agent):
    agent.suite({"id": "gained", "query": "yesterday"}, skill="daily")
    agent.baseline().skill("daily", f"{GREEDY} Or yesterday.")
    done = agent("check", "--json")
    assert (done.regressed, [gain["case"] for gain in done.json["gains"]]) == (["weekly-0"], ["gained"])
    assert "daily gained 1 case" in agent.read("reports/latest/summary.md")
    agent.ok("accept", "--all", "--reason", "a trade")
    agent.skill("daily", GREEDY)
    assert agent("check", "--json").regressed == ["gained"]


def test_a_red_run_that_ran_out_of_budget_says_so(agent):
    agent.baseline().skill("weekly", "Unrelated.")
    whole = agent("check", "--json").json["totals"]["model_calls"]
    agent.edit("skills/logs/SKILL.md", "table.", "table. Fast.")
    told = [agent("check", "--max-calls", calls, "--no-cache", "--json") for calls in range(20, whole, 15)]
    assert all(done.code for done in told)
    assert any(done.code == 1 and "stopped early" in done.json["headline"] for done in told)


def test_green_says_what_it_could_see_and_a_dry_run_what_it_costs(ten):
    ten.config(ten.read("evalkit.toml") + "probes = false\n")
    ten.baseline().skill("daily", f"{DAILY} Short.")
    calls = {}
    for effort in ("lean", "standard", "thorough"):
        likely = ten.ok("check", "--effort", effort, "--dry-run", "--json").json["model_calls"]
        done = ten.ok("check", "--effort", effort, "--no-cache", "--json").json
        calls[effort] = done["totals"]["model_calls"]
        assert 0.8 * calls[effort] <= likely <= 2 * calls[effort]
    assert calls["lean"] < calls["standard"] < calls["thorough"]
    assert "a typical skill losing 12%" in ten.ok("check").out


def test_run_and_accept_are_no_way_around_the_gate(ten, server):
    server.script = failing(
        lambda asked: 0.4 * ("Edited." in asked.system and "weekly" in asked.query and asked.trial > 0)
    )
    ten.baseline().skill("daily", f"{DAILY} Edited.")
    ten.ok("run")
    assert "next `evalkit check` will judge" in ten.ok("accept").out
    assert ten("check").code == 1


def test_evidence_builds_up_while_what_people_read_stays(ten, server):
    before = stored(ten.baseline())
    ten.skill("daily", f"{DAILY} Short.")
    first = ten.ok("check", "--json").json
    ten.ok("accept")
    once = ten.read(BASELINE)
    ten.ok("accept")
    assert (stored(ten), ten.read(BASELINE), once.count("Do it.")) == (before, once, 3)
    again = ten.ok("check", "--json").json["totals"]
    assert (again["model_calls"], again["input_tokens"]) == (0, first["totals"]["input_tokens"])
    ten.skill("daily", f"{DAILY} Brief.")
    assert ten.ok("check", "--json").json["totals"]["model_calls"] < first["totals"]["model_calls"]
    numbered = [asked.system for asked in server.requests if asked.trial]
    assert all(system.startswith("You are") for system in numbered)


def merged(project, ours, theirs):
    """Whether git could merge two branches, each of which did its work and accepted it."""
    project.baseline().commit()
    for branch, work in (("theirs", theirs), ("ours", ours)):
        project.git("switch", "-c", branch, "main")
        work()
        project("check")
        project.ok("accept", "--all", "--reason", branch)
        project.commit()
    try:
        project.git("merge", "theirs", "-m", "Merge")
    except subprocess.CalledProcessError:
        return False
    return True


def test_two_branches_that_add_cases_to_different_skills_merge(agent):
    def add(skill, query):
        return lambda: agent.suite({"id": f"{skill}-2", "query": query}, name=f"more-{skill}", skill=skill)

    assert merged(agent, add("daily", "today please"), add("weekly", "abc"))
    assert agent.ok("check", "--json").json["totals"]["reused"] == 9


def test_two_branches_that_each_accept_a_regression_recover_with_check_and_accept(agent):
    assert not merged(
        agent, lambda: agent.skill("logs", "Sorts syslog."), lambda: agent.skill("weekly", "Writes the weekly report.")
    )
    assert "merge conflicts" in agent.ok("check").out
    agent.ok("accept")
    assert [stored(agent)[key]["reason"] for key in ("logs-1", "weekly-1")] == ["ours", "theirs"]
    agent.skill("daily", GREEDY)
    assert agent("check", "--json").regressed == ["weekly-0"]


def test_a_merge_keeps_the_guard_of_both_branches(agent, server):
    def add(name):
        def work():
            agent.skill(name, f"Handles {name}.")
            agent.suite(*({"query": f"{name} {n}"} for n in range(3)), name=name, skill=name)

        return work

    server.script = failing(lambda asked: 0.45 * ("yonder" in asked.skills and "zigzag" in asked.query))
    assert not merged(agent, add("yonder"), add("zigzag"))
    assert {found["skill"] for found in agent("check", "--json").json["regressions"]} == {"zigzag"}


def test_a_skill_that_recovers_is_guarded_again(ten, server):
    server.script = failing(lambda asked: 0.35 * ("Greedy." in asked.system and "weekly" in asked.query))
    ten.baseline().skill("daily", f"{DAILY} Greedy.")
    assert ten("check").code == 1
    ten.ok("accept", "--all", "--reason", "for now")
    ten.skill("daily", f"{DAILY} Modest.")
    assert len(ten.ok("check", "--json").json["gains"]) > 5
    ten.ok("accept")
    ten.skill("daily", f"{DAILY} Modest. Greedy.")
    assert ten("check").code == 1


def test_thin_counts_do_not_let_a_model_lose_most_of_a_skill(agent, server):
    agent.suite(*({"query": f"weekly report {n}"} for n in range(4)), name="weekly", skill="weekly")
    server.script = failing(lambda asked: 0.75 * (asked.body["model"] == "next" and "weekly" in asked.query))
    assert agent.baseline()("check", "--upgrade", "--model", "next").code == 1
    done = agent.ok("check", "--upgrade", "--model", "same", "--json").json
    assert (done["could_see"], "only 1 trial of most cases" in str(done["notices"])) == (None, True)


def test_a_description_that_is_retuned_for_the_new_model_passes(ten, server):
    def chance(asked):
        return 0.4 * (asked.body["model"] == "next" and "weekly" in asked.query and "Tuned." not in asked.system)

    server.script = failing(chance)
    ten.baseline().ok("check", "--upgrade")
    ten.ok("accept")
    ten.skill("daily", f"{DAILY} Short.")
    assert ten("check", "--upgrade", "--model", "next").code == 1
    ten.skill("daily", f"{DAILY} Tuned.")
    ten.ok("check", "--upgrade", "--model", "next")


def test_a_whole_skill_that_drifts_is_not_green_on_thin_counts(agent, server):
    agent.suite(*({"query": f"weekly report {n}"} for n in range(3)), name="weekly", skill="weekly")
    agent.baseline().skill("daily", f"{DAILY} Short.")
    server.script = failing(lambda asked: 1 if "weekly" in asked.query else 0.1)
    done = agent("check")
    assert (done.code, "has drifted" in done.out) == (3, True)


@pytest.mark.parametrize(("harm", "code"), [(0.6, 1), (0, 0)])
def test_a_new_case_from_a_run_is_still_tried_on_the_old_skills(agent, server, harm, code):
    def chance(asked):
        edited = "Edited." in asked.system
        return (harm * bool(asked.trial) if edited else not harm) * ("again" in asked.query)

    server.script = failing(chance)
    agent.baseline().skill("daily", f"{DAILY} Edited.")
    agent.suite({"id": "new", "query": "weekly report again"}, skill="weekly")
    assert agent.baseline()("check", "--effort", "thorough").code == code
    if not code:
        agent.ok("accept")
        assert agent.ok("check", "--json").json["totals"]["model_calls"] == 0


def test_more_effort_judges_accepted_edits_again_once(ten):
    def calls(effort):
        made = ten.ok("check", "--effort", effort, "--json").json["totals"]["model_calls"]
        ten.ok("accept")
        return made

    assert ten.baseline() and calls("thorough") == 0
    ten.skill("daily", f"{DAILY} Short.")
    assert [calls(effort) > 15 for effort in ("lean", "lean", "thorough", "thorough", "standard")][1:] == [0, 1, 0, 0]


def test_a_new_case_that_errors_only_on_the_old_skills_passes(agent, server):
    server.script = lambda a: (
        Say("", cut_off=True) if "again" in a.query and "Mended." not in a.system else by_keyword(a)
    )
    agent.baseline().skill("daily", f"{DAILY} Mended.")
    agent.suite({"id": "new", "query": "weekly report again"}, skill="weekly")
    agent.ok("check")


def test_a_recorded_check_gives_the_same_verdict_offline(ten, server):
    server.script = failing(lambda a: 0.3 * (bool(a.trial) and "Greedy." in a.system and "weekly" in a.query))
    ten.baseline().skill("daily", f"{DAILY} Short. Greedy.")
    recorded, played = (ten("check", flag, "--json") for flag in ("--record", "--offline"))
    assert (played.code, played.json["regressions"]) == (1, recorded.json["regressions"])


def test_a_check_that_the_budget_stopped_goes_on_from_there(ten):
    ten.baseline().skill("daily", f"{DAILY} Short.")
    codes = [ten("check", "--max-calls", 40).code for _ in range(6)]
    assert (codes[0], 0 in codes) == (3, True)
