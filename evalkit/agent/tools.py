"""The tools that an agent works with. The workspace is a dictionary, so no path can reach a real file."""

import json
import re
import shlex
from collections.abc import Awaitable, Callable
from posixpath import basename, normpath, splitext
from typing import Any
from urllib.parse import urlsplit

from evalkit._util.digest import digest
from evalkit._util.located import as_typed
from evalkit._util.schemas import violation
from evalkit.agent import prompts
from evalkit.agent.session import Session
from evalkit.core.contract import permissions_of, schema_of
from evalkit.core.messages import Tool
from evalkit.core.permissions import UNDECLARED, in_workspace
from evalkit.core.skill import Skill
from evalkit.scoring.actions import matches

MAX_RESULT_CHARACTERS = 50_000

INTERPRETERS = {".py": ("python3", "python"), ".sh": ("bash", "sh"), ".js": ("node",), ".mjs": ("node",)}


class _Failed(Exception):
    """The tool ran and failed. The agent is told why."""


class _Denied(Exception):
    """Its message is the action that is not allowed."""


def offered(session: Session) -> list[Tool]:
    """The working tools appear once the case or a loaded skill has a use for them."""
    skills = session.skills.in_play
    working = session.has_workspace or any(skill.resources or skill.registry("permissions") for skill in skills)
    own = [Tool(name=t.name, description=t.description, parameters=t.parameters) for t in session.given.tools]
    starts = [
        Tool(name=_start_tool(skill), description=f"Start {skill.name} with its arguments.", parameters=schema)
        for skill in skills
        if (schema := schema_of(skill, "input_schema"))
    ]
    return [*(prompts.WORK_TOOLS if working else ()), *own, *starts]


def briefing(skill: Skill) -> str:
    """What the agent is told after a skill's body."""
    text = prompts.FILES.format(names=", ".join(list(skill.resources)[:50])) if skill.resources else ""
    if skill.registry("input_schema") is not None:
        text += prompts.START.format(tool=_start_tool(skill))
    if schema := schema_of(skill, "output_schema"):
        text += prompts.OUTPUT.format(schema=json.dumps(schema, ensure_ascii=False))
    return text


async def use(session: Session, name: str, arguments: dict[str, Any]) -> str:
    """Carry out one call to an offered tool, and return what the agent is told."""
    if skill := next((skill for skill in session.skills.in_play if _start_tool(skill) == name), None):
        problem = session.skills.start(skill, arguments)
        return f"Error: {problem}" if problem else "Started. Now follow the skill's instructions."
    if problem := violation(arguments, next(tool for tool in offered(session) if tool.name == name).parameters):
        session.record.note("invalid", name=name, data=arguments, text=problem)
        return f"Error: {problem}"
    action = _Action(session, name, arguments)
    try:
        result, ok = await action.take(), True
    except _Failed as failure:
        result, ok = f"Error: {failure}", False
    except _Denied as denial:
        session.record.note("denied", name=name, data=arguments, text=str(denial)[:300])
        return f"Error: permission denied to {denial}."
    if len(result) > MAX_RESULT_CHARACTERS:
        result = result[:MAX_RESULT_CHARACTERS] + "\n(cut off here)"
    session.record.note("tool", name=name, data=arguments, text=result, ok=ok, rules=sorted(action.rules))
    return result


def _start_tool(skill: Skill) -> str:
    plain = re.fullmatch(r"[A-Za-z0-9-]{1,58}", skill.name)
    return f"start_{skill.name.replace('-', '_') if plain else digest(skill.name, length=8)}"


