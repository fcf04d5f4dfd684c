"""How many further trials a harmless change is likely to cost, found by letting the gate judge imagined ones."""

import random
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from evalkit.core.case import Case
from evalkit.core.outcome import Outcome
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
        self._rates: dict[str, float] = {}
        paths = [record.outcome.path is not False for record in before.results.values()]
        self._usual = (sum(paths) + 0.1) / (len(paths) + 0.2)

    async def run(self, stage: str, jobs: Sequence[Job]) -> list[Result]:
        self.trials.update(job.case.id for job in jobs)
        return [self.result(job.case) for job in jobs]

    def result(self, case: Case) -> Result:
        record = self._before.results.get(case.id)
        if case.id not in self._rates:
            tally = record.evidence.counts.tally("path") if record and record.evidence else (0, 0)
            passed, failed = tally[0], tally[1] - tally[0]
            self._rates[case.id] = self._random.betavariate(
                passed + _WEIGHT_OF_THE_USUAL * self._usual, failed + _WEIGHT_OF_THE_USUAL * (1 - self._usual)
            )
        passes = record is None or self._random.random() < self._rates[case.id]
        outcome = replace(record.outcome if record else Outcome(), path=passes, cause="" if passes else "missed")
        loads = [Event(type="load", name=name, text="body") for name in case.expected if not case.routing_only]
        trace = record.trace if record else Trace(case=case.id, events=loads)
        return Result(case=case, outcome=outcome, trace=trace, fingerprint="imagined", usage=Usage())
