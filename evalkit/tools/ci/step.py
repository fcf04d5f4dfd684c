"""One use of the GitHub Action: its inputs, its event, and its way to run evalkit."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from evalkit._util.digest import digest
from evalkit._util.text import one_line
from evalkit.core.case import safe_id
from evalkit.report.markdown import literal
from evalkit.store.folder import SUMMARY
from evalkit.tools.ci.github import GitHub

_PRIVATE = ("INPUT_", "GITHUB_TOKEN", "GH_TOKEN")
"""Variables that evalkit, and so a project's own router, is not given."""


def suffix(project: str) -> str:
    """What sets a project's reports, workflows and branches apart from those of others in its repository."""
    plain = safe_id(project).strip(".-")
    return "" if project == "." else f"-{plain}" if plain == project else f"-{plain}-{digest(project, length=4)}"


class Step:
    """Every input arrives as a variable, so none is ever parsed as shell."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.environment = environment
        self.project = Path(os.path.normpath(self.input("path"))).as_posix()
        self.folder = Path(self.project)
        self.report = Path(environment["RUNNER_TEMP"], f"evalkit-report{suffix(self.project)}")
        self.repository = environment["GITHUB_REPOSITORY"]
        self.github = GitHub(environment["GITHUB_API_URL"], self.repository, self.input("token"))
        self.repository_url = f"{environment['GITHUB_SERVER_URL']}/{self.repository}"

    def input(self, name: str) -> str:
        return self.environment.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()

    def is_set(self, name: str) -> bool:
        return self.input(name).lower() == "true"

    @cached_property
    def event(self) -> dict[str, Any]:
        event: dict[str, Any] = json.loads(Path(self.environment["GITHUB_EVENT_PATH"]).read_bytes())
        return event

    def measure(self, command: str, *flags: str) -> int:
        """`run` or `check`. Its report becomes the action's output, and its summary the job's."""
        model = ["--model", self.input("model")] if self.input("model") else []
        code = self.evalkit(
            command, "--out", str(self.report), "--junit", str(self.report / "junit.xml"), *model, *flags
        )
        if self.summary:
            self._append("GITHUB_OUTPUT", f"report={self.report}")
            self.tell(self.summary)
        return code

    @property
    def summary(self) -> str:
        file = self.report / SUMMARY
        return file.read_text("utf-8") if file.is_file() else ""

    def evalkit(self, command: str, *flags: str) -> int:
        environment = {name: value for name, value in self.environment.items() if not name.startswith(_PRIVATE)}
        if key := self.input("api-key"):
            environment[self.input("api-key-env")] = key
        # -P, so that no file of a pull request can pass for a module.
        line = [sys.executable, "-P", "-m", "evalkit", command, *flags, "--", self.project]
        done = subprocess.run(line, env=environment, stderr=subprocess.PIPE, encoding="utf-8", errors="replace")
        sys.stderr.write(done.stderr)
        if done.returncode == 2:
            self.tell(f"### ⚠️ evalkit: `{command}` stopped\n\n{literal(done.stderr[-2000:], 2000)}")
        return done.returncode

    def tell(self, markdown: str) -> None:
        where = "" if self.project == "." else f"In {literal(self.project)}:\n\n"
        self._append("GITHUB_STEP_SUMMARY", f"{where}{markdown}\n")

    def warn(self, text: str) -> None:
        print(f"::warning::{one_line(text).replace('%', '%25')}", flush=True)

    def _append(self, variable: str, text: str) -> None:
        with Path(self.environment[variable]).open("a", encoding="utf-8") as stream:
            stream.write(f"{text}\n")
