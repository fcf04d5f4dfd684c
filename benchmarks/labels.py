"""Compare the cases read from real libraries with labels extracted independently.

    python benchmarks/labels.py DATA

DATA holds libraries/NAME/ and labels/NAME.jsonl, whose rows have `query`, `expect`, `forbid` and `source`.
"""

import json
import sys
from collections import Counter
from pathlib import Path

from evalkit.workflows.opening import open_project


def compare(data: Path, name: str) -> tuple[int, list[str], Counter[str]]:
    """The number of labels, each difference, and a count of what was read besides."""
    project = open_project(data / "libraries" / name)
    ours: dict[str, list[tuple[list[str], list[str]]]] = {}
    for case in project.cases:
        ours.setdefault((case.query or "").strip(), []).append((case.expected, case.expect.forbid))
    lines = (data / "labels" / f"{name}.jsonl").read_text(encoding="utf-8").split("\n")
    labels = [json.loads(line) for line in lines if line]
    differences = [
        f"{row['source']}: {row['query'][:50]!r}: labelled {row['expect'], row['forbid']}, read {read}"
        for row in labels
        if (row["expect"], row["forbid"]) not in (read := ours.get(row["query"].strip(), []))
    ]
    labelled = {row["query"].strip() for row in labels}
    extra = (case for case in project.cases if (case.query or "").strip() not in labelled)
    besides = Counter("inferred" if case.inferred else "stated, but not in the labels" for case in extra)
    besides.update(
        "broken" if each.broken else "skipped case" if each.line else "skipped file" for each in project.skipped
    )
    return len(labels), differences, besides


def main(data: Path) -> None:
    for path in sorted((data / "labels").glob("*.jsonl")):
        total, differences, besides = compare(data, path.stem)
        print(f"{path.stem}: {total - len(differences)} of {total} agree. Besides: {dict(besides)}")
        for difference in differences:
            print(f"  {difference}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
