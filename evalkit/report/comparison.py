"""Several agents side by side: the document of `compare --json`, and its words, tables and plots."""

from collections.abc import Iterator

from msgspec import Struct, structs

from evalkit._util.text import count, dollars, listed, percent
from evalkit.core.answers import Pairing
from evalkit.core.usage import Spend
from evalkit.report.plots.charts import Bar, Bars, Dot, Plot, rate_axis, round_axis
from evalkit.report.plots.sheet import Cell, Section, Sheet, Table, Tone, between, points
from evalkit.report.report import Notice
from evalkit.scoring.tables import RATES, Totals

_SCORE_NAMES = {"path": "path correctness", "completion": "task completion"}


class SideScores(Totals, kw_only=True):
    router: str
    model: str | None
    proxy: bool
    notices: list[Notice]
    trials: int
    """Those behind its rates, over all its cases."""
    errored_trials: int
    error: str
    cost_per_1000_cases: float | None
    spend: Spend
    folder: str
    """Of its first run and that run's report."""

    @property
    def is_idle(self) -> bool:
        """It has no path to score, and no case checks a task."""
        return bool(self.cases) and not (self.trials or self.errored_trials)


class SkillRow(Struct, kw_only=True):
    cases: int
    task_cases: int
    """Those on which task completion was measured."""
    path_correctness: dict[str, float | None]
    task_completion: dict[str, float | None]
    """Each by side."""
    beaten: list[str]
    """The sides that another is shown to beat on these cases."""


class Comparison(Struct, kw_only=True):
    format: int = 1
    best: list[str]
    """The sides that no other is shown to beat."""
    unmeasured: list[str]
    """Those with so many errors in their first run that they were compared with none."""
    cut_short: str
    """The error that ended the further trials."""
    repeated: bool
    """Whether further trials were allowed."""
    date: str
    sides: dict[str, SideScores]
    differences: list[Pairing]
    skills: dict[str, SkillRow]
    task_completion: dict[str, dict[str, float | None]]
    """By skill and side, for the skills that have any."""

    @property
    def is_whole(self) -> bool:
        return not (self.unmeasured or self.cut_short or any(side.errored for side in self.sides.values()))


def sheet_of(result: Comparison) -> Sheet:
    has_winner = len(result.best) == 1 and len(result.sides) > 1
    return Sheet(
        headline=("" if result.is_whole else "Not fully measured. ") + _verdict(result),
        tone="warn" if not result.is_whole else "good" if has_winner else "",
        remarks=list(_remarks(result)),
        problems=list(_problems(result)),
        facts={"cases": f"{max(side.cases for side in result.sides.values()):,}", "date": result.date},
        spend=_spend(result),
        sections=[_scores(result), *_differences(result), *_skills(result)],
    )


def _spend(result: Comparison) -> Spend:
    """The cost of some sides is not that of all."""
    spends = [side.spend for side in result.sides.values()]
    total = sum(spends, Spend())
    return structs.replace(total, cost_usd=None) if any(s.calls and s.cost_usd is None for s in spends) else total


def _verdict(result: Comparison) -> str:
    best, losers = result.best, _losers(result)
    if len(result.sides) == 1:
        return f"Only {next(iter(result.sides))} was run, so there is nothing to compare."
    if not result.differences:
        return "No two sides have a measured score in common."
    if not best:
        return "None is best: each is beaten by another."
    if len(best) == 1:
        why = f"it beats {listed(losers)}" if _beats_all(result) else "each of the others is beaten"
        return f"{best[0]} is best on these cases: {why}."
    behind = f" Beaten: {listed(losers)}." if losers else ""
    if not _among_best(result):
        return f"Unbeaten, but with no score in common: {listed(best, 5)}.{behind}"
    if any(each.gap.sign for each in _among_best(result)):
        return f"No one is best: {listed(best, 5)} are better at different scores.{behind}"
    return f"Cannot tell them apart: {listed(best, 5)}.{behind}"


def _losers(result: Comparison) -> list[str]:
    compared = {name for each in result.differences for name in (each.a, each.b)}
    return [name for name in result.sides if name in compared and name not in result.best]


