"""`evalkit cases`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from msgspec import to_builtins

from evalkit._util.errors import InputError, place, suggest
from evalkit._util.text import count, listed, one_line
from evalkit.cli import shared
from evalkit.core.case import ANY_SKILL, Case
from evalkit.workflows.opening import Project, open_project


def arguments(parser: ArgumentParser) -> None:
    shared.add_project(parser)
    parser.add_argument("--all", action="store_true", help="list each case, not just each file")
    parser.add_argument("--skill", metavar="NAME", help="list the cases that belong to this skill or name it")


def main(args: Namespace) -> int:
    project = open_project(args.path, args.profile)
    cases = project.cases
    if args.skill:
        if args.skill not in project.library:
            raise InputError(f"no skill is called {args.skill!r}. {suggest(args.skill, project.library.names)}")
        cases = [case for case in cases if args.skill in (case.owner, *case.expect.names)]
    if args.json:
        shared.print_json(_listing(project, cases))
    else:
        for line in _lines(project, cases, each=args.all or bool(args.skill)):
            indent = len(line) - len(line.lstrip(" "))
            print(" " * indent + one_line(line))
    return 0


def _by_file(cases: list[Case]) -> dict[str, list[Case]]:
    files: dict[str, list[Case]] = {}
    for case in cases:
        files.setdefault(case.file, []).append(case)
    return files


def _listing(project: Project, cases: list[Case]) -> dict[str, Any]:
    return {
        "format": 1,
        "skills": [{"name": s.name, "description": s.description, "file": s.file} for s in project.library],
        "files": [{"file": file, "cases": len(its)} for file, its in _by_file(cases).items()],
        "cases": [
            {
                "id": case.id,
                "query": case.query,
                "kind": case.kind,
                "owner": case.owner,
                "expect": to_builtins(case.expect),
                "inferred": case.inferred,
                "input_files": list(case.files),
                "tags": case.tags,
                "file": case.file,
                "line": case.line,
            }
            for case in cases
        ],
        "skipped": [{"file": s.file, "line": s.line, "reason": s.reason, "broken": s.broken} for s in project.skipped],
        "broken_skills": [{"file": e.file, "line": e.line, "reason": e.problem} for e in project.broken],
        "passed_over": [{"path": path, "reason": reason} for path, reason in project.tree.passed_over.items()],
        "notes": project.notes,
    }


def _lines(project: Project, cases: list[Case], each: bool) -> Iterator[str]:
    files = _by_file(cases)
    for file, its in files.items():
        yield f"{file}: {_tally(its)}"
        for case in its if each else ():
            yield f"  line {case.line}, {case.id}: {_label(case)}: {one_line(case.query or '', 70)}"
    sections = {
        "Skipped": [f"{place(skipped.file, skipped.line)}: {skipped.reason}" for skipped in project.skipped],
        "Skills that cannot be loaded": [str(error) for error in project.broken],
        "Not searched": [f"{path}: {reason}" for path, reason in project.tree.passed_over.items()],
        "Notes": project.notes,
    }
    for title, lines in sections.items():
        if lines:
            yield from ("", f"{title}:", *(f"  {line}" for line in lines))
    yield ""
    yield f"{count(len(project.library), 'skill')}; {_tally(cases)} from {count(len(files), 'file')}."
    covered = {name for case in project.cases for name in case.expected}
    if bare := [name for name in project.library.names if name not in covered]:
        yield f"No case expects {listed(bare, 10)}."


def _tally(cases: list[Case]) -> str:
    inferred = sum(case.inferred for case in cases)
    return count(len(cases), "case") + (f" ({inferred:,} with inferred labels)" if inferred else "")


def _label(case: Case) -> str:
    expect = case.expect
    said = [
        "" if expect.skills is None else f"expects {' and '.join(expect.skills) or 'no skill'}",
        f"forbids {' and '.join(expect.forbid)}" if expect.forbid else "",
        f"allows {' and '.join(allowed)}" if (allowed := [name for name in expect.allow if name != ANY_SKILL]) else "",
        count(expect.task_checks, "task check") if expect.task_checks else "",
        count(len(expect.rubric), "rubric item") if expect.rubric else "",
        count(len(case.files), "input file") if case.files else "",
        "inferred" if case.inferred else "",
    ]
    return ", ".join(filter(None, said))
