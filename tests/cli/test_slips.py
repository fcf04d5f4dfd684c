"""Slips that people make, none of which may end in a false pass, a leaked key or a lost file."""

import json

import pytest
from scripted import Say

import evalkit
from conftest import BASELINE, GREEDY

PASTED = "sk-proj-PASTED1234567890abcdefghijKLM"


@pytest.mark.parametrize(
    ("expect", "message"),
    [
        ({"output": {"schema": {"type": "object", "requried": ["a"]}}}, "Did you mean 'required'"),
        ({"output": {"schema": {"properties": {"a": {"minimun": 1}}}}}, "Did you mean 'minimum'"),
        ({"files": {"out/*": False}}, "plain paths"),
        ({"never_calls": [{"tool": "write_file", "arguments": {"file": "a"}}]}, "has no argument 'file'"),
    ],
)
def test_a_check_that_could_never_fail_is_refused(agent, expect, message):
    agent.suite({"query": "standup", "expect": expect})
    done = agent("run")
    assert (done.code, message in done.err, "suites/main.yaml:" in done.err) == (2, True, True)


@pytest.mark.parametrize("schema", [{"date": "string"}, {"required": ["date"]}, {"title": "string", "date": "string"}])
def test_a_short_schema_in_a_case_is_checked(agent, server, schema):
    agent.suite({"id": "x", "query": "hello", "expect": {"output": {"schema": schema}}})
    for answer, holds in (({"other": 1}, False), (dict.fromkeys({"date", *schema} - {"required"}, "x"), True)):
        server.script = lambda asked, answer=answer: Say(json.dumps(answer))
        assert agent.ok("run", "--json", "--no-cache", "--router", "no-skills").cases["x"]["completion"] is holds


@pytest.mark.parametrize(
    ("typed", "query"),
    [
        ("refund order #123 today", "refund order #123 today"),
        ("refund order #123 today  # a comment", "refund order #123 today"),
        ("ticket #7", "ticket #7"),
        ("退款 #加急", "退款 #加急"),
        ("refund order # a comment", "refund order"),
        ('"refund order" #note', "refund order"),
    ],
)
def test_a_hash_in_a_query_is_text(project, typed, query):
    project.fill().write("suites/main.yaml", f"skill: daily #own\ncases:\n  - id: x #first\n    query: {typed}\n")
    assert project.ok("run", "--json").cases["x"]["query"] == query


@pytest.mark.parametrize(
    "line",
    [
        f'api_key_env = "{PASTED}"',
        f'params = {{token = "{PASTED}"}}',
        'params = {extra_headers = {Authorization = "Bearer PASTED"}}',
        'base_url = "http://me:PASTED@127.0.0.1:1/v1"',
        'base_url = "http://127.0.0.1:1/v1?key=PASTED"',
    ],
)
def test_a_key_in_the_wrong_place_is_refused_and_not_repeated(agent, server, line):
    agent.config(f'model = "scripted"\n{line}\n')
    for command in ("run", "doctor"):
        done = agent(command)
        assert (done.code, "PASTED" in done.out + done.err, server.requests) == (2, False, [])


@pytest.mark.parametrize("name", ["summary.md", "report.html", "run.json"])
def test_out_overwrites_nothing_of_the_users(agent, server, name):
    agent.write(f"docs/{name}", "mine")
    assert (agent("run", "--out", "docs").code, agent.read(f"docs/{name}"), server.requests) == (2, "mine", [])


def test_a_cost_limit_needs_a_price(agent, server):
    agent.config('model = "scripted"\n')
    done = agent("run", "--max-cost", 1)
    assert (done.code, "price" in done.err, server.requests) == (2, True, [])


def test_settings_do_not_fall_back_to_the_proxy_in_silence(agent):
    assert "--model is empty" in agent("run", "--model", "").err
    agent.write("pyproject.toml", '[tool.evalkit]\nmodel = "other"\n')
    assert "Keep them in one" in agent("run").err
    agent.config("# nothing yet\n")
    assert agent.ok("run", "--json").json["model"] == "other"


def test_hints_lead_to_commands_that_are_safe_and_work(agent):
    assert "Next: evalkit check --upgrade" in agent.baseline().ok("run", "--router", "lexical").out
    agent.skill("daily", GREEDY)
    assert "Next: evalkit fix daily" in agent("check", "--upgrade", "--model", "next").out
    assert agent.ok("diff", BASELINE, "reports/latest", "--json").json["verdict"] == "regressed"


