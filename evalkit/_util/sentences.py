"""Split text into sentences, Chinese and Japanese ones too."""

import re
from itertools import pairwise

_END = re.compile(
    r"""(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bcf)[.!?]+["'’”)\]]*\s+"""
    r"""|[。！？；]+[”’」』）]*\s*"""
    # A line break ends a sentence only before a blank line, a list item or a heading: others are wrapping.
    r"""|\n\s*\n|\n(?=[ \t]*(?:[-*#|]|\d+[.)]))"""
)


def sentences(text: str) -> list[str]:
    """Pieces that join back into `text`. Each keeps the blanks that follow it."""
    ends = [0, *(match.end() for match in _END.finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(ends) if start < end]


def squeezed(text: str) -> str:
    return " ".join(text.split())
