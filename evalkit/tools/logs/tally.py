"""Count each skill's use, and gather the requests that could become cases."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from posixpath import basename

from msgspec import Struct

from evalkit._util.secrets import mask
from evalkit.core.skill import Library
from evalkit.project.skills.discover import home_of
from evalkit.tools.logs.request import How, Request

LONGEST_QUERY = 4000
MOST_CANDIDATES = 2000
"""For each first pick. It bounds memory; a query beyond it is passed over, though its hits count."""

_NOT_WORDS = re.compile(r"[\W_]+")


class Use(Struct):
    """Each counts requests, so loading a skill twice for one message is one hit."""

    hits: int = 0
    chosen: int = 0
    named: int = 0
    failed: int = 0


class Candidate(Struct, gc=False):
    query: str
    source: str
    file: str
    line: int
    opening: bool
    picks: dict[tuple[str, ...], int]
    """How often it led to each sequence of loads."""


def wording(query: str) -> str:
    """Equal for queries that differ only in case, spacing or punctuation."""
    return _NOT_WORDS.sub(" ", unicodedata.normalize("NFKC", query).casefold()).strip()


class Tally:
    def __init__(self, library: Library, renamed: dict[str, str]) -> None:
        self.requests = 0
        self.skills = {name: Use() for name in library.names}
        self.others: dict[str, Use] = {}
        """Skills that are not in the library, invented ones among them."""
        self.listed: set[str] | None = None
        self.candidates: dict[str, Candidate] = {}
        self.passed_over: Counter[str] = Counter()
        # Hosts know a skill by its name or by its folder.
        folders = {basename(home_of(skill.file)): skill.name for skill in library}
        self._names = folders | library.aliases | renamed | {name: name for name in library.names}
        self._seen: set[int] = set()
        self._room: Counter[tuple[str, ...]] = Counter()
        self._listing: tuple[frozenset[str] | None, bool] = None, True

    def add_all(self, requests: Iterable[Request]) -> None:
        for request in requests:
            # Built-in commands such as /clear look just like a skill that was called by name.
            loads = [(name, how) for name, how in request.loads.items() if how != "named" or self._ours(name)]
            offered = self._offers_ours(request.listed)
            for name, how in loads:
                if self._is_new((request.key, self._ours(name) or name, how == "failed")):
                    self._count(name, how)
            if (request.query or loads) and self._is_new(request.key):
                self.requests += 1
                picks = tuple(dict.fromkeys(filter(None, (self._ours(name) for name, how in loads if how == "chosen"))))
                if reason := _unfit(request, picks, offered) or self._consider(request, picks):
                    self.passed_over[reason] += 1

    def _ours(self, name: str) -> str | None:
        return self._names.get(name) or self._names.get(name.rpartition(":")[2])

    def _is_new(self, key: object) -> bool:
        before = len(self._seen)
        self._seen.add(hash(key))
        return len(self._seen) > before

    def _count(self, name: str, how: How) -> None:
        ours = self._ours(name)
        use = self.skills[ours] if ours else self.others.setdefault(mask(name)[:200], Use())
        setattr(use, how, getattr(use, how) + 1)
        use.hits += how != "failed"

    def _offers_ours(self, listed: frozenset[str] | None) -> bool:
        if listed is None:
            return True
        if listed is not self._listing[0]:
            ours = set(filter(None, map(self._ours, listed)))
            self.listed, self._listing = ours | (self.listed or set()), (listed, bool(ours))
        return self._listing[1]

    def _consider(self, request: Request, picks: tuple[str, ...]) -> str:
        if not (key := wording(request.query)):
            return "no text from a user"
        if known := self.candidates.get(key):
            known.picks[picks] = known.picks.get(picks, 0) + 1
            known.opening |= request.opening
            return "repeats"
        if self._room[picks[:1]] >= MOST_CANDIDATES:
            return "over the limit"
        self._room[picks[:1]] += 1
        self.candidates[key] = Candidate(
            request.query, request.source, request.file, request.line, request.opening, {picks: 1}
        )
        return ""


def _unfit(request: Request, picks: tuple[str, ...], offered: bool) -> str:
    """Why the request says nothing about how a model routes this library, if it does not."""
    if "named" in request.loads.values():
        return "the user named the skill"
    if not request.query:
        return "no text from a user"
    if len(request.query) > LONGEST_QUERY:
        return f"over {LONGEST_QUERY:,} characters"
    if picks:
        return ""
    if request.loads:
        return "only failed loads or other skills"
    if not request.opening:
        return "follow-ups that loaded nothing"
    if not (request.answered and request.intact):
        return "no complete answer"
    return "" if offered else "none of these skills was on offer"
