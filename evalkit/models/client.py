"""The backend that reaches a real server."""

import asyncio
import random
import time
from collections import Counter
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from evalkit._util.errors import Halt, InputError, TrialError
from evalkit._util.secrets import hide_live
from evalkit.config.settings import ModelSettings
from evalkit.core.catalogue import estimate_tokens
from evalkit.core.messages import Message, Reply, Request
from evalkit.models.connection import Connection
from evalkit.models.endpoint import endpoint_of
from evalkit.models.faults import Fault, prompt_tokens
from evalkit.models.pace import LONGEST_WAIT, Hopeless, Pace
from evalkit.models.rules import Quirk, known_quirks
from evalkit.models.wires import chat, messages, responses
from evalkit.models.wires.shared import Json, Quirks, Wire

BLANK = "(empty)"
"""Stands in for a blank message where a server takes none."""

_WIRES: dict[str, Wire] = {"chat": chat, "responses": responses, "messages": messages}
_ATTEMPTS = {"busy": 6, "down": 4}
_FAILURES_IN_A_ROW = {"down": 3, "stalled": 5}
_OF_ONE_REQUEST: set[Quirk] = {"no blanks", "no earlier thinking"}
"""These are not kept for later requests, which the server may take as they are."""
_HOLD_THE_SCHEMA = ("output_config", "text")
"""A user's `params` add to these, where they replace any other field."""


class Answer(NamedTuple):
    body: Json
    seconds: float
    """Of the attempt that was answered."""


class Client:
    """Sends requests, mends or retries what may pass, and stops the run on what will not."""

    def __init__(self, settings: ModelSettings) -> None:
        self.endpoint = endpoint_of(settings)
        self._settings, self._wire = settings, _WIRES[self.endpoint.wire]
        self._quirks = known_quirks(settings.model, self.endpoint.host)
        self._connection: Connection | None = None
        self._pace = Pace()
        self._failures = 0
        self._answered = False

    async def send(self, request: Request) -> Reply:
        quirks = self._quirks
        while isinstance(outcome := await self.post(self._wire.PATH, body := self.body(request, quirks)), Fault):
            if outcome.kind == "too long":
                return Reply(ending="too long", text=outcome.message)
            # A quirk that leaves the request as it was cannot mend it.
            if not (mend := next((q for q in outcome.quirks if self.body(request, quirks | {q}) != body), None)):
                raise self.give_up(outcome)
            quirks |= {mend}
        self._quirks |= quirks - _OF_ONE_REQUEST
        return self._reply(request, outcome)

    def body(self, request: Request, quirks: Quirks | None = None) -> Json:
        quirks = self._quirks if quirks is None else quirks
        if "no blanks" in quirks:
            request = replace(request, messages=list(map(_visible, request.messages)))
        body = {"model": self._settings.model, **self._wire.encode(request, self._settings, quirks)}
        for key, value in self._settings.params.items():
            adds = key in _HOLD_THE_SCHEMA and isinstance(value, dict)
            body[key] = body.get(key, {}) | value if adds else value
        return body

    async def post(self, path: str, body: Json) -> Answer | Fault:
        """Retry until there is an answer, or a refusal of this very body. Any other fault is raised."""
        self._connection = self._connection or Connection(self._settings, self.endpoint)
        ticket, attempts = next(self._pace.tickets), Counter[str]()
        try:
            while True:
                async with self._pace.turn(ticket) as stretch:
                    started = time.perf_counter()
                    outcome = await self._connection.post(path, body)
                if not isinstance(outcome, Fault):
                    self._pace.got_through()
                    self._failures, self._answered = 0, True
                    return Answer(outcome, round(time.perf_counter() - started, 3))
                if outcome.kind in ("too long", "refused"):
                    return outcome
                if outcome.kind == "rate":
                    self._pace.refused(stretch, outcome.wait, outcome.message)
                else:
                    attempts[outcome.kind] += 1
                    await self._back_off(outcome, attempts[outcome.kind])
        except Hopeless as limit:
            raise self.give_up(Fault("rate", str(limit))) from None

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    def _reply(self, request: Request, answer: Answer) -> Reply:
        try:
            reply = self._wire.decode(answer.body, self._quirks)
            reply = msgspec.json.decode(hide_live(msgspec.json.encode(reply).decode()), type=Reply)
        except AttributeError, KeyError, TypeError, ValueError:
            raise TrialError("the reply has an unknown shape. Check the `wire` setting and the URL.") from None
        reply.seconds, usage = answer.seconds, reply.usage
        if not usage.input:
            usage.input, usage.estimated = prompt_tokens(request), True
            said = reply.text + "".join(call.name + call.arguments for call in reply.calls)
            usage.output = usage.output or max(1, estimate_tokens(said))
        return reply

    async def _back_off(self, fault: Fault, attempt: int) -> None:
        """Wait before another attempt, or raise if there should be none."""
        wait = fault.wait if fault.wait is not None else 0.1 * 2**attempt * random.uniform(0.75, 1)
        if attempt >= _ATTEMPTS.get(fault.kind, 1) or wait > LONGEST_WAIT:
            raise self.give_up(fault)
        await asyncio.sleep(wait)

    def give_up(self, fault: Fault) -> Exception:
        """The error to raise for a fault that will not pass."""
        seen, host, wire = fault.message, self.endpoint.host, self.endpoint.wire
        if fault.kind == "key":
            remedy = f"Set {self.endpoint.key_variable} to a valid one."
            return InputError(f"{host} refused the key for {self._settings.model} ({seen}). {remedy}")
        if fault.kind == "not found":
            remedy = f"Check the model {self._settings.model!r} and the base URL, which usually ends in /v1."
            if self._settings.is_claude and wire != "messages":
                remedy += ' For Anthropic\'s own API, set wire = "messages".'
            return InputError(f"{host} has no such model or path ({seen}). {remedy}")
        if fault.parameter == "reasoning_effort" and wire == "chat":
            return InputError(f'{seen} This model may call tools only through Responses: set wire = "responses".')
        if fault.kind == "quota":
            return Halt(f"the account's quota is spent ({seen}). Add credit or raise its spend limit, and run again.")
        if fault.kind == "rate":
            return Halt(f"the rate limit does not lift ({seen}). Run again later: the replies so far are kept.")
        if fault.kind == "filtered":
            return TrialError(f"the provider's content filter refused the query ({seen}). Reword or skip the case.")
        problem = {
            "down": f"cannot reach {host} ({seen}). Start the server, or correct its base URL.",
            "stalled": f"{seen}. Raise --timeout, or lower --concurrency.",
            "busy": f"the server keeps failing ({seen}). Run again later.",
        }.get(fault.kind, f"the server refused the request ({seen}). Check the model and its `params`.")
        self._failures += 1
        never_there = fault.kind == "down" and not self._answered
        hopeless = never_there or self._failures >= _FAILURES_IN_A_ROW.get(fault.kind, 16)
        return Halt(problem) if hopeless else TrialError(problem)


def _visible(message: Message) -> Message:
    return message if message.calls or message.text.strip() else replace(message, text=BLANK)
