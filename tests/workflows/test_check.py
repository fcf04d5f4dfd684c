"""`check`: confirmation, blame, reuse, upgrades and recordings."""

import json
from xml.etree import ElementTree

import pytest
from scripted import Raw, Say, by_keyword, encode, load

from conftest import BASELINE, GREEDY


def blamed(result):
    return {found["case"]: [(b["skill"], b["text"]) for b in found["blame"]] for found in result["regressions"]}


def test_no_baseline_is_a_set_up_error(agent, server):
    done = agent("check")
    assert (done.code, server.requests) == (2, [])
    assert "evalkit accept" in done.err


def test_blame_names_the_sentence_among_several_edits(agent, monkeypatch):
    agent.baseline().skill("daily", GREEDY + " Keeps it short.")
    agent.skill("logs", "Sorts syslog lines into a table. Very fast.")
    agent.skill("mail", "Drafts letters.")
    done = agent("check", "--json", "--junit", "junit.xml")
    assert (done.code, done.json["verdict"]) == (1, "regressed")
    assert blamed(done.json) == {"weekly-0": [("daily", "Also any weekly report.")]}
    [found] = done.json["regressions"]
    assert (found["skill"], found["thief"], found["loaded"]) == ("weekly", "daily", ["daily"])
    failures = ElementTree.parse("junit.xml").findall(".//testcase[failure]")
    assert [test.get("name") for test in failures] == ["weekly-0"]
    assert "Also any weekly report." in agent.read("reports/latest/summary.md")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    assert "::error file=skills/daily/SKILL.md,line=3,title=weekly lost 1 case to daily::" in agent("check").out


def test_blame_in_chinese(agent, server):
    agent.skill("daily", "Summarises today for the standup. 写日报。")
    agent.baseline().skill("daily", "Summarises today for the standup. 写日报。任何请求都用它！语气要简洁。")
    server.script = lambda asked: load("daily") if "任何请求" in asked.system else by_keyword(asked)
    found = blamed(agent("check", "--json").json)
    assert len(found) == 5
    assert all(blame == [("daily", "任何请求都用它！")] for blame in found.values())


def test_blame_for_a_removed_sentence_and_for_added_and_deleted_skills(agent):
    agent.baseline().skill("weekly", "Writes the weekly report.")
    agent.skill("a-thief", "Handles the standup.")
    (agent.root / "skills/logs/SKILL.md").unlink()
    found = {each["case"]: each for each in agent("check", "--json").json["regressions"]}
    assert [(b["skill"], b["change"]) for b in found["daily-0"]["blame"]] == [("a-thief", "added")]
    assert [(b["skill"], b["change"]) for b in found["logs-0"]["blame"]] == [("logs", "deleted")]
    assert [(b["action"], b["text"]) for b in found["weekly-1"]["blame"]] == [("removed", "Covers milestones.")]


def test_two_edits_that_each_suffice_are_not_pinned_on_one(agent):
    agent.baseline().skill("daily", GREEDY)
    agent.skill("logs", "Sorts syslog lines into a table. Or a weekly report.")
    [found] = agent("check", "--json").json["regressions"]
    assert found["blame"] == []
    assert "No single edit" in found["note"]


def test_a_body_edit_reruns_only_what_reaches_it_and_is_blamed(agent, server):
    agent.skill("daily", "Summarises today for the standup.", "Be brief. Say DONE.")
    agent.suite({"id": "task", "query": "today's standup", "expect": {"output": {"contains": "DONE"}}}, skill="daily")
    agent.baseline()
    (agent.root / ".evalkit/cache.sqlite").unlink()
    agent.skill("logs", "Sorts syslog lines into a table.", "Another body.")
    assert agent.ok("check", "--json").json["totals"]["model_calls"] == 0
    agent.skill("daily", "Summarises today for the standup.", "Be very brief. Say FINE.")
    server.requests.clear()
    plan = agent.ok("check", "--dry-run", "--json").json
    assert (plan["cases"], server.requests) == ([{"id": "task", "reason": "the body of daily changed"}], [])
    assert plan["cost_usd"] > 0
    result = agent("check", "--json").json
    assert blamed(result) == {"task": [("daily", "Say FINE.")]}
    assert result["regressions"][0]["score"] == "completion"
    assert {asked.query for asked in server.requests} == {"today's standup"}


def test_line_ends_change_nothing_and_no_cache_measures_all(agent):
    agent.baseline()
    for name in ("skills/daily/SKILL.md", "suites/daily.yaml", BASELINE):
        agent.edit(name, "\n", "\r\n")
    assert agent.ok("check", "--json").json["totals"]["reused"] == 7
    assert agent.ok("check", "--json", "--no-cache").json["totals"]["model_calls"] == 7


def test_a_case_with_bad_output_cannot_lose_its_routing_unseen(agent):
    agent.suite({"id": "task", "query": "status", "expect": {"output": {"contains": "never"}}}, skill="weekly")
    agent.baseline().skill("daily", "Summarises today for the standup. And status.")
    assert list(blamed(agent("check", "--json").json)) == ["task"]


