"""The baseline file.

`skills` and `cases` are what a reviewer reads. `records` holds what changes on every measurement.
"""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import field
from msgspec.structs import replace

from evalkit._util.errors import InputError
from evalkit._util.files import decode_stored, write_text
from evalkit._util.located import read_text
from evalkit.config.settings import Price
from evalkit.core.case import Case
from evalkit.core.messages import Data, Usage
from evalkit.core.results import Identity, Result, Snapshot
from evalkit.core.skill import Library, Skill
from evalkit.core.trace import Event, Trace
from evalkit.routers.hosts.rules import RULES as HOSTS
from evalkit.scoring.outcome import Outcome

FORMAT = 1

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
    date: str
    identity: Identity
    skills: list[_Skill]
    cases: list[_Case]
    records: dict[str, _Record]
    served_model: str = ""
    price: Price | None = None


def baseline_file(profile: str) -> str:
    return f"reports/baselines/{profile}.json"


def read_baseline(root: Path, file: str, renamed: dict[str, str]) -> Snapshot | None:
    """Cases and outcomes take today's skill names. The library keeps its own, since it may be replayed."""
    if not (root / file).exists():
        return None
    stored = decode_stored(read_text(root / file, file, limit=2**30), _File, FORMAT, file, _REMEDY)
    try:
        skills = [msgspec.convert(entry.skill | {"body": "\n".join(entry.body)}, Skill) for entry in stored.skills]
    except msgspec.ValidationError as error:
        raise InputError(f"cannot be read ({error}). {_REMEDY}", file) from None
    results = {}
    for entry in stored.cases:
        record = stored.records.get(entry.case.id) or _Record(fingerprint="", trace=Trace(case=""))
        case, outcome = entry.case.renaming(renamed), entry.outcome
        record.trace.case = case.id
        if renamed:
            outcome.loaded = [renamed.get(name, name) for name in outcome.loaded]
            outcome.misused = [renamed.get(name, name) for name in outcome.misused]
        results[case.id] = Result(case=case, outcome=outcome, reason=entry.reason, **msgspec.structs.asdict(record))
    return Snapshot(stored.identity, Library(skills), results, stored.date, stored.served_model, stored.price)


def write_baseline(path: Path, snapshot: Snapshot) -> None:
    results = sorted(snapshot.results.items())
    head = {"format": FORMAT, "date": snapshot.date, "identity": snapshot.identity}
    head |= {"served_model": snapshot.served_model, "price": snapshot.price}
    reached = {name for _, result in results for name in result.trace.reached}
    # A file beside a skill can hide it from a host's listing, so then any skill's files bear on every case.
    host = HOSTS.get(snapshot.identity.parameters.get("host", snapshot.identity.router))
    skills = [_stored(skill, skill.name in reached or bool(host and host.policy_file)) for skill in snapshot.library]
    opening = msgspec.json.format(_encode(head | {"skills": skills}), indent=1).decode().removesuffix("\n}")
    cases = ",\n".join(_case_lines(result) for _, result in results)
    records = ",\n".join(f"  {_line(key)}: {_line(_record(result))}" for key, result in results)
    write_text(path, f'{opening},\n "cases": [\n{cases}\n ],\n "records": {{\n{records}\n }}\n}}\n')


def _stored(skill: Skill, reached: bool) -> _Skill:
    rest = skill.edited(body="", resources=skill.resources if reached else None)
    return _Skill(skill=msgspec.to_builtins(rest), hash=skill.hash, body=skill.body.split("\n"))


def _line(value: object) -> str:
    return _encode(value).decode()


def _case_lines(result: Result) -> str:
    reason = f',\n   "reason": {_line(result.reason)}' if result.reason else ""
    return f'  {{"case": {_line(result.case.edited(line=0))},\n   "outcome": {_line(result.outcome)}{reason}}}'


def _record(result: Result) -> _Record:
    events = [_compact(event) for event in result.trace.events if event.type not in ("offer", "user")]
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
