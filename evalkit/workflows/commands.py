"""`run`, `check` and `accept`: the Python API, and what the commands of those names call."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalkit._util.errors import InputError
from evalkit._util.memory import collecting_seldom
from evalkit._util.waiting import wait_for
from evalkit.core.run import Invocation, Run
from evalkit.workflows.accept import Accepted, accept_runs
from evalkit.workflows.evaluate import evaluate
from evalkit.workflows.opening import Project, open_project, with_guests
from evalkit.workflows.options import Options, agent_flags
from evalkit.workflows.planning import plan_for
from evalkit.workflows.profiles import gated_projects
from evalkit.workflows.publish import cleared_outputs, default_out, publish, read_runs
from evalkit.workflows.reasons import Choice


@collecting_seldom()
def run(
    path: str | Path = ".",
    *,
    profile: str | None = None,
    out: str | Path | None = None,
    cache: bool = True,
    **settings: Any,
) -> Run:
    """Replay, score and write the report. `settings` are keys of evalkit.toml, such as `model` or `router`."""
    outputs = cleared_outputs(path, out)
    options = Options(cache=cache, invocation=Invocation(str(path), agent_flags(settings), out=str(out or "")))
    runs = evaluate_all([open_project(path, profile, settings)], options, outputs.out)
    publish(runs, outputs)
    return runs[0]


@collecting_seldom()
def check(
    path: str | Path = ".",
    *,
    profile: str | None = None,
    out: str | Path | None = None,
    cache: bool = True,
    base: str | None = None,
    approve: bool = False,
    run_code: bool = False,
    quick: bool = False,
    upgrade: bool = False,
    guests: Sequence[str | Path] = (),
    **settings: Any,
) -> Run:
    """Gate one profile against its baseline. The verdict is in `exit_code`; only bad input raises."""
    outputs = cleared_outputs(path, out, confined=bool(base))
    invocation = Invocation(
        str(path), agent_flags(settings | {"run_code": run_code}), base=str(base or ""), out=str(out or "")
    )
    options = Options(gate=True, cache=cache, approve=approve, quick=quick, upgrade=upgrade, invocation=invocation)
    with gated_projects(path, profile, settings, base and str(base), "profile=", run_code=run_code) as (
        projects,
        notes,
    ):
        projects = [with_guests(project, guests) for project in projects]
        runs = evaluate_all(projects, replace(options, notes=notes), outputs.out)
    publish(runs, outputs)
    return runs[0]


@collecting_seldom()
def accept(
    path: str | Path = ".",
    *,
    profile: str | None = None,
    source: str | Path | None = None,
    cases: Sequence[str] = (),
    skills: Sequence[str] = (),
    all: bool = False,
    reason: str = "",
    retire: bool = False,
) -> list[Accepted]:
    """Make the latest run, or the one in `source`, the baseline of each profile that it covers."""
    runs = read_runs(Path(source) if source else default_out(path))
    if not (wanted := [each for each in runs if profile in (None, each.profile)]):
        raise InputError(f"the latest run is of the profile {runs[0].profile!r}. Run with --profile {profile} first.")
    choice = Choice(_names(cases), _names(skills), all, reason.strip(), retire)
    return accept_runs([(open_project(path, each.profile), each) for each in wanted], choice)


def _names(given: Sequence[str]) -> frozenset[str]:
    return frozenset([given] if isinstance(given, str) else given)


def evaluate_all(projects: Sequence[Project], options: Options, out: Path) -> list[Run]:
    """The first run is stored in `out`, and each other in a folder of its profile's name there."""
    first, *others = projects
    for project in others:
        plan_for(project, options)  # so that a set-up error in any profile comes before all spending
    siblings = tuple(project.profile for project in others)
    return [
        wait_for(evaluate(first, replace(options, out=out, siblings=siblings))),
        *(wait_for(evaluate(project, replace(options, out=out / project.profile, notes=()))) for project in others),
    ]
