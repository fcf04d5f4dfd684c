"""The baseline file. `skills` and `cases` are what a reviewer reads, and change only where there is news."""

import datetime
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import msgspec
from filelock import FileLock
from msgspec import field
from msgspec.structs import replace

from evalkit._util.errors import InputError
from evalkit._util.files import make_ignored_folder, read_text, write_text
from evalkit._util.shapes import Data
from evalkit.core.case import Case
from evalkit.core.evidence import Counts, Evidence
from evalkit.core.findings import Regression, Waiver
from evalkit.core.outcome import Outcome, Tally
from evalkit.core.results import Result
from evalkit.core.router import Identity
from evalkit.core.run import Baseline
from evalkit.core.trace import Event, Trace
from evalkit.core.usage import Price, Usage
from evalkit.store import anchors, format_1, ledger
from evalkit.store.versions import decode, version_of

FORMAT = 2
FOLDER = "reports/baselines"

_KEPT_CHARACTERS = 400
_REMEDY = "If a merge conflict did that, take either side whole, then run `evalkit check` and `evalkit accept`."
_CONFLICT = re.compile(r"^<{7} .*\n((?:.*\n)*?)(?:\|{7} .*\n(?:.*\n)*?)?={7}\n((?:.*\n)*?)>{7} .*\n?", re.MULTILINE)
_encode = msgspec.json.Encoder().encode


class _Record(Data):
    fingerprint: str = ""
    anchor: str = ""
    usage: Usage = field(default_factory=Usage)
    passes: Tally | None = None
    trace: Trace | None = None


class _Case(Data):
    case: Case
    outcome: Outcome
    reason: str = ""
    waivers: tuple[Waiver, ...] = ()
    record: _Record = field(default_factory=_Record)


class _File(Data, kw_only=True):
    format: int
    date: datetime.date
    identity: Identity
    served_model: str = ""
    price: Price | None = None
    waivers: tuple[Waiver, ...] = ()
    renamed: dict[str, str] = field(default_factory=dict)
    unprobed_since: str = ""
    skills: list[anchors.StoredSkill]
    cases: list[_Case]
    libraries: dict[str, str] = field(default_factory=dict, name="anchors")
    counts: list[ledger.Group] = field(default_factory=list)
    records: dict[str, _Record] = field(default_factory=dict)
    """Format 1 had them here."""


def baseline_file(profile: str) -> str:
    return f"{FOLDER}/{profile}.json"


def profiles_with_baselines(root: Path) -> list[str]:
    return sorted(path.stem for path in (root / FOLDER).glob("*.json") if _seems_a_baseline(path))