def _beats_all(result: Comparison) -> bool:
    return {each.b for each in result.differences if each.a in result.best and each.gap.sign} >= set(_losers(result))


def _among_best(result: Comparison) -> list[Pairing]:
    return [each for each in result.differences if each.a in result.best and each.b in result.best]


def _remarks(result: Comparison) -> Iterator[str]:
    if (close := _among_best(result)) and not any(each.gap.sign for each in close):
        yield from _gaps_that_remain(close, result.repeated)
        yield from _cheapest(result)
    wins = [each for each in result.differences if each.a in result.best and each.gap.sign]
    broadly_beaten = {each.b for each in wins if each.gap.broad}
    if narrow := [name for name in _losers(result) if name not in broadly_beaten]:
        yield f"The lead over {listed(narrow)} rests on too few cases to say that other queries would show it."
    if proxies := [name for name, side in result.sides.items() if side.proxy]:
        yield f"A proxy for a model's choice: {listed(proxies)}."
    if idle := [name for name, side in result.sides.items() if side.is_idle]:
        yield f"Nothing to measure with {listed(idle)}: no case checks a task."
    if any(side.trials and side.unchecked and side.path_correctness is None for side in result.sides.values()):
        yield "With no skills, only cases that check a task are run, so its tokens and time are of those alone."


def _gaps_that_remain(close: list[Pairing], repeated: bool) -> Iterator[str]:
    sentences = [
        f"Any gap in {name} is under {most * 100:.1f} points." if most < 1 else f"No gap in {name} is ruled out."
        for score, name in _SCORE_NAMES.items()
        if (most := max((each.gap.most for each in close if each.score == score), default=0))
    ]
    if sentences:
        more = "More cases, or more --effort," if repeated else "Further trials, with --effort standard,"
        yield f"{' '.join(sentences)} {more} would narrow that."


def _cheapest(result: Comparison) -> Iterator[str]:
    """A side with no path to score ran other cases, so its cost cannot stand beside the others'."""
    rivals = [name for name in result.best if result.sides[name].path_correctness is not None]
    costs = {name: cost for name in rivals if (cost := result.sides[name].cost_per_1000_cases) is not None}
    if costs and len(costs) == len(rivals) and min(costs.values()) < 0.9 * max(costs.values()):
        cheapest = min(costs, key=costs.__getitem__)
        among = "them" if rivals == result.best else "those with skills"
        yield f"{cheapest} is the cheapest of {among}, at {dollars(costs[cheapest])} for 1,000 cases."


def _problems(result: Comparison) -> Iterator[str]:
    for name, side in result.sides.items():
        if name in result.unmeasured:
            yield f"{name} could not be measured, and is compared with none: {side.error}"
        elif side.errored_trials:
            yield f"{name}: {count(side.errored_trials, 'trial')} errored, and counted for no side: {side.error}"
    if result.cut_short:
        yield "The trials stopped before the sides were told apart. A rerun without --no-cache goes on from here."


def _tone(result: Comparison, name: str) -> Tone:
    return "good" if name in result.best and _losers(result) and result.is_whole else ""


def _rates(result: Comparison, name: str) -> list[Cell]:
    if name in result.unmeasured:
        return [Cell("unmeasured", "warn"), Cell("-"), Cell("-")]
    path, *others = (percent(getattr(result.sides[name], rate)) for rate in RATES)
    return [Cell(path, _tone(result, name)), *map(Cell, others)]


def _scores(result: Comparison) -> Section:
    any_price = any(side.cost_per_1000_cases is not None for side in result.sides.values())
    rows: list[list[Cell | str]] = [
        [
            Cell(name + " (a proxy)" * side.proxy, link=f"{side.folder}/report.html"),
            *_rates(result, name),
            f"{side.tokens_per_case:,.0f}" if side.tokens_per_case else "-",
            dollars(side.cost_per_1000_cases) if side.tokens_per_case and any_price else "-",
            "-" if side.median_seconds is None else f"{side.median_seconds:.2f}",
            f"{side.trials:,}",
            Cell(f"{side.errored_trials:,}", "warn" if side.errored_trials else ""),
        ]
        for name, side in result.sides.items()
        if not side.is_idle
    ]
    headers = [
        "",
        "path",
        "completion",
        "misuse",
        "tokens a case",
        "cost of 1,000",
        "median seconds",
        "trials",
        "errored",
    ]
    lead = "Over all trials, with 95% intervals in the plots. A name opens the report of that side's first run."
    lead += " Green is unbeaten." * any(_tone(result, name) for name in result.sides)
    return Section("Scores", lead, Table(headers, rows), list(_cost_plots(result)))


