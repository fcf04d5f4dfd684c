"""Which logged messages are a user's routing queries, and which skill answered them."""

import gzip
import json

import pytest
from logs import claude, codex, codex_message, export, otel, span
from test_import import hits, imported, labels, lines

from evalkit.tools.logs.read import zstd


@pytest.fixture
def project(project):
    return project.fill()


def test_a_plugins_skill_is_not_its_namesake(project):
    for plugin in ("database", "office"):
        project.skill("doctor", f"Mends the {plugin}.", folder=f"plugins/{plugin}/skills")
    read = {
        "type": "function_call",
        "name": "shell",
        "arguments": '{"cmd": "cat ~/.codex/plugins/cache/m/office/1.0/skills/doctor/SKILL.md"}',
    }
    listing = {"type": "skill_listing", "names": ["daily", "other:daily"]}
    log = lines(
        claude("a", "It jams", "office:doctor"),
        claude("b", "It slips", "cycling:doctor"),
        claude("c", "Recap", "office:weekly"),
        [{"type": "attachment", "sessionId": "d", "attachment": listing}, *claude("d", "Today", "other:daily")],
        [*codex("e", "No toner"), {"type": "response_item", "payload": read}],
    )
    result = imported(project, log)
    assert hits(result) == {"doctor@plugins/office/skills/doctor": 2}
    assert set(result["other_skills"]) == {"cycling:doctor", "office:weekly", "other:daily"}


@pytest.mark.parametrize(
    ("queued", "drafts"),
    [
        ({"prompt": "Recap too"}, {"Recap too": ["weekly"]}),
        ({"prompt": [{"type": "text", "text": "Recap too"}], "origin": {"kind": "human"}}, {"Recap too": ["weekly"]}),
        ({"prompt": "Done", "commandMode": "task-notification"}, {"Run it": ["weekly"]}),
        ({"prompt": "Look at this", "origin": {"kind": "peer"}}, {"Run it": ["weekly"]}),
    ],
)
def test_a_message_typed_mid_turn_is_its_own_request(project, queued, drafts):
    attachment = {"type": "attachment", "sessionId": "a", "attachment": {"type": "queued_command", **queued}}
    assert (
        labels(imported(project, lines(claude("a", "Run it"), [attachment], claude("a", "", "weekly", turn=1)[1:])))
        == drafts
    )


def test_codex_steered_mid_turn(project):
    working = {"type": "response_item", "payload": {"type": "function_call", "name": "shell", "arguments": "{}"}}
    log = lines(codex("a", "Run it")[:-1], [working], codex("a", "Recap too", "weekly", turn=1))
    assert labels(imported(project, log)) == {"Recap too": ["weekly"]}


@pytest.mark.parametrize("build", [claude, codex, otel])
def test_a_typed_command_is_no_routing_query(project, build):
    asked = [
        ("/weekly for March", "weekly"),
        ("please run $daily now", "daily"),
        ("/review it", "logs"),
        ("/clear", None),
    ]
    log = lines(*(build(str(n), *each) for n, each in enumerate(asked)), build("z", "/var/logs/x is a mess", "logs"))
    result = imported(project, log)
    assert labels(result) == {"/var/logs/x is a mess": ["logs"]}
    assert [(use["named"], use["chosen"]) for use in result["skills"].values()] == [(1, 0), (0, 2), (1, 0)]


@pytest.mark.parametrize("order", ["child parent", "parent child"])
def test_a_codex_subagent_that_copies_its_parents_history(project, order):
    parent = codex("p", "Recap my week", "weekly")
    header = {"id": "c", "forked_from_id": "p", "source": {"subagent": {"thread_spawn": {"depth": 1}}}}
    child = [{"type": "session_meta", "payload": header}, *parent, *codex("p", "You are worker 2", "logs", turn=1)]
    project.write("parent.jsonl", lines(parent))
    project.write("child.jsonl", lines(child, [codex_message("And now rest"), codex_message("Done.", "assistant")]))
    result = project.ok("import", *(f"{name}.jsonl" for name in order.split()), "--json").json
    assert (hits(result), labels(result)) == ({"weekly": 1, "logs": 1}, {"Recap my week": ["weekly"]})
    assert (result["requests"], result["passed_over"]) == (2, {"no text from a user": 1})


def asking(query, **more):
    return {"gen_ai.input.messages": json.dumps([{"role": "user", "content": query}]), **more}


def tool(name, **more):
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, **more}


@pytest.mark.parametrize(
    ("attributes", "drafts"),
    [
        (tool("get_weather"), {"Hi": []}),
        (tool("read_file", **{"gen_ai.tool.call.arguments": '{"path": "notes.md"}'}), {"Hi": []}),
        (tool("read_file", **{"gen_ai.tool.call.arguments": '{"path": "/s/logs/SKILL.md"}'}), {"Hi": ["logs"]}),
        (tool("load_skill"), {}),
        (tool("read_file"), {}),
        (tool("run", **{"gen_ai.skill.name": "logs", "process.executable.name": "python"}), {}),
        ({"gen_ai.response.finish_reasons": '["tool_calls"]'}, {}),
    ],
)
def test_only_a_trace_that_shows_what_loaded_gives_a_draft(project, attributes, drafts):
    result = imported(project, lines([export([span("a", 1, asking("Hi")), span("a", 2, attributes)])]))
    assert (labels(result), hits(result)) == (drafts, dict.fromkeys(drafts.get("Hi", []), 1))


def test_a_brief_within_a_trace_is_no_query(project):
    agent = {"gen_ai.operation.name": "invoke_agent"}
    spans = [
        span("a", 1, asking("Get me ready", **agent)) | {"spanId": "1"},
        span("a", 2, asking("You are a sorter", **agent)) | {"spanId": "2", "parentSpanId": "1"},
        span("a", 3, {"gen_ai.skill.name": "logs"}) | {"spanId": "3", "parentSpanId": "2"},
    ]
    result = imported(project, lines([export(spans)]))
    assert (hits(result), labels(result)) == ({"logs": 1}, {})


@pytest.mark.parametrize(("suffix", "pack"), [(".zst", zstd.compress), (".gz", gzip.compress)])
def test_compressed_logs_are_read_or_named(project, suffix, pack):
    packed = pack(lines(codex("a", "Recap my week", "weekly")).encode())
    files = {f"a.jsonl{suffix}": packed, f"b.jsonl{suffix}": packed[:20], "c.jsonl.xz": b"\xfd7zXZ\0"}
    for name, content in files.items():
        project.write(f"sessions/{name}", content)
    result = project.ok("import", "sessions", "--json").json
    assert labels(result) == {"Recap my week": ["weekly"]}
    assert [bool(log["problem"]) for log in result["logs"]] == [False, True, True]
