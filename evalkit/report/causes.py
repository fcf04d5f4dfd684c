"""Losses under what caused them, so that every report tells each cause once."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from evalkit.report.report import BlameRow, MoveRow, RegressionRow

Loss = list[RegressionRow]
"""Regressions that one sentence tells of."""


@dataclass
class Cause:
    blames: list[BlameRow]
    """Empty if no edit was shown to be at fault."""
    note: str
    """How the search for it ended, unless it found one sentence."""
    losses: list[Loss] = field(default_factory=list)
    moves: list[MoveRow] = field(default_factory=list)

    @property
    def skills(self) -> set[str]:
        return {blame.skill for blame in self.blames} or {move.edited for move in self.moves}


def losses(regressions: Iterable[RegressionRow]) -> list[Loss]:
    """The largest first. Cases that fell together are one loss, whoever took each."""
    groups: dict[object, Loss] = {}
    for found in regressions:
        story = found.pool or (found.skill, found.thief)
        groups.setdefault((story, found.score, _cause_of(found), found.reason), []).append(found)
    return sorted(groups.values(), key=len, reverse=True)


def causes(regressions: Iterable[RegressionRow], moves: Iterable[MoveRow] = ()) -> list[Cause]:
    """The one that broke most cases first."""
    found: dict[object, Cause] = {}
    for loss in losses(regressions):
        found.setdefault(_cause_of(loss[0]), Cause(loss[0].blame, loss[0].note)).losses.append(loss)
    for move in moves:
        found.setdefault(_cause_of(move), Cause(move.blame, move.note)).moves.append(move)
    return sorted(found.values(), key=lambda cause: -sum(map(len, cause.losses)))


def _cause_of(found: RegressionRow | MoveRow) -> object:
    if found.blame:
        return tuple((blame.skill, blame.field, blame.text, blame.before) for blame in found.blame), found.note
    if isinstance(found, MoveRow):
        return "the edit to", found.edited, found.note
    return found.basis if found.basis in ("new", "model", "record") else "", found.note
