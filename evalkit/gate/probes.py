"""Which queries an edit moves. A probe has no label: where the old library reliably sends it is what it expects.

One trial on each library finds the probes that may have moved. As for cases, only fresh pairs then prove a move.
"""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from math import exp, log

from evalkit._util.digest import digest
from evalkit._util.errors import TrialError
from evalkit.core.case import Case, Expect
from evalkit.core.catalogue import IN_NAME_ORDER, ORDERS
from evalkit.core.findings import Regression
from evalkit.core.notes import Moved, ProbeRow
from evalkit.core.outcome import Tally
from evalkit.core.results import Job, Result, Sampler
from evalkit.core.router import View
from evalkit.core.skill import Library
from evalkit.gate import betting
from evalkit.gate.blame import Loss, assign_blame
from evalkit.gate.experiment import Experiments, Witness

_SCREENING_SHUFFLES = 2
_ENOUGH_AT_A_BORDER = 5
_MOST_IN_A_POOL = 8
_MOST_PAIRS = 40
_FOR_BLAME = 0.16
"""This share of the calls is kept back while a loss is being proved."""
_EFFECT_BAR = log(50)
"""An effect fails nothing, so it needs less proof than a loss."""
_HOPELESS = -log(8)
_CLEAR_FALL = 0.3
_ENOUGH_TO_FAIL = 3
"""So many queries must move. Two will do if they are half of those that the skill had."""


@dataclass(eq=False)
class Probe:
    query: str
    aim: str
    """What it was written to find out."""
    edited: str
    """The skill whose change it is aimed at."""
    written_for: str = ""
    """The skill from whose old description it was written, if any."""
    was: str | None = None
    """The skill that the old library loads, "" for none, and None if that is not reliable."""
    picks: list[str] = field(default_factory=list)
    """Of each trial on today's library."""
    outlasts_own_edit: bool = False
    """The skill that had it was edited too, and that edit alone is known to leave it there."""
    old: Tally = field(default_factory=Tally)
    new: Tally = field(default_factory=Tally)
    """How often its fresh pairs went where `was` says."""

    @property
    def case(self) -> Case:
        expect = Expect() if self.was is None else Expect(skills=[self.was] if self.was else [])
        return Case(id=f"probe-{digest(self.query, length=8)}", query=self.query, expect=expect)

    @property
    def now(self) -> str:
        """Where it goes when it moves."""
        return Counter(pick for pick in self.picks if pick != self.was).most_common(1)[0][0]

    @property
    def is_suspect(self) -> bool:
        return self.was is not None and self.picks[0] != self.was

    @property
    def is_rightful(self) -> bool:
        """It went to the skill that it was written for. Any other may have gone there only for want of a better."""
        return bool(self.written_for) and self.was == self.written_for

    @property
    def has_moved(self) -> bool:
        return self.old.rate - self.new.rate >= _CLEAR_FALL


class Allowance:
    """A `Sampler` that makes only so many trials, each as far as its first pick."""

    def __init__(self, sampler: Sampler, trials: int) -> None:
        self._sampler, self.width, self.total, self.left = sampler, sampler.width, trials, trials

    async def run(self, stage: str, jobs: Sequence[Job]) -> list[Result]:
        if len(jobs) > self.left:
            raise TrialError("the probes have had all their calls. Raise `probes` for more.")
        self.left -= len(jobs)
        return await self._sampler.run(stage, [job._replace(first_pick=True) for job in jobs]) if jobs else []


@dataclass(eq=False)
class _Pool:
    """The suspects that one skill seems to have lost."""

    probes: list[Probe]
    before: Library
    """The library that they are held against."""
    is_loss: bool
    """That skill did not give them up, so nobody can have meant it, and some of them are rightfully its own."""
    in_name_order: bool
    wealth: float = 0.0
    pairs: int = 0
    errors: list[str] = field(default_factory=list)

    def tallies(self) -> tuple[Tally, Tally]:
        return _total([probe.old for probe in self.probes]), _total([probe.new for probe in self.probes])

    def rates(self) -> tuple[float, float]:
        """A guess at each side's, which starts from what made them suspects."""
        old, new = self.tallies()
        return (old.passed + 3.7) / (old.trials + 4), (new.passed + 0.8) / (new.trials + 3)


def _total(tallies: Sequence[Tally]) -> Tally:
    return Tally(sum(tally.passed for tally in tallies), sum(tally.trials for tally in tallies))


WriteMore = Callable[[Sequence[Probe]], Awaitable[list[Probe]]]
"""Given probes that seem to have left one skill, writes others like them."""
HandsOver = Callable[[str, str], bool]
"""Whether the wording of two changes says that the first skill passes a topic to the second."""


