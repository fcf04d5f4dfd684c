"""The pytest entry point. pytest loads it on every run, so it imports nothing until skills are asked for."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from evalkit.core.routed import Routed
    from evalkit.pytest.fixture import Routings


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("evalkit", "skill routing (pytest -m skills)")
    group.addoption("--skills-path", metavar="DIR", help="the project's folder (default: the nearest with a config)")
    group.addoption("--skills-profile", metavar="NAME", help="a profile of the config")
    group.addoption("--skills-model", metavar="NAME", help="the model to call")
    group.addoption("--skills-base-url", metavar="URL", help="an OpenAI-compatible endpoint")
    group.addoption("--skills-router", metavar="NAME", help="a built-in router, or module:callable")
    group.addoption("--skills-concurrency", metavar="N", type=int, help="trials at a time")
    group.addoption("--skills-effort", metavar="LEVEL", help="lean, standard or thorough")
    group.addoption("--skills-out", metavar="DIR", help="where report.html goes (default: reports/latest)")
    group.addoption("--skills-offline", action="store_true", default=None, help="answer from the recording alone")
    group.addoption("--skills-no-cache", action="store_true", help="reuse no earlier reply or result")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "skills: a case of an evalkit suite; `pytest -m skills` runs them")
    marked = bool(re.search(r"(?<!not )\bskills\b", config.getoption("markexpr") or ""))
    named = any(re.search(r"\.(ya?ml|jsonl?|csv)(::|$)", argument) for argument in config.args)
    if marked or named:
        from evalkit.pytest.session import SkillsSession

        config.pluginmanager.register(SkillsSession(config, marked), "evalkit-session")


@pytest.fixture(scope="session")
def _evalkit_routings(pytestconfig: pytest.Config) -> Iterator[Routings]:
    from evalkit.pytest.fixture import Routings

    with closing(Routings(pytestconfig)) as routings:
        yield routings


@pytest.fixture
def evalkit_route(_evalkit_routings: Routings, request: pytest.FixtureRequest) -> Callable[..., Routed]:
    """`evalkit_route(query, full=False, profile=None)`: the skills that this project's router loads for a query."""
    return partial(_evalkit_routings.ask, request.path)
