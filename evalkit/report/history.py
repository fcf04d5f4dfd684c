"""The baselines over time: the document of `history --json`, and its words, tables and plots."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from evalkit._util.text import count, listed, percent
from evalkit.core.answers import Gap
from evalkit.report.plots.charts import Axis, Dot, Mark, Plot, Spark, rate_axis, round_axis
from evalkit.report.plots.sheet import Cell, Section, Sheet, Table, between, points
from evalkit.scoring.tables import RATES, Scores, SkillScores, Totals

_SCORES = (*RATES, "tokens_per_case")
_HEADERS = ("path", "completion", "misuse", "tokens a case")
_TITLES = ("Path correctness", "Task completion", "Misuse rate", "Tokens a case")
_KINDS = {"Regression": "Accepted regression", "Departed": "Retired"}
_LEGEND = {"accent": "model changed", "warn": "accepted with a reason"}


class ModelChange(Struct):
    """The router, the model, its parameters, or the model that the server said it ran."""

    was: str
    now: str


class Accepted(Struct, frozen=True):
    kind: str
    subject: str
    """The case or skill, if the finding was about one."""
    reason: str


class Point(Struct, kw_only=True):
    commit: str | None
    """None for a baseline on disk that is not committed."""
    date: str
    subject: str
    measured: str
    """The baseline's own date."""
    router: str
    model: str | None
    served_model: str
    proxy: bool
    model_change: ModelChange | None
    accepted: list[Accepted]
    """What this baseline is the first to let through."""
    totals: Totals
    skills: dict[str, SkillScores]


class Unreadable(Struct):
    commit: str | None
    problem: str


class History(Struct, kw_only=True):
    format: int = 1
    profile: str
    other_profiles: list[str]
    """Those that have a baseline on disk."""
    since: str | None
    points: list[Point]
    """Oldest first."""
    change: Gap | None
    """Of path correctness, from the first point to the last, on the cases that both have."""
    unreadable: list[Unreadable]
    shallow: bool
    """The clone lacks older commits."""


def sheet_of(result: History) -> Sheet:
    problems = [f"Left out, {_short(each.commit)}: {each.problem}" for each in result.unreadable]
    if result.shallow:
        problems.append(
            "This clone is shallow, so older baselines may be missing, and the first shows all that was accepted "
            "by then. Run `git fetch --unshallow`."
        )
    lead = "Each baseline in turn. Totals also move when cases are added or retired."
    return Sheet(
        headline=_headline(result.points, result.since or ""),
        remarks=list(_remarks(result)),
        problems=problems,
        facts={"profile": result.profile, "latest agent": _agent(result.points[-1])},
        sections=[
            Section("The four scores", lead, plots=list(_plots(result.points))),
            *_events(result.points),
            _skills(result.points),
            _baselines(result.points),
        ],
    )


def _short(commit: str | None) -> str:
    return commit[:7] if commit else "uncommitted"


def _agent(point: Point) -> str:
    return point.model or point.router + " (a proxy)" * point.proxy


def _shown(scores: Scores, name: str) -> str:
    value = getattr(scores, name)
    return percent(value) if name in RATES or value is None else f"{value:,.0f}"


def _headline(all_points: Sequence[Point], since: str) -> str:
    was, now = (percent(point.totals.path_correctness) for point in (all_points[0], all_points[-1]))
    start = all_points[0].date
    if len(all_points) == 1 and start < since:
        return f"The baseline has not changed since {start}. Its path correctness is {now}."
    if len(all_points) == 1:
        return f"There is one baseline so far, of {start}. Its path correctness is {now}."
    return f"Since {max(start, since)}, path correctness went from {was} to {now} over {len(all_points):,} baselines."


def _remarks(result: History) -> Iterator[str]:
    if change := result.change:
        moved = f"{points(change.difference)} points ({between(change.interval)})"
        accepted = [each for point in result.points[1:] for each in point.accepted if each.kind == "Regression"]
        if change.difference < 0 and accepted:
            moved += f", with {count(len(accepted), 'regression')} accepted on the way"
        elif change.difference and not change.sign:
            moved += ", which may be noise"
        yield f"On the {count(change.cases, 'case')} that the first and the last both have: {moved}."
    elif len(result.points) > 1:
        yield "The first and the last have no case in common."
    if proxies := sum(point.proxy for point in result.points):
        yield f"Measured by a proxy for a model's choice: {proxies:,} of {count(len(result.points), 'baseline')}."
    if result.other_profiles:
        yield f"This is the profile {result.profile}. --profile also takes {listed(result.other_profiles)}."


