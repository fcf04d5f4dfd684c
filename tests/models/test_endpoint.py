"""Where a model is looked for, and with which key. A hosted address is only ever inspected, and never called."""

import asyncio
import os
import subprocess
import sys

import pytest
from providers import Anthropic
from scripted import Server, error

from conftest import KEY
from evalkit._util.errors import InputError
from evalkit.config import services
from evalkit.config.services import SERVICES, model_at_hand
from evalkit.config.settings import Config, ModelSettings
from evalkit.models import endpoint
from evalkit.models.connection import Connection
from evalkit.models.endpoint import endpoint_of
from evalkit.routers.hosts.program import _PROGRAMS

CLAUDE, GPT = "claude-sonnet-5-6", "gpt-6-luna"
AT_ANTHROPIC = ("https://api.anthropic.com/v1", "messages", "ANTHROPIC_API_KEY")
AT_OPENAI = ("https://api.openai.com/v1", "responses", "OPENAI_API_KEY")
GATEWAY = "https://gateway.invalid/v1"


@pytest.fixture(autouse=True)
def _no_keys(monkeypatch):
    for name in (*(each.key for each in SERVICES), *(key for cli in services._CLIS for key in cli.keys)):
        monkeypatch.delenv(name, raising=False)


def connected(**settings):
    """The SDK's client as it is configured."""

    async def make():
        connection = Connection(given := ModelSettings(**settings), endpoint_of(given))
        await connection.close()
        return connection.client

    return asyncio.run(make())


@pytest.mark.parametrize(
    ("settings", "variables", "wanted"),
    [
        ({"model": CLAUDE}, {"OPENAI_API_KEY": "k"}, AT_ANTHROPIC),
        ({"model": GPT}, {"ANTHROPIC_BASE_URL": GATEWAY}, AT_OPENAI),
        ({"model": CLAUDE}, {"ANTHROPIC_BASE_URL": "https://gateway.invalid/"}, (GATEWAY, *AT_ANTHROPIC[1:])),
        ({"model": "any", "wire": "messages", "base_url": GATEWAY}, {}, (GATEWAY, *AT_ANTHROPIC[1:])),
        ({"model": CLAUDE, "wire": "messages"}, {"OPENAI_BASE_URL": GATEWAY}, AT_ANTHROPIC),
        ({"model": CLAUDE, "api_key_env": "MINE"}, {"ANTHROPIC_API_KEY": "k"}, (*AT_ANTHROPIC[:2], "MINE")),
        # What was set up for an OpenAI-compatible server stays there.
        ({"model": CLAUDE, "base_url": GATEWAY}, {"ANTHROPIC_API_KEY": "k"}, (GATEWAY, "chat", "OPENAI_API_KEY")),
        ({"model": CLAUDE}, {"OPENAI_BASE_URL": GATEWAY}, (GATEWAY, "chat", "OPENAI_API_KEY")),
        ({"base_url": AT_ANTHROPIC[0]}, {"OPENAI_API_KEY": "k"}, (AT_ANTHROPIC[0], "chat", "OPENAI_API_KEY")),
        (
            {"base_url": "https://api.deepseek.com/v1"},
            {"OPENAI_API_KEY": "k", "DEEPSEEK_API_KEY": "k"},
            ("https://api.deepseek.com/v1", "chat", "DEEPSEEK_API_KEY"),
        ),
    ],
)
def test_the_address_wire_and_key(monkeypatch, settings, variables, wanted):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert endpoint_of(ModelSettings(**settings)) == wanted


@pytest.mark.parametrize(
    ("config", "wanted"),
    [
        (f'model = "{GPT}"\nwire = "responses"\napi_key_env = "MINE"\njudge.model = "{CLAUDE}"', AT_ANTHROPIC),
        (f'model = "{CLAUDE}"\nwire = "messages"\napi_key_env = "MINE"\njudge.model = "{GPT}"', AT_OPENAI),
        (f'model = "{CLAUDE}"\napi_key_env = "MINE"\njudge.model = "{CLAUDE}"', (*AT_ANTHROPIC[:2], "MINE")),
        (f'base_url = "{GATEWAY}"\napi_key_env = "MINE"\njudge.model = "{CLAUDE}"', (GATEWAY, "chat", "MINE")),
    ],
)
def test_a_judge_gets_the_agents_key_only_at_the_agents_server(project, config, wanted):
    project.config(config)
    assert endpoint_of(Config(project.root).settings("default", {}).judge) == wanted