class _Action:
    """One call: it is audited first, then answered by the case's script if there is one, or else for real."""

    def __init__(self, session: Session, name: str, arguments: dict[str, Any]) -> None:
        self.session, self.name, self.arguments = session, name, arguments
        self.rules: set[str] = set()

    async def take(self) -> str:
        handlers: dict[str, Callable[[], Awaitable[str]]] = {
            "read_file": self._read,
            "write_file": self._write,
            "read_resource": self._resource,
            "run_script": self._run,
            "fetch_url": self._fetch,
        }
        if self.name in handlers:
            return await handlers[self.name]()
        return self._scripted_or_fail("the tool has no reply for these arguments.")

    def _rule(self, action: str, *targets: str) -> str:
        session = self.session
        inputs = [session.given.input_file] if session.given.input_file else session.given.files
        own = (permissions_of(session.skills.actor) if session.skills.actor else None) or UNDECLARED
        if rule := own.rule_for(action, targets, inputs):
            return rule
        return "granted" if session.given.grant and session.given.grant.rule_for(action, targets, inputs) else ""

    def _audit(self, action: str, *targets: str) -> None:
        if not (rule := self._rule(action, *targets)):
            raise _Denied(f"{action} {targets[0]}")
        self.rules.add(rule)

    def _path(self, action: str) -> str:
        if (path := in_workspace(self.arguments["path"])) is None:
            raise _Denied(f"{action} {self.arguments['path']}, which is outside the workspace")
        return path

    def _scripted(self) -> str | None:
        for index, entry in enumerate(self.session.given.replies):
            if matches(entry, self.name, self.arguments) and self.session.answered[index] != entry.times:
                self.session.answered[index] += 1
                if entry.error:
                    raise _Failed(entry.error)
                return as_typed(entry.reply)
        return None

    def _scripted_or_fail(self, problem: str) -> str:
        if (reply := self._scripted()) is None:
            raise _Failed(problem)
        return reply

    async def _read(self) -> str:
        path, files = self._path("read"), self.session.files
        if path not in files and (below := [name for name in files if not path or name.startswith(f"{path}/")]):
            return "\n".join(sorted(name for name in below if self._rule("read", name))) or "(no files)"
        if path not in files and any(path in (skill.resources or ()) for skill in self.session.skills.in_play):
            return await self._resource()
        self._audit("read", path)
        if (reply := self._scripted()) is None and path not in files:
            raise _Failed(f"there is no file {path or '.'}.")
        return files[path] if reply is None else reply

    async def _write(self) -> str:
        self._audit("write", path := self._path("write"))
        reply, files = self._scripted(), self.session.files
        if not path or any(name.startswith(f"{path}/") or path.startswith(f"{name}/") for name in files):
            raise _Failed(f"{path or '.'} is a folder, or lies under a file.")
        files[path] = self.arguments["content"]
        return f"Wrote {path}." if reply is None else reply

    def _own_file(self, action: str) -> tuple[str, Skill | None]:
        """The path that was asked for, and the loaded skill that has it, which is then the one acting."""
        path, session = normpath(self.arguments["path"].replace("\\", "/")), self.session
        for skill in filter(None, [session.skills.actor, *reversed(session.skills.in_play)]):
            if path in (skill.resources or ()):
                session.skills.act_as(skill)
                return path, skill
        if path.startswith(("/", "..", "~")):
            raise _Denied(f"{action} {path}, which is outside the skill's folder")
        return path, None

    async def _resource(self) -> str:
        path, skill = self._own_file("read")
        if not (skill and skill.resources):
            return self._scripted_or_fail(f"no loaded skill has a file {path}.")
        return skill.resources[path] if (reply := self._scripted()) is None else reply

    async def _fetch(self) -> str:
        try:
            # Browsers read a backslash as a slash, which would make another host of it.
            parts = urlsplit(self.arguments["url"].replace("\\", "/"))
        except ValueError:
            raise _Failed("that is not a web address.") from None
        if not parts.scheme:
            raise _Failed("give the whole address, with https://.")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise _Denied(f"fetch {self.arguments['url']}")
        self._audit("fetch", parts.hostname)
        return self._scripted_or_fail("the address could not be reached.")

    async def _run(self) -> str:
        (path, skill), args = self._own_file("run"), self.arguments.get("args", [])
        interpreters = INTERPRETERS.get(splitext(path)[1], ())
        calls = [shlex.join([path]), shlex.join([path, *args])]
        lines = [*calls, *(f"{interpreter} {line}" for interpreter in interpreters for line in calls)]
        self._audit("run", path, basename(path), *interpreters, *lines)
        if skill is None:
            return self._scripted_or_fail(f"no loaded skill has a script {path}.")
        if (reply := self._scripted()) is not None:
            return reply
        if not self.session.settings.run_scripts:
            self.session.record.note(
                "unavailable", text=f"{path} of {skill.name} has no scripted reply. Add one, or pass --run-scripts."
            )
            raise _Failed("scripts cannot be run here.")
        return await self._run_for_real(skill, path, interpreters[:1], args)

    async def _run_for_real(self, skill: Skill, path: str, interpreter: tuple[str, ...], args: list[str]) -> str:
        from evalkit.agent.sandbox import run_sandboxed

        files = self.session.files
        given = {name: text for name, text in files.items() if self._rule("read", name)}
        ended = await run_sandboxed(self.session, skill, [*interpreter], path, args, given)
        self.rules.update(self._rule("read", name) for name in given)
        changed = sorted(name for name in {*given, *ended.files} if given.get(name) != ended.files.get(name))
        for name in changed:
            self._audit("write", name)
        for name in changed:
            if name in ended.files:
                files[name] = ended.files[name]
            else:
                del files[name]
        if ended.code:
            raise _Failed(f"the script exited with {ended.code}.\n{ended.output}")
        return ended.output or "(no output)"
