"""The Python API: `run`, `check` and `accept`, as the commands of those names."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalkit._util.errors import InputError
from evalkit._util.memory import collecting_rarely
from evalkit._util.text import listed
from evalkit.config.settings import DEFAULT_PROFILE, Config
from evalkit.core.results import Notice, Run
from evalkit.project.load import Project, open_project, project_root
from evalkit.report.document import Document
from evalkit.report.files import write_reports
from evalkit.store.baseline import baseline_file
from evalkit.store.runs import DEFAULT_OUT, read_run
from evalkit.workflows.accept import Accepted, Choice, accept_runs
from evalkit.workflows.evaluate import Options, evaluate_now


@collecting_rarely()
def run(
    path: str | Path = ".",
    *,
    profile: str | None = None,
    out: str | Path | None = None,
    cache: bool = True,
    **settings: Any,
) -> Run:
    """Replay, score and write the report. `settings` are keys of evalkit.toml, such as `model` or `router`."""
    project = open_project(path, profile, settings)
    return reported(project, Options(out=out_folder(project, out), cache=cache))[0]


@collecting_rarely()
def check(
    path: str | Path = ".",
    *,
    profile: str | None = None,
    out: str | Path | None = None,
    cache: bool = True,
    base: str | None = None,
    approve: bool = False,
    quick: bool = False,
    upgrade: bool = False,
    **settings: Any,
) -> Run:
    """Gate one profile against its baseline. The verdict is in `exit_code`; only bad input raises."""
    options = Options(gate=True, cache=cache, approve=approve, quick=quick, upgrade=upgrade)
    with gated_projects(path, profile, settings, base, "profile=") as ([project], _):
        return reported(project, replace(options, out=out_folder(project, out)))[0]


@collecting_rarely()
def accept(
    path: str | Path = ".",
    *,
    profile: str | None = None,
    source: str | Path | None = None,
    cases: Sequence[str] = (),
    skills: Sequence[str] = (),
    all: bool = False,
    reason: str = "",
) -> list[Accepted]:
    """Make the latest run, or the one in `source`, the baseline of each profile that it covers."""
    folder = Path(source) if source else project_root(path) / DEFAULT_OUT
    runs = [first := read_run(folder), *(read_run(folder / name) for name in first.siblings)]
    if not (wanted := [each for each in runs if profile in (None, each.profile)]):
        raise InputError(f"the latest run is of the profile {first.profile!r}. Run with --profile {profile} first.")
    choice = Choice(
        [cases] if isinstance(cases, str) else cases, [skills] if isinstance(skills, str) else skills, all, reason
    )
    return accept_runs([(open_project(path, each.profile), each) for each in wanted], choice)


def out_folder(project: Project, out: str | Path | None) -> Path:
    return Path(out) if out else project.tree.path(DEFAULT_OUT)


def reported(project: Project, options: Options) -> tuple[Run, Document]:
    """Evaluate, and write the reports beside the stored run."""
    result = evaluate_now(project, options)
    return result, write_reports(result, options.out)


@contextmanager
def gated_projects(
    path: str | Path, profile: str | None, settings: Mapping[str, Any], base: str | None, one_by: str = ""
) -> Iterator[tuple[list[Project], list[Notice]]]:
    """The profiles that `check` covers: the one named, or else each that has a baseline.

    A caller that can gate only one gives `one_by`, its way to name a profile.
    """
    from evalkit.workflows.pull_request import checked_out

    with ExitStack() as stack:
        root = project_root(path)
        home = stack.enter_context(checked_out(root, base)) if base else None
        if home == root:
            raise InputError("--base names the project itself. Give the target branch's ref, or a copy of it.")
        config = Config(home or root)
        # A flag that picks an agent can only mean one profile.
        profile = profile or (DEFAULT_PROFILE if settings.get("model") or settings.get("router") else None)
        gated = [name for name in config.profiles if ((home or root) / baseline_file(name)).exists()]
        bare = [name for name in config.profiles[1:] if name not in gated and not config.settings(name, {}).offline]
        notices = [
            Notice(level="warning", text=f"the profile {name} has no baseline, so it was not checked.") for name in bare
        ]
        names = [profile] if profile else gated or [DEFAULT_PROFILE]
        if one_by and len(names) > 1:
            raise InputError(
                f"the profiles {listed(names)} have baselines, but this gates one. Name each in turn with {one_by}."
            )
        yield [open_project(path, name, settings, home) for name in names], [] if profile else notices
