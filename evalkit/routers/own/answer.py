"""Read what the user's own agent returns, and record it: the names of skills, or its messages."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec

from evalkit._util.errors import TrialError
from evalkit._util.secrets import hide_live, mask_error
from evalkit.agent.session import Session
from evalkit.core.catalogue import estimate_tokens
from evalkit.core.permissions import WORKSPACE, in_workspace
from evalkit.core.usage import Usage
from evalkit.routers.own import actions
from evalkit.routers.own.chat import ChatMessage, Json, Step, first_new, steps_of, usage_of
from evalkit.routers.own.folder import files_in

_AS_MESSAGES = 'its messages in OpenAI\'s chat shape, such as [{"role": "assistant", "content": "..."}]'
_AS_NAMES = 'None, a skill\'s name, a list of names, {"skills": [...], "output": "..."}'


class _Returned(msgspec.Struct):
    messages: list[ChatMessage]
    output: Any = None
    arguments: Json | None = None
    files: dict[str, str | None] | None = None


def record_answer(session: Session, answer: Any, *, bare_names: bool, prompt: int) -> None:
    """`prompt` is the likely size of the agent's own prompt, for the calls whose usage it does not report."""
    given, total = _as_mapping(answer, bare_names), None
    try:
        total = usage_of(msgspec.json.decode(_encode(given.get("usage") or _counts(given)), type=dict))
        if given.get("error"):
            raise TrialError(f"the router reported: {mask_error(str(given['error']))}")
        if (names := _names(given)) is None:
            wanted = f"{_AS_NAMES}, or {_AS_MESSAGES}" if bare_names else f'{_AS_MESSAGES}, or {{"skills": [...]}}'
            raise TrialError(f"the router returned {mask_error(repr(answer), 80)}. Return {wanted}.")
        if session.record.turn and ("messages" in given) != (session.record.trace.depth == "calls"):
            raise TrialError("the router returned messages in one turn, and none in another. Return them in each.")
        if "messages" in given:
            _record_messages(session, given, names, total, prompt)
        else:
            _record_names(session, given, names, total)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        remedy = f"Return {_AS_MESSAGES}." if "messages" in given else "Give whole numbers, or leave the tokens out."
        raise TrialError(f"the router's answer cannot be read: {mask_error(str(error), 200)}. {remedy}") from None
    finally:
        # The turn's tokens go with its last reply, and were spent even if the rest of the answer is of no use.
        if total:
            (session.record.this_turn("reply") or [session.record.note("reply")])[-1].usage = total


def _as_mapping(answer: Any, bare_names: bool) -> Mapping[str, Any]:
    if isinstance(answer, Mapping) and "role" not in answer:
        return answer
    items = answer if isinstance(answer, list | tuple) else [answer]
    if any(isinstance(item, Mapping) or hasattr(item, "content") for item in items):
        return {"messages": items}
    # From an agent that was given the conversation, nothing or a text is a slip, and not a choice of skill.
    return {"skills": answer} if bare_names else {}


def _names(given: Mapping[str, Any]) -> list[str] | None:
    """None if the answer has no shape that evalkit knows."""
    if "skills" not in given:
        return [] if "messages" in given else None
    skills = given["skills"]
    picks = [] if skills is None else skills if isinstance(skills, list | tuple) else [skills]
    names = [getattr(pick, "name", pick) for pick in picks]
    return list(filter(None, names)) if all(isinstance(name, str) for name in names) else None


def _counts(given: Mapping[str, Any]) -> Json:
    return {key: given[key] for key in ("input_tokens", "output_tokens") if key in given}


def _encode(value: Any) -> bytes:
    def plain(other: Any) -> Any:
        if isinstance(other, Mapping):
            return dict(other)
        if not hasattr(other, "model_dump"):
            raise ValueError(f"it holds a {type(other).__name__}, which is not JSON")
        return other.model_dump(exclude_none=True)

    try:
        return msgspec.json.encode(value, enc_hook=plain)
    except TypeError as error:
        raise ValueError(str(error)) from None


def _record_names(session: Session, given: Mapping[str, Any], names: list[str], total: Usage | None) -> None:
    if total:
        session.record.note("reply")
    for name in names:
        session.skills.load(name)
    _start(session, given.get("arguments"))
    if given.get("output") is not None:
        session.record.trace.depth = "answer"
        session.answer(hide_live(str(given["output"])))
        session.transcript.append({"role": "assistant", "content": session.history[-1].text})


