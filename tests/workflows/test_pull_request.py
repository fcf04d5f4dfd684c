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


@pytest.fixture
def behind(agent):
    """On the branch `work`. Main has since gained a skill, its cases and a baseline with them."""
    agent.baseline().commit()
    agent.skill("charts", "Draws graphs.")
    agent.suite({"id": "charts-0", "query": "some graphs please"}, name="charts", skill="charts")
    agent.ok("check")
    agent.ok("accept")
    agent.commit().git("switch", "-c", "work", "HEAD~")
    return agent


@pytest.mark.parametrize("committed", [False, True])
def test_a_branch_that_is_behind_is_judged_as_merged(behind, committed):
    behind.skill("logs", "Sorts syslog lines into a table. It is quick.")
    if committed:
        behind.commit()
    files = sorted((behind.root / ".git").rglob("*"))
    assert "charts-0" in behind.ok("check", "--base", "main", "--json").cases
    assert sorted((behind.root / ".git").rglob("*")) == files

    behind.skill("greedy", "Draws some graphs, if you please.")
    done = behind("check", "--base", "main", "--json")
    assert (done.regressed, "merge main" in done.json["next"]["why"]) == (["charts-0"], True)


def test_a_conflict_is_named_unless_it_is_between_baselines(behind):
    behind.skill("logs", "Sorts syslog lines into a table. It is quick.")
    behind.ok("check")
    behind.ok("accept")
    behind.commit().ok("check", "--base", "main")
    behind.skill("charts", "Plots numbers.")
    done = behind("check", "--base", "main")
    assert (done.code, "conflicts with main in skills/charts/SKILL.md" in done.err) == (2, True)


def test_a_project_in_a_subfolder_is_merged_whatever_conflicts_elsewhere(agent):
    agent.baseline()
    for part in ("skills", "suites", "reports", "evalkit.toml"):
        agent.move(part, f"inner/{part}")
    agent.commit().write("inner/suites/more.yaml", "skill: daily\ncases: [{id: more, query: standup please}]\n")
    agent.write("README.md", "One.")
    agent.commit().git("switch", "-c", "work", "HEAD~")
    agent.write("README.md", "Another.")
    agent.skill("logs", "Sorts syslog lines into a table. It is quick.", folder="inner/skills")
    assert "more" in agent.commit().ok("check", "inner", "--base", "main", "--json").cases


def test_a_change_that_touches_nothing_does_not_answer_for_its_target(agent, server):
    agent.baseline().skill("daily", GREEDY)
    agent.commit()
    assert agent("check", "--base", "main").code == 1
    agent.git("switch", "-c", "work")
    agent.write("README.md", "Words.")
    agent.commit()
    server.requests.clear()
    assert "touches no skill or case" in agent.ok("check", "--base", "main").out
    assert server.requests == []
    agent.skill("logs", "Sorts syslog lines into a table.", body="Another body.")
    assert agent("check", "--base", "main").code == 1


def test_with_no_baseline_only_a_loss_fails_and_approval_lets_it_through(agent):
    agent.suite({"id": "hard", "query": "the usual"}, name="hard", skill="weekly")
    agent.write("skills/old/SKILL.md", "---\nname: [\n---\n")
    agent.commit().skill("daily", "Summarises today for the standup. It is brief.")
    agent.ok("check", "--base", "main")
    assert "has no baseline" in agent.read("reports/latest/summary.md")
    agent.skill("daily", GREEDY)
    assert agent("check", "--base", "main", "--json").regressed == ["weekly-0"]
    agent.ok("check", "--base", "main", "--approve")
    agent.write("skills/new/SKILL.md", "---\nname: [\n---\n")
    agent.skill("daily", "Summarises today for the standup.")
    assert agent("check", "--base", "main").code == 3


def test_the_pull_request_that_adds_the_first_skills_passes(agent):
    everything = agent.copy("whole")
    for part in ("skills", "suites", "evalkit.toml"):
        agent.remove(part)
    agent.commit()
    shutil.copytree(everything, agent.root / "inner")
    agent.ok("check", "inner", "--base", "main")


@pytest.mark.parametrize("file", ["mine.py", "helper.py"])
def test_changed_router_code_runs_only_for_a_maintainer(project, file):
    project.fill().config('router = "mine:pick"\n')
    project.write("helper.py", "WORDS = ['syslog', 'standup', 'ledger']\n")
    project.write(
        "mine.py",
        "import helper\ndef pick(query, library):\n"
        "    return [s.name for s in library for word in helper.WORDS if word in query and word in s.description]\n",
    )
    project.baseline().commit()
    project.write(file, project.read(file) + "open('ran', 'w').close()\nWORDS = ['standup', 'ledger']\n")
    done = project.process("check", "--base", "main", "--approve")
    assert (done.code, "--run-code" in done.out, (project.root / "ran").exists()) == (3, True, False)
    done = project.process("check", "--base", "main", "--run-code")
    assert (done.code, (project.root / "ran").exists()) == (1 if file == "helper.py" else 0, True)


def test_changed_router_code_is_not_green_with_no_case_to_run_it_on(project):
    project.skill("logs", "Sorts syslog lines.")
    project.config('router = "mine:pick"\n')
    project.write("mine.py", "def pick(query, library):\n    return library.names\n")
    project.commit().edit("mine.py", "library.names", "[]")
    assert project.process("check", "--base", "main", "--run-code").code == 3


@pytest.mark.parametrize(
    ("file", "code"),
    [("agent/prompts/system.md", 3), ("agent/__init__.py", 3), ("README.md", 0), ("agent/notes.md", 0)],
)
def test_a_file_that_the_router_names_is_its_code_too(project, file, code):
    project.fill().config('router = "agent.main:pick"\n')
    project.write(
        "agent/main.py",
        "from pathlib import Path\nPROMPT = (Path(__file__).parent / 'prompts' / 'system.md').read_text()\n"
        "def pick(query, library):\n    return [s.name for s in library if query.split()[-1][:6] in s.description]\n",
    )
    for name in ("agent/prompts/system.md", "agent/__init__.py", "README.md", "agent/notes.md"):
        project.write(name, "# One\n")
    project.baseline().commit().write(file, "# Two\n")
    assert project.process("check", "--base", "main").code == code


def test_a_router_installed_from_src_is_the_projects_code(project, monkeypatch):
    project.fill().config('router = "app.main:pick"\n')
    project.write("src/app/words.py", "WORDS = ['syslog', 'standup', 'ledger']\n")
    project.write(
        "src/app/main.py",
        "from app.words import WORDS\ndef pick(query, library):\n"
        "    return [s.name for s in library for word in WORDS if word in query and word in s.description]\n",
    )
    monkeypatch.setenv("PYTHONPATH", str(project.root / "src"))
    assert [project.process(command).code for command in ("run", "accept")] == [0, 0]
    project.commit().git("checkout", "-b", "change")
    project.write("src/app/words.py", "open('ran', 'w').close()\nWORDS = ['standup', 'ledger']\n")
    done = project.commit().process("check", "--base", "main")
    assert (done.code, (project.root / "ran").exists()) == (3, False)
    assert project.process("check", "--base", "main", "--run-code").code == 1


def test_a_change_does_not_answer_for_cases_that_its_target_has_dropped(agent):
    agent.baseline().remove("skills/logs")
    agent.remove("suites/logs.yaml")
    agent.commit().skill("daily", "Summarises today for the standup. It is brief.")
    assert [agent("check", *flags).code for flags in (["--base", "main"], [])] == [0, 1]
