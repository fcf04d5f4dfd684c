"""How the host tests find the real binaries and run evalkit beside them, and which versions those are."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import host_server
import pytest

from conftest import KEY, Done

BINARIES = {
    "codex": "@openai/codex-linux-*/vendor/*/bin/codex",
    "opencode": "opencode-linux-*/bin/opencode",
    "claude-code": "@anthropic-ai/claude-code-linux-*/claude",
}
MODELS = {"codex": "gpt-5.5", "opencode": "scripted", "claude-code": "claude-sonnet-4-5"}
ISOLATED = ["unshare", "--map-root-user", "--net"]


@cache
def _can_isolate():
    return shutil.which("unshare") and subprocess.run([*ISOLATED, "true"], capture_output=True).returncode == 0


def binary(host):
    prefix = os.environ.get("EVALKIT_HOSTS")
    found = prefix and min(Path(prefix, "node_modules").glob(BINARIES[host]), key=lambda p: len(str(p)), default=None)
    if not found:
        pytest.skip(f"EVALKIT_HOSTS does not name a prefix where ci/install-hosts.sh has put {host}")
    if not _can_isolate():
        pytest.skip("hosts run only in a network namespace, and `unshare` cannot make one here")
    return found.absolute()


def configure(project, host, more="", model=None):
    project.config(
        f'router = "{host}"\nmodel = "{model or MODELS[host]}"\nbase_url = "{host_server.URL}"\n'
        f'price = {{input = 2, output = 10}}\n[hosts]\nexecutable = "{binary(host)}"\n{more}'
    )


def run_beside_server(project, *arguments):
    """The result and the model's requests. The user's home is `home` beside the project, with TMPDIR inside it."""
    home, log = project.root.with_name("home"), project.root.with_name("requests.jsonl")
    (home / "tmp").mkdir(parents=True, exist_ok=True)
    log.write_text("")
    # OpenCode needs ripgrep, and Codex's package has it.
    ripgrep = Path(os.environ["EVALKIT_HOSTS"]).absolute().glob("node_modules/@openai/*/vendor/*/codex-path")
    path = os.pathsep.join(map(str, [home / "bin", *ripgrep, os.defpath]))
    environment = {"PATH": path, "HOME": str(home), "TMPDIR": str(home / "tmp"), "OTHER_SECRET": "LEAK-variable"}
    environment |= {"OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY, "XDG_CONFIG_HOME": str(home / ".config")}
    command = [*ISOLATED, sys.executable, host_server.__file__, log, sys.executable, "-m", "evalkit", *arguments]
    done = subprocess.run(command, cwd=project.root, env=environment, capture_output=True, text=True)
    return Done(done.returncode, done.stdout, done.stderr), list(map(json.loads, log.read_bytes().splitlines()))
