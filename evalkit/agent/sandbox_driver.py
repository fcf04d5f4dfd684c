"""The program that runs inside the sandbox. It may use only the standard library."""

import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata, util
from pathlib import Path
from typing import Any

_OUTPUT_BYTES = 2**20
_LIMITS = {
    resource.RLIMIT_DATA: 2**30,
    resource.RLIMIT_FSIZE: 2**24,
    resource.RLIMIT_NPROC: 256,
    resource.RLIMIT_CORE: 0,
}


def _present(requirement: str, search: str) -> bool:
    name = re.split(r"[\s<>=!~\[;]", requirement, maxsplit=1)[0]
    found = shutil.which(name, path=search) or (name.isidentifier() and util.find_spec(name))
    return bool(found or (name and any(metadata.distributions(name=name))))


def _limit() -> None:
    for kind, most in _LIMITS.items():
        resource.setrlimit(kind, (most, most))


def _run(job: dict[str, Any]) -> dict[str, Any]:
    search = f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin"
    if missing := [name for name in job["needs"] if not _present(name, search)]:
        return {"missing": missing}
    for name, text in job["files"].items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())
    environment = job["environment"] | {"PATH": search, "HOME": "/tmp", "LANG": "C.UTF-8", "WORKSPACE": str(Path.cwd())}
    with tempfile.TemporaryFile() as log:
        try:
            code = subprocess.run(
                job["argv"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=environment,
                timeout=job["seconds"],
                preexec_fn=_limit,
            ).returncode
        except (subprocess.TimeoutExpired, OSError, ValueError) as error:
            code = 124 if isinstance(error, subprocess.TimeoutExpired) else 126
            log.write(f"\n{error}".encode())
        log.seek(0)
        output = log.read(_OUTPUT_BYTES).decode(errors="replace")
    paths = [Path(folder, name) for folder, _, names in os.walk(".") for name in names]
    files = {str(p): p.read_bytes().decode(errors="replace") for p in paths if p.is_file() and not p.is_symlink()}
    return {"code": code, "output": output, "files": files}


if __name__ == "__main__":
    json.dump(_run(json.load(sys.stdin.buffer)), sys.stdout)
