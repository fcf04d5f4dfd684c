"""Claude Code's transcripts, and its `stream-json` output."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec import Raw, Struct
from msgspec import field as key
from msgspec.json import Decoder

from evalkit.tools.logs.request import Request

SOURCE = "claude-code"
TYPES = ("user", "assistant", "attachment")

_COMMAND = re.compile(r"<command-name>/?([^<\s]{1,200})</command-name>")
_ADDED = re.compile(r"<(system-reminder|ide_opened_file|ide_selection)>.*?(?:</\1>|\Z)", re.DOTALL)
_NOT_TYPED = ("<local-command-", "<bash-", "<task-notification>", "<teammate-message", "<cross-session-message")
_INTERRUPTED = "[Request interrupted by user"


class _Block(Struct):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Raw = Raw(b"{}")
    tool_use_id: str = ""
    is_error: bool | None = None


class _Message(Struct):
    content: str | list[_Block] = ""


class _Origin(Struct):
    kind: str = "human"


class _Attachment(Struct, rename="camel"):
    type: str = ""
    prompt: Raw = Raw(b'""')
    command_mode: str | None = None
    origin: _Origin | str | None = None
    is_meta: bool | None = None
    names: Raw = Raw(b"null")
    is_initial: bool = True


class _Line(Struct, rename="camel"):
    type: str
    uuid: str | None = None
    session_id: str | None = None
    stream_id: str | None = key(default=None, name="session_id")
    parent: str | None = key(default=None, name="parent_tool_use_id")
    agent_id: str | None = None
    origin: _Origin | str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_synthetic: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    message: _Message = key(default_factory=_Message)
    attachment: _Attachment | None = None


class _SkillCall(Struct):
    skill: str = ""
    command: str = ""
    """The argument's name in early versions."""


_line, _skill_call = Decoder(_Line).decode, Decoder(_SkillCall).decode
_content = Decoder(str | list[_Block]).decode
_names = Decoder(frozenset[str] | None).decode


@dataclass(slots=True)
class _Conversation:
    request: Request
    begun: bool = False
    calls: dict[str, str] = field(default_factory=dict)
    """The skill of each call that awaits its result."""


class ClaudeCode:
    def __init__(self) -> None:
        self._open: dict[tuple[str | None, ...], _Conversation] = {}
        self._damaged = False

    def read(self, record: Raw, file: str, line: int) -> Iterator[Request]:
        entry = _line(record)
        subagent = entry.parent or entry.agent_id or ("subagent" if entry.is_sidechain else None)
        which, identity = (entry.session_id or entry.stream_id, subagent), entry.uuid or (file, line)
        if not (talk := self._open.get(which)):
            talk = self._open[which] = _Conversation(Request(identity, SOURCE, file, line), self._damaged)
        blocks = _blocks(entry.message.content)
        if entry.attachment and _is_typed_mid_turn(entry.attachment):
            # The agent now has two things to do, so the earlier one's loads may come too late to be seen as its own.
            talk.request.intact, talk.begun = False, True
            yield from _hear(
                talk, _blocks(_content(entry.attachment.prompt)), Request(identity, SOURCE, file, line), not subagent
            )
        elif entry.attachment:
            _note_listing(talk.request, entry.attachment)
        elif entry.type == "assistant":
            _note_reply(talk, blocks, failed=bool(entry.is_api_error_message))
        elif results := [block for block in blocks if block.type == "tool_result"]:
            for block in results:
                if name := talk.calls.pop(block.tool_use_id, ""):
                    talk.request.settle([name], ok=not block.is_error)
        elif entry.is_compact_summary:
            talk.begun = True
        elif entry.type == "user" and not (entry.is_meta or entry.is_synthetic):
            by_user = not subagent and _is_human(entry.origin)
            yield from _hear(talk, blocks, Request(identity, SOURCE, file, line), by_user)

    def end(self, *, intact: bool) -> Iterator[Request]:
        talks, self._open, self._damaged = self._open, {}, not intact
        for talk in talks.values():
            talk.request.intact &= intact
            yield talk.request


def _blocks(content: str | list[_Block]) -> list[_Block]:
    return [_Block("text", content)] if isinstance(content, str) else content


def _is_human(origin: _Origin | str | None) -> bool:
    return (origin.kind if isinstance(origin, _Origin) else origin) in (None, "human")


def _is_typed_mid_turn(attachment: _Attachment) -> bool:
    """Notices of finished tasks and other agents' messages wait in the same queue."""
    is_prompt = attachment.type == "queued_command" and attachment.command_mode in (None, "prompt")
    return is_prompt and not attachment.is_meta and _is_human(attachment.origin)


def _hear(talk: _Conversation, blocks: list[_Block], request: Request, by_user: bool) -> Iterator[Request]:
    """Let a message end the open request and begin `request`."""
    text = "\n".join(block.text for block in blocks if block.type == "text")
    if text.startswith(_INTERRUPTED):
        talk.request.intact = False
    elif (text := _ADDED.sub("", text).strip()) or any(block.type != "text" for block in blocks):
        yield talk.request
        request.opening, request.listed = not talk.begun, talk.request.listed
        if text.startswith("<command-") and (command := _COMMAND.search(text)):
            request.loads[command[1]] = "named"
        elif by_user and not text.startswith(_NOT_TYPED):
            request.query = text
        talk.request = request


def _note_listing(request: Request, attachment: _Attachment) -> None:
    if attachment.type == "skill_listing" and (names := _names(attachment.names)) is not None:
        if attachment.is_initial:
            request.listed = names
        elif request.listed is not None:
            request.listed |= names


def _note_reply(talk: _Conversation, blocks: list[_Block], failed: bool) -> None:
    talk.begun = talk.request.answered = True
    talk.request.intact &= not failed
    for block in blocks:
        if block.type == "tool_use" and block.name == "Skill":
            call = _skill_call(block.input)
            if name := (call.skill or call.command).strip().removeprefix("/"):
                talk.calls[block.id] = name
                talk.request.attempt([name])
