"""A summary that fits a pull request comment."""

import re

from evalkit._util.text import one_line, percent
from evalkit.report import changes, story
from evalkit.report.report import Report

_MOST = 10
_ICONS = {"pass": "✅", "regressed": "❌", "unmeasured": "⚠️"}


def literal(text: str, width: int = 500) -> str:
    """A code span, since only there do HTML, links, mentions and issue references all stay text."""
    flat = one_line(text, width)
    fence = "`" * (max(map(len, re.findall("`+", flat)), default=0) + 1)
    return f"{fence} {flat} {fence}" if flat else ""


def markdown(result: Report) -> str:
    passed = "measured" if not result.gated else "passed" if result.proxy or result.waived else "no regression"
    title = {"pass": passed, "regressed": "failed", "unmeasured": "not measured"}
    icon, said = _ICONS[result.verdict], title[result.verdict]
    if result.verdict == "regressed" and any(notice.is_unjudged for notice in result.notices):
        icon, said = _ICONS["unmeasured"], "not judged"
    lines = [f"### {icon} evalkit: {said}", "", literal(result.headline), ""]
    lines += [result.could_see, ""] if result.could_see else []
    lines += [f"Router: {literal(story.agent(result))}. Profile: {literal(result.profile)}.", ""]
    for heading, outline in story.findings(result, _MOST):
        lines += [f"**{heading}**", "", *(f"{'  ' * depth}- {literal(text)}" for depth, text in outline), ""]
    if result.probes and result.probes.moves:
        lines += [f"A model wrote these queries. {literal(result.probes.keep)} adds them to your cases.", ""]
    if result.gains:
        lines += ["**Confirmed gains**", "", *(f"- {literal(line)}" for line in story.gains(result)[:_MOST]), ""]
    notices = [notice for notice in story.notices(result) if not notice.is_unjudged]
    lines += [f"- {notice.level}: {literal(notice.text)}" for notice in notices[:_MOST]]
    lines.append("")
    if result.totals.cases:
        lines += ["| Score | |", "|---|---|", *(f"| {name} | {text} |" for name, text in story.scores(result)), ""]
    lines += [changes.sentence(result) or "", "", *_moved(result)]
    if result.verdict != "pass":
        lines += [f"Next: {literal(result.next.command)} {literal(result.next.why)}", ""]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines))


def _moved(result: Report) -> list[str]:
    """Under the gate, only the skills that it confirmed a change of."""
    rows = []
    for name in story.involved(result) if result.gated else result.skills:
        now = result.skills[name]
        earlier = result.baseline.skills.get(name, now) if result.baseline else now
        rates = [(getattr(earlier, key), getattr(now, key)) for key in story.SCORE_NAMES]
        if result.gated or any(was != today for was, today in rates):
            cells = [percent(today) if was == today else f"{percent(was)} → {percent(today)}" for was, today in rates]
            cells += [story.confirmed(result, name)] if result.gated else []
            rows.append([literal(name, 64).replace("|", "\\|"), *cells])
    head = ["Skill", "Path", "Completion", "Misuse", *(["Confirmed"] if result.gated else [])]
    table = [head, ["---"] * len(head), *rows[: 2 * _MOST]]
    rest = [f"The report has {len(rows) - 2 * _MOST:,} more.", ""] if len(rows) > 2 * _MOST else []
    return [*(f"| {' | '.join(cells)} |" for cells in table), "", *rest] if rows else []
