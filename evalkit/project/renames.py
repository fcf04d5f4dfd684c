"""Which of an earlier library's skills have a new name, told from their texts as git tells a renamed file.

The baseline holds the old texts, so the answer needs no history. It is the same before a commit, in a pull request,
and after a squash merge in a shallow clone.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from evalkit._util.sentences import sentences
from evalkit.core.skill import Library, Skill

_ALIKE = 0.5
"""So much of the longer text must be in both, which is also git's default."""


def with_found_renames(known: dict[str, str], earlier: Library, today: Library) -> dict[str, str]:
    """`known`, and each other name that is gone with the new name that has taken its place."""
    gone = [skill for skill in earlier if skill.name not in today and skill.name not in known]
    spoken_for = {*earlier.names, *known.values()}
    added = [skill for skill in today if skill.name not in spoken_for]
    if not (gone and added):
        return known
    pairs = [
        *_alone_in_having(lambda skill: skill.description, gone, added),
        *_mostly_alike(gone, added),
        *_alone_in_having(lambda skill: skill.file, gone, added),
        *_alone_in_having(lambda skill: skill.body.strip(), [*earlier], [*today]),
    ]
    renamed = dict(known)
    for old, new in pairs:
        if old not in today and old not in renamed and new not in spoken_for:
            renamed[old] = new
            spoken_for.add(new)
    return renamed


def _alone_in_having(
    part: Callable[[Skill], str], old: Sequence[Skill], new: Sequence[Skill]
) -> Iterator[tuple[str, str]]:
    """The pairs that share a part which no other skill has."""
    uses = Counter(map(part, [*old, *new]))
    by_part = {part(skill): skill.name for skill in new}
    for skill in old:
        if (own := part(skill)) and uses[own] == 2 and own in by_part:
            yield skill.name, by_part[own]


def _mostly_alike(gone: Sequence[Skill], added: Sequence[Skill]) -> Iterator[tuple[str, str]]:
    """The likeliest pair first."""
    holders: dict[str, list[str]] = defaultdict(list)
    sizes: Counter[str] = Counter()
    for skill in added:
        for line in _lines(skill):
            holders[line].append(skill.name)
            sizes[skill.name] += len(line)
    found = []
    for skill in gone:
        shared: Counter[str] = Counter()
        lines = _lines(skill)
        for line in lines:
            for name in holders.get(line, ()):
                shared[name] += len(line)
        size = sum(map(len, lines))
        found += [(common / max(size, sizes[name]), skill.name, name) for name, common in shared.items()]
    return ((old, new) for share, old, new in sorted(found, reverse=True) if share >= _ALIKE)


def _lines(skill: Skill) -> set[str]:
    """Without the skill's own name, which a rename changes wherever it stands."""
    lines = [*sentences(skill.description), *skill.body.split("\n")]
    return {line.replace(skill.name, "").strip() for line in lines} - {""}
