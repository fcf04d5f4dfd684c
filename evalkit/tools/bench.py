"""Try libraries that are not on disk, and ask the gate about them."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalkit.core.case import Case
from evalkit.core.findings import Findings
from evalkit.core.results import Snapshot
from evalkit.core.skill import Library
from evalkit.replay.runner import Runner
from evalkit.workflows.opening import Project
from evalkit.workflows.sampling import policy_of, snapshot_of


@dataclass
class Bench:
    project: Project
    runner: Runner

    async def measure(self, library: Library, cases: Sequence[Case]) -> Snapshot:
        return snapshot_of(self.project, self.runner, library, await self.runner.measure(library, cases))

    async def judge(self, before: Snapshot, now: Snapshot) -> Findings:
        """As `check` would, but with no search for the cause."""
        return await policy_of(self.project).judge(before, now, self.runner, blame=False)
