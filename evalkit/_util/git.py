"""Ask git."""

import os
import re
import subprocess
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple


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


class Revision(NamedTuple):
    """A file as one commit left it."""

    commit: str
    date: str
    subject: str
    path: str
    """From the top of the repository."""
    blob: str


_REVISION = re.compile(r"([0-9a-f]{40,})\0(\S+)\0([^\0]*)\0\n:\d+ \d+ \w+ (\w+) ([RC]\d+\0[^\0]*|[AMT])\0([^\0]*)\0")


def revisions(folder: Path, file: str) -> list[Revision] | None:
    """Each version of a file on this branch, oldest first, through renames. None if git has no commit here.

    A merge counts as one change. What its other branch went through on the way was never this branch's.
    """
    walk = ("--follow", "--first-parent", "-m", "--root")
    layout = ("--raw", "-z", "--no-abbrev", "--no-relative", "--no-show-signature", "--format=%H%x00%cs%x00%s")
    if (log := git(folder, "--literal-pathspecs", "log", *walk, *layout, "--", file)) is None:
        return None
    found = []
    for commit, date, subject, blob, status, path in _REVISION.findall(log):
        found.append(Revision(commit, date, subject, path, blob))
        if status.startswith("C"):
            break  # git would go on into the past of the file that this one resembled when it was added
    return found[::-1]


def blobs(folder: Path, names: Iterable[str]) -> Iterator[bytes | None]:
    """The contents of each, one at a time. None for a name that is no file in this clone."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        ["git", "cat-file", "--batch"], cwd=folder, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdin and process.stdout
        for name in names:
            process.stdin.write(os.fsencode(name) + b"\n")
            process.stdin.flush()
            header = re.fullmatch(rb"[0-9a-f]+ (\w+) (\d+)\n", process.stdout.readline())
            contents = process.stdout.read(int(header[2]) + 1)[:-1] if header else None
            yield contents if header and header[1] == b"blob" else None
