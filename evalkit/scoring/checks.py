"""A case's checks one by one, each with what was expected and what came. The scorer decides which hold."""

import json
from collections.abc import Callable, Iterator
from typing import NamedTuple

from evalkit._util.errors import TrialError
from evalkit._util.text import one_line
from evalkit.core.case import Case, Expect
from evalkit.core.results import Result
from evalkit.core.task import Output
from evalkit.core.trace import Event, Trace
from evalkit.scoring import actions
from evalkit.scoring.outcome import Scorer
from evalkit.scoring.output import output_problems

_SHOWN = 160
_ISOLATED = "nothing from an earlier turn"
_READ_FOR_THEIR_DATA = ("arguments", "files", "judge", "shortlist")


class Check(NamedTuple):
    turn: int
    subject: str
    expected: str
    got: str = ""
    held: bool | None = None
    """None if it was not made."""


def checks(result: Result) -> list[Check]:
    """A baseline keeps only part of a trace. Where that cannot give the outcome again, no check is called made."""
    case, trace = result.case, result.trace
    listing = _Listing(case, trace)
    is_whole = all(event.data is not None for event in trace.events if event.type in _READ_FOR_THEIR_DATA)
    made = is_whole and not result.outcome.error and not trace.of("too long") and listing.gives(result)
    found = {check[:3]: check for check in listing.made} if made else {}
    stated = [
        found.pop(check[:3], check) for turn, step in enumerate(case.steps) for check in _stated(case, turn, step)
    ]
    return sorted([*stated, *found.values()], key=lambda check: check.turn)


def wanted_skills(expect: Expect) -> str:
    names = list(expect.skills or ())
    if expect.instead:
        names[0] = " or ".join([names[0], *expect.instead])
    parts = [] if expect.skills is None else [(", then " if expect.ordered else ", ").join(names) or "no skill"]
    return "; ".join([*parts, *([f"not {', '.join(expect.forbid)}"] if expect.forbid else [])]) or "any skill"


def _stated(case: Case, turn: int, step: Case) -> Iterator[Check]:
    """What the case asks for in one turn. A skill's own schemas and permissions can add to it."""
    expect = step.expect
    if expect.routes:
        yield Check(turn, "skills", wanted_skills(expect))
    if expect.arguments or expect.question:
        yield Check(turn, "arguments", _wanted_arguments(expect))
    yield from (Check(turn, "answer", wanted) for wanted, _ in _one_by_one(expect.output))
    yield from (Check(turn, "judge", statement) for statement in expect.rubric)
    yield from (Check(turn, subject, wanted) for subject, wanted, _ in _tool_checks(expect))
    if turn and case.isolated:
        yield Check(turn, "isolation", _ISOLATED)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _wanted_arguments(expect: Expect) -> str:
    if not (wanted := expect.arguments):
        return "a question to the user, and no start" if expect.question else "fit the skill's input schema"
    parts = [] if wanted.exact is None else [f"exactly {_json(wanted.exact)}"]
    parts += [f"{path} = {_json(value)}" for path, value in wanted.fields.items()]
    return ", ".join([*parts, *(f"{path} matches /{pattern}/" for path, pattern in wanted.regex.items())])


def _one_by_one(output: Output | None) -> Iterator[tuple[str, Output]]:
    if output is None:
        return
    yield from ((f"contains {_json(part)}", Output(contains=[part])) for part in output.contains)
    yield from ((f"lacks {_json(part)}", Output(not_contains=[part])) for part in output.not_contains)
    yield from ((f"matches /{pattern}/", Output(regex=[pattern])) for pattern in output.regex)
    yield from ((f"has {path} = {_json(value)}", Output(fields={path: value})) for path, value in output.fields.items())
    if output.schema is not None:
        yield "fits the case's schema", Output(schema=output.schema)


def _tool_checks(expect: Expect) -> Iterator[tuple[str, str, Expect]]:
    """Each with its subject, its words, and an expectation of it alone."""
    if expect.calls or expect.call_order == "exact":
        lead = {"any": "", "in_order": "in this order: ", "exact": "exactly: "}[expect.call_order]
        wanted = lead + (", ".join(map(str, expect.calls)) or "none")
        yield "calls", wanted, Expect(calls=expect.calls, call_order=expect.call_order)
    yield from (("calls", f"never {call}", Expect(never_calls=[call])) for call in expect.never_calls)
    for path, content in expect.files.items():
        state = "exists" if content else "does not exist"
        if isinstance(content, Output):
            state = ", ".join(wanted for wanted, _ in _one_by_one(content)) or state
        yield "files", f"{path} {state}", Expect(files={path: content})


