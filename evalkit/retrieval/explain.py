"""Why a query ranks the skills as it does."""

from typing import TypedDict

from evalkit.core.skill import Library
from evalkit.retrieval.rankers import SHOWN, Ranker

_NEGLIGIBLE = 0.005


class Row(TypedDict):
    skill: str
    score: float
    meaning: float | None
    matched: dict[str, float]
    against: dict[str, float]
    """Each word of the query with what it added, largest first. With `meaning`, they sum to the score."""


class Explanation(TypedDict):
    loaded: list[str]
    bar: float
    ranking: list[Row]
    turned_away: list[Row]
    """Skills outside the ranking that an exclusion counted against."""
    unmatched: list[str]


async def explain(ranker: Ranker, library: Library, query: str, top: int) -> Explanation:
    scored = await ranker.score(library, query)
    ranking = dict(scored.top(library, top))
    shares = ranker.index(library).shares(query)
    places = {name: place for place, name in enumerate(library.names)}

    def row(name: str) -> Row:
        place = places[name]
        parts = sorted(((word, float(each[place])) for word, each in shares.items()), key=lambda part: -abs(part[1]))
        return Row(
            skill=name,
            score=round(float(scored.scores[place]), 3),
            meaning=None if scored.meaning is None else round(float(scored.meaning[place]), 3),
            matched={word: round(share, 3) for word, share in parts if share > _NEGLIGIBLE},
            against={word: round(share, 3) for word, share in parts if share < -_NEGLIGIBLE},
        )

    opposed = {library.names[place] for each in shares.values() for place in (each < -_NEGLIGIBLE).nonzero()[0]}
    outside = sorted(map(row, opposed - set(ranking)), key=lambda row: (sum(row["against"].values()), row["skill"]))
    return Explanation(
        loaded=scored.loading(library, scored.top(library, SHOWN))[:1],
        bar=scored.bar,
        ranking=[row(name) for name in ranking],
        turned_away=outside[:3],
        unmatched=[word for word, each in shares.items() if not each.any() and len(word) > 1],
    )
