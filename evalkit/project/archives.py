"""Tell a folder of skills that have been put away from a group of live skills about archives, trash or old code."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from posixpath import basename, dirname

_STATE = "archived|deprecated|retired|obsolete|disabled"
_PLACE = "archives?|attic|graveyard|trash"
_AGED = "old|legacy|backups?|bak|unused|inactive|removed"
_MARKED = re.compile(
    rf"(?:[._]+|skills?[._-]+)(?:{_STATE}|{_PLACE}|{_AGED})(?:[_-]skills)?|(?:{_STATE})[_-]skills", re.IGNORECASE
)
_PLAIN = re.compile(
    rf"(?P<state>{_STATE}|(?:old|unused)(?=[_-]skills))(?:[_-]skills)?|(?:{_PLACE}|legacy(?=[_-]skills))(?:[_-]skills)?",
    re.IGNORECASE,
)
"""Words that may as well be a subject. Alone, `legacy`, `old` and `backup` are always taken for one."""
_SET_ASIDE = re.compile(r".+\.(?:bak|old|orig|backup|disabled|archived|deprecated)", re.IGNORECASE)
_DESCRIPTION = re.compile(r"(?m)^description:(.*(?:\n[ \t].*)*)")


@dataclass
class Archives:
    sure: set[str] = field(default_factory=set)
    possible: set[str] = field(default_factory=set)
    """Their skills stay live."""


def find_archives(above: dict[str, list[str]], live: Collection[str], head: Callable[[str], str]) -> Archives:
    """`above` has the folders over each skill file. `live` are plugins, and `head` gives the start of a file."""
    below: dict[str, list[str]] = defaultdict(list)
    for file, folders in above.items():
        for folder in folders:
            below[folder].append(file)
    homes = {dirname(file) for file in above if basename(file).lower().startswith("skill.")}
    uses = Counter(map(basename, homes))

    def is_beside_the_live_skills(folder: str, files: list[str]) -> bool:
        """Next to `skills/`, within a skill, or holding a second copy of one."""
        parent = dirname(folder)
        own = Counter(basename(dirname(file)) for file in files)
        return (
            parent in homes
            or any(f"{parent}/{name}".lstrip("/") in below for name in ("skills", "plugins"))
            or any(uses[name] > times for name, times in own.items())
        )

    found = Archives()
    for folder, files in below.items():
        name = basename(folder)
        if _SET_ASIDE.fullmatch(name):
            if not any(re.search(rf"(?m)^name:\W*{re.escape(name)}\W*$", head(file)) for file in files):
                found.sure.add(folder)
        elif folder in homes or folder in live:
            continue
        elif _MARKED.fullmatch(name):
            found.sure.add(folder)
        elif plain := _PLAIN.fullmatch(name):
            if is_beside_the_live_skills(folder, files):
                found.sure.add(folder)
            elif not plain["state"] or any(_is_about(name, head(file)) for file in files):
                found.possible.add(folder)
            else:
                found.sure.add(folder)
    return found


def _is_about(folder_name: str, text: str) -> bool:
    """ "Finds deprecated calls" is about the word, and "Deprecated: use another" or "is deprecated" is not."""
    stem = re.split("[_-]", folder_name)[0].lower().removesuffix("ed")
    description = _DESCRIPTION.search(text)
    return bool(description and re.search(rf"\w(?<!\bis)(?<!been)(?<!now) {stem}\w* \w", description[1]))
