"""The fault matrix, over real HTTP and in every wire format: no false pass, no bad reply cached, no key shown."""

import errno
import os
import random
import signal
import subprocess
import sys
import threading
import time

import pytest
from scripted import Raw, Say, by_keyword, encode, error, load

from conftest import BASELINE, GREEDY, KEY


@pytest.fixture(params=["chat", "responses", "messages"])
def wired(request, agent, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    agent.config(f'model = "scripted"\nwire = "{request.param}"\ntimeout = 5\nprice = {{input = 2, output = 10}}\n')
    return agent


openais_wires = pytest.mark.parametrize("wired", ["chat", "responses"], indirect=True)


def altered(**changes):
    return lambda asked: Raw(encode(asked, Say("Paris."), 400) | changes[asked.wire])


def no_key_anywhere(project, *dones):
    files = [path.read_bytes() for path in project.root.rglob("*") if path.is_file()]
    return not any(KEY in done.out + done.err for done in dones) and not any(KEY.encode() in data for data in files)


NOW = {"Retry-After": "0"}
FAULTS = {
    "an error inside a 200": (
        lambda a: Raw({"error": {"message": f"upstream failed for {KEY}", "code": 400}}),
        "upstream",
    ),
    "empty choices": (altered(chat={"choices": []}, responses={"output": []}, messages={"content": []}), "the reply"),
    "an empty reply": (lambda a: Say(" "), "chat template"),
    "a content filter": (
        altered(
            chat={"choices": [{"message": {"content": "x"}, "finish_reason": "content_filter"}]},
            responses={"status": "incomplete", "incomplete_details": {"reason": "content_filter"}},
            messages={"stop_reason": "refusal"},
        ),
        "content filter",
    ),
    "a refusal": (
        altered(
            chat={"choices": [{"message": {"refusal": "No."}, "finish_reason": "stop"}]},
            responses={"output": [{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}]},
            messages={"stop_reason": "refusal", "content": []},
        ),
        "refused",
    ),
    "a filtered prompt": (lambda a: error(400, "blocked", code="content_filter"), "content filter"),
    "a cut-off with nothing said": (lambda a: Say(cut_off=True), "max_output_tokens"),
    "a cut-off before any pick": (lambda a: Say("Let me see which", cut_off=True), "before any skill was picked"),
    "a cut-off within the pick": (
        lambda a: Say(calls=[("load_skill", "{}" if a.wire == "messages" else '{"name": "da')], cut_off=True),
        "in the middle of a tool call",
    ),
    "an abort": (
        altered(
            chat={"choices": [{"message": {"content": "Let me"}, "finish_reason": "abort"}]},
            responses={"status": "cancelled"},
            messages={"stop_reason": "pause_turn"},
        ),
        "gave up",
    ),
    "an unknown shape": (
        altered(chat={"choices": [3]}, responses={"output": [3]}, messages={"content": [3]}),
        "unknown shape",
    ),
    "a server that keeps failing": (lambda a: error(503, "busy", NOW), "keeps failing"),
    "an error in an array": (lambda a: Raw([{"error": {"message": "bad field"}}], 400), "bad field"),
    "a hang-up": (lambda a: None, "cannot reach"),
    "a prompt that is too long": (lambda a: error(400, "x", code="context_length_exceeded"), "too long"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_an_error_and_is_not_cached(wired, server, fault):
    reply, remedy = FAULTS[fault]
    server.script = lambda asked: reply(asked) if "France" in asked.query else by_keyword(asked)
    done = wired("run", "--json")
    assert (done.code, done.cases["none"]["status"], done.json["totals"]["passed"]) == (3, "errored", 6)
    assert remedy in done.cases["none"]["error"]
    assert no_key_anywhere(wired, done)
    server.script = by_keyword
    assert wired.ok("run", "--json").json["totals"]["model_calls"] == 1


@pytest.mark.parametrize("router", ["agent", "choice"])
def test_a_cut_off_counts_only_once_a_skill_is_picked_and_is_paid_for_either_way(wired, server, router):
    def script(asked):
        say = by_keyword(asked)
        return Say('{"skill": "no' if "France" in asked.query else say.text, say.calls, cut_off=not say.calls)

    server.script = script
    done = wired("run", "--json", "--full", "--router", router)
    assert (done.code, done.json["totals"]["passed"], done.cases["none"]["status"]) == (3, 6, "errored")
    assert done.json["spend"]["output_tokens"] == 10 * len(server.requests)


def test_a_call_that_the_server_could_not_parse_is_asked_for_three_times(agent, server):
    lost = altered(chat={"choices": [{"message": {}, "finish_reason": "tool_calls"}]})
    server.script = lambda asked: lost(asked) if "France" in asked.query else by_keyword(asked)
    done = agent("run", "--json")
    assert (done.code, done.json["spend"]["calls"], "tool-call parser" in done.cases["none"]["error"]) == (3, 9, True)


def test_a_silently_truncated_prompt(wired, server):
    wired.skill("long", "word " * 3000)
    server.script = lambda asked: Raw(encode(asked, Say("Paris."), 4 * 2048))
    done = wired("run", "--json")
    assert (done.code, done.json["totals"]["passed"]) == (3, 0)
    assert "OLLAMA_CONTEXT_LENGTH" in done.json["headline"]


def test_a_server_that_drops_tools(wired, server):
    server.script = lambda asked: Say("Sure.")
    done = wired("run", "--json")
    assert (done.code, done.json["totals"]["errored"], server.requests[-1].forced) == (3, 7, True)
    assert "drops tools" in done.json["headline"]
    server.script = by_keyword
    assert wired.ok("run", "--json").json["totals"]["path_correctness"] == 1


def test_a_model_that_merely_never_loads_is_measured(wired, server):
    server.script = lambda asked: load("probe") if asked.forced else Say("Sure.")
    assert wired.ok("run", "--json").json["totals"]["passed"] == 1


@openais_wires
@pytest.mark.parametrize("arguments", ['{"name": ', "[]", "{}", '{"name": 3}', "null"])
def test_broken_tool_arguments_are_the_models_failure(wired, server, arguments):
    server.script = lambda asked: Say(calls=[("load_skill", arguments)])
    result = wired.ok("run", "--json").json
    assert (result["totals"]["failed"], list(result["causes"])) == (7, ["wrong arguments"])


def test_missing_usage_is_estimated_and_marked(wired, server):
    server.script = lambda asked: Say(by_keyword(asked).text, by_keyword(asked).calls, usage=False)
    totals = wired.ok("run", "--json").json["totals"]
    assert (totals["tokens_estimated"], totals["input_tokens"] > 500) == (True, True)


@pytest.mark.parametrize(
    ("reply", "code", "remedy"),
    [
        (error(401, f"Incorrect API key: {KEY}"), 2, "_API_KEY to a valid one"),
        (error(404, "no such model"), 2, "Check the model"),
        (error(429, "out of credit", type="insufficient_quota"), 3, "Add credit"),
        (error(402, "empty balance"), 3, "Add credit"),
        (error(429, "later", {"Retry-After": "3600"}), 3, "does not lift"),
    ],
)
def test_what_cannot_pass_stops_the_run_after_one_call(wired, server, reply, code, remedy):
    server.script = lambda asked: reply
    done = wired("run")
    assert (done.code, len(server.requests), remedy in done.out + done.err) == (code, 1, True)
    assert no_key_anywhere(wired, done)


def test_a_stalled_reply_ends_at_the_deadline(wired, server):
    release = threading.Event()
    server.script = lambda asked: ("France" in asked.query and release.wait(30) and None) or by_keyword(asked)
    done = wired("run", "--json", "--timeout", "1.5")
    release.set()
    assert "no reply within 1.5 s" in done.cases["none"]["error"]


def test_retry_after_slows_the_whole_run(wired, server):
    times = []

    def script(asked):
        times.append(time.monotonic())
        if len(times) == 3:
            return error(429, "slow down", {"retry-after-ms": "800"})
        time.sleep(0.2 * (len(times) == 2))
        return by_keyword(asked)

    server.script = script
    wired.ok("run", "--concurrency", "2")
    assert len(times) == 8
    assert sum(moment >= times[2] + 0.8 for moment in times) >= 4


def test_a_flaky_server_gives_a_clean_runs_results(wired, server):
    wired.suite(*({"query": f"standup {n}"} for n in range(150)), skill="daily")
    clean = wired.ok("run", "--json").json
    draws, faults = random.Random(1), []

    def script(asked):
        if (draw := draws.random()) < 0.15:
            faults.append(draw)
            return error(429, "slow down", NOW) if draw < 0.1 else error(500, "oops")
        return by_keyword(asked)

    server.script = script
    assert wired.ok("run", "--json", "--no-cache").json["cases"] == clean["cases"]
    assert len(faults) > 10


@openais_wires
def test_only_accepted_parameters_are_sent_and_extra_ones_pass_through(wired, server):
    refusal = error(400, "Unsupported value", param="temperature")
    server.script = lambda asked: refusal if "temperature" in asked.body else by_keyword(asked)
    wired.config(wired.read("evalkit.toml") + "params = {seed = 7}\n")
    wired.ok("run")
    assert (len(server.requests), server.requests[0].body["temperature"], server.requests[-1].body["seed"]) == (8, 0, 7)
    assert server.requests[-1].body.get("store", False) is False


@openais_wires
def test_reasoning_goes_back_and_every_kind_of_token_is_counted(wired, server):
    def script(asked):
        body = encode(asked, by_keyword(asked), 400)
        given, made = ("prompt", "completion") if asked.wire == "chat" else ("input", "output")
        body["usage"][f"{given}_tokens_details"] = {"cached_tokens": 60, "cache_write_tokens": 20}
        body["usage"][f"{made}_tokens_details"] = {"reasoning_tokens": 4}
        if asked.wire == "responses":
            body["output"].insert(0, {"type": "reasoning", "encrypted_content": "THOUGHT SIGNED"})
        elif (message := body["choices"][0]["message"])["tool_calls"]:
            message["reasoning_content"] = "THOUGHT"
            message["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "SIGNED"}}
        return Raw(body)

    server.script = script
    done = wired.ok("run", "--json", "--full")
    assert all("THOUGHT" in str(a.body) and "SIGNED" in str(a.body) for a in server.requests if a.results)
    totals = done.json["totals"]
    assert [totals[f"{kind}_tokens"] / 13 for kind in ("cached", "cache_write", "reasoning")] == [60, 20, 4]
    assert "60% of input from the provider's cache" in wired.ok("run", "--no-cache").out


def test_the_path_of_a_servers_weights_is_not_stored(wired, server):
    server.script = lambda asked: Raw(encode(asked, by_keyword(asked), 400) | {"model": "/home/me/small.gguf"})
    stored = wired.baseline("--record").read("reports/baselines/default.json")
    assert ("small.gguf" in stored, "/home/me" in stored + wired.read("reports/recordings/default.json")) == (
        True,
        False,
    )


@openais_wires
def test_azure_gets_its_header_and_version(wired, server):
    wired.config(wired.read("evalkit.toml") + 'api_version = "2026-10-01"\n')
    wired.ok("run")
    assert (server.requests[0].headers["api-key"], server.requests[0].path.endswith("?api-version=2026-10-01")) == (
        KEY,
        True,
    )


@pytest.mark.parametrize(("flag", "limit", "spent"), [("--max-calls", 20, "calls"), ("--max-cost", 0.01, "cost_usd")])
def test_limits_hold_under_concurrency(wired, server, flag, limit, spent):
    wired.suite(*({"query": f"standup {n}"} for n in range(100)), skill="daily")
    done = wired("run", "--json", "--concurrency", "64", flag, limit)
    assert (done.code, done.json["spend"]["calls"]) == (3, len(server.requests))
    assert 0.8 * limit < done.json["spend"][spent] <= limit


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize(("stop", "after"), [("SIGINT", 4), ("SIGKILL", 4), ("SIGKILL", 12)])
def test_after_an_interruption_a_rerun_pays_only_for_the_call_in_flight(agent, server, stop, after):
    agent.baseline().skill("daily", GREEDY)
    whole = agent("check", "--json", "--no-cache").json["totals"]["model_calls"]
    (agent.root / ".evalkit/cache.sqlite").unlink()
    server.requests.clear()

    def script(asked):
        if len(server.requests) == after:
            process.send_signal(getattr(signal, stop))
            process.wait()
        return by_keyword(asked)

    server.script = script
    command = [sys.executable, "-m", "evalkit", "check", "--concurrency", "1"]
    default = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=default)
    assert "Traceback" not in process.communicate()[1]
    assert agent("check").code == 1
    assert len(server.requests) == whole + 1
    server.requests.clear()
    assert agent("check").code == 1
    assert len(server.requests) < whole - 7  # only the trials that must be fresh


def test_a_corrupt_cache_and_a_full_disk_lose_no_baseline(agent, monkeypatch):
    before = agent.baseline().read(BASELINE)
    agent.write(".evalkit/cache.sqlite", b"not a database" * 100)
    agent.skill("logs", "Sorts syslog lines into a neat table.")
    agent.ok("check")

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    done = agent("accept")
    assert (done.code, "No space left" in done.err, agent.read(BASELINE)) == (2, True, before)
    assert [path.name for path in (agent.root / "reports/baselines").iterdir()] == ["default.json"]


def test_two_runs_at_once_leave_a_whole_run(agent):
    agent.baseline()
    command = [sys.executable, "-m", "evalkit", "check", "--no-cache"]
    assert [process.wait() for process in [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]] == [
        0,
        0,
        0,
    ]
    agent.ok("accept")
    assert agent.ok("check", "--json").json["totals"]["reused"] == 7


def test_doctor_tries_the_writer(agent, server):
    server.script = lambda asked: error(400, "No.") if asked.body["model"] == "scribe" else by_keyword(asked)
    done = agent("doctor", "--writer", "scribe")
    assert (done.code, "problem  writer" in done.out) == (2, True)
    server.script = lambda asked: Say('{"message_1": "Hi"}') if asked.body["model"] == "scribe" else by_keyword(asked)
    assert "scribe at 127.0.0.1 wrote a query" in agent.ok("doctor", "--writer", "scribe").out


def test_doctor(agent, server):
    out = agent.ok("doctor").out
    assert "agent on scripted at 127.0.0.1 measured a case" in out
    assert "there is none yet" in out
    agent.baseline().git("init")
    agent.write(".gitignore", "reports/\n")
    server.script = lambda asked: Say("Sure.")
    done = agent("doctor")
    assert (done.code, "drops tools" in done.out, "git ignores" in done.out) == (2, True, True)
