"""A Markdown body as lines that know their section and whether they are code."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_FENCE = re.compile(r"[ \t>]*+(`{3,}+|~{3,}+)(?!.*`)(.*)")


class Line(NamedTuple):
    number: int
    text: str
    heading: str
    code: bool


def lines_of(body: str, first: int) -> Iterator[Line]:
    """Empty lines and the fences themselves are left out."""
    fence = heading = ""
    for number, text in enumerate(body.split("\n"), first):
        if ("```" in text or "~~~" in text) and (match := _FENCE.match(text)):
            closes = match[1].startswith(fence) and not match[2].strip()
            fence = match[1] if not fence else "" if closes else fence
        elif text:
            heading = text if text[0] == "#" and not fence else heading
            yield Line(number, text, heading, bool(fence))
