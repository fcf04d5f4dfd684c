"""The `lexical` router: shared words between the query and what a model would see. A proxy for a model's choice."""

from functools import partial

from evalkit.core.skill import Library
from evalkit.retrieval.rankers import SHOWN, Ranker, Ranking, ranker
from evalkit.routers import Parts, Router
from evalkit.routers.retrieval import route


def build(parts: Parts) -> Router:
    return partial(route, ranker("lexical", parts.settings, None))


def rank(library: Library, text: str) -> Ranking:
    """The ten skills whose descriptions best match `text`, with their scores."""
    return Ranker().by_words(library, text).top(library, SHOWN)
