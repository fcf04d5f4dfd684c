"""`check --base`: a pull request does not judge itself."""

import shutil

import pytest
from scripted import Server

from conftest import GREEDY


@pytest.fixture(params=["ref", "folder"])
def base(request, agent):
    agent.suite({"id": "task", "query": "today?", "expect": {"output": {"contains": ["Do"]}}}, skill="daily")
    agent.baseline()
    if request.param == "folder":
        return str(agent.copy("target"))
    agent.git("init", "-b", "main")
    agent.git("add", ".")
    agent.git("commit", "-m", "Start")
    return "main"


def test_accepting_its_own_regression_needs_approval(agent, base):
    agent.ok("check", "--base", base)
    agent.skill("daily", GREEDY)
    assert agent("check", "--base", base, "--approve").code == 1
    agent.ok("accept", "--all", "--reason", "meant")
    agent.ok("check")
    assert agent("check", "--base", base).code == 1
    assert "meant" in agent.ok("check", "--base", base, "--approve").out


def test_deleting_the_failing_case_needs_approval(agent, base):
    agent.skill("daily", GREEDY)
    agent.suite({"id": "weekly-1", "query": "our milestones"}, name="weekly", skill="weekly")
    done = agent("check", "--base", base)
    assert done.code == 1
    assert "weekly-0 (removed" in done.out
    agent.ok("check", "--base", base, "--approve")


@pytest.mark.parametrize(
    ("expect", "code"),
    [
        ({"output": {"contains": ["Do", "it"]}, "forbid": ["logs"]}, 0),
        ({"output": {"contains": ["Do"]}, "allow": ["logs"]}, 1),
        ({"output": {"contains": ["D"]}}, 1),
        ({}, 1),
    ],
)
def test_a_case_may_get_stricter_but_not_weaker(agent, base, expect, code):
    agent.suite({"id": "task", "query": "today?", "expect": {"skills": ["daily"], **expect}})
    assert agent("check", "--base", base).code == code


def test_its_config_and_code_are_ignored(agent, base):
    elsewhere = Server()
    agent.config(f'model = "scripted"\nbase_url = "{elsewhere.url}"\nrouter = "theirs:pick"\nexclude = ["suites/w*"]\n')
    agent.write("theirs.py", "open('ran', 'w')\n")
    agent.skill("daily", GREEDY)
    done = agent("check", "--base", base)
    elsewhere.stop()
    assert (done.code, elsewhere.requests) == (1, [])
    assert not (agent.root / "ran").exists()


def test_no_link_out_of_the_project_is_followed(agent, base, server):
    outside = agent.root.with_name("private.md")
    outside.write_text("---\nname: private\ndescription: A private note.\n---\n")
    (agent.root / "skills/leak").mkdir()
    (agent.root / "skills/leak/SKILL.md").symlink_to(outside)
    agent.skill("logs", "Sorts syslog lines into a neat table.")
    assert "leads out of the project" in agent("check", "--base", base).out
    assert not any("private" in asked.system for asked in server.requests)


def test_an_unknown_base_is_named(agent):
    assert "neither a git ref nor a folder" in agent.baseline()("check", "--base", "nowhere").err


def test_a_broken_config_cannot_be_merged(agent, base):
    agent.config(agent.read("evalkit.toml") + "modle = 1\n")
    done = agent("check", "--base", base)
    assert (done.code, "evalkit.toml:3: unknown key" in done.err) == (2, True)


@pytest.mark.parametrize(("name", "code"), [("standup", 0), ("logs", 1)])
def test_it_may_rename_a_skill_but_not_give_its_cases_away(agent, base, name, code):
    shutil.rmtree(agent.root / "skills/daily")
    agent.skill(name, "Summarises today for the standup. " + "Sorts syslog lines into a table." * (name == "logs"))
    agent.edit("suites/daily.yaml", "skill: daily", f"skill: {name}")
    agent.config(agent.read("evalkit.toml") + f'renamed = {{daily = "{name}"}}\n')
    assert agent("check", "--base", base).code == code
