"""A run on disk: `traces.jsonl`, streamed as trials end, and `run.json`, which refers to it."""

import dataclasses
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
from filelock import FileLock
from msgspec.structs import replace

from evalkit._util.errors import InputError
from evalkit._util.files import replacing
from evalkit._util.shapes import Data
from evalkit.core import notes
from evalkit.core.evidence import Trials
from evalkit.core.findings import Finding, Findings, State, Waiver
from evalkit.core.results import Result, Snapshot
from evalkit.core.router import Identity
from evalkit.core.run import Invocation, Read, Run
from evalkit.core.skill import Library, Skill
from evalkit.core.trace import Trace, TraceKey
from evalkit.core.usage import Price, Spend
from evalkit.store import format_1
from evalkit.store.folder import PAGE, RUN, SUMMARY, TRACES, claim
from evalkit.store.versions import decode, version_of

FORMAT = 2

_LONG = 200
_REMEDY = "Run again."
_encode = msgspec.json.Encoder().encode


class _Snapshot(Data):
    identity: Identity
    date: str
    served_model: str
    price: Price | None
    skills: list[Skill]
    results: list[Result]
    code: str = ""


class _AnyRun(Data):
    """What every format has."""

    format: int
    id: str
    profile: str
    now: _Snapshot
    before: _Snapshot | None
    upgraded: _Snapshot | None
    left_out: tuple[str, ...]
    spend: Spend
    seconds: float
    read: Read | None
    siblings: tuple[str, ...]
    shard: tuple[int, int] | None


class _RunOfFormat1(_AnyRun):
    findings: format_1.StoredFindings | None
    notices: list[format_1.Notice]
    renamed: dict[str, str]


class _Run(_AnyRun):
    gated: bool
    states: list[State]
    notes: list[msgspec.Raw]
    typical: dict[str, Result]
    trials: dict[str, Trials]
    waivers: tuple[Waiver, ...]
    awaiting_approval: tuple[Waiver, ...]
    changed_skills: tuple[str, ...]
    invocation: Invocation
    failures: dict[str, Result] = msgspec.field(default_factory=dict)


_SHARED_FIELDS = ("profile", "left_out", "spend", "seconds", "read", "siblings", "shard")
_PLAIN_FIELDS = (*_SHARED_FIELDS, "gated", "waivers", "awaiting_approval", "changed_skills", "invocation")
_ANY_NOTE: Any = reduce(
    or_,
    (
        kind
        for kind in vars(notes).values()
        if isinstance(kind, type) and issubclass(kind, Finding) and kind.__module__.startswith(notes.__name__)
    ),
)


class _Line(Data):
    """The header, a text that events refer to, or a trace."""

    format: int = 0
    run: str = ""
    ref: str = ""
    text: str = ""
    trace: Trace | None = None


class RunWriter:
    def __init__(self, folder: Path, stream: BinaryIO, held: ExitStack) -> None:
        self._held = held
        self._folder, self._stream, self._id = folder, stream, secrets.token_hex(8)
        self._refs: dict[str, str] = {}
        self._written: dict[TraceKey, int] = {}
        self._line(_Line(format=FORMAT, run=self._id))

    def add(self, trace: Trace) -> None:
        events = [e if len(e.text) < _LONG else replace(e, text="", ref=self._ref(e.text)) for e in trace.events]
        self._line(_Line(trace=replace(trace, events=events)))
        self._written.setdefault(trace.key, id(trace))

    def finish(self, run: Run) -> None:
        stored = _Run(
            format=FORMAT,
            id=self._id,
            now=self._snapshot(run.now),
            before=self._snapshot(run.before) if run.before else None,
            upgraded=self._snapshot(run.upgraded) if run.upgraded else None,
            states=list(run.findings.cases.values()),
            notes=[msgspec.Raw(_encode(note)) for note in run.findings.notes],
            trials=dict(run.findings.trials),
            typical={key: self._stub(result) for key, result in run.findings.typical.items()},
            failures={key: self._stub(result) for key, result in run.findings.failures.items()},
            **{name: getattr(run, name) for name in _PLAIN_FIELDS},
        )
        self._stream.flush()
        # Held until the traces are in place too, so that two runs at once cannot leave one file each.
        self._held.enter_context(FileLock(self._folder / ".lock"))
        with replacing(self._folder / RUN) as stream:
            stream.write(_encode(stored))

    def _snapshot(self, snapshot: Snapshot) -> _Snapshot:
        return _Snapshot(
            identity=snapshot.identity,
            date=snapshot.date,
            served_model=snapshot.served_model,
            price=snapshot.price,
            code=snapshot.code,
            skills=list(snapshot.library),
            results=[self._stub(result) for result in snapshot.results.values()],
        )

    def _stub(self, result: Result) -> Result:
        trace = result.trace
        if self._written.get(trace.key) != id(trace):
            return result
        return replace(result, trace=Trace(case=trace.case, library=trace.library, trial=trace.trial))

    def _ref(self, text: str) -> str:
        if text not in self._refs:
            self._refs[text] = f"t{len(self._refs)}"
            self._line(_Line(ref=self._refs[text], text=text))
        return self._refs[text]

    def _line(self, line: _Line) -> None:
        self._stream.write(_encode(line) + b"\n")


