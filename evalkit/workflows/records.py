"""What a case's record becomes when a run is accepted."""

from dataclasses import dataclass

from msgspec.structs import replace

from evalkit.core.evidence import Counts, Evidence, Trials, anchor_name
from evalkit.core.results import Result
from evalkit.core.run import Run


@dataclass
class Advance:
    run: Run
    moving: set[str]
    """The cases whose loss was accepted with a reason."""
    unseen_since: str = ""
    """The name of the baseline's library, if the run takes in edits to it that no check has judged."""

    def record(self, old: Result | None, first: Result) -> Result:
        """`old` is the baseline's record of the same case by the same agent, and `first` the run's result."""
        key, findings = first.case.id, self.run.findings
        latest, trials = findings.typical.get(key, first), findings.trials.get(key)
        if old is None and self.unseen_since:
            # No check has tried it on the skills as they were, so the next one will.
            return replace(first, fingerprint="", evidence=Evidence(anchor=self.unseen_since, counts=Counts()))
        is_untried = bool(old and old.evidence and not old.evidence.counts.trials and trials)
        if old is None or is_untried or key in self.moving or self.run.upgraded:
            return replace(latest, evidence=self._on_today(first))
        if first.reused:
            return replace(old, fingerprint=first.fingerprint)
        if self.run.now.identity.proxy:
            return _as_far_as_it_changed(old, latest, changed=latest.outcome != old.outcome)
        if trials is None:
            # The gate has not judged it. With its old fingerprint, the next check will.
            return old
        kept = _as_far_as_it_changed(old, latest, changed=key in findings.typical)
        # The counts say nothing of a check that could not be made then.
        other_checks = kept.outcome.not_applicable != old.outcome.not_applicable
        return replace(
            kept, evidence=self._on_today(first) if trials.mended or other_checks else self._on_anchor(old, trials)
        )

    def _on_anchor(self, old: Result, trials: Trials) -> Evidence | None:
        """The counts that the run started from, with its own. So accepting a run twice counts nothing twice."""
        judged_against = self.run.before.counterpart(old) if self.run.before else None
        started = judged_against and judged_against.evidence
        if not (started and old.evidence and started.anchor == old.evidence.anchor):
            return old.evidence
        counts = started.counts.updated(trials.on_anchor)
        return replace(started, counts=counts, code=self.run.now.code, effort=trials.effort or started.effort)

    def _on_today(self, first: Result) -> Evidence | None:
        """Today's library as the anchor. A proxy has no noise, and so needs no counts."""
        now, trials = self.run.now, self.run.findings.trials.get(first.case.id)
        if now.identity.proxy:
            return None
        counts = trials.on_today.capped() if trials else Counts.of(first.outcome)
        return Evidence(anchor=anchor_name(now.library), counts=counts, code=now.code)


def _as_far_as_it_changed(old: Result, latest: Result, changed: bool) -> Result:
    """The old outcome and trace stay while they still hold, so that the file changes only where there is news."""
    if changed or old.trace.reached != latest.trace.reached or old.case.hash != latest.case.hash:
        return replace(latest, evidence=old.evidence, usage_before=None)
    return replace(old, fingerprint=latest.fingerprint, usage=latest.usage, usage_before=old.usage_before or old.usage)
