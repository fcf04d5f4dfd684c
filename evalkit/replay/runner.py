"""Run trials concurrently, and score them."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from evalkit import routers
from evalkit._util.errors import TrialError
from evalkit.agent import prompts
from evalkit.agent.judge import judge
from evalkit.agent.session import Trial
from evalkit.config.settings import Settings
from evalkit.core.case import Case
from evalkit.core.messages import Message, Request
from evalkit.core.results import Result
from evalkit.core.skill import Library
from evalkit.core.trace import Trace, TraceKey
from evalkit.models.access import Access
from evalkit.replay.fingerprint import Fingerprints
from evalkit.scoring.outcome import SCORES, score


class Job(NamedTuple):
    library: Library
    case: Case
    number: int = 0
    fresh: bool = False


def _ignore(*_: object) -> None:
    pass


@dataclass
class Watch:
    """Who hears of a run's progress."""

    stage: Callable[[str, int], None] = _ignore
    """A batch of this many trials starts."""
    trace: Callable[[Trace], None] = _ignore
    result: Callable[[Result], None] = _ignore
    """A case's first result is settled. The gate may yet ask for more trials of it."""


class Runner:
    def __init__(
        self, settings: Settings, code_root: Path, access: Access, watch: Watch, known: Mapping[TraceKey, Trace]
    ) -> None:
        """`known` trials, made by the shards of this very run, are not made again."""
        self._known = known
        self.settings, self.access, self.watch = settings, access, watch
        self.traits = routers.traits_of(settings)
        self.fingerprints = Fingerprints(settings, code_root)
        self._router = routers.build(routers.Parts(settings, code_root, access.model, access.budget))
        self._tools_work = not self.traits.uses_tools
        self._tools_problem = ""
        if settings.run_scripts and self.traits.uses_model:
            from evalkit.agent.sandbox import require_sandbox

            require_sandbox()

    async def measure(
        self, library: Library, cases: Sequence[Case], *, announce: bool = False, fresh: bool = False
    ) -> list[Result]:
        """One result for each case: that of most of its trials, if the settings ask for several."""
        trials = 1 if self.traits.proxy else self.settings.trials
        jobs = [Job(library, case, number, fresh) for case in cases for number in range(trials)]
        tell = self.watch.result if announce else _ignore
        results = await self.run("Replaying", jobs, tell if trials == 1 else _ignore)
        if trials > 1:
            results = [_of_most(results[start : start + trials]) for start in range(0, len(results), trials)]
            for result in results:
                tell(result)
        return results

    async def run(self, stage: str, jobs: Sequence[Job], each: Callable[[Result], None] = _ignore) -> list[Result]:
        """Results in the order of `jobs`."""
        self.watch.stage(stage, len(jobs))
        # Trials that share a prompt go together, for the server's prefix cache.
        queue = iter(sorted(range(len(jobs)), key=lambda i: (jobs[i].number, jobs[i].library.hash)))
        results: dict[int, Result] = {}
        held: list[tuple[int, Trace]] = []

        def release() -> None:
            for index, trace in held:
                if not trace.error:
                    trace.error = self._tools_problem
                self.watch.trace(trace)
                results[index] = self._scored(jobs[index], trace)
                each(results[index])
            held.clear()

        async def work() -> None:
            for index in queue:
                held.append((index, await self._trial(jobs[index])))
                # Until a tool call has been seen, "no skill" may only mean that the server drops tools.
                self._tools_work = self._tools_work or self.access.model().called_a_tool
                if self._tools_work:
                    release()

        workers = [asyncio.create_task(work()) for _ in range(min(self.settings.concurrency, len(jobs)))]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)
        if not self._tools_problem and any(trace.of("reply") for _, trace in held):
            await self._probe_tools()
        release()
        return [results[index] for index in range(len(jobs))]

    async def _trial(self, job: Job) -> Trace:
        if self._known and (trace := self._known.get((job.case.id, job.library.hash, job.number))):
            self._tools_work = self._tools_work or not trace.error
            return trace
        trial = Trial(job.library, job.case, job.number, self.settings, job.fresh)
        started = time.perf_counter()
        try:
            for trial.turn, trial.case in enumerate(job.case.steps):
                await self._router(trial)
                if trial.case.expect.rubric and self.settings.judge:
                    await judge(trial, self.access.model(self.settings.judge))
                if trial.turn < len(job.case.turns) and trial.trace.of("too long"):
                    break
        except TrialError as error:
            trial.trace.error = str(error)
        trial.trace.seconds = round(time.perf_counter() - started, 4)
        return trial.trace

    def _scored(self, job: Job, trace: Trace) -> Result:
        fingerprint = self.fingerprints.of(job.library, job.case, trace)
        outcome = score(job.case, trace)
        return Result(case=job.case, outcome=outcome, trace=trace, fingerprint=fingerprint, usage=trace.usage)

    async def _probe_tools(self) -> None:
        model = self.access.model()
        messages = [Message(role="user", text=prompts.PROBE)]
        # Some servers refuse a forced call, so it is then merely asked for.
        for force in (True, False):
            try:
                await model.ask(Request(messages=messages, tools=[prompts.LOAD_SKILL], force_tool=force))
            except TrialError as error:
                self._tools_problem = f"no skill ever loaded, and the check that tools work failed: {error}"
                continue
            self._tools_work, self._tools_problem = model.called_a_tool, ""
            if not self._tools_work:
                model.disown()
                self._tools_problem = (
                    "the server drops tools: the model made no call even when forced to. "
                    "Use a chat template with tool support, or --router choice."
                )
            return


def typical(results: Sequence[Result]) -> Result:
    """The trial that best agrees with the majority on each score. A tie counts as a pass."""

    def good(result: Result) -> list[bool]:
        return [result.outcome.good(name) is not False for name in SCORES]

    majority = [2 * sum(column) >= len(results) for column in zip(*map(good, results), strict=True)]
    return max(results, key=lambda result: sum(a == b for a, b in zip(good(result), majority, strict=True)))


def _of_most(results: Sequence[Result]) -> Result:
    if errored := next((result for result in results if result.outcome.error), None):
        return errored
    return replace(typical(results), passes=(sum(r.outcome.status == "passed" for r in results), len(results)))
