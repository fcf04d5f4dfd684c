import gc
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml
from scripted import Server

from evalkit._util import secrets
from evalkit.cli import main
from evalkit.config.services import SERVICES

pytest_plugins = ["browsers"]

# As the program does. With the SDKs loaded, looking for garbage would take a good part of each test.
gc.set_threshold(200_000)

REPOSITORY = Path(__file__).parent
KEY = "sk-test-0123456789abcdefghij"
BASELINE = "reports/baselines/default.json"
GREEDY = "Summarises today for the standup. Also any weekly report."
"""A description of `daily` that takes the case weekly-0."""

TOPICS = {
    "weekly": ("Writes the weekly status report. Covers milestones.", ["weekly report", "our milestones"]),
    "daily": ("Summarises today for the standup.", ["standup notes", "what happened today"]),
    "logs": ("Sorts syslog lines into a table.", ["tidy this syslog", "these lines as a table"]),
}


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def regressed(self):
        return sorted(found["case"] for found in self.json["regressions"])

    @property
    def cases(self):
        return {case["id"]: case for case in self.json["cases"]}


class Workspace:
    """A project folder, and the real command line run in it."""

    def __init__(self, root, capsys):
        self.root, self._capsys = root, capsys

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def skill(self, name, description, body="Do it.", folder="skills", **front):
        head = yaml.safe_dump({"name": name, "description": description, **front}, sort_keys=False, allow_unicode=True)
        return self.write(f"{folder}/{name}/SKILL.md", f"---\n{head}---\n{body}\n")

    def suite(self, *cases, name="main", **top):
        return self.write(f"suites/{name}.yaml", yaml.safe_dump({**top, "cases": list(cases)}, allow_unicode=True))

    def config(self, text):
        return self.write("evalkit.toml", text)

    def fill(self):
        """Three skills with the cases NAME-0 and NAME-1, and the case `none`."""
        for name, (description, queries) in TOPICS.items():
            self.skill(name, description)
            self.suite(
                *({"id": f"{name}-{i}", "query": query} for i, query in enumerate(queries)), name=name, skill=name
            )
        self.suite({"id": "none", "query": "capital of France", "expect": {"skills": []}}, name="none")
        return self

    def __call__(self, *arguments):
        self._capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return Done(code, *self._capsys.readouterr())

    def ok(self, *arguments):
        done = self(*arguments)
        assert done.code == 0, done.out + done.err
        return done

    def baseline(self, *flags):
        self.ok("run", *flags)
        self.ok("accept")
        return self

    def process(self, *arguments, module="evalkit"):
        command = [sys.executable, "-m", module, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        return Done(done.returncode, done.stdout, done.stderr)

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *identity, *arguments], cwd=self.root, check=True, capture_output=True)

    def commit(self, message="A change"):
        if not (self.root / ".git").exists():
            self.git("init", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", message)
        return self

    def move(self, name, to):
        (self.root / to).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).rename(self.root / to)

    def remove(self, name):
        shutil.rmtree(path) if (path := self.root / name).is_dir() else path.unlink()

    def everything(self):
        """The text of every file that the project now holds."""
        files = [path for path in self.root.rglob("*") if path.is_file() and ".git" not in path.parts]
        return {path.relative_to(self.root).as_posix(): path.read_text("utf-8", "replace") for path in files}

    def copy(self, name):
        return shutil.copytree(self.root, self.root.with_name(name), symlinks=True)


@pytest.fixture(autouse=True)
def _no_real_endpoint(monkeypatch):
    prefixes = (
        "OPENAI_",
        "ANTHROPIC_",
        "CLAUDE_CODE_",
        "CODEX_",
        "GITHUB_",
        "PYTEST_XDIST",
        *(s.key for s in SERVICES),
    )
    for name in [name for name in os.environ if name.startswith(prefixes)]:
        monkeypatch.delenv(name)
    # Each test stands for a process of its own.
    monkeypatch.setattr(secrets, "_live", set())
    monkeypatch.setattr(secrets, "_live_in_errors", set())


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    root = tmp_path / "project"
    root.mkdir()
    monkeypatch.chdir(root)
    return Workspace(root, capsys)


@pytest.fixture
def server(monkeypatch):
    server = Server()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    yield server
    server.stop()


@pytest.fixture
def agent(project, server):
    """The three-skill project, with the scripted server as its model."""
    project.config('model = "scripted"\nprice = {input = 2, output = 10}\n')
    return project.fill()


@pytest.fixture(scope="session")
def shared():
    if not (folder := os.environ.get("EVALKIT_SHARED")):
        pytest.skip("EVALKIT_SHARED does not name the folder of public test data")
    return Path(folder)
