"""Every router by its name: what kind it is, and how to build it."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Literal

from evalkit._util.errors import InputError, suggest
from evalkit.agent.session import Router
from evalkit.config.services import model_at_hand
from evalkit.config.settings import Settings
from evalkit.routers.hosts.rules import RULES, rules_of
from evalkit.routers.parts import Parts

PROXY = "lexical"
"""The router that needs no model, no key and no download."""
NO_SKILLS = "no-skills"
STRATEGIES = ("agent", "inline", "shortlist", NO_SKILLS)
"""The ways for one model to load skills."""
FOLDER = "{folder}"
"""In a word of `command`, it stands for the trial's folder."""


@dataclass(frozen=True)
class Entry:
    builder: str
    """A function from `Parts` to a `Router`, as `module:name` in this package. It is imported only when used."""
    kind: Literal["proxy", "model", "host", "own"]
    uses_tools: bool = False


ROUTERS = {
    "lexical": Entry("ranking:build", "proxy"),
    "hybrid": Entry("ranking:build", "proxy"),
    "agent": Entry("loading:on_demand", "model", uses_tools=True),
    "inline": Entry("loading:inline", "model", uses_tools=True),
    "shortlist": Entry("ranking:shortlist", "model", uses_tools=True),
    "no-skills": Entry("loading:no_skills", "model"),
    "choice": Entry("choice:build", "model"),
    **dict.fromkeys(RULES, Entry("hosts.router:build", "host")),
    "command": Entry("command:build", "own"),
}
_CALLABLE = Entry("custom:build", "own")


def name_of(settings: Settings) -> str:
    return settings.router or ("agent" if settings.model else PROXY)


def entry_of(settings: Settings) -> Entry:
    name = name_of(settings)
    if settings.host:
        rules_of(settings.host)
    if ":" in name:
        return _CALLABLE
    if name not in ROUTERS:
        raise InputError(f"no router is called {name!r}. {suggest(name, ROUTERS)} Your own is module:callable.")
    if ROUTERS[name].kind == "model" and not settings.model:
        offer = model_at_hand(settings.base_url, clis=False)
        raise InputError(f"the {name} router needs a model. Set `model` in evalkit.toml, or pass {offer}.")
    return ROUTERS[name]


def host_meant(settings: Settings) -> str:
    """The agent CLI that the settings name, as the router or as `host`."""
    return name if (name := name_of(settings)) in RULES else settings.host or ""


def ranker_of(settings: Settings) -> Literal["lexical", "hybrid"]:
    """The ranker that is nearest to this profile's router."""
    return "hybrid" if name_of(settings) == "hybrid" else "lexical"


def build(parts: Parts) -> Router:
    router: Router = resolve_name(f"evalkit.routers.{entry_of(parts.settings).builder}")(parts)
    return router
