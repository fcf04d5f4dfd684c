"""The `inline` router: every skill's body is in the prompt from the start."""

from functools import lru_cache, partial

from evalkit.agent import prompts
from evalkit.agent.loop import converse
from evalkit.agent.session import Trial
from evalkit.core.catalogue import estimate_tokens, in_order
from evalkit.core.skill import Library
from evalkit.models.model import Model
from evalkit.routers import Parts, Router


def build(parts: Parts) -> Router:
    return partial(_route, parts.model())


async def _route(model: Model, trial: Trial) -> None:
    system, trial.catalogue_size, trial.body_size = _prompt(trial.library, trial.number)
    await converse(trial, model, system, inline=True)


@lru_cache(maxsize=8)
def _prompt(library: Library, number: int) -> tuple[str, int, int]:
    system, listing = prompts.system_message(prompts.INLINE, library, number)
    bodies = "".join(prompts.BODY.format(name=skill.name, body=skill.body) for skill in in_order(library, number))
    return system + bodies, estimate_tokens(listing), estimate_tokens(bodies)
