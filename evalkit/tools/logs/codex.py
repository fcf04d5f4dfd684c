"""Codex's rollout files, and the output of `codex exec --json`. A load is a shell command that reads a SKILL.md."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import DecodeError, Raw, Struct, field
from msgspec.json import Decoder, decode, encode

from evalkit.routers.hosts.shell import READ
from evalkit.tools.logs.request import Request, is_injected

SOURCE = "codex"
TYPES = ("session_meta", "response_item", "event_msg", "thread.started", "turn.started", "item.completed")

_SKILL_FILE = re.compile(
    # A plugin lies at plugins/NAME, or once installed at plugins/cache/MARKETPLACE/NAME/VERSION.
    r"(?:\bplugins/(?:cache/[^/\s]+/([^/\s]+)/[^/\s]+|([^/\s]+))/skills/|(?<![^/\s\"']))([^/\s\"'*?$]+)/SKILL\.md"
)
_FOLDER = re.compile(r"(?:\bcd +|\"workdir\": ?)\\?[\"']?([^\s;&|\"']{1,500})")
_BARE = re.compile(r"(?<![^\s\"'])(?:\./)?(?=SKILL\.md)")
_INJECTED_SKILL = re.compile(r"<skill>\s*<name>([^<]{1,200})</name>")
_INJECTED = re.compile(r"</?image\b|<([a-z_ ]{4,40})>.*</\1>\Z", re.DOTALL)
_OTHER_USE = re.compile(rb"SKILL\.md|skills[/\\]+[^/\\\s]+[/\\]+scripts[/\\]")
_EDITED_SKILL = re.compile(rb"\*\*\* (?:Update|Add) File: [^\\\n]*SKILL\.md")
_EXIT_CODE = re.compile(rb'(?:exited with code|Exit code:|exit_code\\*":) ?(-?\d{1,9})')
_AFTER_EDITOR_CONTEXT = "## My request for Codex:"
_NOTHING = Raw(b"null")


class _Part(Struct):
    type: str = ""
    text: str | None = None
    path: str | None = None


class _Item(Struct):
    """The payloads and items of every type share these few fields, which are decoded only where they matter."""

    type: str = ""
    id: str | None = None
    role: str | None = None
    phase: str | None = None
    name: str | None = None
    call_id: str | None = None
    exit_code: int | None = None
    forked_from_id: str | None = None
    source: Raw = _NOTHING
    thread_source: Raw = _NOTHING
    message: Raw = _NOTHING
    content: Raw = _NOTHING
    arguments: Raw = _NOTHING
    input: Raw = _NOTHING
    command: Raw = _NOTHING
    output: Raw = _NOTHING
    parsed_cmd: list[_Part] | None = None
    item: _Item | None = None


class _Line(Struct):
    type: str
    thread_id: str | None = None
    payload: _Item = field(default_factory=_Item)
    item: _Item | None = None


_line, _parts, _text = Decoder(_Line).decode, Decoder(list[_Part] | None).decode, Decoder(str).decode


class Codex:
    def __init__(self) -> None:
        self._request: Request | None = None
        self._session: str | None = None
        self._turn = 0
        self._begun = self._subagent = self._has_acted = False
        self._in_turn = self._turn_ended = False
        """Where the log marks turns: one is under way, and the open request's has ended."""
        self._has_events = False
        """The log has an event for each message that was typed."""
        self._forked_from: set[str | None] = set()
        self._heard_as = ""
        """The type of the record that began the request, until its twin has come."""
        self._calls: dict[str | None, list[str]] = {}

    def read(self, record: Raw, file: str, line: int) -> Iterator[Request]:
        entry = _line(record)
        item = entry.item or entry.payload.item or entry.payload
        if entry.type in ("session_meta", "thread.started"):
            yield from self._open(entry.thread_id or item.id, item)
        elif entry.type == "turn.started":
            yield from self._begin("", file, line)
        elif item.type in ("task_started", "turn_started"):
            self._in_turn = True
        elif item.type in ("user_message", "UserMessage") or item.role == "user":
            yield from self._hear(item, file, line)
        else:
            # Work after the end of a turn is for something other than the last message.
            if not self._request or (self._turn_ended and item.type.endswith("_call")):
                yield from self._begin("", file, line)
            assert self._request
            self._act(self._request, item)

    def _open(self, session: str | None, item: _Item) -> Iterator[Request]:
        """A subagent's file repeats its parent's header and history after its own header, and is still a subagent's."""
        inherited = self._subagent and (session in self._forked_from or self._request is None)
        yield from self.end(intact=True)
        origin = (bytes(item.source) + bytes(item.thread_source)).lower().replace(b"_", b"")
        self._session, self._subagent = session, inherited or b"subagent" in origin
        self._forked_from = {item.forked_from_id} - {None}

    def end(self, *, intact: bool) -> Iterator[Request]:
        if request := self._closed():
            request.intact &= intact
            yield request
        self._request, self._begun = None, not intact
        if intact:
            self._session, self._turn = None, 0
            self._subagent = self._in_turn = self._has_events = False

    def _closed(self) -> Request | None:
        if request := self._request:
            request.answered &= self._turn_ended or not self._in_turn
            if self._has_events and self._heard_as == "message":
                request.query = ""  # It was sent to the model, and never typed.
            self._begun |= bool(request.query)
        return request

    def _begin(self, query: str, file: str, line: int) -> Iterator[Request]:
        earlier = self._closed()
        self._turn += 1
        self._turn_ended, self._has_acted, self._heard_as = False, False, ""
        self._calls.clear()
        key = (self._session, self._turn, query) if self._session else (file, line)
        self._request = Request(key, SOURCE, file, line, "" if self._subagent else query, opening=not self._begun)
        if earlier:
            self._request.follow(earlier)
            yield earlier

    def _hear(self, item: _Item, file: str, line: int) -> Iterator[Request]:
        """A message is logged twice: as sent to the model, among text that Codex adds, and as an event."""
        if item.type == "user_message":
            texts = [_text(item.message).strip()]
        else:
            texts = [part.text.strip() for part in _parts(item.content) or () if part.text]
        typed = "\n".join(text for text in texts if not (is_injected(text) or (item.role and _INJECTED.match(text))))
        query = typed.rpartition(_AFTER_EDITOR_CONTEXT)[2].strip()
        self._has_events |= not item.role
        if query and self._request and self._heard_as not in ("", item.type) and not self._has_acted:
            # The two differ if it had an image. The event is what was typed.
            self._request.query = self._request.query if item.role or self._subagent else query
            self._heard_as = ""
        elif query or not self._request or (self._request.answered and not any(map(_INJECTED_SKILL.match, texts))):
            yield from self._begin(query, file, line)
            self._heard_as = item.type if query else ""
        assert self._request
        for named in filter(None, map(_INJECTED_SKILL.match, texts)):
            self._request.loads[named[1].strip()] = "named"

    def _act(self, request: Request, item: _Item) -> None:
        if item.type in ("task_complete", "turn_complete"):
            self._in_turn, self._turn_ended = False, True
        elif item.type == "turn_aborted":
            request.stopped, self._in_turn = True, False
        elif item.type == "error":
            request.intact = request.answered = False
        elif item.type.endswith("_call_output"):
            if (names := self._calls.pop(item.call_id, [])) and (code := _EXIT_CODE.search(item.output)):
                request.settle(names, ok=not int(code[1]))
        elif item.type.endswith("_call"):
            self._begun, self._has_acted, request.answered = True, True, False
            given = bytes(item.arguments) + bytes(item.input)
            # A skill may be used by a subagent, or through a command that is not known to be a read.
            request.intact &= item.name != "spawn_agent" and not _OTHER_USE.search(given)
            request.opaque |= bool(_EDITED_SKILL.search(given))
        elif item.role == "assistant" or item.type in ("agent_message", "AgentMessage"):
            self._begun, self._has_acted, request.answered = True, True, item.phase != "commentary"
        if names := _skills_read(item):
            self._begun = self._has_acted = True
            request.attempt(names)
            self._calls[item.call_id] = names
            if item.exit_code is not None:
                request.settle(names, ok=not item.exit_code)


