"""Routing against the catalogue's size: the document of `sweep --json`, and its words, tables and plots."""

from collections.abc import Iterator

from msgspec import Struct

from evalkit._util.text import count, listed, percent
from evalkit.core.answers import Fall, Gap
from evalkit.core.usage import Spend
from evalkit.report.plots.charts import Axis, Dot, Mark, Plot, rate_axis, round_axis
from evalkit.report.plots.sheet import Cell, Section, Sheet, Table, between, points

_MOST_MARKS = 3


class Point(Struct, kw_only=True):
    skills: int
    path_correctness: float | None
    interval: tuple[float, float] | None
    task_completion: float | None
    misuse_rate: float | None
    tokens_per_case: float | None
    trials: int
    errored_trials: int


class Sweep(Struct, kw_only=True):
    format: int = 1
    profile: str
    router: str
    model: str | None
    proxy: bool
    date: str
    cases: int
    cases_left_out: int
    order: list[str]
    """In which the skills join."""
    guests: list[str]
    points: list[Point]
    overall: Gap | None
    """Path correctness at the smallest size, less that at `judged_to`."""
    judged_to: int | None
    """The largest size, or the last before one that errors left unmeasured."""
    falls_at: int | None
    """The size of the largest fall."""
    falls: list[Fall]
    untested: list[str]
    """Skills that seemed to take queries, but were past the limit of suspects."""
    cut_short: str
    """The error that ended the trials."""
    error: str
    """The first on the curve."""
    spend: Spend

    @property
    def is_whole(self) -> bool:
        return self.overall is not None and not self.cut_short and self.overall.cases == self.cases


def sheet_of(result: Sweep) -> Sheet:
    falls = bool(result.falls or (result.overall and result.overall.sign > 0))
    return Sheet(
        headline=("" if result.is_whole else "Not fully measured. ") + _verdict(result),
        tone="warn" if not result.is_whole else "bad" if falls else "",
        remarks=list(_remarks(result)),
        problems=list(_problems(result)),
        facts={"router": result.router, "model": result.model or "", "cases": f"{result.cases:,}", "date": result.date},
        sections=[_curve(result), *_falls(result)],
        spend=result.spend,
    )


def _verdict(result: Sweep) -> str:
    if result.falls:
        worst = max(result.falls, key=lambda fall: fall.loss)
        where = f"at {_size(worst)}" if worst.at - worst.after == 1 else f"between {worst.after:,} and {worst.at:,}"
        cause = f", when {worst.skill} joins" if worst.skill else ", and no one skill is shown to do it"
        most = " most" * (len(result.falls) > 1)
        cause = "" if result.cut_short and not worst.skill else cause
        return f"Routing falls{most} {where} skills ({points(-worst.loss)} points){cause}."
    if result.overall is None:
        return "There is no curve to judge."
    if result.overall.sign > 0:
        return "Routing falls as the catalogue grows, but at no one size that could be found."
    return f"No fall is shown up to {result.judged_to:,} skills."


def _size(fall: Fall) -> str:
    return f"{fall.at:,}" if fall.whole_at == fall.at else f"{fall.at:,} to {fall.whole_at:,}"


def _remarks(result: Sweep) -> Iterator[str]:
    if result.overall:
        change, first, last = result.overall.reversed(), result.points[0].skills, result.judged_to
        moved = f"{points(change.difference)} points ({between(change.interval)})"
        yield f"From {first:,} to {last:,} skills, path correctness moves by {moved}."
    if result.falls and all(fall.skill for fall in result.falls):
        yield "Each fall that was found is one skill's doing, so mend those descriptions before you cut the library."
    if result.guests:
        yield f"Past {len(result.order) - len(result.guests):,}, the skills are those of --with."
    if result.cases_left_out:
        yield f"Left out: {count(result.cases_left_out, 'case')} of the suite. --skill chooses whose are measured."
    if result.untested:
        yield f"These also seem to take queries, and were not tested: {listed(result.untested, 10)}."
    if result.proxy:
        yield f"The {result.router} router is a proxy for a model's choice. A real model may pick differently."