class ProbeTest:
    def __init__(
        self,
        old: Library,
        today: Library,
        view: View,
        edited: Collection[str],
        hands_over: HandsOver,
        sampler: Allowance,
    ) -> None:
        self._old, self._today, self._view, self._edited, self._sampler = old, today, view, edited, sampler
        self._hands_over = hands_over
        self.probes: list[Probe] = []
        self.errors: list[tuple[Probe, str]] = []
        self.unsettled: list[tuple[Probe, str]] = []
        """One of each possible loss that errors kept from being judged."""
        self._made = Counter[str]()
        self._salt = int(digest(old.hash, today.hash), 16) % 9973

    async def run(self, probes: Sequence[Probe], write_more: WriteMore) -> list[Moved]:
        await self._try(probes)
        for pool in self._pools():
            source, is_thin = pool.probes[0].was, len(pool.probes) < _ENOUGH_AT_A_BORDER
            # A theft is proved only with queries that are rightfully the loser's.
            wanted = (
                (is_thin or not pool.is_loss) if self._is_taken(pool.probes[0]) else is_thin and len(pool.probes) > 1
            )
            if source and wanted and self._sampler.left > self._sampler.total / 2:
                await self._try(await write_more(pool.probes))
        pools = self._pools()
        losses = sum(pool.is_loss for pool in pools)
        loss_bar = log(max(1, losses) / (betting.ERROR_BUDGET * betting.PROBES_SHARE))
        moves = []
        for pool in pools:
            if await self._prove(pool, loss_bar if pool.is_loss else _EFFECT_BAR):
                moves += await self._moves(pool)
            elif len(pool.errors) > 1:
                (self.unsettled if pool.is_loss else self.errors).append((pool.probes[0], pool.errors[-1]))
        return moves

    def rows(self) -> tuple[ProbeRow, ...]:
        return tuple(
            ProbeRow(query=probe.query, aim=probe.aim, edited=probe.edited, was=probe.was) for probe in self.probes
        )

    async def _try(self, probes: Sequence[Probe]) -> None:
        """Once on each library in name order, as hosts list skills. One that differs must hold under shuffles too."""
        probes = probes[: self._sampler.left // 3]
        jobs = [Job(library, probe.case) for library in (self._old, self._today) for probe in probes]
        results = await self._sampler.run("Probing", jobs)
        for probe, old, new in zip(probes, results[: len(probes)], results[len(probes) :], strict=True):
            if error := old.outcome.error or new.outcome.error:
                self.errors.append((probe, error))
                continue
            probe.was, probe.picks = _pick(old, self._old), [_pick(new, self._today) or ""]
            self.probes.append(probe)
        for shuffle in range(1, _SCREENING_SHUFFLES + 1):
            suspects = [probe for probe in probes if probe.is_suspect][: self._sampler.left // 2]
            results = await self._sampler.run("Probing", [Job(self._old, probe.case, shuffle) for probe in suspects])
            for probe, result in zip(suspects, results, strict=True):
                if not result.outcome.error and _pick(result, self._old) != probe.was:
                    probe.was = None
        await self._try_own_edits(probes)

    async def _try_own_edits(self, probes: Sequence[Probe]) -> None:
        """Where a query goes from one edited skill to another, find out whether the first one's edit let it go.

        Otherwise a comma in one description would excuse any theft from that skill.
        """
        between_edits = [
            probe
            for probe in probes
            if probe.is_suspect
            and probe.was in self._edited
            and probe.was in self._today.by_key
            and probe.picks[0] in self._edited
            and not self._hands_over(probe.was, probe.picks[0])
        ][: self._sampler.left // 2]
        jobs = [Job(self._with_edit_of(probe.was or ""), probe.case) for probe in between_edits]
        for probe, job, result in zip(between_edits, jobs, await self._sampler.run("Probing", jobs), strict=True):
            if result.outcome.error:
                self.errors.append((probe, result.outcome.error))
            else:
                probe.outlasts_own_edit = _pick(result, job.library) == probe.was

    def _with_edit_of(self, key: str) -> Library:
        """The old library, with this one skill as it is today."""
        return self._old.replacing(key, self._today.by_key[key])

    def _is_taken(self, probe: Probe) -> bool:
        """It left a skill whose own edit, if it has one, is not the cause."""
        return probe.was not in self._edited or probe.outlasts_own_edit

    def _pools(self) -> list[_Pool]:
        """Losses first, and the larger of each kind first."""
        suspects: dict[tuple[str, bool], list[Probe]] = defaultdict(list)
        for probe in sorted(self.probes, key=lambda probe: not probe.is_rightful):
            if probe.is_suspect:
                suspects[probe.was or "", self._is_taken(probe)].append(probe)
        pools = []
        for (source, are_taken), probes in suspects.items():
            is_loss = are_taken and probes[0].is_rightful
            before = self._with_edit_of(source) if probes[0].outlasts_own_edit else self._old
            to_an_edit = [probe for probe in probes if probe.picks[0] in self._edited]
            # In any one order, any edit flips a few queries at random. Only a flip towards the edited skill is telling.
            in_name_order = not is_loss or 2 * len(to_an_edit) >= len(probes)
            telling = to_an_edit if is_loss and in_name_order else probes
            pools.append(_Pool(telling[:_MOST_IN_A_POOL], before, is_loss, in_name_order))
        return sorted(pools, key=lambda pool: (not pool.is_loss, -len(pool.probes)))

    async def _prove(self, pool: _Pool, bar: float) -> bool:
        kept_back = round(self._sampler.total * _FOR_BLAME) if pool.is_loss else 0
        while _HOPELESS < pool.wealth < bar and pool.pairs < _MOST_PAIRS and len(pool.errors) <= 1:
            # A probe that has come back every time was only unlucky.
            telling = [probe for probe in pool.probes if probe.new.trials < 2 or probe.new.failed]
            affordable = max(0, self._sampler.left - kept_back) // 2
            if not (probes := (telling * (2 if len(telling) < 4 else 1))[:affordable]):
                break
            await self._play(pool, probes)
        return pool.wealth >= bar

    async def _play(self, pool: _Pool, probes: Sequence[Probe]) -> None:
        numbers = [self._number(probe.case, pool.in_name_order) for probe in probes]
        jobs = [
            Job(library, probe.case, number, fresh=True)
            for probe, number in zip(probes, numbers, strict=True)
            for library in (pool.before, self._today)
        ]
        results = await self._sampler.run("Confirming moves", jobs)
        for probe, old, new in zip(probes, results[::2], results[1::2], strict=True):
            if error := old.outcome.error or new.outcome.error:
                pool.errors.append(error)
                continue
            probe.picks.append(_pick(new, self._today) or "")
            stayed, stays = _pick(old, pool.before) == probe.was, probe.picks[-1] == probe.was
            pool.wealth += betting.winnings(*pool.rates(), betting.MARGINS["skill"], stayed, stays)
            probe.old, probe.new, pool.pairs = probe.old.after(stayed), probe.new.after(stays), pool.pairs + 1

    def _number(self, case: Case, in_name_order: bool) -> int:
        """Each probe's trials go through the same few shuffles, whose prefixes a provider can cache."""
        self._made[case.id] += 1
        made = self._made[case.id]
        return (IN_NAME_ORDER if in_name_order else 0) + (self._salt + 9973 * made) * ORDERS + made % ORDERS

    async def _moves(self, pool: _Pool) -> list[Moved]:
        """One for each skill that the pool's queries went to."""
        moved = [probe for probe in pool.probes if probe.has_moved] or [p for p in pool.probes if p.new.failed]
        # Each edited skill answers for its own share. Else the stray moves of many harmless edits would add up.
        thieves = sorted({probe.now for probe in moved if probe.now in self._edited})
        if len(thieves) < 2:
            return await self._explained(pool, moved)
        shares = [[probe for probe in moved if probe.now == thief] for thief in thieves]
        shares.append([probe for probe in moved if probe.now not in thieves])
        shares.sort(key=len, reverse=True)
        return [move for share in shares if share for move in await self._explained(pool, share)]

    async def _explained(self, pool: _Pool, moved: Sequence[Probe]) -> list[Moved]:
        source = pool.probes[0].was or ""
        its_own = sum(probe.was == source for probe in self.probes)
        are_enough = len(moved) >= _ENOUGH_TO_FAIL or (len(moved) > 1 and 2 * len(moved) >= its_own)
        fails = pool.is_loss and are_enough and any(probe.is_rightful for probe in moved)
        found = await self._blamed(pool, moved) if fails else Regression(case="", score="path", basis="skill")
        by_taker: dict[str, list[Probe]] = defaultdict(list)
        for probe in moved:
            by_taker[probe.now].append(probe)
        culprit = next((blame.skill for blame in found.blame), "") or self._likely_culprit(moved)
        skill = self._today.by_key.get(culprit)
        return [
            Moved(
                source=source,
                to=taker,
                queries=tuple(probe.query for probe in probes),
                old=_total([probe.old for probe in probes]),
                new=_total([probe.new for probe in probes]),
                p=exp(-pool.wealth),
                in_name_order=pool.in_name_order,
                fails=fails,
                edited=culprit,
                wording=digest(self._view(skill).listed if skill else "", length=8),
                blame=found.blame,
                search=found.search,
                error=found.error,
            )
            for taker, probes in sorted(by_taker.items(), key=lambda item: -len(item[1]))
        ]

    def _likely_culprit(self, moved: Sequence[Probe]) -> str:
        if not self._is_taken(moved[0]):
            return moved[0].was or ""
        return next((probe.now for probe in moved if probe.now in self._edited), moved[0].edited)

    async def _blamed(self, pool: _Pool, moved: Sequence[Probe]) -> Regression:
        old, new = _total([probe.old for probe in moved]), _total([probe.new for probe in moved])
        old_rate, new_rate = ((tally.passed + 0.5) / (tally.trials + 1) for tally in (old, new))
        witnesses = [Witness(probe.case, "path", old_rate, min(new_rate, 0.9 * old_rate)) for probe in moved]
        loss = Loss([Regression(case="", score="path", basis="skill")], witnesses, pool.before, set(), old)
        experiments = Experiments(self._sampler, lambda case: self._number(case, pool.in_name_order))
        [found] = await assign_blame([loss], self._today, self._view, experiments, pool.before)
        return found


def _pick(result: Result, library: Library) -> str | None:
    """The skill that loaded first, "" for none, and None for a name that the model made up."""
    first = next(iter(result.outcome.loaded), "")
    return first if not first or first in library.by_key else None
