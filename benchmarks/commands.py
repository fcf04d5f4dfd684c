"""Time each command, as a process, under the lexical router.

    python benchmarks/commands.py [LIBRARY ...]

It times the example, each LIBRARY, and 1,000 generated skills with 10,000 cases.
"""

import json
import random
import shutil
import sys
import tempfile
from pathlib import Path

from tabulate import tabulate
from timing import timed

from evalkit.tools.init import start_project
from evalkit.workflows.opening import open_project

EVALKIT = str(Path(sys.executable).with_name("evalkit"))


def generate(root, skills=1000, cases_each=10):
    """Words follow Zipf's law, and each query shares half of its words with its skill's description."""
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghiklmnoprstuw", k=rng.randint(4, 9))) for _ in range(20_000)]
    common = [word for rank, word in enumerate(words, 1) for _ in range(max(1, 20_000 // (rank + 20)))]
    (root / "suites").mkdir(parents=True)
    for name in (f"skill-{number}" for number in range(skills)):
        own = rng.choices(common, k=40)
        description = f"{' '.join(own[:20])}. Use when {' '.join(own[20:35])}. Not for {' '.join(own[35:])}."
        (root / "skills" / name).mkdir(parents=True)
        body = " ".join(rng.choices(common, k=400))
        (root / f"skills/{name}/SKILL.md").write_text(f"---\nname: {name}\ndescription: {description}\n---\n{body}\n")
        queries = [" ".join(rng.sample(own[:35], 6) + rng.choices(common, k=6)) for _ in range(cases_each)]
        lines = "".join(f"  - query: {json.dumps(query)}\n" for query in queries)
        (root / f"suites/{name}.yaml").write_text(f"skill: {name}\ncases:\n{lines}")


def time_all(root):
    project, seconds = open_project(root), {}
    skill = project.library[next(name for case in project.cases for name in case.expected)]

    def time(label, *command):
        command = command or [EVALKIT, *label.replace("SKILL", skill.name).split()]
        seconds[label], megabytes = timed(command, root, codes=(0, 1, 3))
        print(f"{root.name}: {label} {seconds[label]:.2f} s, {megabytes:.0f} MB", file=sys.stderr)

    for label in ("cases", "route hello", "lint", "index", "doctor", "run", "report", "accept", "check"):
        time(label)
    time("pytest -m skills", sys.executable, "-m", "pytest", "-q", "-m", "skills")
    time("evalkit.check()", sys.executable, "-c", "import evalkit; evalkit.check()")
    time("diff", EVALKIT, "diff", "reports/baselines/default.json", "reports/latest")
    for shard in "12":
        timed([EVALKIT, "check", "--shard", f"{shard}/2", "--out", f"reports/latest/{shard}"], root, repeats=1)
    time("merge", EVALKIT, "merge", "reports/latest/1", "reports/latest/2")
    time("compare", EVALKIT, "compare", "--routers", "lexical")
    time("mutate --skill SKILL")
    if len(project.library) <= 200:
        time("mutate")
    (root / skill.file).write_text(f"---\nname: {skill.name}\ndescription: Does things.\n---\n{skill.body}\n")
    time("check, with a spoiled description", EVALKIT, "check")
    time("fix SKILL")
    time("generate")
    time("init")
    return seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        start_project(example := Path(scratch, "example"))
        copies = [shutil.copytree(library, Path(scratch, Path(library).name)) for library in sys.argv[1:]]
        generate(generated := Path(scratch, "generated"))
        columns = {root.name: time_all(root) for root in (example, *copies, generated)}
    rows = [[label, *(column.get(label) for column in columns.values())] for label in columns["example"]]
    print(tabulate(rows, ["command", *columns], floatfmt=".2f"))
