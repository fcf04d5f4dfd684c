"""JSON Schema checks that never leave the machine."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache, lru_cache, partial
from typing import Any

import msgspec

from evalkit._util.errors import TrialError
from evalkit._util.patterns import search

_STRUCTURE = {"$schema", "$ref", "type", "properties", "anyOf", "oneOf", "allOf", "enum"}
_ANNOTATIONS = {"title", "description", "default", "examples", "format", "then", "else", "minContains", "maxContains"}
_TYPES = ("string", "number", "integer", "boolean", "array", "object")
_NUMERIC = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}


def checked_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """A JSON Schema, or a `ValueError` that says why it is none. A mapping of field to type is short for one."""
    # A field may be called like a keyword, as in {pattern: string}.
    fields = any(rule in _TYPES for rule in schema.values()) or not schema.keys() <= _keywords() - _ANNOTATIONS
    short = fields and _STRUCTURE.isdisjoint(schema)
    typed: dict[str, Any] = _typed(_written_out(schema) if short else schema)
    _validator(msgspec.json.encode(typed))
    return typed


def _written_out(fields: dict[str, Any]) -> dict[str, Any]:
    properties = {name: dict(rule) if isinstance(rule, dict) else {"type": rule} for name, rule in fields.items()}
    required = [name for name, rule in properties.items() if rule.pop("required", "default" not in rule)]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


@cache
def _keywords() -> set[str]:
    from jsonschema import Draft7Validator, Draft202012Validator

    return {*Draft7Validator.VALIDATORS, *Draft202012Validator.VALIDATORS, *_ANNOTATIONS}


def _refuse_typos(schema: Any) -> None:
    """JSON Schema ignores a keyword that it does not know, so a misspelt one would check nothing."""
    from referencing.jsonschema import DRAFT202012

    if isinstance(schema, dict):
        for key in sorted(schema.keys() - _keywords()):
            if meant := get_close_matches(key, _keywords() - _ANNOTATIONS, 1, 0.8):
                raise ValueError(f"{key!r} is not a JSON Schema keyword. Did you mean {meant[0]!r}?")
        for part in DRAFT202012.subresources_of(schema):
            _refuse_typos(part)


def violation(value: Any, schema: dict[str, Any]) -> str:
    """The first way in which `value` breaks `schema`, or "" if it does not."""
    from jsonschema.exceptions import best_match
    from referencing.exceptions import Unresolvable

    try:
        error = best_match(_validator(msgspec.json.encode(schema)).iter_errors(value))
    except (Unresolvable, RecursionError) as problem:
        raise TrialError(f"a $ref in the schema cannot be followed ({problem}). Inline it.") from None
    return f"{error.json_path}: {error.message[:200]}" if error else ""


def _typed(node: Any, key: str = "") -> Any:
    """YAML keeps `0.50` and `False` as text, and reads `type: null` as nothing; a schema means otherwise."""
    if isinstance(node, dict):
        return {name: _typed(item, name) for name, item in node.items()}
    if isinstance(node, list):
        return [_typed(item, key) for item in node]
    if isinstance(node, str) and key in _NUMERIC:
        return float(node)
    if node in ("True", "False") and key in ("additionalProperties", "uniqueItems"):
        return node == "True"
    return "null" if node is None and key == "type" else node


@lru_cache(maxsize=1024)
def _validator(encoded: bytes) -> Any:
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import extend, validator_for
    from referencing import Registry

    schema = msgspec.json.decode(encoded)
    dialect: Any = Draft202012Validator
    if isinstance(schema.get("$schema"), str):
        dialect = validator_for(schema, default=dialect)
    try:
        dialect.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"not a JSON Schema: at {error.json_path}, {error.message[:200]}.") from None
    _refuse_typos(schema)
    # An empty registry, because the default one fetches any $ref that is a URL.
    timed: dict[str, Any] = {"pattern": _pattern, "patternProperties": _pattern_properties}
    for keyword in {"additionalProperties", "unevaluatedProperties"} & dialect.VALIDATORS.keys():
        timed[keyword] = partial(_after_trying_patterns, dialect.VALIDATORS[keyword])
    return extend(dialect, timed)(schema, registry=Registry())  # type: ignore[no-untyped-call]


def _after_trying_patterns(check: Any, validator: Any, rule: Any, value: Any, schema: Any) -> Iterator[Any]:
    """`check` matches the schema's `patternProperties` itself, with no deadline."""
    for _ in _pattern_properties(validator, dict.fromkeys(schema.get("patternProperties", ()), True), value, schema):
        pass
    yield from check(validator, rule, value, schema)


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[Any]:
    from jsonschema import ValidationError

    if isinstance(value, str) and not search(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, schemas: dict[str, Any], value: Any, schema: Any) -> Iterator[Any]:
    for pattern, own in schemas.items():
        for key in value if isinstance(value, dict) else ():
            if search(pattern, key):
                yield from validator.descend(value[key], own, path=key, schema_path=pattern)


def closed_object(**properties: Any) -> dict[str, Any]:
    """A schema for exactly these keys, as providers' strict mode demands."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
