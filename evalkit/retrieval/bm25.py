"""Score a library against a query by shared words: BM25 over weighted fields, less what a skill turns away."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evalkit.core.skill import Library
from evalkit.retrieval.terms import pair, words
from evalkit.retrieval.texts import Source, excerpt, read, source_of

Scores = NDArray[np.float64]

_UNSEEN_SKILLS = 8
"""Counted in with the library's, so that a word is still rare in a library of one."""

_DECLINED = re.compile(
    r"\b(?:do not|don['’]?t|rather than|instead of)\b[^.;,:\n]*|(?:不要|不需要|不用|无需)[^,。;\n]*", re.IGNORECASE
)


@dataclass(frozen=True)
class Weights:
    """`benchmarks/retrieval.py --tune` chooses among these, with each library held out in turn."""

    saturation: float = 2.0
    length: float = 0.75
    """BM25's k1 and b."""
    name: float = 3.0
    body: float = 0.15
    """What a mention there counts for, against one in the description."""
    common: float = 0.4
    character: float = 0.3
    fragment: float = 0.5
    pair: float = 0.4
    """What each kind of term counts for, against a whole word."""
    against: float = 0.3
    """The penalty for a word that the skill mentions only to turn it away."""
    declined: float = 0.4
    """The weight of a word after the query's own "do not"."""
    fading: float = 0.003
    """How fast weight falls with each character from the query's start."""
    meaning: float = 15.0
    """Under `hybrid`, what a similarity of 1 adds."""

    def of_queries(self) -> Weights:
        """Without those that bear on skills alone, so that indexes which differ in them share each query's terms."""
        return replace(self, saturation=0, length=0, name=0, body=0, against=0)


class _Asked(NamedTuple):
    terms: NDArray[np.int64]
    weights: Scores
    size: float
    """The weight of its whole words."""


class _Counted(NamedTuple):
    terms: NDArray[np.int64]
    counts: NDArray[np.float32]
    """Zero for a term that occurs only in an exclusion."""
    length: float


