"""Where routing falls as the catalogue grows, and why.

The curve only raises suspicions. Each is then tested on trials that played no part in raising it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import NamedTuple

from evalkit._util.errors import TrialError
from evalkit._util.text import count
from evalkit.core.answers import Fall, Gap
from evalkit.core.case import Case
from evalkit.core.outcome import Tally
from evalkit.core.results import Job, Result, Sampler
from evalkit.core.skill import Library
from evalkit.gate.contest import Contest, Numbers, Patience, Side
from evalkit.gate.experiment import Arm, Experiments, Witness
from evalkit.gate.growth import Growth
from evalkit.scoring.stats import stratified_fisher

_ENDS_ALPHA, _SKILLS_ALPHA, _STEP_ALPHA = 0.04, 0.02, 0.01
_SIGN_OF_A_STEP, _SIGN_IN_THE_OTHERS = 0.02, 0.05
_SIGN_OF_A_THEFT = 0.25
"""A case that a skill has taken must have lost this share of its trials to it since it joined."""
_SIGN_OF_A_JOINER = 0.25
"""The skill that joins at a size is tested only if this share of the loss seems to happen there."""
_MOST_SUSPECTS, _MOST_STEPS, _MOST_HALVINGS = 20, 4, 2
_FOR_A_SUSPECT = Patience(24, 300, 0.2)
_WEIGHT_OF_THE_POOL = 24
"""In trials: how far a case's loss is taken to be like the others'."""

Catalogue = Callable[[Case], Library]


class _Step(NamedTuple):
    """A suspicion that these cases fall between the sizes `below[-1]` and `above[0]`."""

    chance: float
    cases: list[Case]
    below: Sequence[int]
    above: Sequence[int]


class Search:
    def __init__(
        self,
        growth: Growth,
        cases: Sequence[Case],
        sizes: Sequence[int],
        sampler: Sampler,
        patience: Patience,
        next_number: Callable[[Case], int],
        noisy: bool = True,
    ) -> None:
        self._growth, self._cases, self._sizes, self._noisy = growth, cases, sizes, noisy
        self._sampler, self._patience, self._next_number = sampler, patience, next_number
        self.curve = {size: self._side(cases, self._of_size(size)) for size in sizes}
        self._at_size = {size: [side] for size, side in self.curve.items()}
        """Those of the curve and of each test of a step. What one test saw helps to aim the next."""
        self._falling_gradually: list[list[Case]] = []
        """Sets of cases with a fall at no one size. Narrowing costs many trials, so their other falls stay ranges."""
        self.overall: Gap | None = None
        """The smallest catalogue less the largest."""
        self.falls: list[Fall] = []
        self.untested: list[str] = []
        """Suspects past the limit."""
        self.failure = ""
        """The error that cut it short."""

    async def run(self, trials: int) -> None:
        """`trials` is for each case at each size."""
        numbers = Numbers(self._next_number)
        try:
            await self._measure_curve(trials, numbers)
            ends = self.curve[self._sizes[0]], self.curve[self._sizes[-1]]
            self.overall = await self._gap(*ends, self._patience, _ENDS_ALPHA, numbers)
            explained = await self._find_thieves()
            await self._find_steps([case for case in self._cases if case.id not in explained])
        except TrialError as error:
            self.failure = self.failure or str(error)
        self.falls.sort(key=lambda fall: (fall.at, -fall.loss))

    @property
    def largest(self) -> int:
        """The last size that is judged."""
        return self._sizes[-1]

    async def _measure_curve(self, trials: int, numbers: Numbers) -> None:
        """Errors at one size, such as a prompt that is now too long, leave the sizes below it to be judged."""
        for place, (size, side) in enumerate(self.curve.items()):
            await side.fill(count(size, "skill"), trials, numbers)
            if side.failure:
                self.failure = f"at {count(size, 'skill')}: {side.failure}"
                if place < 2:
                    raise TrialError(self.failure)
                self._sizes = self._sizes[:place]
                return

    def _side(self, cases: Sequence[Case], catalogue: Catalogue) -> Side:
        return Side(self._sampler, cases, catalogue, self._noisy)

    def _of_size(self, size: int) -> Catalogue:
        return partial(self._growth.catalogue, size=size)

    def _tally(self, case: Case, sizes: Iterable[int]) -> Tally:
        sides = (side for size in sizes for side in self._at_size[size])
        return _tally(result for side in sides for result in side.trials.get(case.id, ()))

    async def _gap(
        self, a: Side, b: Side, patience: Patience, alpha: float, numbers: Numbers | None = None
    ) -> Gap | None:
        contest = Contest({"before": a, "after": b}, patience, numbers or Numbers(self._next_number), alpha, ["path"])
        await contest.run("Confirming")
        if contest.failure:
            raise TrialError(a.failure or b.failure)
        return next((each.gap if each.a == "before" else each.gap.reversed() for each in contest.pairings), None)

    def _fall(self, after: int, at: int, skill: str | None, cases: Sequence[Case], gap: Gap) -> Fall:
        victims, loss = sorted({case.group for case in cases}), gap.difference * gap.cases / len(self._cases)
        whole_at = max(self._growth.joins_at(case, skill) for case in cases) if skill else at
        return Fall(after=after, at=at, whole_at=whole_at, skill=skill, victims=victims, gap=gap, loss=loss)

    async def _find_thieves(self) -> set[str]:
        """Test each skill that took queries once it had joined. Returns the cases whose loss that explains."""
        suspects, explained = self._suspects(), set[str]()
        tested, self.untested = list(suspects)[:_MOST_SUSPECTS], list(suspects)[_MOST_SUSPECTS:]
        for name in tested:
            if fall := await self._fall_by(name, suspects[name], _SKILLS_ALPHA / len(tested), _FOR_A_SUSPECT):
                self.falls.append(fall)
                explained |= {case.id for case in suspects[name]}
        return explained

    def _suspects(self) -> dict[str, list[Case]]:
        """With the cases that each took, the most harmful first."""
        taken, harm = defaultdict[str, list[Case]](list), defaultdict[str, float](float)
        for case in self._cases:
            trials = [result for size in self._sizes for result in self.curve[size].trials[case.id]]
            takes = Counter(name for each in trials if each.outcome.path is False for name in set(each.outcome.loaded))
            for name in sorted(takes):
                joins = self._growth.joins_at(case, name)
                before = self._tally(case, [size for size in self._sizes if size < joins])
                since = self._tally(case, [size for size in self._sizes if size >= joins])
                if not (before.trials and since.trials):
                    continue
                lost = min(before.rate - since.rate, takes[name] / since.trials)
                beyond_noise = lost >= _SIGN_OF_A_THEFT and takes[name] >= min(2, since.trials)
                if beyond_noise or (lost > 0 and not self._noisy):
                    taken[name].append(case)
                    harm[name] += lost
        return {name: taken[name] for name in sorted(taken, key=lambda name: -harm[name])}

    async def _fall_by(self, name: str, cases: Sequence[Case], alpha: float, patience: Patience) -> Fall | None:
        swaps = {case.id: self._growth.swap(case, name) for case in cases}
        without = self._side(cases, lambda case: swaps[case.id][0])
        present = self._side(cases, lambda case: swaps[case.id][1])
        gap = await self._gap(without, present, patience, alpha)
        at = min(self._growth.joins_at(case, name) for case in cases)
        return self._fall(at - 1, at, name, cases, gap) if gap and gap.sign > 0 else None

    async def _find_steps(self, cases: list[Case]) -> None:
        """Losses with no thief to show for them: of all cases, or of one skill's. The clearest is tested first."""
        open_parts: list[tuple[list[Case], Sequence[int]]] = [(cases, self._sizes)]
        cleared: list[tuple[list[Case], int]] = []
        for _ in range(_MOST_STEPS):
            steps = [(step, part) for part in open_parts for step in self._steps_in(*part)]
            steps = [(step, part) for step, part in steps if (step.cases, step.above[0]) not in cleared]
            if not steps:
                return
            step, part = min(steps, key=lambda pair: pair[0].chance)
            if not await self._test_step(step):
                cleared.append((step.cases, step.above[0]))  # noise may have put it beside the true one
                continue
            tested = {case.id for case in step.cases}
            rest = [case for case in part[0] if case.id not in tested]
            open_parts.remove(part)
            open_parts += [(rest, part[1]), (step.cases, step.below), (step.cases, step.above)]

    def _steps_in(self, cases: list[Case], sizes: Sequence[int]) -> Iterable[_Step]:
        groups = defaultdict[str, list[Case]](list)
        for case in cases:
            groups[case.group].append(case)
        for split in range(1, len(sizes) if cases else 0):
            below, above = sizes[:split], sizes[split:]
            tables = {case.id: (*self._tally(case, below), *self._tally(case, above)) for case in cases}
            splits, others = len(sizes) - 1, list[Case]()
            for own in groups.values():
                chance = stratified_fisher(tables[case.id] for case in own) * len(groups) * splits
                if chance < _SIGN_OF_A_STEP:
                    yield _Step(chance, own, below, above)
                else:
                    others += own
            # One skill's loss shows in the sum of all cases too, so the others must have it, unless they are few.
            are_few = len(others) < len(cases) / 2
            if are_few or stratified_fisher(tables[case.id] for case in others) < _SIGN_IN_THE_OTHERS:
                chance = stratified_fisher(tables.values()) * splits
                if chance < _SIGN_OF_A_STEP:
                    yield _Step(chance, cases, below, above)

    async def _test_step(self, step: _Step) -> bool:
        """Whether fresh trials confirm it."""
        low, high = step.below[-1], step.above[0]
        before, after = (self._side(step.cases, self._of_size(size)) for size in (low, high))
        gap = await self._gap(before, after, self._patience, _STEP_ALPHA)
        self._at_size[low].append(before)
        self._at_size[high].append(after)
        if not (gap and gap.sign > 0):
            return False
        self.falls.append(self._fall(low, high, None, step.cases, gap))  # it stands if the search is cut short
        witnesses = [] if step.cases in self._falling_gradually else self._witnesses(step)
        if witnesses and not await self._narrow(step, gap, witnesses):
            self._falling_gradually.append(step.cases)
        return True

    async def _narrow(self, step: _Step, gap: Gap, witnesses: Sequence[Witness]) -> bool:
        """Narrow the latest fall to one size, and to the skill that joins there if no other would do the same.

        False if it is at no one size.
        """
        low, high, half = step.below[-1], step.above[0], self.falls[-1].loss / 2
        cases = [witness.case for witness in witnesses]
        if high - low == 1:
            self.falls[-1] = await self._fall_by_joiner(high, cases, gap, half) or self.falls[-1]
            return True
        for _ in range(_MOST_HALVINGS):
            at = await self._halfway(witnesses, low, high)
            before, after = (self._side(step.cases, self._of_size(size)) for size in (at - 1, at))
            sharp = await self._gap(before, after, self._patience, _STEP_ALPHA)
            if sharp and sharp.difference > _SIGN_OF_A_JOINER * gap.difference:
                narrow = self._fall(at - 1, at, None, step.cases, sharp)
                is_shown = sharp.sign > 0 and narrow.loss > half
                if fall := await self._fall_by_joiner(at, cases, gap, half) or (narrow if is_shown else None):
                    self.falls[-1] = fall
                    return True
            # The halving took a wrong turn, or the loss is gradual. These trials say on which side most of it is.
            ends = [self._rate(step.cases, size) for size in (step.below[-1], step.above[0])]
            is_further_on = _tally([*before.results, *after.results]).rate > fmean(ends)
            low, high = (at, high) if is_further_on else (low, at - 1)
            if low >= high:
                break
        return False

    def _rate(self, cases: Sequence[Case], size: int) -> float:
        return fmean(tally.rate for case in cases if (tally := self._tally(case, [size])).trials)

    async def _fall_by_joiner(self, at: int, cases: Sequence[Case], gap: Gap, least: float) -> Fall | None:
        # What is looked for now is most of the loss, so there is no need to rule out a small part.
        patience = self._patience._replace(close_enough=gap.difference)
        for name in sorted({name for case in cases for name in self._growth.joining(case, at)}):
            exposed = [case for case in cases if self._growth.joins_at(case, name)]
            fall = await self._fall_by(name, exposed, _STEP_ALPHA / 2, patience)
            if fall and fall.loss > least:
                return fall
        return None

    def _witnesses(self, step: _Step) -> list[Witness]:
        old = [self._tally(case, step.below[-1:]) for case in step.cases]
        new = [self._tally(case, step.above[:1]) for case in step.cases]
        kept = sum(each.rate for each in new) / sum(each.rate for each in old)
        witnesses = []
        for case, was, now in zip(step.cases, old, new, strict=True):
            old_rate = (was.passed + 0.25) / (was.trials + 0.5)
            new_rate = (now.passed + _WEIGHT_OF_THE_POOL * kept * old_rate) / (now.trials + _WEIGHT_OF_THE_POOL)
            if old_rate - max(0.02, new_rate) > 0.03:
                witnesses.append(Witness(case, "path", old_rate, max(0.02, new_rate)))
        return witnesses

    async def _halfway(self, witnesses: Sequence[Witness], low: int, high: int) -> int:
        """The first size at which the witnesses do more as they do at `high` than at `low`."""
        while high - low > 1:
            middle = (low + high) // 2
            arm = Arm(Library(), witnesses)
            await Experiments(_Sized(self._sampler, self._of_size(middle)), self._next_number).mending([arm])
            low, high = (middle, high) if arm.evidence > 0 else (low, middle)
        return high


@dataclass
class _Sized:
    """A `Sampler` that gives each case its own catalogue, whatever library a job names."""

    sampler: Sampler
    catalogue: Catalogue

    @property
    def width(self) -> int:
        return self.sampler.width

    async def run(self, stage: str, jobs: Sequence[Job]) -> list[Result]:
        return await self.sampler.run(stage, [Job(self.catalogue(job.case), job.case, job.number) for job in jobs])


def _tally(results: Iterable[Result]) -> Tally:
    paths = [result.outcome.path for result in results if not result.outcome.error and result.outcome.path is not None]
    return Tally(sum(paths), len(paths))
