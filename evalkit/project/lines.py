"""Find the line of a blamed sentence in its file."""

import dataclasses
import re
from contextlib import suppress
from functools import cache, partial

from msgspec.structs import replace

from evalkit._util.errors import InputError
from evalkit._util.files import read_text
from evalkit.core.findings import Blame, Findings
from evalkit.core.notes import Moved
from evalkit.project.tree import Tree


def with_lines(findings: Findings, tree: Tree) -> Findings:
    """The same findings, with the line of each blame filled in."""
    text_of = cache(partial(_text, tree))

    def located(blame: Blame) -> Blame:
        return blame if blame.change == "deleted" else replace(blame, line=_line(blame, text_of(blame.file)))

    blamed = (found for found in (*findings.regressions, *findings.advice) if found.blame)
    notes = [replace(n, blame=tuple(map(located, n.blame))) if isinstance(n, Moved) else n for n in findings.notes]
    findings = dataclasses.replace(findings, notes=tuple(notes))
    return findings.stating(*(found.edited(blame=tuple(map(located, found.blame))) for found in blamed))


def _text(tree: Tree, file: str) -> str:
    with suppress(InputError):
        return read_text(tree.path(file), file)
    return ""


def _line(blame: Blame, text: str) -> int:
    """Where the sentence starts, however it is wrapped or quoted. One that is gone gets the line of its key."""
    key = "description" if blame.field in ("", "body") else re.escape(blame.field).replace("_", "[_-]")
    start = re.search(rf"^{key}\s*:", text, re.MULTILINE)
    words = re.findall(r"\w+", blame.text)[:12] if blame.action != "removed" else []
    pattern = re.compile(r"\W+".join(words))
    found = (words and pattern.search(text, start.start() if start else 0)) or start
    return text.count("\n", 0, found.start()) + 1 if found else 1
