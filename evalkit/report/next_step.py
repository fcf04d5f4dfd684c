"""What to type next, and why."""

import shlex
from collections.abc import Sequence

from evalkit._util.text import listed
from evalkit.config.services import model_at_hand
from evalkit.config.settings import DEFAULT_PROFILE
from evalkit.core import notes
from evalkit.core.findings import Drifted, Finding, Regression
from evalkit.core.router import changed_skills
from evalkit.core.run import Run
from evalkit.core.verdict import verdict
from evalkit.report.report import Next
from evalkit.scoring.compare import Diff

NOTHING_TO_DO = "after your next change"
"""The reason of a step that need not be taken now, which the terminal leaves out."""


class _Commands:
    """Commands for the same project, profile and agent as the run's."""

    def __init__(self, run: Run) -> None:
        given = run.invocation
        self._where = [] if given.path == "." else [given.path]
        self._where += [] if run.profile == DEFAULT_PROFILE else ["--profile", run.profile]
        self._agent = [*self._where, *given.flags]
        self._base = ["--base", given.base] if given.base else []
        self._upgrade = ["--upgrade"] if run.upgraded else []
        self._source = ["--from", given.out] if given.out else []
        self._out = ["--out", given.out] if given.out else []
        self.is_behind = _has(run, notes.Behind)

    def run(self) -> str:
        return shlex.join(["evalkit", "run", *self._agent, *self._out])

    def check(self, *flags: str) -> str:
        flags = flags if "--upgrade" in flags else (*self._upgrade, *flags)
        return shlex.join(["evalkit", "check", *flags, *self._agent, *self._base])

    def check_with_probes(self) -> str:
        return shlex.join(word for word in shlex.split(self.check()) if word != "--no-probes")

    def fix(self, skill: str) -> str:
        return shlex.join(["evalkit", "fix", skill, *self._agent])

    def accept(self, *named: str) -> str:
        return shlex.join(["evalkit", "accept", *self._where, *self._source, *named]) + (
            ' --reason "..."' if named else ""
        )

    def keep(self, *flags: str) -> str:
        return shlex.join(["evalkit", "keep", *flags, *self._where, *self._source])

    def index(self) -> str:
        return shlex.join(["evalkit", "index", *self._where])


def next_step(run: Run, diff: Diff | None) -> Next:
    if run.shard:
        return Next(command="evalkit merge DIR...", why="with every shard's folder")
    commands = _Commands(run)
    command, why = _after_red(run, commands) if run.decision.blocking else _after_green(run, diff, commands)
    return Next(command=command, why=why)


def keep_command(run: Run) -> str:
    return _Commands(run).keep()


def _has(run: Run, *kinds: type[Finding]) -> bool:
    return any(isinstance(note, kinds) for note in run.findings.notes)


def _after_red(run: Run, commands: _Commands) -> tuple[str, str]:
    if all(isinstance(each, notes.NewlyFailing) for each in run.decision.blocking):
        return commands.check(), "to judge the library as it is now against its baseline"
    if not run.gated:
        return commands.run(), "once that is put right"
    if _has(run, notes.Guests):
        return commands.check(), "after narrowing or taking out the pack's skills that are at fault"
    blocking = verdict(run.decision.blocking, run.awaiting_approval).blocking
    unstored = _has(run, notes.NoBaselineYet, notes.FirstBaseline)
    if any(isinstance(each, notes.CodeNotRun) for each in blocking):
        return commands.check("--run-code"), "for a maintainer to run, after reading the change to the code"
    is_beyond_the_proxy = all(isinstance(each, notes.BeyondProxy) for each in run.decision.blocking)
    is_only_unprobed = all(isinstance(each, notes.Unprobed) and each.claim for each in run.decision.blocking)
    if is_only_unprobed and (blocking or unstored):
        return (
            commands.check_with_probes(),
            f"once the edit has probes or cases. {_unmeasured(run, unstored, commands)}",
        )
    if not blocking and unstored and not is_beyond_the_proxy:
        return commands.check(), "after a fix. If it is meant, a maintainer can add --approve"
    if not blocking and not unstored:
        return commands.check("--approve"), "for a maintainer to run, as the pull request has given its reasons"
    if any(isinstance(each, Drifted) for each in blocking):
        return commands.check("--upgrade"), "to measure the baseline again on the model as it is now"
    if waivable := [each for each in blocking if each.claim and not isinstance(each, notes.BeyondProxy)]:
        return _mend_or_accept(run, waivable, commands)
    if any(isinstance(each, notes.LockMismatch) for each in blocking):
        return commands.index(), "to write the lock file again"
    if all(isinstance(each, notes.BeyondProxy) for each in blocking):
        offer = model_at_hand()
        if unstored:
            return commands.check(*offer.flags), f"to measure it, {offer.why}"
        why = f"to measure it, {offer.why}. To take it unmeasured: {commands.accept()}"
        return commands.check("--upgrade", *offer.flags), why
    return commands.check(), "once that is put right"


