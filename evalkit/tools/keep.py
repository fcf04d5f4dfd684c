"""Turn the probes that an edit moved into cases."""

from pathlib import Path
from typing import Literal

from evalkit._util.errors import InputError
from evalkit.core.case import MODEL_WRITTEN, Expect, WrittenCase
from evalkit.core.notes import Moved
from evalkit.project.suites.drafts import write_cases
from evalkit.workflows.opening import open_project
from evalkit.workflows.publish import default_out, read_runs

_HEADING = (
    "Model-written queries that an edit moved. Each expects the skill that a model picked: check that it is right."
)


def keep_probes(
    path: str, profile: str | None, source: Path | None, side: Literal["old", "new"] | None
) -> tuple[Path | None, list[WrittenCase]]:
    """By default a loss expects the skill that it had, and an edit's effect the one that it has now."""
    runs = [run for run in read_runs(source or default_out(path)) if profile in (None, run.profile)]
    moves = [note for run in runs for note in run.findings.notes if isinstance(note, Moved)]
    if not moves:
        raise InputError("the latest check moved no probe, so there is none to keep.")
    project = open_project(path, runs[0].profile)
    asked, cases = {case.query for case in project.cases}, []
    for move in moves:
        skill = move.source if side == "old" or (side is None and move.fails) else move.to
        if skill and skill not in project.library:
            raise InputError(f"the project has no skill called {skill!r} for these queries to expect. Check again.")
        for query in (query for query in move.queries if query not in asked):
            asked.add(query)
            expect = Expect(skills=[skill] if skill else [])
            cases.append(WrittenCase(query=query, expect=expect, tags=[MODEL_WRITTEN, "probe"]))
    return write_cases(project.root / project.suite_folder / "probes.yaml", _HEADING, cases) if cases else None, cases
