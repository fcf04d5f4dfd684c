"""Score a trace that an agent reported. evalkit ran none of its tools, so some checks may be out of its sight."""

from collections.abc import Callable

from msgspec.structs import replace

from evalkit.core.case import Case, Expect, Turn
from evalkit.core.outcome import Outcome
from evalkit.core.trace import Trace
from evalkit.scoring.outcome import score


def score_reported(case: Case, trace: Trace) -> Outcome:
    """For the depth "calls". What is out of sight is unchecked, and never hides a call that must not be made."""
    if trace.of("unavailable"):
        return _without_the_script(case, replace(trace, depth="tools"))
    with_files = {event.turn for event in trace.of("files")}
    seen = _expecting(case, lambda turn, expect: expect if turn in with_files else replace(expect, files={}))
    outcome = score(seen, replace(trace, depth="tools"))
    if not outcome.error:
        unseen = sum(len(step.expect.files) for turn, step in enumerate(case.steps) if turn not in with_files)
        outcome.unchecked += unseen
        outcome.not_applicable += unseen
    return outcome


def _without_the_script(case: Case, trace: Trace) -> Outcome:
    """A tool did not answer as the case scripts it, so its task was never set. A forbidden call still fails."""

    def routing_and_bans(_: int, expect: Expect) -> Expect:
        return replace(expect, output=None, arguments=None, question=False, calls=[], call_order="any", files={})

    outcome = score(case, trace)
    events = [event for event in trace.events if event.type not in ("unavailable", "output", "arguments")]
    banned = score(_expecting(case, routing_and_bans).edited(isolated=False), replace(trace, events=events))
    if banned.completion is False:
        return replace(banned, unchecked=outcome.unchecked, not_applicable=outcome.not_applicable)
    return outcome


def _expecting(case: Case, change: Callable[[int, Expect], Expect]) -> Case:
    turns = [Turn(query=turn.query, expect=change(number, turn.expect)) for number, turn in enumerate(case.turns, 1)]
    return case.edited(expect=change(0, case.expect), turns=turns)