def _problems(result: Sweep) -> Iterator[str]:
    if result.cut_short:
        yield f"The trials stopped, {result.cut_short} A rerun without --no-cache goes on from here."
    elif errored := sum(point.errored_trials for point in result.points):
        yield f"{count(errored, 'trial')} errored, and counted at no size: {result.error}"


def _curve(result: Sweep) -> Section:
    rows: list[list[Cell | str]] = [
        [
            f"{point.skills:,}",
            percent(point.path_correctness),
            " to ".join(map(percent, point.interval or [None])),
            percent(point.task_completion),
            percent(point.misuse_rate),
            f"{point.tokens_per_case:,.0f}" if point.tokens_per_case else "-",
            f"{point.trials:,}",
            Cell(f"{point.errored_trials:,}", "warn" if point.errored_trials else ""),
        ]
        for point in result.points
    ]
    headers = ["skills", "path", "95% interval", "completion", "misuse", "tokens a case", "trials", "errored"]
    lead = "The same cases at every size. Each has its own skills, and then the others in one fixed order."
    return Section("As the catalogue grows", lead, Table(headers, rows), list(_plots(result)))


def _plots(result: Sweep) -> Iterator[Plot]:
    sizes = [point.skills for point in result.points]
    x = Axis(sizes[0], sizes[-1], [], "skills in the catalogue", logarithmic=True).ticked(sizes)
    marks: list[Mark] = []
    for fall in sorted(result.falls, key=lambda fall: -fall.loss)[:_MOST_MARKS]:
        words = f"{points(-fall.loss)} at {_size(fall)}" + (f": {fall.skill}" if fall.skill else "")
        marks.append(Mark(fall.at, words, "bad", label="" if marks else words))
    meaning = f"the {_MOST_MARKS} largest falls" if len(result.falls) > _MOST_MARKS else "a confirmed fall"
    dots = [
        Dot(each.skills, rate, f"{count(each.skills, 'skill')}: {percent(rate)}", interval=each.interval)
        for each in result.points
        if (rate := each.path_correctness) is not None
    ]
    if dots:
        y, legend = rate_axis(end for dot in dots for end in dot.interval or ()), [("bad", meaning)]
        yield Plot("Path correctness", x, y, dots, [[dot[:2] for dot in dots]], marks, legend if marks else [])
    dots = [
        Dot(each.skills, tokens, f"{count(each.skills, 'skill')}: {tokens:,.0f}")
        for each in result.points
        if (tokens := each.tokens_per_case)
    ]
    if dots:
        y = round_axis([0, *(dot.y for dot in dots)], lambda tokens: f"{tokens:,.0f}", least=1)
        yield Plot("Tokens a case", x, y, dots, [[dot[:2] for dot in dots]])


def _falls(result: Sweep) -> Iterator[Section]:
    rows: list[list[Cell | str]] = [
        [
            _size(fall) if fall.at - fall.after == 1 else f"{fall.after:,} to {fall.at:,}",
            fall.skill or "(no one skill)",
            Cell(points(-fall.loss), "bad"),
            f"{count(fall.gap.cases, 'case')} of {listed([name or '(no skill)' for name in fall.victims])}: "
            f"{points(-fall.gap.difference)} points ({between(fall.gap.reversed().interval)})",
        ]
        for fall in sorted(result.falls, key=lambda fall: -fall.loss)
    ]
    if rows:
        lead = (
            "The largest first, each confirmed on further trials. A skill is named only if the loss goes when another "
            "takes its place. Its size depends on the order in which skills join, and a case's own come first."
        )
        headers = ["at size", "added skill", "points overall", "which cases"]
        yield Section("Falls", lead, Table(headers, rows, left=2, notes_last=True))
