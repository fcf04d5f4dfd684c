"""The routers in which a model calls `load_skill` with the whole library in view, or has no library at all."""

from functools import lru_cache, partial

from evalkit.agent import prompts
from evalkit.agent.loop import converse
from evalkit.agent.session import Router, Session
from evalkit.core.catalogue import estimate_tokens, in_order, order_of, short_entry
from evalkit.core.skill import Library
from evalkit.models.model import Model
from evalkit.routers.hosts.listing import entries
from evalkit.routers.parts import Parts


def on_demand(parts: Parts) -> Router:
    """`agent`: the model sees the catalogue, and gets a body when it asks."""
    return partial(_on_demand, parts.model())


def inline(parts: Parts) -> Router:
    """Every skill's body is in the prompt from the start."""
    return partial(_inline, parts.model())


def no_skills(parts: Parts) -> Router:
    """The same model and tools with no library, which shows what the skills are worth."""
    return partial(_no_skills, parts.model())


async def _on_demand(model: Model, session: Session) -> None:
    if session.settings.host:
        listing = _as_host(session, session.settings.host)
        system = prompts.AGENT_AS_HOST.format(listing=listing)
    else:
        system, listing = prompts.system_message(prompts.AGENT, session.library, session.trial)
    session.record.catalogue_size = estimate_tokens(listing)
    await converse(session, model, system)


def _as_host(session: Session, host: str) -> str:
    """The host's order decides what is cut. Later trials shuffle what is left, as they do any listing."""
    shown = {e.skill.name: e.text for e in entries(session.library, host, session.settings.hosts) if e.listed}
    names = (
        [skill.name for skill in in_order(session.library, session.trial)] if order_of(session.trial) else list(shown)
    )
    return "\n".join(short_entry(name, shown[name]) for name in names if name in shown)


async def _inline(model: Model, session: Session) -> None:
    system, session.record.catalogue_size, session.record.body_size = _inline_prompt(
        session.library, order_of(session.trial)
    )
    await converse(session, model, system, inline=True)


@lru_cache(maxsize=8)
def _inline_prompt(library: Library, number: int) -> tuple[str, int, int]:
    system, listing = prompts.system_message(prompts.INLINE, library, number)
    bodies = "".join(prompts.BODY.format(name=skill.name, body=skill.body) for skill in in_order(library, number))
    return system + bodies, estimate_tokens(listing), estimate_tokens(bodies)


async def _no_skills(model: Model, session: Session) -> None:
    session.record.trace.depth = "no skills"
    if session.has_task:
        await converse(session, model, prompts.NO_SKILLS, skills=False)
