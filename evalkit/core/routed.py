"""What a router did with a query, as an ordinary test wants to read it."""

from typing import Any, NamedTuple

from evalkit._util.errors import InputError
from evalkit.core.router import Identity
from evalkit.core.trace import Trace


class CallMade(NamedTuple):
    tool: str
    arguments: dict[str, Any]


class Routed(list[str]):
    """The names of the skills that loaded, in order.

    What the router did not show raises, since a test that looks for a forbidden call in an empty list would pass.
    """

    def __init__(self, trace: Trace, identity: Identity) -> None:
        super().__init__(event.name for event in trace.of("load"))
        self.router, self.model, self.proxy = identity.router, identity.model, identity.proxy
        self.usage = trace.usage
        self._trace = trace

    @property
    def output(self) -> str:
        """The last answer."""
        self._require("output")
        return next((event.text for event in reversed(self._trace.of("answer"))), "")

    @property
    def calls(self) -> list[CallMade]:
        """Every call that was tried, a denied one too."""
        self._require("calls")
        tried = [event for event in self._trace.events if event.type in ("tool", "denied") and event.data is not None]
        return [CallMade(event.name, event.data) for event in tried]

    @property
    def arguments(self) -> dict[str, dict[str, Any]]:
        """What each skill was last started with."""
        self._require("arguments")
        return {event.name: event.data for event in self._trace.of("arguments")}

    def shows(self, part: str) -> bool:
        """Whether the trial went far enough to tell its `output`, `calls` or `arguments`."""
        trace = self._trace
        if trace.of("unavailable"):
            return False
        if trace.depth == "answer":
            return part == "output" or (part == "arguments" and bool(trace.of("arguments")))
        return trace.depth in ("calls", "tools") or (trace.depth == "no skills" and bool(trace.of("answer")))

    def _require(self, part: str) -> None:
        if self.shows(part):
            return
        if blocked := self._trace.of("unavailable"):
            raise InputError(f"`{part}` was not measured: {blocked[0].text}")
        stopped = self._trace.depth in ("pick", "no skills")
        remedy = "Pass full=True." if stopped else "Use the agent router, or an agent that returns its messages."
        raise InputError(f"`{part}` was not measured by the {self.router} router. {remedy}")
