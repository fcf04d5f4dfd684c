"""Messages in OpenAI's chat shape, as an agent returns them. A `ValueError` says how they are not."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import Struct

from evalkit.core.usage import Usage

Json = dict[str, Any]

_FAILURE = re.compile(r'\s*(Error\b|ERROR\b|error:|\{\s*"error"\s*:\s*["{])')
_USAGE_NAMES = {
    "input": ("prompt_tokens", "input_tokens", "inputTokens"),
    "output": ("completion_tokens", "output_tokens", "outputTokens"),
    "cached": ("cached_tokens", "cache_read", "cache_read_tokens", "cache_read_input_tokens"),
    "cache_write": ("cache_write_tokens", "cache_creation", "cache_creation_input_tokens"),
    "reasoning": ("reasoning_tokens", "reasoning"),
}


class Function(Struct):
    name: str
    arguments: str | Json | None = None

    @property
    def written(self) -> str:
        """The arguments as text, which may not be JSON."""
        given = self.arguments or {}
        return given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)


class ToolCall(Struct):
    function: Function
    id: str | None = None


class Part(Struct):
    type: str
    text: str | None = None


class ChatMessage(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Part | str] | None = None
    tool_calls: list[ToolCall] | None = None
    tool_call_id: str | None = None
    refusal: str | None = None
    usage: Json | None = None
    model: str | None = None
    status: Any = None
    is_error: Any = None
    tool_call_error: Any = None
    function_call: Any = None
    toolCalls: Any = None

    def __post_init__(self) -> None:
        """A call in another shape would go unseen, and `never_calls` would pass."""
        parts = [part.type for part in self._parts if isinstance(part, Part) and re.search("tool|call", part.type)]
        keys = [key for key in ("function_call", "toolCalls") if getattr(self, key)]
        if (others := parts + keys) and not self.tool_calls and self.role != "tool":
            raise ValueError(f"a call belongs in `tool_calls` and its result in a tool message, not in {others[0]!r}")
        if self.tool_calls and self.role != "assistant":
            raise ValueError(f"a {self.role} message cannot have `tool_calls`")

    @property
    def _parts(self) -> list[Part | str]:
        return self.content if isinstance(self.content, list) else [self.content or ""]

    @property
    def text(self) -> str:
        """Without reasoning and pictures."""
        return "".join(
            part if isinstance(part, str) else part.text or ""
            for part in self._parts
            if isinstance(part, str) or part.type in ("text", "input_text", "output_text")
        )

    @property
    def failed(self) -> bool:
        """For a tool's result. OpenAI's shape has no such flag, so frameworks add their own, or say it in words."""
        return bool(self.status == "error" or self.is_error or self.tool_call_error or _FAILURE.match(self.text))


@dataclass
class Step:
    """One call of the model: what it said, and the result of each of its tool calls that has one."""

    said: ChatMessage
    results: dict[int, ChatMessage] = field(default_factory=dict)
    """By the place of the call in `said.tool_calls`."""


def first_new(returned: list[ChatMessage], given: list[ChatMessage]) -> int:
    """Where this turn starts. An agent may return the conversation that it was given, ahead of its own messages.

    The last user message would not do as the mark, as agents add user messages of their own.
    """
    opening = next((message for message in returned if message.role not in ("system", "developer")), None)
    if opening is None or opening.role != "user":
        return 0

    def places_of_the_query(messages: list[ChatMessage]) -> list[int]:
        query = given[-1].text.strip()
        return [at for at, message in enumerate(messages) if message.role == "user" and message.text.strip() == query]

    if echoes := places_of_the_query(returned)[: len(places_of_the_query(given))]:
        # A query may have been asked before. This turn's comes after the last answer, if that was returned at all.
        before = [(message.role, message.text) for message in given[-2:-1]]
        after_it = [at for at in echoes if at and [(returned[at - 1].role, returned[at - 1].text)] == before]
        return (after_it[-1] if after_it else echoes[0]) + 1
    if any(message.role == "assistant" for message in given):
        raise ValueError("the user's last message is not among them, so this turn cannot be told from earlier ones")
    return next(at for at, message in enumerate(returned) if message is opening) + 1


def steps_of(messages: list[ChatMessage]) -> tuple[list[Step], set[int]]:
    """The steps, and the places of a subagent's messages: those that stand between a call and its result."""
    steps: dict[int, Step] = {}
    waiting: dict[str | None, list[tuple[int, int]]] = defaultdict(list)
    answered_at: dict[int, int] = {}
    caller: dict[int, int] = {}
    for at, message in enumerate(messages):
        if message.role == "assistant":
            steps[at] = Step(message)
            # Ids may repeat or be missing. A result then goes to the latest message's first call that lacks one.
            for place, call in reversed(list(enumerate(message.tool_calls or []))):
                waiting[call.id].append((at, place))
        elif message.role == "tool":
            if not waiting[message.tool_call_id]:
                raise ValueError(f"a tool message answers the call {message.tool_call_id!r}, which no message makes")
            caller[at], place = waiting[message.tool_call_id].pop()
            steps[caller[at]].results[place] = message
            answered_at[caller[at]] = at

    nested, open_until = set[int](), 0
    for at in range(len(messages)):
        if caller[at] in nested if at in caller else at < open_until:
            nested.add(at)
        open_until = max(open_until, answered_at.get(at, 0))
    return list(steps.values()), nested


def usage_of(reported: Json | None) -> Usage | None:
    """Token counts as OpenAI, Anthropic or a framework names them. None if there are none, or all are 0."""
    flat = dict(reported or {})
    for key, details in (reported or {}).items():
        if key.endswith("details") and isinstance(details, dict):
            flat = details | flat
    counts = {}
    for kind, names in _USAGE_NAMES.items():
        name = next((name for name in names if flat.get(name) is not None), "")
        counts[kind] = flat.get(name, 0)
        if type(counts[kind]) is not int or counts[kind] < 0:
            raise ValueError(f"`{name}` is not a count of tokens")
    if "cache_read_input_tokens" in flat and "prompt_tokens" not in flat:
        counts["input"] += counts["cached"] + counts["cache_write"]  # Anthropic counts them apart
    return Usage(**counts) if counts["input"] or counts["output"] else None
