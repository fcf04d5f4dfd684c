"""`evalkit init`."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from evalkit._util.errors import InputError
from evalkit._util.text import count, listed, one_line
from evalkit.tools.ci.writing import Workflows
from evalkit.tools.init import start_project, write_missing


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", default=".", metavar="PATH", help="the project's folder (default: here)")
    parser.add_argument("--ci", choices=("github", "gitlab"), help="also write the workflows for github or gitlab")
    parser.add_argument(
        "--source", metavar="OWNER/REPO@COMMIT", help="where CI takes evalkit from (default: where this one came from)"
    )


def main(args: Namespace) -> int:
    if args.source and not args.ci:
        raise InputError("--source goes with --ci.")
    workflows = Workflows(Path(args.path), args.ci, args.source) if args.ci else None
    written = start_project(Path(args.path))
    if workflows:
        return _add_workflows(workflows, args.ci, written)
    _print_written(written)
    print(f"Next: evalkit run{'' if args.path == '.' else ' ' + one_line(shlex.quote(args.path))}")
    return 0


def _add_workflows(workflows: Workflows, service: str, written: list[str]) -> int:
    files = workflows.files()
    added = write_missing(workflows.top, files)
    _print_written([*added, *written])
    if kept := [name for name in files if (workflows.top / name).read_bytes() != files[name]]:
        print(f"Left as it is: {listed(kept)}. To have it written afresh, delete it first.")
    steps = [f"add the secret {name}" for name in workflows.secrets]
    if service == "github":
        steps += ["commit and push", f'make "{workflows.check_name}" a required check']
    else:
        steps += [f"put `include: {name}` in .gitlab-ci.yml" for name in files if name != ".gitlab-ci.yml"]
        steps += ["commit and push"]
    print(f"Next: {'; '.join(steps)}.")
    return 0


def _print_written(written: list[str]) -> None:
    print(one_line(f"Wrote {count(len(written), 'file')}: {listed(written)}." if written else "Nothing to add."))
