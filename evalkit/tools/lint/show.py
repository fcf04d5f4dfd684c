"""Findings for a terminal, for GitHub and as JSON."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from posixpath import join, normpath
from typing import Any

from evalkit._util.errors import place
from evalkit._util.text import count, listed, one_line
from evalkit.report.ci import annotation
from evalkit.tools.lint.rules import RULES
from evalkit.tools.lint.run import SEVERITIES, Finding, Linted

_MOST_UNFOLDED = {"warning": 5, "note": 2}


def document(linted: Linted) -> dict[str, Any]:
    counts = Counter(finding.severity for finding in linted.findings)
    totals = {"skills": linted.skills, "cases": linted.cases} | {f"{name}s": counts[name] for name in SEVERITIES}
    return {"format": 1, "totals": totals, "findings": linted.findings, "remarks": linted.remarks}


def _groups(linted: Linted, unfold: bool) -> Iterator[tuple[list[Finding], bool]]:
    """The findings of each rule and severity, and whether they are folded. Errors never are."""
    for (severity, _), found in groupby(linted.findings, lambda finding: (finding.severity, finding.rule)):
        group = list(found)
        yield group, not unfold and len(group) > _MOST_UNFOLDED.get(severity, len(group))


def terminal(linted: Linted, folder: str, unfold: bool) -> Iterator[str]:
    """`folder` leads from the working folder to the project, so that an editor can open each place."""
    folds = []
    for group, folded in _groups(linted, unfold):
        if folded:
            first, names = group[0], list(dict.fromkeys(finding.skill or finding.file for finding in group))
            folds.append(
                f"{first.severity} [{first.rule}] x{len(group):,}: {RULES[first.rule].summary}: {listed(names)}"
            )
            continue
        for finding in group:
            where = place(normpath(join(folder, finding.file)), finding.line)
            yield one_line(f"{where}: {finding.severity} [{finding.rule}] {finding.message}", 1000)
            yield f"  fix: {one_line(finding.fix, 500)}"
    yield from (one_line(fold, 300) for fold in folds)
    if linted.findings:
        yield ""
    yield from linted.remarks
    totals = document(linted)["totals"]
    found = ", ".join(count(totals[f"{name}s"], name) for name in SEVERITIES) if linted.findings else "no findings"
    hint = " Unfold with --rule ID or --all." if folds else ""
    yield f"Checked {count(linted.skills, 'skill')} and {count(linted.cases, 'case')}: {found}.{hint}"


def annotations(linted: Linted, folder: str, unfold: bool) -> Iterator[str]:
    """Folded notes get none: they would mark nearly every skill of a pull request."""
    for group, folded in _groups(linted, unfold):
        for found in group if not (folded and group[0].severity == "note") else ():
            level = "notice" if found.severity == "note" else found.severity
            message = f"{one_line(found.message, 1000)}\n{one_line(found.fix, 500)}"
            yield annotation(level, found.rule, message, normpath(join(folder, found.file)), found.line)
