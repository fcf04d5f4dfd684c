"""The hosted services and agent CLIs that evalkit knows by name, and which of them this user has at hand."""

import os
import shlex
import shutil
from typing import NamedTuple


class Service(NamedTuple):
    url: str
    key: str
    """The variable that its maker tells people to keep the key in."""
    model: str
    """A cheap one to start with."""


ANTHROPIC = Service("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "claude-haiku-5-5")
OPENAI = Service("https://api.openai.com/v1", "OPENAI_API_KEY", "gpt-6-luna")
SERVICES = (
    ANTHROPIC,
    OPENAI,
    Service("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", "gemini-3.8-flash"),
    Service("https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek-flash"),
    Service("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openai/gpt-6-luna"),
)


class _Cli(NamedTuple):
    router: str
    command: str
    keys: tuple[str, ...]
    """Any one will do. A trial does not see the login in the user's home."""
    to_get_one: str


_CLIS = (
    _Cli(
        "claude-code",
        "claude",
        ("CLAUDE_CODE_OAUTH_TOKEN", ANTHROPIC.key),
        "set CLAUDE_CODE_OAUTH_TOKEN to what `claude setup-token` prints",
    ),
    _Cli("codex", "codex", ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN", OPENAI.key), "set CODEX_API_KEY"),
)


class Offer(NamedTuple):
    flags: tuple[str, ...]
    """For `run`, `check` or `doctor`."""
    why: str
    """What was found, and anything that is left to do. It reads on after the flags and a comma."""
    ready: bool = False
    """The flags work as they stand."""

    def __str__(self) -> str:
        return f"{shlex.join(self.flags)}, {self.why}"


def model_at_hand(base_url: str | None = None, *, clis: bool = True) -> Offer:
    """The quickest way to a real model, by the variables that are set and the programs on PATH. Nothing is run.

    `base_url` is the configured one. Without `clis`, it is a model that evalkit can call itself.
    """
    if base_url or key_in("OPENAI_BASE_URL"):
        where = "`base_url`" if base_url else "OPENAI_BASE_URL"
        return Offer(("--model", "MODEL"), f"naming a model of the server at {where}")
    for service in SERVICES:
        if key_in(service.key):
            address = () if service in (ANTHROPIC, OPENAI) else ("--base-url", service.url)
            return Offer(("--model", service.model, *address), f"as {service.key} is set", ready=True)
    installed = [cli for cli in _CLIS if clis and shutil.which(cli.command)]
    for cli in installed:
        if key := next(filter(key_in, cli.keys), None):
            return Offer(("--router", cli.router), f"as {cli.command} is installed and {key} is set", ready=True)
    if installed:
        return Offer(("--router", installed[0].router), f"once you {installed[0].to_get_one}")
    if shutil.which("ollama"):
        flags = ("--model", "MODEL", "--base-url", "http://127.0.0.1:11434/v1")
        return Offer(flags, "naming a model that `ollama list` shows")
    return Offer(("--model", ANTHROPIC.model), f"once you set {ANTHROPIC.key}")


def key_in(variable: str) -> str:
    return os.environ.get(variable, "").strip()
