"""What the rules look at, and what they give back."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from posixpath import basename, dirname
from typing import Any, NamedTuple

from evalkit._util import secrets
from evalkit._util.errors import InputError
from evalkit.config.lint import DEFAULTS
from evalkit.core.skill import LISTED_FIELDS, Skill
from evalkit.project.skills.bundles import Bundles, has_folder
from evalkit.project.skills.discover import home_of, written_name
from evalkit.project.tree import Tree
from evalkit.retrieval.clauses import Clauses, split
from evalkit.retrieval.terms import normalised
from evalkit.tools.lint.body import Line, lines_of
from evalkit.tools.lint.mentions import Mention, mentions
from evalkit.workflows.opening import Project

_MOST_BYTES = 2 * 2**20


class Problem(NamedTuple):
    """A finding, before it has a rule id and a severity."""

    file: str
    line: int
    message: str
    fix: str
    skill: str = ""


def raw_text(tree: Tree, file: str) -> str:
    """A file as far as it is text, with any BOM. Unlike the loaders this never fails: broken files hold secrets too."""
    try:
        if not (path := tree.path(file)).is_file():
            return ""
        with path.open("rb") as stream:
            data = stream.read(min(path.stat().st_size, _MOST_BYTES))
    except OSError, InputError:
        return ""
    text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8", errors="replace")
    return "" if "\0" in text[:1000] else text.replace("\r\n", "\n").replace("\r", "\n")


class Source:
    """A skill beside the text of its file. Secrets are masked in `skill`, so no rule can quote a part of one."""

    def __init__(self, skill: Skill, text: str) -> None:
        self.name, self.file, self.text = skill.name, skill.file, text
        self.written_name = written_name(skill)
        self.folder = dirname(skill.file)
        self.is_markdown = has_folder(skill)
        # An instructions block is indented in a YAML file, so there the body is not a part of the text.
        start = text.rfind(skill.body) if skill.body and self.is_markdown else -1
        self.head = text[:start] if start >= 0 else text
        self.body_line = self.head.count("\n") + 1 if start >= 0 else self.line_of("instructions") + 1
        masked = {key: secrets.mask(getattr(skill, key)) for key in (*LISTED_FIELDS, "body")}
        self.skill = skill.edited(**masked)

    def line_of(self, key: str) -> int:
        """Of a frontmatter key, at the top level or else nested."""
        spelled = re.escape(key).replace("_", "[_-]")
        for indent in ("", r"[ \t]++"):
            if match := re.search(rf"""^{indent}["']?{spelled}["']?[ \t]*:""", self.head, re.MULTILINE):
                return self.head.count("\n", 0, match.start()) + 1
        return 1

    def problem(self, at: str | int, message: str, fix: str) -> Problem:
        """`at` is a frontmatter key or a line."""
        return Problem(self.file, self.line_of(at) if isinstance(at, str) else at, message, fix, self.name)

    @cached_property
    def clauses(self) -> Clauses:
        return split(normalised(f"{self.skill.description}\n\n{self.skill.when_to_use}"), self.written_name)

    @property
    def claims(self) -> str:
        """What it says it is for, without what it says it is not for."""
        return " ".join(self.clauses.wanted)

    def lines(self) -> Iterator[Line]:
        return lines_of(self.skill.body, self.body_line)

    @cached_property
    def mentions(self) -> list[Mention]:
        return list(mentions(self.lines()))


@dataclass(eq=False)
class Subject:
    """One profile of a project, as lint sees it."""

    project: Project
    names: set[str]
    """Every skill of the project, in any profile, whether or not it loads."""
    broken_suites: list[InputError] = field(default_factory=list)
    host: str = ""
    """Whose listing to check, if anyone's."""

    @cached_property
    def sources(self) -> list[Source]:
        return [Source(skill, raw_text(self.project.tree, skill.file)) for skill in self.project.library]

    @cached_property
    def bundles(self) -> Bundles:
        return Bundles(self.project.tree)

    def setting(self, skill: str, key: str) -> Any:
        lint = self.project.settings.lint
        values = (getattr(table, key, None) for table in (lint.skills.get(skill), lint, DEFAULTS))
        return next(value for value in values if value is not None)


def folder_name(file: str) -> str:
    """What a skill that cannot be loaded is most likely called."""
    return basename(home_of(file))