def _news(point: Point) -> Iterator[tuple[str, str]]:
    """A tone and a sentence for each thing to mark."""
    if point.model_change:
        yield "accent", f"Model changed: {point.model_change.was} to {point.model_change.now}"
    subjects: dict[tuple[str, str], list[str]] = defaultdict(list)
    for each in point.accepted:
        subjects[_KINDS.get(each.kind, "Accepted finding"), each.reason] += [each.subject] * bool(each.subject)
    for (kind, reason), names in subjects.items():
        yield "warn", f"{kind}{f' ({listed(names)})' if names else ''}: {reason}"


def _plots(all_points: Sequence[Point]) -> Iterator[Plot]:
    last = len(all_points) - 1
    x = Axis(
        0, last, [(index, all_points[index].date) for index in sorted({0, last // 2, last})], "baselines, in order"
    )
    marks = [Mark(i, f"{each.date}. {text}", tone) for i, each in enumerate(all_points) for tone, text in _news(each)]
    legend = [(tone, text) for tone, text in _LEGEND.items() if any(mark.tone == tone for mark in marks)]
    for name, title in zip(_SCORES, _TITLES, strict=True):
        dots, lines = [], [list[tuple[float, float]]()]
        for index, point in enumerate(all_points):
            if (value := getattr(point.totals, name)) is None:
                lines.append([])
                continue
            dots.append(Dot(index, value, f"{point.date}, {_short(point.commit)}: {_shown(point.totals, name)}"))
            lines[-1].append((index, value))
        if values := [dot.y for dot in dots]:
            y = rate_axis(values) if name in RATES else round_axis([0, *values], lambda n: f"{n:,.0f}", least=1)
            yield Plot(title, x, y, dots, list(filter(None, lines)), marks, legend)


def _events(all_points: Sequence[Point]) -> Iterator[Section]:
    rows = [[each.date, _short(each.commit), text] for each in reversed(all_points) for _, text in _news(each)]
    if rows:
        table = Table(["date", "commit", "what happened"], rows, left=2, notes_last=True)
        yield Section("Model changes and accepted regressions", "Newest first.", table, most_in_terminal=15)


def _skills(all_points: Sequence[Point]) -> Section:
    rows: list[tuple[float, list[Cell | str]]] = []
    for skill in sorted({name for point in all_points for name in point.skills}):
        own = [point.skills.get(skill) for point in all_points]
        cells = []
        for name in _SCORES:
            values = [getattr(each, name) if each else None for each in own]
            known = [each for each, value in zip(own, values, strict=True) if each and value is not None]
            most = 1 if name in RATES else max(filter(None, values), default=1)
            spark = Spark([value and value / most for value in values]) if len(known) > 1 else None
            latest = _shown(own[-1], name) if own[-1] else "-"
            earliest = _shown(known[0], name) if known else latest
            cells.append(Cell(latest if earliest == latest else f"{earliest} → {latest}", spark=spark))
        rates = [each.path_correctness for each in own if each and each.path_correctness is not None]
        label, cases = (skill, f"{own[-1].cases:,}") if own[-1] else (f"{skill} (gone)", "-")
        rows.append((rates[-1] - rates[0] if rates else 0, [label, cases, *cells]))
    lead = "From its first measure to the latest, with the largest fall in path correctness first."
    ordered = [cells for _, cells in sorted(rows, key=lambda row: row[0])]
    return Section("By skill", lead, Table(["skill", "cases", *_HEADERS], ordered), most_in_terminal=20)


def _baselines(all_points: Sequence[Point]) -> Section:
    rows = [
        [each.date, _short(each.commit), _agent(each), f"{each.totals.cases:,}"]
        + [_shown(each.totals, name) for name in _SCORES]
        for each in reversed(all_points)
    ]
    table = Table(["date", "commit", "agent", "cases", *_HEADERS], rows, left=3)
    return Section(
        "Baselines",
        "Newest first. `evalkit diff COMMIT COMMIT` lists the cases that moved.",
        table,
        most_in_terminal=20,
    )
