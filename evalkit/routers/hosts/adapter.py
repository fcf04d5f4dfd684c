"""What the host router needs from each host, and the choice of key that all share."""

import os
from typing import Any, ClassVar, NamedTuple, Protocol

from evalkit._util.errors import InputError
from evalkit._util.secrets import protect
from evalkit.config.settings import ModelSettings, Settings
from evalkit.routers.hosts.turn import Turn
from evalkit.routers.hosts.workspace import Workspace
from evalkit.routers.registry import name_of

DEFAULT_KEY = ModelSettings().api_key_env


class Login(NamedTuple):
    source: str
    """The user's variable that holds the key."""
    environment: dict[str, str]
    """The key, under the name that the host reads."""
    url: str | None
    """None for the host's own service."""


class Keys(NamedTuple):
    """Where a host looks for its key and its endpoint."""

    variables: dict[str, str]
    """The user's variables in the order tried, each with the name that the host reads it under."""
    url: str | None
    url_variable: str

    @property
    def source(self) -> str:
        """The first variable that is set, or else the first."""
        return next((name for name in self.variables if os.environ.get(name, "").strip()), next(iter(self.variables)))


class Launch(NamedTuple):
    arguments: list[str]
    environment: dict[str, str]


class Adapter(Protocol):
    """One turn of one host."""

    skills_folder: ClassVar[str]
    """Where it finds a user's skills, from the home."""
    prompt_tokens: ClassVar[int]
    """About what it sends before any skill or query."""

    def __init__(self, turn: Turn, workspace: Workspace) -> None: ...

    @staticmethod
    def keys(settings: Settings) -> Keys:
        """Told without the host or a key being there."""

    @staticmethod
    def prepare(settings: Settings) -> Login:
        """Check, once for a run, that the host has what it needs."""

    def launch(self, executable: str, login: Login) -> Launch:
        """Configure the host. The prompt goes on standard input, and a later turn resumes the session."""

    def read(self, event: dict[str, Any]) -> None:
        """Take in one event. Any LookupError, TypeError, AttributeError or ValueError means an unknown shape."""

    def close(self) -> None:
        """The process is gone. Record what its stream did not tell."""


def usable_keys(
    settings: Settings,
    url: str | None,
    variables: dict[str, str],
    token: str = "",
    url_variable: str = "OPENAI_BASE_URL",
) -> Keys:
    """A configured `api_key_env` is the only one tried. A subscription's `token` never goes to another `url`."""
    if settings.api_key_env != DEFAULT_KEY:
        variables = {settings.api_key_env: next(iter(variables.values()))}
    elif token and not url:
        variables = variables | {token: token}
    return Keys(variables, url, url_variable)


def find_login(settings: Settings, keys: Keys) -> Login:
    source, name = keys.source, keys.variables[keys.source]
    if value := os.environ.get(source, "").strip():
        protect(value)
        return Login(source, {name: value}, keys.url)
    if keys.url:
        return Login(source, {name: "none"}, keys.url)
    raise InputError(
        f"the {name_of(settings)} router has no key, and a trial does not see the login in your home. "
        f"Set {' or '.join(keys.variables)}, or pass --base-url for a local server."
    )


def openai_url(settings: Settings) -> str | None:
    """The OpenAI-compatible endpoint, if the user has named another than OpenAI's."""
    from evalkit.models.endpoint import OPENAI_URL, base_url

    return url if (url := base_url(settings)) != OPENAI_URL else None
