"""Ask git."""

import os
import subprocess
from pathlib import Path


def git(folder: Path, *arguments: str, **environment: str) -> str | None:
    """What git prints, or None if it fails or is not installed."""
    command = ["git", *arguments]
    try:
        done = subprocess.run(
            command, cwd=folder, env=os.environ | environment, capture_output=True, stdin=subprocess.DEVNULL
        )
    except OSError:
        return None
    return os.fsdecode(done.stdout).rstrip("\r\n") if done.returncode == 0 else None
