"""Ask git."""

import os
import subprocess
from collections.abc import Container, Mapping
from pathlib import Path


def git(folder: Path, *arguments: str, env: Mapping[str, str] | None = None, ok: Container[int] = (0,)) -> str | None:
    """What git prints, or None if it is not installed or its exit code is not `ok`. `env` adds to the environment."""
    command = ["git", *arguments]
    try:
        done = subprocess.run(
            command, cwd=folder, env={**os.environ, **(env or {})}, capture_output=True, stdin=subprocess.DEVNULL
        )
    except OSError:
        return None
    return os.fsdecode(done.stdout).rstrip("\r\n") if done.returncode in ok else None


def identity(name: str, email: str) -> dict[str, str]:
    """The variables that let git commit where nobody has told it a name."""
    parts = {"NAME": name, "EMAIL": email}
    return {f"GIT_{role}_{part}": value for role in ("AUTHOR", "COMMITTER") for part, value in parts.items()}
