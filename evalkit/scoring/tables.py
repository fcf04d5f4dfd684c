"""The four scores, overall, per skill and per kind of case."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import median
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from evalkit.core.case import KINDS
from evalkit.core.outcome import CAUSES, Tally
from evalkit.core.results import Result, Snapshot
from evalkit.core.usage import Price, Usage, cost
from evalkit.scoring.stats import wilson

Rate = Literal["path_correctness", "task_completion", "misuse_rate"]
RATES: tuple[Rate, ...] = ("path_correctness", "task_completion", "misuse_rate")


class Scores(Struct, kw_only=True):
    """Of some cases. A rate with no case behind it is None."""

    cases: int
    passed: int
    failed: int
    errored: int
    unchecked: int
    path_correctness: float | None
    task_completion: float | None
    misuse_rate: float | None
    argument_accuracy: float | None
    output_compliance: float | None
    counts: dict[str, Tally]
    intervals: dict[str, tuple[float, float] | None]
    """Each by the name of its rate."""
    median_seconds: float | None
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cache_write_tokens: int
    reasoning_tokens: int
    catalogue_tokens: int
    body_tokens: int
    other_tokens: int
    tokens_per_case: float | None
    metered_cases: int
    """Those that used tokens, and so are behind `tokens_per_case`. A prompt refused for its length uses none."""
    tokens_estimated: bool
    cost_usd: float | None
    loads_per_case: float | None
    lucky_passes: int
    not_applicable: int

    def rate(self, name: str) -> float | None:
        return _share(self.counts[name])


class Totals(Scores, kw_only=True):
    forbid_only_correctness: float | None
    positive_correctness: float | None
    first_pick_cases: int
    reused: int
    model_calls: int = 0


class SkillScores(Scores, kw_only=True):
    call_rate: float | None
    kinds: dict[str, Tally]
    version: str | None
    hash: str | None


class Confusion(Struct):
    """None stands for no skill."""

    expected: str | None
    loaded: str | None
    cases: int
    correct: bool


class Pick(NamedTuple):
    """A cell of the confusion table that one case is counted in. "" stands for no skill."""

    expected: str
    loaded: str
    correct: bool


def _tally(outcomes: Iterable[bool | None]) -> Tally:
    measured = [outcome for outcome in outcomes if outcome is not None]
    return Tally(sum(measured), len(measured))


def _share(tally: Tally) -> float | None:
    return tally.passed / tally.trials if tally.trials else None


def _interval(tally: Tally) -> tuple[float, float] | None:
    if not tally.trials:
        return None
    low, high = wilson(*tally)
    return round(low, 4), round(high, 4)


def _fields(results: Sequence[Result], price: Price | None, **own_rates: Tally) -> dict[str, Any]:
    """The fields of `Scores`. `own_rates` add to its rates, or take their place."""
    statuses = Counter(result.outcome.status for result in results)
    outcomes = [result.outcome for result in results if not result.outcome.error]
    usage = sum((result.usage for result in results), Usage())
    counts = {
        "path_correctness": _tally(outcome.path for outcome in outcomes),
        "task_completion": _tally(outcome.completion for outcome in outcomes),
        "misuse_rate": _tally(outcome.misuse for outcome in outcomes),
        "argument_accuracy": _tally(outcome.arguments for outcome in outcomes),
        "output_compliance": _tally(outcome.compliant for outcome in outcomes),
        **own_rates,
    }
    metered = sum(bool(result.usage.total) for result in results)
    seconds = [r.trace.latency for r in results if not r.outcome.error and not r.reused and r.trace.events]
    return {
        "cases": len(results),
        **{status: statuses[status] for status in ("passed", "failed", "errored", "unchecked")},
        **{name: _share(tally) for name, tally in counts.items()},
        "counts": counts,
        "intervals": {name: _interval(tally) for name, tally in counts.items()},
        "median_seconds": round(median(seconds), 3) if seconds else None,
        "input_tokens": usage.input,
        "output_tokens": usage.output,
        "cached_tokens": usage.cached,
        "cache_write_tokens": usage.cache_write,
        "reasoning_tokens": usage.reasoning,
        "catalogue_tokens": usage.catalogue,
        "body_tokens": usage.body,
        "other_tokens": usage.total - usage.catalogue - usage.body,
        "tokens_per_case": usage.total / metered if metered else None,
        "metered_cases": metered,
        "tokens_estimated": usage.estimated,
        "cost_usd": cost(usage, price) if results else None,
        "loads_per_case": sum(len(outcome.loaded) for outcome in outcomes) / len(outcomes) if outcomes else None,
        "lucky_passes": sum(outcome.lucky for outcome in outcomes),
        "not_applicable": sum(outcome.not_applicable for outcome in outcomes),
    }


def totals(snapshot: Snapshot) -> Totals:
    results = list(snapshot.results.values())
    # Loading nothing passes a forbid-only case, so a router that never loads would look good on these.
    forbid_only = _tally(r.outcome.path for r in results if r.case.expect.skills is None and r.case.expect.forbid)
    positive = _tally(r.outcome.path for r in results if r.case.expected)
    return Totals(
        **_fields(results, snapshot.price, forbid_only_correctness=forbid_only, positive_correctness=positive),
        first_pick_cases=sum(result.trace.depth == "pick" for result in results),
        reused=sum(result.reused for result in results),
    )


def by_skill(snapshot: Snapshot) -> dict[str, SkillScores]:
    expecting: dict[str, list[Result]] = defaultdict(list)
    misused: dict[str, list[bool]] = defaultdict(list)
    measured = 0
    for result in snapshot.results.values():
        measured += not result.outcome.error
        for name in result.case.expected:
            expecting[name].append(result)
        for name in set(result.outcome.loaded):
            misused[name].append(name in result.outcome.misused)
    rows = {}
    for name in sorted({*snapshot.library.by_key, *expecting}):
        own, skill = expecting[name], snapshot.library.by_key.get(name)
        kinds: dict[str, Tally] = {}
        for result in own:
            if not result.outcome.error:
                kinds[result.case.kind] = kinds.get(result.case.kind, Tally()).after(result.outcome.held)
        rows[name] = SkillScores(
            **_fields(own, snapshot.price, misuse_rate=_tally(misused[name])),
            call_rate=len(misused[name]) / measured if measured else None,
            kinds=kinds,
            version=(skill.version or None) if skill else None,
            hash=skill.hash if skill else None,
        )
    return rows


def by_kind(snapshot: Snapshot) -> dict[str, Scores]:
    groups = {kind: [r for r in snapshot.results.values() if r.case.kind == kind] for kind in KINDS}
    return {kind: Scores(**_fields(results, snapshot.price)) for kind, results in groups.items() if results}


def by_cause(snapshot: Snapshot) -> dict[str, list[str]]:
    groups = {cause: [key for key, r in snapshot.results.items() if r.outcome.cause == cause] for cause in CAUSES}
    return {cause: ids for cause, ids in groups.items() if ids}


def confusion(snapshot: Snapshot) -> list[Confusion]:
    """Who got whose queries, most first. A skill's correct cells add up to the passes of its path correctness."""
    cells = Counter(pick for result in snapshot.results.values() for pick in picks(result))
    ordered = sorted(cells.items(), key=lambda cell: (-cell[1], cell[0]))
    return [Confusion(expected or None, loaded or None, n, correct) for (expected, loaded, correct), n in ordered]


def picks(result: Result) -> list[Pick]:
    """A case that only forbids has none unless it fails."""
    case, path = result.case, result.outcome.path
    if path is None:
        return []
    if not path:
        takers = wrongly_loaded(result) or ([""] if result.missing or not result.victim else [])
        return [Pick(result.victim, name, False) for name in takers]
    if not case.expected:
        return [] if case.expect.skills is None else [Pick("", "", True)]
    if result.trace.of("too long"):
        return [Pick(name, "", True) for name in case.expected]
    stand_ins = result.stand_ins
    return [Pick(name, stand_ins.get(name, name), True) for name in case.expected]


def wrongly_loaded(result: Result) -> list[str]:
    """Skills that do not exist are among them. One that the case welcomes is not, whatever it went on to do."""
    outcome, expects = result.outcome, [step.expect for step in result.case.steps]
    welcome = {name for expect in expects for name in (*(expect.skills or ()), *expect.instead, *expect.allow)}
    if outcome.cause in ("stolen", "needless load"):
        welcome.discard(result.thief)  # it was another turn that wanted it
    faulted = {*outcome.misused, *(event.name for event in result.trace.of("load") if not event.ok)}
    return [name for name in dict.fromkeys(outcome.loaded) if name in faulted and name not in welcome]
