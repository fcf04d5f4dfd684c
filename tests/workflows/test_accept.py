"""`accept` and `diff`, and what a baseline keeps."""

import json

from scripted import Say, by_keyword, error

from conftest import BASELINE, GREEDY


def stored(project):
    return {entry["case"]["id"]: entry for entry in json.loads(project.read(BASELINE))["cases"]}


def test_accept_calls_no_model_and_is_stable(agent, server):
    agent.ok("run")
    calls = len(server.requests)
    assert f"git add {BASELINE}" in agent.ok("accept").out
    assert len(server.requests) == calls
    first = agent.read(BASELINE)
    assert not any(text in first for text in (str(agent.root), "127.0.0.1", "seconds"))
    agent.ok("check")
    agent.ok("accept")
    assert agent.read(BASELINE) == first
    assert agent.baseline("--no-cache").read(BASELINE) == first


def test_a_stale_run_is_refused(agent):
    agent.ok("run")
    agent.skill("daily", GREEDY)
    done = agent("accept")
    assert done.code == 2
    assert "stale: daily changed" in done.err


def test_a_regression_must_be_judged_named_and_explained(agent):
    agent.baseline().skill("daily", GREEDY)
    agent.ok("run")
    assert "has not judged" in agent("accept", "--all", "--reason", "meant").err
    assert agent("check").code == 1
    assert "--case" in agent("accept").err
    assert "needs --reason" in agent("accept", "--case", "weekly-0").err
    assert "Did you mean 'weekly'" in agent("accept", "--skill", "weekyl").err
    agent.ok("accept", "--skill", "weekly", "--reason", "daily covers it now")
    assert stored(agent)["weekly-0"]["reason"] == "daily covers it now"
    assert agent.ok("check", "--json").json["diff"]["still_failing"] == ["weekly-0"]


def test_a_partial_accept_cannot_hide_a_harmful_edit(agent):
    agent.baseline().skill("daily", GREEDY)
    assert agent("check").code == 1
    agent.ok("accept", "--skill", "daily", "--skill", "logs", "--case", "none")
    assert [found["case"] for found in agent("check", "--json").json["regressions"]] == ["weekly-0"]


def test_an_errored_run_drops_nothing(agent, server):
    agent.baseline()
    server.script = lambda asked: error(400, "no") if "syslog" in asked.query else by_keyword(asked)
    assert agent("run", "--no-cache").code == 3
    assert "1 kept" in agent.ok("accept").out
    assert stored(agent)["logs-0"]["outcome"]["path"] is True


def test_an_unlucky_trial_does_not_demote_a_case(agent, server):
    agent.baseline().skill("logs", "Sorts syslog lines into a neat table.")
    server.script = lambda asked: Say("Hm.") if "standup" in asked.query and not asked.trial else by_keyword(asked)
    assert list(agent.ok("check", "--json").json["unstable"]) == ["daily-0"]
    agent.ok("accept")
    assert stored(agent)["daily-0"]["outcome"]["path"] is True


def test_diff_sorts_every_case(agent):
    both = [{"id": "weak", "query": "abc"}, {"id": "mended", "query": "yesterday"}]
    agent.suite(*both, {"id": "gone", "query": "today"}, skill="daily")
    agent.baseline().skill("daily", GREEDY + " Or yesterday.")
    agent.suite(*both, {"id": "come", "query": "today?"}, skill="daily")
    agent.ok("run", "--out", "b")
    diff = agent.ok("diff", BASELINE, "b", "--json").json["diff"]
    kinds = ("regressed", "fixed", "still_failing", "new", "removed")
    assert [diff[kind] for kind in kinds] == [["weekly-0"], ["mended"], ["weak"], ["come"], ["gone"]]
    assert diff["token_change"] > 0


def test_a_newer_or_conflicted_baseline_is_refused(agent):
    agent.baseline().edit(BASELINE, '"format": 2', '"format": 99')
    assert "Upgrade evalkit" in agent("check").err
    agent.edit(BASELINE, '"format": 99', "<<<<<<< HEAD")
    done = agent("check")
    assert done.code == 2
    assert "merge conflict" in done.err


def test_retiring_covers_the_cases_that_left_and_nothing_else(agent):
    agent.baseline().remove("skills/logs")
    agent.remove("suites/logs.yaml")
    agent.skill("daily", GREEDY)
    assert agent("check", "--json").regressed == ["logs-0", "logs-1", "weekly-0"]
    assert "1 regression (weekly-0)" in agent("accept", "--retire", "--reason", "gone").err
    agent.skill("daily", "Summarises today for the standup.")
    agent("check")
    assert "--reason" in agent("accept", "--retire").err
    assert "2 dropped" in agent.ok("accept", "--retire", "--reason", "gone").out
    agent.ok("check")
