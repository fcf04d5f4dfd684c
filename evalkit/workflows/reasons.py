"""What `accept` may take in: each finding that it would clear needs a reason, which the baseline keeps as a waiver."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date

from evalkit._util.errors import InputError
from evalkit._util.text import count, listed
from evalkit.core import notes
from evalkit.core.findings import Finding, Regression, Waiver
from evalkit.core.verdict import verdict
from evalkit.report.notices import notices_of
from evalkit.workflows.audit import QUARTER_DAYS, STANDING_KINDS

_FOR_A_MAINTAINER = (notes.Weakened, notes.ProfileRemoved, notes.BeyondProxy)


@dataclass(frozen=True)
class Choice:
    """What the user named. Naming cases or skills accepts those alone."""

    cases: frozenset[str] = frozenset()
    skills: frozenset[str] = frozenset()
    everything: bool = False
    reason: str = ""
    retiring: bool = False
    """The reason is for the cases that have left the suite, and for nothing else."""

    @property
    def partial(self) -> bool:
        return bool(self.cases or self.skills) and not self.everything


@dataclass(frozen=True)
class Settlement:
    waived: list[Finding]
    still_open: list[Finding]
    """Differences from the baseline that were not named. The baseline must go on showing them."""


def settle(
    findings: Iterable[Finding],
    standing: Iterable[Waiver],
    choice: Choice,
    cases: Collection[str],
    departed: Collection[str],
) -> Settlement:
    """`cases` are those being accepted, and `departed` have left the suite.

    Raises if that would clear a finding with no reason given.
    """
    blocking = verdict(findings, standing).blocking
    waivable = [each for each in blocking if each.claim and not isinstance(each, _FOR_A_MAINTAINER)]
    cleared = [each for each in waivable if _would_clear(each, choice, cases)]
    waived = [each for each in waivable if choice.reason and _is_named(each, choice, cases, departed)]
    if without_reason := [each for each in cleared if each not in set(waived)]:
        raise InputError(_refusal(without_reason, choice))
    return Settlement(waived, [each for each in waivable if each not in set(waived) and _is_a_difference(each)])


def _is_a_difference(finding: Finding) -> bool:
    stopped_loading = isinstance(finding, notes.Unread) and finding.what == "skill" and finding.guarded
    return stopped_loading or finding.kind not in STANDING_KINDS


def _would_clear(finding: Finding, choice: Choice, cases: Collection[str]) -> bool:
    match finding:
        case Regression() | notes.LostScore():
            return finding.case in cases
        case _ if isinstance(finding, notes.OF_A_WORDING):
            return not choice.partial or _names_its_skill(finding, choice)
        case notes.TokenGrowth():
            return True
    return _is_a_difference(finding) and not choice.partial


def _is_named(finding: Finding, choice: Choice, cases: Collection[str], departed: Collection[str]) -> bool:
    if isinstance(finding, Regression | notes.LostScore) and finding.case in departed and finding.case in cases:
        return True
    if choice.retiring:
        return False
    match finding:
        case Regression() | notes.LostScore():
            return finding.case in cases and (choice.partial or choice.everything)
        case _ if isinstance(finding, notes.OF_A_WORDING):
            return choice.everything or _names_its_skill(finding, choice)
        case notes.FloorMissed():
            return choice.everything
    return not choice.partial


def _names_its_skill(finding: Finding, choice: Choice) -> bool:
    return finding.claim is not None and finding.claim.subject in choice.skills


def _refusal(findings: list[Finding], choice: Choice) -> str:
    if cases := sorted({each.case for each in findings if isinstance(each, Regression | notes.LostScore)}):
        if choice.partial or choice.everything:
            return f'accepting a regression ({listed(cases)}) needs --reason "...", which the baseline keeps.'
        return (
            f"the run has {count(len(cases), 'regression')} ({listed(cases)}). Fix them, or say that "
            'they are meant: name each with --case or --skill, or pass --all, and add --reason "...".'
        )
    if skills := sorted(
        {each.claim.subject for each in findings if isinstance(each, notes.OF_A_WORDING) and each.claim}
    ):
        return (
            f"the description of {listed(skills)} did not pass the gate. Fix it, or say that it is meant: "
            'name the skill with --skill, or pass --all, and add --reason "...".'
        )
    return f'{notices_of(findings)[0].text} Fix that, or say that it is meant: pass --all --reason "...".'


def kept_waivers(
    old: Iterable[Waiver], new: Collection[Waiver], found: Collection[Finding], whole: bool
) -> list[Waiver]:
    """A standing waiver lasts while its finding does. Any other lasts a quarter, for the pull request that has it."""
    replaced = {(waiver.kind, waiver.claim.subject, waiver.claim.state) for waiver in new}
    old = [each for each in old if (each.kind, each.claim.subject, each.claim.state) not in replaced]
    in_use = {waiver for _, waiver in verdict(found, old).waived}

    def lasts(waiver: Waiver) -> bool:
        if waiver.kind in STANDING_KINDS:
            return waiver in in_use or (waiver.kind == notes.FloorMissed.__name__ and not whole)
        return waiver.date is not None and (date.today() - waiver.date).days <= QUARTER_DAYS

    return sorted([*filter(lasts, old), *new], key=lambda waiver: (waiver.claim.subject, waiver.kind))
