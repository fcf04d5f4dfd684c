"""The reply cache, which is disposable."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from pathlib import Path

from evalkit._util.files import make_ignored_folder


class Cache:
    """Each entry is committed as it arrives, so a killed run loses none. A failing cache acts as an empty one."""

    def __init__(self, folder: Path) -> None:
        self.unfinished = f"unfinished {date.today()} "
        """Starts the keys of replies that no verdict has used yet. An interrupted gate may take them up again."""
        self._file = folder / "cache.sqlite"
        self._db: sqlite3.Connection | None = None
        with suppress(OSError, sqlite3.Error):
            make_ignored_folder(folder)
            self._db = sqlite3.connect(self._file, isolation_level=None, timeout=10)
        self._run("pragma journal_mode = wal")
        self._run("pragma synchronous = off")
        self._run("create table if not exists entries (key text primary key, value blob) without rowid")

    def get(self, key: str) -> bytes | None:
        row = self._run("select value from entries where key = ?", key)
        return row[0] if row else None

    def put(self, key: str, value: bytes) -> None:
        self._run("insert or replace into entries values (?, ?)", key, value)

    def forget(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._run("delete from entries where key = ?", key)

    def finish(self) -> None:
        self._run("delete from entries where key >= 'unfinished ' and key < 'unfinished!'")

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def _run(self, statement: str, *values: object) -> tuple[bytes] | None:
        try:
            return self._db.execute(statement, values).fetchone() if self._db else None
        except sqlite3.OperationalError:  # locked, read-only or full
            return None
        except sqlite3.DatabaseError:  # corrupt: the next run starts a new one
            self.close()
            with suppress(OSError):
                self._file.unlink()
            return None
