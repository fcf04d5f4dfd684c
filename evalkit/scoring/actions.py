"""Checks on what an agent did: its arguments, its tool calls, the files it left and what it carried over."""

import json
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from evalkit._util.located import as_typed
from evalkit._util.patterns import search
from evalkit.core.case import Case, Expect
from evalkit.core.permissions import in_workspace
from evalkit.core.task import Arguments, Output, ToolCall
from evalkit.core.trace import Event
from evalkit.scoring.output import NOT_JSON, field_problems, output_problems, same, value_at

_QUESTION = re.compile(
    r"[?？]|\b(please|could you|can you|kindly)\b.{0,20}\b(provide|tell|specify|give|confirm|share|send|let me know)\b"
    r"|请(问|提供|告诉|告知|补充|确认|说明)",
    re.IGNORECASE,
)
# Codes, numbers and addresses, and capitalised words that do not start a sentence.
_MARK = re.compile(r"(?a)\b(?=[\w@.-]*[\d@])\w[\w@.-]{2,}\w|(?<=[a-z,] )[A-Z][A-Za-z]{3,}")


def is_question(text: str) -> bool:
    return bool(_QUESTION.search(text))


def argument_problems(checks: Arguments, given: dict[str, Any]) -> list[str]:
    problems = field_problems(checks.fields, given)
    if checks.exact is not None:
        problems += field_problems(checks.exact, given)
        problems += [f"has an extra field {key}" for key in given if key not in checks.exact]
    for path, pattern in checks.regex.items():
        if (value := value_at(given, path)) is NOT_JSON or not search(pattern, as_typed(value)):
            problems.append(f"has no {path} that matches /{pattern}/")
    return problems


def matches(wanted: str | ToolCall, tool: str, arguments: Any) -> bool:
    if isinstance(wanted, str):
        return wanted == tool
    return wanted.tool == tool and all(_fits(k, value, value_at(arguments, k)) for k, value in wanted.arguments.items())


def _fits(key: str, wanted: Any, found: Any) -> bool:
    if not (isinstance(wanted, str) and isinstance(found, str)):
        return same(wanted, found)
    # Only * is special, since addresses hold ? and [.
    pattern = re.sub(r"([?\[])", r"[\1]", wanted)
    return fnmatchcase(found, pattern) or (key == "path" and fnmatchcase(in_workspace(found) or found, pattern))


def call_problems(expect: Expect, events: Sequence[Event]) -> Iterator[tuple[str, str]]:
    """Each as (cause, what happened). A call that was denied counts as tried, but not as made."""
    made = [event for event in events if event.type == "tool"]
    for wanted in expect.never_calls:
        if any(matches(wanted, event.name, event.data) for event in events if event.type in ("tool", "denied")):
            yield "denied action", f"{wanted} must never be called"
    fitting = [
        [i for i, event in enumerate(made) if matches(wanted, event.name, event.data)] for wanted in expect.calls
    ]
    if (unmet := _unmatched(fitting)) is not None:
        wanted = expect.calls[unmet]
        near = not fitting[unmet] and any(isinstance(wanted, ToolCall) and event.name == wanted.tool for event in made)
        yield "wrong arguments" if near else "bad output", f"no call was {wanted}"
        return
    at = -1
    for places in fitting:
        at = next((place for place in places if place > at), len(made))
    extra = expect.call_order == "exact" and len(made) > len(fitting)
    if extra or (expect.call_order != "any" and fitting and at == len(made)):
        yield (
            "wrong order",
            f"called {', '.join(e.name for e in made)}; wanted {', '.join(map(str, expect.calls)) or 'none'}",
        )


def _unmatched(fitting: list[list[int]]) -> int | None:
    """Give each wanted call a call of its own, and return the first for which none is left."""
    owner: dict[int, int] = {}

    def place(wanted: int, tried: set[int]) -> bool:
        for call in fitting[wanted]:
            if call not in tried:
                tried.add(call)
                if call not in owner or place(owner[call], tried):
                    owner[call] = wanted
                    return True
        return False

    return next((wanted for wanted in range(len(fitting)) if not place(wanted, set())), None)


def file_problems(case: Case, events: Sequence[Event]) -> Iterator[str]:
    files = case.files | next((event.data for event in events if event.type == "files"), {})
    for path, wanted in case.expect.files.items():
        if (text := files.get(path)) is None:
            yield from [f"{path} was not written"] if wanted else []
        elif isinstance(wanted, Output):
            yield from (f"{path} {problem}" for problem in output_problems(wanted, text))
        elif not wanted:
            yield f"{path} should not exist"


def marks(case: Case, turn: int) -> list[str]:
    """The texts that earlier turns gave and this one does not."""
    queries = [step.query or "" for step in case.steps]
    earlier = "\n".join(queries[:turn])
    wanted = case.isolated if isinstance(case.isolated, list) else _MARK.findall(earlier)
    return sorted({mark for mark in wanted if mark in earlier and mark not in queries[turn]})


def carried_over(case: Case, turn: int, events: Sequence[Event], bodies: str) -> list[str]:
    """The marks that show in what the agent said or passed on in this turn, and that no skill's text explains."""
    said = [
        e.text if e.type == "answer" else json.dumps(e.data, ensure_ascii=False)
        for e in events
        if e.type in ("answer", "arguments", "tool", "denied")
    ]
    return [mark for mark in marks(case, turn) if mark not in bodies and any(mark in text for text in said)]
