"""How well real libraries are read, and whether what is raised about them is worth a person's time.

    python benchmarks/reading.py DATA counts               cases read and skipped, against a plain count of each file
    python benchmarks/reading.py DATA prose [--half 0|1]   labels from prose alone, against those that authors gave
    python benchmarks/reading.py DATA doubtful [--seeds A B]   moved labels that `cases --doubtful` finds
    python benchmarks/reading.py DATA warnings [--seeds A B]   50 of lint's warnings at random, to be judged

DATA holds libraries/NAME/.
"""

import argparse
import json
import random
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from statistics import mean

from evalkit.tools.doubts import doubts
from evalkit.tools.lint.run import lint
from evalkit.workflows.opening import open_project

QUERY_KEYS = {"q", "query", "prompt", "question", "input", "text"}
BARE_LISTS = {"positive", "negative", "positive_triggers", "negative_triggers"}
BARE_LISTS |= {"should_trigger", "should_not_trigger", "near_neighbor"}


def plain_count(value, key=""):
    """Mappings that have a query, and texts in a list of triggers. It shares no code with the reader."""
    if isinstance(value, list):
        return sum(plain_count(item, key) for item in value)
    if isinstance(value, dict):
        return 1 if QUERY_KEYS & value.keys() else sum(plain_count(item, name) for name, item in value.items())
    return int(isinstance(value, str) and key in BARE_LISTS)


def counts(library):
    """For each eval file: the plain count, the cases read, and the cases named as skipped."""
    project = open_project(library)
    read, skipped = Counter(case.file for case in project.cases), Counter()
    for each in project.skipped:
        skipped[each.file] += each.cases
    files = {path.relative_to(library).as_posix(): path for path in library.rglob("*.json")}
    return {
        file: (plain_count(json.loads(path.read_bytes())), read[file], skipped[file]) for file, path in files.items()
    }


def prose(data, half, scratch):
    """NVIDIA's cases with their labels taken out. Yields whether the owner should load, what was read, and the row."""
    root = shutil.copytree(data / "libraries/NVIDIA__skills", scratch / "library")
    truth = {}
    for number, path in enumerate(sorted(root.rglob("evals.json"))):
        document, owner = json.loads(path.read_bytes()), path.parent.parent.name
        for row in document if isinstance(document, list) else document.get("evals") or document["cases"]:
            expected, fires = row.pop("expected_skill"), row.pop("should_trigger", True)
            if half in (None, number % 2):
                truth[owner, row.get("question") or row["prompt"]] = bool(fires and expected and expected in owner), row
        path.chmod(0o644)
        path.write_text(json.dumps(document))
    cases = {(case.file.split("/")[1], case.query): case for case in open_project(root).cases}
    for key, (positive, row) in truth.items():
        expect = cases[key].expect if key in cases else None
        if expect is None:
            read = "skipped"
        else:
            read = "forbidden" if key[0] in expect.forbid else "either" if expect.instead else "expected"
        yield positive, read, row


def moved_labels(data, seed, scratch):
    """Move 5% of pm-skills' labels to a sibling. Return how many, and for each doubt whether it is one of them."""
    root, chance = (
        shutil.copytree(data / "libraries/product-on-purpose__pm-skills", scratch / str(seed)),
        random.Random(seed),
    )
    paths = {path.parent.parent.name: path for path in sorted(root.rglob("trigger-fixtures.json"))}
    files = {name: json.loads(path.read_bytes()) for name, path in paths.items()}
    # A sibling is a skill that the authors themselves name as a near miss of it, or else one of its family.
    pairs = {(name, row.get("near_miss_of")) for name, file in files.items() for row in file["queries"]}
    rows = [(name, row) for name, file in files.items() for row in file["queries"]]
    positives = [(name, row) for name, row in rows if row["expect"] == "trigger"]
    moved = set()
    for name, row in chance.sample(positives, round(len(rows) * 0.05)):
        near = [other for other in files if other != name and {(name, other), (other, name)} & pairs]
        family = [other for other in files if other != name and other.split("-")[0] == name.split("-")[0]]
        files[name]["queries"].remove(row)
        files[sibling := chance.choice(near or family)]["queries"].append(row)
        moved.add((sibling, row["q"]))
    for name, path in paths.items():
        path.chmod(0o644)
        path.write_text(json.dumps(files[name]))
    found = [
        (doubt.case.owner, doubt.case.query) in moved and doubt.case.group == doubt.case.owner
        for doubt in doubts(open_project(root))
    ]
    return len(moved), len(rows), found


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("what", choices=["counts", "prose", "doubtful", "warnings"])
    parser.add_argument("--half", type=int, choices=[0, 1])
    parser.add_argument("--seeds", type=int, nargs=2, default=[100, 120], help="the first, and one past the last")
    parser.add_argument("--without", metavar="RULE", help="leave a rule out of the warnings")
    args = parser.parse_args()
    libraries = sorted((args.data / "libraries").iterdir())
    with tempfile.TemporaryDirectory() as folder:
        if args.what == "counts":
            for library in libraries:
                found = counts(library).values()
                plain, read, skipped = map(sum, zip(*found, strict=True))
                equal = sum(a == b + c for a, b, c in found)
                print(f"{library.name}: {equal} of {len(found)} files agree; {plain} = {read} read + {skipped} skipped")
        elif args.what == "prose":
            tally = Counter((positive, read) for positive, read, _ in prose(args.data, args.half, Path(folder)))
            for (positive, read), cases in sorted(tally.items()):
                print(f"labelled {'positive' if positive else 'negative'}, owner {read}: {cases}")
        elif args.what == "doubtful":
            runs = [moved_labels(args.data, seed, Path(folder)) for seed in range(*args.seeds)]
            moved, cases, _ = runs[0]
            for top in (20, moved, round(mean(len(found) for *_, found in runs))):
                hits = [sum(found[:top]) for *_, found in runs]
                print(
                    f"top {top}: {mean(hits):.1f} of {moved} moved ({mean(hits) / moved:.0%}; "
                    f"{min(hits)} to {max(hits)}), against {top / cases:.1%} by chance"
                )
        else:
            found = [
                (library.name, f) for library in libraries for f in lint(library).findings if f.severity == "warning"
            ]
            print(Counter(finding.rule for _, finding in found))
            found = [each for each in found if each[1].rule != args.without]
            for name, finding in sorted(
                random.Random(args.seeds[0]).sample(found, min(50, len(found))), key=lambda each: each[1].rule
            ):
                print(f"{finding.rule}: {name}/{finding.file}:{finding.line}: {finding.message}")


if __name__ == "__main__":
    main()
