"""OpenTelemetry spans that follow the GenAI conventions: OTLP JSON, or the flat form that SDKs print."""

import re
import sys
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from msgspec import DecodeError, Raw, Struct, convert
from msgspec import field as key
from msgspec.json import Decoder, decode

from evalkit.tools.logs.request import Request, is_injected, without_additions

SOURCE = "otel"

_LOADING_TOOLS = ("load_skill", "activate_skill", "skill", "Skill")
_NAME_ARGUMENTS = ("name", "skill", "skill_name")
_MESSAGES, _SKILL, _RESOURCE = "gen_ai.input.messages", "gen_ai.skill.name", "gen_ai.skill.resource.name"
_TOOL, _ARGUMENTS, _ERROR = "gen_ai.tool.name", "gen_ai.tool.call.arguments", "error.type"
_OPERATION, _ENDINGS, _PROGRAM = "gen_ai.operation.name", "gen_ai.response.finish_reasons", "process.executable.name"
_REPLIES, _CONVERSATION = "gen_ai.output.messages", "gen_ai.conversation.id"
_WANTED = {_MESSAGES, _SKILL, _RESOURCE, _TOOL, _ARGUMENTS, _ERROR, _OPERATION, _ENDINGS, _PROGRAM}
_WANTED |= {_REPLIES, _CONVERSATION}
_WITHIN_A_SKILL = re.compile("script|resource", re.IGNORECASE)
_READING_TOOL = re.compile("read|view|open", re.IGNORECASE)
_MAY_LOAD = re.compile("skill|capabilit|read|view|open|file|bash|shell|exec|command|terminal", re.IGNORECASE)
"""Tools through which some agent loads skills. Without their arguments, nothing shows whether they did."""
_SKILL_FILE = re.compile(r"(?<![\w.-])([\w.-]+)[/\\]+SKILL\.md")
_CUT_SHORT = re.compile("length|max_tokens|filter|error|cancel", re.IGNORECASE)
_DEEPEST = 64


class _Attribute(Struct):
    key: str
    value: Raw = Raw(b"{}")


class _Attributes(Struct):
    values: list[_Attribute] = []


class _Values(Struct):
    values: list[Raw] = []


class _Value(Struct, rename="camel"):
    string_value: str | None = None
    array_value: _Values | None = None
    kvlist_value: _Attributes | None = None


class _Context(Struct):
    trace_id: str = ""
    span_id: str = ""


class _Status(Struct):
    code: float | str = 0
    status_code: str = ""


class _Span(Struct):
    attributes: list[_Attribute] | dict[str, Raw] = []
    otlp_trace: str = key(default="", name="traceId")
    trace_id: str = ""
    name: str = ""
    otlp_span: str = key(default="", name="spanId")
    otlp_parent: str | None = key(default=None, name="parentSpanId")
    span_id: str = ""
    parent_id: str | None = None
    parent_span_id: str | None = None
    context: _Context = key(default_factory=_Context)
    otlp_start: int | str = key(default="", name="startTimeUnixNano")
    start_time: int | float | str = ""
    status: _Status | str = ""


class _Part(Struct):
    type: str = ""
    content: Any = None
    text: Any = None
    name: Any = None


class _Message(Struct):
    role: str = ""
    parts: list[_Part] = []
    content: str | list[_Part] | None = None
    finish_reason: Any = None


_span, _value = Decoder(_Span).decode, Decoder(_Value).decode


class _Asked(NamedTuple):
    start: str
    query: str
    opening: bool
    span: str
    by_agent: bool
    """It is the input of an agent as a whole, not of one call to a model."""


