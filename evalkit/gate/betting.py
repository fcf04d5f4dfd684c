"""Proof by betting. Only fresh pairs of trials, one on each library, can convict an edit.

Each pair is a bet that the old library passes and the new one fails. Its stake is fixed before the pair is seen, so
unless the loss is larger than the margin, wealth cannot grow on average. It then multiplies by N at most one time in
N, whenever the gate chooses to stop.
"""

from math import log

from evalkit.core.outcome import Score
from evalkit.gate.effort import Scope

ERROR_BUDGET = 0.01
"""The most that a harmless edit may be called a regression."""
MARGINS: dict[Scope, float] = {"case": 0.15, "skill": 0.03, "suite": 0.01}
"""A pass rate may fall by this much, and it is no regression."""

SHARES: dict[Scope, float] = {"case": 0.35, "skill": 0.35, "suite": 0.1}
NEW_CASES_SHARE = 0.1
PROBES_SHARE = 0.1
_SCORE_SHARES: dict[Score, float] = {"path": 0.75, "completion": 0.2, "misuse": 0.05}


def alpha(share: float, score: Score, tests: int) -> float:
    """One test's part of the error budget, where so many tests of this score have that share of it."""
    return ERROR_BUDGET * share * _SCORE_SHARES[score] / max(1, tests)


def winnings(old_rate: float, new_rate: float, margin: float, old_passed: bool, new_passed: bool) -> float:
    """The log of what one pair multiplies wealth by. The rates are guesses, made before the pair was seen."""
    middle = (old_rate + new_rate) / 2
    high, low = middle + margin / 2, middle - margin / 2
    best_stake = (old_rate - new_rate - margin) / (2 * middle * (1 - middle))
    # No pair may lose everything.
    stake = max(0.0, min(best_stake, 0.95 / max(high, 1 - low)))
    return log((1 + stake * (old_passed - high)) * (1 - stake * (new_passed - low)))