@contextmanager
def writing_run(folder: Path) -> Iterator[RunWriter]:
    """The folder's earlier run stays whole unless this one finishes."""
    claim(folder, RUN, TRACES, PAGE, SUMMARY)
    with ExitStack() as held, replacing(folder / TRACES) as stream:
        yield RunWriter(folder, stream, held)


def read_run(folder: Path) -> Run:
    return read_run_and_traces(folder)[0]


def read_run_and_traces(folder: Path) -> tuple[Run, dict[TraceKey, Trace]]:
    """The traces are of every trial, the gate's included."""
    file = folder / RUN
    if not file.is_file():
        raise InputError("holds no run. Start with `evalkit run`, or name a run's folder.", str(folder))
    text = file.read_bytes()
    shape = _RunOfFormat1 if version_of(text, FORMAT, str(file), _REMEDY) == 1 else _Run
    stored: _AnyRun = decode(text, shape, str(file), _REMEDY)
    traces = _read_traces(folder / TRACES, stored.id)

    def whole(result: Result) -> Result:
        if not result.trace.events:
            result = replace(result, trace=traces.get(result.trace.key, result.trace))
        return format_1.result(result) if stored.format == 1 else result

    def snapshot(part: _Snapshot) -> Snapshot:
        results = {result.case.id: whole(result) for result in part.results}
        identity = format_1.identity(part.identity)
        return Snapshot(
            identity, Library(part.skills), results, part.date, part.served_model, part.price, code=part.code
        )

    now = snapshot(stored.now)
    before, upgraded = (snapshot(part) if part else None for part in (stored.before, stored.upgraded))
    plain: dict[str, Any]
    if isinstance(stored, _RunOfFormat1):
        findings = format_1.findings(stored.findings, stored.notices, now.results)
        plain = {name: getattr(stored, name) for name in _SHARED_FIELDS} | {"gated": stored.findings is not None}
        if before:
            before.library = before.library.renaming(stored.renamed)
    else:
        assert isinstance(stored, _Run)
        stored_notes = tuple(decode(bytes(note), _ANY_NOTE, str(file), _REMEDY) for note in stored.notes)
        failures = {key: whole(result) for key, result in stored.failures.items()}
        findings = Findings(notes=stored_notes, typical=stored.typical, trials=stored.trials, failures=failures)
        findings = findings.stating(*stored.states)
        plain = {name: getattr(stored, name) for name in _PLAIN_FIELDS}
    findings = dataclasses.replace(findings, typical={key: whole(result) for key, result in findings.typical.items()})
    return Run(now=now, before=before, upgraded=upgraded, findings=findings, **plain), traces


def _read_traces(file: Path, run: str) -> dict[TraceKey, Trace]:
    texts: dict[str, str] = {}
    traces: dict[TraceKey, Trace] = {}
    read_line = msgspec.json.Decoder(_Line).decode
    try:
        with file.open("rb") as stream:
            if read_line(stream.readline()).run != run:
                raise InputError(f"belongs to another run than run.json. {_REMEDY}", str(file))
            for line in map(read_line, stream):
                if line.trace is None:
                    texts[line.ref] = line.text
                    continue
                for event in line.trace.events:
                    if event.ref:
                        event.text, event.ref = texts[event.ref], ""
                traces.setdefault(line.trace.key, line.trace)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError, KeyError) as error:
        raise InputError(f"is missing or damaged ({error}). {_REMEDY}", str(file)) from None
    return traces
