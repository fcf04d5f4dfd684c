"""The `agent` router: a model sees the catalogue and may call `load_skill`."""

from functools import partial

from evalkit.agent import prompts
from evalkit.agent.loop import converse
from evalkit.agent.session import Trial
from evalkit.core.catalogue import estimate_tokens, in_order, short_entry
from evalkit.models.model import Model
from evalkit.routers import Parts, Router
from evalkit.routers.hosts.listing import entries


def build(parts: Parts) -> Router:
    return partial(_route, parts.model())


async def _route(model: Model, trial: Trial) -> None:
    if trial.settings.host:
        listing = _as_host(trial, trial.settings.host)
        system = prompts.numbered(prompts.AGENT_AS_HOST.format(listing=listing), trial.number)
    else:
        system, listing = prompts.system_message(prompts.AGENT, trial.library, trial.number)
    trial.catalogue_size = estimate_tokens(listing)
    await converse(trial, model, system)


def _as_host(trial: Trial, host: str) -> str:
    """The host's order decides what is cut. Later trials shuffle what is left, as they do any listing."""
    shown = {e.skill.name: e.text for e in entries(trial.library, host, trial.settings.hosts) if e.listed}
    names = [skill.name for skill in in_order(trial.library, trial.number)] if trial.number else list(shown)
    return "\n".join(short_entry(name, shown[name]) for name in names if name in shown)
