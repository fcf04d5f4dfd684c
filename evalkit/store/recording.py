"""Recordings: a model's replies by request, committed so that `--offline` can answer from them."""

from pathlib import Path

import msgspec

from evalkit._util.files import read_text, write_text
from evalkit.core.messages import Reply
from evalkit.store.versions import decode, version_of

FORMAT = 1

_REMEDY = "Record it again with --record."


class _File(msgspec.Struct):
    format: int
    replies: dict[str, Reply]


def recording_file(profile: str) -> str:
    return f"reports/recordings/{profile}.json"


def read_recording(path: Path, shown: str) -> dict[str, Reply]:
    text = read_text(path, shown, limit=2**30)
    version_of(text, FORMAT, shown, _REMEDY)
    return decode(text, _File, shown, _REMEDY).replies


def write_recording(path: Path, replies: dict[str, Reply]) -> None:
    lines = ",\n".join(f'"{key}": {msgspec.json.encode(replies[key]).decode()}' for key in sorted(replies))
    write_text(path, f'{{"format": {FORMAT}, "replies": {{\n{lines}\n}}}}\n')
