"""Read YAML and JSON into plain data that remembers its line numbers.

A YAML scalar stays the text that was typed unless turning it into a number, boolean or null loses
nothing, so `no`, `1.10`, `007` and dates survive. `shapes.fit` converts the rest where a type asks for it.
"""

import json
import re
from collections.abc import Iterator
from datetime import date, time
from itertools import accumulate, repeat
from typing import Any

from evalkit._util.errors import Excessive, InputError

MAX_DEPTH = 64
MAX_ALIAS_CHARACTERS = 8 * 2**20


class Map(dict[str, Any]):
    """A mapping, with the line where it starts and the line of each key."""

    __slots__ = ("line", "lines")

    def __init__(self, line: int = 0) -> None:
        self.line = line
        self.lines: dict[str, int] = {}

    def put(self, key: str, value: Any, line: int) -> None:
        self[key], self.lines[key] = value, line


class Seq(list[Any]):
    """A list, with the line where it starts and the line of each item."""

    __slots__ = ("line", "lines")

    def __init__(self, line: int = 0) -> None:
        self.line = line
        self.lines: dict[int, int] = {}

    def put(self, value: Any, line: int) -> None:
        self.lines[len(self)] = line
        self.append(value)


def line_of(container: object, key: Any, default: int = 0) -> int:
    """The line of a key or index, or else of its container."""
    if isinstance(container, Map | Seq):
        return container.lines.get(key, container.line)
    return default


def parse(text: str, file: str) -> Any:
    """Parse JSON or YAML, as the file's name says."""
    return parse_json(text, file) if file.lower().endswith(".json") else parse_yaml(text, file, hashes=True)


def parse_json(text: str, file: str, first_line: int = 1) -> Any:
    """The standard library parses. Its result is then walked in step with the text's tokens, for their lines."""
    try:
        data = json.loads(
            text, strict=False, object_pairs_hook=tuple, parse_float=_plain, parse_int=_plain, parse_constant=str
        )
    except json.JSONDecodeError as error:
        problem = f"not valid JSON: {error.msg}. Look for a stray or missing comma or quote, or a comment."
        raise InputError(problem, file, error.lineno + first_line - 1) from None
    except RecursionError:
        raise _too_deep(file, first_line) from None
    tokens = _JSON_TOKEN.findall(text)
    lines = accumulate(map(str.count, tokens, repeat("\n")), initial=first_line)
    next(lines)
    if _SURROGATE_ESCAPE.search(text):
        _refuse_half_surrogates(tokens, file, first_line)
    return _located(data, next(lines), lines, file, 0)


# A key, a scalar or an opening bracket, with all that lies between it and the one before.
_JSON_TOKEN = re.compile(r'[\s,:\]}]*+(?:"[^"\\]*+(?:\\.[^"\\]*+)*+"|[\[{]|[^\s,:\]}]++|\Z)')
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def _located(value: Any, line: int, lines: Iterator[int], file: str, depth: int) -> Any:
    """`value` starts on `line`, and `lines` gives that of each later token. An object is a tuple of pairs."""
    if not isinstance(value, _JSON_CONTAINERS):
        return value
    if depth >= MAX_DEPTH:
        raise _too_deep(file, line)
    if isinstance(value, list):
        items = Seq(line)
        for item in value:
            items.put(_located(item, line := next(lines), lines, file, depth + 1), line)
        return items
    fields = Map(line)
    for key, item in value:
        if key in fields:
            raise _repeated(key, fields, file, next(lines))
        fields.lines[key] = next(lines)
        fields[key] = _located(item, next(lines), lines, file, depth + 1)
    return fields


_JSON_CONTAINERS = (tuple, list)


def _refuse_half_surrogates(tokens: list[str], file: str, line: int) -> None:
    for token in tokens:
        line += token.count("\n")
        text = json.loads(token[token.index('"') :], strict=False) if _SURROGATE_ESCAPE.search(token) else ""
        if re.search("[\ud800-\udfff]", text):
            raise InputError("holds half of a \\u surrogate pair. Complete or remove it.", file, line)


def _repeated(key: str, fields: Map, file: str, line: int) -> InputError:
    return InputError(f"{key!r} is already set on line {fields.lines[key]}. Keep one.", file, line)


def _too_deep(file: str, line: int) -> Excessive:
    return Excessive(f"nested over {MAX_DEPTH} deep. Flatten it.", file, line)


def parse_yaml(text: str, file: str, first_line: int = 1, *, repeats: bool = False, hashes: bool = False) -> Any:
    """Parse one YAML document.

    With `repeats`, the last of a repeated key wins instead of being an error. With `hashes`, unquoted prose such as
    `refund order #12` is kept whole, where YAML sees a comment.
    """
    import yaml

    try:
        return _build(_yaml_tokens(text, first_line, hashes), file, repeats)
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in (error.problem or ""):
            raise _too_deep(file, first_line + (error.problem_mark.line if error.problem_mark else 0)) from None
        unclosed = error.context_mark if "scanning" in (error.context or "") else None
        mark = unclosed or error.problem_mark
        problem = (
            f"not valid YAML: {error.problem}. "
            "Indent with spaces, and put quotes around text that holds a colon or starts with a symbol."
        )
        raise InputError(problem, file, first_line + (mark.line if mark else 0)) from None
    except yaml.reader.ReaderError as error:
        line = first_line + text.encode().count(b"\n", 0, error.position)
        problem = "holds a control character. Remove it, or write it as an escape inside double quotes."
        raise InputError(problem, file, line) from None


