"""Write drafted cases into a suite file for review."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import yaml

from evalkit._util.files import write_text
from evalkit.core.case import WrittenCase


def write_drafts(wanted: Path, heading: str, cases: Sequence[WrittenCase]) -> Path:
    """Write to `wanted`, or to the first free name after it, so that nothing is ever overwritten."""
    path, number = wanted, 1
    while path.exists() or path.is_symlink():
        path = wanted.with_stem(f"{wanted.stem}-{(number := number + 1)}")
    rows = [msgspec.to_builtins(msgspec.structs.replace(case, unreviewed=True)) for case in cases]
    review = "Check each case, then remove its `unreviewed` line. Until then it is skipped."
    body = yaml.safe_dump({"cases": rows}, allow_unicode=True, sort_keys=False, width=120)
    write_text(path, f"# {heading}\n# {review}\n{body}")
    return path