def test_the_api_takes_a_path_or_a_name_where_a_list_is_wanted(project):
    run = evalkit.run(project.fill().root, suites=[project.root.joinpath("suites").relative_to(project.root)])
    assert (len(run.to_frame()), evalkit.accept(skills="daily")[0].stored) == (7, 2)


def test_a_missed_limit_is_a_failure_in_junit(agent):
    agent.baseline().config(agent.read("evalkit.toml") + "max_token_growth = 0\n")
    agent.skill("daily", "Summarises today for the standup. It is brief, plain and always polite.")
    done = agent.process("-m", "skills", "--junitxml", "junit.xml", module="pytest")
    assert (done.code, "1 failed, 7 passed" in done.out) == (1, True)
    assert "max_token_growth" in agent.read("junit.xml")


@pytest.fixture
def two_profiles(agent):
    agent.config(agent.read("evalkit.toml") + '[profiles.ops]\nonly = ["logs"]\n')
    agent.baseline().baseline("--profile", "ops").skill("daily", GREEDY)
    return agent


def test_what_gates_one_profile_does_not_pass_over_the_others(two_profiles):
    done = two_profiles("check", "--shard", "1/2")
    assert (done.code, "--profile" in done.err) == (2, True)
    assert "--skills-profile" in two_profiles.process("-m", "skills", module="pytest").err
    with pytest.raises(evalkit.InputError, match="default, ops"):
        evalkit.check()


def test_accept_writes_every_baseline_or_none_and_says_what_is_left(two_profiles):
    before = two_profiles.read(BASELINE)
    assert two_profiles("check").code == 1
    assert two_profiles("accept", "--case", "weekly-0", "--case", "typo", "--reason", "x").code == 2
    assert two_profiles.read(BASELINE) == before
    assert "still failing the gate: weekly-0" in two_profiles.ok("accept", "--skill", "daily", "--reason", "x").out
    two_profiles.ok("accept", "--case", "weekly-0", "--reason", "x")
    two_profiles.ok("check")


def test_output_among_the_suites_hides_none_and_adds_none(project):
    project.fill().write("evals/traces.jsonl", '{"span": 1}\n')
    project.write("evals/logs.json", '[{"query": "a syslog", "expected_skill": "logs"}]')
    project.ok("run", "--out", "suites", "--csv")
    assert len(project.ok("run", "--json").cases) == 8


def test_a_nameless_root_skill_keeps_its_name_in_any_checkout(project):
    project.write("SKILL.md", "---\ndescription: Sorts syslog lines into a table.\n---\nDo it.\n")
    queries = ("sort this syslog", "syslog as a table", "table of these lines")
    project.write("evals/trigger.json", json.dumps([{"query": query, "should_trigger": True} for query in queries]))
    elsewhere = project.baseline().copy("checkout")
    project.ok("check", "--base", elsewhere)
    (elsewhere / "SKILL.md").write_text("---\ndescription: Bakes bread.\n---\nDo it.\n")
    assert project("check", elsewhere).code == 1


def test_an_undeclared_rename_and_an_unmeasured_config_are_pointed_out(agent):
    base = agent.baseline().copy("base")
    agent.config(agent.read("evalkit.toml") + "max_turns = 2\n")
    assert "not measured until it is merged: max_turns" in agent.ok("check", "--base", base).out
    agent.edit("skills/daily/SKILL.md", "name: daily", "name: standup")
    assert "daily to standup" in agent.ok("check").out


def test_a_floor_on_a_skill_that_the_profile_lacks_is_not_green(project):
    project.fill().config('only = ["logs"]\n[skill_floors.daily]\npath_correctness = 1\n')
    assert project("run").code == 3


def test_a_draft_cannot_be_accepted_by_name(project):
    project.fill().suite({"id": "draft", "query": "standup", "unreviewed": True}, skill="daily")
    project.ok("run", "--drafts")
    assert "no case called 'draft'" in project("accept", "--case", "draft").err


def test_a_short_schema_may_have_a_field_called_like_a_keyword(agent, server):
    agent.suite({"id": "x", "query": "hello", "expect": {"output": {"schema": {"pattern": "string"}}}})
    server.script = lambda asked: Say('{"other": 1}')
    assert agent.ok("run", "--json", "--router", "no-skills").cases["x"]["completion"] is False
