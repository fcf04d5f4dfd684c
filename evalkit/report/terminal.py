"""The summary that a command prints."""

from collections.abc import Iterable, Iterator, Sequence

from evalkit._util.text import count, dollars, listed, one_line, percent
from evalkit.report import story
from evalkit.report.report import Earlier, RegressionRow, Report

_MOST_SKILLS = 20
_MOST_GROUPS = 8
_MOST_WARNINGS = 5
_MOST_QUERIES = 4


def table(rows: Iterable[Sequence[object]], headers: Sequence[str] = (), left: int = 1) -> str:
    """The first `left` columns are aligned left, and the rest right."""
    from tabulate import tabulate

    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    align = ["left" if column < left else "right" for column in range(len(cells[0]))] if cells else None
    style = "simple" if headers else "plain"
    return tabulate(cells, [one_line(header) for header in headers], style, disable_numparse=True, colalign=align)


def summary(result: Report) -> str:
    blocks = [
        _opening(result),
        _skills(result),
        [table(story.scores(result), left=2)] * bool(result.totals.cases) + [*_remarks(result)],
        _upgrade(result),
        _findings("Regressions", result.regressions),
        _moves(result),
        ["Confirmed gains:", *(f"  {one_line(line)}" for line in story.gains(result)[:_MOST_GROUPS])]
        * bool(result.gains),
        _findings("Let through with a reason", result.waived),
        _findings("Advice (small shifts under a proxy do not fail the gate)", result.advice, most=3),
        _notices(result),
        _collisions(result),
        [*filter(None, [result.could_see]), one_line(result.headline)],
    ]
    return "\n\n".join(filter(None, ("\n".join(block) for block in blocks)))


def _opening(result: Report) -> Iterator[str]:
    profile = "" if result.profile == "default" else f" Profile: {result.profile}."
    yield one_line(f"Router: {story.agent(result)}.{profile}")
    if read := result.read:
        cases = count(result.totals.cases, "case")
        line = f"Read {count(read.skills, 'skill')}, and ran {cases} from {count(read.files, 'file')}"
        if read.inferred_labels:
            line += f" ({read.inferred_labels:,} with inferred labels)"
        if read.skipped_files or read.skipped_cases:
            amounts = {"file": read.skipped_files, "case": read.skipped_cases}
            skipped = " and ".join(count(amount, noun) for noun, amount in amounts.items() if amount)
            line += f". Skipped {skipped}: see `evalkit cases`"
        yield line + "."


def _skills(result: Report) -> Iterator[str]:
    skills, before = result.skills, result.baseline.skills if result.baseline else {}

    def cell(name: str, key: str) -> str:
        now, was = getattr(skills[name], key), getattr(before.get(name), key, None)
        points = 0 if now is None or was is None else round((now - was) * 100, 1)
        return percent(now) + (f" ({points:+g})" if points else "")

    def need(name: str) -> tuple[bool, float]:
        path = skills[name].path_correctness
        return "(" not in cell(name, "path_correctness"), 2 if path is None else path

    names = list(skills) if len(skills) <= _MOST_SKILLS else sorted(skills, key=need)[:_MOST_SKILLS]
    keys = [*(key for key in story.SCORE_NAMES if result.totals.rate(key) is not None), "call_rate"]
    headers = ["skill", "cases", *(story.SCORE_NAMES.get(key, "called") for key in keys)]
    rows = [[one_line(name, 50), skills[name].cases, *(cell(name, key) for key in keys)] for name in names]
    if result.totals.tokens_per_case:
        headers.append("tokens a case")
        for name, row in zip(names, rows, strict=True):
            row.append(f"{tokens:,.0f}" if (tokens := skills[name].tokens_per_case) else "-")
    if result.totals.cases > result.totals.errored:
        yield table(rows, headers)
        if len(skills) > len(names):
            yield f"These {len(names)} changed or did worst. The report has all {len(skills):,}."


