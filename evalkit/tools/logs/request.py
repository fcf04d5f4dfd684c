"""What every kind of log is reduced to."""

import re
from collections.abc import Hashable, Iterable, Iterator
from typing import Literal, Protocol

from msgspec import Raw, Struct, field

How = Literal["chosen", "named", "failed"]
"""The model picked the skill, the user called it by name, or the load did not work."""

_ADDED = re.compile(r"<(system-reminder|ide_opened_file|ide_selection)>.*?(?:</\1>|\Z)", re.DOTALL)
_TAG = re.compile(r"<((?:[a-z]{1,20}[-_ ]){1,4}[a-z]{1,20}?|skill|system|context)(?:>| \w+=)", re.IGNORECASE)
_FROM_A_HOST = (
    "# AGENTS.md instructions",
    "Another language model started to solve",
    "Base directory for this skill:",
    "Caveat: The messages below",
    "Continue from where you left off.",
    "Stop hook feedback:",
    "This session is being continued from",
    "Warning: apply_patch was requested",
)
_MOST_CARRIED = 4000


def without_additions(text: str) -> str:
    """A message less what a host has added to it."""
    return (_ADDED.sub("", text) if "<" in text else text).strip()


def is_injected(text: str) -> bool:
    """Whether a host wrote the message in the user's place. Most wrap theirs in a tag such as `<task-notification>`."""
    if not text.startswith("<"):
        return text.startswith(_FROM_A_HOST) or text == "Warmup"
    tag = _TAG.match(text)
    return bool(tag and f"</{tag[1]}>" in text)


class Request(Struct, gc=False):
    """One message of a user's, and the skills that loaded before the next."""

    key: Hashable
    """Equal for copies, as when a resumed conversation repeats its history."""
    source: str
    file: str
    line: int
    query: str = ""
    """Empty if the log lacks it, or no person wrote it."""
    opening: bool = False
    """Nothing came before it, so it makes sense alone and no skill was already loaded."""
    answered: bool = False
    """The agent finished its turn."""
    stopped: bool = False
    """The user interrupted it, perhaps because of the skill that it picked."""
    unfinished: str = ""
    """Earlier messages that the agent had not finished with, and for which it may yet load a skill."""
    opener: str = ""
    """The conversation's first message, if no skill has loaded since."""
    intact: bool = True
    """False if a load could be missing from the log."""
    opaque: bool = False
    """A skill may have loaded, and the log does not show which."""
    listed: frozenset[str] | None = None
    """The skills on offer, where the log records them."""
    loads: dict[str, How] = field(default_factory=dict)
    worked: tuple[str, ...] = ()

    def follow(self, earlier: Request) -> None:
        if not earlier.loads:
            self.opener = earlier.query if earlier.opening else earlier.opener
        if earlier.stopped or not earlier.answered:
            self.unfinished = f"{earlier.query[:_MOST_CARRIED]} {earlier.unfinished}"[:_MOST_CARRIED].strip()

    def attempt(self, names: Iterable[str]) -> None:
        """A load counts unless the log goes on to say that it failed."""
        for name in names:
            if self.loads.get(name) != "named":
                self.loads[name] = "chosen"

    def settle(self, names: Iterable[str], ok: bool) -> None:
        for name in names:
            if ok:
                self.worked += (name,)
            elif name not in self.worked and self.loads.get(name) == "chosen":
                self.loads[name] = "failed"


class Reader(Protocol):
    def read(self, record: Raw, file: str, line: int) -> Iterator[Request]:
        """The requests that this record ends. Raises `msgspec.DecodeError` if its shape is wrong."""

    def end(self, *, intact: bool) -> Iterator[Request]:
        """The requests still open at the end of a file, or at a line that cannot be read."""
