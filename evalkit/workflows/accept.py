"""Make a stored run the baseline. Nothing else writes one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from msgspec import structs

from evalkit._util.errors import InputError, suggest
from evalkit._util.text import count, listed
from evalkit.core import notes
from evalkit.core.case import Case
from evalkit.core.evidence import Counts, anchor_name
from evalkit.core.findings import Drifted, Finding, Findings, Regression, Unjudged, Waiver
from evalkit.core.outcome import broken_scores
from evalkit.core.results import Result
from evalkit.core.router import changed_skills
from evalkit.core.run import Baseline, Run
from evalkit.core.skill import Library
from evalkit.core.strictness import is_as_strict
from evalkit.gate.edits import undoing
from evalkit.routers.spec import lists_by_resources
from evalkit.store.baseline import baseline_file, write_baseline
from evalkit.workflows import audit
from evalkit.workflows.opening import Project
from evalkit.workflows.probing import changes_to_probe
from evalkit.workflows.reasons import Choice, Settlement, kept_waivers, settle
from evalkit.workflows.records import Advance

_FROM_THE_START = "it could not be read when the baseline was made"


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
    still_guarded: list[str]
    """Cases that have left the suite, and stay in the baseline for want of a reason."""
    waived: int
    """Findings that the reason was given for."""
    unjudged: int
    """Cases that changed, of a run that was not a check. The next check judges them."""


def accept_runs(runs: Sequence[tuple[Project, Run]], choice: Choice) -> list[Accepted]:
    """Each run is of one profile. No baseline is written unless all can be."""
    if choice.retiring and (not choice.reason or choice.partial or choice.everything):
        raise InputError('--retire takes a --reason "...", and no --case, --skill or --all.')
    acceptances = [_Acceptance(project, run, choice) for project, run in runs]
    _refuse_unknown("case", choice.cases, {key for each in acceptances for key in each.cases})
    _refuse_unknown("skill", choice.skills, {name for each in acceptances for name in each.skills})
    ready = [(each.project, *each.outcome()) for each in acceptances if each.is_wanted]
    for project, baseline, _ in ready:
        write_baseline(project.root, project.profile, baseline, lists_by_resources(baseline.identity))
    return [accepted for *_, accepted in ready]


def next_baseline(project: Project, run: Run, choice: Choice) -> Baseline:
    """What `accept_runs` would write."""
    return _Acceptance(project, run, choice).outcome()[0]


def _refuse_unknown(noun: str, names: frozenset[str], known: set[str]) -> None:
    for name in sorted(names - known):
        raise InputError(f"the run has no {noun} called {name!r}. {suggest(name, known)}")


def _has_ever_passed(record: Result) -> bool:
    counts = record.evidence.counts if record.evidence else Counts.of(record.outcome)
    return any(
        record.outcome.good(score) is not None and counts.tally(score).passed for score in ("path", "completion")
    )


def _skills_of(findings: list[Finding]) -> set[str]:
    return {each.claim.subject for each in findings if isinstance(each, notes.OF_A_WORDING) and each.claim}


class _Acceptance:
    """One run, on its way into one profile's baseline."""

    def __init__(self, project: Project, run: Run, choice: Choice) -> None:
        self.project, self.run, self.choice = project, run, choice
        drafts = project.settings.drafts
        self.results = {key: r for key, r in run.now.results.items() if drafts or not r.case.unreviewed}
        self.cases = {case.id: case for case in project.departed} | {key: r.case for key, r in self.results.items()}
        self.skills = {*run.now.library.names, *(name for case in self.cases.values() for name in case.expected)}

    @property
    def is_wanted(self) -> bool:
        choice = self.choice
        return not choice.partial or bool(self.cases.keys() & choice.cases or self.skills & choice.skills)

    def outcome(self) -> tuple[Baseline, Accepted]:
        project, run, choice = self.project, self.run, self.choice
        self._refuse_stale()
        named = self._named_cases()
        measured = {key: r for key, r in self.results.items() if not r.outcome.error}
        if not measured and (self.results or not run.gated):
            raise InputError(
                "the run measured nothing, so there is nothing to accept. Put its errors right and run again."
            )
        guarded = {case.id: case for case in (*project.cases, *project.departed)}
        chosen = {key: result for key, result in measured.items() if key in named and key in guarded}
        old = self._comparable_baseline(chosen)
        if old:
            self._refuse_unjudged(old, chosen)
        findings = self._findings(old)
        departed = {case.id for case in project.departed}
        settled = (
            settle(findings, self._waivers_in_force(old), choice, named, departed) if old else self._first(findings)
        )
        settled = replace(settled, waived=[*settled.waived, *self._rest_of_pools(settled.waived, chosen)])

        same_agent = old if old and old.identity == run.now.identity else None
        results = dict(same_agent.results) if same_agent else {}
        with_reason = {each.claim.subject for each in settled.waived if each.claim}
        advance = Advance(run, moving=with_reason, unseen_since=self._unjudged_library(same_agent))
        for key, first in chosen.items():
            earlier = same_agent.counterpart(first) if same_agent else None
            record = advance.record(earlier, first)
            explained = key in with_reason or not with_reason.isdisjoint(first.case.expected)
            reason = earlier.reason if earlier and (record.outcome.failing or earlier.outcome.held) else ""
            results[key] = structs.replace(record, case=guarded[key], reason=choice.reason if explained else reason)
        leaving = [case for case in project.departed if case.id in named and self._may_leave(case, results)]
        for case in leaving:
            results.pop(case.id, None)

        baseline = Baseline(**vars(replace(run.now, results=results, library=self._library(same_agent, settled))))
        libraries = [run.now.library, *([same_agent.library] if same_agent else [])]
        baseline.anchors = {anchor_name(each): each for each in libraries} | {
            **(same_agent.anchors if same_agent else {})
        }
        if same_agent and (probed := self._last_probed(baseline.library, settled)):
            baseline.unprobed_since = anchor_name(probed)
            baseline.anchors.setdefault(baseline.unprobed_since, probed)
        baseline.renamed = {old: new for old, new in project.renamed.items() if old not in project.settings.renamed}
        baseline.waivers = self._waivers(old, findings, settled, leaving)
        if same_agent and 2 * sum(not result.reused for result in chosen.values()) < len(results):
            baseline.date, baseline.served_model = same_agent.date, same_agent.served_model
        stored = len(chosen.keys() & results.keys())
        return baseline, Accepted(
            file=baseline_file(project.profile),
            stored=stored,
            kept=len(results) - stored,
            dropped=len(leaving),
            errored=len(self.results) - len(measured),
            unaccepted=[each.case for each in settled.still_open if isinstance(each, Regression)],
            still_guarded=[case.id for case in project.departed if case.id in results],
            waived=len(settled.waived),
            unjudged=sum(
                key in results and results[key].fingerprint != r.fingerprint
                for key, r in chosen.items()
                if not run.gated
            ),
        )

    def _unjudged_library(self, old: Baseline | None) -> str:
        if old is None or self.run.gated or old.identity.proxy:
            return ""
        edited = changed_skills(old.library, self.run.now.library, self.project.router.view)
        return anchor_name(old.library) if edited else ""

    def _last_probed(self, accepted: Library, settled: Settlement) -> Library | None:
        """`accepted`, less the edits that the next check still has to probe. None if there are none.

        Those are the edits that this run made no probes for, or failed to, or whose findings are still open.
        """
        found = self.run.findings.notes
        changes = changes_to_probe(self.project)
        if any(isinstance(note, notes.Probed | notes.Unprobed) for note in found):
            failed = {n.skill for n in found if isinstance(n, notes.Unprobed) and (n.is_an_error or n.unwritten)}
            waiting = (failed - _skills_of(settled.waived)) | _skills_of(settled.still_open)
            changes = [change for change in changes if change.key in waiting]
        probed = undoing(changes, accepted)
        return probed if changed_skills(probed, accepted, lambda skill: skill.hash) else None

    def _refuse_stale(self) -> None:
        if self.run.shard:
            raise InputError("the run is one shard. Join the shards with `evalkit merge`, then accept.")
        if any(isinstance(note, notes.Guests) for note in self.run.findings.notes):
            raise InputError("the run tried another pack with --with. Copy the pack in, or check again without it.")
        project, was = self.project, self.run.now.library
        changed = changed_skills(
            was.borrowing_resources(project.library), project.library, lambda skill: (skill.hash, skill.loaded_hash)
        )
        today = {case.id: case.hash for case in project.cases}
        changed += [k for k, r in self.results.items() if not r.case.former_id and today.get(k) != r.case.hash]
        changed += sorted(
            today.keys() - {k for k, r in self.results.items() if not r.case.former_id} - {*self.run.left_out}
        )
        if changed:
            again = "check" if project.baseline else "run"
            raise InputError(f"the run is stale: {listed(changed)} changed since. Run `evalkit {again}` again.")

    def _named_cases(self) -> set[str]:
        """Naming a skill names its cases, and those of no skill that it took."""
        choice = self.choice
        if not choice.partial:
            return set(self.cases)
        own = {key for key, case in self.cases.items() if not choice.skills.isdisjoint(case.expected or [case.owner])}
        taken = {
            found.case for found in self.run.findings.regressions if not found.skill and found.thief in choice.skills
        }
        return {*choice.cases, *own, *taken}

    def _comparable_baseline(self, chosen: dict[str, Result]) -> Baseline | None:
        """None if the run starts afresh: there is no baseline, or a model's run replaces a proxy's."""
        old, run = self.project.baseline, self.run
        if old is None or old.identity == run.now.identity:
            return old
        differs = f"the baseline is from {old.identity}, and this run from {run.now.identity}."
        if not (run.upgraded or run.now.identity.replaces(old.identity)):
            raise InputError(f"{differs} Compare them with `evalkit check --upgrade` first, or use another --profile.")
        needed = [*self.project.cases, *(self.project.departed if run.upgraded else ())]
        if self.choice.partial or any(case.id not in chosen for case in needed):
            raise InputError(f"{differs} Two agents cannot share a baseline, so accept a whole run that has no errors.")
        return old if run.upgraded else None

    def _refuse_unjudged(self, old: Baseline, chosen: dict[str, Result]) -> None:
        def is_worse(result: Result) -> bool:
            earlier, judged_against = old.counterpart(result), self.run.before and self.run.before.counterpart(result)
            if result.case.id in self.run.findings.trials and (earlier and earlier.outcome) == (
                judged_against and judged_against.outcome
            ):
                return False
            return bool(
                broken_scores(earlier.outcome, result.outcome)
                if earlier
                else result.outcome.failing and not result.case.xfail
            )

        states = self.run.findings.cases
        if drifted := sorted(key for key in chosen if isinstance(states.get(key), Drifted)):
            raise InputError(
                f"the model drifted on {listed(drifted)}. Re-baseline with `evalkit check --upgrade` first."
            )
        if stopped := sorted(key for key in chosen if isinstance(states.get(key), Unjudged)):
            raise InputError(f"the check could not settle {listed(stopped)}. Put its errors right, and check again.")
        if unjudged := [key for key, result in chosen.items() if key not in states and is_worse(result)]:
            raise InputError(
                f"{count(len(unjudged), 'case')} newly failing ({listed(sorted(unjudged))}), which `evalkit check` has "
                "not judged. Run it, then accept."
            )

    def _findings(self, old: Baseline | None) -> Findings:
        """All that the gate found, or would find with no further trial, so that `run` is no way around it."""
        project, run = self.project, self.run
        others = tuple(note for note in run.findings.notes if not isinstance(note, notes.Unread))
        found: list[Finding] = [*audit.unread(project, gated=True, as_if_listed=True)]
        if old and not run.gated:
            found += audit.against_baseline(project, run, old)
        if old and run.now.identity.proxy and (run.left_out or not run.gated):
            from evalkit.gate.descriptions import spoiled_descriptions

            told = {note.skill for note in others if isinstance(note, notes.SpoiledDescription)}
            spoiled = spoiled_descriptions(old.library, run.now.library, project.cases)
            found += [note for note in spoiled if note.skill not in told]
        return replace(run.findings, notes=(*others, *found))

    def _waivers_in_force(self, old: Baseline) -> list[Waiver]:
        """With those of an earlier `accept` of this very run."""
        taken_in = {
            key
            for key, r in self.results.items()
            if key in old.results and old.results[key].fingerprint == r.fingerprint
        }
        own = [each for each in old.waivers if each.claim.subject in taken_in and each.date == date.today()]
        return [*audit.standing_waivers(self.project), *own]

    def _rest_of_pools(self, waived: list[Finding], chosen: dict[str, Result]) -> list[Regression]:
        """A pool's loss is of all its cases, though only those that showed it most are named."""
        named = {each.case: each for each in waived if isinstance(each, Regression)}
        return [
            Regression.shown_by(chosen[key], pool.score, "skill", new=pool.new)
            for pool in self.run.findings.notes
            if isinstance(pool, notes.PooledLoss) and not named.keys().isdisjoint(pool.cases)
            for key in pool.cases
            if key in chosen and key not in named
        ]

    def _first(self, findings: Findings) -> Settlement:
        """A first baseline clears nothing, since there is nothing to differ from."""
        waiving = self.choice.everything and self.choice.reason
        return Settlement([note for note in findings.notes if waiving and isinstance(note, notes.FloorMissed)], [])

    def _may_leave(self, case: Case, results: dict[str, Result]) -> bool:
        """With a reason, or if it guards nothing, or if a case of the suite that passes asks for all that it did."""
        record, heir = results.get(case.id), results.get(case.former_id)
        if self.choice.reason or record is None or not _has_ever_passed(record):
            return True
        if not (self.run.gated and heir and heir is not record):
            return False
        return heir.outcome.held and not heir.case.xfail and is_as_strict(heir.case, than=case)

    def _library(self, old: Baseline | None, settled: Settlement) -> Library:
        """While a difference is still open, the baseline takes in only the skills that were named."""
        today = self.run.now.library
        if old is None or not settled.still_open:
            return today
        library = old.library
        for each in settled.waived:
            if isinstance(each, notes.OF_A_WORDING):
                library = (
                    library.replacing(each.claim.subject, today.get(each.claim.subject)) if each.claim else library
                )
        return library

    def _waivers(
        self, old: Baseline | None, findings: Findings, settled: Settlement, leaving: list[Case]
    ) -> tuple[Waiver, ...]:
        reason, today = self.choice.reason, date.today()
        departed = [notes.Departed(case=case.id, case_hash=case.hash) for case in leaving if reason]
        new = [each.waiver(reason, today) for each in (*settled.waived, *departed)]
        if not (old and old.lists_unread):
            failing_before = {note.file for note in audit.unread(self.project, gated=bool(old)) if note.binding}
            known = [n for n in findings.notes if isinstance(n, notes.Unread) and n.file not in failing_before]
            new += [note.waiver(_FROM_THE_START, today) for note in known if note not in settled.waived]
        return tuple(kept_waivers(old.waivers if old else (), new, list(findings), whole=not self.run.left_out))
