"""What the routers that rank skills have in common."""

from collections.abc import Sequence

from evalkit.agent.session import Trial
from evalkit.retrieval.rankers import SHOWN, Ranker


async def route(ranker: Ranker, trial: Trial) -> None:
    scored = await ranker.score(trial.library, trial.opening()[-1].text)
    ranking = scored.top(trial.library, SHOWN)
    loading = scored.loading(trial.library, ranking)
    record_ranking(trial, ranking, loading)
    if loading and (best := ranking[0][0]) != loading[0]:
        trial.note("conflict", name=trial.settings.renamed.get(best, best), text=f"{loading[0]} has priority")


def record_ranking(trial: Trial, ranking: Sequence[tuple[str, float]], good_enough: Sequence[str]) -> None:
    """Load from the top of `good_enough`: one skill, or as many as the case needs, passing over its helpers."""
    trial.trace.depth = "ranked"
    trial.note("ranking", data=[[name, round(score, 3)] for name, score in ranking[:SHOWN]])
    wanted = max(1, len(trial.case.expected))
    for name in good_enough:
        trial.load(name)
        wanted -= name not in trial.case.expect.allow
        if not wanted:
            break