def _unmeasured(run: Run, unstored: bool, commands: _Commands) -> str:
    if unstored:
        return "To take it unmeasured, a maintainer can add --approve"
    accept = commands.accept(*_naming(run.decision.blocking, whole=False))
    return f"To take it unmeasured: {accept}" + (", and a maintainer's --approve" if run.invocation.base else "")


def _mend_or_accept(run: Run, findings: Sequence[Finding], commands: _Commands) -> tuple[str, str]:
    regressions = [each for each in findings if isinstance(each, Regression)]
    if len(regressions) == len(findings) and all(found.basis == "model" for found in regressions):
        return commands.accept("--all"), "to move the baseline to the new model as it is"
    meant = f"If it is meant: {commands.accept(*_naming(findings, whole=bool(run.upgraded)))}"
    if commands.is_behind:
        return commands.check(), f"after a fix. If it is meant: merge {run.invocation.base}, check again and accept it"
    if run.invocation.base:
        return commands.check(), f"after a fix. {meant}, commit the baseline, and have a maintainer pass --approve"
    blamed = [blame.skill for found in regressions for blame in found.blame if blame.field == "description"]
    # Without cases of its own, nothing would show that a rewrite keeps what the skill is for.
    tested = {name for result in run.now.results.values() for name in result.case.expect.names}
    if fixable := [skill for skill in blamed if skill in tested]:
        return commands.fix(fixable[0]), f"or mend it by hand. {meant}"
    if blamed:
        return commands.check(), f"after narrowing the description of {blamed[0]}. {meant}"
    return commands.check(), f"after a fix. {meant}"


def _naming(findings: Sequence[Finding], whole: bool) -> tuple[str, ...]:
    """The narrowest flags of `accept` that cover all these findings."""
    of_wordings = [e.claim.subject for e in findings if isinstance(e, notes.OF_A_WORDING) and e.claim]
    regressions = [each for each in findings if isinstance(each, Regression)]
    if whole or len(of_wordings) + len(regressions) < len(findings):
        return ("--all",)
    if len(findings) == 1 and isinstance(findings[0], Regression):
        return "--case", findings[0].case
    skills = {*of_wordings, *(found.skill for found in regressions)}
    return ("--skill", *skills) if len(skills) == 1 and all(skills) else ("--all",)


def _copying_in(run: Run) -> str:
    """A skill of the pack that competed as PACK:NAME would be copied over the one that has its name."""
    guests = [name for note in run.findings.notes if isinstance(note, notes.Guests) for name in note.skills]
    if taken := [plain for name in guests if (plain := name.partition(":")[2]) in run.now.library]:
        return f"Rename its {listed(taken)} before you copy it in"
    return "It can be copied in as it is"


def _after_green(run: Run, diff: Diff | None, commands: _Commands) -> tuple[str, str]:
    if diff is None or run.before is None:
        if any(
            isinstance(note, notes.OtherBaseline) and not note.now.replaces(note.was) for note in run.findings.notes
        ):
            return commands.check("--upgrade"), "to compare with the baseline's agent"
        if run.now.identity.proxy and "--router" not in run.invocation.flags:
            offer = model_at_hand()
            return commands.accept(), f"to make this run the baseline. For a real model: {commands.run()} {offer}"
        return commands.accept(), "to make this run the baseline"
    if _has(run, notes.Guests):
        return commands.check(), f"after the pack's next change. {_copying_in(run)}"
    if not run.gated or run.left_out:
        return commands.check(), "to judge the differences" if diff.regressed else "to gate a change"
    if run.invocation.base and _has(run, notes.Moved):
        return commands.keep("--new"), "if the moves are meant, to keep those queries as cases"
    if run.invocation.base:
        return commands.check(), NOTHING_TO_DO
    edited = changed_skills(run.before.library, run.now.library, lambda skill: skill.hash)
    remeasured = not run.now.identity.proxy and run.spend.calls
    if edited or remeasured or run.upgraded or diff.fixed or diff.new or diff.changed:
        return commands.accept(), "to bring the baseline up to date"
    if diff.removed:
        return commands.accept("--all"), "to retire the cases that have left the suite"
    return commands.check(), NOTHING_TO_DO