def _seems_a_baseline(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as stream:
        return b'"identity"' in stream.read(100)
    return False


def read_baseline(root: Path, file: str) -> Baseline | None:
    return baseline_from(read_text(root / file, file, limit=2**30), file) if (root / file).exists() else None


def baseline_from(text: str, file: str) -> Baseline:
    """A merge conflict is read as both its sides. Fingerprints make the gate measure whatever neither has seen."""
    ours, conflicts = _CONFLICT.subn(r"\1", text) if "\n<<<<<<< " in text else (text, 0)
    version = version_of(ours, FORMAT, file, _REMEDY)
    stored = decode(ours, _File, file, _REMEDY)
    if conflicts:
        stored = _with_other_side(stored, decode(_CONFLICT.sub(r"\2", text), _File, file, _REMEDY))
    try:
        library, libraries = anchors.unpack(stored.skills, stored.libraries)
    except msgspec.ValidationError as error:
        raise InputError(f"cannot be read ({error}). {_REMEDY}", file) from None
    counted = dict(ledger.entries_of(stored.counts, (entry.case.id for entry in stored.cases)))
    results = {}
    for entry in stored.cases:
        result = _result(entry, stored.records.get(entry.case.id, entry.record), counted.get(entry.case.id))
        results[entry.case.id] = format_1.result(result) if version == 1 else result
    waivers = (*stored.waivers, *(waiver for entry in stored.cases for waiver in entry.waivers))
    return Baseline(
        identity=format_1.identity(stored.identity),
        library=library,
        results=results,
        date=stored.date.isoformat(),
        served_model=stored.served_model,
        price=stored.price,
        anchors=libraries,
        waivers=format_1.waivers(results) if version == 1 else waivers,
        renamed=stored.renamed,
        unprobed_since=stored.unprobed_since,
        lists_unread=version > 1,
        conflicted=bool(conflicts),
    )


def _with_other_side(ours: _File, theirs: _File) -> _File:
    """Whatever only the other branch guards stays guarded, with its anchor. Where both have a case, ours counts."""
    if (ours.format, ours.identity) != (theirs.format, theirs.identity):
        return ours
    cases, names = {entry.case.id for entry in ours.cases}, {entry.skill.get("name") for entry in ours.skills}
    other_skills = [replace(each, retired=each.retired or each.skill.get("name") in names) for each in theirs.skills]
    return replace(
        ours,
        skills=[*ours.skills, *other_skills],
        cases=[*ours.cases, *(entry for entry in theirs.cases if entry.case.id not in cases)],
        waivers=tuple(dict.fromkeys((*ours.waivers, *theirs.waivers))),
        renamed=theirs.renamed | ours.renamed,
        libraries=theirs.libraries | ours.libraries,
        counts=[*theirs.counts, *ours.counts],
        records=theirs.records | ours.records,
    )


def _result(entry: _Case, record: _Record, counted: ledger.Entry | None) -> Result:
    result = Result(
        case=entry.case,
        outcome=entry.outcome,
        reason=entry.reason,
        trace=record.trace or Trace(case=""),
        fingerprint=record.fingerprint,
        usage=record.usage,
        passes=record.passes,
    )
    # After a merge, the counts may be from a branch on which the case has another anchor.
    if counted and counted.line.anchor == record.anchor:
        result.fingerprint += counted.line.seen
        if record.anchor:
            line = counted.line
            result.evidence = Evidence(anchor=line.anchor, counts=counted.counts, code=line.code, effort=line.effort)
        if counted.more_input or counted.more_output:
            catalogue = max(-record.usage.catalogue, counted.more_input) if record.usage.catalogue else 0
            more = Usage(input=counted.more_input, output=counted.more_output, catalogue=catalogue)
            result.usage_before, result.usage = record.usage, record.usage + more
    elif record.anchor:
        result.evidence = Evidence(anchor=record.anchor, counts=Counts.of(entry.outcome))
    return result


def write_baseline(root: Path, profile: str, baseline: Baseline, keep_all_files: bool = False) -> None:
    # The draft lies where git does not look, and the next one replaces it, so a killed process leaves nothing behind.
    make_ignored_folder(scratch := root / ".evalkit")
    with FileLock(scratch / "baseline.lock"):
        write_text(root / baseline_file(profile), baseline_text(baseline, keep_all_files), scratch / "baseline.draft")


def baseline_text(baseline: Baseline, keep_all_files: bool = False) -> str:
    """Of the files beside a skill, only those that a case could reach are kept, unless `keep_all_files`."""
    results = sorted(baseline.results.values(), key=lambda result: (result.case.group, result.case.id))
    reached = {name for result in results for name in result.trace.reached}
    if baseline.identity.proxy:
        reached |= {name for result in results if not result.case.routing_only for name in result.case.expected}
    in_use = {result.evidence.anchor for result in results if result.evidence} | {baseline.unprobed_since}
    libraries = {name: library for name, library in baseline.anchors.items() if name in in_use}
    skills, members = anchors.pack(baseline.library, libraries, None if keep_all_files else reached)
    # A case's waivers stand beside it, so that two branches do not both add to one list.
    waivers: dict[str, list[Waiver]] = defaultdict(list)
    for waiver in baseline.waivers:
        of_a_case = waiver.kind == Regression.__name__ and waiver.claim.subject in baseline.results
        waivers[waiver.claim.subject if of_a_case else ""].append(waiver)

    head = {"format": FORMAT, "date": baseline.date, "identity": baseline.identity}
    head |= {"served_model": baseline.served_model, "price": baseline.price, "waivers": waivers[""]}
    seldom = {"renamed": baseline.renamed, "unprobed_since": baseline.unprobed_since}
    head |= {key: value for key, value in seldom.items() if value} | {"skills": skills}
    opening = msgspec.json.format(_encode(head), indent=1).decode().removesuffix("\n}")
    cases = ",\n".join(_case_lines(result, waivers[result.case.id]) for result in results)
    named = ",\n".join(f"  {_line(name)}: {_line(versions)}" for name, versions in members.items())
    counts = ",\n".join(map(_group_lines, ledger.groups_of(results)))
    return f'{opening},\n "cases": [\n{cases}\n ],\n "anchors": {{\n{named}\n }},\n "counts": [\n{counts}\n ]\n}}\n'


def _line(value: object) -> str:
    return _encode(value).decode()


def _group_lines(group: ledger.Group) -> str:
    lines = ",\n".join(f"   {_line(line)}" for line in group.lines)
    return f'  {{"skill": {_line(group.skill)}, "lines": [\n{lines}\n  ]}}'


def _case_lines(result: Result, waivers: list[Waiver]) -> str:
    events = [_compact(event) for event in result.trace.events if event.type not in ("offer", "user", "runners-up")]
    record = _Record(
        fingerprint=result.fingerprint[: ledger.OWN_PART],
        anchor=result.evidence.anchor if result.evidence else "",
        usage=result.usage_before or result.usage,
        passes=result.passes,
        trace=Trace(case="", depth=result.trace.depth, events=events),
    )
    parts = {"case": result.case.edited(line=0), "outcome": result.outcome, "reason": result.reason, "waivers": waivers}
    lines = [f'"{key}": {_line(part)}' for key, part in (parts | {"record": record}).items() if part]
    return "  {" + ",\n   ".join(lines) + "\n  }"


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
