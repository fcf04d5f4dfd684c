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

from evalkit.tools.logs.request import Request

SOURCE = "otel"

_LOADING_TOOLS = ("load_skill", "activate_skill", "skill", "Skill")
_NAME_ARGUMENTS = ("name", "skill", "skill_name")
_MESSAGES, _SKILL, _RESOURCE = "gen_ai.input.messages", "gen_ai.skill.name", "gen_ai.skill.resource.name"
_TOOL, _ARGUMENTS, _ERROR = "gen_ai.tool.name", "gen_ai.tool.call.arguments", "error.type"
_OPERATION, _ENDINGS, _PROGRAM = "gen_ai.operation.name", "gen_ai.response.finish_reasons", "process.executable.name"
_WANTED = {_MESSAGES, _SKILL, _RESOURCE, _TOOL, _ARGUMENTS, _ERROR, _OPERATION, _ENDINGS, _PROGRAM}
_WITHIN_A_SKILL = re.compile("script|resource", re.IGNORECASE)
_READING_TOOL = re.compile("read|view|open", re.IGNORECASE)
_MAY_LOAD = re.compile("skill|capabilit|read|view|open|file|bash|shell|exec|command|terminal", re.IGNORECASE)
"""Tools through which some agent loads skills. Without their arguments, nothing shows whether they did."""
_SKILL_FILE = re.compile(r"(?<![\w.-])([\w.-]+)[/\\]+SKILL\.md")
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


class _Message(Struct):
    role: str = ""
    parts: list[_Part] = []
    content: str | list[_Part] | None = None


_span, _value = Decoder(_Span).decode, Decoder(_Value).decode


class _Asked(NamedTuple):
    start: str
    query: str
    opening: bool
    answered: bool
    span: str


@dataclass(slots=True)
class _Trace:
    file: str
    line: int
    asked: list[_Asked] = field(default_factory=list)
    loads: list[tuple[str, str, bool]] = field(default_factory=list)
    """When, which skill, and whether it worked. The skill is "" if the span does not show it."""
    parents: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each span: its parent, and its operation."""
    called_tools: bool = False
    shows_tools: bool = False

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
        trace.shows_tools |= is_tool or _SKILL in given
        trace.called_tools |= "tool" in str(given.get(_ENDINGS))
        # Nanoseconds, padded, sort as text just as ISO times do.
        start, ok = str(span.otlp_start or span.start_time).zfill(20), _succeeded(span) and _ERROR not in given
        tool = str(given.get(_TOOL) or (rest.partition(" ")[0] if is_tool else ""))
        if (skill := _skill_loaded(given, tool)) is not None:
            trace.loads.append((start, skill, ok))
        if said := _user_messages(given.get(_MESSAGES)):
            trace.asked.append(_Asked(start, sys.intern(said[-1]), len(said) == 1, ok, own))
        return iter(())

    def end(self, *, intact: bool) -> Iterator[Request]:
        return iter(())

    def finish(self, *, intact: bool) -> Iterator[Request]:
        for name in list(self._traces):
            trace = self._traces.pop(name)
            timed = [("", Request((name, ""), SOURCE, trace.file, trace.line)), *_requests(name, trace, intact)]
            starts = [start for start, _ in timed]
            for when, skill, ok in sorted(trace.loads, key=lambda load: load[0]):
                request = timed[bisect_right(starts, when) - 1][1]
                request.opaque |= not (skill or request.loads)
                request.attempt(filter(None, [skill]))
                request.settle(filter(None, [skill]), ok)
            yield from (request for _, request in timed)


def _requests(name: str, trace: _Trace, intact: bool) -> list[tuple[str, Request]]:
    """Each message with the time when it was first sent. A subagent's brief is a request that has no query."""
    found: dict[str, tuple[str, Request]] = {}
    for asked in sorted(trace.asked):
        if asked.query not in found:
            request = Request((name, asked.query), SOURCE, trace.file, trace.line, opening=not found, intact=intact)
            request.opaque = trace.called_tools and not trace.shows_tools
            found[asked.query] = asked.start, request
        request = found[asked.query][1]
        request.opening &= asked.opening
        request.answered |= asked.answered
        request.query = request.query if trace.is_a_subagents(asked.span) else asked.query
    timed = list(found.values())
    for (_, earlier), (_, later) in pairwise(timed):
        # What the agent loads after its subagent has begun cannot be told from what the subagent loads.
        earlier.intact &= bool(later.query)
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


def _user_messages(value: Any) -> list[str]:
    said = []
    for message in convert(_structured(value) or [], list[_Message]):
        content = message.parts or message.content or []
        parts = [_Part("text", content)] if isinstance(content, str) else content
        text = "\n".join(str(part.content or part.text or "") for part in parts if part.type == "text").strip()
        if message.role == "user" and text:
            said.append(text)
    return said
