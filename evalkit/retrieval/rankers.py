"""Rank a library for a query, and say which skills match well enough to load."""

import math
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from evalkit.config.settings import Settings
from evalkit.core.skill import Library, Skill
from evalkit.retrieval.bm25 import Scores, Weights, WordIndex, index_of
from evalkit.retrieval.priorities import outranked

Ranking = list[tuple[str, float]]

SHOWN = 10
"""The length of a ranking in a trace. No skill beyond it loads."""


class Scored(NamedTuple):
    """Each array has one entry for each skill, in name order."""

    scores: Scores
    bar: float
    """The least score at which a skill loads."""
    meaning: Scores | None = None
    """The part of each score that comes from embeddings."""

    def top(self, library: Library, count: int) -> Ranking:
        """The best skills that match at all. Rounding hides the last bits, on which platforms differ."""
        scores = self.scores.round(4)
        least = np.partition(scores, -count)[-count] if 0 < count < len(scores) else 0
        found = np.flatnonzero((scores >= least) & (scores > 0))
        best = found[np.argsort(-scores[found], kind="stable")[:count]]
        return [(library.names[index], float(scores[index])) for index in best]

    def loading(self, library: Library, ranking: Ranking) -> list[str]:
        """Those that reach the bar, best first. The winner of a conflict group takes that group's best place."""
        loadable = [(name, score) for name, score in ranking if score >= self.bar]
        winners = outranked(library, loadable)
        return list(dict.fromkeys(winners.get(name, name) for name, _ in loadable))


class Ranker:
    """Ranks by words alone."""

    def __init__(self, bodies: bool = False, weights: Weights | None = None) -> None:
        self.bodies, self.weights = bodies, weights or Weights()

    async def rank(self, library: Library, text: str, top: int = 10) -> Ranking:
        return (await self.score(library, text)).top(library, top)

    async def score(self, library: Library, text: str) -> Scored:
        return self.by_words(library, text)

    def by_words(self, library: Library, text: str) -> Scored:
        index = self.index(library)
        # More skills make a chance match likelier, but a query of a word or two cannot score much.
        bar = min(0.45 * math.log(len(library) + 8), 2.5, 0.5 * max(1, index.size_of(text)))
        return Scored(index.scores(text), round(bar, 2))

    def index(self, library: Library) -> WordIndex:
        return index_of(library, self.bodies, self.weights)


def rank(library: Library, text: str) -> Ranking:
    """The ten skills whose descriptions share most words with `text`, with their scores."""
    return Ranker().by_words(library, text).top(library, SHOWN)


def neighbours(library: Library, skill: Skill) -> list[str]:
    """The other skills that sound most like it, nearest first."""
    return [name for name, _ in rank(library, f"{skill.name} {skill.description}") if name != skill.name]


def ranker(
    kind: Literal["lexical", "hybrid"], settings: Settings, cache_folder: Path | None, root: Path = Path()
) -> Ranker:
    """`cache_folder` keeps vectors between runs, and a model's folder is relative to `root`. Both must be trusted."""
    if kind == "lexical":
        return Ranker(settings.retrieval.bodies)
    from evalkit.retrieval.meaning import HybridRanker

    return HybridRanker(settings, cache_folder, root)
