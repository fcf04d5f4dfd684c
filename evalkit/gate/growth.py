"""Catalogues of every size for the same cases: a case's own skills, and then the others in one fixed order."""

from collections.abc import Sequence
from itertools import islice
from math import ceil

from evalkit._util.digest import digest
from evalkit.core.case import Case
from evalkit.core.skill import Library

_TRIALS_A_SIZE = {"lean": 60, "standard": 240, "thorough": 960}
_MOST_TRIALS = 16


class Growth:
    def __init__(self, library: Library, offered: Library, last: Sequence[str] = (), pinned: Sequence[str] = ()):
        """Skills that are not `offered` are in every catalogue, and do not count. The `last` join after all others."""
        self._library, self._pinned, late = library, pinned, set(last)
        self._hidden = [skill for skill in library if skill.name not in offered]
        # Not by name: skills that are called alike would join together.
        self.order = sorted(offered.names, key=lambda name: (name in late, digest("sweep", name)))
        self._places = {name: place for place, name in enumerate(self.order)}
        self._made: dict[frozenset[str], Library] = {}
        self._sized: dict[tuple[frozenset[str], int], Library] = {}

    def own(self, case: Case) -> frozenset[str]:
        """The skills that are in all of its catalogues."""
        return frozenset(name for name in (*case.expected, *self._pinned) if name in self._places)

    def others(self, case: Case, most: int | None = None) -> list[str]:
        own = self.own(case)
        return list(islice((name for name in self.order if name not in own), most))

    def joins_at(self, case: Case, name: str) -> int:
        """The size of its first catalogue that has the skill. 0 for one that never joins."""
        own = self.own(case)
        if name in own or name not in self._places:
            return 0
        return self._places[name] + 1 + sum(self._places[each] > self._places[name] for each in own)

    def joining(self, case: Case, size: int) -> list[str]:
        """The skill that makes its catalogue this large, if any does."""
        return self.others(case, max(0, size - len(self.own(case))))[-1:]

    def catalogue(self, case: Case, size: int) -> Library:
        own = self.own(case)
        if (own, size) not in self._sized:
            self._sized[own, size] = self._with(case, self.others(case, max(0, size - len(own))))
        return self._sized[own, size]

    def swap(self, case: Case, name: str) -> tuple[Library, Library]:
        """Two catalogues of one size: the one that the skill joins with another in its place, and with it."""
        others = self.others(case)
        earlier, later = others[: others.index(name)], others[others.index(name) + 1 :]
        shared, stand_in = (earlier, later[:1]) if later else (earlier[:-1], earlier[-1:])
        return self._with(case, [*shared, *stand_in]), self._with(case, [*shared, name])

    def _with(self, case: Case, others: Sequence[str]) -> Library:
        names = self.own(case).union(others)
        if names not in self._made:
            self._made[names] = Library([*self._hidden, *(self._library[name] for name in names)])
        return self._made[names]


def default_sizes(least: int, most: int) -> list[int]:
    """The two ends, and the powers of two that are not close to the larger."""
    return [least, *(size for power in range(most.bit_length()) if least < (size := 2**power) <= 0.85 * most), most]


def trials_a_size(effort: str, cases: int) -> int:
    """For each case."""
    return max(1, min(_MOST_TRIALS, ceil(_TRIALS_A_SIZE[effort] / cases)))
