"""The baseline file.

`skills` and `cases` are what a reviewer reads. `records` holds what changes on every measurement.
"""

from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock
from msgspec import field
from msgspec.structs import replace

from evalkit._util.errors import InputError
from evalkit._util.files import make_ignored_folder, read_text, write_text
from evalkit._util.shapes import Data
from evalkit.core.case import Case
from evalkit.core.findings import Waiver
from evalkit.core.outcome import Outcome
from evalkit.core.results import Result
from evalkit.core.router import Identity
from evalkit.core.run import Baseline
from evalkit.core.skill import Library, Skill
from evalkit.core.trace import Event, Trace
from evalkit.core.usage import Price, Usage
from evalkit.store import format_1
from evalkit.store.versions import decode, version_of

FORMAT = 2
FOLDER = "reports/baselines"

_KEPT_CHARACTERS = 400
_REMEDY = "After a merge conflict, take either side whole, then run `evalkit check` and `evalkit accept`."
_encode = msgspec.json.Encoder().encode


class _Skill(Data):
    skill: dict[str, Any]
    hash: str
    body: list[str]


class _Case(Data):
    case: Case
    outcome: Outcome
    reason: str = ""


class _Record(Data):
    fingerprint: str
    trace: Trace
    usage: Usage = field(default_factory=Usage)
    passes: tuple[int, int] | None = None
    unlucky: bool = False


class _File(Data):
    format: int
    date: date
    identity: Identity
    skills: list[_Skill]
    cases: list[_Case]
    records: dict[str, _Record]
    served_model: str = ""
    price: Price | None = None
    waivers: tuple[Waiver, ...] = ()


def baseline_file(profile: str) -> str:
    return f"{FOLDER}/{profile}.json"


def profiles_with_baselines(root: Path) -> list[str]:
    return sorted(path.stem for path in (root / FOLDER).glob("*.json") if _seems_a_baseline(path))


def _seems_a_baseline(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as stream:
        return b'"identity"' in stream.read(100)
    return False


def read_baseline(root: Path, file: str) -> Baseline | None:
    if not (root / file).exists():
        return None
    text = read_text(root / file, file, limit=2**30)
    version = version_of(text, FORMAT, file, _REMEDY)
    stored = decode(text, _File, file, _REMEDY)
    try:
        skills = [msgspec.convert(entry.skill | {"body": "\n".join(entry.body)}, Skill) for entry in stored.skills]
    except msgspec.ValidationError as error:
        raise InputError(f"cannot be read ({error}). {_REMEDY}", file) from None
    results = {}
    for entry in stored.cases:
        record = stored.records.get(entry.case.id) or _Record(fingerprint="", trace=Trace(case=""))
        result = Result(case=entry.case, outcome=entry.outcome, reason=entry.reason, **msgspec.structs.asdict(record))
        results[entry.case.id] = format_1.result(result) if version == 1 else result
    return Baseline(
        format_1.identity(stored.identity),
        Library(skills),
        results,
        stored.date.isoformat(),
        stored.served_model,
        stored.price,
        waivers=format_1.waivers(results) if version == 1 else stored.waivers,
        lists_unread=version > 1,
    )


def write_baseline(root: Path, profile: str, baseline: Baseline, keep_all_files: bool = False) -> None:
    """Of the files beside a skill, only those that a case could reach are kept, unless `keep_all_files`."""
    results = sorted(baseline.results.items())
    head = {"format": FORMAT, "date": baseline.date, "identity": baseline.identity}
    head |= {"served_model": baseline.served_model, "price": baseline.price, "waivers": baseline.waivers}
    reached = {name for _, result in results for name in result.trace.reached}
    skills = [_stored(skill, keep_all_files or skill.key in reached) for skill in baseline.library]
    opening = msgspec.json.format(_encode(head | {"skills": skills}), indent=1).decode().removesuffix("\n}")
    cases = ",\n".join(_case_lines(result) for _, result in results)
    records = ",\n".join(f"  {_line(key)}: {_line(_record(result))}" for key, result in results)
    text = f'{opening},\n "cases": [\n{cases}\n ],\n "records": {{\n{records}\n }}\n}}\n'
    # The draft lies where git does not look, and the next one replaces it, so a killed process leaves nothing behind.
    make_ignored_folder(scratch := root / ".evalkit")
    with FileLock(scratch / "baseline.lock"):
        write_text(root / baseline_file(profile), text, draft=scratch / "baseline.draft")


def _stored(skill: Skill, reached: bool) -> _Skill:
    rest = skill.edited(body="", resources=skill.resources if reached else None)
    return _Skill(skill=msgspec.to_builtins(rest), hash=skill.hash, body=skill.body.split("\n"))


def _line(value: object) -> str:
    return _encode(value).decode()


def _case_lines(result: Result) -> str:
    reason = f',\n   "reason": {_line(result.reason)}' if result.reason else ""
    return f'  {{"case": {_line(result.case.edited(line=0))},\n   "outcome": {_line(result.outcome)}{reason}}}'


def _record(result: Result) -> _Record:
    events = [_compact(event) for event in result.trace.events if event.type not in ("offer", "user", "runners-up")]
    trace = Trace(case="", depth=result.trace.depth, events=events)
    return _Record(
        fingerprint=result.fingerprint, trace=trace, usage=result.usage, passes=result.passes, unlucky=result.unlucky
    )


def _compact(event: Event) -> Event:
    text = event.text if len(event.text) <= _KEPT_CHARACTERS else event.text[: _KEPT_CHARACTERS - 1] + "…"
    if event.type == "load" and text:
        text = "(its body)"
    elif event.type == "reply":
        text = ""
    data = event.data[:3] if event.type == "ranking" else event.data
    if len(_encode(data)) > 2 * _KEPT_CHARACTERS:
        data = None
    return replace(event, text=text, data=data, seconds=None, usage=None)
