"""A host as it is installed here: its executable, its version, and the little environment that it gets."""

import os
import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from evalkit._util.errors import InputError
from evalkit.config.settings import Settings
from evalkit.routers.registry import name_of

# The command, and its npm package.
_PROGRAMS = {
    "codex": ("codex", "@openai/codex"),
    "opencode": ("opencode", "opencode-ai"),
    "claude-code": ("claude", "@anthropic-ai/claude-code"),
}
# What a program needs to start and to reach a server. XDG folders default to the home, so they are left out.
_INHERITED = re.compile(
    r"PATH|PATHEXT|LANG|SYSTEMROOT|COMSPEC|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS", re.IGNORECASE
)


class Program(NamedTuple):
    path: str
    version: str


def installed(settings: Settings) -> Program:
    command, package = _PROGRAMS[name_of(settings)]
    wanted = settings.hosts.executable or command
    if not (path := shutil.which(os.path.expanduser(wanted))):  # noqa: PTH111 (Path would drop a leading ./)
        raise InputError(
            f"the {name_of(settings)} router cannot find {wanted!r}. Install it with `npm install -g {package}`, "
            "or set `executable` under [hosts] in evalkit.toml."
        )
    path = str(Path(path).absolute())
    return Program(path, _version(path, Path(path).stat().st_mtime_ns))


def clean_environment(home: Path, scratch: Path) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
    kept |= dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), str(home))
    return kept | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch))


@cache
def _version(path: str, _modified: int) -> str:
    with tempfile.TemporaryDirectory(prefix="evalkit-host-", ignore_cleanup_errors=True) as home:
        environment = clean_environment(Path(home), Path(home))
        try:
            done = subprocess.run(
                [path, "--version"], cwd=home, env=environment, input=b"", capture_output=True, timeout=60
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise InputError(f"cannot run {path} ({error}). Install it again.") from None
    if not done.returncode and (found := re.search(r"\d+\.\d+[\w.+-]*", done.stdout.decode(errors="replace"))):
        return found[0]
    said = " ".join((done.stderr or done.stdout).decode(errors="replace").split())[-200:]
    raise InputError(
        f"`{path} --version` gave no version ({said or 'it said nothing'}). It must run with an empty home, so set "
        "`executable` under [hosts] to the program itself, not to a version manager's shim."
    )
