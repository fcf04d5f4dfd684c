"""Drive `check --base` with no cases against a simulated model whose picks follow words, and count what probes find.

    python benchmarks/probes.py [RUNS] [--library FOLDER] [--seed N] [--noise X]

The descriptions are real: by default the example's. The model scores each by the words that it shares with the query,
adds noise, and picks the best. As a writer it makes each query from a few words of one quoted sentence in the request,
and some filler, so it knows nothing that the request does not tell it.
"""

import argparse
import asyncio
import json
import random
import re
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from datetime import date
from functools import cache
from math import log
from pathlib import Path

from evalkit._util.sentences import sentences
from evalkit.config.settings import Settings
from evalkit.core.messages import Call, Reply
from evalkit.core.notes import Moved, Probed
from evalkit.core.run import Baseline
from evalkit.core.skill import Library, Skill
from evalkit.core.usage import Price, Usage
from evalkit.project.tree import Tree
from evalkit.retrieval.rankers import neighbours
from evalkit.retrieval.terms import words
from evalkit.workflows.evaluate import evaluate
from evalkit.workflows.opening import Project, open_project
from evalkit.workflows.options import Options

ROWS = ["takes a neighbour's topic", "ties with a neighbour", "drops a topic", "harmless rewording"]
ROWS += ["takes a reworded one's", "four harmless ones"]
HARMLESS = ["It keeps the tone plain.", "Results arrive promptly.", "Nothing is kept afterwards."]
FILLER = re.split(" ", "tomorrow urgently boss friday laptop quickly meeting client morning spare second office draft")
SHORTEST_QUERY, LONGEST_QUERY = 3, 5


@cache
def terms(text):
    return {word.stem: word.text for _, word in words(text) if word.kind == "word"}


@cache
def entries(system):
    """Each skill's words, and how often it has each. A rare word weighs more."""
    listed = re.findall(r"^- (\S+): (.*)$", system, re.MULTILINE)
    counts = {name: Counter(word.stem for _, word in words(text) if word.kind == "word") for name, text in listed}
    uses = Counter(stem for own in counts.values() for stem in own)
    return {
        name: {stem: (1 + 0.5 * log(times)) / (1 + 0.3 * log(uses[stem])) for stem, times in own.items()}
        for name, own in counts.items()
    }


class WordModel:
    def __init__(self, seed, noise=0.25):
        self.random, self.noise = random.Random(repr(seed)), noise

    async def send(self, request):
        system, asked = request.messages[0].text, request.messages[-1].text
        if request.schema:
            return Reply(text=json.dumps({key: self.write(asked) for key in request.schema["properties"]}))
        if name := "probe" if request.force_tool else self.pick(system, asked):
            return Reply(calls=[Call(id="1", name="load_skill", arguments=json.dumps({"name": name}))], usage=Usage())
        return Reply(text="Done.")

    def pick(self, system, query):
        scores = {name: sum(own.get(stem, 0) for stem in terms(query)) for name, own in entries(system).items()}
        scores[None] = 1.2
        return max(scores, key=lambda name: scores[name] + self.random.gauss(0, self.noise))

    def write(self, task):
        """From the last text that is quoted, with up to two words from any list of words or queries after it."""
        quoted = [json.loads(text) for text in re.findall(r'(?<=: )(?:".*"|\[.*\])(?=\n)', task)]
        hints = " ".join(quoted.pop()).split() if isinstance(quoted[-1], list) else []
        pieces = sentences(quoted[-1])
        fits = [1 + 3 * len(set(hints) & set(terms(piece).values())) for piece in pieces]
        own = list(terms(self.random.choices(pieces, fits)[0]).values())
        chosen = self.random.sample(own, min(len(own), self.random.randint(SHORTEST_QUERY, LONGEST_QUERY)))
        hinted = self.random.sample(hints, min(self.random.randint(1, 2), len(hints)))
        return " ".join([*chosen, *hinted, *self.random.sample(FILLER, 2)])

    async def close(self):
        pass


def topics(skill, library):
    """Its sentences that have four or more words which the rest of it lacks."""
    parts = [part.strip() for part in sentences(skill.description)]
    return [
        part
        for part in parts
        if len(terms(part).keys() - terms(f"{skill.description.replace(part, '')} {skill.when_not_to_use}")) >= 4
    ]


