"""What CI systems read: JUnit XML, and GitHub's annotations."""

from collections.abc import Iterator, Sequence
from posixpath import join, normpath
from xml.etree import ElementTree

from evalkit._util.text import one_line
from evalkit.report import story
from evalkit.report.causes import losses
from evalkit.report.report import MoveRow, Report

_TAGS = {"fail": "failure", "error": "error", "excused": "skipped", "skipped": "skipped", "unmeasured": "error"}


def junit(reports: Sequence[Report]) -> bytes:
    """A suite for each profile."""
    suites = ElementTree.Element("testsuites")
    suites.extend(map(_suite, reports))
    encoded: bytes = ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)
    return encoded


def _suite(result: Report) -> ElementTree.Element:
    regressions = {found.case: found for found in result.regressions}
    suite = ElementTree.Element("testsuite", name=f"evalkit.{result.profile}", time=str(result.seconds))
    for case in result.cases:
        test = ElementTree.SubElement(
            suite, "testcase", classname=one_line(case.file), name=case.id, line=str(case.line)
        )
        if tag := _TAGS.get(case.gate):
            found = regressions.get(case.id)
            message = case.error or (found.evidence if found else "; ".join(filter(None, [case.cause, case.why])))
            ElementTree.SubElement(test, tag, message=one_line(message)).text = "\n".join(story.failure(case, found))
    for index, move in enumerate(_losses(result)):
        test = ElementTree.SubElement(suite, "testcase", classname="evalkit", name=f"probes-{index + 1}")
        ElementTree.SubElement(test, "failure", message=one_line(story.move(move))).text = _told(move)
    for index, notice in enumerate(result.notices):
        if tag := _TAGS.get(notice.level):
            test = ElementTree.SubElement(suite, "testcase", classname="evalkit", name=f"gate-{index + 1}")
            ElementTree.SubElement(test, tag, message=one_line(notice.text))
    suite.set("tests", str(len(suite)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    return suite


def annotations(result: Report, folder: str) -> Iterator[str]:
    """One for each loss, on the blamed line or else the case's. `folder` is the project's within the repository."""
    for level, found in (("error", result.regressions), ("notice", result.advice)):
        for group in losses(found):
            first = group[0]
            message = "\n".join(
                map(
                    one_line,
                    [f'"{first.query[:200]}" {first.evidence}', *story.remarks(group), *story.explanation(first)],
                )
            )
            for file, line in [(b.file, b.line) for b in first.blame if b.line] or [(first.file, first.line)]:
                yield annotation(level, story.loss(group), message, normpath(join(folder, file)), line)
    for move in _losses(result):
        for blame in (blame for blame in move.blame if blame.line):
            yield annotation("error", story.move(move), _told(move), normpath(join(folder, blame.file)), blame.line)


def _losses(result: Report) -> list[MoveRow]:
    return result.probes.losses if result.probes else []


def _told(move: MoveRow) -> str:
    return "\n".join(
        map(one_line, [*(f'"{query[:200]}"' for query in move.queries), *story.grounds(move), *story.explanation(move)])
    )


def annotation(level: str, title: str, message: str, file: str, line: int) -> str:
    def data(text: str) -> str:
        return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")

    def value(text: str) -> str:
        return data(one_line(text)).replace(":", "%3A").replace(",", "%2C")

    return f"::{level} file={value(file)},line={line},title={value(title)}::{data(message)}"
