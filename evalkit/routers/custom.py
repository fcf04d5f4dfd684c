"""The user's own router, named as `module:callable`."""

import asyncio
import inspect
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import redirect_stdout
from functools import partial
from importlib import import_module
from operator import attrgetter
from threading import Thread
from typing import Any

from evalkit._util.errors import InputError, TrialError
from evalkit.agent.session import Trial
from evalkit.core.messages import Usage
from evalkit.routers import Parts, Router


def build(parts: Parts) -> Router:
    name = parts.settings.router_name
    module, _, attribute = name.partition(":")
    if str(parts.code_root) not in sys.path:
        sys.path.insert(0, str(parts.code_root))
    try:
        with redirect_stdout(sys.stderr):
            function = attrgetter(attribute)(import_module(module))
        inspect.signature(function).bind("query", "library")
    except Exception as error:
        raise InputError(
            f"cannot use the router {name!r} ({type(error).__name__}: {error}). It must be a function of "
            "(query, library) in a module that is installed or lies in the project's folder."
        ) from None
    return partial(_route, function)


async def _route(function: Callable[..., Any], trial: Trial) -> None:
    trial.offer("\n".join(trial.library.names))
    call = partial(function, trial.opening()[-1].text, trial.library)
    try:
        async with asyncio.timeout(trial.settings.timeout):
            answer = call() if inspect.iscoroutinefunction(function) else await _in_thread(call)
            if inspect.isawaitable(answer):
                answer = await answer
    except TimeoutError:
        raise TrialError(f"the router gave no answer in {trial.settings.timeout:g} s. Raise --timeout.") from None
    except (Exception, SystemExit) as error:
        raise TrialError(f"the router raised {type(error).__name__}: {error}") from None
    record_answer(trial, answer)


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


def record_answer(trial: Trial, answer: Any) -> None:
    """Record None, a name, a list of names, or a mapping with `skills` and perhaps `output` and token counts."""
    given = answer if isinstance(answer, Mapping) else {"skills": answer}
    skills = given.get("skills", 0)
    picks = [] if skills is None else skills if isinstance(skills, list | tuple) else [skills]
    names = [getattr(pick, "name", pick) for pick in picks]
    tokens = [given.get(key, 0) for key in ("input_tokens", "output_tokens")]
    if not (all(isinstance(name, str) for name in names) and all(isinstance(count, int) for count in tokens)):
        raise TrialError(
            f"the router returned {repr(answer)[:80]}. Return None, a skill's name, a list of names, "
            'or {"skills": [...], "output": "..."}.'
        )
    if any(tokens):
        trial.note("reply", usage=Usage(input=tokens[0], output=tokens[1]))
    for name in filter(None, names):
        trial.load(name)
    if isinstance(given.get("arguments"), dict) and trial.actor:
        trial.start(trial.actor, given["arguments"])
    if given.get("output") is not None:
        trial.trace.depth = "answer"
        trial.answer(str(given["output"]))