def _start(session: Session, arguments: Any) -> None:
    if isinstance(arguments, dict) and session.skills.actor:
        session.skills.start(session.skills.actor, arguments)


def _record_messages(
    session: Session, given: Mapping[str, Any], names: list[str], total: Usage | None, prompt: int
) -> None:
    record = session.record
    encoded = _encode({key: given[key] for key in _Returned.__struct_fields__ if key in given})
    returned = msgspec.json.decode(_storable(session, encoded), type=_Returned)
    earlier = msgspec.json.decode(_storable(session, _encode(session.transcript)), type=list[ChatMessage])
    start = first_new(returned.messages, earlier)
    steps, nested = steps_of(new := returned.messages[start:])
    if not steps:
        raise ValueError("it has no assistant message after the user's")

    record.trace.depth = "calls"
    for name in names:
        actions.load(session, name)
    usages = [None] * len(steps) if total else _usages(steps, prompt + sum(map(_size, earlier)))
    for step, usage in zip(steps, usages, strict=True):
        _record_step(session, step, usage)
    _start(session, returned.arguments)
    own = [message for at, message in enumerate(new) if message.role == "assistant" and at not in nested]
    _record_ending(session, returned, own)

    # The agent gets its own messages back unmasked, and with whatever else its provider needs in them.
    for at, message in enumerate(msgspec.json.decode(encoded)["messages"][start:]):
        if at not in nested and new[at].role not in ("system", "developer"):
            session.transcript.append({key: value for key, value in message.items() if key not in ("usage", "model")})


def _storable(session: Session, encoded: bytes) -> str:
    """With no live key, and with the trial's folder under a name that is the same in every trial."""
    text = hide_live(encoded.decode())
    return text.replace(_encode(str(session.folder)).decode()[1:-1], WORKSPACE) if session.folder else text


def _size(message: ChatMessage) -> int:
    calls = (call.function.name + call.function.written for call in message.tool_calls or ())
    return 4 + estimate_tokens(message.text + "".join(calls))


def _usages(steps: list[Step], sent: int) -> list[Usage]:
    """What each step reports, or else an estimate: each call sends all that came before it."""
    usages = []
    for step in steps:
        usages.append(usage_of(step.said.usage) or Usage(input=sent, output=_size(step.said), estimated=True))
        sent += sum(map(_size, [step.said, *step.results.values()]))
    return usages


def _record_step(session: Session, step: Step, usage: Usage | None) -> None:
    functions = [call.function for call in step.said.tool_calls or ()]
    calls = [{"name": function.name, "arguments": function.written} for function in functions] or None
    session.record.note("reply", name=step.said.model or "", text=step.said.text, data=calls, usage=usage)
    for place, function in enumerate(functions):
        actions.record_call(session, function, step.results.get(place))


def _record_ending(session: Session, returned: _Returned, said: list[ChatMessage]) -> None:
    """Frameworks swallow a model's errors, and return the messages so far. Those must not pass for a choice."""
    last, record = said[-1], session.record
    text = "" if last.tool_calls else last.text
    if returned.output is not None:
        text = returned.output if isinstance(returned.output, str) else json.dumps(returned.output, ensure_ascii=False)
    elif last.refusal:
        raise TrialError("the agent's model refused the query. Reword or skip the case.")
    elif not (text.strip() or any(message.tool_calls for message in said)):
        raise TrialError("the agent's message is empty: no text and no tool call. Check its log.")
    elif returned.messages[-1].role != "assistant" and not text and not _is_settled(session):
        raise TrialError(
            "the agent's messages end before its model has answered, as they do when it fails. Check its log. "
            'If it is meant to stop there, return {"messages": [...], "output": "..."}.'
        )

    knows_files = _take_files(session, returned.files)
    session.answer(text, whole=bool(text))
    if knows_files and not record.this_turn("files"):
        record.note("files", data={})


def _is_settled(session: Session) -> bool:
    return any(map(session.ends_trial, session.skills.loaded))


def _take_files(session: Session, changed: dict[str, str | None] | None) -> bool:
    """Bring the session's files up to date, if they can be known and may be checked."""
    if not session.runs_to_the_end or (changed is None and not session.folder):
        return False
    if session.folder:
        session.files = files_in(session.folder)
    for name, text in (changed or {}).items():
        if not (path := in_workspace(name)):
            raise ValueError(f"`files` has {name!r}, which is no path inside the workspace")
        session.files[path] = text or ""
        if text is None:
            del session.files[path]
    return True
