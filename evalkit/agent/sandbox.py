"""Run a skill's script under bubblewrap: no network, no home, a clean environment, and limits.

Nothing on the host is writable. The workspace goes in on standard input and comes back on standard output.
"""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from posixpath import dirname, normpath

import msgspec

from evalkit._util.errors import InputError, TrialError
from evalkit.agent.session import Session
from evalkit.core.contract import dependencies_of, permissions_of
from evalkit.core.permissions import WORKSPACE, in_workspace
from evalkit.core.skill import Skill

SECONDS = 30

_DISK_BYTES = 32 * 2**20
_PROJECT = "/project"
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")


class Ended(msgspec.Struct):
    code: int = 0
    output: str = ""
    files: dict[str, str] = {}
    missing: list[str] = []


def _command(*mounts: str) -> list[str]:
    python = [
        f"{prefix}/{part}" for prefix in (sys.base_prefix, sys.prefix) for part in ("bin", "lib", "lib64", "pyvenv.cfg")
    ]
    command = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--clearenv", "--cap-drop", "ALL"]
    command += ["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--remount-ro", "/dev"]
    for folder in ("/tmp", WORKSPACE):
        command += ["--size", str(_DISK_BYTES), "--tmpfs", folder]
    for path in (*_SYSTEM, *python):
        command += ["--ro-bind-try", path, path]
    return [*command, *mounts, "--remount-ro", "/", "--chdir", WORKSPACE, sys.executable, "-I", "-c"]


@cache
def require_sandbox() -> None:
    problem = "bubblewrap is not installed"
    if shutil.which("bwrap"):
        tried = subprocess.run([*_command(), "pass"], capture_output=True, text=True, errors="replace")
        if tried.returncode == 0:
            return
        problem = f"bubblewrap does not work here ({tried.stderr.strip()[:200]})"
    raise InputError(f"scripts run only in a sandbox, and {problem}. Install it (Linux), or drop --run-scripts.")


async def run_sandboxed(
    session: Session, skill: Skill, interpreter: list[str], path: str, args: list[str], files: dict[str, str]
) -> Ended:
    credentials = _credentials(session, skill)

    def mounted(name: str) -> str:
        """The project's layout is kept, so that a script finds shared ones by their relative paths."""
        return normpath(f"/{dirname(skill.file)}/{name}".replace("//", "/"))

    job = {
        "argv": [*interpreter, _PROJECT + mounted(path), *args],
        "files": files,
        "environment": credentials,
        "needs": [*interpreter, *(name for name in dependencies_of(skill) if name not in session.library)],
        "seconds": SECONDS,
    }
    with tempfile.TemporaryDirectory(prefix="evalkit-skill-") as scratch:
        _lay_out(Path(scratch), {mounted(name): text for name, text in (skill.resources or {}).items()})
        ended = await _drive(_command("--ro-bind", scratch, _PROJECT), job)
    if ended.missing:
        raise TrialError(
            f"{skill.name} needs {', '.join(ended.missing)}, which the sandbox lacks. Install it beside evalkit."
        )
    real = [value for name, value in credentials.items() if name in session.settings.credentials]

    def masked(text: str) -> str:
        return re.sub("|".join(map(re.escape, real)), "[credential]", text) if real else text

    kept = {masked(name): masked(text) for name, text in ended.files.items() if in_workspace(name) == name}
    return Ended(ended.code, masked(ended.output), kept)


def _lay_out(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        file = folder / name.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
        file.chmod(0o755)


def _credentials(session: Session, skill: Skill) -> dict[str, str]:
    granted = filter(None, (permissions_of(skill), session.given.grant))
    values = {}
    for name in (name for permissions in granted for name in permissions.credentials):
        variable = session.settings.credentials.get(name)
        values[name] = os.environ.get(variable, "") if variable else f"dummy-{name}"
        if not values[name]:
            raise InputError(f"`credentials` maps {name} to the variable {variable}, which is not set. Set it.")
    return values


@cache
def _driver() -> str:
    return Path(__file__).with_name("sandbox_driver.py").read_text(encoding="utf-8")


async def _drive(command: list[str], job: dict[str, object]) -> Ended:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *command, _driver(), stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env={"PATH": os.environ["PATH"]}
    )
    assert process.stdin and process.stdout
    try:
        async with asyncio.timeout(SECONDS + 10):
            process.stdin.write(msgspec.json.encode(job))
            process.stdin.close()
            await process.stdout.readexactly(4 * _DISK_BYTES)
    except asyncio.IncompleteReadError as whole:
        try:
            return msgspec.json.decode(whole.partial, type=Ended)
        except msgspec.DecodeError, UnicodeDecodeError:
            pass
    except TimeoutError:
        pass
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()
    raise TrialError("the sandbox ended without a result. Check the script for runaway output or processes.")
