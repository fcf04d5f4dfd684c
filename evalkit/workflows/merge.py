"""The stored shards of one run. Merging is that run again, with their trials already made."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from evalkit._util.errors import InputError
from evalkit._util.text import listed
from evalkit.core.results import Notice, Result, Run
from evalkit.core.trace import Trace, TraceKey
from evalkit.project.load import Project
from evalkit.replay.fingerprint import Fingerprints
from evalkit.store.runs import read_run_and_traces


class Shards:
    def __init__(self, folders: Sequence[Path]) -> None:
        self.runs: dict[int, Run] = {}
        self.traces: dict[TraceKey, Trace] = {}
        kinds = set()
        for folder in folders:
            run, traces = read_run_and_traces(folder)
            if not run.shard:
                raise InputError("is a whole run, not a shard. Make shards with --shard I/N.", str(folder))
            kinds.add((run.shard[1], run.profile, str(run.now.identity), run.now.library.hash, run.findings is None))
            if len(kinds) > 1:
                raise InputError(f"is not from the same command and skills as {folders[0]}. Run it again.", str(folder))
            if run.shard[0] in self.runs:
                raise InputError(f"is shard {run.shard[0]} again. Give each shard once.", str(folder))
            self.runs[run.shard[0]], self.total = run, run.shard[1]
            self.traces |= {key: trace for key, trace in traces.items() if not trace.error}
        self.first = next(iter(self.runs.values()))

    def notices(self) -> Iterator[Notice]:
        if missing := [str(index) for index in range(1, self.total + 1) if index not in self.runs]:
            yield Notice(level="unmeasured", text=f"of {self.total} shards, these are missing: {listed(missing, 10)}.")

    def results_for(self, project: Project) -> dict[str, Result]:
        """Every shard's results, once they are known to be of this very project."""
        fingerprints, cases = Fingerprints(project.settings, project.home), {case.id: case for case in project.cases}
        results = {}
        for run in self.runs.values():
            same_cases = cases.keys() == {*run.now.results, *run.left_out}
            for key, result in run.now.results.items():
                if not same_cases or result.fingerprint != fingerprints.of(project.library, cases[key], result.trace):
                    raise InputError(
                        "the shards are of other skills, cases or settings. Merge at their commit, with their flags."
                    )
                results[key] = replace(result, case=cases[key])
        return results

    def add_spending(self, merged: Run) -> None:
        for run in self.runs.values():
            for name in run.spend.__struct_fields__:
                if (amount := getattr(run.spend, name)) is not None:
                    setattr(merged.spend, name, (getattr(merged.spend, name) or 0) + amount)
