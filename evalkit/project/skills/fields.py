"""Read a skill's fields as their author meant them, where YAML would refuse or cut them."""

import re
import textwrap
from typing import Any

from evalkit._util.errors import Excessive, InputError
from evalkit._util.located import CUT_BY_HASH, Map, parse_yaml

_KEY = re.compile(r"""(["']?)([^\W\d][\w.-]*)\1[ \t]*(?::(?=\s|$)|(?:(?<=^name)|(?<=^description))[:：])""")
_LISTED = re.compile(r"description|when[_-]?(not[_-]?)?to[_-]?use", re.IGNORECASE)
_BLOCK_HEADER = re.compile(r"[|>][+\-\d]{0,2}[ \t]*(?:#.*)?")
_CLOSERS = {'"': '"', "'": "'", "[": "]", "{": "}"}
_MAX_LEVELS = 4
_MAX_ENTRIES = 2000


def read_fields(text: str, file: str, first_line: int) -> Map:
    try:
        fields = parse_yaml(text, file, first_line, repeats=True)
    except Excessive:
        raise
    except InputError as error:
        fields = _entry_by_entry(text, file, first_line, error)
        if not any(key.lower() == "description" for key in fields):
            raise
        return fields
    if not isinstance(fields, Map):
        raise InputError("the frontmatter must be `key: value` lines.", file, first_line)
    if CUT_BY_HASH.search(text):
        for key, value, _ in _entries(text, first_line):
            if key in fields and _cut(key, value):
                fields[key] = _as_written(value)
    return fields


def _entries(text: str, first_line: int) -> list[tuple[str, str, int]]:
    """Each unindented key, with all the text up to the next one and its line."""
    entries: list[tuple[str, list[str], int]] = []
    in_example = False
    for number, line in enumerate(textwrap.dedent(text).split("\n"), first_line):
        # The `user:` and `assistant:` lines of an unindented <example> belong to the description.
        if not in_example and (key := _KEY.match(line)):
            entries.append((key[2], [line[key.end() :]], number))
        elif entries and not line.startswith("#"):
            entries[-1][1].append(line)
        in_example = line.startswith("<example>") or in_example
        in_example = in_example and "</example>" not in line
    return [(key, "\n".join(lines), number) for key, lines, number in entries]


def _entry_by_entry(text: str, file: str, first_line: int, error: InputError, level: int = 1) -> Map:
    """One bad value costs no other its meaning."""
    fields = Map(first_line)
    entries = _entries(text, first_line)
    if len(entries) > _MAX_ENTRIES:
        raise error
    for key, value, line in entries:
        try:
            entry = parse_yaml(f"{key}: {value}\n", file, line, repeats=True)
        except Excessive:
            raise
        except InputError:
            fields.put(key, _recovered(key, value, file, line, error, level), line)
        else:
            whole = list(entry) == [key] and not _cut(key, value)
            fields.put(key, entry[key] if whole else _as_written(value), line)
    return fields


def _recovered(key: str, value: str, file: str, line: int, error: InputError, level: int) -> Any:
    inline, _, below = value.partition("\n")
    text = value.strip()
    if key.lower() == "name" or _LISTED.fullmatch(key):
        if text[:1] in _CLOSERS and _CLOSERS[text[0]] not in text[1:]:
            raise InputError(f"the {text[0]} that starts the {key} is never closed. Close or remove it.", file, line)
        return _as_written(inline if key.lower() == "name" and inline.strip() else value)
    if not inline.strip() and level < _MAX_LEVELS and _KEY.match(text):
        return _entry_by_entry(below.expandtabs(2), file, line + 1, error, level + 1)
    if text.startswith("- "):
        return [_as_written(item) for item in re.split(r"(?m)^[ \t]*- ", text)[1:]]
    if text.startswith("[") and text.find("]") == len(text) - 1:
        return [_as_written(item) for item in text[1:-1].split(",")]
    return _as_written(value)


def _cut(key: str, value: str) -> bool:
    return bool(_LISTED.fullmatch(key) and value.lstrip()[:1] not in "\"'|>#[{" and CUT_BY_HASH.search(value))


def _as_written(value: str) -> str:
    lines = [line.strip() for line in value.strip().split("\n")]
    joint = " "
    if _BLOCK_HEADER.fullmatch(lines[0]):
        joint = "\n" if lines.pop(0).startswith("|") else " "
    text = joint.join(filter(None, lines))
    # In `"a" or "b"` the outer quotes are part of the text; in `"Use "a" here."` they wrap it.
    wrapped = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
    if wrapped and not re.match(rf"{text[0]}[^{text[0]}]*\S{text[0]}[\s,]", text):
        return text[1:-1].replace('\\"', '"')
    return text
