"""Tell from an agent's tool calls which skills it loaded, which it started, and what else it did."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec

from evalkit._util.located import as_typed
from evalkit._util.secrets import mask
from evalkit.agent.session import Session
from evalkit.core.permissions import in_workspace
from evalkit.core.skill import Library, Skill
from evalkit.routers.hosts.listing import folder_of
from evalkit.routers.own.chat import ChatMessage, Function, Json
from evalkit.scoring.actions import matches

_KEPT_CHARACTERS = 4000
_LOADS = re.compile(r"skills?|(load|use|read|get|activate|invoke)_?skill(_?instructions)?", re.IGNORECASE)
_NAME_KEYS = ("name", "skill", "skill_name", "skillName")
_READS = re.compile(r"(read|view|open|cat)(_?text)?(_?files?)?|file_?read", re.IGNORECASE)
_SKILL_FILE = re.compile(r"(?<![^\s/'\"=])([^\s/'\"=]++)/++SKILL\.md(?!\.?\w)")


def record_call(session: Session, function: Function, result: ChatMessage | None) -> None:
    """A call with no result counts as made: the model chose it, and the agent stopped there."""
    record, tool = session.record, function.name[:200]
    try:
        arguments = msgspec.json.decode(function.written.strip() or "{}", type=dict)
    except msgspec.DecodeError, RecursionError:
        _invalid(session, tool, "its arguments are not a JSON object")
        return
    if not (_only_loads(session, tool, arguments, result) or _only_starts(session, tool, arguments)):
        text = mask(result.text[: 2 * _KEPT_CHARACTERS])[:_KEPT_CHARACTERS] if result else ""
        record.note("tool", name=tool, data=arguments, text=text, ok=not (result and result.failed))
        _compare_with_the_script(session, tool, arguments, result)


def load(session: Session, name: str) -> None:
    session.skills.load(name, shown=session.runs_to_the_end)


def _compare_with_the_script(session: Session, tool: str, arguments: Json, result: ChatMessage | None) -> None:
    """The agent's own tool has answered. Unless it said what the case scripts, the case's task was not the one set."""
    if entry := next((each for each in session.given.replies if matches(each, tool, arguments)), None):
        scripted = entry.error or as_typed(entry.reply)
        if result and scripted not in result.text:
            session.record.note("unavailable", text=f"your own agent's {tool} did not give the case's scripted reply")


def _invalid(session: Session, tool: str, problem: str) -> None:
    session.record.note("invalid", name="load_skill" if _LOADS.fullmatch(tool) else tool, text=problem)


def _only_loads(session: Session, tool: str, arguments: Json, result: ChatMessage | None) -> bool:
    """Record the call's loads, and say whether that is all it does. A shell command may do more."""
    if _LOADS.fullmatch(tool):
        return _by_name(session, tool, arguments, result)
    reads = bool(_READS.fullmatch(tool))
    named = list(_named_by_path(session, arguments))
    loaded = [skill for skill in named if _shows(result, skill) or (reads and not (result and result.failed))]
    for skill in loaded:
        load(session, skill.name)
    return reads and bool(loaded) and all(_SKILL_FILE.search(path) for path in _paths(arguments))


def _by_name(session: Session, tool: str, arguments: Json, result: ChatMessage | None) -> bool:
    texts = [value for value in arguments.values() if isinstance(value, str)]
    name = next((arguments[key] for key in _NAME_KEYS if key in arguments), texts[0] if len(texts) == 1 else None)
    if not (isinstance(name, str) and (name := name.strip())):
        _invalid(session, tool, "its arguments give no name")
        return True
    skill = session.library.get(session.library.aliases.get(name, name))
    if skill and result and result.failed and not _shows(result, skill):
        return False
    load(session, name)
    if skill and isinstance(arguments.get("arguments"), dict):
        session.skills.start(skill, arguments["arguments"])
    return True


def _only_starts(session: Session, tool: str, arguments: Json) -> bool:
    """Record the arguments of a loaded skill. A tool of the skill's own name is the agent's, so it is a call too."""
    for skill in session.skills.in_play:
        name = skill.name.replace("-", "_")
        if tool.replace("-", "_") in (name, f"start_{name}"):
            session.skills.start(skill, arguments)
            return tool.replace("-", "_") != name
    return False


def _named_by_path(session: Session, arguments: Json) -> Iterator[Skill]:
    """The skills whose SKILL.md the arguments name. One that is among the case's files is only a document."""
    for path in _paths(arguments):
        if in_workspace(path.removeprefix("/")) not in session.given.files and in_workspace(path) not in session.files:
            yield from filter(None, map(_by_folder(session.library).get, _SKILL_FILE.findall(path)))


def _paths(arguments: Json) -> list[str]:
    values: list[Any] = [item for value in arguments.values() for item in (value if type(value) is list else [value])]
    return [text for value in values if isinstance(value, str) and re.search("[/.]", text := value.replace("\\", "/"))]


@lru_cache(maxsize=8)
def _by_folder(library: Library) -> dict[str, Skill]:
    """An agent may keep a skill under its name, or in the folder that the project has it in."""
    in_project = {skill.file.split("/")[-2]: skill for skill in library if "/" in skill.file}
    return in_project | {folder: skill for skill in library for folder in (skill.name, folder_of(skill.name))}


def _shows(result: ChatMessage | None, skill: Skill) -> bool:
    """Whether the model got to see the start of the skill's instructions."""
    start = (skill.body.strip() or skill.description).partition("\n")[0].strip()[:60]
    return bool(result and start and start in result.text)
