"""The stored shards of one run. Merging is that run again, with their trials already made."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from evalkit._util.errors import InputError
from evalkit.core.findings import Finding
from evalkit.core.notes import LockMismatch, MissingShards, OrphanBaseline, ProfileUnchecked
from evalkit.core.run import Run
from evalkit.core.trace import Trace, TraceKey
from evalkit.core.usage import Spend
from evalkit.replay.fingerprint import Fingerprints
from evalkit.routers.registry import ROUTERS
from evalkit.store.runs import read_run_and_traces
from evalkit.workflows.opening import Project
from evalkit.workflows.options import Measured, Options
from evalkit.workflows.planning import covered


class Shards:
    def __init__(self, folders: Sequence[Path]) -> None:
        self._runs: dict[int, Run] = {}
        self._traces: dict[TraceKey, Trace] = {}
        kinds = set()
        for folder in folders:
            run, traces = read_run_and_traces(folder)
            if not run.shard:
                raise InputError("is a whole run, not a shard. Make shards with --shard I/N.", str(folder))
            index, self._total = run.shard
            kinds.add((self._total, run.profile, str(run.now.identity), run.now.library.hash, run.gated))
            if len(kinds) > 1:
                raise InputError(f"is not from the same command and skills as {folders[0]}. Run it again.", str(folder))
            if index in self._runs:
                raise InputError(f"is shard {index} again. Give each shard once.", str(folder))
            self._runs[index] = run
            self._traces |= {key: trace for key, trace in traces.items() if not trace.error}
        self.first = next(iter(self._runs.values()))

    def chosen_router(self) -> str | None:
        """The built-in router that the shards were given by flag, if any."""
        name = self.first.now.identity.router
        return name if name in ROUTERS and "--router" in self.first.invocation.flags else None

    def notes(self) -> Iterator[Finding]:
        """What the shards found that merging would not find again."""
        yield from (
            note
            for note in self.first.findings.notes
            if isinstance(note, OrphanBaseline | ProfileUnchecked | LockMismatch)
        )
        if missing := tuple(index for index in range(1, self._total + 1) if index not in self._runs):
            yield MissingShards(missing=missing, total=self._total)

    def measured_on(self, project: Project) -> Measured:
        """All that the shards measured, once it is known to be of this very project."""
        fingerprints = Fingerprints(project.router)
        cases = {case.id: case for case in covered(project, Options(gate=self.first.gated))}
        results = {}
        for run in self._runs.values():
            same_cases = cases.keys() == {*run.now.results, *run.left_out}
            for key, result in run.now.results.items():
                if not (same_cases and fingerprints.holds(result, project.library, cases[key], anywhere=True)):
                    raise InputError(
                        "the shards are of other skills, cases or settings. Merge at their commit, with their flags."
                    )
                results[key] = replace(result, case=cases[key])
        return Measured(results, self._traces, sum((run.spend for run in self._runs.values()), Spend()))
