"""Evaluate for pytest, and hand each item its verdict as soon as it is certain."""

import asyncio
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from evalkit._util.errors import EvalkitError
from evalkit._util.files import write_text
from evalkit._util.text import one_line
from evalkit.core.results import Result
from evalkit.replay.runner import Watch
from evalkit.report import story
from evalkit.report.build import case_row
from evalkit.report.report import CaseRow, RegressionRow
from evalkit.report.terminal import summary
from evalkit.workflows.evaluate import evaluate
from evalkit.workflows.opening import Project
from evalkit.workflows.options import Options
from evalkit.workflows.publish import cleared_outputs, publish


class Verdict(NamedTuple):
    outcome: Literal["pass", "fail", "xfail", "skip"]
    text: str = ""


class Ending(NamedTuple):
    failed: bool
    summary: str
    reason: str = ""


_PASS = Verdict("pass")
_LULL = 0.02
"""Seconds with no new verdict, after which the evaluation counts as waiting on its model."""


def _verdict(case: CaseRow, found: RegressionRow | None = None) -> Verdict:
    match case.gate:
        case "fail" | "error":
            return Verdict("fail", "\n".join(story.failure(case, found)))
        case "excused":
            return Verdict("xfail", "; ".join(filter(None, [case.cause, case.why])))
        case "skipped":
            return Verdict("skip", case.why or "")
    return _PASS


class Background:
    """The evaluation, on a thread of its own."""

    def __init__(self, project: Project, options: Options) -> None:
        self.verdicts: dict[str, Verdict] = {}
        self._project, self._options = project, replace(options, watch=Watch(result=self._early))
        self._changed = threading.Condition()
        self._done = False
        self._last_verdict_at = 0.0
        self._has_failure = False
        self._ending: Ending | None = None
        self._error: BaseException | None = None
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(evaluate(project, self._options))
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def verdict(self, key: str) -> Verdict:
        with self._changed:
            while not self._done and (key not in self.verdicts or self._holds_items_back):
                self._changed.wait(_LULL)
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

    @property
    def _holds_items_back(self) -> bool:
        """Two busy threads are slower together than in turn. A failure waits for nothing, so that `-x` saves calls."""
        return not self._has_failure and time.monotonic() - self._last_verdict_at < _LULL

    def _early(self, result: Result) -> None:
        """Under the gate, what a case means is known only at the end, unless it errored."""
        if not self._options.gate or result.outcome.error:
            with self._changed:
                self.verdicts[result.case.id] = verdict = _verdict(case_row(result, gated=False))
                self._last_verdict_at = time.monotonic()
                self._has_failure |= verdict.outcome == "fail"
                if self._has_failure:
                    self._changed.notify()

    def _work(self) -> None:
        try:
            outputs = cleared_outputs(self._project.root, self._options.out)
            run = self._loop.run_until_complete(self._task)
            [report] = publish([run], outputs)
            regressions = {found.case: found for found in report.regressions}
            for case in report.cases:
                if case.id not in self.verdicts:
                    self.verdicts[case.id] = _verdict(case, regressions.get(case.id))
            self.verdicts |= dict.fromkeys(run.left_out, Verdict("skip", "not in the host's sample; set all_cases"))
            told = f"{summary(report)}\nReport: {outputs.out}/report.html"
            if run.exit_code:
                told += f"\nNext: {one_line(report.next.command)}   # {one_line(report.next.why)}"
            self._ending = Ending(run.exit_code != 0, told, one_line(report.headline))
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
