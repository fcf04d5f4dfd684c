"""Sentences about a run that the terminal, Markdown, JUnit and pytest all use."""

from collections.abc import Iterable

from evalkit._util.errors import place
from evalkit._util.text import count, dollars, listed, one_line, percent
from evalkit.report.report import BlameRow, CaseRow, GainRow, MoveRow, RegressionRow, Report

SCORE_NAMES = {"path_correctness": "path", "task_completion": "completion", "misuse_rate": "misuse"}


def agent(result: Report) -> str:
    if result.proxy:
        return f"{result.router}, a proxy for a model's choice"
    return f"{result.router} on {result.model}" if result.model else str(result.router)


def grouped(regressions: Iterable[RegressionRow]) -> list[list[RegressionRow]]:
    """Regressions that tell one story, the largest group first."""
    groups: dict[object, list[RegressionRow]] = {}
    for found in regressions:
        blamed = tuple((blame.skill, blame.text) for blame in found.blame)
        kind = found.basis if found.basis in ("new", "model") else ""
        groups.setdefault((found.skill, found.thief, found.score, blamed, kind), []).append(found)
    return sorted(groups.values(), key=len, reverse=True)


def loss(group: list[RegressionRow]) -> str:
    first, cases = group[0], count(len(group), "case")
    skill, thief = first.skill, first.thief
    if first.basis == "new":
        return f"{count(len(group), 'new or changed case')}{f' of {skill}' if skill else ''} failing"
    lead = "On the new model, " if first.basis == "model" else ""
    if first.score == "completion":
        return f"{lead}{skill or 'the agent'} no longer completes {cases}"
    if skill and first.score == "path":
        return f"{lead}{skill} lost {cases}" + (f" to {thief}" if thief else "")
    return f"{lead}{thief} took {cases} not meant for it" if thief else f"{lead}{cases} broke"


def cause(blame: BlameRow) -> str:
    where = f" ({place(blame.file, blame.line)})" if blame.file else ""
    where += ", before the last accept" if blame.accepted else ""
    if not blame.text:
        part = f"the {blame.field} of " if blame.field else ""
        return f"{part}{blame.skill} was {blame.change}{where}"
    was = f', was "{blame.before}"' if blame.before else ""
    return f'{blame.action} in the {blame.field} of {blame.skill}{where}: "{blame.text}"{was}'


def explanation(found: RegressionRow | MoveRow) -> list[str]:
    lines = [f"cause: {cause(blame)}" for blame in found.blame]
    return [*lines, *([found.note] if found.note else [])]


def moves(result: Report) -> list[tuple[str, list[MoveRow]]]:
    """The moved probes under their headings."""
    if not result.probes:
        return []
    found = result.probes.moves
    kinds = {
        "Losses that probes found": result.probes.losses,
        "Losses let through with a reason": [each for each in found if each.fails and each.reason],
        "Effects of the edit, which fail nothing": [each for each in found if not each.fails],
    }
    return [(heading, rows) for heading, rows in kinds.items() if rows]


def move(found: MoveRow) -> str:
    queries = "these queries" if len(found.queries) > 1 else "this query"
    way = f"from {found.source or 'no skill'} to {found.to or 'no skill'}"
    return f"This edit to {found.edited} moves {queries} {way}"


def grounds(found: MoveRow) -> list[str]:
    return [found.evidence, *explanation(found), *([f"reason: {found.reason}"] if found.reason else [])]


def expectation(case: CaseRow) -> str:
    parts = [] if case.expected is None else [", ".join(case.expected) or "no skill"]
    return "; ".join([*parts, *([f"not {', '.join(case.forbid)}"] if case.forbid else [])]) or "any skill"


def failure(case: CaseRow, found: RegressionRow | None = None) -> list[str]:
    """Why one case did not pass, a fact to a line."""
    lines = [f"query:    {one_line(case.query, 300) or '(empty)'}", f"expected: {one_line(expectation(case))}"]
    if case.error:
        return [*lines, f"error:    {one_line(case.error)}"]
    lines.append(f"loaded:   {one_line(', '.join(found.loaded if found else case.loaded)) or 'nothing'}")
    if case.cause:
        lines.append(f"cause:    {case.cause}: {one_line(case.detail or '')}")
    if case.why:
        lines.append(f"gate:     {one_line(case.why)}")
    if found:
        lines.append(f"evidence: {found.evidence}")
        lines += [f"blame:    {one_line(line.removeprefix('cause: '))}" for line in explanation(found)]
    return lines


def scores(result: Report) -> list[tuple[str, str]]:
    """The overall scores as (name, text), with any change since the baseline."""
    totals, before = result.totals, result.baseline.totals if result.baseline else None
    rows = []
    for key in SCORE_NAMES:
        text = "not measured"
        if totals.rate(key) is not None:
            (hits, total), (low, high) = totals.counts[key], totals.intervals[key] or (0, 1)
            text = (
                f"{percent(totals.rate(key))} ({hits:,} of {total:,}; 95% interval {percent(low)} to {percent(high)})"
            )
        was = f", was {percent(before.rate(key))}" if before and before.rate(key) != totals.rate(key) else ""
        rows.append((key.replace("_", " "), text + was))
    for key in ("argument_accuracy", "output_compliance"):
        if totals.rate(key) is not None:
            rows.append(
                (key.replace("_", " "), "{} ({:,} of {:,})".format(percent(totals.rate(key)), *totals.counts[key]))
            )
    if tokens := totals.input_tokens + totals.output_tokens:
        text = f"{tokens:,}{' (estimated)' if totals.tokens_estimated else ''}, cost {dollars(totals.cost_usd)}"
        if result.diff and (change := result.diff.token_change) is not None:
            text += f", {change:+.1%} against the baseline"
        rows.append(("tokens", text))
    if judge := result.judge:
        rows.append(("judge", f"{judge.input_tokens + judge.output_tokens:,} tokens, cost {dollars(judge.cost_usd)}"))
    return rows


def changes(result: Report) -> str:
    diff = result.diff
    assert diff and result.baseline
    names = {"regressed": "newly failing", "still_failing": "still failing"}
    keys = ("regressed", "fixed", "still_failing", "new", "changed", "removed")
    parts = [f"{len(getattr(diff, key)):,} {names.get(key, key)}" for key in keys if getattr(diff, key)]
    return f"Since the baseline of {result.baseline.date}: {', '.join(parts) or 'no measured case changed'}."


def gains(result: Report) -> list[str]:
    """A line for each skill."""
    by_skill: dict[str | None, list[GainRow]] = {}
    for gain in result.gains:
        by_skill.setdefault(gain.skill, []).append(gain)
    return [
        f"{skill or 'no-skill cases'} gained {count(len(own), 'case')}: {listed([gain.case for gain in own])} "
        f"({own[0].evidence})"
        for skill, own in by_skill.items()
    ]


def unstable(result: Report) -> str:
    cases = list(result.unstable)
    return f"{count(len(cases), 'unstable case')}, not failing the gate: {listed(cases)}."
