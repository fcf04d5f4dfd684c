"""A trace: all that happened in one trial, and enough to score it again with no model."""

from typing import Any, Literal

from msgspec import field

from evalkit._util.shapes import Data
from evalkit.core.usage import Usage

EventType = Literal[
    "offer",  # text: the system message; data: the tools' names
    "user",  # text: a user message, an oversized one in its described form
    "ranking",  # data: [name, score] for a retrieval router's top ten
    "runners-up",  # data: the other skills that a retrieval router found good enough to load, best first
    "reply",  # one model call. text, data: its tool calls, usage, seconds; name: the served model
    "load",  # name: the skill; text: its body, if it was shown; not ok: there is no such skill
    "invalid",  # a call that could not be understood. name: the tool; text: why
    "answer",  # text: the final output; not ok: it was cut off, or never came
    "conflict",  # name: a skill that did not load, as one of its group outranks it
    "shortlist",  # data: the skills that the retriever offered
    "arguments",  # name: the skill; data: what the model filled in; not ok: text says how it breaks the schema
    "tool",  # name, data: the call; text: its result; not ok: it failed
    "denied",  # name, data: the call; text: the action that `actor` may not take
    "unavailable",  # text: what this profile could not do, which leaves the task unmeasured
    "output",  # name: `actor`, if this turn used it; not ok: text says how the answer breaks its output schema
    "retry",  # text: the message that asked again for a valid answer
    "files",  # data: each file that differs from the case's, with its text, or null if it is gone
    "judge",  # name: its model; data: its verdicts and cost
    "too long",  # the server refused the prompt for its length
]


class Event(Data):
    type: EventType
    turn: int = 0
    """Which of the user's messages it follows, from 0."""
    actor: str = ""
    """The skill in effect, if any."""
    parent: str = ""
    """For a load: the skill whose body asked for it."""
    name: str = ""
    text: str = ""
    data: Any = None
    ok: bool = True
    usage: Usage | None = None
    seconds: float | None = None
    skill: str = ""
    """For a load: the skill's version and content hash, as `version#hash`."""
    rules: list[str] = field(default_factory=list)
    """For a tool call: the permissions that it used."""
    ref: str = ""
    """On disk only: the name under which a long `text` is stored once."""


Depth = Literal["pick", "ranked", "routing", "answer", "calls", "tools", "no skills"]

TraceKey = tuple[str, str, int]


class Trace(Data):
    case: str
    library: str = ""
    """The hash of the library that it ran against."""
    trial: int = 0
    depth: Depth = "routing"
    """How far the router goes, which decides the checks that apply.

    "pick" stops at the first pick; "ranked" gives skills but no order; "routing" gives every load;
    "answer" adds the output; "tools" adds arguments, calls and files; "no skills" is "tools" without routing.
    "calls" is "tools" as the user's own agent reports it: no permission is audited, and a turn's files are known
    only if it has a "files" event.
    """
    events: list[Event] = field(default_factory=list)
    error: str = ""
    seconds: float = 0.0

    @property
    def key(self) -> TraceKey:
        return self.case, self.library, self.trial

    def of(self, kind: EventType) -> list[Event]:
        return [event for event in self.events if event.type == kind]

    @property
    def usage(self) -> Usage:
        return sum((event.usage for event in self.events if event.usage and event.type == "reply"), Usage())

    @property
    def latency(self) -> float:
        """The model's own time where there was one, so that neither a queue nor the cache shows in it."""
        times = [event.seconds for event in self.events if event.seconds is not None and event.type != "judge"]
        return sum(times) if times else self.seconds

    @property
    def reached(self) -> list[str]:
        """The skills whose bodies could have affected it."""
        return sorted({event.name for event in self.of("load") if event.ok and event.text})

    @property
    def ranking(self) -> list[str]:
        return [name for event in self.of("ranking")[:1] for name, _ in event.data or ()]
