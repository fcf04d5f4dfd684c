"""The four scores, overall, per skill and per kind of case."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import median
from typing import Any

from evalkit.core.case import KINDS
from evalkit.core.messages import Usage
from evalkit.core.results import Result, Snapshot
from evalkit.models.prices import cost
from evalkit.scoring.outcome import CAUSES
from evalkit.scoring.stats import wilson

Row = dict[str, Any]

RATES = ("path_correctness", "task_completion", "misuse_rate")


def rate(row: Row, name: str, outcomes: Iterable[bool | None]) -> None:
    """Add a rate to `row`, with its counts and interval. With nothing behind it, it is None."""
    measured = [outcome for outcome in outcomes if outcome is not None]
    hits, total = sum(measured), len(measured)
    row[name] = hits / total if total else None
    row.setdefault("counts", {})[name] = [hits, total]
    row.setdefault("intervals", {})[name] = [round(end, 4) for end in wilson(hits, total)] if total else None


def summarise(results: Sequence[Result], snapshot: Snapshot) -> Row:
    statuses = Counter(result.outcome.status for result in results)
    outcomes = [result.outcome for result in results if not result.outcome.error]
    usage = sum((result.usage for result in results), Usage())
    row: Row = {"cases": len(results), **{status: statuses[status] for status in ("passed", "failed", "errored")}}
    rate(row, "path_correctness", (outcome.path for outcome in outcomes))
    rate(row, "task_completion", (outcome.completion for outcome in outcomes))
    rate(row, "misuse_rate", (outcome.misuse for outcome in outcomes))
    rate(row, "argument_accuracy", (outcome.arguments for outcome in outcomes))
    rate(row, "output_compliance", (outcome.compliant for outcome in outcomes))
    seconds = [r.trace.latency for r in results if not r.outcome.error and not r.reused and r.trace.events]
    return row | {
        "median_seconds": round(median(seconds), 3) if seconds else None,
        "input_tokens": usage.input,
        "output_tokens": usage.output,
        "cached_tokens": usage.cached,
        "cache_write_tokens": usage.cache_write,
        "reasoning_tokens": usage.reasoning,
        "catalogue_tokens": usage.catalogue,
        "body_tokens": usage.body,
        "other_tokens": usage.total - usage.catalogue - usage.body,
        "tokens_per_case": usage.total / sum(bool(r.usage.total) for r in results) if usage.total else None,
        "tokens_estimated": usage.estimated,
        "cost_usd": cost(usage, snapshot.price) if results else None,
        "loads_per_case": sum(len(outcome.loaded) for outcome in outcomes) / len(outcomes) if outcomes else None,
        "lucky_passes": sum(outcome.lucky for outcome in outcomes),
        "not_applicable": sum(outcome.not_applicable for outcome in outcomes),
    }


def totals(snapshot: Snapshot) -> Row:
    results = list(snapshot.results.values())
    row = summarise(results, snapshot)
    # Loading nothing passes a forbid-only case, so a router that never loads would look good on these.
    forbid_only = [r.outcome.path for r in results if r.case.expect.skills is None and r.case.expect.forbid]
    rate(row, "forbid_only_correctness", forbid_only)
    rate(row, "positive_correctness", (r.outcome.path for r in results if r.case.expected))
    row["first_pick_cases"] = sum(result.trace.depth == "pick" for result in results)
    return row


def by_skill(snapshot: Snapshot) -> dict[str, Row]:
    expecting: dict[str, list[Result]] = defaultdict(list)
    loading: dict[str, list[bool]] = defaultdict(list)
    measured = 0
    for result in snapshot.results.values():
        measured += not result.outcome.error
        for name in result.case.expected:
            expecting[name].append(result)
        for name in set(result.outcome.loaded):
            loading[name].append(name in result.outcome.misused)
    rows = {}
    for name in sorted({*snapshot.library.names, *expecting}):
        own, skill = expecting[name], snapshot.library.get(name)
        rows[name] = row = summarise(own, snapshot)
        rate(row, "misuse_rate", loading[name])
        kinds: dict[str, list[int]] = {}
        for result in own:
            if not result.outcome.error:
                tally = kinds.setdefault(result.case.kind, [0, 0])
                tally[0] += result.outcome.status == "passed"
                tally[1] += 1
        row |= {
            "call_rate": len(loading[name]) / measured if measured else None,
            "kinds": kinds,
            "version": skill and (skill.version or None),
            "hash": skill and skill.hash,
        }
    return rows


def by_kind(snapshot: Snapshot) -> dict[str, Row]:
    groups = {kind: [r for r in snapshot.results.values() if r.case.kind == kind] for kind in KINDS}
    return {kind: summarise(results, snapshot) for kind, results in groups.items() if results}


def by_cause(snapshot: Snapshot) -> dict[str, list[str]]:
    groups = {cause: [key for key, r in snapshot.results.items() if r.outcome.cause == cause] for cause in CAUSES}
    return {cause: ids for cause, ids in groups.items() if ids}


def victim(result: Result) -> str:
    """The skill that should have had the query, or "" if none should."""
    expected = result.case.expected
    return next((name for name in expected if name not in result.outcome.loaded), expected[0] if expected else "")


def confusion(snapshot: Snapshot) -> list[Row]:
    """Who got whose queries, most first. None stands for no skill; forbid-only cases appear only when they fail."""
    cells: Counter[tuple[str, str, bool]] = Counter()
    for result in snapshot.results.values():
        outcome, expect = result.outcome, result.case.expect
        if outcome.path is None or (outcome.path and (expect.skills is None or result.trace.of("too long"))):
            continue
        if outcome.path:
            cells.update((name, name, True) for name in expect.skills or [""])
        else:
            wrong = [name for name in outcome.loaded if name not in (*result.case.expected, *expect.allow)]
            if wrong or victim(result) not in outcome.loaded:
                cells.update((victim(result), name, False) for name in wrong or [""])
    ordered = sorted(cells.items(), key=lambda cell: (-cell[1], cell[0]))
    return [
        {"expected": expected or None, "loaded": loaded or None, "cases": count, "correct": correct}
        for (expected, loaded, correct), count in ordered
    ]