def _skills_read(item: _Item) -> list[str]:
    paths = [part.path for part in item.parsed_cmd or () if part.path and part.type == "read"]
    for raw in () if item.name == "apply_patch" else (item.command, item.arguments, item.input):
        if raw is not _NOTHING and b"SKILL.md" in bytes(raw):
            for command in _commands(decode(raw)):
                here = "".join(f"{folder.rstrip('/')}/" for folder in _FOLDER.findall(command)[-1:])
                paths += [_BARE.sub(here.replace("\\", "/"), read) for read in READ.findall(command)]
    found = (each for path in paths for each in _SKILL_FILE.findall(re.sub(r"[/\\]+", "/", path)))
    return [f"{installed or plugin}:{name}".lstrip(":") for installed, plugin, name in found if name.strip(".")]


def _commands(value: Any) -> list[str]:
    """A command is a string or a list of words, and may sit in arguments that are themselves JSON text."""
    text = "\n".join([" ".join(map(str, value)), *map(str, value)]) if isinstance(value, list) else str(value)
    if text[:1] == "{" and "\\u" in text:
        with suppress(DecodeError, RecursionError):
            text = encode(decode(text)).decode()
    return [text.replace('","', " ").replace('", "', " "), text.replace("\\n", "\n")] if text[:1] == "{" else [text]
