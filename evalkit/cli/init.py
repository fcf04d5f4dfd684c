"""`evalkit init`."""

import asyncio
import shlex
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from evalkit._util.errors import InputError
from evalkit._util.text import count, listed, one_line
from evalkit.cli import shared
from evalkit.config.services import model_at_hand
from evalkit.config.settings import ModelSettings
from evalkit.tools.ci.writing import Workflows
from evalkit.tools.guards import FirstSuite, estimate, first_suite, unguarded
from evalkit.tools.init import Starters, start_project, write_first_suite, write_missing, write_starters
from evalkit.workflows.opening import Project, open_project
from evalkit.workflows.options import Options
from evalkit.workflows.sampling import running
from evalkit.workflows.writing import writer_of

_MOST_SHOWN = 10


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", default=".", metavar="PATH", help="the project's folder (default: here)")
    parser.add_argument("--ci", choices=("github", "gitlab"), help="also write the workflows for github or gitlab")
    parser.add_argument(
        "--source", metavar="OWNER/REPO@COMMIT", help="where CI takes evalkit from (default: where this one came from)"
    )
    parser.add_argument("--yes", action="store_true", help="with a model: have it write cases, without asking first")
    shared.add_agent(parser)


def main(args: Namespace) -> int:
    if args.source and not args.ci:
        raise InputError("--source goes with --ci.")
    workflows = Workflows(Path(args.path), args.ci, args.source) if args.ci else None
    started = start_project(Path(args.path), shared.overrides(args))
    # Drafts are read so that none is written twice.
    project = open_project(args.path, None, shared.overrides(args) | {"drafts": True})
    names, writer = unguarded(project), None if project.settings.offline else writer_of(project)
    suite = FirstSuite()
    if names and writer and _is_wanted(args, project, writer, names):
        suite = asyncio.run(_write(args, project, writer, names))
    guards, findings = write_first_suite(project, suite)
    starters = write_starters(project, suite.guards)
    written = [*started.files, *filter(None, (guards, findings)), *starters.files]
    files = workflows.files() if workflows else {}
    written = [*write_missing(workflows.top, files), *written] if workflows else written

    print(one_line(f"Wrote {count(len(written), 'file')}: {listed(written)}." if written else "Nothing to add."))
    _show_suite(suite, guards, findings)
    _show_starters(starters)
    if names and not writer:
        _offer_a_model(project, names)
    if workflows:
        _show_ci_steps(workflows, args.ci, files)
    else:
        _show_next(args, started.saved)
    return 3 if suite.errors else 0


def _offer_a_model(project: Project, names: list[str]) -> None:
    offer = model_at_hand(project.settings.base_url, clis=False)
    flags = "--writer MODEL" if project.settings.router else offer
    print(one_line(f"A model can write real queries for {count(len(names), 'skill')}: run this again with {flags}."))


def _is_wanted(args: Namespace, project: Project, writer: ModelSettings, names: list[str]) -> bool:
    """Nothing is spent without --yes, or a yes at a terminal."""
    what = f"queries for {count(len(names), 'skill')}, and keep those that route reliably"
    print(one_line(f"{writer.model} can write {what}: {shared.cost_of(estimate(project, writer, names))}."), flush=True)
    if args.yes:
        return True
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        print("No call was made. To go ahead, run this again with --yes.")
        return False
    print("Go ahead? [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


async def _write(args: Namespace, project: Project, writer: ModelSettings, names: list[str]) -> FirstSuite:
    with shared.progress() as watch:
        async with running(project, Options(cache=not args.no_cache, watch=watch)) as runner:
            return await first_suite(project, runner, writer, names)


def _show_suite(suite: FirstSuite, guards: str | None, findings: str | None) -> None:
    if guards:
        print(one_line(f"Kept {count(len(suite.guards), 'model-written case')} as guards, in {guards}."))
    shared.print_echoes(suite.echoes)
    if findings:
        print(one_line(f"First findings: {len(suite.misses):,} did not route as meant. They are drafts in {findings}."))
    for case, what in suite.misses[:_MOST_SHOWN]:
        meant = f"not for {case.expect.forbid[0]}" if case.expect.skills is None else "for no skill"
        meant = f"for {case.expect.skills[0]}" if case.expect.skills else meant
        print("  " + one_line(f'"{one_line(case.query or "", 80)}" is {meant}, but {what}.'))
    if suite.errors:
        print(one_line(f"Not finished, after {count(len(suite.errors), 'error')}: {suite.errors[0]}"))
        print("Run this again for the skills that are left. Replies so far are cached.")


def _show_starters(starters: Starters) -> None:
    if starters.files:
        print(
            f"Took starters from the descriptions of {count(len(starters.files), 'skill')}. "
            "They catch only gross damage, so a skill with no other case counts as uncovered."
        )
    if starters.bare:
        why = "no phrase of the description tells the skill from the others"
        print(one_line(f"No starter for {listed(starters.bare)}: {why}. Say when to use it, or write a case."))


def _show_next(args: Namespace, saved: list[str]) -> None:
    flags = shared.invocation(Namespace(**vars(args) | dict.fromkeys([*saved, "out"]))).flags
    print(one_line(f"Next: {shlex.join(['evalkit', 'run', *([] if args.path == '.' else [args.path]), *flags])}"))


def _show_ci_steps(workflows: Workflows, service: str, files: dict[str, bytes]) -> None:
    if kept := [name for name in files if (workflows.top / name).read_bytes() != files[name]]:
        print(f"Left as it is: {listed(kept)}. To have it written afresh, delete it first.")
    steps = [f"add the secret {name}" for name in workflows.secrets]
    if service == "github":
        steps += ["commit and push", f'make "{workflows.check_name}" a required check']
    else:
        steps += [f"put `include: {name}` in .gitlab-ci.yml" for name in files if name != ".gitlab-ci.yml"]
        steps += ["commit and push"]
    print(f"Next: {'; '.join(steps)}.")
