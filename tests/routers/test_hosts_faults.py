"""Host routers on stand-in programs, for what a real host will not do on demand."""

import json
import sys
import time
from pathlib import Path

import pytest

from conftest import KEY

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in hosts are shell scripts")

ANSWER = {"type": "item.completed", "item": {"id": "1", "type": "agent_message", "text": "Paris"}}
END = {"type": "turn.completed"}


def says(*events):
    return "".join(f"echo '{json.dumps(event)}'\n" for event in events)


@pytest.fixture
def host(project, monkeypatch):
    """Installs a script as the host of a project with one case, which expects no skill."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    for name in ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("CLAUDE_CODE_OAUTH_TOKEN", raising=False)
    project.skill("weekly", "Writes the weekly report.")
    project.suite({"id": "none", "query": "capital of France", "expect": {"skills": []}})

    def install(script, router="codex", version="1.2.3"):
        program = project.write("../host", f'#!/bin/sh\n[ "$1" = --version ] && echo {version} && exit\n{script}')
        program.chmod(0o755)
        project.config(f'router = "{router}"\n[hosts]\nexecutable = "{program}"\n')
        return project

    return install


@pytest.mark.parametrize(
    ("script", "error"),
    [
        (says(ANSWER), "exited with code 0 before the turn was over"),
        (says(END), "no answer from the model"),
        (says({"type": "novel"}, ANSWER, END), "Codex 1.2.3 printed an event that evalkit does not know"),
        (says({"type": "item.completed", "item": {"type": "skill_load"}}, ANSWER, END), "does not know"),
        ("echo plain words", "does not know: plain words"),
        ('echo "bad $CODEX_API_KEY" >&2; exit 7', "exited with code 7 (bad [secret])"),
        (says({"type": "turn.failed", "error": {"message": "status 500: oops"}}), "Codex failed: status 500: oops"),
    ],
)
def test_a_fault_is_never_a_choice_of_no_skill(host, script, error):
    done = host(script)("run", "--json")
    assert done.code == 3 and error in done.cases["none"]["error"]


def test_a_timeout_ends_all_that_the_host_started(host, tmp_path):
    done = host(f"sleep 60 & echo $! > {tmp_path}/pid; wait")("run", "--json", "--timeout", "1")
    assert "took no step in 1 s" in done.cases["none"]["error"]
    time.sleep(0.1)
    status = Path("/proc", (tmp_path / "pid").read_text().strip(), "status")
    assert not status.exists() or "zombie" in status.read_text()


def test_a_used_up_subscription_starts_no_further_trial(host, tmp_path):
    project = host(f"echo x >> {tmp_path}/starts\n" + says({"type": "error", "message": "You hit your usage limit."}))
    project.fill()
    done = project("run", "--json", "--concurrency", "1")
    assert done.code == 3 and done.json["totals"]["passed"] == 0
    assert (tmp_path / "starts").read_text() == "x\n"


def test_a_sample_runs_unless_all_are_asked_for_and_the_budget_holds(host):
    project = host(says(ANSWER, END))
    project.suite(*({"query": f"question {n}", "expect": {"skills": []}} for n in range(23)))
    assert project.ok("run", "--json").json["totals"]["passed"] == 20
    assert project.ok("run", "--json", "--all-cases").json["totals"]["passed"] == 23
    assert project("run", "--json", "--max-calls", "4").json["totals"]["passed"] == 4


def test_another_version_needs_an_upgrade(host):
    host(says(ANSWER, END)).baseline()
    done = host(says(ANSWER, END), version="1.3.0")("check")
    assert done.code == 2 and "version=1.2.3" in done.err and "--upgrade" in done.err


def test_a_skill_that_the_host_fails_to_load_is_no_miss(host, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    call = {"type": "tool_use", "id": "1", "name": "Skill", "input": {"skill": "weekly"}}
    result = {"type": "tool_result", "tool_use_id": "1", "is_error": True, "content": "disk error"}
    events = [
        {"type": kind, "message": {"content": [block]}} for kind, block in (("assistant", call), ("user", result))
    ]
    done = host(says(*events), "claude-code")("run", "--json")
    assert "could not load it (disk error)" in done.cases["none"]["error"]


def test_a_subscription_token_goes_only_to_the_hosts_own_service(host, monkeypatch, tmp_path):
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "subscription-token")
    project = host(f"env > {tmp_path}/env", "claude-code")
    project("run")
    assert "CLAUDE_CODE_OAUTH_TOKEN=subscription-token" in (given := (tmp_path / "env").read_text())
    assert KEY not in given
    project("run", "--base-url", "http://127.0.0.1:9/v1")
    assert "subscription-token" not in (tmp_path / "env").read_text()


@pytest.mark.parametrize("name", [".claude/settings.json", "sub/.git/config", "opencode.json", ".env"])
def test_a_case_cannot_configure_the_host(host, name):
    project = host(says(ANSWER, END))
    project.suite({"id": "none", "query": "hi", "files": {name: "{}"}, "expect": {"skills": []}})
    assert "could configure the host" in project("run", "--json").cases["none"]["error"]


def test_a_skills_name_is_no_path(host, tmp_path):
    project = host(f"find .. -name SKILL.md > {tmp_path}/found\n" + says(ANSWER, END))
    project.write("skills/odd/SKILL.md", "---\nname: ../../../../escape\ndescription: Odd.\n---\n")
    project.ok("run")
    assert [line.split("/")[1:4] for line in (tmp_path / "found").read_text().split()] == [
        ["home", ".agents", "skills"]
    ] * 2


def test_bad_set_up_says_what_to_do(host, monkeypatch, tmp_path):
    def refusal(project):
        done = project("run")
        assert done.code == 2
        return done.err

    assert "Set ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN" in refusal(host("", "claude-code"))
    assert "gave no version" in refusal(host("", version="unknown"))
    monkeypatch.setenv("PATH", str(tmp_path / "empty"))
    assert "Install rg" in refusal(host("", "opencode"))
    project = host("")
    project.config('router = "codex"')
    assert "npm install -g @openai/codex" in refusal(project)
