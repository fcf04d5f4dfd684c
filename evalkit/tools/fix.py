"""Find out why a skill loses queries, and look for a description that does better and harms no other."""

import json
from collections import Counter
from dataclasses import dataclass, field

from evalkit._util.digest import digest
from evalkit._util.errors import TrialError
from evalkit.agent.writer import write
from evalkit.core.case import Case, Expect
from evalkit.core.catalogue import entry
from evalkit.core.findings import Findings, Regression
from evalkit.core.results import Result, Snapshot
from evalkit.core.skill import Library, Skill
from evalkit.core.verdict import verdict
from evalkit.gate.edits import SkillChange
from evalkit.models.model import Model
from evalkit.retrieval.rankers import neighbours
from evalkit.tools.bench import Bench
from evalkit.workflows.opening import Project

MAX_DESCRIPTION = 1024

_REWRITE = (
    "An agent picks a skill by reading descriptions. The skill {name} has this one:\n{description}\n\n"
    "Its instructions begin:\n{body}\n\nThe skills nearest to it are:\n{rivals}\n{wanted}{unwanted}\n"
    "Write a better description of {name} in two or three short sentences, in the language of the present one. "
    "Describe kinds of request; do not copy these messages. {angle}"
)
_ANGLES = (
    "Keep what is right in the present one, and add only what is missing.",
    "Say first what it produces, then when to use it.",
    "End with one sentence on what it is not for.",
)
_EXAMPLES = 6


@dataclass
class Proposal:
    skill: str
    diagnosis: dict[str, str] = field(default_factory=dict)
    """For each failing case: "weak description", "stolen by X", "taken from X" and the like."""
    candidates: list[dict[str, object]] = field(default_factory=list)
    description: str | None = None
    """The rewrite on offer."""
    undoes: bool = False
    """It takes back an edit that fails the gate. The gate picked it, so no case was held out."""
    refusal: str = ""
    picking: dict[str, int] = field(default_factory=dict)
    held_out: dict[str, int] = field(default_factory=dict)
    """Cases, and how many were routed rightly before and after."""


async def propose(bench: Bench, name: str, writer: Model | None) -> Proposal:
    project = bench.project
    library, skill, proposal = project.library, project.library[name], Proposal(name)
    today = await _measured(bench, library, project.cases)
    failing = [r for r in today.results.values() if r.outcome.path is False and _at_fault(name, r)]
    proposal.diagnosis = await _diagnose(bench, skill, failing)
    rivals = neighbours(library, skill)[:3]
    concerned = {name, *rivals}
    fine = [r for r in today.results.values() if r.outcome.path and not concerned.isdisjoint(r.case.expect.names)]
    picking, held_out = _halves(name, [*failing, *fine])
    proposal.picking, proposal.held_out = ({"cases": len(half), "before": _right(half)} for half in (picking, held_out))

    texts = _undoings(project, skill)
    if project.baseline and (after := await _greener(bench, project.baseline, today, skill, texts)):
        was, now = (_right(list(each.results.values())) for each in (today, after))
        proposal.picking = {"cases": len(today.results), "before": was, "after": now}
        proposal.held_out = {}
        proposal.description, proposal.undoes = after.library[name].description, True
        return proposal
    if not failing:
        return proposal
    if writer:
        for angle in _ANGLES:
            task = _task(skill, [library[rival] for rival in rivals], picking, angle)
            texts += await write(writer, task, "description", 1)
    best, score = None, proposal.picking["before"]
    for text in dict.fromkeys(text for text in texts if text != skill.description and len(text) <= MAX_DESCRIPTION):
        rewritten = library.replacing(name, skill.edited(description=text))
        right = _right(list((await _measured(bench, rewritten, [r.case for r in picking])).results.values()))
        proposal.candidates.append({"description": text, "right": right})
        if right > score:
            best, score = rewritten, right
    if best is None:
        tried = f"none of {len(proposal.candidates)} rewrites did better on the cases for picking"
        proposal.refusal = (
            tried if writer else f"{tried if texts else 'there is no rewrite to try'}. Pass --model for more"
        )
        return proposal

    after = await _measured(bench, best, project.cases)
    proposal.picking["after"] = score
    proposal.held_out["after"] = _right([after.results[result.case.id] for result in held_out])
    proposal.refusal = await _objection(bench, today, after, proposal)
    proposal.description = None if proposal.refusal else best[name].description
    return proposal


async def _measured(bench: Bench, library: Library, cases: list[Case]) -> Snapshot:
    measured = await bench.measure(library, cases)
    if error := next((result.outcome.error for result in measured.results.values() if result.outcome.error), ""):
        raise TrialError(f"a case could not be measured: {error}")
    return measured


def _at_fault(name: str, result: Result) -> bool:
    missed = name in result.case.expected and name not in result.outcome.loaded
    return missed or name in result.outcome.misused


def _right(results: list[Result]) -> int:
    return sum(result.outcome.path is True for result in results)


