"""Simulated models for the gate's benchmark: how often each case passes, and what an edit does to that."""

import asyncio
import hashlib
import json
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from math import exp, log

from evalkit.core.case import Case, Expect
from evalkit.core.messages import Call, Reply
from evalkit.core.skill import Library, Skill
from evalkit.core.usage import Usage

SKILLS = {20: 4, 60: 10, 300: 20}


def chances(noise, rng, cases):
    """`fitted` is fitted to 5,583 public results of hosted models."""
    if noise == "tuned":
        shaky, hopeless = round(0.12 * cases), round(0.08 * cases)
        drawn = [rng.uniform(0.3, 0.9) for _ in range(shaky)] + [0.03] * hopeless + [0.99] * (cases - shaky - hopeless)
        return rng.sample(drawn, cases)
    if noise == "drifted":
        return [0.92 * chance for chance in chances("fitted", rng, cases)]
    shape = {"fitted": (0.3, 0.06), "noisy": (2, 0.5)}[noise]
    return [min(max(rng.betavariate(*shape), 0.001), 0.999) for _ in range(cases)]


def shifted(chance, by):
    return 1 / (1 + exp(-log(chance / (1 - chance)) - by))


def draw(*parts):
    """A number from 0 to 1 that its parts fix."""
    return int.from_bytes(hashlib.md5(repr(parts).encode()).digest()[:6]) / 2**48


@dataclass
class World:
    """A model in which some sentences, when the catalogue has them, change how often cases pass."""

    chances: list[float]
    seed: object
    fixed: bool = False
    """The answer is a function of the prompt, as at temperature 0."""
    effects: dict[str, Callable[[int, float], float]] = field(default_factory=dict)
    """For each sentence: from a case's number and its chance to its new chance."""
    order_shock: float = 0.0
    drift: float = 1.0
    prefixes: set[str] = field(default_factory=set)
    cache_hits: int = 0
    calls: int = 0
    latency: float = 0.0

    def __post_init__(self):
        self.random = random.Random(repr(self.seed))
        self.names = [f"skill-{number:02}" for number in range(SKILLS.get(len(self.chances), 20))]
        self.library = Library(Skill(name=n, description=f"Does job {n}. Use it for that.") for n in self.names)
        self.cases = [
            Case(
                id=f"c{i}",
                query=str(i),
                expect=Expect(skills=[self.skill_of(i)]),
                file=f"suites/{self.skill_of(i)}.yaml",
            )
            for i in range(len(self.chances))
        ]

    def skill_of(self, case):
        return self.names[case % len(self.names)]

    def pick(self, catalogue, prompt, case):
        """A failure is a miss for half the cases, and a theft for the rest."""
        chance = self.chances[case] * self.drift
        for sentence, effect in self.effects.items():
            chance = effect(case, chance) if sentence in catalogue else chance
        if self.order_shock:
            shock = random.Random(f"{self.seed} {catalogue} {self.skill_of(case)}").gauss(0, self.order_shock)
            chance = shifted(chance, shock)
        if (draw(self.seed, prompt, case) if self.fixed else self.random.random()) < chance:
            return self.skill_of(case)
        return None if case // len(self.names) % 2 else self.skill_of(case + 1)

    async def send(self, request):
        """As a `Backend`. A catalogue that it has answered before counts as served from a prefix cache."""
        system = request.messages[0]
        self.calls += 1
        self.cache_hits += system.text in self.prefixes
        if self.latency:
            await asyncio.sleep(self.latency)
        self.prefixes.add(system.text)
        usage = Usage(input=len(system.whole) // 4, output=10 + self.calls % 7)
        if name := self.pick(system.text, system.whole, int(request.messages[-1].text)):
            return Reply(calls=[Call(id="1", name="load_skill", arguments=json.dumps({"name": name}))], usage=usage)
        return Reply(text="Done.", usage=usage)

    async def close(self):
        pass
