"""Tell a regression from noise: screen the suspects, then test them on both libraries.

The three alphas here and in `broad` are the run's whole error budget. docs/gate.md has the method.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from evalkit.core.outcome import Score
from evalkit.core.results import Sampler
from evalkit.core.skill import Library
from evalkit.gate.evidence import FIRST_TRIAL, Ledger, Suspect, try_both, try_once
from evalkit.scoring.stats import stratified_fisher

CASE_ALPHA = 0.005
SKILL_ALPHA = 0.003
LOOKS = (2, 4, 8, 12, 18, 26, 36)
"""Trials on each library after which the tests are made."""

_SCREENS = 2
_MEMBER_ALPHA = 0.02
"""Once a pool has failed the gate, this much evidence names a case within it."""
_PERSISTENCE_TRIALS = 10


async def screen(sampler: Sampler, suspects: Sequence[Suspect], now: Library) -> list[Suspect]:
    """Those that fail again in a couple of trials."""
    passing = list(suspects)
    for number in range(FIRST_TRIAL, FIRST_TRIAL + _SCREENS):
        results = await try_once(sampler, "Screening", (s.case for s in passing), now, number)
        for suspect, result in zip(passing, results, strict=True):
            suspect.screened.append(result)
        passing = [suspect for suspect in passing if suspect.clean(suspect.screened[-1])]
    return [suspect for suspect in suspects if not (suspect.error or all(map(suspect.clean, suspect.screened)))]


async def confirm(sampler: Sampler, suspects: list[Suspect], was: Library, now: Library, findings: Ledger) -> None:
    """Add a regression for each suspect that does worse on `now` than chance allows."""
    pools = _pools(suspects)
    case_alpha = CASE_ALPHA / len(LOOKS) / max(1, sum(len(suspect.scores) for suspect in suspects))
    pool_alpha = SKILL_ALPHA / len(LOOKS) / max(1, len(pools))
    failed_pools: list[tuple[list[Suspect], float]] = []
    pooled: dict[Suspect, float] = {}
    active, done = suspects, 0
    for look in LOOKS:
        first = FIRST_TRIAL + _SCREENS
        await try_both(sampler, "Confirming", active, was, now, range(first + done, first + look))
        done = look
        for pool in [pool for pool in pools if not set(pool).isdisjoint(active)]:
            if (p := stratified_fisher(member.table(member.scores[0]) for member in pool)) < pool_alpha:
                pools.remove(pool)
                failed_pools.append((pool, p))
                pooled |= dict.fromkeys(pool, p)
        undecided = []
        for suspect in active:
            p, score = _strongest(suspect)
            if p < case_alpha:
                suspect.convict(findings, score, basis="case", p=p)
            elif suspect in pooled and p < _MEMBER_ALPHA:
                suspect.convict(findings, score, basis="skill", p=pooled[suspect])
            elif not suspect.error and _promising(suspect):
                undecided.append(suspect)
        if not (active := undecided):
            break
    for pool, p in failed_pools:
        if all(member.case.id not in findings.confirmed for member in pool):
            worst = min(pool, key=_strongest)
            worst.convict(findings, _strongest(worst)[1], basis="skill", p=p)


def _pools(suspects: list[Suspect]) -> list[list[Suspect]]:
    """Suspects that one skill lost, or that one skill took."""
    groups: dict[tuple[str, str], list[Suspect]] = defaultdict(list)
    for suspect in suspects:
        groups["victim", suspect.first.victim].append(suspect)
        if suspect.first.thief:
            groups["thief", suspect.first.thief].append(suspect)
    return [list(pool) for pool in dict.fromkeys(map(tuple, groups.values())) if len(pool) > 1]


def _strongest(suspect: Suspect) -> tuple[float, Score]:
    return min(((stratified_fisher([suspect.table(s)]), s) for s in suspect.scores), key=lambda test: test[0])


def _promising(suspect: Suspect) -> bool:
    """Whether the old library leads by a quarter of the trials. A smaller gap would not be proved by the cap."""
    if len(suspect.old) == LOOKS[0] and all(map(suspect.clean, suspect.old)):
        return True  # a case that now passes half its trials often passes the first two
    return 4 * max(map(suspect.gap, suspect.scores)) >= len(suspect.old)


async def persist(
    sampler: Sampler,
    suspects: list[Suspect],
    library: Library,
    findings: Ledger,
    basis: Literal["new", "model", "record"],
) -> None:
    """Judge failures that have no old side to be tested against: a case that passes twice is only unstable."""
    active = suspects
    for number in range(FIRST_TRIAL, FIRST_TRIAL + _PERSISTENCE_TRIALS):
        results = await try_once(sampler, "Confirming", (s.case for s in active), library, number)
        for suspect, result in zip(active, results, strict=True):
            suspect.new.append(result)
        left = FIRST_TRIAL + _PERSISTENCE_TRIALS - number - 1
        active = [s for s in active if not s.error and 2 - left <= sum(map(s.clean, s.new)) < 2]
    for suspect in suspects:
        if suspect.error or sum(map(suspect.clean, suspect.new)) >= 2:
            suspect.release(findings)
        else:
            suspect.convict(findings, suspect.scores[0], basis=basis)
