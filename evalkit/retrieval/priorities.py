"""Settle a `conflict_group` by `priority`, as a model is told to: if several fit, use the highest."""

from collections.abc import Sequence

from evalkit.core.contract import number_in
from evalkit.core.skill import Library

_CLOSE = 0.5
"""The share of its group's best score at which a skill fits too. Without it, one stray word would win on priority."""


def outranked(library: Library, loadable: Sequence[tuple[str, float]]) -> dict[str, str]:
    """Each skill that gives way, with the one of its group that loads instead. `loadable` is best first."""
    groups: dict[str, dict[str, float]] = {}
    for name, score in loadable:
        if group := library[name].registry("conflict_group"):
            groups.setdefault(str(group), {})[name] = score
    losers: dict[str, str] = {}
    for scores in (scores for scores in groups.values() if len(scores) > 1):
        fitting = [name for name, score in scores.items() if score >= _CLOSE * max(scores.values())]
        winner = max(fitting, key=lambda name: number_in(library[name], "priority"))
        losers |= {name: winner for name in scores if name != winner}
    return losers
