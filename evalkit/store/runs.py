"""A run on disk: `traces.jsonl`, streamed as trials end, and `run.json`, which refers to it."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import msgspec
from filelock import FileLock
from msgspec.structs import replace

from evalkit._util.errors import InputError
from evalkit._util.files import decode_stored, make_ignored_folder, refuse_foreign, replacing
from evalkit.config.settings import Price
from evalkit.core.messages import Data
from evalkit.core.results import Findings, Identity, Notice, Result, Run, Snapshot
from evalkit.core.skill import Library, Skill
from evalkit.core.trace import Trace, TraceKey
from evalkit.models.budget import Spend

FORMAT = 1
DEFAULT_OUT = "reports/latest"
REPORT_MARKS = {"report.html": b'content="evalkit"', "summary.md": b" evalkit: "}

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


class _Run(Data):
    format: int
    id: str
    profile: str
    now: _Snapshot
    before: _Snapshot | None
    upgraded: _Snapshot | None
    findings: Findings | None
    left_out: list[str]
    notices: list[Notice]
    spend: Spend
    renamed: dict[str, str]
    seconds: float
    read: dict[str, int]
    siblings: list[str]
    shard: tuple[int, int] | None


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
        findings = run.findings and replace(
            run.findings, confirmed={key: self._stub(result) for key, result in run.findings.confirmed.items()}
        )
        stored = _Run(
            format=FORMAT,
            id=self._id,
            now=self._snapshot(run.now),
            before=self._snapshot(run.before) if run.before else None,
            upgraded=self._snapshot(run.upgraded) if run.upgraded else None,
            findings=findings,
            **{name: getattr(run, name) for name in _PLAIN_FIELDS},
        )
        self._stream.flush()
        # Held until the traces are in place too, so that two runs at once cannot leave one file each.
        self._held.enter_context(FileLock(self._folder / ".lock"))
        with replacing(self._folder / "run.json") as stream:
            stream.write(_encode(stored))

    def _snapshot(self, snapshot: Snapshot) -> _Snapshot:
        return _Snapshot(
            identity=snapshot.identity,
            date=snapshot.date,
            served_model=snapshot.served_model,
            price=snapshot.price,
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


_PLAIN_FIELDS = ("profile", "left_out", "notices", "spend", "renamed", "seconds", "read", "siblings", "shard")


@contextmanager
def writing_run(folder: Path) -> Iterator[RunWriter]:
    """The folder's earlier run stays whole unless this one finishes."""
    # A damaged run is replaced, so its two files are evalkit's whenever a report of evalkit's lies beside them.
    alone = {} if (folder / "report.html").exists() else dict.fromkeys(("run.json", "traces.jsonl"), b'{"format"')
    refuse_foreign(folder, REPORT_MARKS | alone)
    make_ignored_folder(folder)
    with ExitStack() as held, replacing(folder / "traces.jsonl") as stream:
        yield RunWriter(folder, stream, held)


def read_run(folder: Path) -> Run:
    return read_run_and_traces(folder)[0]


def read_run_and_traces(folder: Path) -> tuple[Run, dict[TraceKey, Trace]]:
    """The traces are of every trial, the gate's included."""
    file = folder / "run.json"
    if not file.is_file():
        raise InputError("holds no run. Start with `evalkit run`, or name a run's folder.", str(folder))
    stored = decode_stored(file.read_bytes(), _Run, FORMAT, str(file), _REMEDY)
    traces = _read_traces(folder / "traces.jsonl", stored.id)

    def whole(result: Result) -> Result:
        return result if result.trace.events else replace(result, trace=traces.get(result.trace.key, result.trace))

    def snapshot(part: _Snapshot) -> Snapshot:
        results = {result.case.id: whole(result) for result in part.results}
        return Snapshot(part.identity, Library(part.skills), results, part.date, part.served_model, part.price)

    if stored.findings:
        stored.findings.confirmed = {key: whole(result) for key, result in stored.findings.confirmed.items()}
    run = Run(
        now=snapshot(stored.now),
        before=snapshot(stored.before) if stored.before else None,
        upgraded=snapshot(stored.upgraded) if stored.upgraded else None,
        findings=stored.findings,
        **{name: getattr(stored, name) for name in _PLAIN_FIELDS},
    )
    return run, traces


def _read_traces(file: Path, run: str) -> dict[TraceKey, Trace]:
    texts: dict[str, str] = {}
    traces: dict[TraceKey, Trace] = {}
    decode = msgspec.json.Decoder(_Line).decode
    try:
        with file.open("rb") as stream:
            if decode(stream.readline()).run != run:
                raise InputError(f"belongs to another run than run.json. {_REMEDY}", str(file))
            for line in map(decode, stream):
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