async def _diagnose(bench: Bench, skill: Skill, failing: list[Result]) -> dict[str, str]:
    """A query that the skill misses even with no rival in the library was not stolen."""
    lost = [result for result in failing if skill.name in result.case.expected]
    cases = [r.case.edited(expect=Expect(skills=[skill.name]), turns=[], isolated=False) for r in lost]
    alone = (await _measured(bench, Library([skill]), cases)).results
    diagnosis = {}
    for result in failing:
        key, loaded = result.case.id, result.outcome.loaded
        if key not in alone:
            diagnosis[key] = f"taken from {result.case.expected[0]}" if result.case.expected else "loaded needlessly"
        elif skill.name not in alone[key].outcome.loaded:
            diagnosis[key] = "weak description"
        else:
            diagnosis[key] = f"stolen by {loaded[0]}" if loaded else "lost among the other skills"
    return diagnosis


def _halves(name: str, results: list[Result]) -> tuple[list[Result], list[Result]]:
    """Deal out each sort of case in turn, so that both halves have their share of failures."""
    ordered = sorted(results, key=lambda r: (bool(r.outcome.path), name in r.case.expected, digest(r.case.id)))
    return ordered[::2], ordered[1::2]


def _undoings(project: Project, skill: Skill) -> list[str]:
    """After a red gate, the likeliest fixes need no model: undo one changed sentence, or all of them."""
    if not project.baseline:
        return []
    texts = []
    # The edit at fault may be older than the last accept. The oldest description comes last.
    for library in (project.baseline.library, *project.baseline.anchors.values()):
        old = library.by_key.get(skill.key)
        change = SkillChange(skill.key, old, skill, project.router.view)
        edits = [edit for edit in change.edits if edit.field == "description"][:8]
        texts += [*(change.undoing([edit]).description for edit in edits), old.description if old else ""]
    return list(dict.fromkeys(text for text in texts if text and text != skill.description))


async def _greener(bench: Bench, before: Snapshot, today: Snapshot, skill: Skill, texts: list[str]) -> Snapshot | None:
    """The library with the least undone that clears what the gate holds against this skill's edit.

    Such a fix need not beat today's score: a greedy description can win cases and still be wrong.
    """
    if not texts or before.identity != today.identity or not (faults := await _faults(bench, before, today)):
        return None
    cases = [result.case for result in today.results.values()]
    # A proxy also faults descriptions, by the cases of the skills concerned, and those cost nothing.
    near = {skill.name, *neighbours(today.library, skill)[:3]} if not bench.project.router.noisy else set()
    telling = [case for case in cases if ("case", case.id) in faults or not near.isdisjoint(case.expect.names)]
    passed = {key for key, result in before.results.items() if result.outcome.held}
    harm = {}
    for library in (today.library.replacing(skill.name, skill.edited(description=text)) for text in texts):
        part = await _measured(bench, library, telling)
        spoiled = [] if bench.project.router.noisy else (await bench.judge(before, part)).notes
        harm[library] = len(spoiled), sum(r.outcome.status == "failed" for k, r in part.results.items() if k in passed)
    best = None
    for library in dict.fromkeys([min(harm, key=harm.__getitem__), [*harm][-1]]):  # the last undoes the whole edit
        after = await _measured(bench, library, cases)
        if (left := await _faults(bench, before, after)) < faults:
            best, faults = after, left
        if not faults:
            break
    return best


async def _faults(bench: Bench, before: Snapshot, now: Snapshot) -> set[tuple[str, str]]:
    """The cases and descriptions that fail the gate."""
    blocking = verdict(await _judged(bench, before, now)).blocking
    return {
        ("case" if isinstance(each, Regression) else "skill", each.claim.subject) for each in blocking if each.claim
    }


async def _judged(bench: Bench, before: Snapshot, now: Snapshot) -> Findings:
    findings = await bench.judge(before, now)
    if findings.unjudged:
        raise TrialError(f"the rewrite could not be judged: {findings.unjudged[0].error}")
    return findings


def _task(skill: Skill, rivals: list[Skill], picking: list[Result], angle: str) -> str:
    def examples(lead: str, own: bool) -> str:
        cases = [r.case for r in picking if not r.outcome.path and (skill.name in r.case.expected) == own]
        lines = [json.dumps((case.query or "")[:200], ensure_ascii=False) for case in cases[:_EXAMPLES]]
        return f"\n{lead}\n" + "\n".join(lines) + "\n" if lines else ""

    return _REWRITE.format(
        name=skill.name,
        description=json.dumps(skill.description, ensure_ascii=False),
        body=json.dumps(skill.body[:400], ensure_ascii=False),
        rivals="\n".join(map(entry, rivals)) or "(none)",
        wanted=examples("It should have been picked for these messages, and was not:", True),
        unwanted=examples("It was picked for these messages, and should not have been:", False),
        angle=angle,
    )


async def _objection(bench: Bench, today: Snapshot, after: Snapshot, proposal: Proposal) -> str:
    if proposal.held_out["after"] < proposal.held_out["before"]:
        return "the best rewrite does worse on the held-out cases"
    findings = await _judged(bench, today, after)
    # Under a proxy nothing is noise, so any net loss of another skill counts.
    net: Counter[str] = Counter()
    for key, result in after.results.items() if not bench.project.router.noisy else ():
        for other in set(result.case.expected) - {proposal.skill}:
            net[other] += _right([result]) - _right([today.results[key]])
    harmed = {found.skill or "no skill" for found in findings.regressions} | {name for name in net if net[name] < 0}
    return f"the best rewrite breaks cases of {', '.join(sorted(harmed))}" if harmed else ""
