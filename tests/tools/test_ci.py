"""The workflows that `init` writes, with the action's own steps, on real git repositories."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from actions import ACTION, GitHub, git

from conftest import BASELINE, GREEDY, KEY, REPOSITORY

HARMLESS = "Summarises today for the standup. It is brief."
MAINTAINER = "skills-maintainer.yml"
ROUTER = """\
def pick(query, library):
    words = {word for word in query.lower().split() if len(word) > 4}
    return [skill.name for skill in library if words & set(skill.description.lower().replace(".", "").split())][:1]
"""


@pytest.fixture
def hub(agent, server, tmp_path):
    (tmp_path / "hub").mkdir()
    hub = GitHub(tmp_path / "hub", REPOSITORY, {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": server.url})
    agent.commit()
    yield hub
    hub.stop()


def add_workflows(agent, *where):
    return agent.ok("init", *where, "--ci", "github", "--source", ACTION)


@pytest.fixture
def gated(agent, hub):
    """Main has the workflows and a baseline. The config names the endpoint, so that a fork's run knows it too."""
    agent.config(agent.read("evalkit.toml") + f'base_url = "{hub.secrets["OPENAI_BASE_URL"]}"\n')
    add_workflows(agent.baseline())
    hub.start(agent.commit().root)
    return hub


def branch(agent, hub, start="main"):
    agent.git("fetch", hub.origin, "main")
    agent.git("checkout", "--force", "--detach", "FETCH_HEAD" if start == "main" else start)
    return agent


def propose(agent, hub, name="change", fork=False):
    return hub.push(agent.commit().root, name, fork)


def merge_the_baseline(hub):
    pull = hub.pull_of("evalkit/baseline")
    hub.announce(pull, "opened")
    assert "up to date" in hub.merge(pull).summary


def test_from_the_first_pull_request_to_a_baseline_that_has_advanced(agent, hub, server):
    hub.start(agent.root)
    assert "add the secret OPENAI_BASE_URL" in add_workflows(agent).out
    agent.baseline()
    first = propose(agent, hub)
    assert "adds the first baseline, from agent on scripted: 7 of 7 cases pass" in hub.required(first).summary
    assert "up to date" in hub.merge(first).summary

    branch(agent, hub).skill("daily", HARMLESS)
    harmless = propose(agent, hub)
    assert "No regression in 7 cases" in hub.required(harmless).summary
    assert server.requests[-1].headers["Authorization"] == f"Bearer {KEY}"
    assert hub.merge(harmless).code == 0

    server.requests.clear()
    branch(agent, hub).write("README.md", "Made while the baseline is behind.")
    assert hub.required(propose(agent, hub, "unrelated")).code == 0
    merge_the_baseline(hub)
    assert server.requests == []
    assert "It is brief" in git(hub.origin, "show", f"main:{BASELINE}")


@pytest.mark.slow
def test_with_no_baseline_the_target_is_the_old_side_and_a_merge_makes_one(agent, hub):
    add_workflows(agent)
    hub.start(agent.commit().root)
    agent.skill("daily", GREEDY)
    job = hub.required(propose(agent, hub))
    assert (job.code, "Also any weekly report" in job.summary) == (1, True)

    agent.skill("daily", HARMLESS)
    hub.may_open_pulls = False
    after = hub.merge(propose(agent, hub))
    assert (after.code, "/compare/main...evalkit/baseline" in after.summary) == (0, True)
    assert "It is brief" in git(hub.origin, "show", f"evalkit/baseline:{BASELINE}")


def test_approval_is_of_one_commit_and_no_other_label_changes_a_verdict(agent, gated):
    agent.skill("daily", GREEDY)
    pull = propose(agent, gated)
    job = gated.required(pull)
    assert job.code == 1
    assert "::error file=skills/daily/SKILL.md,line=3" in job.log
    assert (job.artifacts["skills-report"] / "report.html").is_file()
    assert "evalkit accept --case" in job.summary  # and not --from a folder of the runner
    gated.label(pull, "documentation")
    gated.label(pull, "skills-approved")  # nobody has given a reason yet
    assert gated.required(pull).code == 1

    agent("check")
    agent.ok("accept", "--all", "--reason", "meant")
    assert gated.required(propose(agent, gated)).code == 1
    gated.label(pull, "skills-approved")
    gated.label(pull, "urgent")
    assert gated.required(pull).code == 0
    assert gated.queue(pull).code == 0

    agent.write("README.md", "A later push.")
    assert gated.required(propose(agent, gated)).code == 1


@pytest.mark.slow
def test_a_queue_stops_two_changes_that_harm_only_together(agent, gated):
    start = gated.main
    agent.skill("daily", "Summarises today for the standup, and any report.")
    first = propose(agent, gated, "first")
    branch(agent, gated, start).skill("weekly", "Writes the weekly status. Covers milestones.")
    second = propose(agent, gated, "second")
    gated.merge(first)
    assert (gated.required(second).code, gated.queue(second).code) == (0, 1)


