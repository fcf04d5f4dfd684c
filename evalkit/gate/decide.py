"""The gate: from a baseline and a first pass over today's library, to findings."""

from msgspec.structs import replace

from evalkit._util.errors import InputError
from evalkit.core.case import Case, Expect
from evalkit.core.results import Findings, Snapshot
from evalkit.core.skill import Library, Skill
from evalkit.gate import broad
from evalkit.gate.blame import Broken, assign_blame
from evalkit.gate.confirm import confirm, persist, screen
from evalkit.gate.edits import skill_edits
from evalkit.gate.evidence import FIRST_TRIAL, Suspect, try_once
from evalkit.replay.runner import Runner
from evalkit.scoring.compare import broken_scores, counterpart
from evalkit.scoring.outcome import SCORES

_CANARY = Skill(
    name="zorvane-ledger",
    description="Balances the zorvane ledger. Use when the user asks to balance the zorvane ledger.",
    body="Say that the zorvane ledger is balanced.",
)


async def weigh(runner: Runner, before: Snapshot, now: Snapshot) -> Findings:
    """Which cases regressed, with no search for the cause."""
    findings = Findings()
    pairs, unknown = [], []
    for result in now.results.values():
        if earlier := counterpart(before, result):
            pairs += [] if result.outcome.error else [(earlier, result)]
        elif result.outcome.status == "failed":
            unknown.append(Suspect(result, [score for score in SCORES if result.outcome.good(score) is False]))
    suspects = _suspects(pairs)
    if runner.traits.proxy:
        from evalkit.gate.proxy import weigh_flips

        weigh_flips(suspects, pairs, findings)
        findings.advice += [suspect.regression(suspect.scores[0], basis="new") for suspect in unknown]
    else:
        await _weigh(runner, suspects, pairs, before, now.library, findings)
        await persist(runner, unknown, now.library, findings, "new")
    return findings


async def decide(runner: Runner, before: Snapshot, now: Snapshot) -> Findings:
    findings = await weigh(runner, before, now)
    broken = []
    for found in (*findings.regressions, *findings.advice):
        if found.basis not in ("new", "record"):
            earlier, later = before.results[found.case], now.results[found.case]
            reached = None if runner.traits.reads_bodies else {*earlier.trace.reached, *later.trace.reached}
            broken.append(Broken(found, later.case, reached))
    await assign_blame(runner, broken, skill_edits(before.library, now.library, runner.settings.renamed))
    return findings


def _suspects(pairs: list[broad.Pair]) -> list[Suspect]:
    return [
        Suspect(later, scores) for earlier, later in pairs if (scores := broken_scores(earlier.outcome, later.outcome))
    ]


async def _weigh(
    runner: Runner, suspects: list[Suspect], pairs: list[broad.Pair], before: Snapshot, now: Library, findings: Findings
) -> None:
    await confirm(runner, await screen(runner, suspects, now), before.library, now, findings)
    hopeless, unmatched = [], []
    noisy = any(broken_scores(later.outcome, earlier.outcome) for earlier, later in pairs)
    for suspect in suspects:
        if suspect.case.id in findings.confirmed:
            continue
        ever_passed = any(map(suspect.clean, (*suspect.screened, *suspect.old, *suspect.new)))
        noisy |= ever_passed
        if runner.fingerprints.measured_on(before.library, before.results[suspect.case.id]):
            suspect.release(findings)
            hopeless += [] if ever_passed or suspect.error else [suspect]
        else:
            # The baseline's library is not the one that earned this record, so its failing excuses nothing.
            unmatched.append(Suspect(suspect.first, suspect.scores))
    await persist(runner, unmatched, now, findings, "record")
    await broad.weigh_drift(runner, hopeless, pairs, before.library, findings, noisy=noisy)
    if not (findings.regressions or findings.unjudged or findings.drifted):
        await broad.weigh_suite(runner, pairs, before.library, now, findings)


async def decide_upgrade(runner: Runner, before: Snapshot, upgraded: Snapshot, now: Snapshot) -> Findings:
    """Judge the edits on the new model, then the model on the unedited skills, so that neither hides the other."""
    findings = await decide(runner, upgraded, now)
    blamed = {found.case for found in findings.regressions}
    pairs = [
        (earlier, result)
        for key, result in upgraded.results.items()
        if key not in blamed
        and now.results[key].outcome.status == "failed"
        and (earlier := counterpart(before, result))
    ]
    if runner.traits.proxy:
        findings.regressions += [s.regression(s.scores[0], basis="model") for s in _suspects(pairs)]
        return findings
    model = Findings()
    await persist(runner, _suspects(pairs), upgraded.library, model, "model")
    # Those trials were on the old skills, so they can stand for today's only where the two agree.
    usable = {key: r for key, r in model.confirmed.items() if runner.fingerprints.measured_on(now.library, r)}
    return replace(
        findings,
        regressions=findings.regressions + model.regressions,
        unstable=findings.unstable | model.unstable,
        unjudged=findings.unjudged + model.unjudged,
        error=findings.error or model.error,
        confirmed=findings.confirmed | usable,
    )


async def check_canary(runner: Runner, library: Library) -> None:
    """A router that reads skills from disk would see the same library on both sides, and pass every change."""
    case = Case(id="canary", query="Please balance the zorvane ledger.", expect=Expect(skills=[_CANARY.name]))
    for number in range(FIRST_TRIAL, FIRST_TRIAL + 3):
        [result] = await try_once(
            runner, "Checking the router", [case], library.replacing(_CANARY.name, _CANARY), number
        )
        if _CANARY.name in result.outcome.loaded:
            return
    seen = f"it failed ({result.outcome.error})" if result.outcome.error else f"it picked {result.outcome.loaded}"
    raise InputError(
        f"the router {runner.settings.router_name} does not use the library it is handed: asked for a canary skill "
        f"that was added to it, {seen}. Route over that library, not over files or a fixed list."
    )
