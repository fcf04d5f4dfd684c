"""What tokens cost."""

import sys
from datetime import UTC, datetime, timedelta

import msgspec

from evalkit._util.digest import digest
from evalkit._util.shapes import Data
from evalkit.config.settings import ModelSettings
from evalkit.core.usage import Price, Usage, cost
from evalkit.models.cache import Cache
from evalkit.models.endpoint import endpoint_of


class Tariff(Data):
    """A model's price, and what to look up for a reply that the price does not cover."""

    price: Price | None = None
    """For a short prompt, at the dearest hour of the day."""
    holds_up_to: int = sys.maxsize
    """In tokens of one prompt. It is 0 if the hour matters."""
    model: str = ""
    url: str | None = None

    def priced(self, usage: Usage) -> Usage:
        """The usage of one call that is made now, with its `adjustment`."""
        usage = msgspec.structs.replace(usage, adjustment=0.0)
        if usage.input > self.holds_up_to:
            dollars = _listed_cost(usage, self.model, self.url, _now())
            usage.adjustment = round(dollars - (cost(usage, self.price) or 0), 9)
        return usage


def find_price(settings: ModelSettings, cache: Cache | None) -> Price | None:
    return find_tariff(settings, cache).price


def find_tariff(settings: ModelSettings, cache: Cache | None) -> Tariff:
    """The configured price, or else the listed one. The list is slow to load, so its answer is kept for a day."""
    endpoint = endpoint_of(settings)
    # A local model often has the name of a hosted one, and none of its cost.
    if settings.price or not settings.model or endpoint.is_loopback:
        return Tariff(price=settings.price)
    key = f"tariff {_now().date()} {digest(settings.model, endpoint.url)}"
    if cache and (kept := cache.get(key)):
        return msgspec.json.decode(kept, type=Tariff)
    tariff = _listed(settings.model, endpoint.url) or _listed(settings.model, None) or Tariff()
    if cache:
        cache.put(key, msgspec.json.encode(tariff))
    return tariff


def _now() -> datetime:
    return datetime.now(UTC)


def _listed(model: str, url: str | None) -> Tariff | None:
    import genai_prices
    from genai_prices.types import TieredPrices

    def price_at(moment: datetime) -> Price:
        def rate(thousand: Usage) -> float:
            return round(_listed_cost(thousand, model, url, moment) * 1000, 9)

        return Price(
            input=rate(Usage(input=1000)),
            output=rate(Usage(output=1000)),
            cached=rate(Usage(input=1000, cached=1000)),
            cache_write=rate(Usage(input=1000, cache_write=1000)),
        )

    try:
        listed = genai_prices.calc_price(genai_prices.Usage(input_tokens=1), model, provider_api_url=url).model
        midnight = _now().replace(hour=0, minute=0, second=0, microsecond=0)
        prices = [price_at(midnight + timedelta(hours=hour)) for hour in range(24)]
    except LookupError, ValueError:
        return None
    dearest = max(prices, key=lambda price: price.input)
    rates = [rate for rate in vars(listed.get_prices(midnight)).values() if isinstance(rate, TieredPrices)]
    first_tier = min((tier.start for rate in rates for tier in rate.tiers), default=sys.maxsize)
    by_the_hour = any(price != dearest for price in prices)
    return Tariff(price=dearest, holds_up_to=0 if by_the_hour else first_tier - 1, model=model, url=url)


def _listed_cost(usage: Usage, model: str, url: str | None, moment: datetime) -> float:
    import genai_prices

    # A server's counts of cached tokens may add up to more than its count of all.
    tokens = genai_prices.Usage(
        input_tokens=max(usage.input, usage.cached + usage.cache_write),
        output_tokens=usage.output,
        cache_read_tokens=usage.cached,
        cache_write_tokens=usage.cache_write,
    )
    found = genai_prices.calc_price(tokens, model, provider_api_url=url, genai_request_timestamp=moment)
    return float(found.total_price)
