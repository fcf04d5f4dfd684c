"""What a router is given. It holds the case's inputs, and nothing of what is expected."""

import json
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from evalkit.agent.recorder import Recorder
from evalkit.agent.skills import Skills
from evalkit.config.settings import Settings
from evalkit.core.case import Given
from evalkit.core.contract import schema_of
from evalkit.core.messages import Message, Reply, Request
from evalkit.core.skill import Library
from evalkit.core.task import Output
from evalkit.models.model import Model
from evalkit.scoring.output import output_problems


@dataclass(kw_only=True)
class Session:
    """One trial's conversation. The router is called with it once for each turn."""

    library: Library
    given: Given
    """The current turn."""
    settings: Settings
    record: Recorder
    trial: int
    fresh: bool
    """It is evidence for the gate, so no earlier run's cache may answer it."""
    has_task: bool
    """There is an answer to give, and not just a skill to pick."""
    has_workspace: bool
    """The working tools are on offer from the start."""
    ends_trial: Callable[[str], bool]
    """Whether evalkit stops watching once this name is picked. That saves calls, and changes no pick."""
    history: list[Message] = field(default_factory=list)
    answered: Counter[int] = field(default_factory=Counter)
    """How often each of the case's scripted replies has been used."""
    transcript: list[dict[str, Any]] = field(default_factory=list)
    """For the user's own agent: the conversation in OpenAI's chat shape, with its messages as it returned them."""
    folder: Path | None = None
    """Where the files and the library lie on disk, if the router asked for that."""
    cleanup: ExitStack = field(default_factory=ExitStack)
    """It is closed when the trial ends."""

    def __post_init__(self) -> None:
        self.skills = Skills(self.library, self.record)
        self.files = dict(self.given.files)
        self.runs_to_the_end = self.settings.full or self.has_task

    def opening(self) -> list[Message]:
        """The user's messages: any fields and attachments first, so that the query itself goes unchanged."""
        given = self.given
        extras = [f"Request fields: {json.dumps(given.context, ensure_ascii=False)}"] if given.context else []
        extras += [f"Attachment {name}:\n{text}" for name, text in given.attachments.items()]
        if given.files and not self.record.turn:
            extras.append(f"Files in the workspace: {', '.join(sorted(given.files))}")
        messages = [Message(role="user", text="\n\n".join(extras))] if extras else []
        for message in messages:
            self.record.note("user", text=message.text)
        self.record.note("user", text=given.query, data=given.repeat)
        return [*messages, Message(role="user", text=given.message)]

    async def ask(self, model: Model, request: Request) -> Reply:
        """Call the model and record it."""
        reply = await model.ask(request, self.trial, fresh=self.fresh)
        self.record.reply(request, reply)
        return reply

    def output_problem(self, text: str) -> str | None:
        """How `text` breaks the output schema of the skill in effect: "" if it does not, None if there is none."""
        skill = self.skills.actor
        if not skill or not (schema := schema_of(skill, "output_schema")):
            return None
        return "; ".join(output_problems(Output(schema=schema), text))

    def answer(self, text: str, *, whole: bool = True) -> None:
        record, before = self.record, self.given.files
        self.history.append(Message(role="assistant", text=text or "(no answer)"))
        record.note("answer", text=text, ok=whole)
        if self.runs_to_the_end and (problem := self.output_problem(text)) is not None:
            record.note("output", name=record.actor if self.skills.actor_was_used else "", text=problem, ok=not problem)
        if changed := [path for path in sorted({*self.files, *before}) if self.files.get(path) != before.get(path)]:
            record.note("files", data={path: self.files.get(path) for path in changed})


class Router(Protocol):
    async def __call__(self, session: Session, /) -> None:
        """Play one turn, and record it. Raise `TrialError` if it cannot be measured."""
