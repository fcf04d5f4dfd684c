"""What CI systems read: JUnit XML, and GitHub's annotations."""

from collections.abc import Iterator
from posixpath import join, normpath
from xml.etree import ElementTree

from evalkit._util.text import one_line
from evalkit.report import story
from evalkit.report.document import Document


def junit(result: Document) -> bytes:
    """Under the gate only regressions are failures. A failure that it lets pass is shown as skipped."""
    regressions = {found["case"]: found for found in result["regressions"]}
    suite = ElementTree.Element("testsuite", name=f"evalkit.{result['profile']}", time=str(result["seconds"]))
    for case in result["cases"]:
        found = regressions.get(case["id"])
        test = ElementTree.SubElement(
            suite, "testcase", classname=one_line(case["file"]), name=case["id"], line=str(case["line"])
        )
        if found or case["status"] != "passed":
            tag = "error" if case["error"] else "failure" if found or not result["gated"] else "skipped"
            message = case["error"] or (
                found["evidence"] if found else f"{case['change'] or 'failed'}: {case['cause']}"
            )
            ElementTree.SubElement(test, tag, message=one_line(message)).text = "\n".join(story.failure(case, found))
    for index, notice in enumerate(result["notices"]):
        if tag := {"fail": "failure", "unmeasured": "error"}.get(notice["level"], ""):
            test = ElementTree.SubElement(suite, "testcase", classname="evalkit", name=f"gate-{index + 1}")
            ElementTree.SubElement(test, tag, message=one_line(notice["text"]))
    suite.set("tests", str(len(suite)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    suites = ElementTree.Element("testsuites")
    suites.append(suite)
    encoded: bytes = ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)
    return encoded


def annotations(result: Document, folder: str) -> Iterator[str]:
    """One for each loss, on the blamed line or else the case's. `folder` is the project's within the repository."""
    for level, key in (("error", "regressions"), ("notice", "advice")):
        for group in story.grouped(result[key]):
            first = group[0]
            message = "\n".join(
                map(one_line, [f'"{first["query"][:200]}" {first["evidence"]}', *story.explanation(first)])
            )
            for spot in [blame for blame in first["blame"] if blame["line"]] or [first]:
                yield annotation(level, story.loss(group), message, normpath(join(folder, spot["file"])), spot["line"])


def annotation(level: str, title: str, message: str, file: str, line: int) -> str:
    def data(text: str) -> str:
        return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")

    def value(text: str) -> str:
        return data(one_line(text)).replace(":", "%3A").replace(",", "%2C")

    return f"::{level} file={value(file)},line={line},title={value(title)}::{data(message)}"
