"""The primitive: a library snapshot, a case, a trial number and settings give a trace."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from evalkit._util.schemas import violation
from evalkit.config.settings import Settings
from evalkit.core.case import Case, Output
from evalkit.core.catalogue import estimate_tokens
from evalkit.core.contract import number_in, schema_of
from evalkit.core.messages import Message, Reply, Request, Usage
from evalkit.core.skill import Library, Skill
from evalkit.core.trace import Event, EventType, Trace
from evalkit.models.faults import prompt_tokens
from evalkit.models.model import Model
from evalkit.scoring.output import output_problems


@dataclass
class Trial:
    """What a router is given, and where it writes what it does. The router is called once for each turn."""

    library: Library
    case: Case
    """The current turn, as a case of its own."""
    number: int
    settings: Settings
    fresh: bool = False
    """It is evidence for the gate, so no earlier run's cache may answer it."""
    turn: int = 0
    history: list[Message] = field(default_factory=list)
    loaded: dict[str, int] = field(default_factory=dict)
    """Each skill that has loaded, with its turn."""
    actor: Skill | None = None
    """The skill in effect: the last one loaded or used."""
    answered: Counter[int] = field(default_factory=Counter)
    """How often each of the case's scripted replies has been used."""
    catalogue_size: int = 0
    body_size: int = 0
    """Estimated tokens of listing and of bodies in the prompt so far, for splitting the reported usage."""

    def __post_init__(self) -> None:
        case = self.case
        self.trace = Trace(case=case.id, library=self.library.hash, trial=self.number)
        self.files = dict(case.files)
        self.uses_tools = case.uses_tools
        self.has_task = not case.routing_only or bool(case.expect.rubric and self.settings.judge)
        self.runs_to_the_end = self.settings.full or self.has_task
        self._offered = ""

    @property
    def picked(self) -> bool:
        """Whether this turn has loaded a skill that is not one of the case's neutral helpers."""
        return any(turn == self.turn and not self.is_neutral(name) for name, turn in self.loaded.items())

    def is_neutral(self, name: str) -> bool:
        return self._today(self.library.aliases.get(name, name)) in self.case.expect.allow

    def note(self, kind: EventType, **details: Any) -> Event:
        event = Event(type=kind, turn=self.turn, actor=self._today(self.actor.name) if self.actor else "", **details)
        self.trace.events.append(event)
        return event

    def this_turn(self, kind: EventType) -> list[Event]:
        return [event for event in self.trace.of(kind) if event.turn == self.turn]

    def offer(self, text: str, tools: list[str] | None = None) -> None:
        if text != self._offered:
            self._offered = text
            self.note("offer", text=text, data=tools)

    def load(self, name: str, *, shown: bool = False, parent: str = "") -> str:
        """Record a load, and return the text that the agent gets for it."""
        name = self.library.aliases.get(name, name)
        if not (skill := self.library.get(name)):
            self.loaded[name] = self.turn
            self.note("load", name=name[:200], ok=False)
            return f"There is no skill called {name!r}."
        if name in self.loaded:
            self.actor = skill
            return self._cooling(skill) or f"{name} is already loaded."
        if rival := self._outranked(skill):
            self.note("conflict", name=self._today(name), text=f"{rival} has priority")
            return f"{name} was not loaded, because {rival} of the same group has priority."
        self.loaded[name] = self.turn
        text = (skill.body or f"{name} has no further instructions.") if shown else ""
        self.body_size += estimate_tokens(text)
        stamp = f"{skill.version}#{skill.hash}"
        self.note("load", name=self._today(name), text=text, parent=self._today(parent), skill=stamp)
        self.actor = skill
        return text

    def by_priority(self, name: str) -> float:
        """A sort key that puts the winner of a conflict group first."""
        skill = self.library.get(self.library.aliases.get(name, name))
        return -number_in(skill, "priority") if skill and skill.registry("conflict_group") else 0

    def start(self, skill: Skill, arguments: dict[str, Any]) -> str:
        """Record the arguments filled in for a skill, and return what is wrong with them, if anything."""
        self.actor = skill
        if refusal := self._cooling(skill):
            return refusal
        schema = schema_of(skill, "input_schema")
        problem = violation(arguments, schema) if schema else ""
        self.note("arguments", name=self._today(skill.name), data=arguments, ok=not problem, text=problem)
        return problem

    def output_problem(self, text: str) -> str | None:
        """How `text` breaks the output schema of the skill in effect: "" if it does not, None if none applies."""
        skill = self.actor
        if not skill or self.case.expect.question or not (schema := schema_of(skill, "output_schema")):
            return None
        # A later turn may be small talk, unless it starts the skill again or expects it.
        used = self.loaded[skill.name] == self.turn or self.this_turn("arguments")
        if not used and self._today(skill.name) not in self.case.expected:
            return None
        return "; ".join(output_problems(Output(schema=schema), text))

    def answer(self, text: str, *, whole: bool = True) -> None:
        self.history.append(Message(role="assistant", text=text or "(no answer)"))
        self.note("answer", text=text, ok=whole)
        if self.runs_to_the_end and (problem := self.output_problem(text)) is not None:
            self.note("output", text=problem, ok=not problem)
        if changed := {
            p: self.files.get(p) for p in {*self.files, *self.case.files} if self.files.get(p) != self.case.files.get(p)
        }:
            self.note("files", data=dict(sorted(changed.items())))

    def opening(self) -> list[Message]:
        """The user's messages: any fields and attachments first, so that the query itself goes unchanged."""
        case = self.case
        extras = [f"Request fields: {json.dumps(case.context, ensure_ascii=False)}"] if case.context else []
        extras += [f"Attachment {name}:\n{text}" for name, text in case.attachments.items()]
        extras += [f"Files in the workspace: {', '.join(sorted(case.files))}"] if case.files and not self.turn else []
        messages = [Message(role="user", text="\n\n".join(extras))] if extras else []
        for message in messages:
            self.note("user", text=message.text)
        self.note("user", text=case.query or "", data=case.repeat)
        return [*messages, Message(role="user", text=case.message)]

    async def ask(self, model: Model, request: Request) -> Reply:
        """Call the model and record it."""
        reply = await model.ask(request, self.number, fresh=self.fresh)
        if reply.ending == "too long":
            self.note("too long", text=reply.text, seconds=reply.seconds)
            return reply
        share = reply.usage.input / max(1, prompt_tokens(request), self.catalogue_size + self.body_size)
        usage = reply.usage + Usage(catalogue=int(self.catalogue_size * share), body=int(self.body_size * share))
        calls = [{"name": call.name, "arguments": call.arguments} for call in reply.calls] or None
        self.note("reply", name=reply.model, text=reply.text, data=calls, usage=usage, seconds=reply.seconds)
        return reply

    def _cooling(self, skill: Skill) -> str:
        """A skill that has done its work may not be triggered again for `cooldown` turns."""
        if not (turns := number_in(skill, "cooldown")):
            return ""
        started = [e.turn for e in self.trace.of("arguments") if e.ok and e.name == self._today(skill.name)]
        last = max(started or ([] if skill.registry("input_schema") else [self.loaded[skill.name]]), default=self.turn)
        if not 0 < self.turn - last <= turns:
            return ""
        self.note("denied", name="load_skill", text="start during its cooldown")
        return f"{skill.name} is cooling down and cannot be used in this turn."

    def _outranked(self, skill: Skill) -> str:
        if group := skill.registry("conflict_group"):
            for name, turn in self.loaded.items():
                other = self.library.get(name)
                rival = other and turn == self.turn and other.registry("conflict_group") == group
                if rival and self.by_priority(name) <= self.by_priority(skill.name):
                    return name
        return ""

    def _today(self, name: str) -> str:
        """An old library lists a renamed skill under its old name, but cases know it by the new."""
        return self.settings.renamed.get(name, name)
