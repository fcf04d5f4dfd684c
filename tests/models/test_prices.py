"""Listed prices. The scripted server is on loopback, so the tests that call it say that it is not."""

from datetime import UTC, datetime

import genai_prices
import pytest
from scripted import Raw, by_keyword, encode

from evalkit.config.settings import ModelSettings
from evalkit.core.usage import Usage, cost
from evalkit.models import prices
from evalkit.models.endpoint import Endpoint

HAIKU = "claude-haiku-5-5"


def listed(model, moment=None, **tokens):
    return float(
        genai_prices.calc_price(genai_prices.Usage(**tokens), model, genai_request_timestamp=moment).total_price
    )


@pytest.fixture
def billed(agent, server, monkeypatch):
    """A Haiku, whose rates rise for a long prompt. The query about France makes one."""
    monkeypatch.setattr(Endpoint, "is_loopback", False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    agent.config(f'model = "{HAIKU}"')
    server.script = lambda a: Raw(encode(a, by_keyword(a), 4 * (150_000 if "France" in a.query else 90_000)))
    return agent


def test_each_reply_is_priced_by_its_own_size(billed):
    short, long = (listed(HAIKU, input_tokens=size, output_tokens=10) for size in (90_000, 150_000))
    assert long > 3 * short
    first = billed.ok("run", "--json").json
    assert first["spend"]["cost_usd"] == first["totals"]["cost_usd"] == pytest.approx(6 * short + long)
    assert billed.ok("run", "--json").json["totals"]["cost_usd"] == pytest.approx(6 * short + long)
    billed.ok("accept")
    assert billed.ok("check", "--json").json["totals"]["cost_usd"] == pytest.approx(6 * short + long)


def test_a_users_price_is_the_whole_price_even_of_a_cached_reply(billed):
    billed.ok("run")
    billed.config(f'model = "{HAIKU}"\nprice = {{input = 1, output = 0}}')
    assert billed.ok("run", "--json").json["totals"]["cost_usd"] == pytest.approx(0.69)


def test_a_long_prompt_is_held_against_the_budget_at_its_own_rate(billed, server):
    billed.remove("suites")
    billed.suite({"query": "standup", "repeat": {"text": "word ", "size": 600_000}}, skill="daily")
    done = billed("run", "--max-cost", 2 * listed(HAIKU, input_tokens=75_000) * 1.5)
    assert (done.code, server.requests) == (3, [])


def test_each_reply_is_priced_by_its_own_hour(monkeypatch):
    settings, usage = ModelSettings(model="deepseek-flash", base_url="https://api.deepseek.com"), Usage(input=5000)
    costs, tariffs = [], []
    for hour in (2, 12):
        monkeypatch.setattr(prices, "_now", lambda hour=hour: datetime(2027, 1, 5, hour, tzinfo=UTC))
        tariffs.append(tariff := prices.find_tariff(settings, None))
        costs.append(cost(tariff.priced(usage), tariff.price))
        assert costs[-1] == pytest.approx(listed(settings.model, prices._now(), input_tokens=5000))
    assert (costs[0] > costs[1], tariffs[0]) == (True, tariffs[1])


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]", "127.0.0.2", "0.0.0.0", "llm.localhost"])
def test_a_model_on_loopback_has_no_listed_price(host):
    assert prices.find_price(ModelSettings(model="deepseek-r1:8b", base_url=f"http://{host}:11434/v1"), None) is None
    assert prices.find_price(ModelSettings(model="deepseek-r1:8b", base_url="http://gpu.invalid/v1"), None)


def test_claude_has_anthropics_price_with_its_cache_rates():
    price = prices.find_price(ModelSettings(model="claude-sonnet-5-6"), None)
    assert price.cached < price.input < price.cache_write < price.output
