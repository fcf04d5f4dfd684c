"""From runs to their reports."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from msgspec import structs

from evalkit.core.findings import Blame, Drifted, Finding, Gain, Regression, State, Unjudged, Unstable
from evalkit.core.notes import Moved, OtherBaseline, PooledLoss, Probed
from evalkit.core.results import Result, Snapshot
from evalkit.core.run import Run
from evalkit.report import wording
from evalkit.report.next_step import keep_command, next_step
from evalkit.report.notices import all_notices
from evalkit.report.report import (
    Agent,
    BlameRow,
    CaseFinding,
    CaseRow,
    Earlier,
    EarlierSkill,
    GainRow,
    Gate,
    MoveRow,
    Pool,
    Probes,
    RegressionRow,
    Report,
)
from evalkit.report.shown import as_shown
from evalkit.scoring import audit, tables
from evalkit.scoring.compare import Diff, compare
from evalkit.scoring.upkeep import upkeep


def reports_of(runs: Sequence[Run]) -> list[Report]:
    """The runs are of one command, so each report names them all."""
    reports = [_report(run) for run in runs]
    agents = {
        run.profile: Agent(verdict=report.verdict, headline=report.headline, changed_skills=run.changed_skills)
        for run, report in zip(runs, reports, strict=True)
    }
    return [structs.replace(report, profiles=agents) for report in reports]


def _report(run: Run) -> Report:
    now, findings, decision = as_shown(run), run.findings, run.decision
    diff = compare(run.before, now, run.left_out) if run.before else None
    unstable = {key: wording.unstable(state) for key, state in findings.cases.items() if isinstance(state, Unstable)}
    changes = _changes(diff) | dict.fromkeys(unstable, "unstable")
    reasons = {found.case: waiver.reason for found, waiver in decision.waived if isinstance(found, Regression)}
    pools = _pools(findings.notes)
    regressions = [_regression(found, now, pools) for found in decision.blocking if isinstance(found, Regression)]
    totals = structs.replace(tables.totals(now), model_calls=run.spend.calls)
    notices, probes = all_notices(run), _probes(run)
    return Report(
        verdict=decision.name,
        headline=wording.headline(run, totals, regressions, probes, notices),
        could_see=wording.could_see(run),
        next=next_step(run, diff),
        gated=run.gated,
        profile=run.profile,
        router=now.identity.router,
        model=now.identity.model,
        served_model=now.served_model or None,
        proxy=now.identity.proxy,
        shard=run.shard,
        partial=bool(run.left_out),
        date=now.date,
        seconds=run.seconds,
        read=run.read,
        totals=totals,
        spend=run.spend,
        skills=tables.by_skill(now),
        kinds=tables.by_kind(now),
        causes=tables.by_cause(now),
        confusion=tables.confusion(now),
        upkeep=upkeep(now, noise=unstable, partial=bool(run.left_out or run.shard)),
        permissions=audit.permissions(now),
        judge=audit.judging(now),
        regressions=regressions,
        waived=[
            _regression(found, now, pools, reasons[found.case])
            for found in findings.regressions
            if found.case in reasons
        ],
        advice=[_regression(found, now, pools) for found in findings.advice],
        gains=[_gain(state, now) for state in findings.cases.values() if isinstance(state, Gain)],
        probes=probes,
        unstable=unstable,
        diff=diff,
        baseline=_earlier(run.before, run) if run.before else None,
        other_baseline=any(
            isinstance(note, OtherBaseline) and not note.now.replaces(note.was) for note in findings.notes
        ),
        upgrade=_earlier(run.upgraded, run) if run.upgraded else None,
        notices=notices,
        profiles={},
        cases=[
            case_row(result, run.gated, findings.cases.get(key), reasons.get(key), changes.get(key))
            for key, result in now.results.items()
        ],
    )


def _changes(diff: Diff | None) -> dict[str, str]:
    kinds = ("lost", "removed", "still_failing", "fixed", "regressed", "new", "changed") if diff else ()
    return {key: kind.replace("_", " ") for kind in kinds for key in getattr(diff, kind)}


def _earlier(snapshot: Snapshot, run: Run) -> Earlier:
    """Over no case that this run left out or could not measure, so that neither reads as a change."""
    left_out = {*run.left_out, *(key for key, result in run.now.results.items() if result.outcome.error)}
    shared = replace(snapshot, results={key: r for key, r in snapshot.results.items() if key not in left_out})
    return Earlier(
        router=snapshot.identity.router,
        model=snapshot.identity.model,
        date=snapshot.date,
        totals=tables.totals(shared),
        skills={
            name: EarlierSkill(**{key: getattr(row, key) for key in EarlierSkill.__struct_fields__})
            for name, row in tables.by_skill(shared).items()
        },
    )


def case_row(
    result: Result, gated: bool, state: State | None = None, reason: str | None = None, change: str | None = None
) -> CaseRow:
    """`reason` is that of the waiver, if the state has one."""
    case, outcome = result.case, result.outcome
    gate, why = _gate(result, gated, state, reason)
    return CaseRow(
        id=case.id,
        query=case.query or "",
        kind=case.kind,
        status=outcome.status,
        cause=outcome.cause or None,
        detail=outcome.detail or None,
        error=outcome.error or None,
        expected=case.expect.skills,
        instead=case.expect.instead,
        allow=case.expect.allow,
        forbid=case.expect.forbid,
        loaded=outcome.loaded,
        ranking=result.trace.ranking,
        path=outcome.path,
        completion=outcome.completion,
        misuse=outcome.misuse,
        lucky=outcome.lucky,
        change=change,
        finding=_finding(state, reason),
        input_tokens=result.usage.input,
        output_tokens=result.usage.output,
        passes=result.passes,
        reused=result.reused,
        inferred=case.inferred,
        tags=case.tags,
        file=case.file,
        line=case.line,
        fingerprint=result.fingerprint,
        departed=bool(case.former_id),
        gate=gate,
        why=why,
    )


def _finding(state: State | None, reason: str | None) -> CaseFinding | None:
    match state:
        case Regression():
            return "advice" if state.advice else "waived" if reason else "regression"
        case Gain():
            return "gain"
        case Unstable():
            return "unstable"
        case Unjudged() | Drifted():
            return "unsettled"
    return None


def _gate(result: Result, gated: bool, state: State | None, reason: str | None) -> tuple[Gate, str | None]:
    outcome = result.outcome
    if outcome.error:
        return "error", None
    match state:
        case Regression(advice=True):
            return "excused", "advice from a proxy router"
        case Regression():
            return ("excused", f"approved: {reason}") if reason else ("fail", None)
        case Unjudged():
            return "error", f"it could not be confirmed: {state.error}"
        case Drifted():
            return "error", "the model has drifted"
        case Unstable() if outcome.cause:
            return "excused", f"unstable: {wording.unstable(state)}"
    if outcome.cause and result.case.xfail:
        return "excused", f"xfail: {result.case.xfail}"
    if outcome.cause:
        return ("excused", "it fails in the baseline too") if gated else ("fail", None)
    if outcome.status == "unchecked":
        return "skipped", f"this profile can make {'only some' if outcome.scored else 'none'} of the case's checks"
    return "pass", None


def _gain(gain: Gain, now: Snapshot) -> GainRow:
    case = now.results[gain.case].case
    return GainRow(
        case=gain.case,
        skill=case.group or None,
        score=gain.score,
        old=gain.old,
        new=gain.new,
        query=case.query or "",
        evidence=f"passed {wording.of(gain.old)} fresh trials before and {wording.of(gain.new)} now",
    )


def _pools(notes: Iterable[Finding]) -> dict[str, Pool]:
    """By the id of each case in one."""
    pools: dict[str, Pool] = {}
    for note in notes:
        if isinstance(note, PooledLoss):
            whose = "the suite" if note.skill is None else note.skill or "the cases that expect no skill"
            pools |= dict.fromkeys(note.cases, Pool(whose=whose, cases=len(note.cases), old=note.old, new=note.new))
    return pools


def _regression(found: Regression, now: Snapshot, pools: dict[str, Pool], reason: str | None = None) -> RegressionRow:
    case = now.results[found.case].case
    return RegressionRow(
        case=found.case,
        score=found.score,
        basis=found.basis,
        skill=found.skill or None,
        thief=found.thief or None,
        loaded=list(found.loaded),
        old=found.old,
        new=found.new,
        p=found.p,
        blame=_blame(found.blame),
        note=wording.search(found),
        query=case.query or "",
        file=case.file,
        line=case.line,
        evidence=wording.evidence(found) + (". It has left the suite, and is still guarded" if case.former_id else ""),
        pool=None if found.basis in ("case", "new") else pools.get(found.case),
        reason=reason,
    )


def _blame(blames: Sequence[Blame]) -> list[BlameRow]:
    return [BlameRow(**structs.asdict(blame)) for blame in blames]


def _probes(run: Run) -> Probes | None:
    probed = next((note for note in run.findings.notes if isinstance(note, Probed)), None)
    if probed is None:
        return None
    reasons = {found: waiver.reason for found, waiver in run.decision.waived if isinstance(found, Moved)}
    return Probes(
        written=len(probed.probes),
        kept=sum(probe.was is not None for probe in probed.probes),
        calls=probed.calls,
        keep=keep_command(run),
        moves=[_move(note, reasons.get(note)) for note in run.findings.notes if isinstance(note, Moved)],
    )


def _move(moved: Moved, reason: str | None) -> MoveRow:
    return MoveRow(
        source=moved.source or None,
        to=moved.to or None,
        queries=moved.queries,
        edited=moved.edited,
        fails=moved.fails,
        old=moved.old,
        new=moved.new,
        p=moved.p,
        evidence=wording.evidence_of_move(moved),
        blame=_blame(moved.blame),
        note=wording.search(moved),
        reason=reason,
    )
