"""Make a stored run the baseline. Nothing else writes one."""

from collections.abc import Sequence
from dataclasses import dataclass
from dataclasses import replace as copy_with

from msgspec.structs import replace

from evalkit._util.errors import InputError, suggest
from evalkit._util.text import count, listed
from evalkit.config.settings import Settings
from evalkit.core.results import Findings, Result, Run, Snapshot
from evalkit.project.load import Project
from evalkit.replay.fingerprint import Fingerprints
from evalkit.replay.plan import changed_skills
from evalkit.scoring.compare import compare
from evalkit.store.baseline import baseline_file, write_baseline


@dataclass
class Choice:
    """What the user named. Naming cases or skills accepts those alone."""

    cases: Sequence[str] = ()
    skills: Sequence[str] = ()
    everything: bool = False
    reason: str = ""

    @property
    def partial(self) -> bool:
        return bool(self.cases or self.skills) and not self.everything


@dataclass
class Accepted:
    file: str
    stored: int
    """Results taken from the run."""
    kept: int
    """Results of the old baseline that the run did not measure, or that were not named."""
    dropped: int
    errored: int
    unaccepted: list[str]
    """Regressions that were not named, and so still fail the gate."""


def accept_runs(runs: Sequence[tuple[Project, Run]], choice: Choice) -> list[Accepted]:
    """Each run is of one profile. No baseline is written unless all can be."""
    for project, run in runs:
        if not project.settings.drafts:
            run.now.results = {key: result for key, result in run.now.results.items() if not result.case.unreviewed}
    cases = {key for _, run in runs for key in run.now.results}
    skills = {name for _, run in runs for name in _skills_of(run)}
    for noun, names, known in (("case", choice.cases, cases), ("skill", choice.skills, skills)):
        for name in names:
            if name not in known:
                raise InputError(f"the run has no {noun} called {name!r}. {suggest(name, known)}")
    ready = [
        (project.root, *_prepare(project, run, choice))
        for project, run in runs
        if not choice.partial or run.now.results.keys() & choice.cases or _skills_of(run).intersection(choice.skills)
    ]
    for root, snapshot, accepted in ready:
        write_baseline(root / accepted.file, snapshot)
    return [accepted for *_, accepted in ready]


def _skills_of(run: Run) -> set[str]:
    return {*run.now.library.names, *(name for result in run.now.results.values() for name in result.case.expected)}


def _prepare(project: Project, run: Run, choice: Choice) -> tuple[Snapshot, Accepted]:
    _refuse_stale(project, run)
    findings, old = run.findings or Findings(), project.baseline
    measured = {key: findings.confirmed.get(key, r) for key, r in run.now.results.items() if not r.outcome.error}
    if not measured:
        raise InputError("the run measured nothing, so there is nothing to accept. Put its errors right and run again.")
    chosen = {key: measured[key] for key in _chosen(run, choice) if key in measured}
    if old and old.identity != run.now.identity:
        _refuse_other_agent(old, run, choice, whole=len(chosen) == len(project.cases))
        old = None if old.identity.proxy and not run.upgraded else old
    needing = _needing_a_reason(old, run, chosen, choice) if old else set()
    if reworded := _spoiled_on_purpose(run, choice):
        needing |= {key for key, result in chosen.items() if reworded.intersection(result.case.expected)}

    results = dict(old.results) if old and old.identity == run.now.identity else {}
    current = {case.id for case in project.cases}
    unreadable = {skipped.file for skipped in project.skipped if skipped.broken}
    gone = [key for key, r in results.items() if key not in current and r.case.file not in unreadable]
    for key in gone if not choice.partial else ():
        del results[key]
    for key, result in chosen.items():
        earlier = results[key].reason if key in results and result.outcome.status == "failed" else ""
        results[key] = replace(result, reason=choice.reason.strip() if key in needing else earlier)

    snapshot = copy_with(run.now, results=results)
    if old and old.identity == run.now.identity:
        # Confirmation replays the baseline's library, so it must be the one that most records were measured on.
        saw = Fingerprints(_settings_of(run, project), project.home).measured_on
        if sum(saw(old.library, r) - saw(snapshot.library, r) for r in results.values()) > 0:
            snapshot.library = old.library
            for name in reworded:
                snapshot.library = snapshot.library.replacing(name, run.now.library[name])
        if 2 * sum(not result.reused for result in chosen.values()) < len(results):
            snapshot.date, snapshot.served_model = old.date, old.served_model
    return snapshot, Accepted(
        file=baseline_file(project.profile),
        stored=len(chosen),
        kept=len(results) - len(chosen),
        dropped=0 if choice.partial else len(gone),
        errored=len(run.now.results) - len(measured),
        unaccepted=[found.case for found in findings.regressions if found.case not in chosen],
    )


