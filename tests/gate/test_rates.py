"""A seeded slice of benchmarks/gate.py. Each part of the method must be needed to pass it."""

import asyncio
import random

import gate as benchmark
import pytest
from worlds import World, chances

from evalkit.gate import betting


def not_green(row, cases, runs, **world):
    return benchmark.cell(row, cases, range(7000, 7000 + runs), **world)["not_green"]


@pytest.mark.parametrize("fixed", [False, True])
def test_a_harmless_edit_is_green_cheap_cached_and_small_in_the_baseline(fixed):
    tally = benchmark.cell("no effect", 60, range(7000, 7012), fixed=fixed)
    assert tally["not_green"] + tally["first_not_green"] == 0
    assert tally["calls"] / tally["runs"] / 60 < 6
    assert tally["cache_hits"] / tally["calls"] > 0.75
    assert tally["diff_bytes"] / tally["runs"] < 6000


def test_the_error_budget_holds_for_losses_inside_the_margins():
    """These are the hardest of the edits that are no regression, and every effort is spent on them."""

    async def is_red(seed):
        life = benchmark.Life(world := World([0.6] * 20, seed), "thorough")
        life.accept(await life.evaluate())
        world.effects[benchmark.GUILTY] = lambda case, chance: chance - betting.MARGINS["suite"]
        life.add(benchmark.GUILTY)
        return bool((await life.check()).findings.regressions)

    assert sum(asyncio.run(is_red(seed)) for seed in range(25)) == 0


def test_a_bet_cannot_win_on_average_inside_its_margin():
    rng = random.Random(0)
    for _ in range(2000):
        margin, old = rng.choice(list(betting.MARGINS.values())), rng.random()
        new, guesses = (
            min(1, max(0, old - margin + rng.random() * rng.choice([0, 0.3]))),
            (rng.uniform(0.02, 0.99), rng.uniform(0.02, 0.99)),
        )
        mean = sum(
            (old if x else 1 - old)
            * (new if y else 1 - new)
            * 2.718281828459045 ** betting.winnings(*guesses, margin, x, y)
            for x in (True, False)
            for y in (True, False)
        )
        assert mean <= 1 + 1e-9


@pytest.mark.parametrize(
    ("row", "basis", "cases"),
    [("skill loses 12%", "skill", 60), pytest.param("all lose 8%", "suite", 20, marks=pytest.mark.slow)],
)
def test_a_thin_loss_is_seen_by_its_pool(row, basis, cases):
    async def bases(seed):
        life = benchmark.Life(world := World(chances("fitted", rng := random.Random(seed), cases), seed))
        await life.start()
        world.effects[benchmark.GUILTY] = benchmark.effect_of(row, world, rng)
        life.add(benchmark.GUILTY)
        return {found.basis for found in (await life.check()).findings.regressions}

    assert sum(basis in asyncio.run(bases(seed)) for seed in range(7000, 7016)) >= 8


def test_one_broken_case_is_seen_and_its_sentence_named():
    tally = benchmark.cell("blame: 0.99 to 0.02", 60, range(7000, 7006))
    assert (tally["red"], tally["blamed"]) == (6, 6)


def test_erosion_adds_up():
    assert not_green("erosion", 20, 3) == 3


def test_an_upgrade_is_judged_against_the_counts():
    assert (not_green("upgrade, as good", 60, 8), not_green("upgrade, 8% worse", 60, 8) >= 6) == (0, True)


def test_drift_blames_no_edit():
    assert benchmark.cell("drift", 20, range(7000, 7004))["red"] == 0