# The builder's input: (kind, value or anchor name, line, anchor to define).
_Token = tuple[str, Any, int, str | None]

# YAML starts a comment at any blank before a #, but `issue #12` is text. People put a blank after a comment's #.
CUT_BY_HASH = re.compile(r"[ \t]#[^\s#]\S*(?:[ \t]++(?!#(?:\s|$))\S+)*+")


def _yaml_tokens(text: str, first_line: int, hashes: bool) -> Iterator[_Token]:
    import yaml

    lines = text.splitlines() if hashes and CUT_BY_HASH.search(text) else []
    for event in yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        line = first_line + (event.start_mark.line if event.start_mark else 0)
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else _plain(event.value)
            if lines and value and isinstance(value, str) and not event.style and (end := event.end_mark):
                rest = CUT_BY_HASH.match(lines[end.line], end.column)
                value += rest[0] if rest and (" " in value or not value.isascii() or rest[0][2].isdigit()) else ""
            yield "scalar", value, line, event.anchor
        elif isinstance(event, yaml.CollectionStartEvent):
            yield "map" if isinstance(event, yaml.MappingStartEvent) else "seq", None, line, event.anchor
        elif isinstance(event, yaml.CollectionEndEvent):
            yield "end", None, line, None
        elif isinstance(event, yaml.AliasEvent):
            yield "alias", event.anchor, line, None


_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,18})?")


def _plain(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if match := _NUMBER.fullmatch(text):
        number = float(text) if match[1] else int(text)
        if str(number) == text:
            return number
    return text


def as_typed(value: object) -> str:
    """The text that a scalar was written as."""
    if isinstance(value, str):
        return value
    return value.isoformat() if isinstance(value, date | time) else json.dumps(value, ensure_ascii=False, default=str)


class _Open:
    """A container that is still being filled."""

    __slots__ = ("anchor", "height", "key", "start", "value")

    def __init__(self, value: Map | Seq, anchor: str | None, start: int) -> None:
        self.value, self.anchor, self.start = value, anchor, start
        self.key: str | None = None
        self.height = 0


def _build(tokens: Iterator[_Token], file: str, repeats: bool) -> Any:
    documents = Seq()
    stack = [_Open(documents, None, 0)]
    anchors: dict[str, tuple[Any, int, int]] = {}
    size = aliased = 0
    for kind, value, line, anchor in tokens:
        start, height = size, 0
        size += 8
        if kind == "scalar":
            size += len(value) if isinstance(value, str) else 0
        elif kind == "end":
            done = stack.pop()
            value, line, anchor, start = done.value, done.value.line, done.anchor, done.start
            height = done.height + 1
        elif kind == "alias":
            if value not in anchors:
                raise InputError(f"*{value} names no anchor above it. If it is text, quote it.", file, line)
            value, weight, height = anchors[value]
            if len(stack) + height > MAX_DEPTH + 1:
                raise _too_deep(file, line)
            size, aliased = size + weight, aliased + weight
            if aliased > MAX_ALIAS_CHARACTERS:
                raise Excessive("aliases expand to over 8 MB. Write the data out instead.", file, line)
        else:
            if len(stack) > MAX_DEPTH:
                raise _too_deep(file, line)
            stack.append(_Open(Map(line) if kind == "map" else Seq(line), anchor, start))
            continue
        if anchor:
            anchors[anchor] = value, size - start, height
        if height > stack[-1].height:
            stack[-1].height = height
        _add(stack[-1], value, line, file, repeats)
    filled = [index for index, document in enumerate(documents) if document is not None]
    if len(filled) > 1:
        raise InputError("a second document starts here. Keep one to a file.", file, documents.lines[filled[1]])
    return documents[filled[0]] if filled else None


def _add(parent: _Open, value: Any, line: int, file: str, repeats: bool) -> None:
    into = parent.value
    if isinstance(into, Seq):
        into.put(value, line)
    elif parent.key is None:
        if isinstance(value, Map | Seq):
            raise InputError("a key must be text. Put quotes around text that starts with { or [.", file, line)
        parent.key = key = as_typed(value)
        if key in into.lines and not repeats:
            raise _repeated(key, into, file, line)
        into.lines[key] = line
    else:
        sources = (value if isinstance(value, Seq) else [value]) if parent.key == "<<" else []
        if sources and all(isinstance(source, Map) for source in sources):
            for source in sources:
                into.update({key: item for key, item in source.items() if key not in into})
        else:
            into[parent.key] = value
        parent.key = None
