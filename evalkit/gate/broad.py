"""Losses that no one case or skill shows: a small fall over the whole suite, and drift in the model."""

from collections import Counter
from collections.abc import Sequence

from evalkit.core.findings import Drifted
from evalkit.core.outcome import SCORES, broken_scores
from evalkit.core.results import Result, Sampler
from evalkit.core.skill import Library
from evalkit.gate.evidence import FIRST_TRIAL, Ledger, Suspect, try_both, try_once
from evalkit.scoring.stats import binomial_tail

SUITE_ALPHA = 0.002
DRIFT_ALPHA = 0.001

_TRIGGER = 0.07
_DRIFT_TRIGGER = 0.01
_FUTILE = (0.45, 0.25, 0.15, 0.1, 0.05, 0.05, 0.05, 0.0)
"""The suite is rerun half at a time, until the test is won or its p is above the next of these."""
_ODDS_AGAINST_LUCK = 49
"""Up to one recorded pass in fifty is taken to be a hopeless case that got lucky."""

Pair = tuple[Result, Result]


def lopsided(pairs: Sequence[Pair]) -> float:
    """A sign test of cases that broke against cases that mended, from (earlier, later) results.

    Accepting forgives an unlucky trial but keeps a lucky one, so the test undoes that to stay fair.
    """
    broke = mended = 0
    for earlier, later in pairs:
        worse = bool(broken_scores(earlier.outcome, later.outcome))
        if earlier.unlucky:
            mended += not worse
        else:
            broke += worse
            mended += bool(broken_scores(later.outcome, earlier.outcome))
    return binomial_tail(broke, broke + mended)


async def weigh_suite(sampler: Sampler, pairs: list[Pair], was: Library, now: Library, findings: Ledger) -> None:
    """When far more cases broke than mended, rerun all on both libraries and test over cases."""
    if lopsided(pairs) >= _TRIGGER:
        return
    everyone = [Suspect(later, list(SCORES)) for _, later in pairs]
    for done, futile in enumerate(_FUTILE):
        await try_both(sampler, "Rerunning all", everyone[done % 2 :: 2], was, now, [2 * FIRST_TRIAL + done // 2])
        p = lopsided([pair for suspect in everyone for pair in zip(suspect.old, suspect.new, strict=True)])
        if p < SUITE_ALPHA / len(_FUTILE):
            for suspect in everyone:
                if suspect.gap(score := max(SCORES, key=suspect.gap)) > 0:
                    suspect.convict(findings, score, basis="suite", p=p)
            return
        if errored := [suspect for suspect in everyone if suspect.error]:
            for suspect in errored:
                suspect.release(findings)
            return
        if p > futile:
            break
    records = [earlier for earlier, _ in pairs]
    if lopsided([(record, s.old[0]) for record, s in zip(records, everyone, strict=True) if s.old]) < _DRIFT_TRIGGER:
        again = list(zip(records, await _as_recorded(sampler, records, was), strict=True))
        if lopsided(again) < DRIFT_ALPHA:
            _drifted(
                [later.case.id for earlier, later in again if broken_scores(earlier.outcome, later.outcome)], findings
            )


async def weigh_drift(
    sampler: Sampler, hopeless: list[Suspect], pairs: list[Pair], was: Library, findings: Ledger, *, noisy: bool
) -> None:
    """`hopeless` cases passed in the baseline and now fail every trial on both libraries."""
    passed = Counter(earlier.victim for earlier, _ in pairs if earlier.outcome.held)

    def too_many(suspects: list[Suspect]) -> bool:
        lost = Counter(next(iter(suspect.case.expected), "") for suspect in suspects)
        groups = [(lost.total(), passed.total()), *((count, passed[name]) for name, count in lost.items())]
        p = min(binomial_tail(count, max(count, total), _ODDS_AGAINST_LUCK) for count, total in groups)
        # With no sign of noise anywhere in the run, luck explains nothing.
        return bool(suspects) and (p < DRIFT_ALPHA / (len(passed) + 1) or not noisy)

    if too_many(hopeless):
        results = await _as_recorded(sampler, [suspect.first for suspect in hopeless], was)
        still = [suspect for suspect, result in zip(hopeless, results, strict=True) if not suspect.clean(result)]
        if too_many(still):
            _drifted([suspect.case.id for suspect in still], findings)


async def _as_recorded(sampler: Sampler, results: list[Result], was: Library) -> list[Result]:
    """Replay in the catalogue order of the record, so that an effect of order is not taken for drift."""
    return await try_once(sampler, "Testing for drift", (result.case for result in results), was, 0)


def _drifted(cases: list[str], findings: Ledger) -> None:
    for key in cases:
        findings.states[key] = Drifted(case=key)
        findings.confirmed.pop(key, None)
