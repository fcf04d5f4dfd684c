"""How many further trials a harmless change is likely to cost, found by letting the gate judge imagined ones."""

import random
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from evalkit.core.case import Case
from evalkit.core.outcome import SCORES, Outcome, Score, Tally
from evalkit.core.results import Job, Result, Snapshot
from evalkit.core.trace import Event, Trace
from evalkit.core.usage import Usage

_WEIGHT_OF_THE_USUAL = 0.36
"""In trials. It is so light because, on hosted models, most cases pass nearly always and some nearly never."""


class Imagined:
    """A `Sampler` that makes no call. Each case passes at a rate that fits its counts, on any library."""

    def __init__(self, before: Snapshot, width: int, seed: int) -> None:
        self.width, self.trials = width, Counter[str]()
        self._before, self._random = before, random.Random(seed)
        self._rates: dict[tuple[str, Score], float] = {}
        self._usual = {score: _usual_rate(before, score) for score in SCORES}

    async def run(self, stage: str, jobs: Sequence[Job]) -> list[Result]:
        self.trials.update(job.case.id for job in jobs)
        return [self.result(job.case) for job in jobs]

    def result(self, case: Case) -> Result:
        record = self._before.results.get(case.id)
        outcome = record.outcome if record else Outcome()
        path = record is None or self._passes(record, "path")
        outcome = replace(outcome, path=path, cause="" if path else "missed")
        if record and outcome.completion is not None:
            outcome = replace(outcome, completion=self._passes(record, "completion"))
        loads = [Event(type="load", name=name, text="body") for name in case.expected if not case.routing_only]
        trace = record.trace if record else Trace(case=case.id, events=loads)
        return Result(case=case, outcome=outcome, trace=trace, fingerprint="imagined", usage=Usage())

    def _passes(self, record: Result, score: Score) -> bool:
        if (key := (record.case.id, score)) not in self._rates:
            tally = record.evidence.counts.tally(score) if record.evidence else Tally()
            usual = self._usual[score]
            self._rates[key] = self._random.betavariate(
                tally.passed + _WEIGHT_OF_THE_USUAL * usual, tally.failed + _WEIGHT_OF_THE_USUAL * (1 - usual)
            )
        return self._random.random() < self._rates[key]


def _usual_rate(before: Snapshot, score: Score) -> float:
    passes = [good for record in before.results.values() if (good := record.outcome.good(score)) is not None]
    return (sum(passes) + 0.1) / (len(passes) + 0.2)