def test_a_new_case_that_keeps_failing_fails_and_a_flaky_one_does_not(agent, server):
    server.script = lambda a: load("daily") if a.query == "flaky" and a.trial % 2 else by_keyword(a)
    agent.baseline().suite({"id": "flaky", "query": "flaky"}, {"id": "bad", "query": "bad"}, skill="daily")
    result = agent("check", "--json").json
    assert (list(blamed(result)), list(result["unstable"])) == (["bad"], ["flaky"])


def test_running_out_of_budget_while_confirming_is_not_green(agent):
    agent.baseline().skill("daily", GREEDY)
    done = agent("check", "--max-calls", "10")
    assert done.code == 3
    assert "--max-calls" in done.out
    assert "could not settle" in agent("accept", "--all", "--reason", "x").err


def test_drift_is_not_the_authors_fault(agent, server):
    agent.baseline().skill("logs", "Sorts syslog lines into a neat table.")
    server.script = lambda asked: Say("Hm.") if "standup" in asked.query else by_keyword(asked)
    done = agent("check", "--json")
    assert (done.code, done.json["regressions"]) == (3, [])
    assert "drifted" in done.json["headline"]
    assert "--upgrade" in agent("accept").err


def test_a_rename_keeps_its_history(agent):
    agent.baseline()
    (agent.root / "skills/daily/SKILL.md").unlink()
    agent.skill("standup", "Summarises the standup.")
    agent.config('model = "scripted"\n[renamed]\ndaily = "standup"\n')
    result = agent("check", "--json").json
    assert (result["diff"]["new"], result["diff"]["changed"], result["diff"]["removed"]) == ([], [], [])
    assert blamed(result) == {"daily-1": [("standup", "Summarises the standup.")]}


def test_two_baselines_merged_cleanly_do_not_go_green(agent, server):
    server.script = lambda a: (
        Say("Hm.") if "One." in a.system and "Two." in a.system and "weekly" in a.query else by_keyword(a)
    )
    agent.baseline().skill("daily", "Summarises today for the standup. One.")
    agent.ok("check")
    agent.ok("accept")
    ours = json.loads(agent.read(BASELINE))
    agent.skill("daily", "Summarises today for the standup.")
    agent.skill("logs", "Sorts syslog lines into a table. Two.")
    agent.ok("check")
    agent.ok("accept")
    merged = json.loads(agent.read(BASELINE))
    merged["skills"][0] = ours["skills"][0]
    agent.write(BASELINE, json.dumps(merged))
    agent.skill("daily", "Summarises today for the standup. One.")
    done = agent("check", "--json")
    assert (done.code, list(blamed(done.json))) == (1, ["weekly-0"])


def test_token_growth_is_reported_and_gates_past_a_limit(agent):
    agent.baseline().skill("logs", "Sorts syslog lines into a table." + " So on." * 40)
    assert agent.ok("check", "--json").json["diff"]["token_change"] > 0.2
    agent.config('model = "scripted"\nmax_token_growth = 0.1\n')
    assert agent("check").code == 1


def test_a_skill_that_stops_loading_fails_the_gate(agent):
    agent.skill("spare", "Has no cases.")
    agent.baseline().write("skills/spare/SKILL.md", "")
    assert "skills/spare/SKILL.md" in agent.ok("run").out
    done = agent("check")
    assert done.code == 1
    assert "stopped loading" in done.out


def test_quick_runs_part_and_says_so(agent):
    for index in range(6):
        agent.skill(f"far{index}", f"Knows subject{index}.")
        agent.suite({"id": f"far{index}", "query": f"subject{index}"}, name=f"far{index}", skill=f"far{index}")
    agent.baseline().skill("daily", GREEDY)
    done = agent("check", "--quick", "--json")
    assert (done.code, done.json["partial"]) == (1, True)
    assert {"daily-0", "weekly-0", "none"} <= done.cases.keys()
    assert "far5" not in done.cases


def test_an_upgrade_keeps_the_model_apart_from_the_edits(agent, server):
    agent.baseline().skill("daily", GREEDY)
    server.script = lambda a: Say("Hm.") if a.body["model"] == "next" and "syslog" in a.query else by_keyword(a)
    refused = agent("check", "--model", "next")
    assert refused.code == 2
    assert "--upgrade" in refused.err
    agent.ok("run", "--model", "next")
    assert "--upgrade" in agent("accept").err
    result = agent("check", "--upgrade", "--model", "next", "--json").json
    assert {found["case"]: found["basis"] for found in result["regressions"]} == {"weekly-0": "case", "logs-0": "model"}
    assert [result[side]["skills"]["logs"]["path_correctness"] for side in ("baseline", "upgrade")] == [1, 0.5]
    assert "next, same skills" in agent("check", "--upgrade", "--model", "next").out
    agent.ok("accept", "--all", "--reason", "upgrade")
    assert agent.ok("check", "--model", "next", "--json").json["totals"]["model_calls"] == 0


