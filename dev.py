"""Set up a virtual environment in .venv if need be, then run something in it.

python dev.py run [ARGS]     evalkit run, on the example library
python dev.py test [ARGS]    the tests
python dev.py newest [ARGS]  on the newest Python, with no extra: the tests of what differs there, or others
python dev.py lint           ruff, mypy and the floors of the packages
python dev.py frameworks     install the agent frameworks that the docs' recipes are tested on
python dev.py docs           write docs/commands.md from the command line's help
python dev.py COMMAND ...    any other evalkit command
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
HOME = ROOT / ".venv"
FRAMEWORKS = HOME / "frameworks"
IN_A_HOME = "Scripts/python.exe" if os.name == "nt" else "bin/python"
PYTHON = HOME / IN_A_HOME
NEWEST = "3.15"
# Most of what is installed is never imported, so Python compiles each file on its first use.
PIP_INSTALL = ("pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def run(*command):
    if code := subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(code)


def module(*arguments):
    run(PYTHON, "-m", *arguments)


def interpreter():
    """The Python of .python-version, on which every extra installs, or else this one."""
    version = (ROOT / ".python-version").read_text().strip()
    if found := shutil.which(f"python{version}"):
        return found
    if sys.version_info < tuple(map(int, version.split("."))):
        sys.exit(f"evalkit needs Python {version} or newer.")
    return sys.executable


def install(target, home=HOME, python=None):
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT) + target.encode()).hexdigest()
    if not (stamp := home / f"installed-{wanted[:16]}").exists():
        print(f"Installing into {home.relative_to(ROOT)} ...", file=sys.stderr)
        if not (home / IN_A_HOME).exists():
            run(python or interpreter(), "-m", "venv", home)
        run(home / IN_A_HOME, "-m", *PIP_INSTALL, "--editable", target)
        stamp.touch()


def install_frameworks():
    """Into a folder of their own: they bring a pytest plugin and versions that the other tests must not meet."""
    pins = ROOT / "tests/frameworks.txt"
    wanted = hashlib.sha256(pins.read_bytes()).hexdigest()
    if not (stamp := FRAMEWORKS / f"installed-{wanted[:16]}").exists():
        shutil.rmtree(FRAMEWORKS, ignore_errors=True)
        module(*PIP_INSTALL, "--no-warn-conflicts", "--target", FRAMEWORKS, "--requirement", pins)
        stamp.touch()


def test_on_the_newest(arguments):
    python = shutil.which(f"python{NEWEST}") or sys.exit(f"python{NEWEST} is not on PATH.")
    install(".", home := HOME / NEWEST, python)
    run(home / IN_A_HOME, "-m", "pytest", "-q", *(arguments or ["tests/models/test_sdk.py"]))


def main(command="--help", *arguments):
    if command in ("-h", "--help"):
        return print(__doc__)
    if command == "newest":
        return test_on_the_newest(arguments)
    install(".[dev]" if command in ("test", "lint", "docs", "frameworks") else ".")
    if command == "test":
        module("pytest", "-q", "-n", "auto", "--dist", "worksteal", "-m", "not slow", *arguments)
    elif command == "lint":
        module("ruff", "check", ".")
        module("ruff", "format", "--check", ".")
        module("mypy")
        run(PYTHON.with_name("lint-imports"), "--no-cache", "--no-logo")
    elif command == "frameworks":
        install_frameworks()
    elif command == "docs":
        run(PYTHON, "tests/support/reference.py")
    else:
        module("evalkit", command, *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