def _settings_of(run: Run, project: Project) -> Settings:
    """The run's router, model and host may have come from flags."""
    identity = run.now.identity
    return replace(project.settings, router=identity.router, model=identity.model, host=identity.parameters.get("host"))


def _refuse_stale(project: Project, run: Run) -> None:
    current = {case.id: case.hash for case in project.cases}
    changed = changed_skills(run.now.library, project.library)
    changed += [key for key, result in run.now.results.items() if current.get(key) != result.case.hash]
    changed += sorted(current.keys() - run.now.results.keys() - set(run.left_out))
    if changed:
        again = "check" if project.baseline else "run"
        raise InputError(f"the run is stale: {listed(changed)} changed since. Run `evalkit {again}` again.")


def _chosen(run: Run, choice: Choice) -> list[str]:
    results = run.now.results
    if not choice.partial:
        return list(results)
    named, keys = set(choice.skills), set(choice.cases)
    keys |= {key for key, r in results.items() if named.intersection(r.case.expected or [r.case.owner])}
    keys |= {f.case for f in (run.findings.regressions if run.findings else ()) if not f.skill and f.thief in named}
    return [key for key in results if key in keys]


def _refuse_other_agent(old: Snapshot, run: Run, choice: Choice, whole: bool) -> None:
    differs = f"the baseline is from {old.identity}, and this run from {run.now.identity}."
    if not (run.upgraded or old.identity.proxy):
        raise InputError(f"{differs} Compare them with `evalkit check --upgrade` first, or use another --profile.")
    if choice.partial or not whole:
        raise InputError(f"{differs} Two agents cannot share a baseline, so accept a whole run that has no errors.")


def _spoiled_on_purpose(run: Run, choice: Choice) -> set[str]:
    """The chosen skills whose descriptions failed the gate. Raises unless the user has named them and said why."""
    spoiled = {notice.skill for notice in run.notices if notice.skill and notice.level == "fail"}
    spoiled &= set(choice.skills) if choice.partial else spoiled
    if spoiled and not ((choice.partial or choice.everything) and choice.reason.strip()):
        raise InputError(
            f"the description of {listed(sorted(spoiled))} failed the gate. Fix it, or say that it is meant: "
            'name the skill with --skill, or pass --all, and add --reason "...".'
        )
    return spoiled


def _needing_a_reason(old: Snapshot, run: Run, chosen: dict[str, Result], choice: Choice) -> set[str]:
    """The chosen cases that lower the baseline. Raises unless the user has named them and said why."""
    findings = run.findings or Findings()
    diff = compare(old, copy_with(run.now, results=chosen), [])
    worse = {*diff.regressed, *(k for k in (*diff.new, *diff.changed) if chosen[k].outcome.status == "failed")}
    regressed = {found.case for found in findings.regressions}
    excused = {*findings.unstable, *findings.confirmed, *(found.case for found in findings.advice)}
    if drifted := sorted(worse.intersection(findings.drifted)):
        raise InputError(f"the model drifted on {listed(drifted)}. Re-baseline with `evalkit check --upgrade` first.")
    if unjudged := sorted((worse - regressed - excused) | (worse & set(findings.unjudged))):
        raise InputError(
            f"{count(len(unjudged), 'case')} newly failing ({listed(unjudged)}), which `evalkit check` has not "
            "judged. Run it, then accept."
        )
    needing = (worse & regressed) | set(diff.lost)
    if needing and not (choice.partial or choice.everything):
        raise InputError(
            f"the run has {count(len(needing), 'regression')} ({listed(sorted(needing))}). Fix them, or say that "
            'they are meant: name each with --case or --skill, or pass --all, and add --reason "...".'
        )
    if needing and not choice.reason.strip():
        raise InputError(
            f'accepting a regression ({listed(sorted(needing))}) needs --reason "...", which the baseline keeps.'
        )
    return needing
