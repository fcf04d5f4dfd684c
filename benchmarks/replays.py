"""What a run costs and how long a rate limit holds it up, against replays of the providers on loopback.

    python benchmarks/replays.py [cost] [cache] [limit] [--evalkit PROGRAM]

No hosted service is called. Dollars are the replay's token counts at the listed price, and no bill.
"""

import argparse
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from evalkit.config.settings import ModelSettings
from evalkit.core.usage import Usage, cost
from evalkit.models.prices import find_price

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))

from limits import Bucket, Fixed, Sliding
from providers import Anthropic, AnthropicAsOpenAI, OpenAI, Provider, environment, tokens
from scripted import Server, error

RATE, LIMITED_CASES, REPLY_SECONDS = 8, 200, 0.2
LIMITS = {
    "evenly spaced": lambda: Bucket(RATE),
    "a bucket of 8": lambda: Bucket(RATE, RATE),
    "a sliding second": lambda: Sliding(RATE),
    "each whole second": lambda: Fixed(RATE),
}


@contextmanager
def project(program, provider):
    """Gives the folder, the server, and a function that runs evalkit there."""
    server = Server()
    server.script = provider
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("OPENAI_", "ANTHROPIC_"))}
    variables |= environment(provider, server, "no-key-required")
    with tempfile.TemporaryDirectory() as folder:

        def evalkit(*arguments):
            return subprocess.run([program, *arguments], cwd=folder, env=variables, capture_output=True, text=True)

        yield Path(folder), server, evalkit
    server.stop()


def configure(folder, provider):
    (folder / "evalkit.toml").write_text(f'model = "{provider.model}"\n{provider.config}\n')


def fill(folder, cases):
    """50 skills in a prompt of about 6,400 tokens, and queries of 50."""
    rng = random.Random(1)

    def words(number):
        return " ".join("".join(rng.choices("abcdefghij", k=4)) for _ in range(number))

    for number in range(50):
        (home := folder / f"skills/skill-{number}").mkdir(parents=True)
        text = f"---\nname: skill-{number}\ndescription: Handles topic{number}. {words(114)}\n---\nDo it.\n"
        (home / "SKILL.md").write_text(text)
    written = [{"query": f"topic{n % 50} {words(47)}", "expect": {"skills": [f"skill-{n % 50}"]}} for n in range(cases)]
    (folder / "suites").mkdir()
    (folder / "suites/all.json").write_text(json.dumps({"cases": written}))


def costs(program):
    price = find_price(ModelSettings(model=Anthropic.model), None)
    print(f"1,000 cases on {Anthropic.model}, at {price}")
    for provider in (AnthropicAsOpenAI(), Anthropic(seconds_to_reply=0.02)):
        with project(program, provider) as (folder, server, evalkit):
            fill(folder, 1000)
            configure(folder, provider)
            done = evalkit("run", "--json")
            if done.returncode:
                print(f"  {type(provider).__name__}: exit {done.returncode}")
                continue
            totals = json.loads(done.stdout)["totals"]
            usage = Usage(**{kind: totals[f"{kind}_tokens"] for kind in ("input", "output", "cached", "cache_write")})
            prefix = tokens(server.requests[0].system)
            print(f"  {type(provider).__name__}: ${cost(usage, price):.2f}; a system message of {prefix:,}; {usage}")


def cache(program):
    print("The share of the example's catalogue tokens that are cache reads")
    edits = {"a harmless edit": "Be kind.", "a regression": "Also for a weekly status report of milestones."}
    for provider in (Anthropic(seconds_to_reply=0.02), OpenAI(seconds_to_reply=0.02)):
        with project(program, provider) as (folder, _, evalkit):

            def measure(what, command, provider=provider):
                provider.catalogues.clear()
                code = evalkit(command).returncode
                print(f"  {provider.model}, {what}: {provider.share_of_catalogue_read:.1%}", end="")
                print(f" of {len(provider.catalogues)} calls, exit {code}")

            evalkit("init")
            configure(folder, provider)
            if isinstance(provider, OpenAI):  # the example alone is under the 1,024 tokens that it caches
                (home := folder / "skills/filler").mkdir()
                (home / "SKILL.md").write_text(f"---\nname: filler\ndescription: {'Pads the list out. ' * 60}\n---\n")
            measure("run", "run")
            evalkit("accept")
            before = (skill := folder / "skills/daily-summary/SKILL.md").read_text()
            for what, sentence in edits.items():
                skill.write_text(before.replace("to the team.", f"to the team. {sentence}"))
                measure(f"check of {what}", "check")


class Limited(Provider):
    model = "any"

    def __init__(self, limit):
        super().__init__()
        self._limit, self._lock = limit, threading.Lock()

    def __call__(self, asked):
        with self._lock:
            wait = self._limit(time.monotonic())
        if wait:
            return error(429, "Rate limit reached.", {"retry-after-ms": math.ceil(wait * 1000)})
        time.sleep(REPLY_SECONDS)
        return super().__call__(asked)


def limits(program):
    print(f"{LIMITED_CASES} cases at {RATE} requests a second, in wall seconds of the whole process")
    for name, make in LIMITS.items():
        with project(program, provider := Limited(limit := make())) as (folder, server, evalkit):
            fill(folder, LIMITED_CASES)
            configure(folder, provider)
            started = time.perf_counter()
            code = evalkit("run").returncode
            seconds, least = time.perf_counter() - started, limit.least_time(LIMITED_CASES) + REPLY_SECONDS
            answered = len(provider.replies)
            print(f"  {name}: {seconds:.1f} s, {seconds / least:.2f} times the least ({least:.1f} s), ", end="")
            print(f"{answered} answered, {len(server.requests) - answered} refused, exit {code}")


if __name__ == "__main__":
    parts = {"cost": costs, "cache": cache, "limit": limits}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--evalkit", default=str(Path(sys.executable).with_name("evalkit")))
    args = parser.parse_args()
    for part in args.parts or parts:
        parts[part](args.evalkit)