class WordIndex:
    """Terms are kept as their hashes. Those differ between processes, but no score or order depends on them."""

    def __init__(self, library: Library, bodies: bool, weights: Weights) -> None:
        self._weights, self._size = weights.of_queries(), len(library)
        skills = [_counted(source_of(skill, bodies), weights.name, weights.body) for skill in library]
        terms = np.concatenate([_NO_TERMS, *(skill.terms for skill in skills)])
        order = np.argsort(terms)
        terms = terms[order]
        counts = np.concatenate([np.zeros(0, np.float32), *(skill.counts for skill in skills)])[order]
        self._skills = np.repeat(np.arange(len(skills), dtype=np.int32), [len(s.terms) for s in skills])[order]
        starts = np.flatnonzero(np.diff(terms, prepend=terms[:1] - 1))
        self._terms, self._starts = terms[starts], np.append(starts, len(terms))

        lengths = np.array([skill.length for skill in skills])
        mean = math.fsum(lengths) / max(1, len(skills)) or 1
        damping = weights.saturation * (1 - weights.length + weights.length * lengths / mean) + 1e-9
        strength = np.where(
            counts, counts * (weights.saturation + 1) / (counts + damping[self._skills]), -weights.against
        )
        holders = np.add.reduceat(np.minimum(counts, 1), starts, dtype=float)
        # The unit is a word that one skill mentions once, so scores mean the same in a library of any size.
        rarity = self._rarity(np.maximum(holders, 1)) / self._rarity(np.ones(1))
        self._values = strength * np.repeat(rarity, np.diff(self._starts))
        self._rows: dict[int, Scores] = {}

    def scores(self, query: str) -> Scores:
        """One for each skill, in name order."""
        asked = _asked(excerpt(query), self._weights)
        return self._sum(asked.terms, asked.weights)

    def size_of(self, query: str) -> float:
        """About how many words the query has that could match."""
        return _asked(excerpt(query), self._weights).size

    def shares(self, query: str) -> dict[str, Scores]:
        """What each word of the query adds to each skill's score."""
        grouped: dict[str, dict[int, float]] = {}
        for term, (weight, word) in _weighed(excerpt(query), self._weights).items():
            grouped.setdefault(word, {})[hash(term)] = weight
        return {word: self._sum(np.array([*terms]), np.array([*terms.values()])) for word, terms in grouped.items()}

    def _rarity(self, holders: Scores) -> Scores:
        return np.log((self._size + _UNSEEN_SKILLS + 1) / (holders + 0.5))

    def _sum(self, terms: NDArray[np.int64], weights: Scores) -> Scores:
        total = np.zeros(self._size)
        if not len(self._terms):
            return total
        slots = np.searchsorted(self._terms, terms).clip(max=len(self._terms) - 1)
        known = self._terms[slots] == terms
        slots, weights = slots[known], weights[known]
        starts, sizes = self._starts[slots], self._starts[slots + 1] - self._starts[slots]
        # In a large library, adding a frequent term's whole row is far faster than gathering its entries.
        frequent = sizes > max(256, self._size // 8)
        for slot, weight in zip(slots[frequent].tolist(), weights[frequent].tolist(), strict=True):
            total += weight * self._row(slot)
        sizes[frequent] = 0
        entries = np.repeat(starts + sizes - sizes.cumsum(), sizes) + np.arange(sizes.sum())
        return total + np.bincount(self._skills[entries], self._values[entries] * weights.repeat(sizes), self._size)

    def _row(self, slot: int) -> Scores:
        if slot not in self._rows:
            entries = slice(*self._starts[slot : slot + 2])
            self._rows[slot] = np.zeros(self._size)
            self._rows[slot][self._skills[entries]] = self._values[entries]
        return self._rows[slot]


_NO_TERMS = np.zeros(0, np.int64)


@lru_cache(maxsize=4)
def index_of(library: Library, bodies: bool, weights: Weights) -> WordIndex:
    return WordIndex(library, bodies, weights)


@lru_cache(maxsize=2**15)
def _counted(source: Source, name_weight: float, body_weight: float) -> _Counted:
    reading = read(source)
    counts: dict[str, float] = {word.stem: 0 for text in reading.unwanted for _, word in words(text) if word.stem}
    length = 0.0
    for texts, weight in ((reading.names, name_weight), (reading.wanted, 1), (reading.body, body_weight)):
        terms, size = _terms_in(texts if weight else [], whole_words=texts is reading.body)
        length += weight * size
        for term, count in Counter(terms).items():
            counts[term] = counts.get(term, 0) + weight * count
    return _Counted(_hashes(counts), np.array([*counts.values()], np.float32), length)


def _terms_in(texts: list[str], whole_words: bool) -> tuple[list[str], int]:
    terms, size = [], 0
    for text in texts:
        last = None
        for _, word in words(text):
            terms.append(word.term)
            size += bool(word.stem)
            if word.stem and not whole_words:
                terms += word.fragments
                if last and (both := pair(last, word)):
                    terms.append(both)
                last = word
    return terms, size


def _hashes(terms: Iterable[str]) -> NDArray[np.int64]:
    return np.fromiter(map(hash, terms), np.int64)


@lru_cache(maxsize=2**14)
def _asked(query: str, weights: Weights) -> _Asked:
    terms = _weighed(query, weights)
    size = sum(weight for term, (weight, word) in terms.items() if term[0] != "~" and " " not in term)
    return _Asked(_hashes(terms), np.array([weight for weight, _ in terms.values()]), size)


def _weighed(query: str, weights: Weights) -> dict[str, tuple[float, str]]:
    """Each term once, however often it is repeated, with its weight and the word that it came from."""
    terms: dict[str, tuple[float, str]] = {}
    for term, weight, word in _mentions(query, weights):
        if term not in terms or terms[term][0] < weight:
            terms[term] = weight, word
    return terms


def _mentions(query: str, weights: Weights) -> Iterator[tuple[str, float, str]]:
    declined = [range(*match.span()) for match in _DECLINED.finditer(query)]
    kinds = {"word": 1, "common": weights.common, "character": weights.character}
    last = None
    for offset, word in words(query):
        # The closing words of a long query count nearly as much as its opening.
        weight = 1 / (1 + weights.fading * min(offset, 150 + len(query) - offset))
        if declined and any(offset in span for span in declined):
            weight *= weights.declined
        yield word.term, weight * kinds[word.kind], word.text
        share = weight * weights.fragment / math.sqrt(len(word.fragments) or 1)
        for fragment in word.fragments:
            yield fragment, share, word.text
        if word.stem:
            if last and (both := pair(last, word)):
                yield both, weight * weights.pair, word.text
            last = word
