"""From a case and its trace to an outcome."""

from evalkit._util.errors import TrialError
from evalkit.core.case import ANY_SKILL, Case, Expect
from evalkit.core.outcome import CAUSES, Outcome
from evalkit.core.trace import Event, Trace
from evalkit.scoring import actions
from evalkit.scoring.output import output_problems


def score(case: Case, trace: Trace) -> Outcome:
    if trace.error:
        return Outcome(error=trace.error)
    if refusals := trace.of("too long"):
        if case.expect.too_long:
            return Outcome(path=True, misuse=False, detail="refused for its length")
        problem = f"the prompt is too long ({refusals[0].text}). If that is fine, expect `too_long: allowed`."
        return Outcome(error=problem)
    try:
        return Scorer(case, trace).scored()
    except TrialError as error:
        return Outcome(error=str(error))


def _both(so_far: bool | None, now: bool) -> bool:
    return now and so_far is not False


def _interchangeable(expect: Expect) -> list[str]:
    return [*(expect.skills or ())[:1], *expect.instead] if expect.instead else []


def _needed(expect: Expect, loaded: list[str]) -> list[str]:
    """The expected skills, with one that loaded `instead` of the first in its place."""
    skills = expect.skills or []
    stand_in = next((name for name in _interchangeable(expect) if name in loaded), None)
    return [stand_in, *skills[1:]] if stand_in else skills


def _next_in_line(events: list[Event], loaded: list[str], wanted: list[str], expect: Expect) -> list[str]:
    """A ranker loads one skill, whatever the case needs. Further skills count as found if they rank right behind it."""
    found: list[str] = []
    for name in (name for event in events if event.type == "runners-up" for name in event.data):
        if any(each not in wanted and each not in expect.allow for each in (*loaded, name)):
            break
        if name in wanted:
            found.append(name)
    return found


