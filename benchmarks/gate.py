"""Drive the real gate against a simulated model, and count how often it is not green.

    python benchmarks/gate.py [RUNS] [--rows NAME ...] [--cases N ...] [--noise NAME] [--effort LEVEL] [--seed N]

Each run is a project's life: `run`, `accept`, a harmless edit with `check` and `accept`, and then the change in
question. Everything but the disk and HTTP is the real thing.
"""

import argparse
import asyncio
import difflib
import random
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from msgspec import structs
from worlds import World, chances, shifted

from evalkit.config.settings import Settings
from evalkit.core.notes import Sensitivity
from evalkit.core.usage import Price
from evalkit.project.tree import Tree
from evalkit.store.baseline import baseline_text
from evalkit.workflows.accept import next_baseline
from evalkit.workflows.evaluate import evaluate
from evalkit.workflows.opening import Project
from evalkit.workflows.options import Options
from evalkit.workflows.reasons import Choice

GUILTY = "It takes on nearby work too."
PLANTED = {"0.99 to 0.02": (0.99, 0.02), "0.99 to 0.3": (0.99, 0.3), "0.7 to 0.1": (0.7, 0.1)}
LOSSES = [*PLANTED, "skill loses 12%", "all lose 8%"]
ROWS = ["no effect", "jiggle 0.5", "order shock", *LOSSES, "erosion", "upgrade, as good", "upgrade, 8% worse"]
FURTHER_ROWS = ["latency", "drift", "claimed skill loss", "relapse", *(f"blame: {row}" for row in LOSSES)]
FURTHER_ROWS += ["upgrade, as good, from one trial", "upgrade, 8% worse, from one trial"]


class Life:
    """One project, held in memory."""

    def __init__(self, world, effort=None, concurrency=8):
        settings = Settings(
            model="simulated", price=Price(input=0, output=0), effort=effort, concurrency=concurrency, probes=False
        )
        self.world, self.rng = world, random.Random(f"edits {world.seed}")
        self.project = Project(
            Tree(Path()), world.library, world.cases, home=Path(), profile="default", settings=settings, baseline=None
        )

    def add(self, sentence, skill=None):
        library = self.project.library
        skill = library[skill or self.rng.choice(library.names)]
        edited = skill.edited(description=f"{skill.description} {sentence}")
        self.project = replace(self.project, library=library.replacing(skill.name, edited))

    async def evaluate(self, **options):
        self.world.prefixes.clear()
        self.world.calls = self.world.cache_hits = 0
        return await evaluate(self.project, Options(backend=self.world, **options))

    async def check(self, **options):
        return await self.evaluate(gate=True, **options)

    def accept(self, run, reason=""):
        baseline = next_baseline(self.project, run, Choice(everything=True, reason=reason))
        self.project = replace(self.project, baseline=baseline)

    async def start(self):
        """Whether the earlier check was green. It has one trial a case to go on."""
        self.accept(await self.evaluate())
        self.add("It is tidy.")
        if (run := await self.check()).exit_code:
            return False
        self.accept(run)
        return True


def effect_of(row, world, rng):
    """What the guilty sentence does."""
    jiggles = [rng.gauss(0, 0.5) for _ in world.cases]
    if row in PLANTED:
        return lambda case, chance: PLANTED[row][1] if case == 0 else chance
    return {
        "jiggle 0.5": lambda case, chance: shifted(chance, jiggles[case]),
        "skill loses 12%": lambda case, chance: chance * 0.88 if world.skill_of(case) == world.names[0] else chance,
        "all lose 8%": lambda case, chance: chance * 0.92,
    }.get(row, lambda case, chance: chance)


async def one_run(row, cases, seed, fixed=False, noise="fitted", effort=None):
    rng, change = random.Random(f"{seed} {cases} {noise}"), row.removeprefix("blame: ")
    world = World(chances(noise, rng, cases), (seed, row), fixed, order_shock=2.0 * (row == "order shock"))
    if change in PLANTED:
        world.chances[0] = PLANTED[change][0]
    life = Life(world, effort)
    if row.endswith("from one trial"):
        life.accept(await life.evaluate())
    tally = Counter(runs=1, first_not_green=not (life.project.baseline or await life.start()))
    world.effects[GUILTY] = effect_of(change, world, rng)
    run = await (SCENES.get(row.partition(",")[0].partition(":")[0], an_edit))(life, row, tally)
    tally.update(not_green=run.exit_code != 0, red=run.exit_code == 1, calls=run.spend.calls)
    return tally


async def an_edit(life, row, tally):
    life.add(GUILTY)
    run = await life.check()
    tally.update(cache_hits=life.world.cache_hits)
    if row == "no effect" and not run.exit_code:
        before = baseline_text(life.project.baseline).splitlines(keepends=True)
        life.accept(run)
        after = baseline_text(life.project.baseline).splitlines(keepends=True)
        tally.update(diff_bytes=len("".join(difflib.unified_diff(before, after))))
    return run


async def among_other_edits(life, row, tally):
    """Four skills get two harmless sentences each, and one of them the guilty one between the two."""
    for place, skill in enumerate(life.rng.sample(life.world.names, 4)):
        for sentence in ("It is quick.", *([GUILTY] if place == 0 else []), "It keeps the tone plain."):
            life.add(sentence, skill)
    run = await life.check()
    named = {blame.text for found in run.findings.regressions for blame in found.blame}
    tally.update(blamed=named == {GUILTY}, misblamed=bool(named - {GUILTY}))
    return run


