"""A model that judges an answer against a rubric in prose."""

import json
from functools import partial
from typing import Any

from evalkit._util.errors import TrialError
from evalkit._util.schemas import closed_object
from evalkit.agent.answers import object_in
from evalkit.agent.prompts import JUDGE
from evalkit.agent.session import Session
from evalkit.core.messages import Message, Reply, Request
from evalkit.core.usage import cost
from evalkit.models.model import Model

_QUERY_CHARACTERS = 8000


async def judge(session: Session, model: Model, statements: list[str]) -> None:
    """Record a verdict on each statement of this turn's rubric, if the router gave an answer to judge."""
    answers = session.record.this_turn("answer")
    if not answers or session.record.trace.of("unavailable"):
        return
    work = {"request": session.given.message[:_QUERY_CHARACTERS], "answer": answers[-1].text}
    for event in session.record.this_turn("files"):
        work["files"] = event.data
    numbers = [str(number) for number in range(1, len(statements) + 1)]
    system = JUDGE.format(statements="\n".join(f"{n}. {text}" for n, text in zip(numbers, statements, strict=True)))
    verdict = closed_object(reason={"type": "string"}, holds={"type": "boolean"})
    request = Request(
        messages=[Message(role="system", text=system), Message(role="user", text=json.dumps(work, ensure_ascii=False))],
        schema=closed_object(**dict.fromkeys(numbers, verdict)),
        worth_caching=False,
    )
    read = partial(_verdicts, statements)
    reply = await model.ask(request, session.trial, fresh=session.fresh, vet=read)
    data = {"verdicts": read(reply), "cost_usd": cost(reply.usage, model.price)}
    session.record.note("judge", name=reply.model, data=data, usage=reply.usage, seconds=reply.seconds)


def _verdicts(statements: list[str], reply: Reply) -> list[dict[str, Any]]:
    given = object_in(reply.text, "1") or {}
    verdicts = []
    for number, statement in enumerate(statements, 1):
        found = given.get(str(number))
        if not (isinstance(found, dict) and isinstance(found.get("holds"), bool)):
            why = {"done": "gave no verdict", "cut off": "was cut off", "too long": "cannot read so long an answer"}
            raise TrialError(f"the judge {why[reply.ending]}. Use a stronger one, or raise its max_output_tokens.")
        verdicts.append({"statement": statement, "holds": found["holds"], "reason": str(found.get("reason", ""))})
    return verdicts
