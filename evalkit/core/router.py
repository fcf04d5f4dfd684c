"""All that the rest of evalkit may know of a router."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from msgspec import field

from evalkit._util.shapes import Data
from evalkit.core.catalogue import entry
from evalkit.core.skill import Library, Skill


class Identity(Data):
    """Who did the routing. Results are comparable only between equal identities."""

    router: str
    model: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    proxy: bool = False

    def replaces(self, other: Identity) -> bool:
        """A model's run may take the place of a proxy's baseline, which was no measure of it."""
        return other.proxy and not self.proxy

    def __str__(self) -> str:
        given = ", ".join(f"{key}={value}" for key, value in self.parameters.items())
        return self.router + (f" on {self.model}" if self.model else "") + (f" ({given})" if given else "")


class Seen(NamedTuple):
    """All of one skill that can affect a router. Two skills that are seen alike are the same to it."""

    listed: str
    """What bears on every case. It is empty for a skill that the router is not offered."""
    loaded: str = ""
    """A hash of what bears only on the cases that load the skill."""
    always_loaded: bool = False
    """The router reads that part for every case too."""


View = Callable[[Skill], Seen]


def model_view(skill: Skill) -> Seen:
    """What a model sees that picks from a listing, and then loads the body."""
    return Seen("") if skill.manual_only else Seen(entry(skill), skill.loaded_hash)


def changed_skills(was: Library, now: Library, view: Callable[[Skill], object]) -> list[str]:
    """The keys of the skills that were added or deleted, or that differ in `view`."""
    old, new = was.by_key, now.by_key
    edited = [key for key in old.keys() & new.keys() if old[key] is not new[key] and view(old[key]) != view(new[key])]
    return sorted([*edited, *(old.keys() ^ new.keys())])


class RouterSpec(Protocol):
    """It is known without starting the router. Only `routers` knows any router by its name."""

    @property
    def identity(self) -> Identity: ...

    @property
    def setup(self) -> str:
        """A hash of the identity, the prompts and every other setting that bears on a result."""

    @property
    def code(self) -> str:
        """A hash of the project's own routing code."""

    @property
    def endpoint(self) -> str:
        """A hash of where and how the models are called."""

    @property
    def noisy(self) -> bool:
        """Whether one trial can differ from the next. A router that is not noisy is a proxy for a model."""

    @property
    def paid(self) -> bool:
        """Whether a trial may cost money. The user's own code is taken to call a model."""

    @property
    def reusable(self) -> bool:
        """Whether a stored result may stand in for a trial. A fingerprint cannot cover the user's own code."""

    @property
    def own(self) -> bool:
        """Whether it is the user's code, which might not route over the library that it is handed."""

    @property
    def hosted(self) -> bool:
        """Whether each trial starts an agent CLI, which is slow and dear."""

    @property
    def uses_tools(self) -> bool:
        """Whether it picks skills through a model's tool calls."""

    def view(self, skill: Skill) -> Seen: ...

    def offered(self, library: Library) -> Library:
        """The skills that the router is handed."""
