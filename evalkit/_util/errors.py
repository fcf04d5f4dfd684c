"""The ways evalkit can fail, each with its exit code."""

from collections.abc import Iterable
from difflib import get_close_matches


class EvalkitError(Exception):
    """The root of every error that evalkit reports without a traceback."""

    exit_code = 3


class InputError(EvalkitError):
    """Bad input or set-up. The message says where, what was seen and what to do."""

    exit_code = 2

    def __init__(self, problem: str, file: str = "", line: int = 0) -> None:
        self.problem, self.file, self.line = problem, file, line
        super().__init__(f"{place(file, line)}: {problem}" if file else problem)


class Excessive(InputError):
    """A limit on size or depth was passed, so a more lenient reading must not be tried."""


class TrialError(EvalkitError):
    """One trial could not be measured. The others go on."""


class Halt(TrialError):
    """No further trial can be measured: the server is gone or the budget is spent."""


def place(file: str, line: int) -> str:
    return f"{file}:{line}" if line else file


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest of `known`, or else lists them."""
    names = sorted(known)
    if close := get_close_matches(word.lower(), names, n=1):
        return f"Did you mean {close[0]!r}?"
    more = f" and {len(names) - 20} more" if len(names) > 20 else ""
    return f"Choose from: {', '.join(names[:20])}{more}." if names else "There are none to choose from."
