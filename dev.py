"""Set up a virtual environment in .venv if need be, then run something in it.

python dev.py run [ARGS]     evalkit run, on the example library
python dev.py test [ARGS]    the tests
python dev.py lint           ruff, mypy and the floors of the packages
python dev.py docs           write docs/commands.md from the command line's help
python dev.py COMMAND ...    any other evalkit command
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
HOME = ROOT / ".venv"
PYTHON = HOME / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run(*command):
    if code := subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(code)


def module(*arguments):
    run(PYTHON, "-m", *arguments)


def install(target):
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT) + target.encode()).hexdigest()
    if not (stamp := HOME / f"installed-{wanted[:16]}").exists():
        print("Installing into .venv ...", file=sys.stderr)
        if not PYTHON.exists():
            venv.create(HOME, with_pip=True)
        module("pip", "install", "--quiet", "--disable-pip-version-check", "--editable", target)
        stamp.touch()


def main(command="--help", *arguments):
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("evalkit needs Python 3.11 or newer.")
    if command in ("-h", "--help"):
        return print(__doc__)
    install(".[dev]" if command in ("test", "lint", "docs") else ".")
    if command == "test":
        module("pytest", "-q", "-n", "auto", *arguments)
    elif command == "lint":
        module("ruff", "check", ".")
        module("ruff", "format", "--check", ".")
        module("mypy")
        run(PYTHON.with_name("lint-imports"), "--no-cache", "--no-logo")
    elif command == "docs":
        run(PYTHON, "tests/support/reference.py")
    else:
        module("evalkit", command, *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
