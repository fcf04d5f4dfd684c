"""The reports that go into a run's folder."""

from pathlib import Path

from evalkit._util.files import refuse_foreign, write_text
from evalkit.core.results import Run
from evalkit.report.document import Document, document
from evalkit.report.markdown import markdown
from evalkit.store.runs import REPORT_MARKS


def write_reports(run: Run, folder: Path | None) -> Document:
    from evalkit.report.html import render

    result = document(run)
    if folder:
        refuse_foreign(folder, REPORT_MARKS)
        write_text(folder / "report.html", render(run, result))
        write_text(folder / "summary.md", markdown(result))
    return result
