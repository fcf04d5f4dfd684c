"""The user's own router, named as `module:callable`."""

import asyncio
import inspect
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import redirect_stdout
from functools import partial
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from operator import attrgetter
from pathlib import Path
from threading import Thread
from types import ModuleType
from typing import Any

from evalkit._util.errors import InputError, TrialError
from evalkit._util.secrets import hide_live, mask_error
from evalkit.agent.session import Router, Session
from evalkit.core.usage import Usage
from evalkit.routers.parts import Parts
from evalkit.routers.registry import name_of

_imported: set[str] = set()
"""The modules of the project's folder that an earlier router in this process brought in."""


def build(parts: Parts) -> Router:
    name = name_of(parts.settings)
    module, _, attribute = name.partition(":")
    try:
        with redirect_stdout(sys.stderr):
            function = attrgetter(attribute)(_import_afresh(module, parts.code_root))
        inspect.signature(function).bind("query", "library")
    except Exception as error:
        raise InputError(
            f"cannot use the router {name!r} ({type(error).__name__}: {mask_error(str(error))}). It must be a "
            "function of (query, library) in a module that is installed or lies in the project's folder."
        ) from None
    return partial(_route, function)


def _import_afresh(module: str, root: Path) -> ModuleType:
    """The project's code as it is on disk now, though this process may have run an earlier version of it."""
    package = module.partition(".")[0]
    invalidate_caches()
    in_project = PathFinder.find_spec(package, [str(root)]) is not None
    for name in list(sys.modules):
        if name in _imported or (in_project and name.partition(".")[0] == package):
            del sys.modules[name]
    _imported.clear()
    sys.path[:] = [str(root), *(folder for folder in sys.path if folder != str(root))]
    earlier, writes_no_bytecode = set(sys.modules), sys.dont_write_bytecode
    # Python takes bytecode for current if the source has the same size and was saved in the same second.
    sys.dont_write_bytecode = True
    try:
        return import_module(module)
    finally:
        sys.dont_write_bytecode = writes_no_bytecode
        _imported.update(name for name in sys.modules.keys() - earlier if _is_projects(sys.modules[name], root))


def _is_projects(module: ModuleType, root: Path) -> bool:
    path = Path(getattr(module, "__file__", None) or "/")
    return path.is_relative_to(root) and "site-packages" not in path.parts and path.suffix == ".py"


async def _route(function: Callable[..., Any], session: Session) -> None:
    session.record.offer("\n".join(session.library.names))
    call = partial(function, session.opening()[-1].text, session.library)
    try:
        async with asyncio.timeout(session.settings.timeout):
            answer = call() if inspect.iscoroutinefunction(function) else await _in_thread(call)
            if inspect.isawaitable(answer):
                answer = await answer
    except TimeoutError:
        raise TrialError(f"the router gave no answer in {session.settings.timeout:g} s. Raise --timeout.") from None
    except (Exception, SystemExit) as error:
        raise TrialError(f"the router raised {type(error).__name__}: {mask_error(str(error))}") from None
    record_answer(session, answer)


def _in_thread(call: Callable[[], Any]) -> "asyncio.Future[Any]":
    """A daemon thread, because a pool's would keep the process alive behind a router that hangs."""
    future: Future[Any] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except (Exception, SystemExit) as error:
                future.set_exception(error if isinstance(error, Exception) else RuntimeError(repr(error)))

    Thread(target=work, daemon=True).start()
    return asyncio.wrap_future(future)


def record_answer(session: Session, answer: Any) -> None:
    """Record None, a name, a list of names, or a mapping with `skills` and perhaps `output` and token counts."""
    given = answer if isinstance(answer, Mapping) else {"skills": answer}
    skills = given.get("skills", 0)
    picks = [] if skills is None else skills if isinstance(skills, list | tuple) else [skills]
    names = [getattr(pick, "name", pick) for pick in picks]
    tokens = [given.get(key, 0) for key in ("input_tokens", "output_tokens")]
    if not (all(isinstance(name, str) for name in names) and all(isinstance(count, int) for count in tokens)):
        raise TrialError(
            f"the router returned {mask_error(repr(answer), 80)}. Return None, a skill's name, a list of names, "
            'or {"skills": [...], "output": "..."}.'
        )
    if any(tokens):
        session.record.note("reply", usage=Usage(input=tokens[0], output=tokens[1]))
    for name in filter(None, names):
        session.skills.load(name)
    if isinstance(given.get("arguments"), dict) and session.skills.actor:
        session.skills.start(session.skills.actor, given["arguments"])
    if given.get("output") is not None:
        session.record.trace.depth = "answer"
        session.answer(hide_live(str(given["output"])))
