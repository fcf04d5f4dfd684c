"""Tell a case that was made stricter from one that was weakened."""

from msgspec import to_builtins

from evalkit.core.case import Case, Expect

_GROWING_CHECKS = ("forbid", "never_calls", "files")
_GROWING_OUTPUT_CHECKS = ("contains", "not_contains", "regex", "fields", "rubric")


def is_as_strict(new: Case, *, than: Case) -> bool:
    """Whether `new` gives the agent the same inputs, and fails whenever the other would."""
    if new.inputs != than.inputs or (than.full and not new.full):
        return False
    if than.isolated and than.isolated != new.isolated:
        return False
    return all(_asks_as_much(now.expect, was.expect) for now, was in zip(new.steps, than.steps, strict=True))


def _asks_as_much(new: Expect, old: Expect) -> bool:
    if not set(new.allow) <= set(old.allow) or not set(new.instead) <= set(old.instead):
        return False
    if new.too_long != old.too_long or new.any_turn != old.any_turn:
        return False
    new_checks, old_checks = to_builtins(new), to_builtins(old)
    for key in ("allow", "instead"):
        old_checks.pop(key, None)
    new_output, old_output = new_checks.get("output", {}), old_checks.pop("output", {})
    return _keeps(new_checks, old_checks, _GROWING_CHECKS) and _keeps(new_output, old_output, _GROWING_OUTPUT_CHECKS)


def _keeps(new: dict[str, object], old: dict[str, object], growing: tuple[str, ...]) -> bool:
    """Every old check is still there. Those under the `growing` keys may have gained items."""
    for key, check in old.items():
        if key in growing:
            if any(item not in _items(new.get(key)) for item in _items(check)):
                return False
        elif check != new.get(key):
            return False
    return True


def _items(checks: object) -> list[object]:
    if isinstance(checks, dict):
        return list(checks.items())
    return list(checks) if isinstance(checks, list) else []
