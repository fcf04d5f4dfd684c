"""`run`: replay, scores and traces."""

import json
import socket

import pytest
from scripted import Say, by_keyword, error, load

import evalkit
from conftest import GREEDY
from evalkit.store.runs import read_run


def test_the_example_runs_with_no_model(project):
    project.ok("init")
    done = project.ok("run")
    assert "proxy" in done.out
    assert "Next: evalkit accept" in done.out.splitlines()[-1]
    result = project.ok("run", "--json").json
    assert result["totals"]["cases"] >= 100
    assert result["totals"]["task_completion"] is None
    assert result["totals"]["cost_usd"] is None
    assert len(result["kinds"]) == 5
    assert project.read("reports/latest/.gitignore") == "*\n"


def test_init_overwrites_nothing_and_starts_only_missing_suites(project):
    project.fill().skill("mail", "Drafts letters.")
    project.config("trials = 2\n")
    assert "suites/mail.yaml" in project.ok("init").out
    assert project.read("evalkit.toml") == "trials = 2\n"
    assert "Nothing to add" in project.ok("init").out
    assert project.ok("run", "--json").json["skills"]["mail"]["cases"] == 1


@pytest.mark.parametrize("router", ["agent", "choice"])
def test_a_model_gets_one_call_for_each_routing_case_and_none_when_cached(agent, server, router):
    totals = agent.ok("run", "--json", "--router", router).json["totals"]
    assert totals["path_correctness"] == 1
    assert totals["model_calls"] == len(server.requests) == 7
    assert totals["cost_usd"] == pytest.approx((2 * totals["input_tokens"] + 10 * totals["output_tokens"]) / 1e6)
    assert list(server.requests[0].skills) == ["daily", "logs", "weekly"]
    assert all("Do it." not in json.dumps(asked.body) for asked in server.requests)
    assert agent.ok("run", "--json", "--router", router).json["totals"]["model_calls"] == 0
    assert agent.ok("run", "--json", "--router", router, "--no-cache").json["totals"]["model_calls"] == 7


@pytest.mark.parametrize(
    ("expect", "reply", "cause", "misuse"),
    [
        ({"skills": ["daily"]}, load("daily"), None, False),
        ({"skills": ["daily"]}, Say("Hm."), "missed", False),
        ({"skills": ["daily"]}, load("weekly"), "stolen", True),
        ({"skills": ["daily"]}, load("daily", "weekly"), "needless load", True),
        ({"skills": ["daily"], "allow": ["weekly"]}, load("daily", "weekly"), None, False),
        ({"skills": []}, load("weekly"), "needless load", True),
        ({"skills": []}, load("nothing-like-it"), "invented skill", True),
        ({"skills": []}, Say(calls=[("load_skill", '{"name": ')]), "wrong arguments", True),
        ({"skills": []}, Say('<tool_call>{"name": "load_skill"}'), "wrong arguments", True),
        ({"forbid": ["daily"]}, load("weekly"), None, False),
        ({"forbid": ["daily"]}, load("daily"), "needless load", True),
        ({"skills": ["daily", "weekly"], "ordered": True}, load("weekly", "daily"), "wrong order", False),
    ],
)
def test_each_failure_has_its_cause(agent, server, expect, reply, cause, misuse):
    agent.suite({"id": "it", "query": "xx", "expect": expect})
    server.script = lambda asked: reply if asked.query == "xx" and not asked.results else by_keyword(asked)
    case = agent.ok("run", "--json").cases["it"]
    assert (case["cause"], case["misuse"], case["status"]) == (cause, misuse, "failed" if cause else "passed")


@pytest.mark.parametrize("router", ["agent", "choice"])
@pytest.mark.parametrize(
    ("check", "holds"),
    [
        ({"contains": ["total"]}, True),
        ({"contains": ["sum"]}, False),
        ({"not_contains": ["total"]}, False),
        ({"regex": [r"\d\}"]}, True),
        ({"schema": {"required": ["total"]}}, True),
        ({"schema": {"required": ["rows"]}}, False),
        ({"fields": {"total": 3}}, True),
        ({"fields": {"total": 4}}, False),
    ],
)
def test_output_checks_see_the_answer_that_the_body_led_to(agent, router, check, holds):
    agent.skill("daily", "Summarises today for the standup.", '```json\n{"total": 3}\n```')
    agent.suite({"id": "it", "query": "standup", "expect": {"output": check}}, skill="daily")
    case = agent.ok("run", "--json", "--router", router).cases["it"]
    assert (case["path"], case["completion"], case["cause"]) == (True, holds, None if holds else "bad output")


def test_misuse_is_charged_to_the_thief(agent):
    agent.skill("daily", GREEDY)
    result = agent.ok("run", "--json").json
    assert result["skills"]["weekly"]["path_correctness"] == 0.5
    assert result["skills"]["weekly"]["misuse_rate"] == 0
    assert result["skills"]["daily"]["misuse_rate"] == pytest.approx(1 / 3)
    assert {"expected": "weekly", "loaded": "daily", "cases": 1, "correct": False} in result["confusion"]
    assert {row["skill"]: (row["lost"], row["took"]) for row in result["upkeep"]["fix"]} == {
        "weekly": (1, 0),
        "daily": (0, 1),
    }


