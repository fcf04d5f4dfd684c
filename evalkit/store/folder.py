"""A run's folder. It may be any folder of the user's, so evalkit touches only files that it can tell are its own."""

import re
from pathlib import Path

from evalkit._util.digest import digest
from evalkit._util.errors import InputError
from evalkit._util.files import make_ignored_folder, write_text

DEFAULT_OUT = "reports/latest"
RUN, TRACES, PAGE, SUMMARY = "run.json", "traces.jsonl", "report.html", "summary.md"
TABLES = ("cases.csv", "skills.csv")

_STARTS = {
    RUN: rb'\{"format":\d+,"id":"[0-9a-f]{16}","profile":',
    TRACES: rb'\{"format":\d+,"run":"[0-9a-f]{16}"\}\n',
    PAGE: rb'<!doctype html>\s<html lang="en">\s<head>\s<meta [^>]*>\s<meta name="generator" content="evalkit">',
    "cases.csv": rb"\xef\xbb\xbfid,query,kind,status,cause,detail,error,.*,(fingerprint|why)\r\n",
    "skills.csv": rb"\xef\xbb\xbfskill,cases,passed,failed,errored,.*,output_compliance_high\r\n",
}
_JUNIT_START = rb"<\?xml[^>]*>\s<testsuites><testsuite name=\"evalkit\."
_SEAL = "<!-- evalkit wrote this file: {} -->\n"


def claim(folder: Path, *names: str) -> None:
    """Make the folder, and raise if any of these files in it is the user's."""
    for name in names:
        if (folder / name).exists() and not _is_ours(folder, name):
            raise InputError("was not written by evalkit. Move it, or give another --out.", str(folder / name))
    # Any other folder may come to hold what must be committed, as `reports` does.
    own_files = (".gitignore", ".lock", ".*.tmp", "junit.xml", SUMMARY, *_STARTS)
    make_ignored_folder(folder, ["*"] if folder.match(DEFAULT_OUT) else [f"/{name}" for name in own_files])


def write_summary(folder: Path, text: str) -> None:
    """People paste summaries into their own files, and add to them, so a hash at the end says that nobody has."""
    text = text.rstrip("\n") + "\n\n"
    write_text(folder / SUMMARY, text + _SEAL.format(digest(text, length=8)))


def withdraw_reports(folder: Path, junit: Path | None = None) -> None:
    """Remove the last run's reports, so that none passes for the verdict of a command that ends without one."""
    for name in (SUMMARY, PAGE, *TABLES):
        if (folder / name).is_file() and _is_ours(folder, name):
            (folder / name).unlink()
    if junit and _starts_with(junit, _JUNIT_START):
        junit.unlink()


def _is_ours(folder: Path, name: str) -> bool:
    path = folder / name
    if not path.is_file():
        return False
    if not path.stat().st_size:
        return True
    if name == SUMMARY:
        return _is_sealed(path) or _is_summary_of_format_1(folder)
    # A damaged file is replaced if its partner shows whose it is.
    return any(
        _starts_with(folder / each, _STARTS[each]) for each in ((RUN, TRACES) if name in (RUN, TRACES) else [name])
    )


def _is_sealed(path: Path) -> bool:
    text = path.read_text(encoding="utf-8", errors="replace")
    body = text[: -len(_SEAL.format("12345678"))]
    return text == body + _SEAL.format(digest(body, length=8))


def _is_summary_of_format_1(folder: Path) -> bool:
    """It has no seal, but a run of that format lies beside it."""
    heading = rb"### \S+ evalkit: (no regression|measured|failed|not measured)\n\n`"
    return _starts_with(folder / RUN, rb'\{"format":1,"id":"[0-9a-f]{16}"') and _starts_with(folder / SUMMARY, heading)


def _starts_with(path: Path, pattern: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return bool(re.match(pattern, stream.read(2000)))
