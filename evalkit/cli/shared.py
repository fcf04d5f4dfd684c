"""Flags and output that several commands share."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import msgspec

from evalkit._util.text import count, dollars, listed, one_line
from evalkit.core.run import Invocation, Run
from evalkit.core.verdict import EXIT_CODES
from evalkit.replay.runner import Watch
from evalkit.report.report import Report
from evalkit.workflows.options import agent_flags
from evalkit.workflows.publish import Outputs, cleared_outputs, publish, worst

_SETTINGS: dict[str, tuple[type, str, str]] = {
    "model": (str, "NAME", "the model to call; with one, the default router is agent"),
    "base_url": (str, "URL", "an OpenAI-compatible endpoint (default: $OPENAI_BASE_URL)"),
    "router": (str, "NAME", "a built-in router, or your own as module:callable"),
    "concurrency": (int, "N", "trials at a time (default 8)"),
    "trials": (int, "N", "trials of each case; the majority counts (default 1)"),
    "effort": (str, "LEVEL", "how many trials the gate may spend: lean, standard or thorough"),
    "timeout": (float, "SECONDS", "the deadline of one call (default 120)"),
    "max_calls": (int, "N", "stop after this many model calls"),
    "max_cost": (float, "USD", "stop at this cost (default 25)"),
    "max_tokens": (int, "N", "stop at this many tokens"),
    "full": (bool, "", "run routing-only cases to the end, not just to the first pick"),
    "judge": (str, "NAME", "the model that judges rubrics"),
    "writer": (str, "NAME", "the model that writes probes and cases (default: the agent's)"),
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


def add_gating(parser: ArgumentParser) -> None:
    parser.add_argument("--no-probes", action="store_true", help="have no queries written for the change")
    parser.add_argument("--approve", action="store_true", help="with --base: allow removed or weakened cases")
    parser.add_argument("--run-code", action="store_true", help="with --base: run the change's own router code")


def _shard(text: str) -> tuple[int, int]:
    index, _, total = text.partition("/")
    if not (index.isdecimal() and total.isdecimal() and 1 <= int(index) <= int(total)):
        raise ArgumentTypeError("write it like 2/4, counting from 1")
    return int(index), int(total)


def overrides(args: Namespace) -> dict[str, Any]:
    probes = False if getattr(args, "no_probes", False) else None
    return {"probes": probes, **{name: getattr(args, name, None) for name in _SETTINGS}}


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


def outputs(args: Namespace) -> Outputs:
    """Where the reports go. The last run's are taken away, so call it first."""
    return cleared_outputs(args.path, args.out, args.junit, args.csv, confined=bool(getattr(args, "base", None)))


def invocation(args: Namespace) -> Invocation:
    flags = list(agent_flags(overrides(args) | {"run_code": getattr(args, "run_code", False)}))
    flags += [word for folder in getattr(args, "guests", ()) for word in ("--with", folder)]
    # A job's next steps are typed on another machine, which does not have the runner's folder.
    out = "" if os.environ.get("GITHUB_ACTIONS") == "true" else args.out or ""
    return Invocation(path=args.path, flags=tuple(flags), base=getattr(args, "base", None) or "", out=out)


def conclude(args: Namespace, runs: list[Run], outputs: Outputs, *, advise: bool = True) -> int:
    """Write the reports, print the result, and return the exit code."""
    reports = publish(runs, outputs)
    speaker = worst(reports)
    if args.json:
        print_json(speaker)
    elif len(reports) == 1:
        _print_summary(args, speaker, outputs.out, advise)
    else:
        for report in reports:
            _print_summary(args, report, outputs.out / report.profile, advise=False)
            print()
        for name, agent in speaker.profiles.items():
            affected = f"affected by {listed(agent.changed_skills)}" if agent.changed_skills else "not affected"
            print(one_line(f"Agent {name}, {affected}. {agent.headline}"))
        _print_next(speaker, advise)
    return EXIT_CODES[speaker.verdict]


def _print_summary(args: Namespace, report: Report, out: Path, advise: bool) -> None:
    from evalkit.report.terminal import summary

    print(summary(report))
    print(f"Report: {one_line(shown_path(out / 'report.html'))}")
    _print_next(report, advise)
    if args.command != "report" and os.environ.get("GITHUB_ACTIONS") == "true":
        from evalkit.report.ci import annotations

        folder = Path(os.path.relpath(args.path, os.environ.get("GITHUB_WORKSPACE"))).as_posix()
        for line in annotations(report, folder):
            print(line)


def _print_next(report: Report, advise: bool) -> None:
    from evalkit.report.next_step import NOTHING_TO_DO

    if advise and report.next.why != NOTHING_TO_DO:
        print(f"Next: {one_line(report.next.command)}   # {one_line(report.next.why)}")


def cost_of(plan: dict[str, Any]) -> str:
    """A forecast's ceiling, in words."""
    tokens = plan["input_tokens"] + plan["output_tokens"]
    priced = f" and {tokens:,} tokens (cost {dollars(plan['cost_usd'])})" if tokens else ""
    return f"up to {count(plan['model_calls'], 'call')}{priced}"


def print_echoes(echoes: list[str]) -> None:
    if echoes:
        print(f"Rejected {len(echoes):,} of the model's queries for echoing a skill's name or description.")


def print_forecasts(args: Namespace, forecasts: list[dict[str, Any]]) -> int:
    if args.json:
        print_json(forecasts[0] | ({"profiles": forecasts} if len(forecasts) > 1 else {}))
        return 0
    for plan in forecasts:
        print(f"Profile {plan['profile']}: {count(plan['to_run'], 'case')} to run, {plan['reused']:,} reused.")
        for reason, times in plan["reasons"].items():
            print(f"  {times:,}: {one_line(reason)}")
        if probes := plan.get("probes"):
            calls = f"about {probes['calls']:,} calls, and at most {probes['most_calls']:,}"
            print(one_line(f"  Probes for {listed(probes['skills'])}: {calls}."))
        if plan["model_calls"]:
            tokens = plan["input_tokens"] + plan["output_tokens"]
            print(
                f"About {count(plan['model_calls'], 'call')} and {tokens:,} tokens; cost {dollars(plan['cost_usd'])}."
            )
            print("Cached replies and prefixes lower that. Confirming and blaming a regression add to it.")
            if plan["note"]:
                print(plan["note"])
        else:
            print("No model call.")
    return 0
