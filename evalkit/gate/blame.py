"""Blame by experiment: undo half of the changed skills, then half of the culprit's edits, until one is left."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from evalkit._util.errors import TrialError
from evalkit.core.findings import Blame, Regression, Search
from evalkit.core.outcome import Tally
from evalkit.core.router import View
from evalkit.core.skill import Library, Skill
from evalkit.gate.edits import Edit, SkillChange, skill_changes, undoing
from evalkit.gate.experiment import Arm, Experiments, Witness

MOST_SEARCHES = 30
_MOST_CULPRITS = 4


@dataclass(eq=False)
class Loss:
    """One thing to explain: a case that broke, or the cases of a skill or suite that fell together."""

    regressions: list[Regression]
    witnesses: list[Witness]
    was: Library
    """The library on which they passed."""
    reached: set[str]
    """The skills whose bodies they saw, before or after."""
    old: Tally
    """Their trials on `was`, which is the library with every edit undone."""

    def could_feel(self, change: SkillChange) -> bool:
        return change.bears_on_every_case or change.key in self.reached

    def explained(self, blame: Sequence[Blame] = (), search: Search = "", error: str = "") -> list[Regression]:
        return [found.edited(blame=tuple(blame), search=search, error=error) for found in self.regressions]


class _Culprit(NamedTuple):
    change: SkillChange
    edit: Edit | None
    """None if it takes the skill's whole change."""
    undone: Library
    passes: Tally

    def blame(self, latest: list[SkillChange] | None) -> Blame:
        """`latest` are the changes since the last accept, unless those are all that there are."""
        blame = self.change.blame(self.edit)
        return replace(blame, passes=self.passes, accepted=latest is not None and not _is_among(blame, latest))


def _is_among(blame: Blame, changes: list[SkillChange]) -> bool:
    own = [change for change in changes if change.key == blame.skill]
    if not blame.field:
        return bool(own)
    edits = (change.blame(edit) for change in own for edit in change.edits)
    return any((edit.field, edit.text, edit.file) == (blame.field, blame.text, blame.file) for edit in edits)


async def assign_blame(
    losses: Sequence[Loss], now: Library, view: View, experiments: Experiments, accepted: Library
) -> list[Regression]:
    """The regressions of `losses`, each with its cause or with why none was found. `accepted` is the baseline's."""
    changes_since = cache(partial(skill_changes, now=now, view=view))

    def told(loss: Loss, culprits: list[_Culprit]) -> list[Regression]:
        latest = changes_since(accepted) if loss.was is not accepted else None
        return _told(loss, [culprit.blame(latest) for culprit in culprits])

    explained: list[Regression] = []
    waiting = list(losses)
    try:
        for _ in range(MOST_SEARCHES):
            if not waiting:
                break
            loss, anchor = waiting[0], waiting[0].was
            await _prefer_latest(loss, accepted, changes_since, experiments)
            culprits = await _Search(loss, now, experiments).culprits(changes_since(loss.was))
            explained += told(waiting.pop(0), culprits)
            # One edit usually breaks many cases, so it is tried on the rest before any new search.
            if len(culprits) == 1 and culprits[0].passes.trials:
                alike = [each for each in waiting if each.was is anchor and each.could_feel(culprits[0].change)]
                mended = await _also_mended(alike, culprits[0], changes_since(anchor), experiments)
                explained += [found for each, culprit in mended.items() for found in told(each, [culprit])]
                waiting = [each for each in waiting if each not in mended]
    except TrialError as error:
        return explained + [found for loss in waiting for found in loss.explained(search="stopped", error=str(error))]
    return explained + [found for loss in waiting for found in loss.explained(search="too many")]


async def _prefer_latest(
    loss: Loss, accepted: Library, changes_since: Callable[[Library], list[SkillChange]], experiments: Experiments
) -> None:
    """If the last accepted library has no such loss, today's edits are at fault, and the search is among those."""

    def texts(library: Library) -> list[Skill | None]:
        return [change.old for change in changes_since(library) if loss.could_feel(change)]

    if texts(accepted) and texts(accepted) != texts(loss.was):
        arm = Arm(accepted, loss.witnesses)
        if await experiments.mending([arm]):
            loss.was, loss.old = accepted, arm.tally


def _told(loss: Loss, blame: list[Blame]) -> list[Regression]:
    if len(blame) != 1:
        return loss.explained(blame, "only together" if blame else "no single edit")
    whole_edit = blame[0].change == "edited" and not blame[0].field
    return loss.explained(blame, "no single sentence" if whole_edit else "")


async def _also_mended(
    losses: list[Loss], culprit: _Culprit, changes: list[SkillChange], experiments: Experiments
) -> dict[Loss, _Culprit]:
    if len(changes) == 1 and culprit.change.old and len(culprit.change.edits) == 1:
        # It is the only edit, so the trials on the old library were this experiment already.
        return {loss: culprit._replace(passes=loss.old) for loss in losses}
    arms = {loss: Arm(culprit.undone, loss.witnesses) for loss in losses}
    mending = {id(arm) for arm in await experiments.mending(list(arms.values()))}
    return {loss: culprit._replace(passes=arm.tally) for loss, arm in arms.items() if id(arm) in mending}


@dataclass
class _Search:
    loss: Loss
    now: Library
    experiments: Experiments

    async def culprits(self, changes: list[SkillChange]) -> list[_Culprit]:
        """The narrowest edits whose undoing mends the loss. There are none if several add up to it."""
        felt = [change for change in changes if self.loss.could_feel(change)]
        found = []
        for change, passes in await self._narrow(felt, self.loss.old, partial(undoing, now=self.now)):
            found += await self._within(change, passes)
        return found

    async def _within(self, change: SkillChange, passes: Tally) -> list[_Culprit]:
        def undo(edits: Sequence[Edit]) -> Library:
            return self.now.replacing(change.key, change.undoing(edits))

        whole = [_Culprit(change, None, undoing([change], self.now), passes)]
        if change.new is None:
            return whole
        edits = change.edits if change.key in self.loss.reached else change.listed_edits()
        if change.old is None:
            # Its name alone may take the queries, so taking away all its sentences is not known to mend anything.
            arm = Arm(undo(edits), self.loss.witnesses)
            if not await self.experiments.mending([arm]):
                return whole
            passes = arm.tally
        found = await self._narrow(edits, passes, undo)
        return [_Culprit(change, edit, undo([edit]), passes) for edit, passes in found] or whole

    async def _narrow[Part: (SkillChange, Edit)](
        self, parts: list[Part], passes: Tally, undo: Callable[[Sequence[Part]], Library]
    ) -> list[tuple[Part, Tally]]:
        """Undoing all of `parts` mends the loss, as `passes` shows. Those of them whose undoing alone does."""
        if len(parts) <= 1:
            return [(part, passes) for part in parts]
        halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        arms = [Arm(undo(half), self.loss.witnesses) for half in halves]
        found: list[tuple[Part, Tally]] = []
        for half, arm, mends in zip(halves, arms, await self.experiments.mending_halves(*arms), strict=True):
            if mends and len(found) < _MOST_CULPRITS:
                found += await self._narrow(half, arm.tally, undo)
        return found
