"""The command line. A command's module is imported only when it is used, which keeps `--help` fast.

Each has `arguments(parser)` and `main(args) -> exit code`.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from evalkit._util.errors import EvalkitError
from evalkit._util.memory import collecting_seldom, skip_the_last_collection
from evalkit.models import sdk

COMMANDS = {
    "init": "write a config and a first suite; where there is no skill, the example library",
    "run": "replay the cases, score each skill and write the report",
    "accept": "make the latest run the baseline",
    "check": "the gate: run, compare with the baseline, confirm and blame",
    "keep": "keep the probes that the latest check moved, as cases",
    "cases": "list the cases that were read, and what was skipped and why",
    "route": "put one query to the router; under a proxy, explain the ranking",
    "lint": "check skills and suites with no model",
    "index": "write the skill index and the lock file",
    "compare": "run several models, profiles or routers side by side, and say which is best",
    "sweep": "measure routing as the catalogue grows: where it falls, and which skills did it",
    "history": "show the scores of every baseline in git",
    "diff": "compare two runs, baselines or git refs",
    "mutate": "test the suite: which spoiled descriptions would the gate miss?",
    "generate": "draft the kinds of case that skills lack",
    "fix": "propose a better description for a skill",
    "import": "draft cases from agents' logs, and count each skill's use",
    "merge": "join the shards of a run, and give its verdict",
    "doctor": "check the set-up, and say what to fix",
    "report": "render a stored run again, or export it",
    "schema": "print the JSON Schema of a suite, for editors",
    "completion": "print a shell's completion script",
}

_EPILOG = "exit codes: 0 passed; 1 regression, floor missed or lint error; 2 bad input or set-up; 3 could not measure"


def build_parser(commands: Sequence[str] = tuple(COMMANDS)) -> argparse.ArgumentParser:
    """A parser that knows the arguments of `commands`, and only the names of the others."""
    description = "Did this change to a skill break anything, for which skill, and which sentence did it?"
    parser = argparse.ArgumentParser("evalkit", description=description, epilog=_EPILOG, allow_abbrev=False)
    parser.add_argument("--version", action="store_true", help="print the version")
    choices = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        command = choices.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        if name in commands:
            _module(name).arguments(command)
    return parser


def _module(command: str) -> ModuleType:
    return import_module(f"{__name__}.{'import_' if command == 'import' else command}")


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        parser = build_parser(argv[:1])
        args = parser.parse_args(argv)
        if args.version:
            from importlib.metadata import version

            print(f"evalkit {version('skill-evalkit')}")
            return 0
        if not args.command:
            parser.print_help()
            return 2
        code: int = _module(args.command).main(args)
        sys.stdout.flush()
    except EvalkitError as error:
        return _fail(str(error), error.exit_code)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        return _fail(f"{where}{error.strerror or error}. Check the path, its permissions and the free space.", 2)
    except KeyboardInterrupt:
        return _fail("interrupted. Replies so far are cached, so running again pays only for the rest.", 130)
    return code


def program() -> int:
    """`main` as a process of its own."""
    sdk.keep_private(True)
    with collecting_seldom():
        code = main()
        skip_the_last_collection()
    return code


def _fail(message: str, code: int) -> int:
    from evalkit._util.text import one_line

    print(f"evalkit: {one_line(message)}", file=sys.stderr)
    return code
