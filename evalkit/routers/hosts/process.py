"""Start a program, read its output as it comes, and end it with all that it started."""

import asyncio
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO

from evalkit._util.errors import InputError, TrialError
from evalkit._util.secrets import MASK, mask_error

MOST_BYTES = 64 * 2**20

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW", re.IGNORECASE)


class Child:
    """A running program. Nothing read from it holds a key from its environment."""

    def __init__(self, process: asyncio.subprocess.Process, errors: IO[bytes], environment: Mapping[str, str]) -> None:
        self._process, self._errors = process, errors
        keys = {value for name, value in environment.items() if _SECRET_NAME.search(name) and len(value) >= 8}
        self._keys = sorted(keys, key=len, reverse=True)

    async def lines(self) -> AsyncIterator[str]:
        assert self._process.stdout
        size = 0
        with suppress(ValueError):  # one line over the limit
            while size <= MOST_BYTES:
                if not (line := await self._process.stdout.readline()):
                    return
                size += len(line)
                yield self._text(line)
        raise TrialError(f"it printed over {MOST_BYTES // 2**20} MB. Send logs to standard error.")

    async def code(self) -> int:
        return await self._process.wait()

    async def ending(self) -> str:
        """How it ended, with the last of its standard error."""
        code = await self.code()
        self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - 2**16))
        said = mask_error(re.sub(r"\x1b\[[\d;]*m", "", self._text(self._errors.read())), None)[-300:]
        how = f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
        return f"{how} ({said})" if said else how

    def _text(self, data: bytes) -> str:
        text = data.decode(errors="replace")
        for key in self._keys:
            text = text.replace(key, MASK)
        return text


@asynccontextmanager
async def running(
    command: Sequence[str], given: bytes, folder: Path, environment: Mapping[str, str]
) -> AsyncIterator[Child]:
    """Input and errors go through nameless files, so that no full pipe can stall either side."""
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as errors:
        source.write(given)
        source.seek(0)
        try:
            process = await asyncio.create_subprocess_exec(
                *command,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd=folder,
                env=environment,
                limit=MOST_BYTES,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise InputError(f"cannot start {command[0]} ({error}). Check that it is a program for here.") from None
        try:
            yield Child(process, errors, environment)
        finally:
            _end(process)
            # Something that left the group may still hold the pipe.
            with suppress(TimeoutError):
                await asyncio.wait_for(process.communicate(), 5)


def _end(process: asyncio.subprocess.Process) -> None:
    if sys.platform == "win32":
        if process.returncode is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