@dataclass(slots=True)
class _Trace:
    file: str
    line: int
    asked: list[_Asked] = field(default_factory=list)
    loads: list[tuple[str, str, bool]] = field(default_factory=list)
    """When, which skill, and whether it worked. The skill is "" if the span does not show it."""
    parents: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each span: its parent, and its operation."""
    conversation: str = ""
    called: set[str] = field(default_factory=set)
    """The tools that a model asked for, with "" for one whose name is not shown."""
    shown: set[str] = field(default_factory=set)
    """The tools that have spans."""
    shows_endings: bool = False
    """It records how a model's replies ended, so a call of a tool would show."""
    cut_short: bool = False

    def note_reply(self, given: dict[str, Any], ok: bool) -> None:
        replies = _messages(given.get(_REPLIES))
        endings = " ".join(str(each) for each in (given.get(_ENDINGS), *(r.finish_reason for r in replies)) if each)
        self.called |= {str(part.name or "") for r in replies for part in r.parts if part.type == "tool_call"}
        self.called |= {""} if "tool" in endings else set()
        self.shows_endings |= bool(endings)
        self.cut_short |= not ok or bool(_CUT_SHORT.search(endings))

    def hides_tools(self, others_show_tools: bool) -> bool:
        """Whether a tool through which a skill loads may have run with no span."""
        if self.shown:
            return any(_MAY_LOAD.search(tool) for tool in self.called - self.shown)
        return bool(self.called) or not (self.shows_endings or others_show_tools)

    def is_a_subagents(self, span: str) -> bool:
        """Whether the span lies within a tool call, or within an agent that another agent started."""
        operations: list[str] = []
        while span in self.parents and len(operations) < _DEEPEST:
            span, operation = self.parents[span]
            operations.append(operation)
        return "execute_tool" in operations or operations.count("invoke_agent") > 1


class Spans:
    """Spans arrive in any order and a trace may be split between files, so requests come only from `finish`."""

    def __init__(self) -> None:
        self._traces: dict[str, _Trace] = {}

    def read(self, record: Raw, file: str, line: int) -> Iterator[Request]:
        span = _span(record)
        if isinstance(span.attributes, dict):
            given = {name: decode(value) for name, value in span.attributes.items() if name in _WANTED}
        else:
            given = {each.key: _plain(each.value) for each in span.attributes if each.key in _WANTED}
        name = span.otlp_trace or span.trace_id or span.context.trace_id or f"{file}:{line}"
        trace = self._traces.get(name) or self._traces.setdefault(name, _Trace(file, line))
        first_word, _, rest = span.name.partition(" ")
        operation = sys.intern(str(given.get(_OPERATION) or ("execute_tool" if _TOOL in given else first_word)))
        if own := span.otlp_span or span.span_id or span.context.span_id:
            trace.parents[own] = span.otlp_parent or span.parent_id or span.parent_span_id or "", operation
        is_tool = operation == "execute_tool"
        # Nanoseconds, padded, sort as text just as ISO times do.
        start, ok = str(span.otlp_start or span.start_time).zfill(20), _succeeded(span) and _ERROR not in given
        tool = str(given.get(_TOOL) or (rest.partition(" ")[0] if is_tool else ""))
        if is_tool or _SKILL in given:
            trace.shown.add(tool)
        else:
            trace.note_reply(given, ok)
        if (skill := _skill_loaded(given, tool)) is not None:
            trace.loads.append((start, skill, ok))
        trace.conversation = trace.conversation or str(given.get(_CONVERSATION) or "")
        messages = [message for message in _messages(given.get(_MESSAGES)) if message.role != "system"]
        if typed := [(at, text) for at, message in enumerate(messages) if (text := _typed(message))]:
            at, query = typed[-1]
            opening = len(typed) == 1 and all(message.role != "assistant" for message in messages[:at])
            trace.called |= {""} if any(message.role == "tool" for message in messages[at:]) else set()
            trace.asked.append(_Asked(start, sys.intern(query), opening, own, operation == "invoke_agent"))
        return iter(())

    def end(self, *, intact: bool) -> Iterator[Request]:
        return iter(())

    def finish(self, *, intact: bool) -> Iterator[Request]:
        shows_tools = any(trace.shown for trace in self._traces.values())
        began: dict[str, str] = {}
        """When each conversation did. Where a server keeps the history, a later message looks like a first."""
        for trace in self._traces.values():
            if trace.conversation and trace.asked:
                first = min(trace.asked).start
                began[trace.conversation] = min(first, began.get(trace.conversation, first))
        for name in list(self._traces):
            trace = self._traces.pop(name)
            timed = _requests(name, trace)
            for start, request in timed:
                request.intact &= intact
                request.opening &= began.get(trace.conversation, start) == start
                request.opaque = trace.hides_tools(shows_tools) and not trace.loads
            timed.insert(0, ("", Request((name, ""), SOURCE, trace.file, trace.line)))
            starts = [start for start, _ in timed]
            for when, skill, ok in sorted(trace.loads, key=lambda load: load[0]):
                request = timed[bisect_right(starts, when) - 1][1]
                request.opaque |= not (skill or request.loads)
                request.attempt(filter(None, [skill]))
                request.settle(filter(None, [skill]), ok)
            yield from (request for _, request in timed)


