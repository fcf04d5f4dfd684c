"""How often `compare` and `sweep` find planted answers, at how many calls, and how long `history` takes.

    python benchmarks/questions.py compare|sweep|history [--runs N] [--seed FIRST] [--effort LEVEL] [--models N]

The docs' figures are from the default seeds, which start at 500000. Tune on others.
"""

import argparse
import asyncio
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from tabulate import tabulate
from timing import timed
from worlds import World, chances, shifted

from evalkit.core.catalogue import order_of
from evalkit.core.evidence import Counts, Evidence, anchor_name
from evalkit.core.outcome import Outcome
from evalkit.core.results import Job, Result
from evalkit.core.router import Identity
from evalkit.core.run import Baseline
from evalkit.core.skill import Library, Skill
from evalkit.core.trace import Event, Trace
from evalkit.core.usage import Usage
from evalkit.gate.contest import PATIENCE, Contest, Numbers, Side, trial_numbers
from evalkit.gate.falls import Search
from evalkit.gate.growth import Growth, default_sizes, trials_a_size
from evalkit.store.baseline import baseline_file, baseline_text

NOISES = ("fitted", "tuned", "noisy")
_TRACE, _USAGE = Trace(case=""), Usage()


class Simulated:
    """A `Sampler`. `pick` says which skill a job loads, or None. Each trial is one call.

    `completes` says whether a case's task is done, or None where it has no task.
    """

    width = 8

    def __init__(self, pick, completes=lambda case, path: None):
        self.pick, self.completes, self.calls = pick, completes, 0

    async def run(self, stage, jobs):
        self.calls += len(jobs)
        return [self._result(job.case, self.pick(job)) for job in jobs]

    def _result(self, case, name):
        path = [name] == case.expected
        outcome = Outcome(path=path, completion=self.completes(case, path), loaded=[name] if name else [])
        return Result(case=case, outcome=outcome, trace=_TRACE, fingerprint="", usage=_USAGE)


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
    if kind == "with tasks":  # equals must be equal on the cases with a task, too
        tasks = len(rates) // 3
        return [each for part in (rates[:tasks], rates[tasks:]) for each in rival("related", part, noise, rng, worse)]
    return with_mean([shifted(rate, rng.gauss(0, 2)) for rate in rates], mean)


async def contest_of(kind, noise, models, worse, seed, effort="standard", cases=60):
    """The first model is the better one, if any is. It is listed at a random place."""
    rng = random.Random(seed)
    rates = chances(noise, rng, cases)
    all_rates = [rates, *(rival(kind, rates, noise, rng, worse) for _ in range(models - 1))]
    sides = {}

    def completes(case, path):
        """A third of the cases have a task, which each model does in 80% of the trials that route rightly."""
        has_task = kind == "with tasks" and int(case.query) < cases // 3
        return (path and rng.random() < 0.8) if has_task else None

    for number in rng.sample(range(models), models):
        world = World(all_rates[number], (seed, number), order_shock=1.0 if kind == "order shock" else 0.0)
        sampler = Simulated(
            lambda job, world=world: world.pick(str(order_of(job.number)), "", int(job.case.query)), completes
        )
        side = sides[f"model-{number}"] = Side(sampler, world.cases, lambda _, world=world: world.library)
        side.add(await sampler.run("", [Job(world.library, case) for case in world.cases]))
    contest = Contest(sides, PATIENCE[effort], Numbers(trial_numbers(world.cases, str(seed))))
    await contest.run("")
    return contest


def compare(args):
    rows = []
    for kind in ("same cases", "related cases", "unrelated cases", "with tasks", "order shock"):
        for noise in NOISES if kind != "order shock" else NOISES[:1]:
            row = [kind, noise]
            for worse in (False, True):
                seeds = [f"{args.seed + run} {kind} {noise} {worse}" for run in range(args.runs)]
                told = []
                for seed in seeds:
                    done = asyncio.run(contest_of(kind, noise, args.models, worse, seed, args.effort))
                    named = done.best == ["model-0"] if worse else len(done.best) < args.models
                    told.append((100 * named, sum(side.sampler.calls for side in done.sides.values())))
                row += [fmean(column) for column in zip(*told, strict=True)]
            rows.append(row)
    headers = ["models fail on", "noise", "equal: one beaten, %", "calls", "8% better: found, %", "calls"]
    print(tabulate(rows, headers, floatfmt=("", "", ".1f", ",.0f", ".1f", ",.0f")))


PLANTED = {
    "nothing": "nothing",
    "size 15%": "past a size, every case loses 15%",
    "size 8%": "past a size, every case loses 8%",
    "thief": "one skill takes 70% of another's queries",
    "two thieves": "two skills do, from two others",
    "silent": "one skill makes another's queries miss 70% of the time",
    "both": "a thief, and 15% past a size",
    "slope": "each added skill costs every case 0.5%",
}


