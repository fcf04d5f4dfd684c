"""The `command` router: any program that reads a request as JSON and prints its picks or its messages as JSON."""

import os
import shutil
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import msgspec

from evalkit._util.errors import InputError, TrialError
from evalkit._util.secrets import hide_live, mask_error
from evalkit.agent.session import Router, Session
from evalkit.core.skill import Library
from evalkit.routers.hosts.process import running
from evalkit.routers.own.folder import Folders
from evalkit.routers.own.turn import OwnRouter
from evalkit.routers.parts import Parts
from evalkit.routers.registry import FOLDER

FORMAT = 1

_SKILL_FIELDS = ("name", "description", "when_to_use", "when_not_to_use", "version", "tags", "meta", "body")


def build(parts: Parts) -> Router:
    if not parts.settings.command:
        raise InputError('the command router needs a program. Set `command = ["node", "route.js"]` in evalkit.toml.')
    program, *arguments = parts.settings.command
    found = shutil.which(str(parts.code_root / program) if "/" in program or os.sep in program else program)
    if not found:
        raise InputError(
            f"`command` starts with {program!r}, which is no program on PATH or in the project's folder. "
            "Give each word as its own item, and write a file of the project as ./NAME."
        )
    command = [str(Path(found).absolute()), *arguments]
    return OwnRouter(parts, partial(_ask, command, parts.code_root, Folders(parts.settings.concurrency)))


async def _ask(command: list[str], root: Path, folders: Folders, session: Session) -> Any:
    words = [word.replace(FOLDER, str(folders.of(session))) if FOLDER in word else word for word in command]
    async with running(words, _request(session), root, os.environ) as it:
        printed = "".join([line async for line in it.lines()])
        if await it.code():
            raise TrialError(f"the command {await it.ending()}")
    return _answer(hide_live(printed))


def _request(session: Session) -> bytes:
    request = {
        "format": FORMAT,
        "query": session.given.message,
        "messages": session.transcript,
        "loaded": list(session.skills.loaded),
        "files": session.files,
        "trial": session.trial,
        "model": session.settings.model,
        "skills": _skills(session.library),
    }
    return msgspec.json.encode(request) + b"\n"


@lru_cache(maxsize=4)
def _skills(library: Library) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode([{key: getattr(skill, key) for key in _SKILL_FIELDS} for skill in library]))


def _answer(printed: str) -> Any:
    try:
        return msgspec.json.decode(printed)
    except msgspec.DecodeError, RecursionError:
        seen = repr(mask_error(printed, 80)) if printed.strip() else "nothing"
        remedy = 'Print one JSON value, such as {"skills": ["NAME"]}, and send logs to standard error.'
        raise TrialError(f"the command printed {seen}. {remedy}") from None
