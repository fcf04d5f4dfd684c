"""The verdict and the states of cases, in words."""

from evalkit._util.text import count, listed, percent
from evalkit.core.findings import Regression, Unstable
from evalkit.core.notes import Moved, Sensitivity, Unprobed, Unread, Untouched
from evalkit.core.outcome import Score, Tally
from evalkit.core.run import Run
from evalkit.report.report import MoveRow, Notice, Pool, Probes, RegressionRow
from evalkit.scoring.tables import Totals

_SEARCHES = {
    "": "",
    "no single edit": "No single edit explains it: several add up, or each is enough alone. Some may be accepted ones.",
    "no single sentence": "No single sentence explains it: several in this skill add up.",
    "only together": "These edits harm only together: undoing any one of them mends the case.",
    "too many": "None of the edits found for other cases explains it, and no more were searched.",
    "stopped": "The search for the cause stopped: ",
}


def of(tally: Tally) -> str:
    return f"{tally.passed} of {tally.trials}"


def search(found: Regression | Moved) -> str:
    return _SEARCHES[found.search] + found.error


def unstable(state: Unstable) -> str:
    return f"passed {of(state.new)} trials" + (
        f", and {of(state.old)} on the baseline's skills" if state.old.trials else ""
    )


def evidence(found: Regression) -> str:
    new = of(found.new)
    if found.basis == "proxy":
        change = "now loads a wrong skill" if found.score == "misuse" else "passed in the baseline and fails now"
        return f"{change}, under a proxy router"
    if found.basis in ("new", "model") and not found.new.trials:
        return "a new or changed case that fails" if found.basis == "new" else "fails under the new router"
    if found.basis == "new":
        before = f", and {of(found.old)} on the baseline's skills" if found.old.trials else ""
        return f"a new or changed case that passed {new} trials{before}. If it is a known gap, mark it `xfail: REASON`"
    recorded = f"passed {of(found.old)} trials" if found.old.trials else "passed"
    if found.basis == "model":
        return f"{recorded} on the old model, and {new} on the new one with the same skills"
    if found.basis == "record":
        return f"{recorded} in the baseline, under other router code or skills that it no longer has, and {new} now"
    together = {"case": "", "skill": ", with the skill's other cases", "suite": ", over all cases"}[found.basis]
    return f"passed {of(found.old)} fresh trials before and {new} now (p = {found.p:.1g}{together})"


def fall(pool: Pool, score: Score) -> str:
    what = {"path": "on the right path", "completion": "completed", "misuse": "free of misuse"}[score]
    return f"{pool.whose} fell as a whole, from {percent(pool.old.rate)} to {percent(pool.new.rate)} of trials {what}"


def evidence_of_move(moved: Moved) -> str:
    order = ", with the skills in name order" if moved.in_name_order else ""
    return f"loaded {moved.source or 'no skill'} in {of(moved.old)} fresh trials before and {of(moved.new)} now{order}"


def could_see(run: Run) -> str | None:
    seen = next((note for note in run.findings.notes if isinstance(note, Sensitivity)), None)
    if seen is None or run.verdict != "pass":
        return None
    sizes = {"a reliable case": seen.case, "a typical skill": seen.skill, "the suite": seen.suite}
    losses = [f"{what} losing {size:.0%}" for what, size in sizes.items() if size is not None]
    blind = f" It cannot guard {count(seen.unguarded, 'case')} that seldom passed." if seen.unguarded else ""
    return f"This check would usually have seen {', or '.join(losses)} of its passes.{blind}"


def headline(
    run: Run, totals: Totals, regressions: list[RegressionRow], probes: Probes | None, notices: list[Notice]
) -> str:
    """The verdict in one sentence."""
    if regressions:
        stopped = " The check stopped early, so there may be more." if run.findings.unjudged else ""
        return _red(regressions) + stopped
    if probes and probes.losses:
        return _red_by_probes(probes.losses)
    for level, lead in (("fail", "Failed"), ("unmeasured", "Could not measure")):
        for notice in notices:
            if notice.level == level:
                return f"{'Not judged' if notice.is_unjudged else lead}: {notice.text}"
    return _green(run, totals, probes) + _effects(probes)


def _red(regressions: list[RegressionRow]) -> str:
    victims = sorted({found.skill for found in regressions if found.skill})
    culprits = sorted({blame.skill for found in regressions for blame in found.blame})
    whose = f" of {listed(victims)}" if victims else ""
    if all(found.basis == "new" for found in regressions):
        return f"Do not merge: {count(len(regressions), 'new or changed case')}{whose} failed."
    cause = f", caused by the change to {listed(culprits)}" if culprits else ""
    pools = {found.pool for found in regressions}
    if len(pools) == 1 and (pool := pools.pop()):
        return f"Do not merge: {fall(pool, regressions[0].score)}{cause}."
    return f"Do not merge: {count(len(regressions), 'case')}{whose} regressed{cause}."


def _red_by_probes(losses: list[MoveRow]) -> str:
    culprits, victims = sorted({move.edited for move in losses}), sorted({move.source or "" for move in losses})
    if culprits == victims:
        return f"Do not merge: renaming {listed(culprits)} loses queries."
    return f"Do not merge: the change to {listed(culprits)} takes queries from {listed(victims)}."


def _effects(probes: Probes | None) -> str:
    moved = sum(len(move.queries) for move in probes.moves if not move.fails) if probes else 0
    return f" The edit moves {count(moved, 'probe')}: see that you mean it." if moved else ""


def _green(run: Run, totals: Totals, probes: Probes | None) -> str:
    """It says what was measured, and what was not."""
    cases = count(totals.cases, "case") + (" of a partial run" if run.left_out else "")
    unchecked = f" {totals.unchecked:,} more held" if not run.gated else f" {totals.unchecked:,} of them held"
    unchecked = f"{unchecked} only as far as this router can check." if totals.unchecked else ""
    if not run.gated:
        return f"{totals.passed:,} of {cases} passed.{unchecked}"
    if any(isinstance(note, Untouched) for note in run.findings.notes):
        return "This change touches no skill or case, so it cannot have broken one."
    if probes and probes.kept:
        cases = (f"{cases} and " if totals.cases else "") + count(probes.kept, "probe")
    elif not totals.cases and not run.decision.waived:
        return _nothing_ran(run)
    if waived := [finding for finding, _ in run.decision.waived if not isinstance(finding, Unread)]:
        return f"Passed on {cases}, with {count(len(waived), 'finding')} let through for a reason.{unchecked}"
    if run.now.identity.proxy:
        return f"The {run.now.identity.router} proxy found no large shift in {cases}.{unchecked}"
    return f"No regression in {cases}.{unchecked}"


def _nothing_ran(run: Run) -> str:
    if run.left_out:
        return "No case was selected, so none ran."
    if run.shard:
        return "This shard has no case to run."
    if any(isinstance(note, Unprobed) for note in run.findings.notes):
        return "No case or probe ran."
    return "There is no case to run, and no edit that could take a skill's queries."
