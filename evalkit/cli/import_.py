"""`evalkit import`."""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from evalkit._util.errors import InputError
from evalkit._util.text import count, listed, one_line
from evalkit.cli import shared
from evalkit.project.suites.drafts import write_drafts
from evalkit.routers.registry import PROXY
from evalkit.tools.logs.draft import choose_drafts
from evalkit.tools.logs.read import Log, find_logs, read_logs
from evalkit.tools.logs.tally import Tally, Use
from evalkit.workflows.opening import open_project

_HEADING = "Written by `evalkit import`. Each label is what an agent did, which may not be what it should have done."
_PROBLEMS_SHOWN = 10


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "logs", nargs="+", metavar="LOG", help="Claude Code or Codex transcripts, GenAI spans, or folders of them"
    )
    parser.add_argument("--project", default=".", metavar="PATH", help="the project's folder (default: here)")
    parser.add_argument("--profile", metavar="NAME", help="a profile of the config")
    parser.add_argument("--limit", type=int, default=20, metavar="N", help="drafts for each skill (default 20)")
    parser.add_argument("--out", metavar="FILE", help="the suite to write (default: suites/imported.yaml)")
    parser.add_argument("--dry-run", action="store_true", help="count, and write nothing")
    shared.add_json(parser)


def main(args: Namespace) -> int:
    if args.limit < 0:
        raise InputError(f"--limit must be 0 or more, not {args.limit}.")
    if args.out and Path(args.out).suffix.lower() not in (".yaml", ".yml"):
        raise InputError("drafts are written as YAML. Give --out a file name that ends in .yaml.", args.out)
    paths = find_logs(args.logs)
    project = open_project(args.project, args.profile, {"drafts": True, "router": PROXY})
    tally = Tally(project)
    logs: list[Log] = []
    tally.add_all(read_logs(paths, logs))
    problems = [log.problem for log in logs if log.problem]
    fatal = "" if any(log.formats for log in logs) else problems.pop()
    _warn([*(f"left out: {error}" for error in project.broken), *problems])
    if fatal:
        raise InputError(fatal)
    if not tally.requests:
        raise InputError(
            "found no request in these logs, so they say nothing about the skills. "
            "Spans need gen_ai.skill.name or gen_ai.input.messages."
        )
    drafts, passed_over = choose_drafts(tally, project.cases, args.limit)
    file = None
    if drafts and not args.dry_run:
        wanted = Path(args.out) if args.out else project.root / project.suite_folder / "imported.yaml"
        file = shared.shown_path(write_drafts(wanted, _HEADING, [draft.case for draft in drafts]))
    unused = [name for name, use in tally.skills.items() if not use.hits]
    unlisted = [name for name in unused if tally.listed is not None and name not in tally.listed]
    if args.json:
        usage = {"requests": tally.requests, "skills": tally.skills, "other_skills": tally.others}
        cases = [
            {"case": case, "log": origin.file, "line": origin.line, "times": sum(origin.picks.values())}
            for case, origin in drafts
        ]
        drafted = {"file": file, "drafts": cases, "passed_over": passed_over}
        shared.print_json(
            {"format": 1, "logs": logs, **usage, "never_used": unused, "never_listed": unlisted} | drafted
        )
    else:
        _print_use(tally, logs, unused, unlisted)
        _print_drafts(len(drafts), file, passed_over)
    return 0


def _warn(problems: list[str]) -> None:
    for problem in problems[:_PROBLEMS_SHOWN]:
        print(f"evalkit: {one_line(problem)}", file=sys.stderr)
    if len(problems) > _PROBLEMS_SHOWN:
        print(f"evalkit: and {len(problems) - _PROBLEMS_SHOWN:,} more; --json lists every log.", file=sys.stderr)


def _print_use(tally: Tally, logs: list[Log], unused: list[str], unlisted: list[str]) -> None:
    from tabulate import tabulate

    read = [log for log in logs if log.formats]
    formats = ", ".join(sorted({name for log in read for name in log.formats}))
    print(f"{count(tally.requests, 'request')} in {count(len(read), 'log')} ({formats}).")
    rows = [
        [one_line(name, 64), *(f"{number:,}" for number in (use.hits, use.chosen, use.named, use.failed))]
        for name, use in _busiest(tally.skills)
    ]
    if rows:
        headers, alignment = ("skill", "hits", "model chose", "user named", "failed"), ("left", *["right"] * 4)
        print(f"\n{tabulate(rows, headers, disable_numparse=True, colalign=alignment)}\n")
    if unused:
        print(one_line(f"Never used: {listed(unused, 50)}"))
    if unlisted:
        print(one_line(f"Of those, in no listing that the logs record: {listed(unlisted, 50)}"))
    if tally.others:
        others = [f"{name[:64]} ({f'{use.hits:,}' if use.hits else 'failed'})" for name, use in _busiest(tally.others)]
        print(one_line(f"Not in this library: {listed(others, 10)}"))


def _busiest(uses: dict[str, Use]) -> list[tuple[str, Use]]:
    return sorted(((name, use) for name, use in uses.items() if use.hits or use.failed), key=lambda row: -row[1].hits)


def _print_drafts(drafted: int, file: str | None, passed_over: Counter[str]) -> None:
    if passed_over:
        print(f"Not drafted: {', '.join(f'{reason} ({times:,})' for reason, times in passed_over.most_common())}")
    if not file:
        print(f"Would write {count(drafted, 'draft')}." if drafted else "No case was drafted.")
        return
    print(one_line(f"Wrote {count(drafted, 'draft')} to {file}. Secrets are masked, but personal details are not."))
    print("Next: evalkit run --drafts   # then review each, and remove its `unreviewed` line")
