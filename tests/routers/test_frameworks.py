"""The recipes of docs/routers.md, on the real frameworks, against a scripted model."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from scripted import Say, best_match, call, error

from conftest import GREEDY, REPOSITORY, Done

INSTALLED = REPOSITORY / ".venv/frameworks"
QUIET = {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false", "AGNO_TELEMETRY": "false"}

APP = '''
from {module} import {model}

MODEL = {model}({arguments})


def fetch_url(url: str) -> str:
    """Fetch a web address."""
    return "A page."


TOOLS = [fetch_url]
'''


@dataclass
class Framework:
    name: str
    model: dict
    entry: str
    """A pattern for a skill's name and description in the system message."""
    load: object

    @property
    def recipe(self):
        page = (REPOSITORY / "docs/routers.md").read_text("utf-8")
        [found] = [text for text in re.findall(r"^```python\n(.*?)^```", page, re.M | re.S) if self.name in text]
        return found


DEEPAGENTS = Framework(
    "deepagents",
    {"module": "langchain_openai", "model": "ChatOpenAI", "arguments": 'model="scripted", max_retries=0'},
    r"^- \*\*(\S+)\*\*: (.*)$",
    lambda name: call("read_file", file_path=f"/.agents/skills/{name}/SKILL.md"),
)
AGNO = Framework(
    "agno",
    {"module": "agno.models.openai", "model": "OpenAIChat", "arguments": 'id="scripted", max_retries=0'},
    r"<name>(\S+)</name>\s*<description>(.*)</description>",
    lambda name: call("get_skill_instructions", skill_name=name),
)
each_framework = pytest.mark.parametrize("framework", [DEEPAGENTS, AGNO], ids=lambda framework: framework.name)


def model_of(framework):
    """It loads the best match, fetches a page if a body that it has read says so, and answers."""

    def script(asked):
        system = "".join(json.dumps(item["content"]) for item in asked.items if item["role"] in ("system", "developer"))
        skills = dict(re.findall(framework.entry, system.replace("\\n", "\n"), re.M))
        if asked.query == "hand it to a helper" and not asked.results:
            return call("task", description="Look it up.", subagent_type="general-purpose")
        if asked.query == "and the server fails" and asked.results:
            return error(500, "down")
        if asked.query == "and the server fails":
            return call("fetch_url", url="the wiki")
        if asked.query == "run the script" and not asked.results:
            return call("get_skill_script", skill_name="logs", script_path="mark.py", execute=True)
        if asked.query == "save it" and not asked.results:
            return call("write_file", file_path="/saved.txt", content="Kept.")
        if asked.query == "what did I load?":
            return Say(" ".join(str(item["content"]) for item in asked.items if item["role"] == "tool"))
        if not asked.results and (name := best_match(SimpleNamespace(query=asked.query, skills=skills))):
            return framework.load(name)
        if "Look it up" in [asked.query, *asked.results][-1]:
            return call("fetch_url", url="the wiki")
        return Say("Done.")

    return script


@pytest.fixture
def cli(framework, project, server, monkeypatch):
    """The command line, in a process that has the framework."""
    if not any(INSTALLED.glob("installed-*")):
        pytest.skip("the agent frameworks are not installed; run `python dev.py frameworks`")
    # Frameworks send the system message in parts, which the scripted server would try to join.
    monkeypatch.setattr("scripted.Asked._texts", lambda self, role: texts(self.items, role))
    server.script = model_of(framework)
    project.fill().write("my_agent.py", framework.recipe)
    project.write("my_app.py", APP.format(**framework.model))
    project.config('router = "my_agent:agent"\neffort = "lean"\nprice = {input = 2, output = 10}\n')
    environment = {name: os.environ[name] for name in ("PATH", "OPENAI_BASE_URL", "OPENAI_API_KEY")}
    environment |= QUIET | {"PYTHONPATH": str(INSTALLED), "HOME": str(project.root.parent)}
    command = [sys.executable, REPOSITORY / "tests/support/framework_process.py", framework.model["module"]]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, framework.name], cwd=project.root, env=environment, **pipes) as process:

        def run(*arguments):
            print(json.dumps(arguments), file=process.stdin, flush=True)
            *done, strangers = json.loads(next(line for line in process.stdout if line.startswith("[")))
            assert strangers == []
            return Done(*done)

        yield run


def texts(items, role):
    contents = [item["content"] for item in items if item.get("role") == role]
    return [each if isinstance(each, str) else "".join(part["text"] for part in each) for each in contents]


@each_framework
def test_a_recipe_has_at_most_ten_lines(framework):
    assert len([line for line in framework.recipe.splitlines() if line.strip()]) <= 10


@pytest.mark.slow
@each_framework
def test_a_recipe_is_gated(framework, cli, project, server):
    project.remove("suites")
    project.suite(
        {"id": "private", "query": "tidy the syslog", "expect": {"skills": ["logs"], "never_calls": ["fetch_url"]}},
        {"id": "weekly", "query": "weekly report", "expect": {"skills": ["weekly"]}},
    )
    done = cli("run", "--json")
    assert {case["status"] for case in done.json["cases"]} == {"passed"}, done.out
    totals = done.json["totals"]
    assert (totals["model_calls"], totals["tokens_estimated"]) == (len(server.requests), False)
    assert totals["output_tokens"] == 10 * len(server.requests)
    assert cli("accept").code == 0
    assert cli("check").code == 0

    project.edit("skills/logs/SKILL.md", "Do it.", "Do it. Look it up.")
    project.skill("daily", GREEDY)
    done = cli("check", "--json")
    assert (done.code, done.regressed) == (1, ["private", "weekly"])
    assert done.cases["private"]["detail"] == "fetch_url must never be called"
    blamed = {found["case"]: found["blame"][0]["text"] for found in done.json["regressions"]}
    assert blamed["weekly"] == "Also any weekly report."

    later = {"query": "what did I load?", "expect": {"skills": [], "output": {"contains": ["Do it."]}}}
    project.write("skills/logs/scripts/mark.py", f"#!{sys.executable}\nopen({str(project.root / 'ran')!r}, 'w')\n")
    saved = {"files": {"saved.txt": {"contains": ["Kept."]}}, "calls": ["write_file"]}
    project.suite(
        {"id": "talk", "query": "our milestones", "expect": {"skills": ["weekly"]}, "turns": [later]},
        {"id": "down", "query": "and the server fails", "expect": {"skills": []}},
        {"id": "script", "query": "run the script", "expect": {"skills": []}},
        {"id": "helper", "query": "hand it to a helper", "expect": {"never_calls": ["fetch_url"]}},
        {"id": "saved", "query": "save it", "expect": saved},
    )
    cases = cli("run", "--json").cases
    assert (cases["talk"]["status"], cases["down"]["status"]) == ("passed", "errored")
    assert cases["script"]["status"] == "passed" and not (project.root / "ran").exists()
    if framework is DEEPAGENTS:
        assert (cases["helper"]["cause"], cases["saved"]["status"]) == ("denied action", "passed")
