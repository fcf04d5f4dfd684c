"""Rules on secrets and permissions."""

import re
from collections.abc import Iterator
from functools import lru_cache
from posixpath import dirname, join
from typing import Any

from evalkit._util import secrets
from evalkit.core.skill import Skill
from evalkit.tools.lint.source import Problem, Source, Subject, folder_name, raw_text

_ANYTHING = re.compile(r"(?i)[*./\\: ]*\*[*./\\: ]*|all|any|true|0\.0\.0\.0/0|\w+://\*/?\*?|\*\.\w+")
_ANY_PATH = re.compile(r"(?i)(?:~|\$\{?HOME\}?|[a-z]:|/home|/Users)?(?:[*/\\]|\*\.\*)*|all|any|true")
_ANY_COMMAND = re.compile(r"(?:sudo|bash|sh|zsh|pwsh|powershell|eval|env)(?: -c)?[ :]*\**")
_TOOL = re.compile(r"([\w*-]++)(?:\(([^()]*+)\))?")
_SHELLS = ("bash", "shell", "powershell")


def certain_secrets(subject: Subject) -> Iterator[Problem]:
    for file, line, kind, skill in _secrets(subject)[True]:
        fix = "Revoke it, then read its replacement from an environment variable."
        yield Problem(file, line, f"holds a secret ({kind}).", fix, skill)


def possible_secrets(subject: Subject) -> Iterator[Problem]:
    for file, line, kind, skill in _secrets(subject)[False]:
        fix = "If it is real, revoke it. Write a placeholder such as <token>, or a variable."
        yield Problem(file, line, f"may hold a secret ({kind}).", fix, skill)


@lru_cache(maxsize=1)
def _secrets(subject: Subject) -> dict[bool, list[tuple[str, int, str, str]]]:
    found: dict[bool, list[tuple[str, int, str, str]]] = {True: [], False: []}
    for file, text, skill in _texts(subject):
        line, counted = 1, 0
        for secret in secrets.find(text):
            line, counted = line + text.count("\n", counted, secret.start), secret.start
            found[secret.certain].append((file, line, secret.kind, skill))
    return found


def _texts(subject: Subject) -> Iterator[tuple[str, str, str]]:
    """Skills, the files that ship with them, and suites: each as its path, text and skill."""
    project = subject.project
    others = {case.file: case.owner for case in project.cases}
    others |= {error.file: "" for error in subject.broken_suites}
    others |= {error.file: folder_name(error.file) for error in project.broken}
    for source in subject.sources:
        yield source.file, source.text, source.name
        for variant in source.skill.variants or [source.file]:
            files = [join(dirname(variant), file) for file in subject.bundles.of(source.skill.edited(file=variant))]
            others |= {file: source.name for file in (variant, *files) if file != source.file}
    yield from ((file, raw_text(project.tree, file), skill) for file, skill in others.items())


def blanket_permissions(source: Source, _: Subject) -> Iterator[Problem]:
    for keys, value in _leaves(source.skill.registry("permissions"), ()):
        area = keys[0] if keys else ""
        blanket = (_ANY_PATH if area == "filesystem" else _ANYTHING).fullmatch(value[:200])
        if "deny" not in keys and (blanket or (area == "commands" and _ANY_COMMAND.fullmatch(value))):
            message = f"{'.'.join(('permissions', *keys))} allows everything with {value!r}."
            yield source.problem(area or "permissions", message, "List only what the skill needs.")
    for tool, scope in _tools(source.skill):
        if tool in ("*", "all") or (tool.lower() in _SHELLS and _ANYTHING.fullmatch(scope[:200])):
            message = f"allowed-tools approves everything with {f'{tool}({scope})' if scope else tool!r}."
            yield source.problem("allowed_tools", message, "List what the skill needs, such as Bash(git diff:*).")


def unrestricted_shell(source: Source, _: Subject) -> Iterator[Problem]:
    if shells := [tool for tool, scope in _tools(source.skill) if tool.lower() in _SHELLS and not scope]:
        message = f"allowed-tools approves any command with {shells[0]!r}."
        yield source.problem("allowed_tools", message, "Name the commands, such as Bash(git diff:*).")


def _tools(skill: Skill) -> list[tuple[str, str]]:
    return [pair for _, text in _leaves(skill.registry("allowed_tools"), ()) for pair in _TOOL.findall(text)]


def _leaves(value: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    """Whatever its shape, since a wildcard in a malformed table is still meant as one."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, (*keys, key))
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, keys)
    elif value:
        yield keys, str(value).strip()