async def erosion(life, row, tally):
    """Up to ten edits, each of which takes 1% from every case, and is accepted unless it is red."""
    for number in range(10):
        life.world.effects[sentence := f"It notes point {number}."] = lambda case, chance: chance * 0.99
        life.add(sentence)
        tally.update(edits=1)
        if (run := await life.check()).exit_code:
            break
        life.accept(run)
    return run


async def upgrade(life, row, tally):
    life.project = replace(life.project, settings=structs.replace(life.project.settings, model="next"))
    life.world.seed, life.world.drift = (life.world.seed, "next"), 0.92 if "worse" in row else 1
    return await life.check(upgrade=True)


async def drift(life, row, tally):
    """Every chance falls by 8%. The run counted is that of a harmless edit, and then comes a re-baseline."""
    life.world.drift = 0.92
    run = await an_edit(life, row, tally)
    life.accept(await life.check(upgrade=True), "re-baseline")
    life.add("It is calm.")
    tally.update(calls_after=(await life.check()).spend.calls)
    return run


async def relapse(life, row, tally):
    """A skill's loss of 35% is accepted, and then mended. The run counted is that in which it comes back."""
    world = life.world

    def loss(case, chance):
        return chance * 0.65 if world.skill_of(case) == world.names[0] else chance

    world.effects["It is broad."] = world.effects[GUILTY] = loss
    world.effects["But not too broad."] = lambda case, chance: chance / loss(case, 1)
    for sentence in ("It is broad.", "But not too broad."):
        life.add(sentence)
        life.accept(await life.check(), "for now")
    return await an_edit(life, row, tally)


async def claimed_loss(life, row, tally):
    """One skill loses as much as a green check of this project says that it would usually see."""
    life.add("It is calm.")
    seen = [note.skill for note in (await life.check()).findings.notes if isinstance(note, Sensitivity)]
    kept, world = 1 - (seen[0] or 1), life.world
    world.effects[GUILTY] = lambda case, chance: chance * kept if world.skill_of(case) == world.names[0] else chance
    tally.update(claimed=1 - kept)
    return await an_edit(life, row, tally)


async def latency(life, row, tally):
    """A harmless edit at 500 ms a call, against the time that it would take if no connection were ever idle."""
    life.world.latency = 0.5
    run = await an_edit(life, row, tally)
    tally.update(slowness=run.seconds / (run.spend.calls * 0.5 / life.project.settings.concurrency))
    return run


SCENES = {
    "latency": latency,
    "blame": among_other_edits,
    "erosion": erosion,
    "upgrade": upgrade,
    "drift": drift,
    "relapse": relapse,
    "claimed skill loss": claimed_loss,
}


def cell(row, cases, seeds, **world):
    async def runs():
        total = Counter()
        for seed in seeds:
            total.update(await one_run(row, cases, seed, **world))
        return total

    return asyncio.run(runs())


def described(tally, cases):
    runs = tally["runs"]
    told = f"{tally['not_green'] / runs:6.1%} not green, {tally['calls'] / runs / cases:5.2f} calls a case"
    more = {
        "blamed": lambda: f"blame right in {tally['blamed']} of {tally['red']}, wrong in {tally['misblamed']}",
        "diff_bytes": lambda: (
            f"diff {tally['diff_bytes'] / runs / 1000:.1f} kB, cache {tally['cache_hits'] / tally['calls']:.0%}, "
            f"earlier check not green in {tally['first_not_green']}"
        ),
        "slowness": lambda: f"{tally['slowness'] / runs:.2f} times the least time",
        "edits": lambda: f"after {tally['edits'] / runs:.1f} edits",
        "calls_after": lambda: f"red in {tally['red']}, then {tally['calls_after'] / runs / cases:.2f} calls a case",
        "claimed": lambda: f"claimed {tally['claimed'] / runs:.0%}",
    }
    return "; ".join([told, *(text() for key, text in more.items() if key in tally)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="?", type=int, default=300)
    parser.add_argument("--rows", nargs="+", choices=ROWS + FURTHER_ROWS, default=ROWS)
    parser.add_argument("--cases", nargs="+", type=int, default=[20, 60, 300])
    parser.add_argument("--answers", nargs="+", choices=["random", "fixed"], default=["random", "fixed"])
    parser.add_argument("--noise", choices=["fitted", "tuned", "noisy", "drifted"], default="fitted")
    parser.add_argument("--effort", choices=["lean", "standard", "thorough"])
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    seeds = range(args.seed, args.seed + args.runs)
    with ProcessPoolExecutor() as pool:
        cells = {
            (row, cases, answers): pool.submit(
                cell, row, cases, seeds, fixed=answers == "fixed", noise=args.noise, effort=args.effort
            )
            for row in args.rows
            for cases in args.cases
            for answers in args.answers
        }
        for (row, cases, answers), tally in cells.items():
            print(f"{row:34}{cases:4} {answers:7}{described(tally.result(), cases)}", flush=True)


if __name__ == "__main__":
    main()
