"""Which logged messages are a user's routing queries, and which skill answered them."""

import gzip
import json
from compression import zstd

import pytest
from logs import claude, codex, codex_message, export, otel, span
from test_import import hits, imported, labels, lines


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
        ({"prompt": "A status report too"}, {"A status report too": ["weekly"]}),
        (
            {"prompt": [{"type": "text", "text": "A status report too"}], "origin": {"kind": "human"}},
            {"A status report too": ["weekly"]},
        ),
        ({"prompt": "Done", "commandMode": "task-notification"}, {"Run it": ["weekly"]}),
        ({"prompt": "Look at this", "origin": {"kind": "peer"}}, {}),
        ({"prompt": "Make it short"}, {}),
    ],
)
def test_a_message_typed_mid_turn_is_its_own_request(project, queued, drafts):
    attachment = {"type": "attachment", "sessionId": "a", "attachment": {"type": "queued_command", **queued}}
    log = lines(claude("a", "Run it")[:1], [calls("Bash"), attachment], claude("a", "", "weekly", turn=1)[1:])
    assert labels(imported(project, log)) == drafts


def said(role, content, message=None, **more):
    return {"type": role, "sessionId": "a", "message": {"content": content, **(message or {})}, **more}


def calls(name, **given):
    return said("assistant", [{"type": "tool_use", "id": "t", "name": name, "input": given}])


def result(text="ok", *beside):
    return said("user", [{"type": "tool_result", "tool_use_id": "t", "content": text}, *beside])


HI, DONE, STOP = said("user", "Hi"), said("assistant", "Done."), said("user", "[Request interrupted by user]")
LOADS = [calls("Skill", skill="weekly"), result(), DONE]
RELAYED = "ok\n<system-reminder>\nThe user sent the following message:\nRecap\n</system-reminder>"
CLAUDE = {
    "a finished turn": ([HI, calls("Bash"), result(), DONE], {"Hi": []}),
    "the log ends mid-turn": ([HI, DONE, calls("Bash"), result()], {}),
    "it ends before a call": ([HI, said("assistant", "Let me see.", {"stop_reason": "tool_use"})], {}),
    "it only thought": ([HI, said("assistant", [{"type": "thinking"}])], {}),
    "the host answered": ([HI, said("assistant", "No response requested.", {"model": "<synthetic>"})], {}),
    "a subagent did the work": ([HI, calls("Agent"), result(), DONE], {}),
    "it read the skill": ([HI, calls("Read", file_path="skills/weekly/SKILL.md"), result(), DONE], {}),
    "stopped after its pick": ([HI, *LOADS[:2], STOP], {}),
    "a retry": ([HI, said("assistant", "Overloaded", isApiErrorMessage=True), said("user", "try again"), *LOADS], {}),
    "a second try": ([HI, STOP, said("user", "Hello"), DONE], {}),
    "a go-ahead": ([HI, DONE, said("user", "yes, go ahead"), *LOADS], {}),
    "a go-ahead after two questions": ([HI, DONE, said("user", "the first"), DONE, said("user", "yes"), *LOADS], {}),
    "a reply that loads nothing": ([HI, DONE, said("user", "yes, go ahead"), DONE], {"Hi": []}),
    "a new wish": ([HI, DONE, said("user", "now the report"), *LOADS], {"Hi": [], "now the report": ["weekly"]}),
    "a hook": ([HI, DONE, said("user", "Write it up", isMeta=True), *LOADS], {"Hi": []}),
    "a message in a result": ([HI, calls("Bash"), result(RELAYED), *LOADS], {}),
    "a message beside one": ([HI, calls("Bash"), result("ok", {"type": "text", "text": "Recap"}), *LOADS], {}),
    "a summary": ([said("user", "This session is being continued from a previous one."), *LOADS], {}),
    "a tag": ([said("user", '<scheduled-task id="1">Recap</scheduled-task>'), *LOADS], {}),
    "markup": ([said("user", "<my-button> is off"), DONE], {"<my-button> is off": []}),
}


@pytest.mark.parametrize(("log", "drafts"), CLAUDE.values(), ids=CLAUDE)
def test_what_a_claude_code_turn_shows(project, log, drafts):
    assert labels(imported(project, lines(log))) == drafts


def event(kind):
    return {"type": "event_msg", "payload": {"type": kind}}


