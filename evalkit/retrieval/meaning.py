"""Rank by meaning as well as by words."""

import asyncio
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from evalkit._util.errors import Halt, TrialError
from evalkit.config.settings import Settings
from evalkit.core.skill import Library
from evalkit.retrieval.bm25 import Scores
from evalkit.retrieval.rankers import Ranker, Scored
from evalkit.retrieval.texts import Source, excerpt, read, source_of, spaced
from evalkit.retrieval.vectors import Embedder, Floats, Vectors, unit

_UNRELATED = 0.17
"""A skill this similar to the query loads just when its words alone would load it."""

_NAME, _BEST_SENTENCE = 0.3, 0.5
"""Beside 1 each for the whole entry and for the mean of its sentences."""
_MOST_SENTENCES = 12
_LONGEST_TEXT = 1500
_KEPT_INDEXES = 4

# Each model has its own idea of zero: these share nothing, yet E5 finds them 0.7 alike.
_STRANGERS = (
    "How long should the bread dough rise?",
    "Tunes the brakes of a racing bicycle.",
    "Which moons orbit Jupiter?",
    "Files an appeal against a parking fine.",
)

_SCRIPTS = (
    (re.compile("[\u3040-\u30ff\u3400-\u9fff]"), 3, "请帮写报告"),
    (re.compile("[\uac00-\ud7af]"), 3, "보고서"),
    (re.compile("[\u0e00-\u0e7f]"), 1, "รายงาน"),
)
"""The letters of a script, how many Latin letters each is worth, and a sample."""


class _Embedded(NamedTuple):
    centre: Floats
    sentences: list[Floats]


class _Index(NamedTuple):
    centres: Floats
    sentences: Floats
    starts: NDArray[np.int64]
    """The row of each skill's first sentence."""
    zero: float


class HybridRanker(Ranker):
    def __init__(self, settings: Settings, cache_folder: Path | None, root: Path) -> None:
        super().__init__(settings.retrieval.bodies)
        embedder = _embedder(settings, root)
        self._settings = settings.retrieval
        self._vectors, self._reads = Vectors(embedder, cache_folder), cache(embedder.reads)
        self._skills: dict[Source, _Embedded] = {}
        self._indexes: dict[Library, _Index] = {}
        self._indexing = asyncio.Lock()
        self._halt: Halt | None = None
        wider = replace(settings, retrieval=replace(settings.retrieval, model="multilingual"))
        self._multilingual = cache(lambda: HybridRanker(wider, cache_folder, root))

    async def score(self, library: Library, text: str) -> Scored:
        by_words, query = self.by_words(library, text), excerpt(text)
        # The English model is the better judge of when no skill fits, so by default it keeps what it can read.
        reader = self._multilingual() if not self._settings.model and self._foreign(query) else self
        if not (len(library) and (legible := reader._legible(query))):
            return by_words
        weight = self.weights.meaning * legible
        meaning = weight * await reader._similarity(library, query)
        return Scored(by_words.scores + meaning, round(by_words.bar + weight * _UNRELATED, 2), meaning)

    def _foreign(self, query: str) -> bool:
        return any(map(str.isalpha, query)) and self._legible(query) < 0.5

    def _legible(self, query: str) -> float:
        """The share of the query that the model can read. To an English model, all Chinese texts are alike."""
        letters = sum(map(str.isalpha, query))
        known = total = letters
        for script, worth, sample in () if query.isascii() else _SCRIPTS:
            count = sum(map(str.isalpha, script.findall(query)))
            total += count * (worth - 1)
            known += count * (worth - 1 if count and self._reads(sample) else -1)
        return known / max(1, total)

    async def _similarity(self, library: Library, query: str) -> Scores:
        index = await self._index_of(library)
        [vector] = await self._vectors.of([self._settings.query_prefix + query])
        best = np.maximum.reduceat(index.sentences @ vector, index.starts)
        cosine = (index.centres @ vector + _BEST_SENTENCE * best).astype(float) / (2 + _NAME + _BEST_SENTENCE)
        similarity: Scores = (cosine - index.zero) / (1 - index.zero)
        return similarity

    async def _index_of(self, library: Library) -> _Index:
        async with self._indexing:
            if library not in self._indexes and not self._halt:
                try:
                    index = await self._build(library)
                except TrialError as error:
                    self._halt = Halt(str(error))
                else:
                    self._indexes = dict([*self._indexes.items(), (library, index)][-_KEPT_INDEXES:])
            if self._halt:
                raise self._halt
            return self._indexes[library]

    async def _build(self, library: Library) -> _Index:
        strangers = np.array(await self._vectors.of([self._settings.query_prefix + text for text in _STRANGERS]))
        zero = float((strangers @ strangers.T)[np.triu_indices(len(strangers), 1)].mean())
        if zero > 0.99:
            raise TrialError("no embeddings: the model gives every text one vector. Check `model` under [retrieval].")
        sources = [source_of(skill, bodies=False) for skill in library]
        new = {source: self._passages(source) for source in sources if source not in self._skills}
        # Asked for all at once, so that a server gets full batches.
        await self._vectors.of([text for passages in new.values() for text in passages])
        for source, passages in new.items():
            name, whole, *sentences = await self._vectors.of(passages)
            self._skills[source] = _Embedded(_NAME * name + whole + unit(np.sum(sentences, axis=0)), sentences)
        skills = [self._skills[source] for source in sources]
        return _Index(
            np.array([skill.centre for skill in skills]),
            np.array([sentence for skill in skills for sentence in skill.sentences]),
            np.cumsum([0, *(len(skill.sentences) for skill in skills[:-1])]),
            zero,
        )

    def _passages(self, source: Source) -> list[str]:
        """The name, the whole entry, and each sentence. Exclusions are left out: a vector has no "not"."""
        reading = read(source)
        name = ", ".join(map(spaced, reading.names))
        passages = [name, f"{name}: {' '.join(reading.wanted)}", *(reading.wanted[:_MOST_SENTENCES] or [name])]
        return [self._settings.skill_prefix + passage[:_LONGEST_TEXT] for passage in passages]


def _embedder(settings: Settings, root: Path) -> Embedder:
    if settings.retrieval.base_url:
        from evalkit.retrieval.remote import RemoteModel

        return RemoteModel(settings)
    from evalkit.retrieval.local import LocalModel

    return LocalModel(settings.retrieval.model or "english", root, settings.offline)
