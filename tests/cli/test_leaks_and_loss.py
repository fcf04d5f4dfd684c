"""No key gets out, no file of the user's is lost, and nothing hangs."""

import subprocess
import sys
import tracemalloc

import pytest
from scripted import Say, by_keyword, error, load

from conftest import BASELINE, KEY


def printed_and_stored(project, done, but=()):
    return done.out + done.err + "".join(text for name, text in project.everything().items() if name not in but)


@pytest.mark.parametrize("status", [400, 401])
@pytest.mark.parametrize(("key", "padding"), [("Zq7LongKeyOfNoKnownShape4471", 285), ("hunter", 0), ("sk-12", 0)])
def test_a_key_that_an_error_echoes_is_masked(agent, server, monkeypatch, status, key, padding):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    server.script = lambda asked: error(status, f"{'x' * padding} {key} is wrong")
    done = agent("run")
    assert done.code in (2, 3)
    assert key[:8] not in printed_and_stored(agent, done)


def test_a_short_key_does_not_change_an_answer(agent, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "it")
    agent.suite({"id": "x", "query": "standup", "expect": {"output": {"contains": "Do it."}}}, skill="daily")
    assert agent.ok("run", "--json").cases["x"]["completion"] is True


@pytest.mark.parametrize("status", [200, 400, 404])
def test_a_key_in_the_path_of_the_url_is_masked(agent, server, status):
    server.script = lambda asked: by_keyword(asked) if status == 200 else error(status, f"cannot POST {asked.path}")
    agent.config('model = "scripted"\n')
    url = server.url.replace("/v1", "/Gateway77Secret/v1")
    first = agent("run", "--base-url", url)
    agent("accept")
    second = agent("check", "--base-url", url)
    assert "Gateway77" not in first.out + first.err + printed_and_stored(agent, second)


def test_a_parameter_reaches_the_server_but_no_file(agent, server):
    agent.config(agent.read("evalkit.toml") + 'params = {auth = "opensesame", reasoning_effort = "low"}\n')
    done = agent.baseline().ok("check")
    assert server.requests[0].body["auth"] == "opensesame"
    assert "opensesame" not in printed_and_stored(agent, done, but=["evalkit.toml"])
    assert '"low"' in agent.read(BASELINE)
    agent.edit("evalkit.toml", "opensesame", "shutsesame")
    done = agent("check")
    assert (done.code, "sesame" in done.err) == (2, False)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("key.txt", "opensesame"),
        ("api_keys.json", "opensesame"),
        ("secrets/prod.txt", "opensesame"),
        ("notes.md", "Zq7LongKeyOfNoKnownShape4471"),
    ],
)
def test_a_key_beside_a_skill_is_not_stored(agent, monkeypatch, name, key):
    monkeypatch.setenv("OPENAI_API_KEY", key if name == "notes.md" else KEY)
    agent.write(f"skills/daily/{name}", f"{key}\n")
    done = agent.baseline("--full").ok("check", "--full")
    assert key not in printed_and_stored(agent, done, but=[f"skills/daily/{name}"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("summary.md", "# Notes on evalkit: what we learnt\n"),
        ("summary.md", "### ✅ evalkit: no regression\n\n` No regression in 7 cases. `\n\nAnd my own notes.\n"),
        ("run.json", '{"format": "marathon"}'),
        ("run.json", '{"format":1,"id":"mine"}'),
    ],
)
def test_a_file_that_begins_like_ours_is_not_overwritten(agent, name, text):
    agent.write(f"docs/{name}", text)
    assert (agent("run", "--out", "docs").code, agent.read(f"docs/{name}")) == (2, text)


def test_a_summary_that_someone_added_to_is_theirs(agent):
    agent.ok("run", "--out", "docs")
    agent.ok("run", "--out", "docs")
    agent.write("docs/summary.md", text := "Read this first.\n".join(agent.read("docs/summary.md").rsplit("\n", 2)))
    assert (agent("run", "--out", "docs").code, agent.read("docs/summary.md")) == (2, text)


def test_out_never_makes_git_ignore_the_baseline(agent):
    agent.commit().ok("run", "--out", "reports")
    agent.ok("accept", "--from", "reports")
    status = subprocess.run(["git", "status", "--porcelain", "-uall"], capture_output=True, text=True).stdout
    assert status.split() == ["??", BASELINE]


def test_a_killed_accept_leaves_nothing_to_commit(agent):
    before = agent.baseline().commit().read(BASELINE)
    die = "import os, evalkit; os.fsync = lambda _: os._exit(9); evalkit.accept()"
    assert subprocess.run([sys.executable, "-c", die]).returncode == 9
    assert subprocess.run(["git", "status", "--porcelain", "-uall"], capture_output=True).stdout == b""
    assert (agent.read(BASELINE), list(agent.root.rglob("*.tmp"))) == (before, [])


SLOW = r"^(\w+\s?)+\.$"


@pytest.mark.parametrize(
    "check",
    [
        {"regex": [SLOW]},
        {"schema": {"properties": {"a": {"pattern": SLOW}}}},
        {"schema": {"type": "object", "additionalProperties": False, "patternProperties": {SLOW: {}}}},
    ],
)
def test_a_pattern_that_would_hang_is_an_error_that_names_it(agent, server, check):
    words = "The quarterly report covers milestones achieved during the previous working week overall"
    answer = words if "regex" in check else f'{{"a": "{words}", "{words}": 1}}'
    server.script = lambda asked: Say(answer) if asked.results else by_keyword(asked)
    agent.suite({"id": "x", "query": "standup", "expect": {"output": check}}, skill="daily")
    done = agent("run", "--json")
    assert (done.code, SLOW in done.cases["x"]["error"], done.cases["daily-0"]["status"]) == (3, True, "passed")


def test_blame_in_a_long_reworded_body_takes_little_memory(agent, server):
    def body(verb):
        return " ".join(f"Step {n} is to {verb} the figures of ledger {n} twice." for n in range(4000))

    def script(asked):
        if asked.results:
            return Say("FINE" if "Step 2500 is to skip" in asked.results[-1] else "DONE")
        return load("daily") if asked.query == "task" else by_keyword(asked)

    server.script = script
    agent.suite({"id": "task", "query": "task", "expect": {"output": {"contains": "DONE"}}}, skill="daily")
    agent.skill("daily", "Summarises today for the standup.", body("check"))
    agent.baseline().skill("daily", "Summarises today for the standup.", body("skip"))
    tracemalloc.start()
    [found] = agent("check", "--json").json["regressions"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [blame["text"] for blame in found["blame"]] == ["Step 2500 is to skip the figures of ledger 2500 twice."]
    assert peak < 200 * 2**20