async def sweep_of(planted, noise, seed, effort="standard"):
    """60 cases of 10 skills, among 40. Returns the search, the planted (size, skill) pairs, and the calls."""
    rng = random.Random(seed)
    world = World(chances(noise, rng, 60), seed)
    extras = [Skill(name=f"extra-{rng.getrandbits(32):08x}", description="Does another job.") for _ in range(30)]
    library = Library([*world.library, *extras])
    growth, limit = Growth(library, library), rng.randint(4, 40)
    thieves = {"thief": 1, "two thieves": 2, "silent": 1, "both": 1}.get(planted, 0)
    takers = dict(zip(rng.sample(world.names, thieves), (each.name for each in extras), strict=False))
    crowding = {"size 15%": 0.15, "size 8%": 0.08, "both": 0.15}.get(planted, 0)

    def pick(job):
        number, size = int(job.case.query), len(job.library)
        if (taker := takers.get(job.case.group)) in job.library and rng.random() < 0.7:
            return None if planted == "silent" else taker
        if rng.random() < (0.005 * (size - 1) if planted == "slope" else crowding * (size >= limit)):
            name = rng.choice(job.library.names)  # any skill may get a query that is lost in the crowd
            return None if name == job.case.group else name
        name = world.pick("", "", number)
        return name if name in job.library else None

    sampler = Simulated(pick)
    search = Search(
        growth, world.cases, default_sizes(1, 40), sampler, PATIENCE[effort], trial_numbers(world.cases, "")
    )
    await search.run(trials_a_size(effort, 60))
    answers = {
        (growth.joins_at(case, takers[case.group]), takers[case.group]) for case in world.cases if case.group in takers
    }
    return search, answers | ({(limit, None)} if crowding else set()), sampler.calls


def sweep(args):
    rows = []
    for planted, words in PLANTED.items():
        told = []
        # A false fall is rare, so its rate takes more runs.
        for run in range(args.runs * (4 if planted == "nothing" else 1)):
            seed = f"{args.seed + run} {planted}"
            search, answers, calls = asyncio.run(sweep_of(planted, NOISES[run % 3], seed, args.effort))
            exact = {(fall.at, fall.skill) for fall in search.falls if fall.at - fall.after == 1}
            near = all(
                any(f.skill == skill and f.after <= size <= f.at + 1 for f in search.falls) for size, skill in answers
            )
            innocent = {fall.skill for fall in search.falls} - {None, *(skill for _, skill in answers)}
            any_fall = bool(search.falls) or search.overall.sign > 0
            told.append([100 * each for each in (any_fall, answers <= exact, near, bool(innocent))] + [calls])
        means = [fmean(column) for column in zip(*told, strict=True)]
        rows.append([words, *(means if answers else [means[0], None, None, *means[3:]])])
    headers = ["planted", "a fall, %", "exact, %", "within 1, or in its range, %", "innocent named, %", "calls"]
    print(tabulate(rows, headers, floatfmt=("", ".1f", ".1f", ".1f", ".1f", ",.0f"), missingval="-"))


def write_history(root, baselines, seed, cases=300):
    """A commit a day, each with a baseline in which a few cases came out otherwise."""
    rng = random.Random(seed)
    world, stream = World(chances("fitted", rng, cases), seed), []
    anchor = anchor_name(world.library)
    for day in range(baselines):
        results = {}
        for number, case in enumerate(world.cases):
            name = world.pick("", "", number)
            path, loaded = name == case.group, [name] if name else []
            outcome = Outcome(path=path, misuse=bool(name) and not path, loaded=loaded, cause="" if path else "missed")
            events = [Event(type="reply", name="simulated"), *(Event(type="load", name=each) for each in loaded)]
            results[case.id] = Result(
                case=case.edited(query=f"Please do job {number} for me, as we did last week, and send it on."),
                outcome=outcome,
                trace=Trace(case="", events=events),
                fingerprint=f"{rng.getrandbits(104):026x}",
                usage=Usage(input=900 + day, output=20, catalogue=600),
                evidence=Evidence(anchor=anchor, counts=Counts(8, rng.randrange(2))),
            )
        identity = Identity(router="agent", model=f"simulated-{day // 70}")
        text = baseline_text(Baseline(identity, world.library, results, "2026-01-01", anchors={anchor: world.library}))
        stream.append(
            f"commit refs/heads/main\ncommitter test <test@example.invalid> {1767268800 + day * 86400} +0000\n"
            f"data 6\nAccept\nM 644 inline {baseline_file('default')}\ndata {len(text.encode())}\n{text}\n"
        )
    subprocess.run(["git", "init", "-q", "-b", "main"], cwd=root, check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=root, input="".join(stream).encode(), check=True)
    subprocess.run(["git", "checkout", "-q", "main"], cwd=root, check=True)


def history(args):
    for baselines in (20, 200):
        with tempfile.TemporaryDirectory() as root:
            write_history(Path(root), baselines, args.seed)
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            seconds, _ = timed([sys.executable, "-m", "evalkit", "history"], root, repeats=3)
            cpu = (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) / 3
            print(f"{baselines} baselines of 300 cases: {seconds:.2f} s at best of 3, {cpu:.2f} s of CPU on average")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", choices=["compare", "sweep", "history"])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=500000)
    parser.add_argument("--models", type=int, default=3)
    parser.add_argument("--effort", default="standard", choices=list(PATIENCE))
    args = parser.parse_args()
    globals()[args.question](args)
