"""Tokens, and what they cost."""

from typing import Annotated

from msgspec import Meta

from evalkit._util.shapes import Data, Shape

Amount = Annotated[float, Meta(ge=0)]


class Usage(Data):
    """Token counts. `cached` and `cache_write` are parts of `input`, and `reasoning` of `output`."""

    input: int = 0
    output: int = 0
    cached: int = 0
    cache_write: int = 0
    reasoning: int = 0
    catalogue: int = 0
    """The share of `input` that the skill listing took, by size."""
    body: int = 0
    """The share of `input` that skill bodies took, by size."""
    estimated: bool = False
    adjustment: float = 0.0
    """The dollars that the size or the hour of these calls added to their cost at the usual price, or took off it."""

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            input=self.input + other.input,
            output=self.output + other.output,
            cached=self.cached + other.cached,
            cache_write=self.cache_write + other.cache_write,
            reasoning=self.reasoning + other.reasoning,
            catalogue=self.catalogue + other.catalogue,
            body=self.body + other.body,
            estimated=self.estimated or other.estimated,
            adjustment=self.adjustment + other.adjustment,
        )

    @property
    def total(self) -> int:
        return self.input + self.output


class Price(Shape):
    """US dollars for a million tokens. The cache rates default to the input rate."""

    input: Amount
    output: Amount
    cached: Amount | None = None
    cache_write: Amount | None = None


def cost(usage: Usage, price: Price | None) -> float | None:
    """In US dollars, or None when the price is unknown."""
    if price is None:
        return None
    read = price.input if price.cached is None else price.cached
    write = price.input if price.cache_write is None else price.cache_write
    fresh = max(0, usage.input - usage.cached - usage.cache_write)
    usual = fresh * price.input + usage.cached * read + usage.cache_write * write + usage.output * price.output
    return usual / 1e6 + usage.adjustment


class Spend(Data, omit_defaults=False):
    """What was really sent, confirmation and blame included."""

    calls: int = 0
    cache_hits: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None

    def __add__(self, other: Spend) -> Spend:
        costs = [dollars for dollars in (self.cost_usd, other.cost_usd) if dollars is not None]
        return Spend(
            calls=self.calls + other.calls,
            cache_hits=self.cache_hits + other.cache_hits,
            input_tokens=self.input_tokens + other.input_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            cache_write_tokens=self.cache_write_tokens + other.cache_write_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost_usd=sum(costs) if costs else None,
        )
