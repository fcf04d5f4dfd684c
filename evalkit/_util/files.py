"""Hashes, atomic writes and version checks, shared by every stored format."""

import hashlib
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from evalkit._util.errors import InputError

T = TypeVar("T")

_encode = msgspec.json.Encoder(order="deterministic").encode


def digest(*parts: object, length: int = 16) -> str:
    return hashlib.sha256(_encode(parts)).hexdigest()[:length]


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path` and move into place, so that a reader sees the old file or the whole new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    except OSError as error:
        if str(error.filename) == str(draft):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text.encode())


def refuse_foreign(folder: Path, marks: Mapping[str, bytes]) -> None:
    """Files that evalkit wrote have their mark near the start. Any other of the same name is the user's."""
    for name, mark in marks.items():
        if (path := folder / name).is_file():
            with path.open("rb") as stream:
                if (start := stream.read(400)) and mark not in start:
                    raise InputError("was not written by evalkit. Move it, or give another --out.", str(path))


def make_ignored_folder(path: Path) -> None:
    """Make a folder that git ignores. One that already holds other files is left visible."""
    path.mkdir(parents=True, exist_ok=True)
    if not any(path.iterdir()):
        (path / ".gitignore").write_text("*\n")


class _Versioned(msgspec.Struct):
    format: int


def decode_stored(text: str | bytes, shape: type[T], newest: int, file: str, remedy: str) -> T:
    """Decode a file that evalkit wrote, checking its version before its body."""
    try:
        version = msgspec.json.decode(text, type=_Versioned).format
        if version > newest:
            raise InputError(f"format {version} is newer than this evalkit reads. Upgrade evalkit.", file)
        return msgspec.json.decode(text, type=shape)
    except msgspec.DecodeError as error:
        raise InputError(f"cannot be read ({error}). {remedy}", file) from None
