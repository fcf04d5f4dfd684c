"""Which trial stands for each case in a report."""

from dataclasses import replace

from msgspec import structs

from evalkit.core.findings import Gain, Regression
from evalkit.core.results import Snapshot
from evalkit.core.run import Run


def as_shown(run: Run) -> Snapshot:
    """The first trial of each case, unless it goes against what the gate then confirmed.

    Every count and score of a report is over these, so a regression never shows as passed. Tokens stay those of the
    first trial, which the gate's limit on their growth is about.
    """
    findings, results = run.findings, dict(run.now.results)
    for key, state in findings.cases.items():
        if isinstance(state, Regression | Gain):
            first = results[key]
            trials = filter(None, (findings.failures.get(key), first, findings.typical.get(key)))
            telling = next(
                (each for each in trials if each.outcome.good(state.score) is isinstance(state, Gain)), first
            )
            results[key] = structs.replace(first, outcome=telling.outcome, trace=telling.trace)
    return replace(run.now, results=results)
