"""Find the line of a blamed sentence in its file."""

import re
from contextlib import suppress
from functools import cache, partial

from evalkit._util.errors import InputError
from evalkit._util.located import read_text
from evalkit.core.results import Blame, Findings
from evalkit.project.tree import Tree


def locate_blame(tree: Tree, findings: Findings) -> None:
    text_of = cache(partial(_text, tree))
    for found in (*findings.regressions, *findings.advice):
        for blame in found.blame:
            if blame.change != "deleted":
                blame.line = _line(blame, text_of(blame.file))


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
