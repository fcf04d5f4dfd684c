"""Turn what a host reports into a trace's events, and say when a turn is settled."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from evalkit._util.errors import Halt, InputError, TrialError
from evalkit._util.secrets import mask, mask_error
from evalkit.agent.session import Session
from evalkit.core.catalogue import estimate_tokens
from evalkit.core.usage import Usage
from evalkit.models.faults import classify
from evalkit.routers.hosts.listing import folder_of, hidden_by
from evalkit.routers.hosts.rules import Rules

_KEPT_CHARACTERS = 4000
_USED_UP = re.compile(
    r"usage limit|hit your \w* ?limit|credit balance|exceeded your current quota|quota exceeded", re.I
)


class Turn:
    """A step's loads and tool calls wait for its end, so that picks made together are scored together."""

    def __init__(self, session: Session, rules: Rules, key_name: str, skills_folder: str, overhead: int) -> None:
        self.session, self.host, self._rules, self._key_name = session, rules.title, rules, key_name
        # No host takes an empty prompt, so a zero-width space stands for one.
        prompt = "\n\n".join(message.text for message in session.opening())
        self.prompt = prompt if prompt.strip() else "\u200b"
        self.estimate = overhead + session.record.catalogue_size + estimate_tokens(prompt)
        """The tokens of the first request, roughly."""
        self.names = {folder_of(name): name for name in session.library.names}
        """Each skill's name, by its folder."""
        self.text = ""
        """The last thing that the model said."""
        self.finished = False
        """The host has ended the turn."""
        self.stopped = False
        """The rest of the turn is not needed."""
        self.used: list[Usage] = []
        self._folder = re.compile(rf"(?:{re.escape(skills_folder)})/+([^/\s'\"*?${{}}]+)/+(SKILL\.md|scripts/)")
        self._waiting: list[Callable[[], object]] = []
        self.steps = 0
        self.last_error = ""

    def skills_in(self, text: str, part: str = "SKILL.md") -> list[str]:
        """The skills, real or not, whose `part` is named by a path in `text`."""
        found = self._folder.findall(re.sub(r"\\+", "/", text))
        return [self.names.get(folder, folder) for folder, named in found if named == part]

    def load(self, name: str) -> None:
        self._waiting.append(partial(self.session.skills.load, name, shown=not self.session.ends_trial(name)))

    def tool(self, name: str, given: Any, result: str, *, ok: bool) -> None:
        text = mask(result[: 2 * _KEPT_CHARACTERS])[:_KEPT_CHARACTERS]
        self._waiting.append(partial(self.session.record.note, "tool", name=name[:200], data=given, text=text, ok=ok))

    def skill_call(self, tool: str, name: object, result: str, *, ok: bool) -> None:
        """A call of the host's skill tool. The host refuses a hidden skill, and then none has loaded."""
        if not (isinstance(name, str) and name.strip()):
            self._waiting.append(
                partial(self.session.record.note, "invalid", name=tool, text="its arguments give no name")
            )
        elif ok or name not in self.session.library:
            # A host knows no aliases, so one that it refused must not be resolved.
            alias = not ok and name in self.session.library.aliases
            self.load(f"{name} (an alias)" if alias else name)
        elif hidden_by(self.session.library[name], self._rules):
            self.tool(tool, {"name": name}, result, ok=False)
        else:
            said = mask_error(result, 200)
            raise TrialError(f"the model picked {name}, but {self.host} could not load it ({said}). Check its install.")

    def file_read(self, tool: str, given: Any, result: str, *, ok: bool, path: object) -> None:
        """Reading a skill's file loads it as surely as the skill tool does."""
        if ok and (names := self.skills_in(str(path))):
            self.load(names[0])
        else:
            self.tool(tool, given, result, ok=ok)

    def reply(self, usage: Usage, model: str = "") -> None:
        """One model call."""
        if not usage.input:
            usage = Usage(input=self.estimate, output=usage.output, estimated=True)
        self.used.append(usage)
        catalogue = min(usage.input, self.session.record.catalogue_size)
        shares = Usage(catalogue=catalogue, body=min(usage.input - catalogue, self.session.record.body_size))
        self.session.record.note("reply", name=model, usage=usage + shares)

    def end_step(self) -> bool:
        """Record the step's actions, and say whether it had any."""
        session, acted = self.session, bool(self._waiting)
        for action in self._waiting:
            action()
        self._waiting.clear()
        self.steps += acted
        self.stopped |= any(map(session.ends_trial, session.skills.loaded))
        if self.steps >= session.settings.max_turns and not self.stopped:
            self.stopped = True
            session.answer("", whole=False)
        return acted

    def fail(self, status: int, message: str, *, final: bool = True) -> None:
        """An error from the host's server. Unless it is `final` the host will retry, which mends only some."""
        said = self.last_error = mask_error(message).rstrip(".")
        kind = classify(status or 400, message.encode(), {}, "").kind
        if kind == "quota" or _USED_UP.search(message):
            raise Halt(f"{self.host} has used up its quota ({said}). Top it up, or wait for it to reset.")
        if kind == "key":
            raise InputError(
                f"the server refused the key of {self.host} ({said}). Set {self._key_name} to a valid one."
            )
        if kind == "too long" and final:
            self.session.record.note("too long", text=said)
            self.stopped = True
        elif final:
            raise TrialError(f"{self.host} failed: {said}.")
