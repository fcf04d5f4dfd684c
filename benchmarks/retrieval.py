"""How well, and how fast, the embedded routers rank.

    python benchmarks/retrieval.py [SHARED] [--router hybrid] [--model NAME] [--bodies] [--tune | --toole | --speed]

SHARED holds the public test data in data/, and defaults to $EVALKIT_SHARED.
"""

import argparse
import asyncio
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from tabulate import tabulate

from evalkit.config.retrieval import Retrieval
from evalkit.config.settings import Settings
from evalkit.core.skill import Library, Skill
from evalkit.project.skills.discover import read_skills, select
from evalkit.project.tree import walk
from evalkit.retrieval.bm25 import Weights
from evalkit.retrieval.rankers import Ranker, ranker

# The search starts from textbook BM25 with every addition off, so that it owes nothing to the shipped weights.
CHOICES = {
    "fragment": (0, 0.25, 0.5, 0.75),
    "name": (1, 2, 3, 4),
    "pair": (0, 0.2, 0.4, 0.6),
    "saturation": (1.2, 2, 3),
    "length": (0.75, 0.5, 1),
    "common": (1, 0.7, 0.4),
    "character": (0, 0.3, 0.6),
    "fading": (0, 0.003, 0.006),
    "declined": (1, 0.4),
    "against": (0, 0.3),
}
MEANING = (5, 10, 15, 20, 30)


def add_shared(parser: argparse.ArgumentParser) -> None:
    default = os.environ.get("EVALKIT_SHARED")
    parser.add_argument("shared", type=Path, nargs="?" if default else None, default=default, metavar="SHARED")


def rows_in(file: Path) -> list[dict]:
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def libraries(shared: Path) -> dict[str, tuple[Library, list[dict]]]:
    return {
        folder.name: (
            select(read_skills(walk(folder.resolve(), [], [], confined=False)), ["."]).library,
            rows_in(shared / f"data/labels/{folder.name}.jsonl"),
        )
        for folder in sorted((shared / "data/libraries").iterdir())
    }


async def measure(using: Ranker, library: Library, labels: list[dict]) -> dict[str, float]:
    """Over the queries that expect a skill. A skill that matches nothing is not ranked, and counts as a miss."""
    places, loads = [], []
    for label in (label for label in labels if label["expect"]):
        scored = await using.score(library, label["query"])
        ranking = scored.top(library, 10)
        places.append(next((at for at, (name, _) in enumerate(ranking) if name in label["expect"]), 10))
        loads.append(bool(scored.loading(library, ranking)))
    place = np.array(places)
    return {
        "top-1": np.mean(place == 0),
        "loads it": np.mean((place == 0) & loads),
        "top-10": np.mean(place < 10),
        "nDCG@5": np.mean((place < 5) / np.log2(place + 2)),
    }


async def abstains(using: Ranker, library: Library, shared: Path) -> float:
    """The share of ToolE's no-tool queries that load nothing."""
    scores = [await using.score(library, row["query"]) for row in rows_in(shared / "data/toole/cases_no_tool.jsonl")]
    return float(np.mean([not scored.loading(library, scored.top(library, 1)) for scored in scores]))


async def table(using: Ranker, sets: dict[str, tuple[Library, list[dict]]], shared: Path) -> list[dict]:
    rows = [
        {"set": name, **await measure(using, library, labels), "abstains": await abstains(using, library, shared)}
        for name, (library, labels) in sets.items()
    ]
    return with_mean(rows) if len(rows) > 1 else rows


def with_mean(rows: list[dict]) -> list[dict]:
    numbers = [key for key, value in rows[0].items() if isinstance(value, float)]
    return [*rows, {"set": "mean", **{key: np.mean([row[key] for row in rows]) for key in numbers}}]


def toole(shared: Path) -> dict[str, tuple[Library, list[dict]]]:
    tools = Library(Skill(**row) for row in rows_in(shared / "data/toole/skills.jsonl"))
    return {"ToolE": (tools, rows_in(shared / "data/toole/cases.jsonl"))}


