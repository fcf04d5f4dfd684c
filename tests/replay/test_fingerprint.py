"""A stored result is reused only if nothing that bears on it has changed."""

import pytest
from scripted import Say, Server, by_keyword, load

import evalkit
from conftest import BASELINE
from evalkit.agent import prompts
from evalkit.config.settings import Settings
from evalkit.core.case import Case, Expect
from evalkit.core.skill import Library
from evalkit.core.trace import Trace
from evalkit.replay.fingerprint import Fingerprints
from evalkit.routers.spec import Spec


def reused(project, *flags):
    return project.ok("check", "--dry-run", "--json", *flags).json["reused"]


def test_the_case_is_part_of_its_fingerprint(tmp_path):
    fingerprints = Fingerprints(Spec(Settings(model="m"), tmp_path))
    cases = [Case(query="a"), Case(query="b"), Case(query="a", expect=Expect(skills=[]))]
    assert len({fingerprints.of(Library(), case, Trace(case="")) for case in cases}) == 3


@pytest.mark.parametrize("name", ["ALL", "ALL_TOOLS"])
def test_other_prompts_or_tools_reuse_nothing(agent, monkeypatch, name):
    assert reused(agent.baseline()) == 7
    monkeypatch.setattr(prompts, name, getattr(prompts, name)[1:])
    assert reused(agent) == 0


@pytest.mark.parametrize(
    "line", ["full = true", "max_turns = 2", "trials = 3", 'wire = "responses"', 'pinned = ["logs"]']
)
def test_other_settings_reuse_nothing(agent, line):
    agent.baseline().config(agent.read("evalkit.toml") + line)
    assert reused(agent) == 0


def test_another_endpoint_is_measured_and_only_its_hash_is_kept(agent):
    other = Server()
    other.script = lambda asked: by_keyword(asked) if asked.forced else Say("Hm.")
    done = agent.baseline()("check", "--base-url", other.url)
    other.stop()
    assert (done.code, "127.0.0.1" in agent.read(BASELINE)) == (3, False)


def test_anthropics_address_counts_for_claude_alone(tmp_path, monkeypatch):
    def endpoints():
        return [Spec(Settings(model=model), tmp_path).endpoint for model in ("claude-haiku-5-5", "gpt-6-luna")]

    claude, other = endpoints()
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:1")
    assert (endpoints()[0] != claude, endpoints()[1]) == (True, other)


@pytest.mark.parametrize("router", ["agent", "choice", "inline", "shortlist", "lexical", "mine:pick"])
def test_a_skill_that_models_may_not_invoke_is_in_no_catalogue(agent, router):
    agent.write(
        "mine.py", "def pick(q, library):\n    return [s.name for s in library if q.split()[-1] in s.description]\n"
    )
    agent.baseline("--router", router)
    agent.skill("logs", "Sorts syslog lines into a table.", **{"disable-model-invocation": True})
    done = agent("check", "--router", router, "--json")
    assert (done.code, done.regressed) == (1, ["logs-0", "logs-1"])
    assert done.json["regressions"][0]["blame"][0]["field"] == "disable-model-invocation"


def test_a_conflict_group_is_seen_under_a_hosts_listing(agent, server):
    server.script = lambda asked: (
        load("daily", "weekly") if asked.query == "both" and not asked.results else by_keyword(asked)
    )
    agent.suite({"id": "both", "query": "both", "expect": {"skills": ["daily", "weekly"]}})
    agent.skill("daily", "Summarises today for the standup.", conflict_group="reports")
    agent.baseline("--host", "opencode")
    agent.edit("skills/weekly/SKILL.md", "name:", "conflict_group: reports\nname:")
    assert agent("check", "--host", "opencode", "--json").regressed == ["both"]


@pytest.mark.parametrize("edited", ["mine.py", "helper.py"])
def test_an_edit_to_a_routers_module_is_seen_within_one_process(project, edited):
    project.fill().config('router = "mine:pick"\n')
    project.write("helper.py", "BANNED = 'nope'\n")
    picks = "[s.name for s in library if q.split()[-1] in s.description and s.name not in (BANNED, 'nope')]"
    project.write("mine.py", f"from helper import BANNED\ndef pick(q, library):\n    return {picks}\n")
    assert evalkit.run().to_dict()["skills"]["logs"]["path_correctness"] == 1
    evalkit.accept()
    project.edit(edited, "nope", "logs")
    assert {found["basis"] for found in evalkit.check().to_dict()["regressions"]} == {"record"}
    assert evalkit.run().to_dict()["skills"]["logs"]["path_correctness"] == 0