def test_an_oversized_case_is_expanded_and_may_expect_a_refusal(agent, server):
    big = {"kind": "oversized", "query": "syslog ", "repeat": {"text": "ab ", "size": 50_000}}
    agent.suite(
        big | {"id": "fine", "expect": {"too_long": "expected"}}, big | {"id": "not", "expect": {"skills": ["logs"]}}
    )
    refusal = error(400, "too many tokens", code="context_length_exceeded")
    server.script = lambda asked: refusal if len(asked.query) == 50_000 else by_keyword(asked)
    done = agent("run", "--json")
    assert (done.code, done.cases["fine"]["status"], done.cases["not"]["status"]) == (3, "passed", "errored")
    assert done.json["totals"]["path_correctness"] == 1


def test_a_dead_server_passes_nothing(agent):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        done = agent("run", "--json", "--base-url", f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
    assert (done.code, done.json["verdict"]) == (3, "unmeasured")
    assert (done.json["totals"]["errored"], done.json["totals"]["path_correctness"]) == (7, None)


def test_the_stored_run_has_every_step_and_each_prompt_once(agent):
    cases = agent.ok("run", "--full", "--json").json["cases"]
    assert agent.read("reports/latest/traces.jsonl").count("You are an assistant") == 1
    trace = read_run(agent.root / "reports/latest").now.results["daily-0"].trace
    assert [event.type for event in trace.events] == ["offer", "user", "reply", "load", "reply", "answer"]
    assert "- weekly:" in trace.events[0].text
    assert agent.ok("report", "--json").json["cases"] == cases


def test_trials_take_the_majority(agent, server):
    server.script = lambda asked: Say("Hm.") if asked.trial == 0 else by_keyword(asked)
    case = agent.ok("run", "--json", "--trials", "3").cases["daily-0"]
    assert (case["status"], case["passes"]) == ("passed", [2, 3])


@pytest.mark.parametrize("prefix", ["", "async "])
def test_the_users_own_router(project, prefix):
    project.fill().write(
        "mine.py",
        f"{prefix}def pick(query, library):\n"
        "    print('noise')\n"
        "    if 'syslog' in query: raise ValueError('boom')\n"
        "    return next((s.name for s in library if query.split()[0] in s.description), None)\n",
    )
    done = project.process("run", "--json", "--router", "mine:pick")
    assert done.code == 3
    assert [done.cases[key]["status"] for key in ("daily-0", "none", "logs-0")] == ["passed", "passed", "errored"]
    assert "boom" in done.cases["logs-0"]["error"]


def test_floors(agent):
    agent.skill("daily", "Unrelated.")
    agent.config('model = "scripted"\n[floors]\npath_correctness = 0.7\n')
    agent.ok("run")
    agent.config('model = "scripted"\n[skill_floors.daily]\npath_correctness = 0.7\n')
    assert (done := agent("run")).code == 1
    assert "path_correctness of daily is 0%" in done.out
    agent.config('model = "scripted"\n[floors]\ntask_completion = 0.7\n')
    assert agent("run").code == 3


def test_no_cases_is_not_green(project):
    assert project("run").code == 2
    project.skill("daily", "Summarises.")
    assert project("run").code == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cases:\n  - query: a\n    expct: {}\n", "main.yaml:3: unknown key 'expct'. Did you mean 'expect'?"),
        ("cases:\n  - query: a\n    expect:\n      skills:\n        - dialy\n", ":5: no skill is called 'dialy'. Did"),
        ("cases:\n  - query: a\n", ":2: the case expects nothing"),
        ("skill: daily\ncases:\n  - query: a: b\n", ":3: not valid YAML"),
        ("skill: daily\ncases:\n  - {id: none, query: a}\n", "the id 'none' is taken"),
        ("skill: daily\ncases:\n  - query: a\n    expect: {output: {regex: ['(']}}\n", ":4: '(' is not a regular"),
    ],
)
def test_a_bad_suite_gets_file_line_and_remedy(project, text, message):
    project.fill().write("suites/main.yaml", text)
    done = project("run")
    assert done.code == 2
    assert message in done.err


def test_the_python_api(agent):
    run = evalkit.run(agent.root)
    assert run.to_frame("skills").set_index("skill").loc["daily", "path_correctness"] == 1
    evalkit.accept(agent.root)
    agent.skill("daily", "Unrelated.")
    checked = evalkit.check(agent.root)
    assert checked.exit_code == 1
    assert {found["skill"] for found in checked.to_dict()["regressions"]} == {"daily"}
    with pytest.raises(evalkit.InputError, match="Did you mean 'model'"):
        evalkit.run(agent.root, modle="x")
