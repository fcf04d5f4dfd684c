"""From counts to the odds that an edit did harm. The odds choose which trials to make, and never convict."""

from functools import lru_cache
from math import exp, log
from typing import NamedTuple

from evalkit.core.outcome import Tally
from evalkit.gate.effort import Scope

SKILL_LOSS, SUITE_LOSS = 0.12, 0.08
"""The shares of passes whose loss the gate looks for."""

_LOGITS = [step / 2 for step in range(-8, 11)]
"""The pass rates that a case may have, from 0.02 to 0.99."""
_JIGGLES = (-0.6, 0, 0.6)
"""Any edit moves a case's logit a little, and that is no harm."""


class Odds(NamedTuple):
    rate: float
    """How often the case passes on its anchor, as far as its counts tell."""
    of_harm: dict[Scope, float]
    """The logs of the Bayes factors. Those of a pool's cases add up."""
    of_gain: float


def _rate(logit: float) -> float:
    return 1 / (1 + exp(-logit))


def _rates_after(*shares_kept: float) -> list[list[float]]:
    """For each old rate, the new ones that a story allows."""
    return [[kept * _rate(logit + jiggle) for kept in shares_kept for jiggle in _JIGGLES] for logit in _LOGITS]


_OLD_RATES = list(map(_rate, _LOGITS))
_PRIOR = [rate**0.8 * (1 - rate) ** 0.2 for rate in _OLD_RATES]
_PRIOR[-1] *= 4  # the last rate stands for all above it too, where most cases are
_HARMLESS = _rates_after(1)
_HARM: dict[Scope, list[list[float]]] = {
    "case": _rates_after(0.03, 0.3),
    "skill": _rates_after(1 - SKILL_LOSS),
    "suite": _rates_after(1 - SUITE_LOSS),
}
_GAIN = [[1 - left * (1 - rate) for left in (0.03, 0.25)] for rate in _OLD_RATES]
"""So much of its failures is left."""


@lru_cache(maxsize=2**16)
def odds(old: Tally, new: Tally) -> Odds:
    belief = [prior * _chance(old, rate) for prior, rate in zip(_PRIOR, _OLD_RATES, strict=True)]

    def fit(story: list[list[float]]) -> float:
        chances = (sum(_chance(new, rate) for rate in rates) / len(rates) for rates in story)
        return log(sum(weight * chance for weight, chance in zip(belief, chances, strict=True)) + 1e-300)

    rate = sum(weight * rate for weight, rate in zip(belief, _OLD_RATES, strict=True)) / sum(belief)
    harmless = fit(_HARMLESS)
    return Odds(rate, {scope: fit(story) - harmless for scope, story in _HARM.items()}, fit(_GAIN) - harmless)


def _chance(tally: Tally, rate: float) -> float:
    return rate**tally.passed * (1 - rate) ** tally.failed
