"""Time `evalkit run` under an agent that answers at once, with and without a folder for each trial.

python benchmarks/own_agent.py
"""

import tempfile
from pathlib import Path

from commands import EVALKIT, generate
from tabulate import tabulate
from timing import timed

AGENT = """
def steps(count):
    function = {"name": "search", "arguments": '{"for": "it"}'}
    step = [{"role": "assistant", "tool_calls": [{"function": function}]}, {"role": "tool", "content": "word " * 200}]
    return step * count + [{"role": "assistant", "content": "Done."}]

def pick(query, library):
    return None

def short(messages):
    return steps(2)

def long(messages):
    return steps(200)

def with_folder(messages, folder):
    return steps(2)
"""


def main():
    rows = []
    for skills, cases_each in ((20, 10), (200, 1)):
        with tempfile.TemporaryDirectory() as folder:
            generate(Path(folder), skills, cases_each)
            Path(folder, "mine.py").write_text(AGENT)
            for name in ("pick", "short", "long", "with_folder"):
                command = [EVALKIT, "run", "--router", f"mine:{name}", "--max-tokens", str(10**12)]
                rows.append([skills, skills * cases_each, name, *timed(command, folder)])
    print(tabulate(rows, ["skills", "cases", "agent", "seconds", "MB"], floatfmt=".1f"))


if __name__ == "__main__":
    main()
