"""Time a command: wall or CPU seconds, and peak memory."""

import os
import subprocess
import tempfile
import time


def timed(command, folder, environment=None, before=None, repeats=2, codes=(0,), cpu=False):
    """The best of `repeats`, as (seconds, megabytes). `before` runs ahead of each, off the clock."""
    results = []
    for _ in range(repeats):
        if before:
            before()
        with tempfile.TemporaryFile("w+") as log:
            started = time.perf_counter()
            process = subprocess.Popen(
                command, cwd=folder, env=os.environ | (environment or {}), stdout=log, stderr=log
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = usage.ru_utime + usage.ru_stime if cpu else time.perf_counter() - started
            results.append((seconds, usage.ru_maxrss / 1024))
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode not in codes:
                log.seek(0)
                raise SystemExit(f"{command} exited with {process.returncode}:\n{log.read()[-2000:]}")
    return min(results)
