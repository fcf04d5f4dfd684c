"""Claude Code's transcripts, and its `stream-json` output."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec import Raw, Struct
from msgspec import field as key
from msgspec.json import Decoder

from evalkit.tools.logs.request import Request, is_injected, without_additions

SOURCE = "claude-code"
TYPES = ("user", "assistant", "attachment")

_COMMAND = re.compile(r"<command-name>/?([^<\s]{1,200})</command-name>")
_DELEGATING_TOOLS = ("Task", "Agent", "SlashCommand")
_RELAYED = re.compile(rb"<system-reminder>(?:\\n|\s)*The user sent ")
"""Some versions put a message that was typed mid-turn into a tool's result."""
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
    model: str | None = None
    stop_reason: str | None = None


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
    source_call: str | None = key(default=None, name="sourceToolUseID")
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
        following = Request(identity, SOURCE, file, line)
        if (attachment := entry.attachment) and attachment.type == "queued_command":
            if attachment.command_mode in (None, "prompt") or talk.request.answered:
                # The agent now has two things to do, and the log does not show which a later load is for.
                talk.request.answered, talk.begun = False, True
                by_user = not subagent and _is_typed(attachment)
                yield from _hear(talk, _blocks(_content(attachment.prompt)), following, by_user)
        elif attachment:
            _note_listing(talk.request, attachment)
        elif entry.type == "assistant":
            _note_reply(talk, entry, blocks)
        elif results := [block for block in blocks if block.type == "tool_result"]:
            for block in results:
                if name := talk.calls.pop(block.tool_use_id, ""):
                    talk.request.settle([name], ok=not block.is_error)
            beside = [block for block in blocks if block.type == "text"]
            yield from _begin(talk, following) if _RELAYED.search(record) else _hear(talk, beside, following, False)
        elif entry.is_compact_summary:
            talk.begun = True
        elif not (entry.is_meta or entry.is_synthetic or entry.source_call):
            yield from _hear(talk, blocks, following, by_user=not subagent and _is_human(entry.origin))
        elif talk.request.answered:
            # A hook or a timer has set the agent to work again.
            yield from _begin(talk, following)

    def end(self, *, intact: bool) -> Iterator[Request]:
        talks, self._open, self._damaged = self._open, {}, not intact
        for talk in talks.values():
            talk.request.intact &= intact
            yield talk.request


def _blocks(content: str | list[_Block]) -> list[_Block]:
    return [_Block("text", content)] if isinstance(content, str) else content


def _is_human(origin: _Origin | str | None) -> bool:
    return (origin.kind if isinstance(origin, _Origin) else origin) in (None, "human")


def _is_typed(attachment: _Attachment) -> bool:
    """Notices of finished tasks and other agents' messages wait in the same queue."""
    return attachment.command_mode in (None, "prompt") and not attachment.is_meta and _is_human(attachment.origin)


def _hear(talk: _Conversation, blocks: list[_Block], request: Request, by_user: bool) -> Iterator[Request]:
    """Let a message end the open request and begin `request`."""
    text = "\n".join(block.text for block in blocks if block.type == "text")
    if text.startswith(_INTERRUPTED):
        talk.request.stopped = True
    elif (text := without_additions(text)) or any(block.type != "text" for block in blocks):
        if text.startswith("<command-") and (command := _COMMAND.search(text)):
            request.loads[command[1]] = "named"
        elif by_user and not is_injected(text):
            request.query = text
        yield from _begin(talk, request)


def _begin(talk: _Conversation, request: Request) -> Iterator[Request]:
    yield talk.request
    talk.begun |= bool(talk.request.query)
    request.opening, request.listed = not talk.begun, talk.request.listed
    request.follow(talk.request)
    talk.request = request


def _note_listing(request: Request, attachment: _Attachment) -> None:
    if attachment.type == "skill_listing" and (names := _names(attachment.names)) is not None:
        if attachment.is_initial:
            request.listed = names
        elif request.listed is not None:
            request.listed |= names


def _note_reply(talk: _Conversation, entry: _Line, blocks: list[_Block]) -> None:
    """A reply is logged a block to a line, so it is the last that shows whether the turn was finished."""
    message, talk.begun = entry.message, True
    is_the_models = not entry.is_api_error_message and message.model != "<synthetic>"
    ends_in_words = bool(blocks) and blocks[-1].type == "text"
    talk.request.answered = is_the_models and ends_in_words and message.stop_reason in (None, "end_turn")
    for block in blocks:
        if block.type != "tool_use":
            continue
        if block.name != "Skill":
            # A skill may be used in these ways too, with no load in this conversation.
            talk.request.intact &= block.name not in _DELEGATING_TOOLS and b"SKILL.md" not in bytes(block.input)
        else:
            call = _skill_call(block.input)
            if name := (call.skill or call.command).strip().removeprefix("/"):
                talk.calls[block.id] = name
                talk.request.attempt([name])
