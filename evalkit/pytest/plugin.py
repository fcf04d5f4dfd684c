"""The pytest entry point. pytest loads it on every run, so it imports nothing until skills are asked for."""

import re

import pytest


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
