"""A word-level diff with some sentences marked."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal

Change = Literal["same", "removed", "added"]
Piece = tuple[Change, str, bool]
"""What happened to some text, the text, and whether it is part of a marked sentence."""

# Chinese and Japanese have no spaces, so each of their characters is a word.
_WORD = re.compile(r"(?:[^\W\u3040-\u30ff\u3400-\u9fff]+|\S)\s*|\s+")
_MOST_COMPARISONS = 1_000_000


def word_diff(old: str, new: str, old_sentences: Iterable[str] = (), new_sentences: Iterable[str] = ()) -> list[Piece]:
    before, after = list(_WORD.finditer(old)), list(_WORD.finditer(new))
    old_marked, new_marked = _places(old, old_sentences), _places(new, new_sentences)
    words: list[Piece] = []
    i = j = 0
    for a, b, size in _matches([word[0].strip() for word in before], [word[0].strip() for word in after]):
        words += [("removed", word[0], word.start() in old_marked) for word in before[i:a]]
        words += [("added", word[0], word.start() in new_marked) for word in after[j:b]]
        i, j = a + size, b + size
        for was, now in zip(before[a:i], after[b:j], strict=True):
            # The last word of either text has lost the space that the other's next word needs.
            text = now[0] if now[0][-1].isspace() or j < len(after) else was[0]
            words.append(("same", text, was.start() in old_marked or now.start() in new_marked))
    runs = groupby(words, key=lambda word: (word[0], word[2]))
    return [(change, "".join(word[1] for word in run), marked) for (change, marked), run in runs]


def _places(text: str, sentences: Iterable[str]) -> set[int]:
    found = (re.search(r"\s+".join(map(re.escape, sentence.split())), text) for sentence in sentences)
    return {place for match in found if match for place in range(*match.span())}


def _matches(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int]]:
    """Runs of common words, as (start in old, start in new, length). The last ends where both texts do."""
    head = _common_start(old, new)
    tail = _common_start(old[head:][::-1], new[head:][::-1])
    # Left in, the last full stop can stay with its own sentence when another is added after it.
    tail = max(0, tail - 2)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    yield 0, 0, head
    # difflib is quadratic, so a long rewritten stretch is shown as replaced whole.
    if len(old) * len(new) <= _MOST_COMPARISONS:
        for a, b, size in SequenceMatcher(None, old, new).get_matching_blocks():
            # A lone "the" that two unrelated sentences share would only chop them up.
            if size > 1 or (a + size, b + size) == (len(old), len(new)):
                yield head + a, head + b, size
    yield head + len(old), head + len(new), tail


def _common_start(old: list[str], new: list[str]) -> int:
    shorter = min(len(old), len(new))
    return next((at for at in range(shorter) if old[at] != new[at]), shorter)
