"""How often `compare` and `sweep` find planted answers, at how many calls, and how long `history` takes.

    python benchmarks/questions.py compare|sweep|history [--runs N] [--seed NAME] [--effort LEVEL]

The methods were tuned on the seed `tune`. The docs' figures are from the default seed.
"""

import argparse
import asyncio
import random
from statistics import fmean

from tabulate import tabulate
from worlds import World, chances, shifted

from evalkit.core.catalogue import order_of
from evalkit.core.outcome import Outcome
from evalkit.core.results import Job, Result, Snapshot
from evalkit.core.router import Identity
from evalkit.core.trace import Trace
from evalkit.core.usage import Usage
from evalkit.gate.contest import PATIENCE, Contest, Numbers, Side
from evalkit.gate.subjects import TrialNumbers

NOISES = ("fitted", "tuned", "noisy")
_TRACE, _USAGE = Trace(case=""), Usage()


class Simulated:
    """A `Sampler`. `pick` says which skill a job loads, or None. Each trial is one call."""

    width = 8

    def __init__(self, pick):
        self.pick, self.calls = pick, 0

    async def run(self, stage, jobs):
        self.calls += len(jobs)
        return [self._result(job.case, self.pick(job)) for job in jobs]

    def _result(self, case, name):
        outcome = Outcome(path=[name] == case.expected, loaded=[name] if name else [])
        return Result(case=case, outcome=outcome, trace=_TRACE, fingerprint="", usage=_USAGE)


def numbers_for(world):
    results = {case.id: Simulated(None)._result(case, None) for case in world.cases}
    snapshot = Snapshot(Identity(router="simulated"), world.library, results, "")
    return TrialNumbers(snapshot, snapshot, str(world.seed)).next


def with_mean(rates, mean):
    """The same shift of every logit, so that the rates have this mean."""
    low, high = -20, 20
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if fmean(shifted(rate, middle) for rate in rates) < mean else (low, middle)
    return [shifted(rate, low) for rate in rates]


def rival(kind, rates, noise, rng, worse):
    """Another model's chance on each case. The first model's mean is 8% above its own if it is `worse`."""
    mean = fmean(rates) / (1.08 if worse else 1)
    if kind == "same cases":
        return [rate * mean / fmean(rates) for rate in rates]
    if kind == "unrelated cases":
        return with_mean(chances(noise, rng, len(rates)), mean)
    return with_mean([shifted(rate, rng.gauss(0, 2)) for rate in rates], mean)


async def contest_of(kind, noise, models, worse, seed, effort="standard", cases=60):
    """The first model is the better one, if any is. It is listed at a random place."""
    rng = random.Random(seed)
    rates = chances(noise, rng, cases)
    all_rates = [rates, *(rival(kind, rates, noise, rng, worse) for _ in range(models - 1))]
    sides = {}
    for number in rng.sample(range(models), models):
        world = World(all_rates[number], (seed, number), order_shock=1.0 if kind == "order shock" else 0.0)
        sampler = Simulated(lambda job, world=world: world.pick(str(order_of(job.number)), "", int(job.case.query)))
        side = sides[f"model-{number}"] = Side(sampler, world.cases, lambda _, world=world: world.library)
        side.add(await sampler.run("", [Job(world.library, case) for case in world.cases]))
    contest = Contest(sides, PATIENCE[effort], Numbers(numbers_for(world)), scores=["path"])
    await contest.run("")
    return contest


def compare(args):
    rows = []
    for kind in ("same cases", "related cases", "unrelated cases", "order shock"):
        for noise in NOISES if kind != "order shock" else NOISES[:1]:
            row = [kind, noise]
            for worse in (False, True):
                seeds = [f"{args.seed} {kind} {noise} {worse} {run}" for run in range(args.runs)]
                told = []
                for seed in seeds:
                    done = asyncio.run(contest_of(kind, noise, args.models, worse, seed, args.effort))
                    named = done.best == ["model-0"] if worse else len(done.best) < args.models
                    told.append((100 * named, sum(side.sampler.calls for side in done.sides.values())))
                row += [fmean(column) for column in zip(*told, strict=True)]
            rows.append(row)
    headers = ["models fail on", "noise", "equal: one beaten, %", "calls", "8% better: found, %", "calls"]
    print(tabulate(rows, headers, floatfmt=("", "", ".1f", ",.0f", ".1f", ",.0f")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", choices=["compare", "sweep", "history"])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", default="report")
    parser.add_argument("--models", type=int, default=3)
    parser.add_argument("--effort", default="standard", choices=list(PATIENCE))
    args = parser.parse_args()
    globals()[args.question](args)
