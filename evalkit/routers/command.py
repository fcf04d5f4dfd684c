"""The `command` router: any program that reads a request as JSON and prints its picks as JSON."""

import asyncio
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
from evalkit.routers.custom import record_answer
from evalkit.routers.hosts.process import running
from evalkit.routers.parts import Parts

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
    return partial(_route, [str(Path(found).absolute()), *arguments], parts.code_root)


async def _route(command: list[str], folder: Path, session: Session) -> None:
    session.record.offer("\n".join(session.library.names))
    session.history += session.opening()
    try:
        async with (
            asyncio.timeout(session.settings.timeout),
            running(command, _request(session), folder, os.environ) as it,
        ):
            printed = "".join([line async for line in it.lines()])
            if await it.code():
                raise TrialError(f"the command {await it.ending()}")
    except TimeoutError:
        raise TrialError(f"the command gave no answer in {session.settings.timeout:g} s. Raise --timeout.") from None
    record_answer(session, _answer(hide_live(printed)))


def _request(session: Session) -> bytes:
    request = {
        "format": FORMAT,
        "query": session.given.message,
        "messages": [{"role": message.role, "content": message.text} for message in session.history],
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
        answer = msgspec.json.decode(printed)
    except (msgspec.DecodeError, RecursionError):
        seen = repr(mask_error(printed, 80)) if printed.strip() else "nothing"
        remedy = 'Print one JSON value, such as {"skills": ["NAME"]}, and send logs to standard error.'
        raise TrialError(f"the command printed {seen}. {remedy}") from None
    if isinstance(answer, dict) and answer.get("error"):
        raise TrialError(f"the command reported: {mask_error(str(answer['error']))}")
    return answer
