"""The router protocol, and what is known about each router without starting it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Protocol

from evalkit._util.errors import InputError, suggest
from evalkit.agent.session import Trial
from evalkit.config.settings import Settings
from evalkit.models.budget import Budget
from evalkit.models.model import Model
from evalkit.routers.hosts.rules import rules_of


class Router(Protocol):
    async def __call__(self, trial: Trial) -> None:
        """Record the trial's events. Raise `TrialError` if it cannot be measured."""


@dataclass
class Parts:
    """What a router may be built from."""

    settings: Settings
    code_root: Path
    """Where the user's own router code is looked up."""
    model: Callable[[], Model]
    budget: Budget


@dataclass(frozen=True)
class Traits:
    module: str
    """In this package, with a function `build(parts) -> Router`."""
    proxy: bool = False
    """It stands in for a model's choice: free, and with no noise."""
    uses_model: bool = False
    """It calls `settings.model`, and depends on nothing that a fingerprint does not cover."""
    uses_tools: bool = False
    hosted: bool = False
    """It starts an agent CLI for each trial."""
    own: bool = False
    """It is the user's code, which a fingerprint cannot cover."""
    reads_bodies: bool = False
    """Every skill's body bears on every case."""


ROUTERS = {
    "lexical": Traits("lexical", proxy=True),
    "hybrid": Traits("hybrid", proxy=True),
    "agent": Traits("agent", uses_model=True, uses_tools=True),
    "inline": Traits("inline", uses_model=True, uses_tools=True, reads_bodies=True),
    "shortlist": Traits("shortlist", uses_model=True, uses_tools=True),
    "no-skills": Traits("no_skills", uses_model=True),
    "choice": Traits("choice", uses_model=True),
    "codex": Traits("hosts.router", hosted=True),
    "opencode": Traits("hosts.router", hosted=True),
    "claude-code": Traits("hosts.router", hosted=True),
    "command": Traits("command", own=True),
}
CUSTOM = Traits("custom", own=True)


def traits_of(settings: Settings) -> Traits:
    name = settings.router_name
    if settings.host:
        rules_of(settings.host)
    if ":" in name:
        return CUSTOM
    if name not in ROUTERS:
        raise InputError(f"no router is called {name!r}. {suggest(name, ROUTERS)} Your own is module:callable.")
    if ROUTERS[name].uses_model and not settings.model:
        raise InputError(f"the {name} router needs a model. Pass --model, or set `model` in evalkit.toml.")
    retrieves = ROUTERS[name].proxy or name == "shortlist"
    return replace(ROUTERS[name], reads_bodies=True) if retrieves and settings.retrieval.bodies else ROUTERS[name]


def build(parts: Parts) -> Router:
    router: Router = import_module(f"{__name__}.{traits_of(parts.settings).module}").build(parts)
    return router