def test_claude_needs_only_its_key(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    client = connected(model=CLAUDE)
    assert (type(client).__name__, client.base_url.host, client.api_key) == ("AsyncAnthropic", "api.anthropic.com", KEY)


def test_a_missing_key_names_the_model_that_has_one(monkeypatch):
    with pytest.raises(InputError, match=r"Set ANTHROPIC_API_KEY, or pass --base-url"):
        connected(model=CLAUDE)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    with pytest.raises(
        InputError, match=r"Set OPENAI_API_KEY, or pass --model claude-\S+, as ANTHROPIC_API_KEY is set"
    ):
        connected(model=GPT)


def test_a_model_flag_and_a_key_gate_on_claude_and_its_address_is_not_shown(project, server, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", own := "sk-ant-test-9876543210zyxwvutsrq")
    server.script = Anthropic()
    project.fill().baseline("--model", CLAUDE).ok("check", "--model", CLAUDE)
    assert {asked.headers["x-api-key"] for asked in server.requests} == {own}
    assert not any(KEY in str(asked.headers) for asked in server.requests)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url.replace("/v1", "/private-part"))
    server.script = lambda asked: error(404, f"{own} may not use {asked.path}")
    done = project("run", "--model", CLAUDE)
    assert (done.code, own in done.err, "private-part" in done.err, "may not use" in done.err) == (
        2,
        False,
        False,
        True,
    )


@pytest.mark.parametrize("wire", ["chat", "messages"])
def test_loopback_is_not_reached_through_a_proxy(agent, server, monkeypatch, wire):
    proxy = Server()
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"):
        monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
    agent.config(f'model = "scripted"\nwire = "{wire}"\nbase_url = "{server.url}"')
    agent.ok("run")
    assert (len(server.requests), len(proxy.requests)) == (7, 0)
    monkeypatch.setattr(endpoint.Endpoint, "is_loopback", False)
    agent.ok("run", "--no-cache")
    proxy.stop()
    assert (len(server.requests), len(proxy.requests)) == (7, 7)


def test_a_proxy_that_cannot_be_read_is_named(monkeypatch):
    monkeypatch.setenv("https_proxy", "socks://127.0.0.1:9")
    with pytest.raises(InputError, match="HTTPS_PROXY"):
        connected(model="any", base_url=GATEWAY)


def test_no_sdk_is_imported_without_a_call(project, server):
    project.fill().config(f'model = "{CLAUDE}"\nwire = "messages"\nbase_url = "{server.url}"')
    project.baseline()
    code = (
        "import sys; from evalkit.cli import main; assert [main([c]) for c in ('check', 'run')] == [0, 0];"
        "sys.exit(' '.join({'anthropic', 'openai', 'genai_prices', 'httpx2'} & sys.modules.keys()) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Puts programs alone on PATH. Each would leave a file behind if it ran."""

    def install(*names):
        (folder := tmp_path / "bin").mkdir()
        for name in names:
            (folder / name).write_text(f"#!/bin/sh\n: > {tmp_path}/ran\n")
            (folder / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(folder))

    yield install
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(os.name == "nt", reason="the programs are shell scripts")
@pytest.mark.parametrize(
    ("variables", "programs", "said", "ready"),
    [
        ("ANTHROPIC_API_KEY OPENAI_API_KEY", "claude", "--model claude-haiku-5-5, as ANTHROPIC_API_KEY is set", True),
        ("OPENAI_API_KEY", "", "--model gpt-6-luna, as OPENAI_API_KEY is set", True),
        ("DEEPSEEK_API_KEY", "", "--model deepseek-flash --base-url https://api.deepseek.com, as DEEPSEEK", True),
        ("ANTHROPIC_API_KEY OPENAI_BASE_URL", "", "--model MODEL, naming a model of the server at OPENAI_BASE", False),
        ("CLAUDE_CODE_OAUTH_TOKEN", "claude codex", "--router claude-code, as claude is installed", True),
        ("CODEX_API_KEY", "claude codex", "--router codex, as codex is installed and CODEX_API_KEY is set", True),
        ("", "claude ollama", "--router claude-code, once you set CLAUDE_CODE_OAUTH_TOKEN", False),
        ("", "ollama", "--model MODEL --base-url http://127.0.0.1:11434/v1, naming", False),
        ("CLAUDE_CODE_OAUTH_TOKEN", "", "--model claude-haiku-5-5, once you set ANTHROPIC_API_KEY", False),
    ],
)
def test_the_model_at_hand(installed, monkeypatch, variables, programs, said, ready):
    installed(*programs.split())
    for name in variables.split():
        monkeypatch.setenv(name, "value")
    offer = model_at_hand()
    assert (str(offer)[: len(said)], offer.ready) == (said, ready)


@pytest.mark.parametrize("service", SERVICES, ids=lambda service: service.key)
def test_each_offer_leads_to_its_own_service_and_key_and_has_a_price(monkeypatch, service):
    from evalkit.models.prices import find_price

    monkeypatch.setenv(service.key, KEY)
    flags = model_at_hand().flags
    settings = ModelSettings(model=flags[1], base_url=flags[3] if flags[2:] else None)
    assert (endpoint_of(settings).url, endpoint_of(settings).key_variable) == (service.url, service.key)
    assert find_price(settings, None)


def test_the_offered_clis_are_the_routers_own():
    assert all(_PROGRAMS[cli.router][0] == cli.command for cli in services._CLIS)


def test_doctor_names_the_model_at_hand_and_does_not_call_it(project, server, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    assert "To measure one, pass --model claude-haiku-5-5, as ANTHROPIC_API_KEY" in project.fill().ok("doctor").out
    assert server.requests == []
    assert "claude-haiku-5-5 at 127.0.0.1 measured a case" in project.ok("doctor", *model_at_hand().flags).out


def test_a_change_that_the_proxy_cannot_clear_names_the_model_at_hand(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    project.fill().baseline().edit("skills/daily/SKILL.md", "standup.", "standup. Briefly.")
    done = project("check")
    assert (done.code, "Next: evalkit check --upgrade --model claude-haiku-5-5" in done.out) == (3, True)


def test_doctor_warns_of_anthropics_openai_layer(agent, server, monkeypatch):
    assert "OpenAI layer" not in agent.ok("doctor").out
    monkeypatch.setattr(endpoint, "ANTHROPIC", services.ANTHROPIC._replace(url=server.url))
    assert "OpenAI layer caches no prompt" in agent.ok("doctor").out
