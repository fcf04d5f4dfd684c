"""`evalkit index`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import msgspec

from evalkit._util.errors import InputError
from evalkit._util.files import write_text
from evalkit._util.secrets import masking_errors
from evalkit._util.text import count, listed, one_line
from evalkit.cli import shared
from evalkit.config.settings import DEFAULT_PROFILE, Config
from evalkit.project.contents import project_root
from evalkit.store.lock import LOCK_FILE, lock_text, refuse_newer
from evalkit.tools.index import MARK, Index, build_index, full_index, reach_source, refuse_foreign, short_index
from evalkit.workflows.locking import entries_of, lock_problems
from evalkit.workflows.opening import Project, open_project


def arguments(parser: ArgumentParser) -> None:
    shared.add_project(parser)
    parser.add_argument("--out", metavar="DIR", help="where SKILLS.md and SKILLS.txt go (default: the project)")
    parser.add_argument("--no-lock", action="store_true", help=f"leave {LOCK_FILE} as it is")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--print", choices=("short", "full"), help="print one index and write nothing")
    instead.add_argument("--check", action="store_true", help="write nothing; exit 1 if skills differ from the lock")


@masking_errors()
def main(args: Namespace) -> int:
    if args.print and args.json:
        raise InputError("--print and --json both want standard output. Give one.")
    project = open_project(args.path, args.profile)
    if args.print == "short":
        print(short_index(project.library), end="")
        return 0
    names = Config(project_root(args.path)).profiles
    profiles = [project if name == project.profile else open_project(args.path, name) for name in names]
    if args.check:
        return _check(args, [project] if args.profile else profiles)
    index = build_index(project, profiles)
    if args.print:
        print(full_index(index), end="")
        return 0
    written = _write(args, project, profiles, index)
    if args.json:
        shared.print_json(msgspec.structs.asdict(index) | {"written": written})
        return 0
    print(f"Indexed {count(len(index.skills), 'skill')}. Loads are counted from {one_line(reach_source(index))}.")
    lists = {"No case covers": index.uncovered, "No query reaches": index.unreached}
    for label, items in (lists | {"Cannot be loaded (see `evalkit lint`)": index.unloadable}).items():
        if items:
            print(one_line(f"{label}: {listed(items, 8)}."))
    print(one_line(f"Wrote {', '.join(written)}."))
    return 0


def _check(args: Namespace, profiles: list[Project]) -> int:
    problems = list(dict.fromkeys(problem for project in profiles for problem in lock_problems(project)))
    if args.json:
        shared.print_json({"format": 1, "problems": problems})
    else:
        print("\n".join(map(one_line, problems)) or f"The skills match {LOCK_FILE}.")
    return 1 if problems else 0


def _write(args: Namespace, project: Project, profiles: list[Project], index: Index) -> list[str]:
    """All the files or none."""
    folder = Path(args.out) if args.out else project.root
    stem = "SKILLS" if project.profile == DEFAULT_PROFILE else f"SKILLS.{project.profile}"
    texts = {
        folder / f"{stem}.md": f"{MARK}\n\n{full_index(index)}",
        folder / f"{stem}.txt": f"{MARK}\n{short_index(project.library)}",
    }
    if not args.no_lock:
        refuse_newer(project.tree.path(LOCK_FILE))
        texts[project.tree.path(LOCK_FILE)] = lock_text(entries_of(profiles))
    for path in texts:
        refuse_foreign(path, shared.shown_path(path))
    for path, text in texts.items():
        write_text(path, text)
    return [shared.shown_path(path) for path in texts]
