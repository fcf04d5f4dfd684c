"""The part of a baseline that every check changes: counts, tokens and the rest of each fingerprint.

It is kept apart from what people read, and small. A case is one word, such as `3fa9c:12-1-0-1/+3+0`: a hash of its id,
its trials, the failures of each score if there are any, and how its input and output tokens differ from its trace's.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from evalkit._util.digest import digest
from evalkit._util.shapes import Data
from evalkit.core.evidence import Counts, Evidence
from evalkit.core.results import Result

OWN_PART = 10
"""So much of a fingerprint is of the case and the settings, and is stored with the case."""

_WORD = re.compile(r"([0-9a-f]+):(\d{1,4})(?:-(\d{1,4})-(\d{1,4})-(\d{1,4}))?(?:/([+-]\d{1,12})([+-]\d{1,12}))?")


class Line(Data):
    """Cases that were last measured on the same skills, and that have the same anchor."""

    seen: str
    anchor: str = ""
    code: str = ""
    effort: str = ""
    cases: str = ""


class Group(Data):
    """One skill's lines. Branches that touch different skills change different lines."""

    skill: str
    lines: list[Line]


class Entry(NamedTuple):
    line: Line
    counts: Counts
    more_input: int
    more_output: int


def groups_of(results: Sequence[Result]) -> list[Group]:
    keys = _keys([result.case.id for result in results])
    words: dict[str, dict[tuple[str, str, str, str], list[str]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        evidence = result.evidence or Evidence(anchor="", counts=Counts())
        shared = result.fingerprint[OWN_PART:], evidence.anchor, evidence.code, evidence.effort
        words[result.case.group][shared].append(f"{keys[result.case.id]}:{_word(result)}")
    return [
        Group(
            skill=skill,
            lines=[Line(*shared, cases=" ".join(own)) for shared, own in sorted(lines.items())],
        )
        for skill, lines in sorted(words.items())
    ]


def entries_of(groups: Iterable[Group], ids: Iterable[str]) -> Iterator[tuple[str, Entry]]:
    """A case that a merge has left with no word, or a damaged one, gets no entry, and is measured again."""
    entries = {}
    for line in (line for group in groups for line in group.lines):
        for found in filter(None, map(_WORD.fullmatch, line.cases.split())):
            trials, *failures, more_input, more_output = (int(number or 0) for number in found.groups()[1:])
            if max(failures) <= trials:
                entries[found[1]] = Entry(line, Counts(trials, *failures), more_input, more_output)
    lengths = sorted({len(key) for key in entries}, reverse=True)
    for case in ids:
        whole = digest(case)
        if key := next((whole[:length] for length in lengths if whole[:length] in entries), None):
            yield case, entries[key]


def _keys(ids: list[str]) -> dict[str, str]:
    """Five digits of each id's hash, or all where two would be alike."""
    hashes = {case: digest(case) for case in ids}
    uses = Counter(whole[:5] for whole in hashes.values())
    return {case: whole[:5] if uses[whole[:5]] == 1 else whole for case, whole in hashes.items()}


def _word(result: Result) -> str:
    counts = result.evidence.counts if result.evidence else Counts()
    word = "-".join(map(str, counts if any(counts[1:]) else counts[:1]))
    traced = result.usage_before or result.usage
    more = result.usage.input - traced.input, result.usage.output - traced.output
    return f"{word}/{more[0]:+}{more[1]:+}" if any(more) else word
