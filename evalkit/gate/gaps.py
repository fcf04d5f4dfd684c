"""How far apart two sides are on the same cases, and how sure that is."""

from collections.abc import Iterable, Mapping, Sequence
from math import sqrt
from statistics import NormalDist, fmean

from evalkit.core.answers import Gap
from evalkit.core.outcome import Score
from evalkit.core.results import Result

Series = Mapping[str, Sequence[Result]]
"""One side's trials by case. The n-th trials of two sides have the same number, and so the same catalogue order."""


def gap_between(
    first: Series, second: Series, score: Score, alpha: float, looks: int = 1, *, noisy: bool = True
) -> Gap | None:
    """None if they have no measured pair of trials. The interval misses with chance `alpha` in all `looks` together.

    Each case counts once, however many trials it has. Its variance is the one that `stratified_fisher` uses: as if
    its passes had been dealt to the sides at random. That is never too small, even where the sides are good at
    different cases. If neither side is `noisy`, further trials would all come out the same, so the gap is exact.
    """
    differences, variance, pairs = list[float](), 0.0, 0
    for key, trials in first.items():
        if not (both := _measured_pairs(trials, second.get(key, ()), score)):
            continue
        ours, theirs = map(sum, zip(*both, strict=True))
        passes, size = ours + theirs, len(both)
        differences.append((ours - theirs) / size)
        variance += passes * (2 * size - passes) / (2 * size - 1) / size**2
        pairs += size
    if not pairs:
        return None
    middle, cases = fmean(differences), len(differences)

    def half_width(variance_of_sum: float, chance: float) -> float:
        # One imagined disagreement keeps it from being 0 when none was seen. Half a pair allows for whole numbers.
        return NormalDist().inv_cdf(1 - chance / 2) * sqrt(variance_of_sum / cases**2 + 1 / pairs**2) + 0.5 / pairs

    half = half_width(variance, alpha / looks) if noisy else 0.0
    between_cases = half_width(sum(each**2 for each in differences), alpha)
    return Gap(
        difference=middle,
        interval=(max(-1.0, middle - half), min(1.0, middle + half)),
        cases=cases,
        pairs=pairs,
        cases_ahead=sum(each > 0 for each in differences),
        cases_behind=sum(each < 0 for each in differences),
        broad=abs(middle) > max(half, between_cases),
    )


def _measured_pairs(ours: Sequence[Result], theirs: Sequence[Result], score: Score) -> list[tuple[bool, bool]]:
    if not (ours and theirs) or ours[0].case.hash != theirs[0].case.hash:
        return []
    goods = ((_good(a, score), _good(b, score)) for a, b in zip(ours, theirs, strict=False))
    return [(a, b) for a, b in goods if a is not None and b is not None]


def _good(result: Result, score: Score) -> bool | None:
    return None if result.outcome.error else result.outcome.good(score)


def rate_of(series: Iterable[Sequence[Result]], score: Score) -> float | None:
    """The mean of the cases' pass rates, or None if no trial was measured."""
    goods = ([good for result in trials if (good := _good(result, score)) is not None] for trials in series)
    rates = [fmean(own) for own in goods if own]
    return fmean(rates) if rates else None
