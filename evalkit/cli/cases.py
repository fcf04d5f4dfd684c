"""`evalkit cases`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import to_builtins

from evalkit._util.errors import InputError, place, suggest
from evalkit._util.text import count, listed, one_line
from evalkit.cli import shared
from evalkit.core.case import ANY_SKILL, Case, uncovered, with_starters_only
from evalkit.core.skill import Skill
from evalkit.project.suites.overlay import OVERLAY
from evalkit.workflows.opening import Project, open_project

_DOUBTS_SHOWN = 20


def arguments(parser: ArgumentParser) -> None:
    shared.add_project(parser)
    parser.add_argument("--all", action="store_true", help="list each case, not just each file")
    parser.add_argument("--skill", metavar="NAME", help="list the cases that belong to this skill or name it")
    parser.add_argument(
        "--doubtful", action="store_true", help="list the cases whose label looks wrong, and draft overlay entries"
    )


def main(args: Namespace) -> int:
    project = open_project(args.path, args.profile)
    cases = project.cases
    if args.skill:
        skill = args.skill if args.skill in project.library else project.names.one(args.skill)
        if skill not in project.library:
            raise InputError(f"no skill is called {args.skill!r}. {suggest(args.skill, project.library.names)}")
        cases = [case for case in cases if skill in (case.owner, *case.expect.names)]
    if args.doubtful:
        _show_doubts(project, {case.id for case in cases}, args)
    elif args.json:
        shared.print_json(_listing(project, cases))
    else:
        _print(_lines(project, cases, each=args.all or bool(args.skill)))
    return 0


def _print(lines: Iterable[str]) -> None:
    for line in lines:
        print(" " * (len(line) - len(line.lstrip(" "))) + one_line(line))


def _show_doubts(project: Project, ids: set[str], args: Namespace) -> None:
    from evalkit.tools.doubts import doubts, overlay_draft

    found = [doubt for doubt in doubts(project) if doubt.case.id in ids]
    shown = found if args.all or args.json else found[:_DOUBTS_SHOWN]
    draft = overlay_draft([doubt for doubt in shown if doubt.case.file in project.borrowed])
    if args.json:
        rows = [
            _row(doubt.case) | {"score": round(doubt.score, 3), "reasons": doubt.reasons, "proposal": doubt.proposal}
            for doubt in found
        ]
        shared.print_json({"format": 1, "cases": len(ids), "doubtful": rows, "overlay": draft})
        return
    for doubt in shown:
        case = doubt.case
        _print([f"{place(case.file, case.line)}, {case.id}: {_label(case)}: {one_line(case.query or '', 70)}"])
        _print(f"  {reason}" for reason in doubt.reasons)
    if draft:
        print(f"\nReview each entry, and copy those that you agree with to {OVERLAY}:\n\n{draft}")
    if any(doubt.case.file not in project.borrowed for doubt in shown):
        print("A case of your own suites has no entry: relabel it in its file.")
    more = f" These are the first {len(shown)}; --all lists the rest." if len(shown) < len(found) else ""
    print(f"{len(found):,} of {count(len(ids), 'label')} in doubt. A hard case can look like a wrong one.{more}")


def _by_file(cases: list[Case]) -> dict[str, list[Case]]:
    files: dict[str, list[Case]] = {}
    for case in cases:
        files.setdefault(case.file, []).append(case)
    return files


def _row(case: Case) -> dict[str, Any]:
    return {
        "id": case.id,
        "query": case.query,
        "kind": case.kind,
        "owner": case.owner,
        "expect": to_builtins(case.expect),
        "turns": to_builtins(case.turns),
        "inferred": case.inferred,
        "input_files": list(case.files),
        "tags": case.tags,
        "file": case.file,
        "line": case.line,
    }


def _listing(project: Project, cases: list[Case]) -> dict[str, Any]:
    return {
        "format": 1,
        "skills": [
            {"name": s.name, "description": s.description, "file": s.file, "plugin": s.plugin, "variants": _unseen(s)}
            for s in project.library
        ],
        "files": [{"file": file, "cases": len(its)} for file, its in _by_file(cases).items()],
        "cases": list(map(_row, cases)),
        "skipped": [
            {"file": s.file, "line": s.line, "reason": s.reason, "broken": s.broken, "cases": s.cases}
            for s in project.skipped
        ],
        "checks_left_out": [{"file": s.file, "reason": s.reason} for s in project.unread_checks],
        "broken_skills": [{"file": e.file, "line": e.line, "reason": e.problem} for e in project.broken],
        "passed_over": [{"path": path, "reason": reason} for path, reason in project.tree.passed_over.items()],
        "notes": project.notes,
    }


def _unseen(skill: Skill) -> list[str]:
    return [file for file in skill.variants if file != skill.file]


def _lines(project: Project, cases: list[Case], each: bool) -> Iterator[str]:
    files = _by_file(cases)
    for file, its in files.items():
        yield f"{file}: {_tally(its)}"
        for case in its if each else ():
            yield f"  line {case.line}, {case.id}: {_label(case)}: {one_line(case.query or '', 70)}"
    sections = {
        "Skipped": [f"{place(skipped.file, skipped.line)}: {skipped.reason}" for skipped in project.skipped],
        "Checks that are never run": [f"{skipped.file}: {skipped.reason}" for skipped in project.unread_checks],
        "Skills with variants": [
            f"{skill.name}: the agent sees {skill.file}, not {listed(_unseen(skill))}"
            for skill in project.library
            if skill.variants
        ],
        "Skills that cannot be loaded": [str(error) for error in project.broken],
        "Not searched": [f"{path}: {reason}" for path, reason in project.tree.passed_over.items()],
        "Notes": project.notes,
    }
    for title, lines in sections.items():
        if lines:
            yield from ("", f"{title}:", *(f"  {line}" for line in lines))
    yield ""
    yield f"{count(len(project.library), 'skill')}; {_tally(cases)} from {count(len(files), 'file')}."
    started = with_starters_only(project.library.names, project.cases)
    if bare := sorted(set(uncovered(project.library.names, project.cases)) - set(started)):
        yield f"No case expects {listed(bare, 10)}."
    if started:
        yield f"Only starters expect {listed(started, 10)}."


def _tally(cases: list[Case]) -> str:
    inferred = sum(case.inferred for case in cases)
    return count(len(cases), "case") + (f" ({inferred:,} with inferred labels)" if inferred else "")


def _label(case: Case) -> str:
    expect, steps = case.expect, [step.expect for step in case.steps]
    skills = [" or ".join([*expect.skills[:1], *expect.instead]), *expect.skills[1:]] if expect.skills else []
    checks, rubric = sum(step.task_checks for step in steps), sum(len(step.rubric) for step in steps)
    said = [
        "" if expect.skills is None else f"expects {' and '.join(skills) or 'no skill'}",
        f"forbids {' and '.join(expect.forbid)}" if expect.forbid else "",
        f"allows {' and '.join(allowed)}" if (allowed := [name for name in expect.allow if name != ANY_SKILL]) else "",
        count(len(steps), "turn") if case.turns else "",
        count(checks, "task check") if checks else "",
        count(rubric, "rubric item") if rubric else "",
        count(len(case.files), "input file") if case.files else "",
        "inferred" if case.inferred else "",
    ]
    return ", ".join(filter(None, said))
