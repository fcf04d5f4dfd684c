"""Which profiles a check covers."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from evalkit._util.errors import InputError
from evalkit._util.text import listed
from evalkit.config.settings import DEFAULT_PROFILE, Config
from evalkit.core.findings import Finding
from evalkit.core.notes import OrphanBaseline, ProfileUnchecked
from evalkit.project.contents import project_root
from evalkit.store.baseline import baseline_file, profiles_with_baselines
from evalkit.workflows.branches import branches
from evalkit.workflows.opening import Project, open_project


@contextmanager
def gated_projects(
    path: str | Path,
    profile: str | None,
    settings: Mapping[str, Any],
    base: str | None,
    one_by: str = "",
    *,
    run_code: bool = False,
) -> Iterator[tuple[list[Project], tuple[Finding, ...]]]:
    """The profile that is named, or else each that has a baseline, and what must be said of the others.

    A caller that can gate only one gives `one_by`, its way to name a profile.
    """
    with ExitStack() as stack:
        root = project_root(path)
        sides = stack.enter_context(branches(root, base)) if base else None
        home = sides.target if sides else root
        config = Config(home)
        with_baseline = [name for name in config.profiles if (home / baseline_file(name)).exists()]
        if profile:
            names = [profile]
        elif settings.get("model") or settings.get("router"):
            names = [DEFAULT_PROFILE]  # a flag that picks an agent can only mean one profile
        else:
            names = with_baseline or [DEFAULT_PROFILE]
        if one_by and len(names) > 1:
            raise InputError(
                f"the profiles {listed(names)} have baselines, but this gates one. Name each in turn with {one_by}."
            )
        projects = [open_project(path, name, settings, sides, run_code=run_code) for name in names]
        notes: list[Finding] = [*sides.notes] if sides else []
        if not profile:
            notes += [*_unchecked(config, names, with_baseline), *_orphans(projects[0].root)]
        yield projects, tuple(notes)


def _unchecked(config: Config, checked: list[str], with_baseline: list[str]) -> Iterator[ProfileUnchecked]:
    for name in config.profiles:
        if name not in checked and (name in with_baseline or not config.settings(name, {}).offline):
            yield ProfileUnchecked(profile=name, has_baseline=name in with_baseline)


def _orphans(root: Path) -> Iterator[OrphanBaseline]:
    profiles = Config(root).profiles
    return (OrphanBaseline(profile=name) for name in profiles_with_baselines(root) if name not in profiles)
