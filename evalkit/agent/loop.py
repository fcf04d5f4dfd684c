"""The agent loop: ask, carry out the tool calls, and ask again until there is an answer."""

import re
from typing import Any

import msgspec

from evalkit.agent import tools
from evalkit.agent.prompts import LOAD_SKILL, RETRY
from evalkit.agent.session import Trial
from evalkit.core.messages import Call, Message, Reply, Request, Tool
from evalkit.models.model import Model

_WRITTEN_OUT_CALL = re.compile(r"<\|?tool_call|\[TOOL_CALLS\]|[\"'=]load_skill\b[\"'>]|\bload_skill\s*[({]")


async def converse(trial: Trial, model: Model, system: str, *, skills: bool = True, inline: bool = False) -> None:
    """Play one turn. Without `skills` none can be loaded; with `inline` their bodies are in `system` already."""
    full = trial.runs_to_the_end
    trial.trace.depth = "no skills" if not skills else "tools" if full else "pick"
    loading = [LOAD_SKILL] if skills else []
    trial.offer(system, [tool.name for tool in loading + (tools.offered(trial) if full else [])])
    trial.history += trial.opening()
    for _ in range(trial.settings.max_turns):
        offered = loading + tools.offered(trial) if full else loading
        reply = await trial.ask(
            model, Request(messages=[Message(role="system", text=system), *trial.history], tools=offered)
        )
        if reply.ending == "too long":
            return
        if reply.calls:
            if not await _carry_out(trial, reply, offered, inline):
                return
        elif not _retried(trial, reply):
            if skills and not trial.loaded and _WRITTEN_OUT_CALL.search(reply.text):
                trial.note("invalid", name=LOAD_SKILL.name, text="the call was written as text, not made")
            trial.answer(reply.text, whole=reply.ending == "done")
            return
    trial.answer("", whole=False)


def _retried(trial: Trial, reply: Reply) -> bool:
    allowed = trial.runs_to_the_end and trial.settings.retry_invalid_output and not trial.this_turn("retry")
    if not (allowed and (problem := trial.output_problem(reply.text))):
        return False
    again = trial.note("retry", text=RETRY.format(problem=problem)).text
    trial.history += [Message(role="assistant", text=reply.text), Message(role="user", text=again)]
    return True


async def _carry_out(trial: Trial, reply: Reply, offered: list[Tool], inline: bool) -> bool:
    """Answer each call. False if the first pick has been made and settles the case."""
    calls = [(call, _arguments(trial, call, offered)) for call in reply.calls]
    picks = {
        i: str(given["name"]).strip() for i, (call, given) in enumerate(calls) if given and call.name == LOAD_SKILL.name
    }
    settled = not trial.runs_to_the_end and (len(picks) < len(calls) or not all(map(trial.is_neutral, picks.values())))
    # Only a body that the model has already read can have asked for another skill.
    read = [skill for name in reversed(trial.loaded) if (skill := trial.library.get(name))]
    results = {}
    for index, name in sorted(picks.items(), key=lambda pick: trial.by_priority(pick[1])):
        parent = next((s.name for s in read if re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", s.body)), "")
        known, size = len(trial.loaded), trial.body_size
        results[index] = trial.load(name, shown=not settled, parent=parent)
        if not settled and len(trial.loaded) > known and trial.trace.events[-1].ok and trial.actor:
            if inline:
                results[index], trial.body_size = "Follow its instructions, which are above.", size
            results[index] += tools.briefing(trial.actor)
    if settled:
        return False
    trial.history.append(Message(role="assistant", text=reply.text, calls=reply.calls, carry=reply.carry))
    for index, (call, given) in enumerate(calls):
        if given is None:
            results[index] = "Error: no such tool, or its arguments are not as it asks."
        elif index not in results:
            results[index] = await tools.use(trial, call.name, given)
        trial.history.append(Message(role="tool", call_id=call.id, text=results[index]))
    return True


def _arguments(trial: Trial, call: Call, offered: list[Tool]) -> dict[str, Any] | None:
    """The call's arguments, or None, with a note in the trace, if it cannot be understood."""
    try:
        given = msgspec.json.decode(call.arguments.strip() or "{}", type=dict)
    except (msgspec.DecodeError, RecursionError):
        given = None
    if all(call.name != tool.name for tool in offered):
        problem = "there is no such tool"
    elif given is None:
        problem = "its arguments are not a JSON object"
    elif call.name == LOAD_SKILL.name and not (isinstance(given.get("name"), str) and given["name"].strip()):
        problem = "its arguments give no name"
    else:
        return given
    trial.note("invalid", name=call.name[:200], text=problem)
    return None
