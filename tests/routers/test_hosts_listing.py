"""Listing rules: against what the real hosts send, and as `--host` applies them."""

import json
import re

import pytest
from host_server import texts
from hosts import configure, run_beside_server

from conftest import BASELINE, REPOSITORY
from evalkit.routers.hosts.listing import entries
from evalkit.routers.hosts.rules import RULES
from evalkit.workflows.opening import open_project

OPT_OUT = "policy:\n  allow_implicit_invocation: false\n"
DESCRIBED = "descriptions = true"


def fill(project, size):
    """Names and descriptions of many lengths, and one of each oddity that a host treats its own way."""
    odd = {
        "a-long": ("Long. " * 400 + "End", {}),
        "a_lines": ("Two  lines,\nwith: <b> & 'quotes'.", {"when_to_use": "On Mondays.", "when_not_to_use": "Never."}),
        "a1-chinese": ("整理会议纪要，列出决定和待办事项。" * 9, {}),
        "B-capital": ("Sorts early or late.", {}),
        "by-flag": ("Only for the user.", {"disable-model-invocation": True}),
        "by-paths": ("Only near Python.", {"paths": ["*.py"]}),
        "by-policy": ("Only when named.", {}),
        "n" * 70: ("Has a long name.", {}),
    }
    for name, (description, front) in odd.items():
        project.skill(name, description, **front)
    project.write("skills/by-policy/agents/openai.yaml", OPT_OUT)
    for n in range(size - len(odd)):
        name, description = f"s{n}{'-job' * (n % 4)}", (f"Does job {n}. " * 40)[: 20 + n * 37 % 300] + "End."
        project.write(f"skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: {description}\n---\nDo it.\n")
    project.suite({"query": "hello", "expect": {"skills": []}})


def sent_listing(host, request):
    """Each name and description in a real request."""
    whole = "\n".join(texts(request["body"]))
    if host == "codex":
        return re.findall(r"^- (\S+): (?:(.*) )?\(file: r0/.*\)$", whole, re.MULTILINE)
    if host == "opencode":
        return re.findall(r"<name>(.*?)</name>\s*<description>(.*?)</description>", whole, re.DOTALL)
    block = whole.partition("for use with the Skill tool:\n\n")[2].partition("\n</system-reminder>")[0]
    return re.findall(r"^- ([^:\n]+)(?:: (.*))?$", block.replace("&lt;", "<").replace("&gt;", ">"), re.MULTILINE)


@pytest.mark.parametrize(
    ("host", "options", "size", "fates"),
    [
        pytest.param("codex", "", 1000, {"whole", "hidden", "dropped"}, marks=pytest.mark.slow),
        ("codex", DESCRIBED, 20, {"whole", "hidden", "dropped", "cut"}),
        ("codex", DESCRIBED, 200, {"whole", "hidden", "dropped", "cut"}),
        pytest.param("codex", DESCRIBED, 1000, {"hidden", "dropped", "cut"}, marks=pytest.mark.slow),
        ("codex", f"{DESCRIBED}\nlisting_budget = 20000", 200, {"whole", "hidden", "dropped", "cut"}),
        pytest.param("opencode", "", 1000, {"whole"}, marks=pytest.mark.slow),
        ("claude-code", "", 20, {"whole", "hidden", "cut"}),
        ("claude-code", "", 200, {"whole", "hidden", "cut"}),
        pytest.param("claude-code", "", 420, {"hidden", "cut"}, marks=pytest.mark.slow),
        pytest.param("claude-code", "", 1000, {"hidden", "cut"}, marks=pytest.mark.slow),
        ("claude-code", "listing_budget = 20000", 200, {"whole", "hidden", "cut"}),
    ],
)
def test_our_listing_is_what_the_real_host_sends(project, host, options, size, fates):
    configure(project, host, options)
    fill(project, size)
    done, requests = run_beside_server(project, "run")
    assert done.code == 0, done.out + done.err
    opened = open_project(project.root)
    ours = entries(opened.library, host, opened.settings.hosts)
    assert len(ours) == size and {entry.fate for entry in ours} == fates
    assert [(entry.skill.name, entry.text) for entry in ours if entry.listed] == sent_listing(host, requests[0])


