"""Apply a host's rules to a library: what its model is shown of each skill, and what is lost."""

import re
import unicodedata
from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from evalkit._util.digest import digest
from evalkit._util.errors import InputError
from evalkit._util.located import parse_yaml
from evalkit._util.shapes import as_boolean
from evalkit.config.hosts import Hosts
from evalkit.core.skill import Library, Skill
from evalkit.routers.hosts.rules import Rules, rules_of

_NARROWEST_LEVEL = 4
_PUNCTUATION_ORDER = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"


@dataclass
class Entry:
    skill: Skill
    whole: str
    """The text that the host would show, given room."""
    text: str
    """What it shows."""
    kept: int
    """How many characters of `whole` are in `text`."""
    fate: Literal["whole", "cut", "dropped", "hidden"] = "whole"
    why: str = ""

    @property
    def listed(self) -> bool:
        return self.fate in ("whole", "cut")

    def cut(self, length: int, why: str, ellipsis: str = "") -> None:
        if length < len(self.text):
            self.text, self.kept = self.text[:length] + ellipsis, min(length, self.kept)
            self.fate, self.why = "cut", why


def folder_of(name: str) -> str:
    """The folder that a skill is installed in: its name, if every system can take that."""
    safe = re.sub(r"[^\w-]+", "-", name).encode()[:120].decode(errors="ignore")
    return name if safe == name else f"{safe}-{digest(name, length=6)}"


def description_of(skill: Skill, rules: Rules) -> str:
    text = _first_line(skill, rules.longest_first_line or 0) if skill.undescribed else skill.description
    text += f" - {skill.when_to_use}" if rules.when_to_use and skill.when_to_use else ""
    return re.sub(rules.blanks, " ", text) if rules.blanks else text


def _first_line(skill: Skill, most: int) -> str:
    line = re.sub(r"^#+\s+", "", skill.body.partition("\n")[0]).strip()
    return line if len(line) <= most else f"{line[: most - 3]}..."


def hidden_by(skill: Skill, rules: Rules) -> str:
    """What the skill's author did to keep it from the model, if anything."""
    if skill.undescribed and not rules.longest_first_line:
        return "it has no description"
    if rules.hidden_by_flag and as_boolean(skill.meta.get(rules.hidden_by_flag, False)):
        return f"`{rules.hidden_by_flag}` is set"
    if rules.hidden_by_key and skill.meta.get(rules.hidden_by_key):
        return f"`{rules.hidden_by_key}` holds it back until a matching file is touched"
    if text := (skill.resources or {}).get(rules.policy_file):
        try:
            if parse_yaml(text, rules.policy_file)["policy"]["allow_implicit_invocation"] is False:
                return f"{rules.policy_file} turns implicit invocation off"
        except InputError, LookupError, TypeError:
            pass  # the host too passes over a file that it cannot read
    return ""


def entries(library: Library, host: str, options: Hosts) -> list[Entry]:
    """One for every skill, listed or not, in the host's order."""
    return _entries(library, rules_of(host), options.descriptions, options.listing_budget)


@lru_cache(maxsize=16)
def _entries(library: Library, rules: Rules, descriptions: bool, budget: int | None) -> list[Entry]:
    skills = sorted(library, key=lambda skill: _collated(skill.name)) if rules.order == "locale" else library
    found = [_entry(skill, rules, descriptions or not rules.names_only) for skill in skills]
    if rules.budget:
        budget = min(filter(None, (budget or rules.budget, rules.largest_budget)))
        fit = _share if rules.overflow == "share" else _level
        why = f"the listing is over its budget of {budget:,} {rules.unit}"
        fit([entry for entry in found if entry.listed], rules, budget, why)
    return found


def _entry(skill: Skill, rules: Rules, described: bool) -> Entry:
    text = description_of(skill, rules) if described else ""
    entry = Entry(skill, text, text, len(text))
    if why := hidden_by(skill, rules):
        entry.fate, entry.why = "hidden", why
    elif rules.longest_name and len(skill.name) > rules.longest_name:
        entry.fate, entry.why = "dropped", f"its name is over {rules.longest_name} characters"
    elif (most := rules.longest_description) and len(text) > most:
        entry.cut(most - len(rules.ellipsis), f"it is over {most:,} characters", rules.ellipsis)
    return entry


def _collated(name: str) -> tuple[list[int], str]:
    """Close to Unicode's default collation: punctuation, digits, then letters, with case and accents last."""
    plain = (c for c in unicodedata.normalize("NFD", name.lower()) if not unicodedata.combining(c))
    return [_PUNCTUATION_ORDER.index(c) if c in _PUNCTUATION_ORDER else 64 + ord(c) for c in plain], name.swapcase()


def _bare(entry: Entry, rules: Rules) -> str:
    return rules.line.format(name=entry.skill.name, folder=folder_of(entry.skill.name))


def _share(listed: list[Entry], rules: Rules, room: int, why: str) -> None:
    """Each line is charged whole tokens of four bytes, so it may have up to three bytes paid for and unused."""
    spare = []
    for entry in listed:
        tokens, unused = divmod(-len(f"{_bare(entry, rules)}\n".encode()), 4)
        if -tokens > room:
            entry.fate, entry.why = "dropped", why
        else:
            room += tokens
        spare.append(unused - 1)  # a description brings a space with it
    growing = [pair for pair in zip(listed, spare, strict=True) if pair[0].text]
    if not all(entry.listed for entry in listed):
        for entry in listed:
            if entry.listed:
                entry.cut(0, why)
        return
    length = 0
    while growing:
        still = []
        for entry, unused in growing:
            tokens, unused = divmod(unused - len(entry.text[length].encode()), 4)
            if -tokens > room:
                entry.cut(length, why)
                continue
            room += tokens
            if length + 1 < len(entry.text):
                still.append((entry, unused))
        growing, length = still, length + 1


def _width(text: str) -> int:
    """As on a terminal, where a Chinese character counts twice. An angle bracket is sent as an entity of four."""
    return len(text) + _wide_characters(text) + 3 * (text.count("<") + text.count(">"))


def _wide_characters(text: str) -> int:
    return 0 if text.isascii() else sum(unicodedata.east_asian_width(c) in "WF" for c in text)


def _level(listed: list[Entry], rules: Rules, room: int, why: str) -> None:
    left = room - _width("\n".join(f"{_bare(entry, rules)}: " for entry in listed))
    widths = [_width(entry.text) for entry in listed]
    if sum(widths) <= left:
        return
    level = bisect_right(range(max(widths) + 1), left, key=lambda most: sum(min(most, width) for width in widths)) - 1
    if level < _NARROWEST_LEVEL:
        return _first_fit(listed, rules, room, why)
    for entry, width in zip(listed, widths, strict=True):
        if width > level:
            entry.cut(_length_within(entry.text, level), why, rules.ellipsis)


def _length_within(text: str, level: int) -> int:
    """Leaves room for an ellipsis, and ends with a whole word unless that would give up half of the room."""
    ellipsis = 2 if _wide_characters(text) else 1
    length = bisect_right(range(1, level), level - ellipsis, key=lambda end: _width(text[:end]))
    words = text[:length].rpartition(" ")[0]
    return len((words if 2 * _width(words) > level else text[:length]).rstrip())


def _first_fit(listed: list[Entry], rules: Rules, room: int, why: str) -> None:
    room -= _width("\n".join(_bare(entry, rules) for entry in listed))
    for entry in listed:
        if (size := _width(f": {entry.text}")) <= room:
            room -= size
        else:
            entry.cut(0, why)
