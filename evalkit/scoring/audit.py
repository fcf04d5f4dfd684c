"""What the traces show of permissions and of the judge."""

from collections import Counter, defaultdict
from contextlib import suppress

from msgspec import Struct

from evalkit._util.errors import TrialError
from evalkit.core.contract import permissions_of
from evalkit.core.results import Snapshot


class PermissionUse(Struct):
    unused: list[str]
    denied: dict[str, int]


class Judging(Struct):
    model: str
    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None


def permissions(snapshot: Snapshot) -> dict[str, PermissionUse]:
    """For each skill that got to work: the rules that it never used, and the actions denied to it."""
    used: dict[str, set[str]] = defaultdict(set)
    denied: dict[str, Counter[str]] = defaultdict(Counter)
    for result in snapshot.results.values():
        for event in result.trace.events if result.trace.depth == "tools" else ():
            used[event.actor].update(event.rules)
            if event.type == "denied":
                denied[event.actor][event.text] += 1
    found = {}
    for name in sorted(used.keys() & set(snapshot.library.names)):
        unused = []
        with suppress(TrialError):
            if declared := permissions_of(snapshot.library[name]):
                rules = [f"{action} {pattern}" for action, patterns in declared.rules.items() for pattern in patterns]
                unused = [rule for rule in rules if rule not in used[name]]
        if unused or denied[name]:
            found[name] = PermissionUse(unused, dict(denied[name].most_common()))
    return found


def judging(snapshot: Snapshot) -> Judging | None:
    """The judge's own cost line, apart from the agent's."""
    events = [e for r in snapshot.results.values() if r.case.turns or r.case.expect.rubric for e in r.trace.of("judge")]
    if not (paid := [(event.name, event.usage, event.data["cost_usd"]) for event in events if event.usage]):
        return None
    costs = [dollars for *_, dollars in paid]
    return Judging(
        model=paid[0][0],
        calls=len(paid),
        input_tokens=sum(usage.input for _, usage, _ in paid),
        output_tokens=sum(usage.output for _, usage, _ in paid),
        cost_usd=None if None in costs else sum(costs),
    )
