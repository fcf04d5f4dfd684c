"""What stands behind the fixture `evalkit_route`."""

from collections.abc import Sequence
from pathlib import Path

import pytest

from evalkit._util.errors import EvalkitError
from evalkit._util.text import one_line
from evalkit.core.routed import Routed
from evalkit.pytest.options import overrides, root_above
from evalkit.workflows.opening import open_project
from evalkit.workflows.routing import Routing


class Routings:
    """Each project is read once, and has one budget for all the tests that ask it."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._started: dict[tuple[Path, str | None], Routing] = {}

    def ask(self, test: Path, query: str | Sequence[str], *, full: bool = False, profile: str | None = None) -> Routed:
        try:
            return self._routing(test, profile).ask(query, full=full)
        except (EvalkitError, OSError) as error:
            problem = one_line(str(error))
        pytest.fail(f"evalkit: {problem}", pytrace=False)

    def close(self) -> None:
        for routing in self._started.values():
            routing.close()

    def _routing(self, test: Path, profile: str | None) -> Routing:
        config = self._config
        key = root_above(config, test.parent) or config.invocation_params.dir, profile
        if key not in self._started:
            project = open_project(key[0], profile or config.getoption("skills_profile"), overrides(config))
            self._started[key] = Routing(project, cache=not config.getoption("skills_no_cache"))
        return self._started[key]
