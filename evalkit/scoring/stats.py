"""Intervals and exact tests."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from math import comb, sqrt
from statistics import NormalDist

_Z = 1.959964
_MOST_EXACT = 150


def wilson(hits: int, total: int) -> tuple[float, float]:
    """The 95% Wilson interval of a rate."""
    middle = (hits + _Z**2 / 2) / (total + _Z**2)
    half = _Z * sqrt(hits * (total - hits) / total + _Z**2 / 4) / (total + _Z**2)
    return (0.0 if hits == 0 else middle - half, 1.0 if hits == total else middle + half)


def stratified_fisher(
    tables: Iterable[tuple[int, int, int, int]], weight: Callable[[float], int] = lambda _: 1
) -> float:
    """The chance that the old side passes this often or more, if the sides do not differ.

    Each table is one case: (old passes, old trials, new passes, new trials). With one it is Fisher's exact test.
    `weight` says how much a case counts, from its pass rate over both sides, which the test takes as given.
    """
    strata, observed = [], 0
    for old, old_trials, new, new_trials in tables:
        trials, failures = old_trials + new_trials, old_trials + new_trials - old - new
        if 0 < failures < trials and (counts_for := weight(1 - failures / trials)):
            observed += counts_for * (old_trials - old)
            strata.append((counts_for, _failures_on_old_side(old_trials, new_trials, failures)))
    if len(strata) > _MOST_EXACT:
        return _by_normal_curve(strata, observed)
    chances = [1.0]  # of each weighted count of failures on the old side, up to the one that was seen
    for counts_for, own in strata:
        merged = [0.0] * min(observed + 1, len(chances) + counts_for * (len(own) - 1))
        for failures, chance in enumerate(own):
            start = counts_for * failures
            for so_far, earlier in enumerate(chances[: max(0, len(merged) - start)] if chance else ()):
                merged[start + so_far] += chance * earlier
        chances = merged
    return min(1.0, sum(chances))


@lru_cache(maxsize=4096)
def _failures_on_old_side(old_trials: int, new_trials: int, failures: int) -> tuple[float, ...]:
    """The chance of each number of them, if they are dealt out at random."""
    ways = comb(old_trials + new_trials, failures)
    return tuple(
        comb(old_trials, k) * comb(new_trials, failures - k) / ways for k in range(min(failures, old_trials) + 1)
    )


def _by_normal_curve(strata: list[tuple[int, tuple[float, ...]]], observed: int) -> float:
    """Over so many cases the exact sum would be slow, and is as good as normal."""
    mean = variance = 0.0
    for counts_for, own in strata:
        own_mean = sum(k * chance for k, chance in enumerate(own))
        mean += counts_for * own_mean
        variance += counts_for**2 * sum((k - own_mean) ** 2 * chance for k, chance in enumerate(own))
    return NormalDist(mean, sqrt(variance)).cdf(observed + 0.5) if variance > 1e-9 else 1.0
