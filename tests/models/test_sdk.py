"""An SDK's typed API is left out where evalkit is alone with it, and nowhere else."""

import subprocess
import sys

import pytest
from providers import Anthropic, OpenAI, environment

from conftest import KEY

pytestmark = pytest.mark.skipif(sys.version_info < (3, 15), reason="it needs Python 3.15: see `dev.py newest`")

COMMAND = "import sys; from evalkit.cli import program; sys.argv[1:] = {!r}; assert program() == 0; "
ROUTER = """
def route(query, library):
    import openai

    assert openai.types.chat.ChatCompletion
    return []
"""


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("provider", "unused"),
    [(Anthropic(), "anthropic.types.skills"), (OpenAI(), "openai.types.chat")],
    ids=["anthropic", "openai"],
)
def test_a_command_does_without_the_typed_api(project, server, monkeypatch, provider, unused):
    monkeypatch.delenv("OPENAI_BASE_URL")
    for name, value in environment(provider, server, KEY).items():
        monkeypatch.setenv(name, value)
    project.fill().config(f'model = "{provider.model}"\n{provider.config}\n')
    server.script = provider
    python(COMMAND.format(["run"]) + f"assert {unused!r} not in sys.modules and sys.get_lazy_imports() == 'normal'")
    assert len(server.requests) >= 7


def test_the_users_own_program_gets_the_whole_sdk(agent):
    python("import evalkit; evalkit.route('weekly report'); import openai; openai.types.chat.ChatCompletion")


def test_so_does_a_router_that_runs_after_a_model(agent):
    agent.write("mine.py", ROUTER)
    python(COMMAND.format(["compare", "--routers", "agent,mine:route"]))
