"""Sentences about a run that the terminal, Markdown, JUnit and pytest all use."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from evalkit._util.errors import place
from evalkit._util.text import count, dollars, listed, one_line, percent
from evalkit.core.case import Expect
from evalkit.core.findings import Regression
from evalkit.core.notes import PooledLoss
from evalkit.core.outcome import Tally
from evalkit.report.causes import Cause, Loss, causes
from evalkit.report.report import BlameRow, CaseRow, GainRow, MoveRow, Notice, RegressionRow, Report
from evalkit.report.wording import fall, of
from evalkit.scoring.checks import wanted_skills

SCORE_NAMES = {"path_correctness": "path", "task_completion": "completion", "misuse_rate": "misuse"}

_MOST_QUERIES = 4
_MOST_ADVICE = 3


def agent(result: Report) -> str:
    if result.proxy:
        return f"{result.router}, a proxy for a model's choice"
    return f"{result.router} on {result.model}" if result.model else str(result.router)


def loss(group: Loss) -> str:
    first, cases = group[0], count(len(group), "case")
    skill, thief = first.skill, first.thief
    if first.basis == "new":
        return f"{count(len(group), 'new or changed case')}{f' of {skill}' if skill else ''} failing"
    lead = "On the new model, " if first.basis == "model" else ""
    if first.pool:
        return lead + fall(first.pool, first.score)
    if first.score == "completion":
        return f"{lead}{skill or 'the agent'} no longer completes {cases}"
    if skill and first.score == "path":
        return f"{lead}{skill} lost {cases}" + (f" to {thief}" if thief else "")
    return f"{lead}{thief} took {cases} not meant for it" if thief else f"{lead}{cases} broke"


def remarks(group: Loss) -> list[str]:
    """What holds for all the cases of a loss."""
    first, lines = group[0], []
    if pool := first.pool:
        thieves = [name for name, _ in Counter(found.thief for found in group if found.thief).most_common()]
        lines.append(
            f"Its {count(pool.cases, 'case')} passed {of(pool.old)} trials before and {of(pool.new)} now. "
            f"That proves the loss for them together, and {len(group):,} showed it"
            + (f", going to {listed(thieves)}." if thieves else ".")
        )
    return [*lines, *([f"Let through because: {first.reason}"] if first.reason else [])]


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


class Line(NamedTuple):
    depth: int
    text: str


def findings(result: Report, most: int) -> Iterator[tuple[str, list[Line]]]:
    """Under each heading, an outline: a cause, what it broke, and the evidence. Each list stops at `most`."""
    moves = result.probes.moves if result.probes else []
    kinds = {
        "Regressions": causes(result.regressions, result.probes.losses if result.probes else []),
        "Let through with a reason": causes(result.waived, [each for each in moves if each.fails and each.reason]),
        "Effects of the edit, which fail nothing": causes([], [each for each in moves if not each.fails]),
        "Advice from a proxy, which fails nothing": causes(result.advice),
    }
    for heading, found in kinds.items():
        if found:
            room = min(most, _MOST_ADVICE) if heading.startswith("Advice") else most
            yield heading, _first([list(_outline(each, room)) for each in found], room, depth=0)


def _outline(found: Cause, most: int) -> Iterator[Line]:
    told = [*(f"cause: {cause(blame)}" for blame in found.blames), *filter(None, [found.note])]
    yield from (Line(0, line) for line in told)
    depth = 1 if told else 0
    effects = [(f"{loss(group)}: {listed([each.case for each in group])}", _proof(group)) for group in found.losses]
    for each in found.moves:
        queries = _first([[Line(0, f'"{one_line(query, 100)}"')] for query in each.queries], _MOST_QUERIES, depth=0)
        effects.append((f"{move(each)}:", [*(line.text for line in queries), *grounds(each)]))
    blocks = [[Line(depth, title), *(Line(depth + 1, line) for line in proof)] for title, proof in effects]
    yield from _first(blocks, most, depth)


def _proof(group: Loss) -> list[str]:
    first = group[0]
    return [*([] if first.pool else [f'"{one_line(first.query, 100)}" {first.evidence}']), *remarks(group)]


def _first(blocks: list[list[Line]], most: int, depth: int) -> list[Line]:
    rest = [Line(depth, f"and {len(blocks) - most} more in the report")] if len(blocks) > most else []
    return [*(line for block in blocks[:most] for line in block), *rest]


def notices(result: Report) -> list[Notice]:
    """Those that no loss has told of already."""
    return [notice for notice in result.notices if notice.kind not in (PooledLoss.__name__, Regression.__name__)]


def move(found: MoveRow) -> str:
    queries = "these queries" if len(found.queries) > 1 else "this query"
    way = f"from {found.source or 'no skill'} to {found.to or 'no skill'}"
    return f"This edit to {found.edited} moves {queries} {way}"


def grounds(found: MoveRow) -> list[str]:
    return [f"They {found.evidence}.", *([f"Let through because: {found.reason}"] if found.reason else [])]


def expectation(case: CaseRow) -> str:
    return wanted_skills(Expect(skills=case.expected, instead=case.instead, forbid=case.forbid))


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
    """The overall scores as (name, text), with any change since the baseline that is not known to be noise."""
    totals, before = result.totals, result.baseline.totals if result.baseline else None
    confirmed: list[RegressionRow | GainRow] = [*result.regressions, *result.waived, *result.gains]
    rows = []
    for key in SCORE_NAMES:
        text = "not measured"
        if totals.rate(key) is not None:
            (hits, total), (low, high) = totals.counts[key], totals.intervals[key] or (0, 1)
            text = (
                f"{percent(totals.rate(key))} ({hits:,} of {total:,}; 95% interval {percent(low)} to {percent(high)})"
            )
        # Under the gate, a difference that it did not confirm is noise.
        is_news = not result.gated or any(found.score == SCORE_NAMES[key] for found in confirmed)
        was = (
            f", was {percent(before.rate(key))}" if is_news and before and before.rate(key) != totals.rate(key) else ""
        )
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


def gains(result: Report) -> list[str]:
    """A line for each skill, with the trials of all its gains."""
    by_skill: dict[str | None, list[GainRow]] = {}
    for gain in result.gains:
        by_skill.setdefault(gain.skill, []).append(gain)
    lines = []
    for skill, own in sorted(by_skill.items(), key=lambda item: -len(item[1])):
        old, new = _total([gain.old for gain in own]), _total([gain.new for gain in own])
        lines.append(
            f"{skill or 'The cases that expect no skill'} gained {count(len(own), 'case')} "
            f"({listed([gain.case for gain in own])}): {of(old)} fresh trials passed before, and {of(new)} now"
        )
    return lines


def _total(tallies: list[Tally]) -> Tally:
    return Tally(sum(tally.passed for tally in tallies), sum(tally.trials for tally in tallies))


def confirmed(result: Report, skill: str) -> str:
    """How many cases the gate confirmed that a skill lost, took or gained."""
    losses = [*result.regressions, *result.waived]
    sizes = {
        "lost": sum(found.skill == skill for found in losses),
        "took": sum(found.thief == skill != found.skill for found in losses),
        "gained": sum(gain.skill == skill for gain in result.gains),
    }
    return ", ".join(f"{what} {size:,}" for what, size in sizes.items() if size)


def involved(result: Report) -> list[str]:
    """The skills that a confirmed loss or gain is about, as its victim or its thief. Those in most losses lead."""
    losses = [*result.regressions, *result.waived]
    parties = Counter([*(found.skill for found in losses), *(found.thief for found in losses)])
    names = [*(name for name, _ in parties.most_common()), *(gain.skill for gain in result.gains)]
    return [name for name in dict.fromkeys(names) if name and name in result.skills]
