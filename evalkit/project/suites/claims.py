"""What a borrowed case asks for, gathered from its fields and its graders."""

import re
from dataclasses import dataclass, field
from typing import Any

from evalkit._util.located import as_typed
from evalkit._util.text import listed as in_words
from evalkit.core.case import ANY_SKILL
from evalkit.core.task import Output
from evalkit.project.suites.owners import Owners
from evalkit.project.suites.spellings import means_no_skill, without_remark

_SEPARATOR = re.compile(r"[,;|，、\n]| or | OR |或")
_EITHER = re.compile(r" or |或|\|", re.IGNORECASE)


class Unusable(Exception):
    """Why one case is skipped."""


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def texts(value: Any) -> list[str]:
    found = (as_typed(item) for item in listed(value) if item is not None and not isinstance(item, dict | list))
    return [text for text in found if text.strip()]


def _bare(text: str) -> str:
    """The name in "pdf (merge mode)" or "the `pdf` skill". A remark that offers a second skill is more than that."""
    name = text if _EITHER.search(text.replace("(", " ")) or _SEPARATOR.search(text) else without_remark(text)
    return name.removeprefix("the ").removesuffix(" skill").strip("`")


@dataclass
class Claims:
    owners: Owners
    file: str
    fires: bool | None = None
    """Whether the skill that the case is about should load."""
    wanted: list[str] | None = None
    choices: list[str] = field(default_factory=list)
    """At least one of these must load."""
    forbidden: list[str] = field(default_factory=list)
    closed: bool = False
    """No skill but the wanted may load."""
    ordered: bool = False
    outputs: dict[int, Output] = field(default_factory=dict)
    """Checks on the answers, by turn from 1. Those under 0 are on the last."""
    turn: int = 0
    """The one that checks are being added to."""
    unread: list[str] = field(default_factory=list)
    """The kinds of check that evalkit does not make."""

    @property
    def output(self) -> Output:
        return self.outputs.setdefault(self.turn, Output())

    @property
    def routes(self) -> bool:
        return self.fires is not None or self.wanted is not None or bool(self.choices or self.forbidden)

    def names(self, value: Any) -> list[str]:
        """The skills in a list or a cell. A name that is no skill stays as it is, to be reported."""
        found = []
        for item in listed(value):
            if isinstance(item, dict):
                item = item.get("name") or item.get("skill") or item
            if isinstance(item, dict | list | bool):
                raise Unusable(f"{as_typed(item)[:60]} is not a skill's name")
            if self.owners.is_name(item):
                found.append(self._key(as_typed(item)))
            elif isinstance(item, str) and self.owners.is_name(bare := _bare(item)):
                found.append(self._key(bare))
            elif not means_no_skill(item):
                words = (word.strip("[]\"' ") for word in _SEPARATOR.split(as_typed(item).removeprefix("either ")))
                found += [self._key(word) for word in words if word]
        return found

    def _key(self, name: str) -> str:
        if len(keys := self.owners.meant(name, self.file)) > 1:
            raise Unusable(f"{name} may be any of {in_words(keys)}. Write it as plugin:skill, or give its folder")
        return keys[0] if keys else name

    def expects(self, value: Any) -> None:
        """All the skills in a list, or any of those in `a or b`. In a table's cell, `|` is a plain separator."""
        names = self.names(value)
        text = value if isinstance(value, str) else ""
        if len(names) > 1 and _EITHER.search(
            text.replace("|", "") if self.file.lower().endswith((".csv", ".tsv")) else text
        ):
            self.choose(names)
        else:
            self.want(names)

    def want(self, names: list[str]) -> None:
        self.wanted = list(dict.fromkeys([*(self.wanted or ()), *names]))

    def choose(self, names: list[str]) -> None:
        if self.choices and names and set(names) != set(self.choices):
            raise Unusable("it has two lists of which any one skill would do. Relabel it in the overlay")
        self.choices = self.choices or list(dict.fromkeys(names))

    def forbid(self, names: list[str]) -> None:
        if ANY_SKILL in names:
            self.closed = True
            self.want([])
        self.forbidden += [name for name in names if name != ANY_SKILL]

    def matching(self, names: list[str], used: bool) -> None:
        """A pattern that matched `names`."""
        if not used:
            self.forbid(names)
        elif not names:
            raise Unusable("its pattern matches no skill. Relabel it in the overlay")
        else:
            (self.want if len(names) == 1 else self.choose)(names)

    def mentions(self, value: Any, present: bool, any_case: bool = False) -> None:
        if any_case:
            self.pattern([re.escape(text) for text in texts(value)], present, "i")
        else:
            (self.output.contains if present else self.output.not_contains).extend(texts(value))

    def mentions_one(self, value: Any) -> None:
        if words := texts(value):
            self.pattern("|".join(map(re.escape, words)), present=True)

    def pattern(self, value: Any, present: bool, flags: str = "") -> None:
        for pattern in texts(value):
            if inline := re.match(r"\(\?([ims]+)\)", pattern):
                pattern, flags = pattern[inline.end() :], flags + inline[1]
            pattern = f"(?{''.join(sorted(set(flags) & set('ims')))}:{pattern})"
            pattern = pattern if present else rf"\A(?![\s\S]*?{pattern})"
            try:
                Output(regex=[pattern])
            except ValueError:
                self.unread.append("a pattern in another language's dialect")
            else:
                self.output.regex.append(pattern)
