"""One pytest item for each case. The items only report: one evaluation, beside pytest's loop, does the work."""

import os
from collections import defaultdict
from collections.abc import Generator
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from evalkit._util.errors import EvalkitError, InputError
from evalkit._util.memory import collecting_seldom, skip_the_last_collection
from evalkit._util.text import one_line
from evalkit.core.case import Case
from evalkit.core.run import Invocation
from evalkit.pytest.options import overrides, root_above
from evalkit.pytest.verdicts import Background, Ending, SharedFile, Verdict
from evalkit.workflows.opening import Project
from evalkit.workflows.options import Options, agent_flags
from evalkit.workflows.planning import covered, plan_for
from evalkit.workflows.profiles import gated_projects
from evalkit.workflows.publish import cleared_outputs, default_out


class CaseFailed(Exception):
    """Its message is the whole report."""


class SuiteFile(pytest.File):
    cases: list[Case]

    def collect(self) -> list[CaseItem]:
        return [CaseItem.from_parent(self, name=case.id, case=case) for case in self.cases]


class CaseItem(pytest.Item):
    def __init__(self, *, case: Case, **node: Any) -> None:
        super().__init__(**node)
        self.case = case
        self.extra_keyword_matches.update([case.kind, case.owner, *case.expected, *case.tags])

    def runtest(self) -> None:
        plugin = self.config.pluginmanager.get_plugin("evalkit-session")
        assert isinstance(plugin, SkillsSession)
        verdict = plugin.verdict(self)
        if verdict.outcome == "xfail":
            pytest.xfail(verdict.text)
        if verdict.outcome == "skip":
            pytest.skip(verdict.text)
        if verdict.outcome == "fail":
            raise CaseFailed(f"{one_line(self.case.file)}:{self.case.line}\n{verdict.text}")

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        ours = excinfo.errisinstance((CaseFailed, pytest.xfail.Exception))
        return str(excinfo.value) if ours else super().repr_failure(excinfo)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, max(0, self.case.line - 1), self.case.id


def _has_only_cases(session: pytest.Session) -> bool:
    return all(isinstance(item, CaseItem) for item in session.items)


class SkillsSession:
    def __init__(self, config: pytest.Config, marked: bool) -> None:
        self.config, self.marked = config, marked
        self.source: Background | SharedFile | None = None
        self.ending: Ending | None = None
        self.paths = [
            (config.invocation_params.dir / argument.partition("::")[0]).resolve() for argument in config.args
        ]

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        with collecting_seldom():
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        with collecting_seldom() if _has_only_cases(session) else nullcontext():
            return (yield)

    @cached_property
    def _opened(self) -> tuple[Project, Options]:
        option, root = self.config.getoption, self._root()
        settings = overrides(self.config)
        with gated_projects(root, option("skills_profile"), settings, None, "--skills-profile") as ([project], notes):
            return project, Options(
                gate=project.baseline is not None,
                out=Path(option("skills_out") or default_out(root)),
                cache=not option("skills_no_cache"),
                notes=notes,
                invocation=Invocation(os.path.relpath(root), agent_flags(settings), out=option("skills_out") or ""),
            )

    @property
    def project(self) -> Project:
        return self._opened[0]

    @property
    def options(self) -> Options:
        return self._opened[1]

    @cached_property
    def files(self) -> dict[Path, list[Case]]:
        grouped = defaultdict(list)
        try:
            for case in covered(self.project, self.options):
                grouped[case.file].append(case)
            plan_for(self.project, self.options)
        except InputError as error:
            # Without the marker, the file that was named may be another plugin's.
            if self.marked or Path(error.file).name in {path.name for path in self.paths}:
                with suppress(InputError, OSError):
                    cleared_outputs(self._root(), self.config.getoption("skills_out"))
                raise pytest.UsageError(f"evalkit: {one_line(str(error))}") from None
            return {}
        return {(self.project.root / file).resolve(): cases for file, cases in grouped.items()}

    def _root(self) -> Path:
        here = self.config.invocation_params.dir
        start = self.paths[0] if self._explicit else here
        if found := root_above(self.config, start):
            return found
        return here if start.is_relative_to(here) else start if start.is_dir() else start.parent

    @property
    def _explicit(self) -> bool:
        return self.config.args_source is pytest.Config.ArgsSource.ARGS

    def _node(self, parent: pytest.Collector, path: Path) -> SuiteFile:
        shown = (
            path.relative_to(self.config.rootpath)
            if path.is_relative_to(self.config.rootpath)
            else Path(self.files[path][0].file)
        )
        node = SuiteFile.from_parent(parent, path=path, nodeid=shown.as_posix())
        node.cases = self.files[path]
        node.add_marker("skills")
        return node

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> SuiteFile | None:
        """Files that were named. pytest's own walk would miss hidden folders and all outside `testpaths`."""
        path = file_path.resolve()
        return self._node(parent, path) if path in self.paths and path in self.files else None

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if self.marked and isinstance(collector, pytest.Session):
            folders = [path for path in self.paths if path.is_dir()]
            report.result += [
                self._node(collector, path)
                for path in self.files
                if not self._explicit or (path not in self.paths and any(map(path.is_relative_to, folders)))
            ]
        return report

    def verdict(self, item: CaseItem) -> Verdict:
        if not self.marked and self.project.router.noisy and not self.project.settings.offline:
            return Verdict("skip", "this router may spend on a model. Add `-m skills` to run it.")
        if self.source is None:
            selected = {each.case.id for each in item.session.items if isinstance(each, CaseItem)}
            # A proxy judges by all of a skill's cases, and they cost nothing.
            needs_all = self.options.gate and not self.project.router.noisy
            options = replace(self.options, select=None if needs_all else selected)
            worker = getattr(self.config, "workerinput", None)
            self.source = (
                SharedFile(self.project, options, worker["testrunuid"]) if worker else Background(self.project, options)
            )
        try:
            return self.source.verdict(item.case.id)
        except (EvalkitError, OSError) as error:
            item.session.shouldstop = "evalkit cannot go on"
            return Verdict("fail", f"evalkit: {one_line(str(error))}")

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if told := getattr(node, "workeroutput", {}).get("evalkit"):
            self.ending = Ending(*told)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.source:
            with suppress(EvalkitError, OSError):
                stopped = session.shouldfail or session.shouldstop or session.exitstatus == pytest.ExitCode.INTERRUPTED
                self.ending = self.source.finish(cancel=bool(stopped))
            if _has_only_cases(session):
                skip_the_last_collection()
        if self.ending and hasattr(self.config, "workeroutput"):
            self.config.workeroutput["evalkit"] = list(self.ending)
        elif self.ending and self.ending.failed and session.exitstatus == pytest.ExitCode.OK:
            # No case failed, but a floor or a limit did. JUnit and the last line would otherwise look green.
            where = ("evalkit", None, "gate")
            report = pytest.TestReport("evalkit::gate", where, {}, "failed", self.ending.reason, "call")
            self.config.hook.pytest_runtest_logreport(report=report)
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.ending:
            terminalreporter.section("evalkit", red=self.ending.failed)
            terminalreporter.line(self.ending.summary)
