"""Have a model write queries. The probes, `init` and `generate` differ only in what they ask for."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import structs

from evalkit._util.errors import Halt, TrialError
from evalkit._util.sentences import squeezed
from evalkit.agent.writer import write
from evalkit.config.settings import ModelSettings
from evalkit.core.case import WrittenCase
from evalkit.replay.runner import Runner
from evalkit.retrieval.terms import normalised, words
from evalkit.workflows.opening import Project

STYLE = (
    "Write them as real users type, with concrete details, in the language of the quoted text. "
    "Give each a different situation and different words."
)
TOKENS_A_QUERY = 25
"""For forecasts."""
_MOST_QUOTED = 1200
_NEAR_COPY = 0.8
"""The share of their words that two queries have in common."""


def writer_of(project: Project) -> ModelSettings | None:
    """`[writer]`, or else the agent's model. That of an agent CLI or of the user's own code is not ours to call."""
    settings = project.settings
    if settings.writer or project.router.hosted or project.router.own or not settings.model:
        return settings.writer
    # A limit that suits a pick would cut the queries off.
    return structs.replace(settings, max_output_tokens=None) if settings.max_output_tokens else settings


def quoted(material: str | Sequence[str], most: int = _MOST_QUOTED) -> str:
    """As JSON, so that a description cannot pass for a part of the request."""
    return json.dumps(material[:most], ensure_ascii=False)


class Writer:
    def __init__(self, runner: Runner, settings: ModelSettings, cases: Iterable[WrittenCase]) -> None:
        self._runner, self._settings = runner, settings
        self._turns = asyncio.Semaphore(runner.settings.concurrency)
        self._taken = {squeezed(case.query or "").casefold() for case in cases}
        self._written: dict[str, list[set[str]]] = defaultdict(list)
        self.errors: list[tuple[str, str]] = []
        """The skill that a request was about, and why it failed."""
        self.was_halted = False

    async def ask(self, skill: str, task: str, number: int) -> list[str]:
        """`number` queries at most, and none if the request fails."""
        try:
            async with self._turns:
                return await write(self._runner.access.model(self._settings), task, "message", number)
        except TrialError as error:
            self.errors.append((skill, str(error)))
            self.was_halted |= isinstance(error, Halt)
            return []

    def admit(self, skill: str, query: str) -> bool:
        """Take the query unless it repeats another: a near copy would cost calls, and count one query as two.

        Call it in a fixed order, and not as the replies come in.
        """
        own = {word.term for _, word in words(normalised(query))}
        is_copy = any(len(own & other) >= _NEAR_COPY * len(own | other) for other in self._written[skill])
        if is_copy or query.casefold() in self._taken:
            return False
        self._taken.add(query.casefold())
        self._written[skill].append(own)
        return True
