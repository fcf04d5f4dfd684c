"""Blame by experiment: undo each changed skill on a broken case, then each changed sentence of the culprit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import log

from msgspec.structs import replace

from evalkit.core.case import Case
from evalkit.core.results import Regression, Result
from evalkit.gate.edits import Edit
from evalkit.gate.evidence import FIRST_TRIAL, passes
from evalkit.replay.runner import Job, Runner

_ODDS = log(200)
_MOST_TRIALS = 24
_CASES_AT_ONCE = 3
_EDITS_AT_ONCE = 8
_MOST_SEARCHES = 30
_MOST_EDITS = 64


@dataclass(eq=False)
class Broken:
    regression: Regression
    case: Case
    reached: set[str] | None
    """The skills whose bodies it saw, before or after. None for all."""

    def could_feel(self, edit: Edit) -> bool:
        return edit.listed or self.reached is None or edit.blame.skill in self.reached


@dataclass(eq=False)
class _Experiment:
    """A sequential test: with this edit undone, does the case pass as it used to, or as it does now?"""

    broken: Broken
    edit: Edit
    results: list[Result] = field(default_factory=list)

    @property
    def tally(self) -> tuple[int, int]:
        return passes(self.results, self.broken.regression.score)

    @property
    def weight(self) -> float:
        """The log odds that undoing the edit mends the case."""
        found = self.broken.regression
        if found.basis == "proxy":
            return _ODDS if self.tally[0] else -_ODDS
        old, new = ((passed + 0.5) / (total + 1) for passed, total in (found.old, found.new))
        passed, total = self.tally
        return passed * log(old / new) + (total - passed) * log((1 - old) / (1 - new))


async def assign_blame(runner: Runner, cases: Sequence[Broken], edits: list[Edit]) -> None:
    waiting = []
    for broken in cases:
        if broken.regression.basis != "suite":
            waiting.append(broken)
        elif len(edits) == 1:
            # The trials on the old library were that experiment already.
            edit = edits[0].parts[0] if len(edits[0].parts) == 1 and edits[0].restored else edits[0]
            broken.regression.blame = [replace(edit.blame, passes=broken.regression.old)]
        else:
            broken.regression.note = "The loss is spread too thinly over the suite to pin on one edit."
    for _ in range(_MOST_SEARCHES // _CASES_AT_ONCE):
        batch, waiting = waiting[:_CASES_AT_ONCE], waiting[_CASES_AT_ONCE:]
        culprits = await _search(runner, batch, edits)
        # One edit usually breaks many cases, so those found are tried on the rest before any new search.
        tries = [_Experiment(broken, edit) for broken in waiting for edit in culprits if broken.could_feel(edit)]
        for proof in await _mending(runner, tries):
            _record(proof)
        waiting = [broken for broken in waiting if not broken.regression.blame]
    for broken in waiting:
        broken.regression.note = (
            f"None of the edits found for other cases explains it, and {_MOST_SEARCHES} is the most searched."
        )


async def _search(runner: Runner, cases: list[Broken], edits: list[Edit]) -> list[Edit]:
    """Record the narrowest edits whose undoing mends each case, and return them."""
    candidates = {}
    for broken in cases:
        found = broken.regression
        felt = [edit for edit in edits if broken.could_feel(edit)]
        candidates[broken] = sorted(felt, key=lambda edit: edit.blame.skill not in (found.thief, found.skill))
        found.note = "No single edit explains it: undoing any one changed skill does not mend the case."
    skills = await _first_mending(runner, candidates)
    parts: dict[Broken, list[Edit]] = {}
    for proof in skills:
        parts.setdefault(proof.broken, []).extend(filter(proof.broken.could_feel, proof.edit.parts))
    narrow = await _first_mending(runner, parts)
    explained = {(proof.broken, proof.edit.blame.skill) for proof in narrow}
    proofs = narrow + [proof for proof in skills if (proof.broken, proof.edit.blame.skill) not in explained]
    for proof in proofs:
        _record(proof)
    return list(dict.fromkeys(proof.edit for proof in proofs))


def _record(proof: _Experiment) -> None:
    found, blame = proof.broken.regression, proof.edit.blame
    found.blame.append(replace(blame, passes=proof.tally))
    if len(found.blame) > 1:
        found.note = "These edits harm only together: undoing any one of them mends the case."
    else:
        whole = blame.change == "edited" and not blame.field
        found.note = "No single sentence explains it: the whole edit must be undone." if whole else ""


async def _first_mending(runner: Runner, candidates: dict[Broken, list[Edit]]) -> list[_Experiment]:
    """Try each case's candidates a few at a time, until some mend it."""
    proofs: list[_Experiment] = []
    for start in range(0, _MOST_EDITS, _EDITS_AT_ONCE):
        solved = {proof.broken for proof in proofs}
        wave = [(b, edits[start : start + _EDITS_AT_ONCE]) for b, edits in candidates.items() if b not in solved]
        proofs += await _mending(runner, [_Experiment(broken, edit) for broken, edits in wave for edit in edits])
    return proofs


async def _mending(runner: Runner, experiments: list[_Experiment]) -> list[_Experiment]:
    """The experiments in which undoing the edit mends the case."""
    active = experiments
    # The numbers are those of confirmation, so a library that equals the old one costs nothing again.
    for number in range(FIRST_TRIAL + 2, FIRST_TRIAL + 2 + _MOST_TRIALS):
        if not active:
            break
        jobs = [Job(each.edit.undone, each.broken.case, number, fresh=True) for each in active]
        for experiment, result in zip(active, await runner.run("Finding the cause", jobs), strict=True):
            experiment.results.append(result)
            if result.outcome.error:
                experiment.broken.regression.note = f"The search for the cause stopped: {result.outcome.error}"
        active = [each for each in active if abs(each.weight) < _ODDS and not each.results[-1].outcome.error]
    return [experiment for experiment in experiments if experiment.weight >= _ODDS]