def offered(server):
    system = next(asked.system for asked in reversed(server.requests) if asked.system)
    return [line for line in system.split("\n") if line.startswith("- ")]


def test_the_agent_router_lists_as_the_host_does(agent, server):
    agent.skill("logs", "Sorts syslog lines.", when_to_use="On call.", when_not_to_use="For JSON.")
    agent.skill("secret", "Only for the user.", **{"disable-model-invocation": True})
    agent.ok("run", "--host", "codex")
    assert offered(server) == ["- daily", "- logs", "- secret", "- weekly"]
    agent.ok("run", "--host", "opencode")
    assert offered(server)[1:3] == ["- logs: Sorts syslog lines.", "- secret: Only for the user."]
    agent.ok("run", "--host", "claude-code")
    assert offered(server)[1] == "- logs: Sorts syslog lines. - On call." and len(offered(server)) == 3
    assert "only the agent router" in agent.ok("run", "--host", "codex", "--router", "lexical").out


def test_a_host_is_part_of_the_baseline_and_an_opt_out_file_is_a_regression(agent):
    agent.config(f'{agent.read("evalkit.toml")}host = "codex"\n[hosts]\n{DESCRIBED}\n')
    agent.baseline()
    parameters = json.loads(agent.read(BASELINE))["identity"]["parameters"]
    assert (parameters["host"], parameters["version"], parameters["descriptions"]) == ("codex", "0.183.0", True)
    assert agent("check", "--host", "opencode").code == 2
    agent.write("skills/logs/agents/openai.yaml", OPT_OUT)
    done = agent("check", "--json")
    assert done.code == 1, done.out
    assert {found["blame"][0]["file"] for found in done.json["regressions"]} == {"skills/logs/agents/openai.yaml"}


def host_findings(done):
    return {(f["rule"], f["skill"]): f for f in done.json["findings"] if f["rule"].startswith("host-")}


def test_lint_says_which_skills_are_cut_dropped_or_hidden_and_where(project):
    fill(project, 10)
    assert host_findings(project.ok("lint", "--json")) == {}
    plain = project.ok("lint", "--json", "--host", "codex")
    assert set(host_findings(plain)) == {("host-dropped", "n" * 70), ("host-hidden", "by-policy")}
    assert "names alone" in plain.json["remarks"][0]

    project.config(f"[hosts]\n{DESCRIBED}\nlisting_budget = 130")
    cut = host_findings(project.ok("lint", "--json", "--host", "codex"))["host-cut", "a-long"]
    assert (cut["file"], cut["line"]) == ("skills/a-long/SKILL.md", 3)
    kept, before, after = re.search(r'after (\d+) of 2,403 characters, at "(.*)\|(.*)"', cut["message"]).groups()
    assert ("Long. " * 400)[: int(kept)].endswith(before) and ("Long. " * 400)[int(kept) :].startswith(after)

    project.config("[hosts]\nlisting_budget = 30")
    assert (
        "number 10 of 10"
        in host_findings(project.ok("lint", "--json", "--host", "codex"))["host-dropped", "s1-job"]["message"]
    )


def test_lint_follows_the_host_of_each_profile(project):
    fill(project, 10)
    project.config('[profiles.one]\nrouter = "claude-code"\n[profiles.two]\nhost = "codex"\n')
    assert {("host-hidden", "by-flag"), ("host-hidden", "by-policy")} <= set(
        host_findings(project.ok("lint", "--json"))
    )


@pytest.mark.parametrize("command", ["run", "lint"])
def test_an_unknown_host(agent, command):
    done = agent(command, "--host", "claude")
    assert done.code == 2 and "Did you mean 'claude-code'?" in done.err


def test_the_installed_versions_are_those_that_the_rules_describe():
    pinned = re.findall(r"[a-z]@(\d[\d.]+)", (REPOSITORY / "ci/install-hosts.sh").read_text("utf-8"))
    assert pinned == [rules.version for rules in RULES.values()]
