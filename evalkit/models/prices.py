"""What tokens cost."""

from datetime import date

import msgspec

from evalkit._util.digest import digest
from evalkit.config.settings import ModelSettings
from evalkit.core.usage import Price
from evalkit.models.cache import Cache
from evalkit.models.endpoint import base_url


def find_price(settings: ModelSettings, cache: Cache | None) -> Price | None:
    """The configured price, or else the listed one. The list is slow to load, so its answer is kept for a day."""
    if settings.price or not settings.model:
        return settings.price
    url = base_url(settings)
    key = f"price {date.today()} {digest(settings.model, url)}"
    if cache and (kept := cache.get(key)):
        price: Price | None = msgspec.json.decode(kept, type=Price | None)
        return price
    price = _listed(settings.model, url) or _listed(settings.model, None)
    if cache:
        cache.put(key, msgspec.json.encode(price))
    return price


def _listed(model: str, url: str | None) -> Price | None:
    import genai_prices

    def rate(**tokens: int) -> float:
        found = genai_prices.calc_price(genai_prices.Usage(**tokens), model, provider_api_url=url)
        return float(found.total_price * 1000)

    try:
        return Price(
            input=rate(input_tokens=1000),
            output=rate(output_tokens=1000),
            cached=rate(input_tokens=1000, cache_read_tokens=1000),
            cache_write=rate(input_tokens=1000, cache_write_tokens=1000),
        )
    except (LookupError, ValueError):
        return None
