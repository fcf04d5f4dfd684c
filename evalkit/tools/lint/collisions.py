"""Rules on skills that a model or a host cannot tell apart."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import shake_128

import numpy as np

from evalkit._util.text import percent
from evalkit.core.skill import Skill
from evalkit.project.skills.discover import copy_of
from evalkit.tools.lint.source import Problem, Subject
from evalkit.tools.lint.wording import picked_by_model, terms

_HASHES = 120
_BUCKET = 3
_CANDIDATES = 6


def shared_names(subject: Subject) -> Iterator[Problem]:
    library = subject.project.library
    owners = {skill.name: skill for skill in library}
    for source in subject.sources:
        other = library.get(source.written_name) if source.written_name != source.name else None
        # A host puts each plugin's name before its skills'.
        if other and not copy_of(source.skill).in_another_plugin(copy_of(other)):
            message = f"a different skill is also called {other.name!r} ({other.file}), and a host may keep only one."
            yield source.problem("name", message, "Rename one, make the copies identical, or `exclude` one.")
        for alias in source.skill.names_in("aliases"):
            if (owner := owners.setdefault(alias, source.skill)).name not in (source.name, source.written_name):
                yield source.problem("aliases", f"the alias {alias!r} also means {owner.name}.", "Keep it on one.")


def similar_descriptions(subject: Subject) -> Iterator[Problem]:
    # A second skill of one name is reported as that.
    sources = [s for s in subject.sources if picked_by_model(s.skill) and s.name == s.written_name]
    words = [terms(source.claims) for source in sources]
    for index, nearest, share in near_duplicates(words, subject.project.settings.lint.similarity):
        source, other = sources[index], sources[nearest]
        is_translated = other.name in subject.project.names.twins.get(source.name, ())
        if not (is_translated or _mentions(source.skill, other.name) or _mentions(other.skill, source.name)):
            message = (
                f"the description shares {percent(round(share, 2))} of its words with {other.name} ({other.file})."
            )
            yield source.problem("description", message, "Say what sets them apart and name the other, or merge them.")


def _mentions(skill: Skill, name: str) -> bool:
    """Whether it tells the model about its neighbour, beyond using a word that happens to be that skill's name."""
    text = skill.when_not_to_use + (f" {skill.description}" if "-" in name and name not in skill.name else "")
    return name in re.findall(r"[\w-]+", text, re.ASCII)


def near_duplicates(sets: Sequence[set[str]], least: float) -> Iterator[tuple[int, int, float]]:
    """For each set, the nearest earlier one whose Jaccard similarity is at least `least`, if one is found.

    Similar sets tend to agree on a band of min-hashes. A bucket keeps only its latest few members, so ten
    thousand descriptions from one template cost no more than ten thousand that differ.
    """
    width = 4 * (3 if least >= 0.5 else 2)
    hashes = {term: shake_128(term.encode()).digest(4 * _HASHES) for term in set().union(*sets)}
    buckets: dict[bytes, tuple[int, ...]] = {}
    for index, words in enumerate(sets):
        if not words:
            continue
        table = np.frombuffer(b"".join([hashes[word] for word in words]), "<u4").reshape(-1, _HASHES)
        signature = table.min(axis=0).tobytes()
        met: list[int] = []
        for start in range(0, len(signature), width):
            members = buckets.get(band := signature[start : start + width], ())
            buckets[band] = (index, *members[: _BUCKET - 1])
            met += members
        shares = {i: len(words & sets[i]) / len(words | sets[i]) for i, _ in Counter(met).most_common(_CANDIDATES)}
        if shares and shares[nearest := max(shares, key=shares.__getitem__)] >= least:
            yield index, nearest, shares[nearest]
