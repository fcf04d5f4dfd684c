"""Flags and output that several commands share."""

import os
import shlex
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import msgspec

from evalkit._util.files import refuse_foreign, replacing
from evalkit._util.text import count, dollars, one_line
from evalkit.replay.runner import Watch
from evalkit.report.document import Document, next_command

_SETTINGS: dict[str, tuple[type, str, str]] = {
    "model": (str, "NAME", "the model to call; with one, the default router is agent"),
    "base_url": (str, "URL", "an OpenAI-compatible endpoint (default: $OPENAI_BASE_URL)"),
    "router": (str, "NAME", "a built-in router, or your own as module:callable"),
    "concurrency": (int, "N", "trials at a time (default 8)"),
    "trials": (int, "N", "trials of each case; the majority counts (default 1)"),
    "timeout": (float, "SECONDS", "the deadline of one call (default 120)"),
    "max_calls": (int, "N", "stop after this many model calls"),
    "max_cost": (float, "USD", "stop at this cost (default 25)"),
    "max_tokens": (int, "N", "stop at this many tokens"),
    "full": (bool, "", "run routing-only cases to the end, not just to the first pick"),
    "judge": (str, "NAME", "the model that judges rubrics"),
    "run_scripts": (bool, "", "really run skills' scripts, in a bubblewrap sandbox"),
    "host": (str, "NAME", "list skills to the agent router as this agent CLI does"),
    "all_cases": (bool, "", "with a host router, run every case and not a sample"),
    "offline": (bool, "", "answer from the committed recording alone"),
}


def add_project(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", default=".", metavar="PATH", help="the project's folder (default: here)")
    parser.add_argument("--profile", metavar="NAME", help="a profile of the config")
    add_json(parser)


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result alone, as JSON")


def add_agent(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("settings, which override the config")
    for name, (kind, shown, purpose) in _SETTINGS.items():
        how: dict[str, Any] = {"action": "store_true"} if kind is bool else {"type": kind, "metavar": shown}
        group.add_argument(f"--{name.replace('_', '-')}", default=None, help=purpose, **how)
    group.add_argument("--no-cache", action="store_true", help="reuse no earlier reply or result")


def add_outputs(parser: ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", help="where report.html goes (default: reports/latest)")
    parser.add_argument("--junit", metavar="FILE", help="also write JUnit XML")
    parser.add_argument("--csv", action="store_true", help="also write cases.csv and skills.csv beside the report")


def add_evaluation(parser: ArgumentParser) -> None:
    add_project(parser)
    add_agent(parser)
    add_outputs(parser)
    parser.add_argument(
        "--shard", type=_shard, metavar="I/N", help="run the I-th of N shares of the cases, for `merge`"
    )
    parser.add_argument("--record", action="store_true", help="keep the replies in a recording, for --offline")
    parser.add_argument("--dry-run", action="store_true", help="say what would run, why, and the cost")


def _shard(text: str) -> tuple[int, int]:
    index, _, total = text.partition("/")
    if not (index.isdecimal() and total.isdecimal() and 1 <= int(index) <= int(total)):
        raise ArgumentTypeError("write it like 2/4, counting from 1")
    return int(index), int(total)


def overrides(args: Namespace) -> dict[str, Any]:
    return {name: getattr(args, name, None) for name in _SETTINGS}


def print_json(value: object) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def shown_path(path: Path) -> str:
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


@contextmanager
def progress() -> Iterator[Watch]:
    """A progress bar on a terminal. Anything that a user's router prints stays out of the result."""
    with redirect_stdout(sys.stderr):
        if not sys.stderr.isatty():
            yield Watch()
            return
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("Reading", total=None)
            yield Watch(lambda name, total: bar.reset(task, description=name, total=total), lambda _: bar.advance(task))


def export(args: Namespace, result: Document, out: Path) -> None:
    """Write the files that only a flag asks for."""
    if args.junit:
        from evalkit.report.ci import junit

        with replacing(Path(args.junit)) as stream:
            stream.write(junit(result))
    if args.csv:
        from evalkit.report.frames import write_csv

        refuse_foreign(out, {"cases.csv": b"id,query,kind,status", "skills.csv": b"skill,cases,passed"})
        for table in ("cases", "skills"):
            write_csv(result, table, out / f"{table}.csv")


def print_summary(args: Namespace, result: Document, out: Path, *, advise: bool = True) -> None:
    from evalkit.report.terminal import summary

    print(summary(result))
    print(f"Report: {one_line(shown_path(out / 'report.html'))}")
    if not advise:
        return
    given = [
        (f"--{name.replace('_', '-')}", getattr(args, name, None))
        for name in ("model", "router", "judge", "host", "base_url", "base")
    ]
    flags = "".join(f" {flag} {shlex.quote(value)}" for flag, value in given if value)
    flags += "".join(
        f" --{name.replace('_', '-')}"
        for name in ("full", "offline", "run_scripts", "all_cases")
        if getattr(args, name, None)
    )
    command, why = next_command(result, args.path, flags)
    if args.out and command.startswith("evalkit accept"):
        command += f" --from {shlex.quote(args.out)}"
    print(f"Next: {one_line(command)}   # {one_line(why)}")
    if os.environ.get("GITHUB_ACTIONS") == "true":
        from evalkit.report.ci import annotations

        for line in annotations(
            result, Path(os.path.relpath(args.path, os.environ.get("GITHUB_WORKSPACE"))).as_posix()
        ):
            print(line)


def conclude(args: Namespace, result: Document, out: Path) -> None:
    export(args, result, out)
    if args.json:
        print_json(result)
    else:
        print_summary(args, result, out)


def print_forecasts(args: Namespace, forecasts: list[dict[str, Any]]) -> int:
    if args.json:
        print_json(forecasts[0] | ({"profiles": forecasts} if len(forecasts) > 1 else {}))
        return 0
    for plan in forecasts:
        print(f"Profile {plan['profile']}: {count(plan['to_run'], 'case')} to run, {plan['reused']:,} reused.")
        for reason, times in plan["reasons"].items():
            print(f"  {times:,}: {one_line(reason)}")
        if plan["model_calls"]:
            tokens = plan["input_tokens"] + plan["output_tokens"]
            print(
                f"About {count(plan['model_calls'], 'call')} and {tokens:,} tokens; cost {dollars(plan['cost_usd'])}."
            )
            print("Cached replies and prefixes lower that. Confirming failures adds to it.")
        else:
            print("No model call.")
    return 0
