"""Hold the user's own agent to the budget. evalkit sees its calls only when a turn is over."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from evalkit._util.errors import Halt
from evalkit._util.text import count
from evalkit.agent.recorder import likely_prompt
from evalkit.agent.session import Session
from evalkit.core.catalogue import estimate_tokens
from evalkit.core.usage import Usage
from evalkit.routers.parts import Parts

_TOKENS_OF_A_PICK = 20


class Meter:
    """A turn starts only if it fits beside those in flight, each reckoned at the dearest turn so far."""

    def __init__(self, parts: Parts) -> None:
        settings = parts.settings
        self._budget, self._price, self._max_calls = parts.budget, parts.model().price, settings.max_calls
        self._limited = any(limit is not None for limit in (settings.max_calls, settings.max_cost, settings.max_tokens))
        self._yardstick = 0
        self._dearest, self._most_calls = Usage(), 1
        self._flying = 0
        self._counted = 0
        """Those in flight that the budget has admitted, and so counted as one call."""
        self._open = False
        """Whether turns may run side by side. The first goes alone, to show what one costs."""
        self._landed = asyncio.Event()

    @asynccontextmanager
    async def turn(self, session: Session) -> AsyncIterator[None]:
        """Admit a turn, and charge the replies that it records."""
        while self._flying and not (self._open and self._calls_fit()):
            self._landed.clear()
            await self._landed.wait()
        if not self._calls_fit():
            limit = count(self._max_calls or 0, "call")
            raise Halt(f"the agent's next turn would pass the limit of {limit}. Raise --max-calls.")
        # The budget scales an estimate by the most that one fell short. So a fixed one grows to the dearest turn.
        self._yardstick = self._yardstick or likely_prompt(session.library)
        self._flying += 1
        try:
            async with self._budget.call(self._yardstick, self._price) as used:
                self._counted += 1
                answered = False
                try:
                    yield
                    answered = True
                finally:
                    self._counted -= 1
                    calls, usage = self._spent(session, answered)
                    if calls:
                        used.append(usage)
                    self._budget.spend.calls += calls - 1
                    self._open |= answered or not self._limited
        finally:
            self._flying -= 1
            self._landed.set()

    def _calls_fit(self) -> bool:
        wanted = self._budget.spend.calls - self._counted + (self._flying + 1) * self._most_calls
        return self._max_calls is None or wanted <= self._max_calls

    def _spent(self, session: Session, answered: bool) -> tuple[int, Usage]:
        """The calls and tokens of the turn that has just ended."""
        if replies := session.record.this_turn("reply"):
            usage = sum((reply.usage for reply in replies if reply.usage), Usage())
            self._most_calls = max(self._most_calls, len(replies))
            self._dearest = max(self._dearest, usage, key=lambda each: each.total)
            return len(replies), usage
        if not answered and self._dearest.total:
            return self._most_calls, self._dearest
        if not (self._price or self._limited):
            return 0, Usage()  # nothing says that it calls a model at all
        sent = likely_prompt(session.library) + sum(estimate_tokens(message.text) for message in session.history)
        return 1, Usage(input=sent, output=_TOKENS_OF_A_PICK, estimated=True)
