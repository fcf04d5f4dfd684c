"""How `evalkit lint` scales: CPU seconds and peak memory on generated libraries.

    python benchmarks/lint.py

Each skill has one case and a body of 200 words, and calls the next.
"""

import json
import random
import sys
import tempfile
from pathlib import Path

from timing import timed

CHANCE = random.Random(1)
WORDS = ["".join(CHANCE.choices("abcdefghiklmnoprstuw", k=CHANCE.randint(4, 9))) for _ in range(20_000)]


def words(many):
    return " ".join(CHANCE.choices(WORDS, k=many))


DESCRIPTIONS = {
    "25 random words": lambda: words(25),
    "one template": lambda: f"Use when the user wants to create, list, update or delete records in {words(1)}.",
}


def generate(root, skills, describe):
    cases = []
    for number in range(skills):
        name, body = f"skill-{number}", words(200)
        if number + 1 < skills:
            body += f"\n\nLoad the `skill-{number + 1}` skill."
        (root / "skills" / name).mkdir(parents=True)
        (root / f"skills/{name}/SKILL.md").write_text(f"---\nname: {name}\ndescription: {describe()}\n---\n{body}\n")
        cases.append({"query": words(8), "expect": {"skills": [name]}})
    (root / "suites").mkdir()
    (root / "suites/all.json").write_text(json.dumps({"cases": cases}))


def main():
    for kind, describe in DESCRIPTIONS.items():
        for skills in (1000, 10_000):
            with tempfile.TemporaryDirectory() as folder:
                generate(Path(folder), skills, describe)
                seconds, megabytes = timed([Path(sys.executable).with_name("evalkit"), "lint"], folder, cpu=True)
            print(f"{kind}, {skills:,} skills: {seconds:.1f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