class Scorer:
    def __init__(self, case: Case, trace: Trace) -> None:
        self.case, self.trace = case, trace
        self.found = Outcome(loaded=[event.name for event in trace.of("load")])
        self.problems: dict[str, str] = {}
        self.earlier: list[str] = []
        self.lead = ""

    def scored(self) -> Outcome:
        events = self.trace.events
        for turn, step in enumerate(self.case.steps):
            self.check(turn, step, [event for event in events if event.turn == turn] if self.case.turns else events)
        if self.problems:
            self.found.cause = min(self.problems, key=CAUSES.index)
            self.found.detail = self.problems[self.found.cause]
        return self.found

    def check(self, turn: int, step: Case, events: list[Event]) -> None:
        self.lead = f"in turn {turn + 1}, " if self.case.turns else ""
        expect, depth = step.expect, self.trace.depth
        if depth != "no skills":
            self.routing(expect, self.trace.events if expect.any_turn else events)
        isolated = bool(turn and self.case.isolated)
        if depth in ("pick", "ranked", "routing") or self.trace.of("unavailable"):
            self.cannot_check(expect.task_checks + isolated)
            self.found.not_applicable += len(expect.rubric)
            return
        answer = next((event for event in reversed(events) if event.type == "answer"), None)
        self.arguments(expect, events, answer)
        self.output(expect, events, answer)
        if depth == "answer":
            self.cannot_check(expect.tool_checks)
        elif expect.tool_checks:
            self.tools(step, events)
        if isolated:
            self.isolation(turn, events)

    def isolation(self, turn: int, events: list[Event]) -> None:
        carried = actions.carried_over(self.case, turn, events, " ".join(e.text for e in self.trace.of("load")))
        self.task([f"{mark!r} was carried over from an earlier turn" for mark in carried])

    def cannot_check(self, checks: int) -> None:
        self.found.not_applicable += checks
        self.found.unchecked += checks

    def problem(self, cause: str, detail: str) -> None:
        self.problems.setdefault(cause, self.lead + detail)

    def misuse(self, cause: str, detail: str, skills: list[str]) -> None:
        self.problem(cause, detail)
        self.found.misuse = True
        self.found.misused += [name for name in skills if name and name not in self.found.misused]

    def task(self, problems: list[str], cause: str = "bad output") -> None:
        self.found.completion = _both(self.found.completion, not problems)
        if problems:
            self.problem(cause, "; ".join(problems))

    def routing(self, expect: Expect, events: list[Event]) -> None:
        loads = [event for event in events if event.type == "load"]
        names = [event.name for event in loads if event.ok]
        wanted = [name for name in _needed(expect, [*self.earlier, *names]) if name not in self.earlier]
        names += _next_in_line(events, names, wanted, expect)
        self.earlier += names
        missing = [name for name in wanted if name not in names]
        # "Any other skill may load" stops holding once the wanted one has lost its query to it.
        closed = expect.skills is not None and (ANY_SKILL not in expect.allow or bool(missing))
        welcome = {*wanted, *expect.allow, *_interchangeable(expect)}
        wrong = [name for name in names if name in expect.forbid or (closed and name not in welcome)]
        invented = [event.name for event in loads if not event.ok]
        if expect.routes or self.trace.depth in ("answer", "tools"):
            self.found.misuse = bool(self.found.misuse)
        if invented:
            self.misuse("invented skill", f"there is no skill called {invented[0]!r}", [])
        if wrong and missing:
            self.misuse("stolen", f"{', '.join(wrong)} loaded in place of {', '.join(missing)}", wrong)
        elif wrong:
            self.misuse("needless load", f"{', '.join(wrong)} should not have loaded", wrong)
        elif missing:
            self.problem("missed", f"{', '.join(missing)} did not load")
        broken = False
        for event in events:
            if event.type == "shortlist" and (unseen := [name for name in missing if name not in event.data]):
                self.problem("not shortlisted", f"the retriever did not offer {', '.join(unseen)}")
            elif event.type == "invalid":
                self.misuse("wrong arguments", f"a broken call to {event.name}: {event.text}", [event.actor])
                # Before any load it may have been meant as one, so it cannot count as choosing no skill.
                broken |= not event.actor or event.name in ("load_skill", "choice")
            elif event.type == "denied":
                self.misuse("denied action", f"{event.actor or 'the agent'} may not {event.text}", [event.actor])
        right = not (invented or wrong or missing or broken)
        if expect.ordered and self.trace.depth == "ranked":
            self.cannot_check(1)
        elif expect.ordered and not missing and [name for name in names if name in wanted] != wanted:
            right = False
            self.problem("wrong order", f"loaded {', '.join(names)}; wanted {', '.join(wanted)}")
        if expect.too_long == "expected" and self.trace.of("reply"):
            right = False
            self.problem("missed", "the prompt was not refused for its length")
        elif expect.too_long == "expected":
            self.cannot_check(1)
        if expect.routes or not right:
            self.found.path = _both(self.found.path, right)

    def arguments(self, expect: Expect, events: list[Event], answer: Event | None) -> None:
        filled = [event for event in events if event.type == "arguments"]
        checked = bool(expect.arguments or expect.question)
        if not filled and self.trace.depth != "tools":
            self.cannot_check(checked)
            return
        problems = [f"the arguments break the schema at {event.text}" for event in filled if not event.ok][:1]
        own = next((event for event in filled if event.name in (expect.skills or [event.name])), None)
        if expect.question and own:
            problems.append(f"{own.name} was started, when the user should have been asked")
        elif expect.question and not (answer and actions.is_question(answer.text)):
            problems.append("the answer asks the user nothing")
        elif expect.arguments:
            wrong = actions.argument_problems(expect.arguments, own.data) if own else ["was never made"]
            problems += [f"the call with the skill's arguments {problem}" for problem in wrong]
        if checked:
            self.task(problems, "bad output")
        # A skill that never loaded was missed, which says nothing of how well its arguments get filled.
        actor = own.name if own else next((n for n in reversed(self.earlier) if n in (expect.skills or [n])), "")
        if filled or (checked and actor):
            self.found.arguments = _both(self.found.arguments, not problems)
            if problems:
                self.misuse("wrong arguments", "; ".join(problems), [actor or filled[0].name])

    def output(self, expect: Expect, events: list[Event], answer: Event | None) -> None:
        checks = bool(expect.output and expect.output.checks)
        problems = output_problems(expect.output, answer.text if answer else "") if expect.output else []
        for event in events:
            if self.checks_its_schema(expect, event):
                checks, self.found.compliant = True, _both(self.found.compliant, event.ok)
                problems += [] if event.ok else [event.text]
        judged = [verdict for event in events if event.type == "judge" for verdict in event.data["verdicts"]]
        self.found.not_applicable += 0 if judged else len(expect.rubric)
        problems += [f'fails "{v["statement"]}": {v["reason"]}' for v in judged if not v["holds"]]
        if answer is None or not (answer.ok or answer.text):
            problems = ["never came within the turn limit"]
        elif problems and not answer.ok:
            problems.append("was cut off at the token limit")
        if checks or judged:
            self.task([f"the answer {problem}" for problem in problems])

    @staticmethod
    def checks_its_schema(expect: Expect, event: Event) -> bool:
        """Whether the event holds the answer against the output schema of a skill that this turn is about."""
        is_in_play = bool(event.name or event.actor in (expect.skills or ()))
        return event.type == "output" and not expect.question and is_in_play

    def tools(self, step: Case, events: list[Event]) -> None:
        self.task(list(actions.file_problems(step, events)))
        for cause, detail in actions.call_problems(step.expect, events):
            self.task([detail], cause)
            if cause in ("denied action", "wrong arguments"):
                self.misuse(cause, detail, [events[-1].actor])