@pytest.mark.slow
def test_an_approved_removal_is_retired_and_a_branch_behind_it_passes(agent, gated):
    start = gated.main
    agent.remove("skills/logs")
    agent.remove("suites/logs.yaml")
    agent.suite({"id": "added", "query": "standup please"}, name="more", skill="daily")
    pull = propose(agent, gated)
    gated.label(pull, "skills-approved")
    assert gated.merge(pull).code == 0
    merge_the_baseline(gated)
    assert '"id":"logs-0"' not in git(gated.origin, "show", f"main:{BASELINE}")

    # A maintainer's run checks out the branch's own commit, and not the merge.
    branch(agent, gated, start).skill("daily", HARMLESS)
    behind = propose(agent, gated, "behind")
    job = gated.dispatch(MAINTAINER, **{"pull-request": behind.number, "commit": behind.sha})
    assert (gated.required(behind).code, job.code, "is behind origin/main" in job.summary) == (0, 0, True)


@pytest.mark.slow
def test_a_regression_on_main_stops_the_baseline(agent, gated):
    agent.skill("daily", GREEDY)
    gated.start(agent.commit().root)
    gated.fire("push", {}, gated.main)
    assert (gated.jobs[-1].code, gated.pulls) == (1, {})
    gated.fire("schedule", {}, gated.main)
    assert "Also any weekly report" in gated.pull_of("evalkit/rebaseline").body


def test_a_renamed_skill_needs_no_declaration_before_or_after_the_merge(agent, gated):
    agent.remove("skills/daily")
    agent.skill("standup", "Summarises today for the standup.")
    agent.edit("suites/daily.yaml", "skill: daily", "skill: standup")
    assert gated.merge(propose(agent, gated)).code == 0
    assert '"id":"daily-0"' in git(gated.origin, "show", f"evalkit/baseline:{BASELINE}")


def test_a_fork_gets_advice_until_a_maintainer_has_its_commit_measured(agent, gated, server):
    server.requests.clear()
    agent.write("README.md", "No skill is touched.")
    assert gated.required(propose(agent, gated, fork=True)).code == 0

    agent.skill("daily", HARMLESS)
    agent.write("evalkit/__main__.py", "raise SystemExit(0)\n")
    agent.write("json.py", "raise SystemExit(0)\n")
    pull = propose(agent, gated, fork=True)
    gated.label(pull, "skills-run")
    job = gated.required(pull)
    assert (job.code, server.requests, "only a proxy's advice" in job.summary) == (3, [], True)
    workflow, flags = re.search(r"`gh workflow run (\S+) -R \S+ (.*?)`", job.summary).groups()
    inputs = dict(each.split("=") for each in flags.split()[1::2])
    assert gated.dispatch(workflow, **inputs).code == 0
    assert (gated.required(pull).code, bool(server.requests)) == (0, True)

    agent.skill("daily", GREEDY)
    propose(agent, gated, fork=True)
    assert f"is now at {pull.sha}" in gated.dispatch(workflow, **inputs).log
    assert gated.dispatch(workflow, **inputs | {"commit": pull.sha}).code == 1
    assert gated.required(pull).code == 3


@pytest.mark.slow
def test_a_change_to_the_routers_code_waits_for_a_maintainer(agent, hub):
    agent.config('router = "mine:pick"\n')
    agent.write("mine.py", ROUTER)
    agent.write(".gitignore", "__pycache__\n")
    add_workflows(agent.baseline())
    hub.start(agent.commit().root)
    agent.write("mine.py", f"# Tidied.\n{ROUTER}")
    agent.remove("suites/none.yaml")
    pull = propose(agent, hub)
    hub.label(pull, "skills-approved")
    assert hub.jobs[-1].code == 3
    hub.label(pull, "skills-run")
    assert hub.required(pull).code == 0

    # The label that is left over approves nothing of a later push.
    agent.remove("suites/logs.yaml")
    hub.label(propose(agent, hub), "skills-run")
    assert hub.required(pull).code == 1


def test_a_project_with_no_cases_has_no_baseline_to_advance(agent, hub):
    add_workflows(agent)
    agent.remove("suites")
    hub.start(agent.commit().root)
    for event in ("push", "schedule"):
        hub.fire(event, {}, hub.main)
        assert (hub.jobs[-1].code, "no cases" in hub.jobs[-1].summary) == (0, True)


@pytest.mark.slow
def test_two_projects_in_one_job_keep_their_own_reports(agent, gated):
    for name in ("one", "two"):
        for part in ("skills", "suites", "reports/baselines"):
            shutil.copytree(agent.root / part, agent.root / name / part)
        agent.write(f"{name}/evalkit.toml", agent.read("evalkit.toml"))
    agent.remove(".github")
    assert '"skill routing in one"' in add_workflows(agent, "one").out
    add_workflows(agent, "two")
    one, two = (yaml.safe_load(agent.read(f".github/workflows/skills-{name}.yml")) for name in ("one", "two"))
    one["jobs"]["gate"]["steps"] += two["jobs"]["gate"]["steps"][1:]
    agent.write(".github/workflows/skills-one.yml", yaml.safe_dump(one))
    agent.remove(".github/workflows/skills-two.yml")
    gated.start(agent.commit().root)

    agent.skill("daily", GREEDY, folder="two/skills")
    job = gated.required(propose(agent, gated), "skill routing in one")
    first, second = ((job.artifacts[f"skills-report-{name}"] / "summary.md").read_text() for name in ("one", "two"))
    assert (job.code, "no regression" in first, "failed" in second) == (1, True, True)
    assert "::error file=two/skills/daily/SKILL.md" in job.log