def _requests(name: str, trace: _Trace) -> list[tuple[str, Request]]:
    """Each message with the time when it was first sent. One that no user wrote is a request that has no query."""
    found: dict[str, tuple[str, Request]] = {}
    for asked in sorted(trace.asked):
        if asked.query not in found:
            request = Request((name, asked.query), SOURCE, trace.file, trace.line, answered=not trace.cut_short)
            request.opening = True
            found[asked.query] = asked.start, request
        request = found[asked.query][1]
        request.opening &= asked.opening
        request.query = request.query if trace.is_a_subagents(asked.span) else asked.query
    timed = list(found.values())
    # A trace has one first message. Any other is for a guard, a title or the next agent.
    if len(firsts := [request for _, request in timed if request.opening and request.query]) > 1:
        users = next((asked.query for asked in sorted(trace.asked) if asked.by_agent), "")
        for request in firsts:
            request.query = users if request.query == users else ""
    for (_, earlier), (_, later) in pairwise(timed):
        # What loads after a later message has begun may still be for this one.
        earlier.answered, later.opening = False, later.opening and not earlier.query
        later.follow(earlier)
    return timed


def _succeeded(span: _Span) -> bool:
    status = span.status if isinstance(span.status, str) else span.status.status_code or span.status.code
    return status not in (2, "ERROR", "STATUS_CODE_ERROR")


def _plain(raw: Raw) -> Any:
    value = _value(raw)
    if value.array_value:
        return [_plain(each) for each in value.array_value.values]
    if value.kvlist_value:
        return {each.key: _plain(each.value) for each in value.kvlist_value.values}
    return value.string_value


def _structured(value: Any) -> Any:
    """An SDK without structured attributes writes JSON text, which its length limit may have cut short."""
    with suppress(DecodeError):
        return decode(value) if isinstance(value, str) else value
    return None


def _skill_loaded(given: dict[str, Any], tool: str) -> str | None:
    """The skill that a span loads, None if it loads none, or "" if it leaves open whether one has loaded."""
    named, arguments = given.get(_SKILL), _structured(given.get(_ARGUMENTS))
    if named and isinstance(named, str):
        # Reading a skill's file or running its script names the skill too.
        return "" if given.get(_RESOURCE) or _PROGRAM in given or _WITHIN_A_SKILL.search(tool) else named
    if tool in _LOADING_TOOLS:
        names = map(arguments.get, _NAME_ARGUMENTS) if isinstance(arguments, dict) else ()
        return next((name for name in names if isinstance(name, str) and name), "")
    if tool and (file := _SKILL_FILE.search(str(arguments))):
        return file[1] if _READING_TOOL.search(tool) else ""
    hidden = arguments is None or re.search("skill|capabilit", tool, re.IGNORECASE)
    return "" if hidden and _MAY_LOAD.search(tool) and not tool.startswith("list") else None


def _messages(value: Any) -> list[_Message]:
    return convert(_structured(value) or [], list[_Message]) if value else []


def _typed(message: _Message) -> str:
    """What a user wrote in it, if anything."""
    content = (message.parts or message.content or []) if message.role == "user" else []
    parts = [_Part("text", content)] if isinstance(content, str) else content
    text = without_additions("\n".join(str(part.content or part.text or "") for part in parts if part.type == "text"))
    return "" if is_injected(text) else text
