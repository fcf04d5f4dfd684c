"""Count each skill's use, and gather the requests that could become cases."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from msgspec import Struct

from evalkit._util.secrets import mask
from evalkit.project.contents import Contents
from evalkit.tools.lint.wording import terms
from evalkit.tools.logs.request import How, Request

LONGEST_QUERY = 4000
MOST_CANDIDATES = 2000
"""For each first pick. It bounds memory; a query beyond it is passed over, though its hits count."""

_BRIEF, _FEW_TERMS = 60, 4
"""A reply such as "yes, go ahead" has at most so many characters, and so many words that carry meaning."""

_COMMAND = re.compile(r"/[\w:.-]+(?:\s|$)")
_CALLED = re.compile(r"(?<!\S)[/$]([\w:-]+)(?![\w:-]|[./]\w)")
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
    def __init__(self, project: Contents) -> None:
        self._project = project
        self.requests = 0
        self.skills = {name: Use() for name in project.library.names}
        self.others: dict[str, Use] = {}
        """Skills that are not in the library, invented ones among them."""
        self.listed: set[str] | None = None
        self.candidates: dict[str, Candidate] = {}
        self.passed_over: Counter[str] = Counter()
        self._ours = lru_cache(maxsize=4096)(self._key_of)
        self._textless: dict[int, str] = {}
        """Requests seen only as a subagent's copy so far, each with why it was passed over."""
        self._seen: set[int] = set()
        self._room: Counter[tuple[str, ...]] = Counter()
        self._listing: tuple[frozenset[str] | None, bool] = None, True

    def add_all(self, requests: Iterable[Request]) -> None:
        for request in requests:
            self._note_typed_names(request)
            # Built-in commands such as /clear look just like a skill that was called by name.
            loads = [(name, self._loaded(name, request), how) for name, how in request.loads.items()]
            loads = [(name, ours, how) for name, ours, how in loads if ours or how != "named"]
            offered = self._offers_ours(request.listed)
            for name, ours, how in loads:
                if self._is_new((request.key, ours or name, how == "failed")):
                    self._count(name, ours, how)
            if (request.query or loads) and self._is_news(request):
                picks = tuple(dict.fromkeys(ours for _, ours, how in loads if ours and how == "chosen"))
                reason = _unfit(request, picks, offered)
                if not reason and (reason := self._not_its_own(request, picks)):
                    self._withdraw_no_skill(request.opener)
                if reason := reason or self._consider(request, picks):
                    self.passed_over[reason] += 1
                    self._textless |= {} if request.query else {hash(request.key): reason}

    def _is_news(self, request: Request) -> bool:
        """Count a request, unless it is a copy. The original replaces a subagent's copy of it that came first."""
        if self._is_new(request.key):
            self.requests += 1
            return True
        if request.query and (reason := self._textless.pop(hash(request.key), "")):
            self.passed_over -= Counter([reason])
            return True
        return False

    def _note_typed_names(self, request: Request) -> None:
        """After `/pdf` or `$pdf` in the user's text, loading that skill is no choice of the model's."""
        typed = _CALLED.findall(request.query[:LONGEST_QUERY]) if "/" in request.query or "$" in request.query else []
        for called in typed:
            if ours := self._ours(called):
                loaded = [name for name, how in request.loads.items() if self._ours(name) == ours and how != "failed"]
                # Further on, with no load to bear it out, it may be a path or a variable.
                leads = request.query.startswith(called, 1)
                request.loads |= dict.fromkeys(loaded or ([called] if leads else []), "named")

    def _key_of(self, name: str) -> str | None:
        """Hosts know a skill by its name or its folder, and put its plugin before either."""
        project = self._project
        key = project.names.one(name)
        key = project.renamed.get(key or "", key)
        return key if key in project.library else None

    def _loaded(self, name: str, request: Request) -> str | None:
        """Where `pdf` was on offer beside `other:pdf`, only the first can be a skill that is in no plugin here."""
        ours, bare = self._ours(name), name.partition(":")[2]
        is_offered_bare = ours != name and bare in (request.listed or ()) and self._ours(bare) == ours
        return None if ours and is_offered_bare and not self._project.library[ours].plugin else ours

    def _is_new(self, key: object) -> bool:
        before = len(self._seen)
        self._seen.add(hash(key))
        return len(self._seen) > before

    def _count(self, name: str, ours: str | None, how: How) -> None:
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

    def _not_its_own(self, request: Request, picks: tuple[str, ...]) -> str:
        """After "go ahead", or "in euros" typed mid-turn, a load may well be for an earlier message."""
        is_brief = not request.opening and len(request.query) <= _BRIEF and len(terms(request.query)) <= _FEW_TERMS
        if not (picks and (request.unfinished or is_brief)):
            return ""
        skill = self._project.library[picks[0]]
        about = terms(f"{skill.name} {skill.description} {skill.when_to_use}")
        is_its_own = len(about & terms(request.query)) > len(about & terms(request.unfinished))
        return "" if is_its_own else "the skill may have loaded for an earlier message"

    def _withdraw_no_skill(self, query: str) -> None:
        """The agent asked "Shall I?" and loaded a skill on the reply, so the first message may well have needed it."""
        known = self.candidates.get(key := wording(query))
        if not known or () not in known.picks:
            return
        known.picks = dict(Counter(known.picks) - Counter([()]))
        self.passed_over["a skill loaded after the user's reply"] += 1
        if known.picks:
            self.passed_over -= Counter(["repeats"])
        else:
            del self.candidates[key]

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
    if _COMMAND.match(request.query):
        return "a slash command"
    if request.opaque:
        return "the log does not show which skill loaded"
    if len(request.query) > LONGEST_QUERY:
        return f"over {LONGEST_QUERY:,} characters"
    if request.stopped:
        return "interrupted"
    if picks:
        return ""
    if request.loads:
        return "only failed loads or other skills"
    if not request.opening:
        return "follow-ups that loaded nothing"
    if not request.answered:
        return "no complete answer"
    if not request.intact:
        return "the log does not show that no skill was used"
    return "" if offered else "none of these skills was on offer"
