"""The policy under a noisy router: screen the cases that got worse, then test them on both libraries."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

from evalkit.core.findings import Findings, Regression, Unstable
from evalkit.core.outcome import broken_scores
from evalkit.core.results import Result, Sampler, Snapshot
from evalkit.core.router import View
from evalkit.core.skill import Library
from evalkit.gate import broad
from evalkit.gate.blame import Loss, assign_blame
from evalkit.gate.confirm import confirm, persist, screen
from evalkit.gate.evidence import FIRST_TRIAL, Ledger, Suspect
from evalkit.gate.experiment import Experiments, Witness


@dataclass
class StatisticalPolicy:
    view: View
    measured_on: Callable[[Library, Result], bool]

    async def judge(self, before: Snapshot, now: Snapshot, sampler: Sampler, *, blame: bool = True) -> Findings:
        ledger = Ledger()
        measured = [result for result in now.results.values() if not result.outcome.error]
        pairs = [(earlier, result) for result in measured if (earlier := before.counterpart(result))]
        await self._weigh(sampler, pairs, before, now.library, ledger)
        unknown = [Suspect(r, r.outcome.failing) for r in measured if r.outcome.failing and not before.counterpart(r)]
        await persist(sampler, unknown, now.library, ledger, "new")
        findings = ledger.frozen()
        losses = [_loss(f, before, now) for f in findings.regressions if blame and f.basis in ("case", "skill")]
        numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(3 * FIRST_TRIAL))
        experiments = Experiments(sampler, lambda case: next(numbers[case.id]))
        return findings.stating(*await assign_blame(losses, now.library, self.view, experiments))

    async def judge_model(self, before: Snapshot, upgraded: Snapshot, sampler: Sampler) -> Findings:
        pairs = [(earlier, result) for result in upgraded.results.values() if (earlier := before.counterpart(result))]
        await persist(sampler, _suspects(pairs), upgraded.library, ledger := Ledger(), "model")
        return ledger.frozen()

    async def _weigh(
        self, sampler: Sampler, pairs: list[broad.Pair], before: Snapshot, now: Library, ledger: Ledger
    ) -> None:
        suspects = _suspects(pairs)
        await confirm(sampler, await screen(sampler, suspects, now), before.library, now, ledger)
        hopeless, unmatched = [], []
        noisy = any(broken_scores(later.outcome, earlier.outcome) for earlier, later in pairs)
        for suspect in suspects:
            if suspect.case.id in ledger.confirmed:
                continue
            ever_passed = any(map(suspect.clean, (*suspect.screened, *suspect.old, *suspect.new)))
            noisy |= ever_passed
            if self.measured_on(before.library, before.results[suspect.case.id]):
                suspect.release(ledger)
                hopeless += [] if ever_passed or suspect.error else [suspect]
            else:
                # The baseline's library is not the one that earned this record, so its failing excuses nothing.
                unmatched.append(Suspect(suspect.first, suspect.scores))
        await persist(sampler, unmatched, now, ledger, "record")
        await broad.weigh_drift(sampler, hopeless, pairs, before.library, ledger, noisy=noisy)
        if all(isinstance(state, Unstable) for state in ledger.states.values()):
            await broad.weigh_suite(sampler, pairs, before.library, now, ledger)


def _suspects(pairs: list[broad.Pair]) -> list[Suspect]:
    return [Suspect(new, scores) for old, new in pairs if (scores := broken_scores(old.outcome, new.outcome))]


def _loss(found: Regression, before: Snapshot, now: Snapshot) -> Loss:
    earlier, later = before.results[found.case], now.results[found.case]
    old, new = ((tally.passed + 0.5) / (tally.trials + 1) for tally in (found.old, found.new))
    reached = {*earlier.trace.reached, *later.trace.reached}
    return Loss([found], [Witness(later.case, found.score, old, new)], before.library, reached, found.old)