def runs(command, name="shell"):
    return {"type": "response_item", "payload": {"type": "function_call", "name": name, "arguments": command}}


ANSWER, READS = codex_message("Done.", "assistant"), runs("cat skills/weekly/SKILL.md")
START, END = event("task_started"), event("task_complete")
CODEX = {
    "a finished turn": ([START, runs("ls"), ANSWER, END], {"Hi": []}),
    "the log ends mid-turn": ([ANSWER, runs("ls")], {}),
    "the turn never ends": ([START, ANSWER], {}),
    "a subagent did the work": ([runs("{}", "spawn_agent"), ANSWER], {}),
    "another way to read": ([runs("awk 1 skills/weekly/SKILL.md"), ANSWER], {}),
    "a skill's script": ([runs("python skills/weekly/scripts/a.py"), ANSWER], {}),
    "read to be edited": ([READS, runs("*** Update File: skills/weekly/SKILL.md", "apply_patch"), ANSWER], {}),
    "stopped after its pick": ([READS, event("turn_aborted")], {}),
    "steered": ([runs("ls"), *codex("a", "Make it short", "weekly", turn=1)], {}),
    "a later turn of its own": ([START, ANSWER, END, START, READS, ANSWER, END], {"Hi": []}),
    "a notice": ([ANSWER, codex_message('<hook_prompt id="1">Recap</hook_prompt>'), READS, ANSWER], {"Hi": []}),
    "text that nobody typed": ([ANSWER, codex_message("Recap the week so far"), READS, ANSWER], {"Hi": []}),
}


@pytest.mark.parametrize(("log", "drafts"), CODEX.values(), ids=CODEX)
def test_what_a_codex_turn_shows(project, log, drafts):
    assert labels(imported(project, lines(codex("a", "Hi")[:-1], log))) == drafts


def test_codex_steered_mid_turn(project):
    working = {"type": "response_item", "payload": {"type": "function_call", "name": "shell", "arguments": "{}"}}
    log = lines(codex("a", "Run it")[:-1], [working], codex("a", "A status report too", "weekly", turn=1))
    assert labels(imported(project, log)) == {"A status report too": ["weekly"]}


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
        ({"gen_ai.response.finish_reasons": '["stop"]'}, {"Hi": []}),
        ({"gen_ai.response.finish_reasons": '["length"]'}, {}),
        ({"gen_ai.response.finish_reasons": '["stop"]', "error.type": "timeout"}, {}),
        ({"gen_ai.output.messages": '[{"finish_reason": "stop", "parts": [{"type": "tool_call"}]}]'}, {}),
        ({"gen_ai.operation.name": "chat"}, {}),
    ],
)
def test_only_a_trace_that_shows_what_loaded_gives_a_draft(project, attributes, drafts):
    result = imported(project, lines([export([span("a", 1, asking("Hi")), span("a", 2, attributes)])]))
    assert (labels(result), hits(result)) == (drafts, dict.fromkeys(drafts.get("Hi", []), 1))


def test_a_traces_other_prompts_are_no_queries(project):
    agent, load = {"gen_ai.operation.name": "invoke_agent"}, {"gen_ai.skill.name": "weekly"}
    talk = {"gen_ai.conversation.id": "1"}
    traces = [
        [asking("Is this safe? Recap"), asking("Recap a"), load],
        [asking("Is this safe? Recap"), asking("Recap it all", **agent), load],
        [asking("Get ready", **agent), asking("Recap for the next agent", **agent), load],
        [asking("<system-reminder>Recap</system-reminder>"), load],
        [asking("Hello", **talk)],
        [{"gen_ai.operation.name": "chat"}, asking("And then?", **talk)],
    ]
    spans = [span(str(name), at, each) for name, trace in enumerate(traces) for at, each in enumerate(trace, 1)]
    assert labels(imported(project, lines([export(spans)]))) == {"Recap it all": ["weekly"], "Hello": []}


def test_a_colon_may_be_part_of_a_logged_name(project):
    project.write("skills/a/SKILL.md", "---\nname: team:daily\ndescription: Plans the day.\n---\n")
    listing = {"type": "skill_listing", "names": ["daily", "team:daily"]}
    log = lines([{"type": "attachment", "sessionId": "a", "attachment": listing}], claude("a", "Plan", "team:daily"))
    assert hits(imported(project, log + lines(claude("b", "Plan it", "kit:team:daily")))) == {"team:daily": 2}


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
