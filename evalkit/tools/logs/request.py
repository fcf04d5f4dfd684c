"""What every kind of log is reduced to."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Literal, Protocol

from msgspec import Raw, Struct, field

How = Literal["chosen", "named", "failed"]
"""The model picked the skill, the user called it by name, or the load did not work."""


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
    intact: bool = True
    """False if a load could be missing from the log."""
    opaque: bool = False
    """A skill may have loaded, and the log does not show which."""
    listed: frozenset[str] | None = None
    """The skills on offer, where the log records them."""
    loads: dict[str, How] = field(default_factory=dict)
    worked: tuple[str, ...] = ()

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
