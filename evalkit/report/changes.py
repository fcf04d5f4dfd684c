"""What became of each case since the baseline, with what the gate confirmed kept apart from what may be noise."""

from collections import Counter

from evalkit.report.report import CaseRow, Report

NAMES = {
    "regression": ("confirmed regression", "confirmed regressions"),
    "waived": ("regression let through", "regressions let through"),
    "gain": ("confirmed gain", "confirmed gains"),
    "unsettled": ("not settled", "not settled"),
    "unstable": ("unstable", "unstable"),
    "advice": ("flip under the proxy", "flips under the proxy"),
    "regressed": ("newly failing", "newly failing"),
    "fixed": ("newly passing", "newly passing"),
    "still failing": ("still failing", "still failing"),
    "new": ("new", "new"),
    "changed": ("changed", "changed"),
    "lost": ("no longer measured", "no longer measured"),
    "removed": ("gone from the suite", "gone from the suite"),
}
"""Of one case, and of several."""


def of(case: CaseRow) -> str | None:
    """One key of `NAMES`, so that no case is counted twice."""
    return case.finding or case.change


def groups(result: Report) -> list[tuple[str, tuple[str, ...]]]:
    return [
        ("By the gate", ("regression", "waived", "gain", "unsettled")),
        ("Not confirmed" if result.gated else "Not judged", ("unstable", "advice", "regressed", "fixed")),
        ("Other cases", ("still failing", "new", "changed", "lost")),
    ]


def sentence(result: Report) -> str | None:
    """None where nothing is new."""
    if not (result.diff and result.baseline):
        return None
    sizes = Counter(of(case) for case in result.cases)
    sizes["removed"] = len(result.diff.removed)
    if not any(size for change, size in sizes.items() if change not in (None, "still failing")):
        return None

    def told(*changes: str) -> str:
        return ", ".join(f"{sizes[key]:,} {NAMES[key][sizes[key] > 1]}" for key in changes if sizes[key])

    (_, by_gate), (label, flips), (_, others) = groups(result)
    parts = [told(*by_gate, *others, "removed"), told(*flips) and f"{told(*flips)} ({label.lower()})"]
    return f"Since the baseline of {result.baseline.date}: {'; '.join(filter(None, parts))}."
