"""The user's own router, named as `module:callable`."""

import asyncio
import inspect
import sys
from annotationlib import Format
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import redirect_stdout
from copy import deepcopy
from functools import partial
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from operator import attrgetter
from pathlib import Path
from threading import Thread
from types import ModuleType
from typing import Any

from evalkit._util.errors import InputError, TrialError
from evalkit._util.secrets import mask_error
from evalkit.agent.session import Router, Session
from evalkit.routers.own.folder import Folders
from evalkit.routers.own.turn import OwnRouter
from evalkit.routers.own_code import import_folders
from evalkit.routers.parts import Parts
from evalkit.routers.registry import name_of

_INPUTS = ("messages", "library", "folder", "query")

_imported: set[str] = set()
"""The modules of the project's folder that an earlier router in this process brought in."""


def build(parts: Parts) -> Router:
    name = name_of(parts.settings)
    module, _, attribute = name.partition(":")
    try:
        with redirect_stdout(sys.stderr):
            function = attrgetter(attribute)(_import_afresh(module, parts.code_root))
        wanted = _wanted(function)
    except Exception as error:
        raise InputError(
            f"cannot use the router {name!r} ({type(error).__name__}: {mask_error(str(error))}). It must be a "
            "function of (query, library), or of `messages` and any of `library`, `folder` and `query`, "
            "in a module that is installed or lies in the project's folder."
        ) from None
    return OwnRouter(parts, partial(_ask, function, wanted, Folders(parts.settings.concurrency)), bare_names=not wanted)


def _import_afresh(module: str, root: Path) -> ModuleType:
    """The project's code as it is on disk now, though this process may have run an earlier version of it."""
    package = module.partition(".")[0]
    invalidate_caches()
    # They go first, as an editable install would otherwise lead a check under --base to the pull request's code.
    folders = [str(folder) for folder in import_folders(root) if folder.is_dir()]
    in_project = PathFinder.find_spec(package, folders) is not None
    for name in list(sys.modules):
        if name in _imported or (in_project and name.partition(".")[0] == package):
            del sys.modules[name]
    _imported.clear()
    sys.path[:] = [*folders, *(folder for folder in sys.path if folder not in folders)]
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


def _wanted(function: Callable[..., Any]) -> list[str]:
    """What an agent asks for by name. It is empty for a plain function of (query, library)."""
    # A type that the user imports only for the type checker is not defined now.
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    if "messages" not in signature.parameters:
        signature.bind("query", "library")
        return []
    names = [name for name in signature.parameters if name in _INPUTS]
    signature.bind(**dict.fromkeys(names))
    return names


async def _ask(function: Callable[..., Any], wanted: list[str], folders: Folders, session: Session) -> Any:
    if wanted:
        inputs = {
            "messages": deepcopy(session.transcript),
            "library": session.library,
            "folder": folders.of(session) if "folder" in wanted else None,
            "query": session.given.message,
        }
        call = partial(function, **{name: inputs[name] for name in wanted})
    else:
        call = partial(function, session.given.message, session.library)
    try:
        answer = call() if inspect.iscoroutinefunction(function) else await _in_thread(call)
        return await answer if inspect.isawaitable(answer) else answer
    except (Exception, SystemExit) as error:
        raise TrialError(f"the router raised {type(error).__name__}: {mask_error(str(error))}") from None


def _in_thread(call: Callable[[], Any]) -> asyncio.Future[Any]:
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
