"""The one place where findings and waivers become a verdict.

The exit code, `accept`, `--approve`, pytest, the API and every report all read it from here.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from evalkit.core.findings import Finding, Waiver

Name = Literal["regressed", "unmeasured", "pass"]

WORST_FIRST: tuple[Name, ...] = ("regressed", "unmeasured", "pass")
EXIT_CODES: dict[Name, int] = {"regressed": 1, "unmeasured": 3, "pass": 0}


@dataclass(frozen=True)
class Verdict:
    blocking: tuple[Finding, ...]
    """What keeps the run from being green."""
    waived: tuple[tuple[Finding, Waiver], ...]
    """What would, but for someone's reason."""
    other: tuple[Finding, ...]

    @property
    def name(self) -> Name:
        if any(finding.level == "fail" for finding in self.blocking):
            return "regressed"
        return "unmeasured" if self.blocking else "pass"


def verdict(findings: Iterable[Finding], waivers: Iterable[Waiver] = ()) -> Verdict:
    by_subject: dict[str, list[Waiver]] = defaultdict(list)
    for each in waivers:
        by_subject[each.claim.subject].append(each)
    blocking, waived, other = [], [], []
    for finding in findings:
        if finding.level in ("warning", "info"):
            other.append(finding)
            continue
        candidates = by_subject[finding.claim.subject] if finding.claim else []
        if waiver := next(filter(finding.is_waived_by, candidates), None):
            waived.append((finding, waiver))
        else:
            blocking.append(finding)
    return Verdict(tuple(blocking), tuple(waived), tuple(other))
