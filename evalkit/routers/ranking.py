"""The routers that rank skills: `lexical` and `hybrid` load the best, and `shortlist` offers a model the best few."""

from functools import lru_cache, partial

from evalkit.agent import prompts
from evalkit.agent.loop import converse
from evalkit.agent.session import Router, Session
from evalkit.core.catalogue import estimate_tokens
from evalkit.core.skill import Library
from evalkit.models.model import Model
from evalkit.retrieval.rankers import SHOWN, Ranker, Ranking, ranker
from evalkit.routers.parts import Parts
from evalkit.routers.registry import ranker_of


def build(parts: Parts) -> Router:
    root = parts.code_root
    return partial(_load_the_best, ranker(ranker_of(parts.settings), parts.settings, root / ".evalkit", root))


def shortlist(parts: Parts) -> Router:
    retriever = ranker(parts.settings.shortlist_by, parts.settings, parts.code_root / ".evalkit", parts.code_root)
    return partial(_offer_the_best, parts.model(), retriever)


async def _load_the_best(ranker: Ranker, session: Session) -> None:
    library, record = session.library, session.record
    scored = await ranker.score(library, session.opening()[-1].text)
    ranking = scored.top(library, SHOWN)
    record.trace.depth = "ranked"
    _note(session, ranking)
    if not (good_enough := scored.loading(library, ranking)):
        return
    winner, *runners_up = good_enough
    session.skills.load(winner)
    if runners_up:
        record.note("runners-up", data=[library[name].key for name in runners_up])
    if (best := ranking[0][0]) != winner:
        record.note("conflict", name=library[best].key, text=f"{winner} has priority")


async def _offer_the_best(model: Model, retriever: Ranker, session: Session) -> None:
    library, settings, query = session.library, session.settings, session.given.message
    ranking = await retriever.rank(library, query, max(SHOWN, settings.shortlist_size))
    _note(session, ranking)
    lowered = query.lower()
    found = [name for name, _ in ranking[: settings.shortlist_size]]
    found += [name for keyword, name in _keywords(library) if keyword in lowered]
    related = [other for name in found for other in library[name].names_in("related_skills")]
    pinned = [library.by_key[key].name for key in settings.pinned if key in library.by_key]
    offered = Library(filter(None, map(library.get, {*found, *related, *pinned, *session.skills.loaded})))
    session.record.note("shortlist", data=[skill.key for skill in offered])
    system, listing = prompts.system_message(prompts.AGENT, offered, session.trial)
    session.record.catalogue_size = estimate_tokens(listing)
    await converse(session, model, system, shared=False)


def _note(session: Session, ranking: Ranking) -> None:
    session.record.note("ranking", data=[[name, round(score, 3)] for name, score in ranking[:SHOWN]])


@lru_cache(maxsize=8)
def _keywords(library: Library) -> list[tuple[str, str]]:
    return [(word.lower(), skill.name) for skill in library for word in skill.names_in("trigger_keywords")]