def held_out(using: Ranker, sets: dict[str, tuple[Library, list[dict]]], hybrid: bool) -> list[dict]:
    """Choose the weights on five libraries, and score them on the sixth.

    As in the product, the weights of words are chosen for `lexical`, and `hybrid` adds one. They are chosen by nDCG@5,
    since in a library of 80 queries top-1 moves by chance.
    """

    @cache
    def result(router: Ranker, weights: Weights, name: str) -> dict[str, float]:
        router.weights = weights
        return asyncio.run(measure(router, *sets[name]))

    by_words = Ranker(using.bodies)
    steps = [(by_words, *choice) for choice in CHOICES.items()] * 2 + [(using, "meaning", MEANING)] * hybrid
    keys = list(dict.fromkeys(key for _, key, _ in steps))
    rows = []
    for left_out in sets:
        best = Weights(**{key: values[0] for key, values in CHOICES.items()})
        others = [name for name in sets if name != left_out]
        for router, key, values in steps:
            tries = [replace(best, **{key: value}) for value in values]
            best = max(tries, key=lambda weights: sum(result(router, weights, name)["nDCG@5"] for name in others))
        row = {"set": left_out, "lexical top-1": result(by_words, best, left_out)["top-1"]}
        row |= {"hybrid top-1": result(using, best, left_out)["top-1"]} if hybrid else {}
        rows.append(row | {" ".join(keys): " ".join(f"{getattr(best, key):g}" for key in keys)})
    return with_mean(rows)


def speed(shared: Path, router: str, size: int = 10_000) -> list[dict]:
    """`evalkit run` as a process, on pm-skills and on skills and queries drawn from its words."""
    name = "product-on-purpose__pm-skills"
    vocabulary = " ".join(skill.description for skill in libraries(shared)[name][0]).replace('"', "").split()
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        root, cases = Path(scratch, "large"), []
        for number in range(size):
            words = [*chance.choices(vocabulary, k=45), f"topic{number}"]
            (folder := root / f"skills/skill-{number}").mkdir(parents=True)
            front = f"name: skill-{number}\ndescription: {json.dumps(' '.join(words))}"
            (folder / "SKILL.md").write_text(f"---\n{front}\n---\nDo it.\n")
            cases.append({"query": " ".join(chance.sample(words, 15)), "expect": {"skills": [folder.name]}})
        (root / "suites").mkdir()
        (root / "suites/all.json").write_text(json.dumps({"cases": cases}))
        # The run's cache folder must not land among the public data.
        copy = shutil.copytree(shared / "data/libraries" / name, Path(scratch, "pm-skills"))
        return [timed(copy, router), timed(root, router)]


def timed(root: Path, router: str) -> dict:
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "evalkit", "run", root, "--router", router], stdout=subprocess.DEVNULL
    )
    _, process.returncode, used = os.wait4(process.pid, 0)
    return {
        "set": root.name,
        "exit": process.returncode,
        "seconds": time.perf_counter() - started,
        "CPU seconds": used.ru_utime + used.ru_stime,
        "MB": used.ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_shared(parser)
    parser.add_argument("--router", choices=("lexical", "hybrid"), default="lexical")
    parser.add_argument("--model")
    parser.add_argument("--bodies", action="store_true")
    parser.add_argument("--cache", type=Path, default=Path(".evalkit"), help="where vectors are kept")
    which = parser.add_mutually_exclusive_group()
    for flag in ("--tune", "--toole", "--speed"):
        which.add_argument(flag, action="store_true")
    args = parser.parse_args()
    using = ranker(args.router, Settings(retrieval=Retrieval(bodies=args.bodies, model=args.model)), args.cache)
    if args.speed:
        rows = speed(args.shared, args.router)
    elif args.tune:
        rows = held_out(using, libraries(args.shared), args.router == "hybrid")
    else:
        rows = asyncio.run(table(using, (toole if args.toole else libraries)(args.shared), args.shared))
    print(tabulate(rows, "keys", floatfmt=".3f"))


if __name__ == "__main__":
    main()
