"""Rate limits. The clock is simulated, so nothing here is timed."""

import asyncio
import math
import threading
import time
from contextlib import suppress

import pytest
from limits import Bucket, Fixed, Sliding, in_no_time
from scripted import by_keyword, error

from evalkit.models import pace
from evalkit.models.pace import Hopeless, Pace
from evalkit.models.prefixes import Prefix


def exactly(wait):
    return math.ceil(wait * 1000) / 1000


async def run(wait_for, jobs, width=8, reply_seconds=0.2, told=exactly):
    """`wait_for` is the server's limit. Gives the jobs in the order that they got through, and the refusals."""
    paced, queue, through, refusals = Pace(), iter(jobs), [], []

    async def work():
        for job in queue:
            ticket = next(paced.tickets)
            while True:
                async with paced.turn(ticket) as stretch:
                    await asyncio.sleep(0.002)
                    wait = wait_for(asyncio.get_running_loop().time(), job)
                    await asyncio.sleep(0.002 if wait else reply_seconds)
                if not wait:
                    break
                refusals.append(job)
                paced.refused(stretch, told(wait), "slow down")
            paced.got_through()
            through.append(job)

    await asyncio.gather(*(work() for _ in range(width)))
    return through, refusals


@pytest.mark.parametrize(("width", "reply_seconds"), [(8, 0.01), (8, 0.5), (64, 2)])
@pytest.mark.parametrize("make", [lambda: Bucket(8), lambda: Bucket(8, 8), lambda: Sliding(8), lambda: Fixed(8)])
def test_a_steady_limit_is_kept_to_with_little_lost(make, width, reply_seconds):
    limit = make()
    (through, refusals), seconds = in_no_time(run(lambda now, _: limit(now), range(200), width, reply_seconds))
    assert sorted(through) == list(range(200))
    assert seconds < 1.15 * (limit.least_time(200) + reply_seconds)
    assert len(refusals) < 50 + 2 * width


@pytest.mark.parametrize("told", [math.ceil, lambda wait: None], ids=["whole seconds", "no header"])
def test_a_limit_by_the_minute_is_waited_for(told):
    limit = Fixed(50, 60)
    (through, _), seconds = in_no_time(run(lambda now, _: limit(now), range(200), told=told))
    assert (len(through), seconds < limit.least_time(200) + 60) == (200, True)


def test_small_calls_do_not_starve_a_large_one():
    limit = Bucket(1000, 5000)
    (through, _), _ = in_no_time(run(lambda now, job: limit(now, 4500 if job == 40 else 300), range(200)))
    assert through.index(40) < 60


def test_one_hiccup_slows_nothing_after_it():
    waits = iter([0, 30])
    _, seconds = in_no_time(run(lambda *_: next(waits, 0), range(800)))
    assert seconds < 30 + 1.05 * 800 * 0.202 / 8


def test_two_hiccups_slow_little_after_them():
    waits = iter([0, 30, 0, 30])
    _, seconds = in_no_time(run(lambda *_: next(waits, 0), range(800), width=1, reply_seconds=0.01))
    assert seconds < 60 + 800 * 0.012 + 15


def test_a_limit_that_lifts_is_forgotten():
    limit = Bucket(8)
    _, seconds = in_no_time(run(lambda now, job: job < 100 and limit(now), range(4100)))
    assert seconds < 1.15 * (100 / 8 + 4000 * 0.202 / 8)


@pytest.mark.parametrize(("wait", "least", "most"), [(0, 20, 40), (None, 70, 200), (60, 300, 400), (121, 0, 1)])
def test_it_gives_up_only_when_nothing_gets_through(wait, least, most):
    async def refused_for_ever():
        with suppress(Hopeless):
            await run(lambda *_: 1, range(20), told=lambda _: wait)
            raise AssertionError("it went on")

    assert least <= in_no_time(refused_for_ever())[1] <= most


def test_slow_replies_under_a_limit_on_calls_at_once_are_not_taken_for_a_drought():
    busy_until = [0.0]

    def one_at_a_time(now, _):
        if now < busy_until[0]:
            return 0.01
        busy_until[0] = now + 100

    assert len(in_no_time(run(one_at_a_time, range(5), reply_seconds=100))[0][0]) == 5


@pytest.mark.parametrize("wire", ["chat", "messages"])
def test_a_run_under_a_steady_limit_measures_every_case(agent, server, wire):
    agent.config(f'model = "scripted"\nwire = "{wire}"\nbase_url = "{server.url}"')
    agent.suite(*({"query": f"standup {n}"} for n in range(193)), skill="daily")
    limit, lock = Bucket(100), threading.Lock()

    def script(asked):
        with lock:
            wait = limit(time.monotonic())
        return error(429, "slow down", {"retry-after-ms": math.ceil(wait * 1000)}) if wait else by_keyword(asked)

    server.script = script
    result = agent.ok("run", "--json").json
    assert (result["totals"]["passed"], result["spend"]["calls"], len(server.requests) > 200) == (200, 200, True)


def test_a_run_stops_when_the_limit_lets_nothing_more_through(agent, server, monkeypatch):
    monkeypatch.setattr(pace, "_PATIENCE", 0)
    server.script = lambda a: error(429, "slow", {"Retry-After": "0"}) if len(server.requests) > 1 else by_keyword(a)
    done = agent("run", "--json")
    assert (done.code, done.json["totals"]["passed"], "does not lift" in done.json["headline"]) == (3, 1, True)


def test_a_prefix_that_the_provider_has_let_go_is_written_alone_again():
    async def starts_of_a_burst(prefix):
        async def call():
            async with prefix.alone_if_cold():
                started = asyncio.get_running_loop().time()
                await asyncio.sleep(1)
                prefix.warm()
                return started

        starts = await asyncio.gather(call(), call(), call())
        return [round(start - starts[0]) for start in starts]

    async def bursts():
        prefix, found = Prefix(), []
        for idle in (0, 200, 301):
            await asyncio.sleep(idle)
            found.append(await starts_of_a_burst(prefix))
        return found

    assert in_no_time(bursts())[0] == [[0, 1, 1], [0, 0, 0], [0, 1, 1]]
