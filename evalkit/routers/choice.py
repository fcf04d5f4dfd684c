"""The `choice` router: the model answers with one name from a JSON-schema enum."""

from functools import partial

from evalkit._util.schemas import closed_object
from evalkit.agent import prompts
from evalkit.agent.session import Trial
from evalkit.core.catalogue import estimate_tokens
from evalkit.core.messages import Message, Request
from evalkit.models.model import Model
from evalkit.routers import Parts, Router
from evalkit.scoring.output import NOT_JSON, as_json


def build(parts: Parts) -> Router:
    return partial(_route, parts.model())


async def _route(model: Model, trial: Trial) -> None:
    trial.trace.depth = "answer" if trial.runs_to_the_end else "pick"
    none = "no skill" if "none" in trial.library else "none"
    system, listing = prompts.system_message(prompts.CHOICE, trial.library, trial.number, none)
    trial.catalogue_size = estimate_tokens(listing)
    trial.offer(system)
    trial.history += trial.opening()
    if not await _choose(model, trial, [Message(role="system", text=system), *trial.history], none):
        return
    if trial.runs_to_the_end:
        trial.catalogue_size = 0
        loads = [event for event in trial.trace.of("load") if event.ok]
        bodies = "".join(prompts.BODY.format(name=event.name, body=event.text) for event in loads)
        system = prompts.CHOICE_ANSWER.format(bodies=bodies)
        reply = await trial.ask(model, Request(messages=[Message(role="system", text=system), *trial.history]))
        if reply.ending != "too long":
            trial.answer(reply.text, whole=reply.ending == "done")


async def _choose(model: Model, trial: Trial, messages: list[Message], none: str) -> bool:
    """Ask once, or for as long as it picks new skills when the case needs more. False if the prompt was refused."""
    schema = closed_object(skill={"type": "string", "enum": [*trial.library.names, none]})
    for _ in range(trial.settings.max_turns):
        # Bodies are not in these prompts, so they get no share of these tokens.
        bodies, trial.body_size = trial.body_size, 0
        reply = await trial.ask(model, Request(messages=messages, schema=schema))
        trial.body_size = bodies
        if reply.ending == "too long":
            return False
        answer = as_json(reply.text)
        name = answer.get("skill") if answer is not NOT_JSON and isinstance(answer, dict) else None
        if not isinstance(name, str):
            trial.note("invalid", name="choice", text='the answer is not JSON with a "skill"')
            break
        if name == none or name in trial.loaded:
            break
        trial.load(name, shown=trial.runs_to_the_end)
        if trial.picked and len(trial.case.expected) <= 1:
            break
        follow_up = Message(role="user", text=prompts.CHOICE_NEXT.format(none=none))
        messages = [*messages, Message(role="assistant", text=reply.text), follow_up]
    return True