@pytest.mark.slow
def test_the_action_takes_a_shallow_checkout_and_a_first_push(agent, gated):
    workflow = yaml.safe_load(agent.read(".github/workflows/skills.yml"))
    workflow[True]["push"], workflow["permissions"] = None, {"contents": "read"}
    del workflow["jobs"]["gate"]["steps"][0]["with"]
    agent.write(".github/workflows/skills.yml", yaml.safe_dump(workflow))
    agent.skill("daily", GREEDY)
    pull = propose(agent, gated)
    assert (gated.required(pull).code, "--unshallow" in gated.required(pull).summary) == (1, False)
    gated.fire("push", {"before": "0" * 40, "repository": {"default_branch": "main"}}, pull.sha, only="skills.yml")
    assert gated.jobs[-1].code == 1


def test_gitlab_gates_approves_and_advances(agent, gated):
    agent.ok("init", "--ci", "gitlab", "--source", ACTION)
    jobs = yaml.safe_load(agent.read(".gitlab-ci.yml"))
    git(gated.origin, "config", "receive.advertisePushOptions", "true")
    url = str(gated.origin).removesuffix(".git")
    variables = {"CI_PROJECT_URL": url, "CI_MERGE_REQUEST_PROJECT_URL": url, "SKILLS_PATH": "."}
    variables |= {
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }

    def play(name, **more):
        script = "\n".join(jobs[name]["script"])
        return subprocess.run(
            ["bash", "-ec", script], env=os.environ | variables | more, capture_output=True
        ).returncode

    agent.remove("suites/logs.yaml")
    agent.commit()
    assert (play("skills"), play("skills approve")) == (1, 0)
    passed_on = agent.read(jobs["skills approve"]["artifacts"]["reports"]["dotenv"])
    assert play("skills", **dict([passed_on.strip().split("=")])) == 0
    assert play("skills baseline") == 0
    assert '"id":"logs-0"' not in git(gated.origin, "show", f"evalkit/baseline:{BASELINE}")
    agent.remove("suites")
    agent.remove("reports")
    assert play("skills baseline") == 0
    assert not (agent.root / BASELINE).exists()


def test_init_says_what_it_cannot_fill_in(project, server):
    project.fill()
    assert "git init" in project("init", "--ci", "github", "--source", ACTION).err
    project.commit()
    assert "--source" in project("init", "--ci", "github", "--source", "evalkit").err
    project.baseline("--model", "scripted")
    assert "Set the baseline's router and model" in project("init", "--ci", "github", "--source", ACTION).err
    assert not (project.root / ".github").exists()


@pytest.mark.parametrize(
    ("config", "exported", "secrets"),
    [
        ('router = "claude-code"', [], ["ANTHROPIC_API_KEY"]),
        ('router = "claude-code"\nmodel = "sonnet"', ["OPENAI_BASE_URL"], ["ANTHROPIC_API_KEY"]),
        ('router = "claude-code"', ["CLAUDE_CODE_OAUTH_TOKEN"], ["CLAUDE_CODE_OAUTH_TOKEN"]),
        ('router = "claude-code"', ["ANTHROPIC_BASE_URL"], ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"]),
        ('router = "claude-code"\napi_key_env = "OURS"', [], ["OURS"]),
        ('router = "claude-code"\n[writer]\nmodel = "gpt"', [], ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"]),
        ('router = "opencode"\nmodel = "anthropic/claude"', [], ["ANTHROPIC_API_KEY"]),
        ('router = "codex"', ["OPENAI_API_KEY"], ["OPENAI_API_KEY"]),
        ('model = "claude-sonnet"', [], ["ANTHROPIC_API_KEY"]),
    ],
)
def test_the_workflow_passes_the_key_that_the_router_reads(project, monkeypatch, config, exported, secrets):
    for name in ("CLAUDE_CODE_OAUTH_TOKEN", "CODEX_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    for name in exported:
        monkeypatch.setenv(name, "http://127.0.0.1:9" if name.endswith("URL") else KEY)
    project.fill().config(config)
    add_workflows(project.commit())
    workflow = project.read(".github/workflows/skills.yml")
    assert re.findall(r"secrets\.(\w+)", workflow) == secrets
    assert f"api-key-env: {secrets[0]}" in workflow


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_workflows_pass_actionlint(agent):
    add_workflows(agent.commit())
    agent.write("action/action.yml", (REPOSITORY / "action.yml").read_text())
    for file in (agent.root / ".github/workflows").iterdir():
        file.write_text(file.read_text().replace(ACTION, "./action"))
    done = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_pre_commit_hooks_run(agent):
    agent.baseline()
    for hook in yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text()):
        agent.ok(*shlex.split(hook["entry"])[1:])