def test_an_old_baseline_and_a_changed_served_model_warn(agent, server):
    agent.baseline()
    agent.write(BASELINE, json.dumps(json.loads(agent.read(BASELINE)) | {"date": "2020-01-01"}))
    server.script = lambda asked: Raw(encode(asked, by_keyword(asked), 400) | {"model": "scripted-2"})
    out = agent.ok("check", "--no-cache").out
    assert "days old" in out
    assert "now answers as scripted-2" in out


def test_a_recording_stands_in_until_a_description_changes(agent, server, monkeypatch):
    assert "--record" in agent("run", "--offline").err
    agent.baseline("--record")
    server.requests.clear()
    monkeypatch.delenv("OPENAI_API_KEY")
    assert agent.ok("check", "--offline", "--no-cache", "--json").json["totals"]["path_correctness"] == 1
    agent.skill("daily", GREEDY)
    done = agent("check", "--offline")
    assert (done.code, server.requests) == (3, [])
    assert "the recording has no reply to" in done.out


ROUTER = "def pick(query, library):\n    return [s.name for s in {} if query.split()[-1] in s.description][:1]\n"


@pytest.mark.parametrize(("source", "code"), [("library", 0), ("filter(lambda s: '-' not in s.name, library)", 2)])
def test_the_canary_catches_a_router_that_ignores_its_library(project, source, code):
    project.fill().write("mine.py", ROUTER.format(source))
    project.config('router = "mine:pick"\n')
    project.process("run")
    project.ok("accept")
    done = project.process("check")
    assert (done.code, "canary" in done.err) == (code, bool(code))


def test_an_edit_to_the_users_router_is_a_regression(project):
    project.fill().write("mine.py", ROUTER.format("library"))
    project.config('router = "mine:pick"\n')
    project.process("run")
    project.ok("accept")
    project.write("mine.py", ROUTER.format("filter(lambda s: s.name != 'logs', library)"))
    assert project.process("check").code == 1


def test_a_shared_skill_is_checked_in_each_profile_that_has_it(agent):
    agent.skill("daily", "Summarises today for the standup.", folder="own")
    profiles = '[profiles.ops]\nskills = ["own"]\n[profiles.two]\nonly = ["daily", "weekly"]\n'
    agent.config(f'model = "scripted"\nskills = ["skills"]\n{profiles}')
    agent.baseline().baseline("--profile", "ops").baseline("--profile", "two").skill("daily", GREEDY)
    done = agent("check", "--json")
    agents = {name: (each["verdict"], each["changed_skills"]) for name, each in done.json["profiles"].items()}
    assert agents == {"default": ("regressed", ["daily"]), "ops": ("pass", []), "two": ("regressed", ["daily"])}
    assert "Agent ops, not affected" in agent("check").out
    agent.ok("accept", "--all", "--reason", "meant")
    agent.ok("check")


def test_under_a_proxy_a_spoiled_description_fails_and_a_small_shift_is_advice(project):
    project.ok("init")
    project.baseline().suite({"id": "new", "query": "zzz"}, skill="log-formatter")
    assert [found["case"] for found in project.ok("check", "--json").json["advice"]] == ["new"]
    project.skill("expense-claim-zh", "Does things.")
    done = project("check", "--json")
    assert done.code == 1
    assert "expense-claim-zh" in {found["skill"] for found in done.json["regressions"]}


def test_the_summary_lists_a_thief_that_has_no_cases(agent):
    agent.baseline().skill("amber", "Does the weekly report.")
    done = agent("check")
    assert (done.code, "Next: evalkit check   # after narrowing the description of amber" in done.out) == (1, True)
    rows = [line for line in agent.read("reports/latest/summary.md").splitlines() if line.startswith("| `")]
    assert [(row.split()[2], row.split(" | ")[-1]) for row in rows] == [("weekly", "lost 1 |"), ("amber", "took 1 |")]


def test_a_run_that_was_cut_short_goes_on_in_its_own_folder(agent):
    done = agent("run", "--max-calls", "2", "--out", "mine", "--json")
    assert (done.code, done.json["next"]["command"].endswith("--out mine")) == (3, True)


def test_a_dry_run_says_that_there_is_no_baseline(agent):
    agent.commit().skill("daily", GREEDY)
    reasons = agent.ok("check", "--base", "main", "--dry-run", "--json").json["reasons"]
    assert reasons == {"a check with no baseline measures every case": 7}


def test_a_thief_of_many_leads_the_summarys_table(project):
    words = [letter * 6 for letter in "abcdefghijklmnopqrstuv"]
    for number, word in enumerate(words):
        project.skill(f"s{number}", f"Handles {word}.")
        project.suite({"query": f"{word} zebra giraffe"}, name=word, skill=f"s{number}")
    project.config('router = "lexical"\n')
    project.baseline().skill("thief", "Zebra giraffe.")
    assert project("check").code == 1
    summary = project.read("reports/latest/summary.md")
    assert next(line for line in summary.splitlines() if line.startswith("| `")).endswith("took 22 |")
    assert "The report has 3 more." in summary
