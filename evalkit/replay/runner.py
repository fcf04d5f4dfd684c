"""Run trials concurrently, and score them."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from evalkit._util import patterns
from evalkit._util.errors import Halt, TrialError
from evalkit.agent import prompts
from evalkit.agent.judge import judge
from evalkit.agent.recorder import Recorder
from evalkit.agent.session import Router, Session
from evalkit.config.settings import Settings
from evalkit.core.case import Case
from evalkit.core.catalogue import order_of
from evalkit.core.messages import Message, Request
from evalkit.core.outcome import Tally
from evalkit.core.results import Job, Result, typical
from evalkit.core.router import RouterSpec
from evalkit.core.skill import Library
from evalkit.core.trace import Trace, TraceKey
from evalkit.models.access import Access
from evalkit.replay.fingerprint import Fingerprints
from evalkit.scoring.outcome import score
from evalkit.scoring.reported import score_reported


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
    """The `Sampler` that reaches the real router."""

    def __init__(
        self,
        router: Router,
        spec: RouterSpec,
        settings: Settings,
        access: Access,
        watch: Watch,
        known: Mapping[TraceKey, Trace],
    ) -> None:
        """`known` trials, made by the shards of this very run, are not made again."""
        self._router, self._spec, self._known = router, spec, known
        self.settings, self.access, self.watch = settings, access, watch
        self.fingerprints = Fingerprints(spec)
        # A recording has only the trials that were needed, so none is added to fill the time.
        self.width = 1 if settings.offline else settings.concurrency
        self._prefixes_sent: set[tuple[int, str]] = set()
        self._tools_work = not spec.uses_tools
        self._tools_problem = ""
        self.was_halted = False
        """A trial met a limit, or a fault that ends the run."""
        patterns.give_slow_patterns_another_chance()
        if settings.run_scripts and spec.uses_tools:
            from evalkit.agent.sandbox import require_sandbox

            require_sandbox()

    async def measure(
        self, library: Library, cases: Sequence[Case], *, announce: bool = False, fresh: bool = False
    ) -> list[Result]:
        """One result for each case: that of most of its trials, if the settings ask for several."""
        trials = self.settings.trials if self._spec.noisy else 1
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
        queue = iter(self._in_sending_order(jobs))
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

    async def try_out(self, job: Job) -> None:
        """Raises if the set-up is wrong. The trial is neither scored nor told of."""
        await self._trial(job)

    def _in_sending_order(self, jobs: Sequence[Job]) -> list[int]:
        """Trials that share a prefix go together, for a server that caches only the last few.

        The rest of a new prefix's trials wait for its first. So where several run at once, those firsts lead.
        """
        prefixes = [(order_of(job.number), job.library.hash) for job in jobs]
        leading, following = list[int](), list[int]()
        for index in sorted(range(len(jobs)), key=prefixes.__getitem__):
            is_new = self.width > 1 and prefixes[index] not in self._prefixes_sent
            (leading if is_new else following).append(index)
            self._prefixes_sent.add(prefixes[index])
        return leading + following

    async def _trial(self, job: Job) -> Trace:
        if self._known and (trace := self._known.get((job.case.id, job.library.hash, job.number))):
            self._tools_work = self._tools_work or not trace.error
            return trace
        trace = Trace(case=job.case.id, library=job.library.hash, trial=job.number)
        started = time.perf_counter()
        try:
            await self._play(job, Recorder(trace))
        except TrialError as error:
            trace.error = str(error)
            self.was_halted |= isinstance(error, Halt)
        trace.seconds = round(time.perf_counter() - started, 4)
        return trace

    async def _play(self, job: Job, record: Recorder) -> None:
        case, settings, library = job.case, self.settings, self._spec.offered(job.library)
        if job.first_pick and settings.full:
            settings = replace(settings, full=False)
        has_task = not case.routing_only or bool(case.expect.rubric and settings.judge)

        def ends_trial(name: str) -> bool:
            """A case that checks only routing is settled by the first pick that is not a neutral helper."""
            return not (has_task or settings.full) and library.key_of(name) not in case.expect.allow

        session = Session(
            library=library,
            given=case.given,
            settings=settings,
            record=record,
            trial=job.number,
            fresh=job.fresh,
            has_task=has_task,
            has_workspace=case.uses_tools,
            ends_trial=ends_trial,
        )
        with session.cleanup:
            for turn, step in enumerate(case.steps):
                if turn:
                    if record.trace.of("too long"):
                        break
                    record.turn, session.given = turn, step.given
                await self._router(session)
                if step.expect.rubric and settings.judge:
                    await judge(session, self.access.model(settings.judge), step.expect.rubric)

    def _scored(self, job: Job, trace: Trace) -> Result:
        fingerprint = self.fingerprints.of(job.library, job.case, trace)
        outcome = score_reported(job.case, trace) if trace.depth == "calls" else score(job.case, trace)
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


def _of_most(results: Sequence[Result]) -> Result:
    if errored := next((result for result in results if result.outcome.error), None):
        return errored
    return replace(typical(results), passes=Tally(sum(result.outcome.held for result in results), len(results)))
