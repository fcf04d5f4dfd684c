"""Tell a suite of evalkit's own, even one with mistakes, from other tools' files."""

from difflib import get_close_matches
from functools import lru_cache
from typing import Any, Literal

from evalkit.core.case import Expect, Suite, WrittenCase
from evalkit.project.suites.spellings import LABELS, Vocabulary

Place = Literal["suites", "tests", "elsewhere"]

_TOP = (*Suite.__struct_encode_fields__,)
_CASE = (*WrittenCase.__struct_encode_fields__,)
_EXPECT = (*Expect.__struct_encode_fields__,)
_ASKING = {"query", "repeat", "turns"}
_SAMPLE = 200


@lru_cache(maxsize=1024)
def _meant(key: str, keys: tuple[str, ...]) -> str:
    """The key that was probably meant, if any."""
    return key if key in keys else next(iter(get_close_matches(key.lower()[:40], keys, 1, 0.75)), "")


def seems_native(keys: set[bytes], place: Place, directly: bool) -> bool:
    """The same question from a file's keys alone, for one that cannot be parsed. `directly` is right in `suites/`."""
    words = {key.decode() for key in keys}
    if place == "elsewhere":
        return False
    if "cases" in words and not words.isdisjoint({*_ASKING, "skill"}):
        return True
    return place == "suites" and ({"query", "expect"} <= words or (directly and words <= {*_TOP, *_CASE, *_EXPECT}))


def is_native(document: Any, place: Place, vocabulary: Vocabulary) -> bool:
    """The nearer a file lies to `suites/`, the less it takes."""
    top = document if isinstance(document, dict) else {}
    if "evalkit" in str(top.get("$schema", "")):
        return True
    lists = [value for value in top.values() if isinstance(value, list)] if top else [document]
    if "cases" in top or place == "elsewhere":
        lists = [top.get("cases")]
    rows = [row for each in lists for row in (each if isinstance(each, list) else [each])[:_SAMPLE]]
    rows = [row for row in rows if isinstance(row, dict)]
    signed = any(map(_signed, rows))
    if signed and place != "elsewhere":
        return True
    if not signed and any(_foreign_label(row, vocabulary) for row in rows):
        return False
    has_cases = any(_meant(key, _TOP) == "cases" for key in top)
    only_our_keys = has_cases and all(_meant(key, _TOP) for key in top)
    if place == "elsewhere":
        return only_our_keys and (signed or "skill" in top) and any(map(_shaped, rows))
    if has_cases and any(map(_shaped, rows)):
        return True
    if place == "tests":
        return only_our_keys and "skill" in top and (not rows or any("query" in row for row in rows))
    asks = any("query" in row for row in rows)
    return (only_our_keys and not rows) or (asks and (only_our_keys or "skill" in top))


def _signed(row: dict[str, Any]) -> bool:
    """No other tool writes `expect: {skills: ...}` or `expect: {forbid: ...}`."""
    return any(
        isinstance(value, dict) and _meant(key, _CASE) == "expect" and not {"skills", "forbid"}.isdisjoint(value)
        for key, value in row.items()
    )


def _shaped(row: dict[str, Any]) -> bool:
    meant = {_meant(key, _CASE): value for key, value in row.items()}
    expect = meant.get("expect") or {}
    fits = isinstance(expect, dict) and all(_meant(key, _EXPECT) for key in expect)
    return fits and "" not in meant and "expected" not in row and not _ASKING.isdisjoint(meant)


def _foreign_label(row: dict[str, Any], vocabulary: Vocabulary) -> bool:
    parts = vocabulary.parts(row)
    if any("." not in path and path != "forbid" for part in LABELS for path, _ in parts.get(part, ())):
        return True
    return any(vocabulary.word(value) is not None for _, value in parts.get("hint", ()))
