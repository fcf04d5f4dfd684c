"""One turn of the user's own agent: admit it, ask it, and record what it returns."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from evalkit._util.errors import TrialError
from evalkit.agent.recorder import likely_prompt
from evalkit.agent.session import Session
from evalkit.routers.own.answer import record_answer
from evalkit.routers.own.meter import Meter
from evalkit.routers.parts import Parts


class OwnRouter:
    def __init__(self, parts: Parts, ask: Callable[[Session], Awaitable[Any]], *, bare_names: bool = True) -> None:
        """`ask` gets the agent's answer to the session's transcript. With `bare_names`, that may be a name or None."""
        self._meter, self._ask, self._bare_names = Meter(parts), ask, bare_names

    async def __call__(self, session: Session) -> None:
        record, seconds = session.record, session.settings.timeout
        record.offer("\n".join(session.library.names))
        opening = session.opening()
        session.history += opening
        session.transcript += [{"role": "user", "content": message.text} for message in opening]
        async with self._meter.turn(session):
            started = time.perf_counter()
            try:
                async with asyncio.timeout(seconds):
                    answer = await self._ask(session)
            except TimeoutError:
                raise TrialError(f"the router gave no answer in {seconds:g} s. Raise --timeout.") from None
            took = round(time.perf_counter() - started, 3)
            record_answer(session, answer, bare_names=self._bare_names, prompt=likely_prompt(session.library))
        # So that the wait for the budget is no part of the latency.
        (record.this_turn("reply") or record.this_turn("user"))[-1].seconds = took
