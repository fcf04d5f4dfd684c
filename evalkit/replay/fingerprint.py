"""A hash of all that could change a result. A stored result is reused only on a match.

It has two halves, so that the gate can tell a change by the skills' authors from any other.
"""

from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from evalkit._util.files import digest
from evalkit.agent import prompts
from evalkit.config.settings import Settings
from evalkit.core.case import Case
from evalkit.core.catalogue import listing
from evalkit.core.results import Identity, Result
from evalkit.core.skill import Library
from evalkit.core.trace import Trace
from evalkit.models.model import parameters
from evalkit.routers import traits_of

REVISION = 1
"""Raise it when the agent loop or the scoring changes what a stored result means."""

_HALF = 10
_CONDUCT = ("full", "max_turns", "trials", "retry_invalid_output", "run_scripts", "credentials")


def identity_of(settings: Settings) -> Identity:
    traits, name = traits_of(settings), settings.router_name
    given: dict[str, Any] = parameters(settings) if traits.uses_model else {}
    if traits.proxy or name == "shortlist":
        given |= settings.retrieval.identity(embeds=(name if traits.proxy else settings.shortlist_by) == "hybrid")
    if name == "shortlist":
        given |= {"shortlist": f"{settings.shortlist_size} by {settings.shortlist_by}"}
    if traits.hosted or (settings.host and name == "agent"):
        from evalkit.routers.hosts.identity import host_identity

        given |= host_identity(settings)
    model = settings.model if traits.uses_model or traits.hosted else None
    return Identity(router=name, model=model, parameters=given, proxy=traits.proxy)


class Fingerprints:
    def __init__(self, settings: Settings, code_root: Path) -> None:
        self._settings, traits = settings, traits_of(settings)
        self._code = digest(_router_source(settings, code_root), settings.pinned)
        self._all_bodies = traits.reads_bodies
        self._host = settings.router_name if traits.hosted else settings.router_name == "agent" and settings.host

    @cached_property
    def identity(self) -> Identity:
        return identity_of(self._settings)

    @cached_property
    def _setup(self) -> str:
        settings = self._settings
        judge = settings.judge and (settings.judge.model, parameters(settings.judge))
        conduct = [getattr(settings, key) for key in _CONDUCT]
        return digest(REVISION, self.identity, prompts.ALL, prompts.ALL_TOOLS, judge, conduct)

    def of(self, library: Library, case: Case, trace: Trace) -> str:
        return digest(self._setup, case.hash, length=_HALF) + self._authored(library, trace)

    def measured_on(self, library: Library, result: Result) -> bool:
        """Whether all that `result` saw of the skills is as it stands in `library`."""
        return result.fingerprint[_HALF:] == self._authored(library, result.trace)

    def _authored(self, library: Library, trace: Trace) -> str:
        return _authored(library, None if self._all_bodies else tuple(trace.reached), self._code, self._host or "")


@lru_cache(maxsize=512)
def _authored(library: Library, reached: tuple[str, ...] | None, code: str, host: str) -> str:
    bodies = [skill and skill.loaded_hash for skill in map(library.get, library.names if reached is None else reached)]
    return digest(catalogue_hash(library, host), bodies, code, length=_HALF)


@lru_cache(maxsize=16)
def catalogue_hash(library: Library, host: str = "") -> str:
    if not host:
        return digest(listing(library))
    from evalkit.routers.hosts.identity import host_view

    return digest(host_view(library, host))


def _router_source(settings: Settings, code_root: Path) -> str:
    """The user's own router always reruns, but a case that an edit to it breaks is a regression, not drift."""
    files = []
    if settings.router_name == "command":
        files = [code_root / word for word in settings.command if not Path(word).is_absolute() and len(word) < 200]
    elif ":" in settings.router_name:
        stem = code_root.joinpath(*settings.router_name.partition(":")[0].split("."))
        files = [stem.with_name(f"{stem.name}.py"), stem / "__init__.py"]
    return digest([file.read_bytes().splitlines() for file in files if file.is_file()])
