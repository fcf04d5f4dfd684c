"""Which project pytest's options and folders point to, and how they override its settings."""

from pathlib import Path
from typing import Any

import pytest

from evalkit.config.settings import Config

_SETTINGS = ("model", "base_url", "router", "concurrency", "effort", "offline")


def overrides(config: pytest.Config) -> dict[str, Any]:
    return {name: config.getoption(f"skills_{name}") for name in _SETTINGS}


def root_above(config: pytest.Config, start: Path) -> Path | None:
    """The project that the options name, or else the nearest from `start` upwards."""
    here, top = config.invocation_params.dir, config.rootpath
    if given := config.getoption("skills_path"):
        return here / str(given)
    for folder in (start, *start.parents):
        laid_out = (folder / "skills").is_dir() and (folder / "suites").is_dir()
        if folder.is_dir() and (laid_out or Config(folder).found or (folder / "reports/baselines").is_dir()):
            return folder
        if here.is_relative_to(folder) and top.is_relative_to(folder):
            break
    return None
