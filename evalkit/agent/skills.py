"""The skills of one conversation: which have loaded, and the rules for loading and starting them."""

from typing import Any

from evalkit._util.schemas import violation
from evalkit.agent.recorder import Recorder
from evalkit.core.catalogue import estimate_tokens
from evalkit.core.contract import number_in, schema_of
from evalkit.core.skill import Library, Skill


class Skills:
    def __init__(self, library: Library, record: Recorder) -> None:
        self._library, self._record = library, record
        self.loaded: dict[str, int] = {}
        """Each name that was loaded, real or not, with its turn."""
        self.actor: Skill | None = None
        """The skill in effect: the last one loaded or used."""

    @property
    def in_play(self) -> list[Skill]:
        """The real skills that have loaded, in that order."""
        return [skill for name in self.loaded if (skill := self._library.get(name))]

    def act_as(self, skill: Skill) -> None:
        self.actor, self._record.actor = skill, skill.key

    def load(self, name: str, *, shown: bool = False, parent: str = "") -> str:
        """Record a load, and return the text that the agent gets for it."""
        name, record = self._library.aliases.get(name, name), self._record
        if not (skill := self._library.get(name)):
            self.loaded[name] = record.turn
            record.note("load", name=name[:200], ok=False)
            return f"There is no skill called {name!r}."
        if name in self.loaded:
            self.act_as(skill)
            return self._cooling(skill) or f"{name} is already loaded."
        if rival := self._outranked(skill):
            record.note("conflict", name=skill.key, text=f"{rival} has priority")
            return f"{name} was not loaded, because {rival} of the same group has priority."
        self.loaded[name] = record.turn
        text = (skill.body or f"{name} has no further instructions.") if shown else ""
        record.body_size += estimate_tokens(text)
        record.note("load", name=skill.key, text=text, parent=parent, skill=f"{skill.version}#{skill.hash}")
        self.act_as(skill)
        return text

    def by_priority(self, name: str) -> float:
        """A sort key that puts the winner of a conflict group first."""
        skill = self._library.get(self._library.aliases.get(name, name))
        return -number_in(skill, "priority") if skill and skill.registry("conflict_group") else 0

    def start(self, skill: Skill, arguments: dict[str, Any]) -> str:
        """Record the arguments filled in for a skill, and return what is wrong with them, if anything."""
        self.act_as(skill)
        if refusal := self._cooling(skill):
            return refusal
        schema = schema_of(skill, "input_schema")
        problem = violation(arguments, schema) if schema else ""
        self._record.note("arguments", name=skill.key, data=arguments, ok=not problem, text=problem)
        return problem

    @property
    def actor_was_used(self) -> bool:
        """Whether this turn loaded or started the skill in effect. If not, it may be small talk."""
        if self.actor is None:
            return False
        return self.loaded[self.actor.name] == self._record.turn or bool(self._record.this_turn("arguments"))

    def _cooling(self, skill: Skill) -> str:
        """A skill that has done its work may not be triggered again for `cooldown` turns."""
        if not (turns := number_in(skill, "cooldown")):
            return ""
        record = self._record
        started = [e.turn for e in record.trace.of("arguments") if e.ok and e.name == skill.key]
        if not started and not skill.registry("input_schema"):
            started = [self.loaded[skill.name]]
        if not 0 < record.turn - max(started, default=record.turn) <= turns:
            return ""
        record.note("denied", name="load_skill", text="start during its cooldown")
        return f"{skill.name} is cooling down and cannot be used in this turn."

    def _outranked(self, skill: Skill) -> str:
        if group := skill.registry("conflict_group"):
            for other in self.in_play:
                rival = self.loaded[other.name] == self._record.turn and other.registry("conflict_group") == group
                if rival and self.by_priority(other.name) <= self.by_priority(skill.name):
                    return other.name
        return ""
