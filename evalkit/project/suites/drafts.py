"""Write drafted cases into a suite file for review."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import yaml

from evalkit._util.files import write_text
from evalkit.core.case import WrittenCase


def write_drafts(wanted: Path, heading: str, cases: Sequence[WrittenCase]) -> Path:
    review = "Check each case, then remove its `unreviewed` line. Until then it is skipped."
    drafts = [msgspec.structs.replace(case, unreviewed=True) for case in cases]
    return write_cases(wanted, f"{heading}\n# {review}", drafts)


def write_cases(wanted: Path, heading: str, cases: Sequence[WrittenCase]) -> Path:
    body = yaml.safe_dump({"cases": msgspec.to_builtins(cases)}, allow_unicode=True, sort_keys=False, width=120)
    return write_new(wanted, f"# {heading}\n{body}")


def write_new(wanted: Path, text: str) -> Path:
    """Write to `wanted`, or to the first free name after it, so that nothing is ever overwritten."""
    path, number = wanted, 1
    while path.exists() or path.is_symlink():
        path = wanted.with_stem(f"{wanted.stem}-{(number := number + 1)}")
    write_text(path, text)
    return path
