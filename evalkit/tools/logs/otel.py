"""OpenTelemetry spans that follow the GenAI conventions: OTLP JSON, or the flat form that SDKs print."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from msgspec import DecodeError, Raw, Struct, convert
from msgspec import field as key
from msgspec.json import Decoder, decode

from evalkit.tools.logs.request import Request

SOURCE = "otel"

_LOADING_TOOLS = ("load_skill", "activate_skill", "skill", "Skill")
_NAME_ARGUMENTS = ("name", "skill", "skill_name")
_MESSAGES, _SKILL, _RESOURCE = "gen_ai.input.messages", "gen_ai.skill.name", "gen_ai.skill.resource.name"
_TOOL, _ARGUMENTS, _ERROR = "gen_ai.tool.name", "gen_ai.tool.call.arguments", "error.type"
_WANTED = {_MESSAGES, _SKILL, _RESOURCE, _TOOL, _ARGUMENTS, _ERROR}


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


class _Status(Struct):
    code: float | str = 0
    status_code: str = ""


class _Span(Struct):
    attributes: list[_Attribute] | dict[str, Raw] = []
    otlp_trace: str = key(default="", name="traceId")
    trace_id: str = ""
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


@dataclass(slots=True)
class _Trace:
    file: str
    line: int
    asked: dict[str, tuple[str, bool, bool]] = field(default_factory=dict)
    """For each message of the user's: when it was first sent, whether it opens the talk, and whether a call worked."""
    loads: list[tuple[str, str, bool]] = field(default_factory=list)
    """When, which skill, and whether it worked."""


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
        skill, said = _skill_loaded(given), _user_messages(given.get(_MESSAGES))
        if skill or said:
            name = span.otlp_trace or span.trace_id or span.context.trace_id or f"{file}:{line}"
            trace = self._traces.setdefault(name, _Trace(file, line))
            # Nanoseconds, padded, sort as text just as ISO times do.
            start, ok = str(span.otlp_start or span.start_time).zfill(20), _succeeded(span) and _ERROR not in given
            if skill:
                trace.loads.append((start, skill, ok))
            if said:
                first, opening, answered = trace.asked.get(said[-1], (start, True, False))
                trace.asked[said[-1]] = min(first, start), opening and len(said) == 1, answered or ok
        return iter(())

    def end(self, *, intact: bool) -> Iterator[Request]:
        return iter(())

    def finish(self, *, intact: bool) -> Iterator[Request]:
        for name in list(self._traces):
            trace = self._traces.pop(name)
            timed = [("", Request((name, ""), SOURCE, trace.file, trace.line))]
            for query, (start, opening, answered) in sorted(trace.asked.items(), key=lambda item: item[1]):
                request = Request((name, query), SOURCE, trace.file, trace.line, query, opening, answered, intact)
                request.opening &= len(timed) == 1
                timed.append((start, request))
            for when, skill, ok in sorted(trace.loads, key=lambda load: load[0]):
                request = next(request for start, request in reversed(timed) if start <= when)
                request.attempt([skill])
                request.settle([skill], ok)
            yield from (request for _, request in timed)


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


def _skill_loaded(given: dict[str, Any]) -> str:
    """Reading a skill's file or running its script names the skill too, but is no load."""
    names = [] if given.get(_RESOURCE) else [given.get(_SKILL)]
    if given.get(_TOOL) in _LOADING_TOOLS and isinstance(arguments := _structured(given.get(_ARGUMENTS)), dict):
        names += map(arguments.get, _NAME_ARGUMENTS)
    return next((name for name in names if isinstance(name, str) and name), "")


def _user_messages(value: Any) -> list[str]:
    said = []
    for message in convert(_structured(value) or [], list[_Message]):
        content = message.parts or message.content or []
        parts = [_Part("text", content)] if isinstance(content, str) else content
        text = "\n".join(str(part.content or part.text or "") for part in parts if part.type == "text").strip()
        if message.role == "user" and text:
            said.append(text)
    return said
