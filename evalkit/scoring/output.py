"""Checks on a final answer."""

import re
from typing import Any

import msgspec

from evalkit._util.located import as_typed
from evalkit._util.patterns import search
from evalkit._util.schemas import violation
from evalkit.core.task import Output

NOT_JSON = object()

_FENCE = re.compile(r"```[ \t]*\w*[ \t]*\n(.*?)```", re.DOTALL)


def as_json(text: str) -> Any:
    """The answer as JSON, whole or from its first code fence, or `NOT_JSON`."""
    fenced = _FENCE.search(text)
    for candidate in (text, *([fenced[1]] if fenced else [])):
        try:
            return msgspec.json.decode(candidate)
        except msgspec.DecodeError, RecursionError:
            continue
    return NOT_JSON


def output_problems(checks: Output, text: str) -> list[str]:
    problems = [f"lacks {part!r}" for part in checks.contains if part not in text]
    problems += [f"contains {part!r}" for part in checks.not_contains if part in text]
    problems += [f"does not match /{p}/" for p in checks.regex if not search(p, text, re.MULTILINE)]
    if checks.schema is None and not checks.fields:
        return problems
    if (value := as_json(text)) is NOT_JSON:
        return [*problems, "is not JSON"]
    if checks.schema is not None and (broken := violation(value, checks.schema)):
        problems.append(f"breaks the schema at {broken}")
    return problems + field_problems(checks.fields, value)


def field_problems(wanted: dict[str, Any], value: Any) -> list[str]:
    problems = []
    for path, expected in wanted.items():
        found = value_at(value, path)
        if found is NOT_JSON:
            problems.append(f"has no field {path}")
        elif not same(expected, found):
            problems.append(f"has {path} = {_shown(found)}, not {_shown(expected)}")
    return problems


def value_at(value: Any, path: str) -> Any:
    if isinstance(value, dict) and path in value:
        return value[path]
    for step in path.split("."):
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return NOT_JSON
    return value


def same(expected: Any, found: Any) -> bool:
    """JSON equality, in which true is not 1. YAML keeps `1.50` and `True` as text, so those match their values."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return expected.keys() == found.keys() and all(same(item, found[key]) for key, item in expected.items())
    if isinstance(expected, list) and isinstance(found, list):
        return len(expected) == len(found) and all(map(same, expected, found, strict=True))
    if isinstance(found, bool):
        return expected is found or expected == str(found)
    if isinstance(expected, str) and isinstance(found, int | float):
        return bool(re.fullmatch(r"-?\d+(\.\d*0|(\.\d+)?[eE][-+]?\d+)", expected)) and float(expected) == found
    return not isinstance(expected, bool) and bool(expected == found)


def _shown(value: Any) -> str:
    return (repr(value) if isinstance(value, str) else as_typed(value))[:80]
