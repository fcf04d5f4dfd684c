"""Drive the real gate against a simulated model, and count how often it fails.

    python benchmarks/gate.py [RUNS] [--rows N ...] [--seed N] [--cases N]

By default 300 cases, over 20 skills: 80% pass with probability 0.99, 12% with 0.3 to 0.9, and 8% with 0.03.
"""

import argparse
import asyncio
import hashlib
import json
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

from tabulate import tabulate

from evalkit.config.settings import Settings
from evalkit.core.case import Case, Expect
from evalkit.core.messages import Call, Reply
from evalkit.core.run import Baseline
from evalkit.core.skill import Library, Skill
from evalkit.core.usage import Price, Usage
from evalkit.project.tree import Tree
from evalkit.scoring.stats import binomial_tail
from evalkit.workflows.evaluate import evaluate
from evalkit.workflows.opening import Project
from evalkit.workflows.options import Options

SKILLS = 20
GUILTY = "It takes on nearby work too."
NAMES = [f"skill-{number:02}" for number in range(SKILLS)]
LIBRARY = Library(Skill(name=name, description=f"Does job {name}. Use it for that.") for name in NAMES)
SETTINGS = Settings(model="simulated", price=Price(input=0, output=0))
ROWS = [
    "harmless",
    "one reliable case drops to 0.02",
    "two cases of one skill do",
    "five cases of one skill drop to 0.5",
    "every probability falls by 8%",
    "five skills edited, two cases drop",
]


class Simulated:
    """Each case passes with its own probability, which is lower when the prompt holds the guilty sentence."""

    def __init__(self, before, after, seed, fixed):
        self.before, self.after, self.seed, self.fixed = before, after, seed, fixed
        self.random = random.Random(seed)

    async def send(self, request):
        system, query = request.messages[0].text, request.messages[-1].text
        if self.fixed:
            draw = int.from_bytes(hashlib.md5(f"{self.seed}{system}{query}".encode()).digest()[:6]) / 2**48
        else:
            draw = self.random.random()
        case, usage = int(query), Usage(input=500, output=10)
        passes = draw < (self.after if GUILTY in system else self.before)[case]
        # A failure is a miss for half the cases, and a theft for the rest.
        if not passes and case // SKILLS % 2:
            return Reply(text="Done.", usage=usage)
        name = NAMES[(case + (not passes)) % SKILLS]
        return Reply(calls=[Call(id="1", name="load_skill", arguments=json.dumps({"name": name}))], usage=usage)

    async def close(self):
        pass


def probabilities(rng, cases):
    shaky, hopeless = round(0.12 * cases), round(0.08 * cases)
    chances = [0.99] * (cases - shaky - hopeless) + [rng.uniform(0.3, 0.9) for _ in range(shaky)] + [0.03] * hopeless
    rng.shuffle(chances)
    return chances


def harmed(row, before, rng):
    if row == 4:
        return [chance * 0.92 for chance in before]
    wanted = {0: 0, 1: 1, 2: 2, 3: 5, 5: 2}[row]
    reliable = [[c for c in range(skill, len(before), SKILLS) if before[c] == 0.99] for skill in range(SKILLS)]
    victims = rng.sample(rng.choice([cases for cases in reliable if len(cases) >= wanted]), wanted)
    return [(0.5 if row == 3 else 0.02) if case in victims else chance for case, chance in enumerate(before)]


def edited(row, rng):
    library, chosen = LIBRARY, rng.sample(NAMES, 5 if row == 5 else 1)
    for name in chosen:
        added = ["It is quick.", "It keeps the tone plain."] if row == 5 else []
        if name == chosen[0]:
            added.insert(rng.randint(0, len(added)), GUILTY)
        library = library.replacing(
            name, library[name].edited(description=" ".join([library[name].description, *added]))
        )
    return library


def simple_gates(before, after, rng):
    """Whether each of three common gates would fail."""
    old, new = ([[rng.random() < chance for _ in range(5)] for chance in side] for side in (before, after))
    worse = sum(sum(a) > sum(b) for a, b in zip(old, new, strict=True))
    better = sum(sum(a) < sum(b) for a, b in zip(old, new, strict=True))
    return {
        "any flip": any(a[0] and not b[0] for a, b in zip(old, new, strict=True)),
        "rate falls 2 points": sum(a[0] - b[0] for a, b in zip(old, new, strict=True)) >= 0.02 * len(old),
        "sign test, 5 trials": binomial_tail(worse, worse + better) < 0.05,
    }


async def simulate(seeds, rows, fixed, cases=300):
    suite = [Case(id=f"c{i}", query=str(i), expect=Expect(skills=[NAMES[i % SKILLS]])) for i in range(cases)]
    tallies = {row: Counter() for row in rows}
    for seed in seeds:
        before = probabilities(random.Random(seed), cases)
        project = Project(
            Tree(Path()), LIBRARY, suite, home=Path(), profile="default", settings=SETTINGS, baseline=None
        )
        baseline = Baseline(
            **vars((await evaluate(project, Options(backend=Simulated(before, before, seed, fixed)))).now)
        )
        for row, tally in tallies.items():
            rng = random.Random(f"{seed} {row}")
            after = harmed(row, before, rng)
            model = Simulated(before, after, seed if fixed else rng.random(), fixed)
            run = await evaluate(
                replace(project, library=edited(row, rng), baseline=baseline), Options(gate=True, backend=model)
            )
            found = run.findings.regressions
            tally.update(runs=1, calls=run.spend.calls, found=len(found), **{f"exit {run.exit_code}": 1})
            tally["blamed"] += sum([blame.text for blame in each.blame] == [GUILTY] for each in found)
            tally.update(name for name, fails in simple_gates(before, after, rng).items() if fails)
    return tallies


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="?", type=int, default=200)
    parser.add_argument("--rows", nargs="+", type=int, default=range(len(ROWS)))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=300)
    args = parser.parse_args()
    shares = ["exit 1", "exit 3", "any flip", "rate falls 2 points", "sign test, 5 trials"]
    for fixed in (False, True):
        print("\nThe answer is a fixed function of the prompt" if fixed else "Each call is random")
        tallies = asyncio.run(simulate(range(args.seed, args.seed + args.runs), args.rows, fixed, args.cases))
        table = [
            [
                ROWS[row],
                f"{tally['calls'] / tally['runs'] / args.cases:.2f}",
                f"{tally['blamed']}/{tally['found']}",
                *(f"{tally[share] / tally['runs']:.1%}" for share in shares),
            ]
            for row, tally in tallies.items()
        ]
        print(tabulate(table, ["change", "calls a case", "blame right", *shares]), flush=True)


if __name__ == "__main__":
    main()