def _cost_plots(result: Comparison) -> Iterator[Plot]:
    """Against dollars if every model has a price, and else against tokens."""
    sides = {name: side for name, side in result.sides.items() if name not in result.unmeasured}
    paid = [side for side in sides.values() if side.tokens_per_case]
    priced = bool(paid) and all(side.cost_per_1000_cases is not None for side in paid)
    costs = {name: (side.cost_per_1000_cases if priced else side.tokens_per_case) or 0 for name, side in sides.items()}
    if not paid:
        return
    reach = [0, 1.05 * max(costs.values())]
    if priced:
        x = round_axis(reach, lambda amount: f"${amount:,g}", "cost of 1,000 cases", least=0.001)
    else:
        x = round_axis(reach, lambda tokens: f"{tokens:,.0f}", "tokens a case", least=1)
    for score in RATES[:2]:
        dots = [
            Dot(costs[name], rate, f"{name}: {percent(rate)}", _tone(result, name) or "accent", interval, name)
            for name, side in sides.items()
            if (rate := getattr(side, score)) is not None and (interval := side.intervals[score])
        ]
        if dots:
            title = f"{score.replace('_', ' ').capitalize()} against {'cost' if priced else 'tokens'}"
            yield Plot(title, x, rate_axis(end for dot in dots for end in dot.interval or ()), dots)


def _differences(result: Comparison) -> Iterator[Section]:
    rows, bars = [], []
    for each in sorted(result.differences, key=lambda each: each.score != "path"):
        gap, label = each.gap, f"{each.a} over {each.b}"
        cases = f"{gap.cases_ahead} / {gap.cases_behind}"
        rows.append(
            [label, each.score, points(gap.difference), between(gap.interval), cases, "yes" if gap.sign else "no"]
        )
        text = (
            f"{points(gap.difference)} ({between(gap.interval)}), {'shown' if gap.sign else 'not shown'}. "
            f"Ahead on {count(gap.cases_ahead, 'case')}, behind on {gap.cases_behind:,}."
        )
        bars.append(
            Bar(
                f"{each.score.capitalize()}: {label}",
                text,
                gap.difference,
                gap.interval,
                "good" if gap.sign else "muted",
            )
        )
    if rows:
        lead = (
            "In points, on the trials that both sides had. The intervals hold together 95% of the time. "
            "A lead is shown when its interval is clear of 0."
        )
        headers = ["", "score", "points", "interval", "cases ahead / behind", "shown"]
        yield Section("Paired differences", lead, Table(headers, rows, left=2), bars=Bars(bars))


def _skills(result: Comparison) -> Iterator[Section]:
    for score, title in zip(RATES, ("Path by skill", "Completion by skill"), strict=False):
        rows: list[tuple[float, list[Cell | str]]] = []
        for skill, row in result.skills.items():
            rates: dict[str, float | None] = getattr(row, score)
            cases = row.task_cases if score == "task_completion" else row.cases
            if known := [rate for rate in rates.values() if rate is not None]:
                behind = {name for name in row.beaten if (rate := rates[name]) is not None and rate < max(known)}
                cells = [
                    Cell(f"* {percent(rate)}", "bad") if name in behind else Cell(percent(rate))
                    for name, rate in rates.items()
                ]
                rows.append((max(known) - min(known), [skill or "(no skill)", str(cases), *cells]))
        if rows:
            lead = "The widest spread first. A * marks a side that is shown to be beaten on that skill's cases."
            ordered = [cells for _, cells in sorted(rows, key=lambda row: -row[0])]
            yield Section(
                title, lead, Table(["skill (* beaten)", "cases", *result.sides], ordered), most_in_terminal=20
            )
