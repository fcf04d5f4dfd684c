"""Fit parsed data to a typed shape, or say on which line it does not fit and why."""

from contextlib import suppress
from functools import cache
from typing import Any, NoReturn, cast

import msgspec
from msgspec import inspect

from evalkit._util.errors import InputError, suggest
from evalkit._util.located import as_typed, line_of

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


class Shape(msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Data that people write. A `ValueError` from `__post_init__` is reported at its line."""


class Data(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Data that evalkit writes."""


class FrozenData(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The same, where nothing may change it."""


def as_boolean(value: object) -> bool | None:
    """The boolean that a scalar spells, if any."""
    return _BOOLEANS.get(as_typed(value).strip().lower())


def fit[T](value: Any, shape: type[T], file: str, line: int = 1, name: str = "the file") -> T:
    # Data that fits as it stands is converted in C. A null never does: the fitter decides what a blank means.
    with suppress(msgspec.ValidationError, TypeError, ValueError):
        if b":null" not in (encoded := _encode(value)):
            return cast(T, _decoder(cast(Any, shape)).decode(encoded))
    return cast(T, _Fitter(file).fit(value, _describe(cast(Any, shape)), name, line))


_describe = cache(inspect.type_info)
_decoder = cache(msgspec.json.Decoder)
_encode = msgspec.json.Encoder().encode


def _unwrapped(kind: inspect.Type) -> inspect.Type:
    return kind.type if isinstance(kind, inspect.Metadata) else kind


def _container(kind: inspect.Type) -> type | None:
    if isinstance(kind, inspect.StructType | inspect.DictType):
        return dict
    return list if isinstance(kind, inspect.ListType) else None


def plain(value: Any) -> Any:
    """A copy without line numbers."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list) else value


class _Fitter:
    def __init__(self, file: str) -> None:
        self.file = file
        self.fields: dict[type, dict[str, inspect.Field]] = {}

    def refuse(self, name: str, wanted: str, value: Any, line: int) -> NoReturn:
        seen = "a mapping" if isinstance(value, dict) else "a list" if isinstance(value, list) else None
        hint = " If it is text, put quotes around it." if wanted == "text" else ""
        seen = seen or ("nothing" if value is None else repr(as_typed(value)[:60]))
        raise InputError(f"{name} must be {wanted}, not {seen}.{hint}", self.file, line)

    def fit(self, value: Any, kind: inspect.Type, name: str, line: int) -> Any:
        match _unwrapped(kind):
            case inspect.StrType():
                if value is None or isinstance(value, dict | list):
                    self.refuse(name, "text", value, line)
                return as_typed(value)
            case inspect.StructType() as struct:
                return self.struct(value, struct, name, line)
            case inspect.ListType(item_type=item):
                if isinstance(value, dict) and _container(item) is None:
                    self.refuse(name, "a list", value, line)
                items = value if isinstance(value, list) else [value]
                each = f"each item of {name}"
                return [self.fit(v, item, each, line_of(items, i, line)) for i, v in enumerate(items)]
            case inspect.DictType(value_type=item):
                if not isinstance(value, dict):
                    self.refuse(name, "a mapping of keys to values", value, line)
                return {k: self.fit(v, item, repr(k), line_of(value, k, line)) for k, v in value.items()}
            case inspect.UnionType(types=types):
                options = [_unwrapped(t) for t in types if not isinstance(t, inspect.NoneType)]
                given = dict if isinstance(value, dict) else list if isinstance(value, list) else None
                chosen = next((t for t in options if _container(t) is given), options[0])
                return self.fit(value, chosen, name, line)
            case inspect.BoolType():
                if (flag := as_boolean(value)) is None:
                    self.refuse(name, "true or false", value, line)
                return flag
            case inspect.LiteralType(values=values):
                if (word := as_typed(value).strip().lower()) not in values:
                    remedy = suggest(word, map(str, values))
                    raise InputError(f"{name} cannot be {word[:60]!r}. {remedy}", self.file, line)
                return word
            case inspect.IntType() | inspect.FloatType() as number:
                return self.number(value, number, name, line)
        return plain(value)

    def number(self, value: Any, kind: inspect.IntType | inspect.FloatType, name: str, line: int) -> float:
        whole = isinstance(kind, inspect.IntType)
        wanted = "a whole number" if whole else "a number"
        try:
            number = (int if whole else float)(as_typed(value))
        except ValueError:
            self.refuse(name, wanted, value, line)
        if kind.ge is not None and not number >= kind.ge:
            self.refuse(name, f"{wanted} of at least {kind.ge:g}", value, line)
        if kind.le is not None and not number <= kind.le:
            self.refuse(name, f"{wanted} of at most {kind.le:,}", value, line)
        return number

    def struct(self, value: Any, kind: inspect.StructType, name: str, line: int) -> Any:
        if kind.cls not in self.fields:
            self.fields[kind.cls] = {field.encode_name: field for field in kind.fields}
        fields = self.fields[kind.cls]
        if not isinstance(value, dict):
            self.refuse(name, f"a mapping with keys such as {', '.join(list(fields)[:3])}", value, line)
        found = {}
        for key, item in value.items():
            at = line_of(value, key, line)
            if (field := fields.get(key)) is None:
                raise InputError(f"unknown key {key!r}. {suggest(key, fields)}", self.file, at)
            if item is None and field.default is None and _holds_list(field.type):
                # "No list" and "an empty list" mean different things here, so a blank cannot be guessed.
                raise InputError(f"{key!r} has no value. Write [] for none, or remove the key.", self.file, at)
            if item is not None or field.required:
                found[field.name] = self.fit(item, field.type, repr(key), at)
        for key, field in fields.items():
            if field.required and field.name not in found:
                raise InputError(f"{name} needs the key {key!r}. Add it.", self.file, line)
        try:
            return kind.cls(**found)
        except ValueError as error:
            raise InputError(str(error), self.file, line) from None


def _holds_list(kind: inspect.Type) -> bool:
    kind = _unwrapped(kind)
    return isinstance(kind, inspect.UnionType) and any(_container(t) is list for t in kind.types)
