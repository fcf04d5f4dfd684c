"""Read text, and write files so that a reader sees the old one or the whole new one."""

import os
import secrets
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from glob import escape
from pathlib import Path
from typing import BinaryIO

from evalkit._util.errors import Excessive, InputError
from evalkit._util.secrets import hide_live

MAX_FILE_BYTES = 32 * 2**20

_ABANDONED_AFTER_SECONDS = 24 * 3600


def read_text(path: Path, shown: str, limit: int = MAX_FILE_BYTES) -> str:
    """The text of a UTF-8 file, with line ends normalised and live keys masked. `shown` names it in errors."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError("is not an ordinary file. Put the file itself here.", shown)
        if status.st_size > limit:
            raise Excessive(f"larger than the limit of {limit / 2**20:g} MB. Split it up.", shown)
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError("not UTF-8 text. Save the file as UTF-8.", shown, line) from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}.", shown) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError("not UTF-8 text: it holds NUL bytes, as UTF-16 does. Save the file as UTF-8.", shown, line)
    return hide_live(text)


@contextmanager
def replacing(path: Path, draft: Path | None = None) -> Iterator[BinaryIO]:
    """Write a draft, by default beside `path`, and move it into place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if draft is None:
        _remove_abandoned_drafts(path)
        draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        draft.unlink(missing_ok=True)
        with draft.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if path.is_dir():
            raise InputError("is a folder. Give the name of a file.", str(path))
        shutil.move(draft, path)
    except OSError as error:
        if str(error.filename) == str(draft):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def _remove_abandoned_drafts(path: Path) -> None:
    """A killed process leaves its draft. A recent one may belong to a process that is still at work."""
    for draft in path.parent.glob(f".{escape(path.name)}.????????.tmp"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                draft.unlink()


def write_text(path: Path, text: str, draft: Path | None = None) -> None:
    with replacing(path, draft) as stream:
        stream.write(text.encode())


def make_ignored_folder(path: Path, patterns: Iterable[str] = ("*",)) -> None:
    """Make a folder in which git ignores `patterns`. One that already holds other files is left as it is."""
    path.mkdir(parents=True, exist_ok=True)
    if not any(path.iterdir()):
        (path / ".gitignore").write_text("".join(f"{pattern}\n" for pattern in patterns))
