"""Put a query to a project's own router, with no case: `evalkit.route`, the pytest fixture and `evalkit route`."""

import asyncio
from collections.abc import Coroutine, Sequence
from contextlib import AsyncExitStack, closing
from functools import cache, cached_property
from pathlib import Path
from threading import Lock, Thread
from typing import Any

from evalkit._util.errors import InputError, TrialError
from evalkit.core.case import Case, Turn
from evalkit.core.results import Job
from evalkit.core.routed import Routed
from evalkit.core.skill import Library
from evalkit.project.skills.resources import with_resources
from evalkit.workflows.opening import Project, open_project
from evalkit.workflows.options import Options
from evalkit.workflows.sampling import running


def route(
    query: str | Sequence[str],
    path: str | Path = ".",
    *,
    profile: str | None = None,
    cache: bool = True,
    **settings: Any,
) -> Routed:
    """The skills that the project's router loads for a query, or for several in one conversation."""
    with closing(Routing(open_project(path, profile, settings), cache=cache)) as routing:
        return routing.ask(query)


class Routing:
    """A started router, with one budget for all that it is asked until it is closed."""

    def __init__(self, project: Project, *, cache: bool = True) -> None:
        self._project, self._stack = project, AsyncExitStack()
        self._runner = _wait(self._stack.enter_async_context(running(project, Options(cache=cache))))

    def ask(self, query: str | Sequence[str], *, full: bool = False) -> Routed:
        """It raises rather than return "no skill" for a trial that could not be measured."""
        queries = [query] if isinstance(query, str) else query
        if not (isinstance(queries, list | tuple) and queries and all(isinstance(each, str) for each in queries)):
            raise InputError("the query must be a text, or a list of the user's messages as texts.")
        first, *later = (text.encode(errors="replace").decode() for text in queries)
        case = Case(id="route", query=first, turns=[Turn(query=text) for text in later], full=full)
        library = self._project.library if case.routing_only else self._library_for_tasks
        [result] = _wait(self._runner.run("Routing", [Job(library, case, 0, fresh=False)]))
        if result.outcome.error:
            raise TrialError(result.outcome.error)
        if not result.trace.of("load") and (broken := result.trace.of("invalid")):
            raise TrialError(f"the model made a broken call to {broken[0].name}: {broken[0].text}.")
        return Routed(result.trace, self._project.router.identity)

    def close(self) -> None:
        _wait(self._stack.aclose())

    @cached_property
    def _library_for_tasks(self) -> Library:
        """The project reads the files beside its skills only if one of its own cases needs them."""
        project = self._project
        needed = project.router.noisy and project.router.needs_resources(any_task=True)
        return with_resources(project.library, project.tree) if needed else project.library


_starting = Lock()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One for the whole process, as a framework's shared HTTP client is bound to the first that it meets."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _wait[T](work: Coroutine[Any, Any, T]) -> T:
    with _starting:  # threads that come at once would each make a loop
        loop = _loop()
    future = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        return future.result()
    finally:
        future.cancel()  # after Ctrl-C
