"""The `choice` router: the model answers with one name from a JSON-schema enum."""

from functools import partial

from evalkit._util.schemas import closed_object
from evalkit.agent import prompts
from evalkit.agent.answers import object_in
from evalkit.agent.loop import answer_with, ask_for_a_pick
from evalkit.agent.session import Router, Session
from evalkit.core.catalogue import estimate_tokens
from evalkit.core.messages import Message, Reply, Request
from evalkit.models.model import Model, NotRecorded
from evalkit.routers.parts import Parts


def build(parts: Parts) -> Router:
    return partial(_route, parts.model())


async def _route(model: Model, session: Session) -> None:
    session.record.trace.depth = "answer" if session.runs_to_the_end else "pick"
    none = "no skill" if "none" in session.library else "none"
    system, listing = prompts.system_message(prompts.CHOICE, session.library, session.trial, none)
    session.record.catalogue_size = estimate_tokens(listing)
    session.record.offer(system)
    session.history += session.opening()
    if not await _choose(model, session, [prompts.numbered(system, session.trial), *session.history], none):
        return
    if session.runs_to_the_end:
        session.record.catalogue_size = 0
        loads = [event for event in session.record.trace.of("load") if event.ok]
        bodies = "".join(prompts.BODY.format(name=event.name, body=event.text) for event in loads)
        system = prompts.CHOICE_ANSWER.format(bodies=bodies)
        reply = await session.ask(model, Request(messages=[Message(role="system", text=system), *session.history]))
        if reply.ending != "too long":
            answer_with(session, reply)


async def _choose(model: Model, session: Session, messages: list[Message], none: str) -> bool:
    """Ask once, or for as long as it picks new skills and the trial goes on. False if the prompt was refused."""
    names = [*session.library.names, none]
    schema = closed_object(skill={"type": "string", "enum": names})
    for _ in range(session.settings.max_turns):
        # Bodies are not in these prompts, so they get no share of these tokens.
        bodies, session.record.body_size = session.record.body_size, 0
        try:
            reply = await ask_for_a_pick(session, model, Request(messages=messages, schema=schema), _picked)
        except NotRecorded:
            # A recording of format 1 has a second pick only where the case expected one.
            if not (session.runs_to_the_end and session.record.this_turn("load")):
                raise
            break
        finally:
            session.record.body_size = bodies
        if reply.ending == "too long":
            return False
        if (name := _picked(reply)) is None:
            session.record.note("invalid", name="choice", text='the answer is not JSON with a "skill"')
            break
        if name not in names:
            # Claude's constrained decoding may give a value of the enum in another case.
            name = next((each for each in names if each.casefold() == name.casefold()), name)
        if name == none or name in session.skills.loaded:
            break
        session.skills.load(name, shown=session.runs_to_the_end)
        if session.ends_trial(name):
            break
        follow_up = Message(role="user", text=prompts.CHOICE_NEXT.format(none=none))
        messages = [*messages, Message(role="assistant", text=reply.text, carry=reply.carry), follow_up]
    return True


def _picked(reply: Reply) -> str | None:
    name = (object_in(reply.text, "skill") or {}).get("skill")
    return name if isinstance(name, str) else None
