"""Evaluate for pytest, and hand each item its verdict as soon as it is certain."""

import asyncio
import tempfile
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from evalkit._util.errors import EvalkitError
from evalkit._util.files import write_text
from evalkit._util.text import one_line
from evalkit.core.results import Result
from evalkit.project.load import Project
from evalkit.replay.runner import Watch
from evalkit.report import story
from evalkit.report.document import Document, case_row
from evalkit.report.files import write_reports
from evalkit.report.terminal import summary
from evalkit.scoring.compare import broken_scores, counterpart
from evalkit.workflows.evaluate import Options, evaluate


class Verdict(NamedTuple):
    outcome: Literal["pass", "fail", "xfail", "skip"]
    text: str = ""


class Ending(NamedTuple):
    failed: bool
    summary: str
    reason: str = ""


_PASS = Verdict("pass")


def _verdict(case: Document, found: Document | None, excuse: str) -> Verdict:
    if found or case["error"] or (case["status"] == "failed" and not excuse):
        return Verdict("fail", "\n".join(story.failure(case, found)))
    if case["status"] == "failed":
        return Verdict("xfail", f"{case['cause']}; {excuse}")
    if case["path"] is None and case["completion"] is None:
        return Verdict("skip", "this profile can make none of the case's checks")
    return _PASS


class Background:
    """The evaluation, on a thread of its own."""

    def __init__(self, project: Project, options: Options) -> None:
        self.verdicts: dict[str, Verdict] = {}
        self._project, self._options = project, replace(options, watch=Watch(result=self._early))
        self._changed = threading.Condition()
        self._done = False
        self._ending: Ending | None = None
        self._error: BaseException | None = None
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(evaluate(project, self._options))
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def verdict(self, key: str) -> Verdict:
        with self._changed:
            self._changed.wait_for(lambda: key in self.verdicts or self._done)
        if key not in self.verdicts and self._error:
            raise self._error
        return self.verdicts[key]

    def finish(self, cancel: bool = False) -> Ending | None:
        if cancel:
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join()
        if isinstance(self._error, asyncio.CancelledError):
            return Ending(False, "Stopped early, so no report was written. Replies so far are cached.")
        return Ending(True, f"evalkit: {self._error}", str(self._error)) if self._error else self._ending

    def _early(self, result: Result) -> None:
        """Only a failure that the baseline does not have must wait for the gate."""
        before, excuse = self._project.baseline, ""
        if before and result.outcome.status == "failed":
            earlier = counterpart(before, result)
            if not earlier or broken_scores(earlier.outcome, result.outcome):
                return
            excuse = "it fails in the baseline too"
        with self._changed:
            self.verdicts[result.case.id] = _verdict(case_row(result, None), None, excuse)
            self._changed.notify()

    def _work(self) -> None:
        try:
            run = self._loop.run_until_complete(self._task)
            result = write_reports(run, self._options.out)
            regressions = {found["case"]: found for found in result["regressions"]}
            excuses = {found["case"]: "advice from a proxy router" for found in result["advice"]}
            excuses |= {key: f"unstable: {evidence}" for key, evidence in result["unstable"].items()}
            for case in result["cases"]:
                if (key := case["id"]) not in self.verdicts:
                    self.verdicts[key] = _verdict(case, regressions.get(key), excuses.get(key, ""))
            self.verdicts |= dict.fromkeys(run.left_out, Verdict("skip", "not in the host's sample; set all_cases"))
            told = f"{summary(result)}\nReport: {self._options.out}/report.html"
            self._ending = Ending(run.exit_code != 0, told, one_line(result["headline"]))
        except BaseException as error:
            self._error = error
        finally:
            self._loop.close()
            with self._changed:
                self._done = True
                self._changed.notify()


class _Shared(msgspec.Struct):
    verdicts: dict[str, Verdict]
    ending: Ending | None


class SharedFile:
    """Under xdist each worker holds the whole selection, so the first to need it evaluates for all."""

    def __init__(self, project: Project, options: Options, session: str) -> None:
        from filelock import FileLock

        file = Path(tempfile.gettempdir(), f"evalkit-{session}", "verdicts.json")
        file.parent.mkdir(mode=0o700, exist_ok=True)
        with FileLock(file.with_suffix(".lock")):
            if not file.exists():
                background = Background(project, options)
                ending = background.finish()
                write_text(file, msgspec.json.encode(_Shared(background.verdicts, ending)).decode())
        self._shared = msgspec.json.decode(file.read_bytes(), type=_Shared)

    def verdict(self, key: str) -> Verdict:
        if key not in self._shared.verdicts:
            raise EvalkitError(self._shared.ending.summary.removeprefix("evalkit: ") if self._shared.ending else key)
        return self._shared.verdicts[key]

    def finish(self, cancel: bool = False) -> Ending | None:
        return self._shared.ending
