"""What a way of judging must offer."""

from typing import Protocol

from evalkit.core.findings import Findings
from evalkit.core.results import Sampler, Snapshot


class Policy(Protocol):
    async def judge(self, before: Snapshot, now: Snapshot, sampler: Sampler, *, blame: bool = True) -> Findings:
        """What the edits between the two libraries did. `now` holds a first result for each case."""

    async def judge_model(self, before: Snapshot, upgraded: Snapshot, sampler: Sampler) -> Findings:
        """What another model or router does with the same library. The old one cannot be asked again."""
