"""Limits on what one command may spend."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from evalkit._util.errors import Halt, InputError
from evalkit._util.text import count
from evalkit.config.settings import Settings
from evalkit.core.usage import Price, Spend, Usage, cost
from evalkit.models.endpoint import endpoint_of
from evalkit.models.rules import known_quirks

DEFAULT_DOLLARS = 25.0
DEFAULT_TOKENS = 25_000_000
DEFAULT_LOCAL_TOKENS = 250_000_000


class Budget:
    """A call starts only if it fits beside all those in flight, each reckoned at the dearest seen so far."""

    def __init__(self, settings: Settings, earlier: Spend | None = None) -> None:
        """What the command has spent `earlier` counts against the limits, and is no part of `spend`."""
        self.spend, self._earlier = Spend(), earlier or Spend()
        self._max_calls = settings.max_calls
        self._max_cost = DEFAULT_DOLLARS if settings.max_cost is None else settings.max_cost
        self._cost_was_set = settings.max_cost is not None
        self._max_tokens = settings.max_tokens
        self._max_unpriced = settings.max_tokens or (DEFAULT_LOCAL_TOKENS if _runs_here(settings) else DEFAULT_TOKENS)
        self._tokens = self._earlier.input_tokens + self._earlier.output_tokens
        self._held_tokens, self._held_cost, self._flying = 0, 0.0, 0
        self._longest_output = 0
        self._undercount = 1.0
        self._landed = asyncio.Event()

    @asynccontextmanager
    async def call(
        self, estimate: int, price: Price | None, priced: Callable[[Usage], Usage] = lambda usage: usage
    ) -> AsyncIterator[list[Usage]]:
        """Admit one call of about `estimate` prompt tokens. The caller appends its usage to the list it gets.

        `priced` adjusts the expected usage for its size and the hour.
        """
        if price is None and self._cost_was_set:
            raise InputError(
                "--max-cost needs the model's price, which is unknown. "
                "Set `price`, of which a judge and a writer each have their own, or use --max-tokens."
            )
        while True:
            if self._max_calls is not None and self._earlier.calls + self.spend.calls >= self._max_calls:
                raise Halt(f"the limit of {count(self._max_calls, 'call')} is reached. Raise --max-calls.")
            expected = Usage(input=int(estimate * self._undercount), output=self._longest_output)
            if price and (price.cache_write or 0) > price.input:
                expected.cache_write = expected.input
            dollars = cost(priced(expected), price) or 0.0
            if not (problem := self._excess(expected.total, dollars, priced=price is not None)):
                break
            if not self._flying:
                raise Halt(problem)
            self._landed.clear()
            await self._landed.wait()
        self.spend.calls += 1
        self._hold(1, expected.total, dollars)
        used: list[Usage] = []
        try:
            yield used
        finally:
            self._hold(-1, -expected.total, -dollars)
            for usage in used:
                self._charge(usage, price, estimate)
            self._landed.set()

    def _excess(self, tokens: int, dollars: float, priced: bool) -> str:
        if (self._earlier.cost_usd or 0) + (self.spend.cost_usd or 0) + self._held_cost + dollars > self._max_cost:
            return f"the next call would pass the limit of ${self._max_cost:g}. Raise --max-cost."
        limit = self._max_tokens if priced else self._max_unpriced
        if limit and self._tokens + self._held_tokens + tokens > limit:
            return f"the next call would pass the limit of {limit:,} tokens. Raise --max-tokens."
        return ""

    def _hold(self, calls: int, tokens: int, dollars: float) -> None:
        self._flying += calls
        self._held_tokens += tokens
        self._held_cost += dollars

    def _charge(self, usage: Usage, price: Price | None, estimate: int) -> None:
        self._tokens += usage.total
        self._longest_output = max(self._longest_output, usage.output)
        self._undercount = max(self._undercount, usage.input / max(1, estimate))
        self.spend.input_tokens += usage.input
        self.spend.cached_tokens += usage.cached
        self.spend.cache_write_tokens += usage.cache_write
        self.spend.output_tokens += usage.output
        if (dollars := cost(usage, price)) is not None:
            self.spend.cost_usd = (self.spend.cost_usd or 0) + dollars


def _runs_here(settings: Settings) -> bool:
    """A server on loopback may be only a gateway to a model that is billed."""
    endpoint = endpoint_of(settings)
    return endpoint.is_loopback and "hosted" not in known_quirks(settings.model, endpoint.host)
