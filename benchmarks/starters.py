"""What do the starters of `init` catch with no model, and how often do they fail a harmless edit?

    python benchmarks/starters.py [SHARED] [--tuning]

Each library is copied without its eval files. Every verdict is the real gate's, under `lexical`.
"""

import argparse
import io
import json
import tempfile
from collections import defaultdict
from contextlib import redirect_stdout
from pathlib import Path
from shutil import rmtree

from proxy_gate import REWORDED, REWRITTEN, Scratch, example
from retrieval import add_shared, libraries, rows_in
from tabulate import tabulate

from evalkit.cli import main as command
from evalkit.core.skill import Library
from evalkit.workflows.opening import open_project

TUNED_ON = ("addyosmani__agent-skills", "ofull37__cn-agent-skills")
SOURDOUGH = "Bakes sourdough bread."
PARAPHRASES = json.loads(Path(__file__).with_name("paraphrases.json").read_text("utf-8"))
"""Model-written, for skills at even steps through each library: the same meaning, with every sentence written anew."""
HELD_OUT = json.loads(Path(__file__).with_name("rewordings.json").read_text("utf-8"))
"""The same for two more skills of each, drawn at random. No limit was chosen on these."""


def printed(*arguments: object) -> str:
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as out:
        assert command([str(argument) for argument in arguments]) == 0
        out.seek(0)
        return out.read()


def started(root: Path, library: Library) -> Scratch:
    """After `init`, `run` and `accept`."""
    rmtree(root, ignore_errors=True)
    scratch = Scratch(root, library, "lexical")
    scratch.describe({skill.name: skill.description for skill in library})
    printed("init", root)
    scratch.baseline()
    return scratch


def reds(scratch: Scratch, edits: dict[str, str]) -> list[bool]:
    return [bool(scratch.check({name: description}).exit_code) for name, description in edits.items()]


def measure(root: Path, library: Library, paraphrases: dict[str, str], history: list[dict]) -> dict[str, list[bool]]:
    found, scratch = defaultdict(list), started(root, library)
    expected = {name for case in open_project(root).cases for name in case.expected}
    found["has starters"] = [name in expected for name in library.names]
    for row in json.loads(printed("mutate", root, "--json"))["skills"].values():
        for kind, fate in row["mutants"].items():
            found[kind if kind in ("blank", "swap") else "other mutants"].append(fate == "caught")
    found["sourdough"] = reds(scratch, dict.fromkeys(library.names[::3], SOURDOUGH))
    found["red: paraphrase"] = reds(scratch, paraphrases)
    found["red: held out"] = reds(scratch, HELD_OUT.get(root.name, {}))
    for edit in history:
        before = library.replacing(edit["skill"], library[edit["skill"]].edited(description=edit["before"]))
        found["red: real edit"] += reds(started(root, before), {edit["skill"]: edit["after"]})
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_shared(parser)
    parser.add_argument("--tuning", action="store_true", help="only the two libraries that the limits were chosen on")
    args, rows = parser.parse_args(), {}
    history = rows_in(args.shared / "data/history.jsonl")
    with tempfile.TemporaryDirectory() as root:
        for folder, (library, _) in libraries(args.shared).items():
            if folder in TUNED_ON or not args.tuning:
                edits = [edit for edit in history if edit["repo"].replace("/", "__") == folder]
                rows[folder] = measure(Path(root, folder), library, PARAPHRASES[folder], edits)
        if not args.tuning:
            library = example(Path(root, "example"), "lexical").library
            rows["the example"] = measure(Path(root, "example"), library, REWRITTEN, [])
            rows["the example"]["red: light rewording"] = reds(started(Path(root, "example"), library), REWORDED)
    shown = [{"library": name} | {key: f"{sum(v)} of {len(v)}" for key, v in row.items()} for name, row in rows.items()]
    print(tabulate(shown, headers="keys"))


if __name__ == "__main__":
    main()