def _remarks(result: Report) -> Iterator[str]:
    totals, spend = result.totals, result.spend
    passed, forbidding = totals.counts["forbid_only_correctness"]
    if forbidding:
        yield f"Cases that only forbid a skill, which loading nothing would pass: {passed:,} of {forbidding:,} passed."
    if totals.first_pick_cases:
        yield f"{count(totals.first_pick_cases, 'case')} scored on the first pick; --full runs them to the end."
    if totals.not_applicable:
        yield f"{count(totals.not_applicable, 'check')} not applicable with this profile."
    if totals.lucky_passes:
        yield f"{count(totals.lucky_passes, 'case')} got a right answer by a wrong path."
    if result.model or spend.calls:
        line = f"Sent {count(spend.calls, 'call')}"
        if spend.input_tokens:
            line += f" ({spend.input_tokens + spend.output_tokens:,} tokens, cost {dollars(spend.cost_usd)}, "
            line += f"{percent(spend.cached_tokens / spend.input_tokens)} of input from the provider's cache)"
        yield f"{line}. Cached replies: {spend.cache_hits:,}. Results from the baseline: {totals.reused:,}."
    if result.diff and result.totals.cases:
        yield story.changes(result)
    if result.unstable:
        yield one_line(story.unstable(result))


def _upgrade(result: Report) -> Iterator[str]:
    old, new = result.baseline, result.upgrade
    if not (old and new):
        return
    sides: list[Earlier | Report] = [old, new, result]
    rows = [
        [name, *(percent(getattr(side.skills.get(name), "path_correctness", None)) for side in sides)]
        for name in result.skills
    ]
    rows = [row for row in rows if len(set(row[1:])) > 1]
    rows += [
        [f"all: {label}", *(percent(side.totals.rate(key)) for side in sides)]
        for key, label in story.SCORE_NAMES.items()
    ]
    rows.append(["all: cost", *(dollars(side.totals.cost_usd) for side in sides)])
    was, now = (side.model or side.router for side in (old, new))
    yield table(rows, ["path, where it moved", f"{was} (baseline)", f"{now}, same skills", f"{now}, today's skills"])


def _findings(title: str, regressions: list[RegressionRow], most: int = _MOST_GROUPS) -> Iterator[str]:
    groups = story.grouped(regressions)
    if groups:
        yield f"{title}:"
    for group in groups[:most]:
        first = group[0]
        yield f"  {one_line(story.loss(group))}: {listed([found.case for found in group])}"
        yield f'    "{one_line(first.query, 100)}" {first.evidence}'
        yield from (f"    {one_line(line, 600)}" for line in story.explanation(first))
    if len(groups) > most:
        yield f"  The report has {len(groups) - most} more."


def _moves(result: Report) -> Iterator[str]:
    for heading, moves in story.moves(result):
        yield f"{heading}:"
        for move in moves[:_MOST_GROUPS]:
            yield f"  {one_line(story.move(move))}:"
            yield from (f'    "{one_line(query, 100)}"' for query in move.queries[:_MOST_QUERIES])
            if len(move.queries) > _MOST_QUERIES:
                yield f"    and {len(move.queries) - _MOST_QUERIES} more"
            yield from (f"    {one_line(line, 600)}" for line in story.grounds(move))
        if len(moves) > _MOST_GROUPS:
            yield f"  The report has {len(moves) - _MOST_GROUPS} more."
    if story.moves(result):
        yield "A model wrote these queries. `evalkit keep` adds them to your cases."


def _notices(result: Report) -> Iterator[str]:
    labels = {"fail": "Failed", "unmeasured": "Not measured", "warning": "Warning", "info": "Note"}
    for level, label in labels.items():
        texts = [n.text for n in result.notices if n.level == level and not result.headline.endswith(n.text)]
        yield from (f"{label}: {one_line(text)}" for text in texts[:_MOST_WARNINGS])
        if len(texts) > _MOST_WARNINGS:
            yield f"{label}: the report has {len(texts) - _MOST_WARNINGS} more."


def _collisions(result: Report) -> Iterator[str]:
    worst = [cell for cell in result.confusion if not cell.correct and cell.loaded][:3]
    if worst:
        yield "Worst collisions:"
    for cell in worst:
        whose = f"from {cell.expected}" if cell.expected else "that it should have left"
        taker = str(cell.loaded) + ("" if cell.loaded in result.skills else ", which does not exist,")
        yield "  " + one_line(f"{taker} took {count(cell.cases, 'case')} {whose}")
