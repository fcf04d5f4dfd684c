"""Open a project however broken it is, apply the rules, and give each finding its severity."""

import glob
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import msgspec

from evalkit._util.errors import InputError, suggest
from evalkit._util.secrets import mask
from evalkit.config.lint import Lint, Severity, SkillLint
from evalkit.config.settings import Config
from evalkit.project.contents import project_root
from evalkit.project.skills.discover import read_skills, select
from evalkit.project.tree import Tree, walk
from evalkit.routers.hosts.rules import rules_of
from evalkit.routers.registry import PROXY, host_meant
from evalkit.tools.lint import hosts
from evalkit.tools.lint.rules import RULES
from evalkit.tools.lint.source import Subject, folder_name, raw_text
from evalkit.workflows.opening import Project, open_project

SEVERITIES: tuple[Severity, ...] = get_args(Severity)

# Each one costs a reading of the project, since the loader stops at the first.
_MOST_BROKEN_SUITES = 10


class Finding(msgspec.Struct, frozen=True):
    file: str
    line: int
    rule: str
    severity: Severity
    message: str
    fix: str
    skill: str


@dataclass
class Linted:
    findings: list[Finding]
    """The most severe first, then by rule and place."""
    skills: int
    cases: int
    remarks: list[str]
    """What could not be checked."""


def lint(path: str | Path, profile: str | None = None, only: Sequence[str] = (), host: str | None = None) -> Linted:
    """Check one profile, or else every skill that any profile has. `only` names the rules to apply."""
    config = Config(project_root(path))
    for rule in only:
        if rule not in RULES:
            raise InputError(f"no rule is called {rule!r}. {suggest(rule, RULES)}")
    if host:
        rules_of(host)
    profiles = [profile] if profile else _distinct_profiles(config)
    subjects = [_open(path, config, name, host or host_meant(config.settings(name, {}))) for name in profiles]
    names = {name for subject in subjects for name in subject.names}
    findings: dict[Finding, None] = {}
    checked: set[str] = set()
    for subject in subjects:
        subject.names = names
        _check_settings(subject.project.settings.lint, names, subject.project.tree, config.file)
        # What a host does to a skill depends on the rest of the profile, so each profile has its own say.
        found = _apply(subject, only)
        findings |= dict.fromkeys(f for f in found if f.file not in checked or f.rule.startswith("host-"))
        checked |= {skill.file for skill in subject.project.library}
    place = {rule: index for index, rule in enumerate(RULES)}
    ordered = sorted(findings, key=lambda f: (SEVERITIES.index(f.severity), place[f.rule], f.file, f.line))
    cases = {case.id for subject in subjects for case in subject.project.cases}
    broken = max(len(subject.broken_suites) for subject in subjects)
    remarks = ["Coverage is not checked until every suite can be read."] if broken else []
    if broken == _MOST_BROKEN_SUITES:
        remarks.append(f"Only the first {broken} broken suites are listed.")
    remarks += dict.fromkeys(remark for subject in subjects for remark in hosts.remarks(subject))
    return Linted(ordered, len(checked), len(cases), remarks)


def _distinct_profiles(config: Config) -> list[str]:
    """Profiles that differ only in their model, or in a router that is no host, have the same findings."""
    chosen: dict[str, str] = {}
    for name in config.profiles:
        settings = config.settings(name, {})
        read = settings.skills, settings.only, settings.permission_level, settings.suites, settings.exclude
        chosen.setdefault(repr((read, host_meant(settings), settings.hosts)), name)
    return list(chosen.values())


def _apply(subject: Subject, only: Collection[str]) -> Iterator[Finding]:
    settings = subject.project.settings.lint
    for rule in only or RULES:
        usual: Literal["off", Severity] = RULES[rule].severity if RULES[rule].by_default or only else "off"
        overall = _severity(rule, settings) or usual
        own = {name: given for name, table in settings.skills.items() if (given := _severity(rule, table, overall))}
        for file, line, message, fix, skill in RULES[rule].check(subject) if own or overall != "off" else ():
            if (severity := own.get(skill, overall)) != "off":
                yield Finding(mask(file), max(line, 1), rule, severity, mask(message), mask(fix), mask(skill))


def _severity(rule: str, table: SkillLint, inherited: str = "off") -> Literal["off", Severity] | None:
    """What one table of the config says. To list the `kinds` that you want is to ask for their rule."""
    asked_for = rule == "missing-kind" and table.kinds is not None and inherited == "off"
    return table.rules.get(rule, RULES[rule].severity if asked_for else None)


def _check_settings(settings: Lint, names: set[str], tree: Tree, file: str) -> None:
    rules = [rule for table in (settings, *settings.skills.values()) for rule in table.rules]
    for noun, given, known in (("rule", rules, RULES), ("skill", settings.skills, names)):
        for word in given:
            if word not in known:
                before, found, _ = raw_text(tree, file).partition(word)
                line = before.count("\n") + 1 if found else 0
                raise InputError(f"[lint] names {word!r}, which is no {noun}. {suggest(word, known)}", file, line)


def _open(path: str | Path, config: Config, profile: str, host: str) -> Subject:
    """A suite that stops the loader is set aside, so that the rest is still checked. No router is needed."""
    broken: dict[str, InputError] = {}
    bare = project = None
    while project is None:
        exclude = [*config.settings(profile, {}).exclude, *map(glob.escape, broken)]
        try:
            project = open_project(
                path, profile, {"exclude": exclude, "router": PROXY, "host": host or None}, mask_keys=False
            )
        except InputError as error:
            bare = bare or _without_cases(path, config, profile)
            if any(error.file == skill.file for skill in bare.broken):
                project = bare
            elif error.file not in bare.tree.data_files:
                raise
            elif error.file in broken or len(broken) == _MOST_BROKEN_SUITES:
                project = bare
            else:
                broken[error.file] = error
    files = [*project.tree.skill_files, *(error.file for error in project.broken)]
    names = {*project.library.names, *map(folder_name, files)} - {""}
    return Subject(project, names, list(broken.values()), host)


def _without_cases(path: str | Path, config: Config, profile: str) -> Project:
    root, settings = project_root(path), config.settings(profile, {})
    tree = walk(root, [*settings.skills, *settings.suites], settings.exclude, confined=False)
    found = read_skills(tree)
    library = select(found, settings.skills or ["."]).library
    return Project(tree, library, [], broken=found.broken, home=root, profile=profile, settings=settings, baseline=None)
