"""What a way of judging must offer."""

from dataclasses import dataclass
from typing import Protocol

from evalkit.core.findings import Findings
from evalkit.core.results import Sampler, Snapshot


class Policy(Protocol):
    async def judge(self, before: Snapshot, now: Snapshot, sampler: Sampler, *, blame: bool = True) -> Findings:
        """What the edits between the two libraries did. `now` holds a first result for each case."""

    async def judge_model(self, before: Snapshot, upgraded: Snapshot, sampler: Sampler) -> Findings:
        """What another model or router does with the same library. The old one cannot be asked again."""


@dataclass
class FromRecording:
    """A recorded check has all the trials that `whole` asks for, and a recorded `run` only each case's first."""

    whole: Policy
    glancing: Policy

    async def judge(self, before: Snapshot, now: Snapshot, sampler: Sampler, *, blame: bool = True) -> Findings:
        findings = await self.whole.judge(before, now, sampler, blame=blame)
        return await self.glancing.judge(before, now, sampler, blame=blame) if _lacked_trials(findings) else findings

    async def judge_model(self, before: Snapshot, upgraded: Snapshot, sampler: Sampler) -> Findings:
        findings = await self.whole.judge_model(before, upgraded, sampler)
        return await self.glancing.judge_model(before, upgraded, sampler) if _lacked_trials(findings) else findings


def _lacked_trials(findings: Findings) -> bool:
    return bool(findings.unjudged) and not findings.regressions
