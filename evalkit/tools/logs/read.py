"""Find log files, split them into records, and hand each record to the reader that knows its shape."""

import gzip
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from compression import zstd
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import DecodeError, Raw, Struct, ValidationError
from msgspec.json import Decoder

from evalkit._util.errors import InputError, place
from evalkit._util.text import count
from evalkit.tools.logs import claude_code, codex, otel
from evalkit.tools.logs.request import Reader, Request

_SUFFIXES = (".jsonl", ".ndjson", ".json")
_PACKED = (".gz", ".zst", ".zstd", ".xz", ".bz2", ".zip")
"""The first three are read. The others are found, and so named."""
_KINDS = "Claude Code or Codex transcripts, or OpenTelemetry GenAI spans"
_SOURCES = dict.fromkeys(claude_code.TYPES, claude_code.SOURCE) | dict.fromkeys(codex.TYPES, codex.SOURCE)
_UNREADABLE = (DecodeError, UnicodeError, RecursionError)


class _Scope(Struct):
    spans: list[Raw] = []


class _Resource(Struct, rename="camel"):
    scope_spans: list[_Scope] = []


class _Head(Struct, rename="camel"):
    """Enough to tell the formats apart. A `Raw` is a view, so one huge export is never copied or parsed whole."""

    type: object = None
    message: Raw = Raw()
    attachment: Raw = Raw()
    attributes: Raw = Raw()
    resource_spans: list[_Resource] = []


_head, _head_or_list = Decoder(_Head).decode, Decoder(_Head | list[Raw]).decode


@dataclass
class Log:
    file: str
    formats: list[str] = field(default_factory=list)
    """Empty if the file was passed over."""
    unreadable: int = 0
    problem: str = ""


def find_logs(names: Sequence[str]) -> list[Path]:
    found: dict[Path, Path] = {}
    for name in names:
        path = Path(name)
        if not path.exists():
            raise InputError(f"does not exist. Name files or folders of {_KINDS}.", name)
        files = [path]
        if path.is_dir():
            files = sorted(file for file in path.rglob("*") if _is_log(file) and file.is_file())
        if not files:
            raise InputError(f"holds no {', '.join(_SUFFIXES)} file. Name the logs themselves.", name)
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _is_log(file: Path) -> bool:
    unpacked = file.with_suffix("") if file.suffix.lower() in _PACKED else file
    return unpacked.suffix.lower() in _SUFFIXES


def _lines(path: Path) -> Iterator[bytes]:
    suffix = path.suffix.lower()
    with (
        zstd.open(path)
        if suffix.startswith(".zst")
        else gzip.open(path)
        if suffix == ".gz"
        else path.open("rb") as stream
    ):
        try:
            yield from stream
        except EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError:
            yield b"(damaged)"  # not JSON, so the place is reported like any record that is cut off


def read_logs(paths: Sequence[Path], logs: list[Log]) -> Iterator[Request]:
    """Every request in the files, streamed. What became of each file is added to `logs`."""
    spans = otel.Spans()
    for path in paths:
        logs.append(log := Log(str(path)))
        readers: dict[str, Reader] = {
            claude_code.SOURCE: claude_code.ClaudeCode(),
            codex.SOURCE: codex.Codex(),
            otel.SOURCE: spans,
        }
        yield from _read(_lines(path), readers, log)
    yield from spans.finish(intact=not any(log.unreadable and otel.SOURCE in log.formats for log in logs))


def _read(stream: Iterable[bytes], readers: dict[str, Reader], log: Log) -> Iterator[Request]:
    first_bad, reason, parsed, line = 0, "", False, 0
    for line, document in _documents(stream):
        try:
            for source, record in _records(document):
                yield from readers[source].read(record, log.file, line)
                if source not in log.formats:
                    log.formats.append(source)
            parsed = True
        except _UNREADABLE as error:
            log.unreadable += 1
            parsed |= isinstance(error, ValidationError) and document.startswith(b"{")
            if not first_bad:
                first_bad, reason = line, "not UTF-8" if isinstance(error, UnicodeError) else str(error)[:120]
            # It may have held a new message, so later loads must not be charged to the one before.
            for reader in readers.values():
                yield from reader.end(intact=False)
    for reader in readers.values():
        yield from reader.end(intact=True)
    where = place(log.file, first_bad)
    if log.formats and log.unreadable:
        what = f"{count(log.unreadable, 'unreadable record')}, the first here"
        what = "the last record, which may be cut off" if first_bad == line else what
        log.problem = f"{where}: passed over {what} ({reason}). The rest was read."
    elif log.unreadable and not parsed:
        log.problem = f"{where}: not JSON in UTF-8 ({reason}). Unpack it if compressed, or save it as UTF-8."
    elif not log.formats:
        seen = "holds no message or GenAI span" if line else "is empty"
        log.problem = f"{where}: {seen}{f' ({reason})' if reason else ''}. Give {_KINDS}."


def _documents(stream: Iterable[bytes]) -> Iterator[tuple[int, bytes | bytearray]]:
    """Each line of JSON Lines, or each indented document, with the line where it starts."""
    indented, start, lines = None, 0, bytearray()
    for number, line in enumerate(stream, 1):
        line = line.removeprefix(BOM_UTF8)
        if not line or line.isspace():
            continue
        if indented is None:
            indented = len(line) < 80 and line.strip() in (b"{", b"[", b"[{")
        if not indented:
            yield number, line
            continue
        start = start if lines else number
        lines += line
        if line[:1] in b"}]" and line.rstrip() in (b"}", b"]", b"}]"):
            yield start, lines
            lines = bytearray()
    if lines:
        yield start, lines


def _records(document: bytes | bytearray) -> Iterator[tuple[str, Raw]]:
    whole = _head_or_list(document)
    for head, record in ((_head(raw), raw) for raw in whole) if isinstance(whole, list) else [(whole, Raw(document))]:
        source = _SOURCES.get(head.type) if isinstance(head.type, str) else None
        if source == codex.SOURCE or (source and (head.message or head.attachment)):
            yield source, record
        elif head.attributes or head.resource_spans:
            batch = [span for each in head.resource_spans for scope in each.scope_spans for span in scope.spans]
            yield from ((otel.SOURCE, span) for span in batch or [record] if b'"gen_ai.' in bytes(span))
