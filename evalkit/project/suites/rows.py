"""Find the cases in a document, however it nests and groups them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from evalkit._util.located import line_of
from evalkit.project.suites.owners import Owners
from evalkit.project.suites.spellings import Parts, Vocabulary, squashed

_MAX_LEVELS = 6
_SIDES = {"positive": True, "negative": False, "maybe_positive": True, "maybe_negative": False}
_UNDECIDED = re.compile("ambig|borderline|boundary|edge|unclear|gr[ae]y|maybe", re.IGNORECASE)
"""A list beside the positives and negatives that holds queries too."""
_FILE_NAME = re.compile(r"(?:file://)?(\S+\.(?:ya?ml|jsonl?|csv))")


@dataclass(frozen=True)
class Setting:
    """What the mappings around a case say about it."""

    skill: Any = None
    title: Any = None
    """The name of its group of positives and negatives, which may be a skill's."""
    role: str = ""
    """That of the list it is in, from `spellings.LISTS`."""
    group: str = ""
    """The key that it lies under."""
    side: bool | None = None
    """Whether its group should load the skill."""
    plainly_sided: bool = False
    graders: tuple[Any, ...] = ()
    judge: Any = None
    """The grader of the cases that have none under that key."""
    template: Any = None
    variables: dict[str, Any] = field(default_factory=dict)
    folder: str = ""
    """Where the template's paths start."""


@dataclass
class Row:
    source: dict[str, Any]
    parts: Parts
    line: int
    setting: Setting

    def values(self, part: str) -> list[Any]:
        return [value for _, value in self.parts.get(part, ())]


class Finder:
    def __init__(self, vocabulary: Vocabulary, owners: Owners) -> None:
        self.vocabulary, self.owners = vocabulary, owners
        self.included: list[tuple[str, Setting]] = []
        """Patterns for the files that the document keeps its cases in."""
        self.hollow = False
        """Whether it has a list for cases with nothing in it."""

    def rows(self, value: Any, setting: Setting, path: str = "", level: int = 0) -> Iterator[Row]:
        if level > _MAX_LEVELS:
            return
        if isinstance(value, list):
            for index, item in enumerate(value):
                line = line_of(value, index, 1)
                if isinstance(item, dict):
                    yield from self._mapping(item, setting, path, level, line, listed=True)
                elif isinstance(item, str) and (file := _FILE_NAME.fullmatch(item)) and setting.role == "cases":
                    self.included.append((file[1], setting))
                elif setting.side is not None or (setting.role and self._is_prose(item)):
                    yield Row({}, {"query": [("query", item)]}, line, setting)
        elif isinstance(value, dict):
            yield from self._mapping(value, setting, path, level, line_of(value, None, 1), listed=False)
        elif isinstance(value, str) and setting.role == "cases" and (file := _FILE_NAME.fullmatch(value)):
            self.included.append((file[1], setting))

    def _mapping(
        self, value: dict[str, Any], setting: Setting, path: str, level: int, line: int, listed: bool
    ) -> Iterator[Row]:
        parts = self.vocabulary.parts(value)
        roles = {key: self.vocabulary.role(path, key) for key, item in value.items() if not isinstance(item, bool)}
        asks = any(not isinstance(query, dict) for _, query in parts.get("query", ())) or (listed and "vars" in parts)
        if asks and listed:
            # A case's own `expected_queries` or `unit_tests` are no further cases.
            roles = {key: role if squashed(key) in self.vocabulary.lists else "" for key, role in roles.items()}
        holds_cases = any(role and self._holds_cases(role, value[key]) for key, role in roles.items())
        if not holds_cases and (asks or (listed and setting.role)):
            yield Row(value, parts, line, setting)
            return
        around = _inherited(value, parts, setting)
        sided = not _SIDES.keys().isdisjoint(roles.values())
        # Elsewhere `triggers` lists keywords, and beside a list of negatives it lists requests.
        roles |= {key: "positive" for key in roles if sided and key == "triggers" and self._holds_cases("", value[key])}
        name = next((name for _, name in parts.get("name", ()) if isinstance(name, str)), None)
        if name and around.skill is setting.skill and squashed(setting.group) == "skills":
            around = replace(around, skill=name, title=name)
        elif sided and self.owners.is_name(name):
            around = replace(around, title=name)
        for key, role in roles.items():
            self.hollow |= bool(role) and not value[key]
            if key == "prompts" and "tests" in value:
                continue
            if role in _SIDES:
                inner = replace(around, role=role, side=_SIDES[role], plainly_sided=not role.startswith("maybe"))
            elif role or (key == "files" and setting.role == "cases") or (sided and _UNDECIDED.search(key)):
                inner = replace(around, role="cases")
            elif self.owners.is_name(key) and not self.vocabulary.knows(key):
                inner = replace(around, role="cases", skill=key)
            elif isinstance(value[key], dict) and setting.role and self._has_query(value[key]):
                inner = around
            elif key not in ("graders", "assert", "defaultTest", "judge"):
                inner = replace(around, role="")
            else:
                continue
            yield from self.rows(value[key], replace(inner, group=key), f"{path}{squashed(key)}.", level + 1)

    def _has_query(self, value: dict[str, Any]) -> bool:
        return "query" in self.vocabulary.parts(value)

    def _holds_cases(self, role: str, value: Any) -> bool:
        """In a case, `should_trigger` may list skills. Queries are told from names by their blanks or their script."""
        if isinstance(value, dict):
            return role == "cases"
        return isinstance(value, list) and any(
            self._has_query(item) or "vars" in item if isinstance(item, dict) else self._is_prose(item)
            for item in value
        )

    def _is_prose(self, item: Any) -> bool:
        return isinstance(item, str) and (" " in item or not item.isascii()) and not self.owners.is_name(item)


def _inherited(value: dict[str, Any], parts: Parts, setting: Setting) -> Setting:
    skill = next((name for _, name in parts.get("skill", ()) if name and not isinstance(name, dict | list)), None)
    defaults = given if isinstance(given := value.get("defaultTest"), dict) else {}
    graders = [each for each in (value.get("graders"), defaults.get("assert")) if isinstance(each, list)]
    variables = defaults.get("vars")
    return replace(
        setting,
        skill=skill or setting.skill,
        graders=(*setting.graders, *(grader for each in graders for grader in each)),
        judge=value["judge"] if isinstance(value.get("judge"), dict) else setting.judge,
        template=value["prompts"] if "prompts" in value and "tests" in value else setting.template,
        variables=variables if isinstance(variables, dict) else setting.variables,
    )
