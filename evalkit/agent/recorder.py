"""Write down what happens in a trial, and count its tokens."""

from functools import lru_cache
from typing import Any

from evalkit.core.catalogue import estimate_tokens, listing
from evalkit.core.messages import Reply, Request
from evalkit.core.skill import Library
from evalkit.core.trace import Event, EventType, Trace
from evalkit.core.usage import Usage
from evalkit.models.faults import prompt_tokens

_PROMPT_OVERHEAD = 120


@lru_cache(maxsize=8)
def likely_prompt(library: Library) -> int:
    """The tokens of a system message that lists the library, by rule of thumb."""
    return estimate_tokens(listing(library)) + _PROMPT_OVERHEAD


class Recorder:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.turn = 0
        self.actor = ""
        """The key of the skill in effect."""
        self.catalogue_size = 0
        self.body_size = 0
        """Estimated tokens of listing and of bodies in the prompt so far, for splitting the reported usage."""
        self._offered = ""

    def note(self, kind: EventType, **details: Any) -> Event:
        event = Event(type=kind, turn=self.turn, actor=self.actor, **details)
        self.trace.events.append(event)
        return event

    def this_turn(self, kind: EventType) -> list[Event]:
        return [event for event in self.trace.of(kind) if event.turn == self.turn]

    def offer(self, text: str, tools: list[str] | None = None) -> None:
        """What the router was shown of the library. A conversation notes it once."""
        if text != self._offered:
            self._offered = text
            self.note("offer", text=text, data=tools)

    def reply(self, request: Request, reply: Reply) -> None:
        if reply.ending == "too long":
            self.note("too long", text=reply.text, seconds=reply.seconds)
            return
        share = reply.usage.input / max(1, prompt_tokens(request), self.catalogue_size + self.body_size)
        usage = reply.usage + Usage(catalogue=int(self.catalogue_size * share), body=int(self.body_size * share))
        calls = [{"name": call.name, "arguments": call.arguments} for call in reply.calls] or None
        self.note("reply", name=reply.model, text=reply.text, data=calls, usage=usage, seconds=reply.seconds)
