"""The agent loop: ask, carry out the tool calls, and ask again until there is an answer."""

import re
from collections.abc import Callable
from typing import Any

from evalkit._util.errors import TrialError
from evalkit.agent import tools
from evalkit.agent.prompts import LOAD_SKILL, RETRY, numbered
from evalkit.agent.session import Session
from evalkit.core.messages import Call, Message, Reply, Request, Tool
from evalkit.models.model import Model
from evalkit.scoring.actions import is_question

_WRITTEN_OUT_CALL = re.compile(r"<\|?tool_call|\[TOOL_CALLS\]|[\"'=]load_skill\b[\"'>]|\bload_skill\s*[({]")


async def converse(
    session: Session, model: Model, system: str, *, skills: bool = True, inline: bool = False, shared: bool = True
) -> None:
    """Play one turn. Without `skills` none can be loaded; with `inline` their bodies are in `system` already.

    `shared` says that other cases have the same `system`.
    """
    full = session.runs_to_the_end
    session.record.trace.depth = "no skills" if not skills else "tools" if full else "pick"
    loading = [LOAD_SKILL] if skills else []
    session.record.offer(system, [tool.name for tool in loading + (tools.offered(session) if full else [])])
    session.history += session.opening()
    for _ in range(session.settings.max_turns):
        offered = loading + tools.offered(session) if full else loading
        messages = [numbered(system, session.trial), *session.history]
        request = Request(messages=messages, tools=offered, worth_caching=shared)
        if skills and not session.record.this_turn("load"):
            reply = await ask_for_a_pick(session, model, request, lambda reply: reply.calls)
        else:
            reply = await session.ask(model, request)
        if reply.ending == "too long":
            return
        if reply.calls:
            if not await _carry_out(session, reply, offered, inline):
                return
        elif not _retried(session, reply):
            if skills and not session.skills.loaded and _WRITTEN_OUT_CALL.search(reply.text):
                session.record.note("invalid", name=LOAD_SKILL.name, text="the call was written as text, not made")
            answer_with(session, reply)
            return
    session.answer("", whole=False)


def answer_with(session: Session, reply: Reply) -> None:
    """End the turn. The next one sends the reply's reasoning back."""
    session.answer(reply.text, whole=reply.ending == "done")
    session.history[-1].carry = reply.carry


async def ask_for_a_pick(session: Session, model: Model, request: Request, picks: Callable[[Reply], object]) -> Reply:
    """A reply that is cut off before it `picks` might have gone on to, so it is an error, and is not cached."""

    def vet(reply: Reply) -> None:
        if reply.ending == "cut off" and not picks(reply):
            raise TrialError("the reply was cut off before any skill was picked. Raise max_output_tokens.")

    reply = await model.ask(request, session.trial, fresh=session.fresh, vet=vet)
    session.record.reply(request, reply)
    return reply


def _retried(session: Session, reply: Reply) -> bool:
    allowed = (
        session.runs_to_the_end and session.settings.retry_invalid_output and not session.record.this_turn("retry")
    )
    # A question to the user is no attempt at the skill's output.
    allowed = allowed and session.skills.actor_was_used and not is_question(reply.text)
    if not (allowed and (problem := session.output_problem(reply.text))):
        return False
    again = session.record.note("retry", text=RETRY.format(problem=problem)).text
    session.history += [Message(role="assistant", text=reply.text, carry=reply.carry), Message(role="user", text=again)]
    return True


async def _carry_out(session: Session, reply: Reply, offered: list[Tool], inline: bool) -> bool:
    """Answer each call. False if the first pick has been made and settles the case."""
    calls = [(call, _arguments(session, call, offered)) for call in reply.calls]
    picks = {
        i: str(given["name"]).strip() for i, (call, given) in enumerate(calls) if given and call.name == LOAD_SKILL.name
    }
    settled = not session.runs_to_the_end and (len(picks) < len(calls) or any(map(session.ends_trial, picks.values())))
    # Only a body that the model has already read can have asked for another skill.
    read = session.skills.in_play[::-1]
    results = {}
    for index, name in sorted(picks.items(), key=lambda pick: session.skills.by_priority(pick[1])):
        parent = next((s.key for s in read if re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", s.body)), "")
        known, size = len(session.skills.loaded), session.record.body_size
        results[index] = session.skills.load(name, shown=not settled, parent=parent)
        if (
            not settled
            and len(session.skills.loaded) > known
            and session.record.trace.events[-1].ok
            and session.skills.actor
        ):
            if inline:
                results[index], session.record.body_size = "Follow its instructions, which are above.", size
            results[index] += tools.briefing(session.skills.actor)
    if settled:
        return False
    session.history.append(Message(role="assistant", text=reply.text, calls=reply.calls, carry=reply.carry))
    for index, (call, given) in enumerate(calls):
        if given is None:
            results[index] = "Error: no such tool, or its arguments are not as it asks."
        elif index not in results:
            results[index] = await tools.use(session, call.name, given)
        session.history.append(Message(role="tool", call_id=call.id, text=results[index]))
    return True


def _arguments(session: Session, call: Call, offered: list[Tool]) -> dict[str, Any] | None:
    """The call's arguments, or None, with a note in the trace, if it cannot be understood."""
    given = call.given if call.arguments.strip() else {}
    if all(call.name != tool.name for tool in offered):
        problem = "there is no such tool"
    elif given is None:
        problem = "its arguments are not a JSON object"
    elif call.name == LOAD_SKILL.name and not (isinstance(given.get("name"), str) and given["name"].strip()):
        problem = "its arguments give no name"
    else:
        return given
    session.record.note("invalid", name=call.name[:200], text=problem)
    return None
