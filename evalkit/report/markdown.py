"""A summary that fits a pull request comment."""

import re

from evalkit._util.text import one_line, percent
from evalkit.report import story
from evalkit.report.document import Document

_MOST = 10
_ICONS = {"pass": "✅", "regressed": "❌", "unmeasured": "⚠️"}


def literal(text: str, width: int = 500) -> str:
    """A code span, since only there do HTML, links, mentions and issue references all stay text."""
    flat = one_line(text, width)
    fence = "`" * (max(map(len, re.findall("`+", flat)), default=0) + 1)
    return f"{fence} {flat} {fence}" if flat else ""


def markdown(result: Document) -> str:
    title = {
        "pass": "no regression" if result["gated"] else "measured",
        "regressed": "failed",
        "unmeasured": "not measured",
    }
    lines = [
        f"### {_ICONS[result['verdict']]} evalkit: {title[result['verdict']]}",
        "",
        literal(result["headline"]),
        "",
    ]
    lines += [f"Router: {literal(story.agent(result))}. Profile: {literal(result['profile'])}.", ""]
    for heading, key in (("Regressions", "regressions"), ("Advice from a proxy, which fails nothing", "advice")):
        groups = story.grouped(result[key])
        lines += [f"**{heading}**", ""] if groups else []
        for group in groups[:_MOST]:
            lines.append(f"- {literal(story.loss(group))}")
            lines.append(f"  - {literal(group[0]['query'], 160)} {group[0]['evidence']}")
            lines += [f"  - {literal(line)}" for line in story.explanation(group[0])]
        lines += [f"- and {len(groups) - _MOST} more in the report", ""] if len(groups) > _MOST else [""] * bool(groups)
    lines += [f"- {notice['level']}: {literal(notice['text'])}" for notice in result["notices"][:_MOST]]
    lines += ["", "| Score | |", "|---|---|", *(f"| {name} | {text} |" for name, text in story.scores(result)), ""]
    if result["diff"]:
        lines += [story.changes(result), "", *_moved(result)]
    if result["unstable"]:
        lines += [literal(story.unstable(result)), ""]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines))


def _moved(result: Document) -> list[str]:
    rows = []
    for name, now in result["skills"].items():
        was = result["baseline"]["skills"].get(name, now)
        if any(was[key] != now[key] for key in story.SCORE_NAMES):
            cells = [
                percent(now[k]) if was[k] == now[k] else f"{percent(was[k])} → {percent(now[k])}"
                for k in story.SCORE_NAMES
            ]
            rows.append("| " + " | ".join([literal(name, 64).replace("|", "\\|"), *cells]) + " |")
    return ["| Skill | Path | Completion | Misuse |", "|---|---|---|---|", *rows[: 2 * _MOST], ""] if rows else []