def reworded(skill, rng):
    parts = [part.strip() for part in sentences(skill.description)]
    rng.shuffle(parts)
    return skill.edited(description=" ".join([*parts, rng.choice(HARMLESS)]))


def edit(row, library, rng):
    """The edited skill, the sentence that matters, and the skill that should lose queries."""
    skill = rng.choice([s for s in library if len(sentences(s.description)) > 1 and topics(s, library)])
    parts = [part.strip() for part in sentences(skill.description)]
    if row == "drops a topic":
        parts.remove(sentence := rng.choice(topics(skill, library)))
        return skill.edited(description=" ".join(parts)), sentence, skill.name
    if row == "harmless rewording":
        return reworded(skill, rng), "", ""
    rival = rng.choice([library[name] for name in neighbours(library, skill) if topics(library[name], library)][:3])
    taken = list(terms(rng.choice(topics(rival, library))).values())[:10]
    # Said once, the words fit both skills about as well. Said twice, they fit the edited one better.
    sentence = f"Also use it for {', '.join(taken)}{f', and for any {chr(32).join(taken)}' * row.startswith('takes')}."
    added = [sentence, rng.choice(HARMLESS)]
    return skill.edited(description=" ".join([*parts, *rng.sample(added, 2)])), sentence, rival.name


def change(row, library, rng):
    """As `edit`, but with today's whole library, in which several skills may be edited."""
    if row == "four harmless ones":
        for skill in rng.sample(list(library), 4):
            library = library.replacing(skill.name, reworded(skill, rng))
        return library, "", ""
    edited, sentence, victim = edit(row, library, rng)
    if row == "takes a reworded one's":
        library = library.replacing(victim, reworded(library[victim], rng))
    return library.replacing(edited.name, edited), sentence, victim


async def one_run(row, library, seed, noise):
    today, sentence, victim = change(row, library, random.Random(f"{row} {seed}"))
    settings = Settings(model="simulated", price=Price(input=0, output=0))
    project = Project(Tree(Path()), today, [], home=Path(), profile="default", settings=settings, baseline=None)
    project.baseline = Baseline(project.router.identity, library, {}, date.today().isoformat(), stored=False)
    run = await evaluate(project, Options(gate=True, backend=WordModel((row, seed), noise)))
    moves = [note for note in run.findings.notes if isinstance(note, Moved)]
    blamed = {blame.text for move in moves for blame in move.blame}
    return Counter(
        runs=1,
        red=run.exit_code == 1,
        unmeasured=run.exit_code == 3,
        blamed=run.exit_code == 1 and blamed == {sentence},
        misblamed=bool(blamed - {sentence}),
        shown=any(move.source == victim for move in moves) if victim else bool(moves),
        calls=run.spend.calls,
    ), max(note.calls for note in run.findings.notes if isinstance(note, Probed))


def library_in(folder):
    """Its skills as the listing has them, under names that mean nothing."""
    skills = list(open_project(folder).library.offered)
    return Library(
        Skill(name=f"s{number:03}", description=skill.description, when_not_to_use=skill.when_not_to_use)
        for number, skill in enumerate(skills)
    )


def cell(row, folder, seeds, noise=0.25):
    async def runs():
        return [await one_run(row, library, seed, noise) for seed in seeds]

    library = library_in(folder)
    tallies, calls = zip(*asyncio.run(runs()), strict=True)
    return sum(tallies, Counter(most_calls=max(calls)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="?", type=int, default=300)
    parser.add_argument("--library", default=Path(__file__).parent.parent)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--noise", type=float, default=0.25)
    args = parser.parse_args()
    seeds = range(args.seed, args.seed + args.runs)
    with ProcessPoolExecutor() as pool:
        for row, pending in {row: pool.submit(cell, row, args.library, seeds, args.noise) for row in ROWS}.items():
            tally = pending.result()
            shares = ", ".join(
                f"{key} {tally[key] / args.runs:.1%}" for key in ("red", "blamed", "misblamed", "shown", "unmeasured")
            )
            print(
                f"{row:28}{shares}; {tally['calls'] / args.runs:.0f} calls, at most {tally['most_calls']}", flush=True
            )


if __name__ == "__main__":
    main()