class _Listing(Scorer):
    """Scores a trace again, and notes each check that the scorer comes to."""

    def __init__(self, case: Case, trace: Trace) -> None:
        super().__init__(case, trace)
        self.made: list[Check] = []
        self._turn = 0
        self._raised: list[str] = []

    def gives(self, result: Result) -> bool:
        try:
            return self.scored() == result.outcome
        except TrialError:
            return False

    def check(self, turn: int, step: Case, events: list[Event]) -> None:
        self._turn = turn
        super().check(turn, step, events)

    def problem(self, cause: str, detail: str) -> None:
        super().problem(cause, detail)
        self._raised.append(detail)

    def routing(self, expect: Expect, events: list[Event]) -> None:
        problems = self._problems_of(lambda: Scorer.routing(self, expect, events))
        loaded = ", ".join(event.name for event in events if event.type == "load")
        if expect.routes or problems:
            self._note(
                "skills",
                wanted_skills(expect),
                loaded or ("no further skill" if self.earlier else "no skill"),
                problems,
            )

    def arguments(self, expect: Expect, events: list[Event], answer: Event | None) -> None:
        unchecked = self.found.unchecked
        problems = self._problems_of(lambda: Scorer.arguments(self, expect, events, answer))
        filled = "; ".join(_json(event.data) for event in events if event.type == "arguments")
        if (filled or expect.arguments or expect.question) and self.found.unchecked == unchecked:
            got = one_line(filled, _SHOWN) or (_quoted(answer) if expect.question else "none")
            self._note("arguments", _wanted_arguments(expect), got, problems)

    def output(self, expect: Expect, events: list[Event], answer: Event | None) -> None:
        failed = self._problems_of(lambda: Scorer.output(self, expect, events, answer))
        never_came = answer is None or not (answer.ok or answer.text)
        first = len(self.made)
        for wanted, alone in _one_by_one(expect.output):
            problems = (
                failed
                if never_came
                else [f"it {each}" for each in output_problems(alone, answer.text if answer else "")]
            )
            self._note("answer", wanted, _quoted(answer), problems)
        for verdict in (verdict for event in events if event.type == "judge" for verdict in event.data["verdicts"]):
            self.made.append(Check(self._turn, "judge", verdict["statement"], verdict["reason"], verdict["holds"]))
        for event in events:
            if self.checks_its_schema(expect, event):
                self._note(
                    "answer",
                    f"fits the output schema of {event.actor}",
                    _quoted(answer),
                    [] if event.ok else [event.text],
                )
        if failed and all(check.held for check in self.made[first:]):
            self._note("answer", "comes within the limits", _quoted(answer), failed)

    def tools(self, step: Case, events: list[Event]) -> None:
        super().tools(step, events)
        calls = ", ".join(f"{event.name}({_json(event.data)})" for event in events if event.type == "tool")
        for subject, wanted, alone in _tool_checks(step.expect):
            problems = list(actions.file_problems(step.edited(expect=alone), events))
            problems += [detail for _, detail in actions.call_problems(alone, events)]
            self._note(subject, wanted, (one_line(calls, _SHOWN) or "no call") if subject == "calls" else "", problems)

    def isolation(self, turn: int, events: list[Event]) -> None:
        self._note("isolation", _ISOLATED, "", self._problems_of(lambda: Scorer.isolation(self, turn, events)))

    def _problems_of(self, checking: Callable[[], None]) -> list[str]:
        self._raised = []
        checking()
        return list(dict.fromkeys(self._raised))

    def _note(self, subject: str, expected: str, got: str, problems: list[str]) -> None:
        told = "\n".join(filter(None, [got, *problems])) or "as expected"
        self.made.append(Check(self._turn, subject, expected, told, not problems))


def _quoted(answer: Event | None) -> str:
    return f"“{one_line(answer.text, _SHOWN)}”" if answer and answer.text.strip() else "no answer"
