"""Words and numbers as every report shows them."""

import re
from collections.abc import Sequence

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_CI_COMMAND = re.compile(r"(?<=^:)(?=:)|(?<=##)(?=\[|vso\[)")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def percent(rate: float | None) -> str:
    """Only a true 0 or 1 shows as 0% or 100%."""
    if rate is None:
        return "-"
    shown = min(max(rate, 0.001), 0.999) if 0 < rate < 1 else rate
    return f"{shown * 100:.1f}".removesuffix(".0") + "%"


def dollars(amount: float | None) -> str:
    return "unknown" if amount is None else f"${amount:,.2f}" if amount >= 1 or not amount else f"${amount:.4f}"


def one_line(text: str, width: int | None = None) -> str:
    """Text that can neither steer a terminal nor pass for a command in a CI log."""
    flat = " ".join(text.split())
    if width and len(flat) > width:
        flat = flat[: width - 1] + "…"
    return _CI_COMMAND.sub("\\\\", _CONTROL.sub(lambda match: ascii(match[0])[1:-1], flat))
