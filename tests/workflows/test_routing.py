"""`evalkit.route` and `evalkit route`."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from scripted import Say, by_keyword, call, error, load

import evalkit
from evalkit.workflows import routing


def test_it_asks_the_configured_model_once(agent, server):
    server.script = lambda asked: load("logs")
    routed = evalkit.route("weekly report")
    assert (routed, routed.router, routed.model, routed.proxy) == (["logs"], "agent", "scripted", False)
    assert evalkit.route("weekly report") == ["logs"] and len(server.requests) == 1
    assert evalkit.route("weekly report", cache=False).usage.output == 10 and len(server.requests) == 2
    assert evalkit.route("weekly report", router="lexical") == ["weekly"]
    assert not (agent.root / "reports").exists()


def test_it_needs_no_case_and_works_from_elsewhere_in_a_running_loop(project, monkeypatch):
    project.skill("daily", "Summarises today for the standup.")
    project.skill("logs", "Sorts syslog lines.")
    project.config('[profiles.small]\nonly = ["logs"]\n')
    monkeypatch.chdir(project.root.parent)

    async def in_a_notebook():
        return evalkit.route("standup today \ud800", "project")

    assert asyncio.run(in_a_notebook()) == ["daily"]
    assert evalkit.route("standup today", "project", profile="small") == []


def test_a_full_trial_shows_the_calls_and_a_first_pick_refuses_to(agent, server):
    agent.write("skills/weekly/style.md", "Be brief.")
    steps = [load("weekly"), call("read_resource", path="style.md"), call("write_file", path="../x", content="")]
    server.script = lambda asked: [*steps, Say("".join(asked.results[1:2]))][len(asked.results)]
    for part in ("calls", "output", "arguments"):
        with pytest.raises(evalkit.InputError, match="Pass full=True"):
            getattr(evalkit.route("a"), part)
    routed = evalkit.route("a", full=True)
    assert (routed.output, [made.tool for made in routed.calls]) == ("Be brief.", ["read_resource", "write_file"])
    with pytest.raises(evalkit.InputError, match="not measured by the lexical router"):
        assert evalkit.route("a", router="lexical").calls == []


def test_a_list_is_one_conversation(agent, server):
    assert evalkit.route(["weekly report", "standup notes"]) == ["weekly", "daily"]
    assert server.requests[-1].queries == ["weekly report", "standup notes"]


@pytest.mark.parametrize("query", [None, [], [{"role": "user", "content": "Hi"}], b"Hi"])
def test_a_query_that_is_no_text_is_refused(project, query):
    project.fill()
    with pytest.raises(evalkit.InputError, match="must be a text"):
        evalkit.route(query)


@pytest.mark.parametrize(
    ("reply", "code", "words"),
    [
        (error(401, "bad key"), 2, "refused the key"),
        (Say(""), 3, "the reply is empty"),
        (Say(calls=[("load_skill", "{")]), 3, "broken call"),
        (Say("Hello."), 3, "drops tools"),
    ],
)
def test_an_error_is_never_no_skill(agent, server, reply, code, words):
    server.script = lambda asked: reply
    with pytest.raises(evalkit.EvalkitError, match=words):
        evalkit.route("weekly report")
    done = agent("route", "weekly report")
    assert (done.code, done.out) == (code, "") and words in done.err


def test_the_command_asks_the_configured_router(agent, server):
    server.script = lambda asked: load("logs", "nonsense") if asked.query == "weekly report" else by_keyword(asked)
    found = agent.ok("route", "weekly report", "--json").json
    assert (found["loaded"], found["router"], found["proxy"]) == (["logs", "nonsense"], "agent", False)
    assert found["calls"] is found["output"] is None
    assert agent.ok("route", "weekly report").out.startswith("logs, nonsense (there is no such skill) loaded.\n")
    assert agent.ok("route", "hello").out.startswith("No skill loaded.\n")
    assert "Answer: Do it." in agent.ok("route", "standup", "--full").out
    assert agent("route", "milestones", "--max-calls", 0).code == 3
    server.requests.clear()
    assert agent.ok("route", "weekly report", "--router", "lexical").out.startswith("weekly would load")
    assert server.requests == []


def test_the_command_shows_what_the_users_agent_did_as_text(project):
    project.fill().write(
        "mine.py",
        "def agent(messages):\n    print('noise')\n"
        "    calls = [{'function': {'name': 'send', 'arguments': {'to': 'all'}}}]\n"
        "    said = [{'role': 'assistant', 'tool_calls': calls}]\n"
        "    return {'skills': ['logs'], 'messages': said, 'output': 'Sent.\\n\\x1b[2J'}",
    )
    lines = project.ok("route", "hi", "--router", "mine:agent").out.splitlines()
    assert lines[:3] == ["logs loaded.", 'Called send with {"to": "all"}', "Answer: Sent. \\x1b[2J"]
    calls = project.ok("route", "hi", "--router", "mine:agent", "--json").json["calls"]
    assert calls == [{"tool": "send", "arguments": {"to": "all"}}]


def test_first_calls_may_come_from_several_threads(agent, monkeypatch):
    make = asyncio.new_event_loop
    routing._loop.cache_clear()
    monkeypatch.setattr(asyncio, "new_event_loop", lambda: time.sleep(0.2) or make())
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(evalkit.route, ["weekly report"] * 4)) == [["weekly"]] * 4
