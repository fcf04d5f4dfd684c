"""The `no-skills` router: the same model and tools with no library, which shows what the skills are worth."""

from functools import partial

from evalkit.agent import prompts
from evalkit.agent.loop import converse
from evalkit.agent.session import Trial
from evalkit.models.model import Model
from evalkit.routers import Parts, Router


def build(parts: Parts) -> Router:
    return partial(_route, parts.model())


async def _route(model: Model, trial: Trial) -> None:
    trial.trace.depth = "no skills"
    if trial.has_task:
        await converse(trial, model, prompts.numbered(prompts.NO_SKILLS, trial.number), skills=False)
