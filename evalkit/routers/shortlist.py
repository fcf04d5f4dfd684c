"""The `shortlist` router: a retriever offers a few skills, and the model picks among them."""

from functools import lru_cache, partial

from evalkit.agent import prompts
from evalkit.agent.loop import converse
from evalkit.agent.session import Trial
from evalkit.core.catalogue import estimate_tokens
from evalkit.core.skill import Library
from evalkit.models.model import Model
from evalkit.retrieval.rankers import Ranker, ranker
from evalkit.routers import Parts, Router


def build(parts: Parts) -> Router:
    retriever = ranker(parts.settings.shortlist_by, parts.settings, parts.code_root / ".evalkit", parts.code_root)
    return partial(_route, parts.model(), retriever)


async def _route(model: Model, retriever: Ranker, trial: Trial) -> None:
    library, settings, query = trial.library, trial.settings, trial.case.message
    ranking = await retriever.rank(library, query, max(10, settings.shortlist_size))
    trial.note("ranking", data=[[name, round(score, 3)] for name, score in ranking[:10]])
    lowered = query.lower()
    found = [name for name, _ in ranking[: settings.shortlist_size]]
    found += [name for keyword, name in _keywords(library) if keyword in lowered]
    related = [other for name in found for other in library[name].names_in("related_skills")]
    offered = Library(filter(None, map(library.get, {*found, *related, *settings.pinned, *trial.loaded})))
    trial.note("shortlist", data=[settings.renamed.get(name, name) for name in offered.names])
    system, listing = prompts.system_message(prompts.AGENT, offered, trial.number)
    trial.catalogue_size = estimate_tokens(listing)
    await converse(trial, model, system)


@lru_cache(maxsize=8)
def _keywords(library: Library) -> list[tuple[str, str]]:
    return [(word.lower(), skill.name) for skill in library for word in skill.names_in("trigger_keywords")]
