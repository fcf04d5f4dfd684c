"""Damage skill files, suites and eval files at random, and report any crash or slow read.

    python benchmarks/fuzz.py [ROUNDS] [SEED]

A round passes if the project opens, or is refused with an input error.
"""

import json
import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec
import yaml

from evalkit._util.errors import InputError
from evalkit.workflows.opening import open_project

GRADERS = [
    {"type": "skill-used", "value": {"pattern": "p*", "min": 1}},
    {"type": "skill_invocation", "config": {"required_skills": ["pdf"], "mode": "in_order"}},
    {"type": "tool_used", "tool": "Skill", "input_match": '"skill"\\s*:\\s*"(pdf|doc)"'},
    {"type": "regex", "pattern": "(?i)a+", "flags": "m"},
    {"type": "text", "config": {"contains": ["a"], "regex_not_match": ["b"]}},
]
DATA: dict[str, Any] = {
    "suites/a.json": {"skill": "pdf", "cases": [{"id": "a", "query": "q", "expect": {"skills": ["pdf"]}}]},
    "suites/b.yaml": {"cases": [{"query": "r", "repeat": {"text": "x", "size": 9}, "expect": {"forbid": ["pdf"]}}]},
    "pdf/evals/a.json": [{"query": "a b", "should_trigger": True}, {"q": "c", "expect": "no-trigger", "owner": "doc"}],
    "pdf/evals/evals.json": {
        "skill_name": "pdf",
        "evals": [{"prompt": "a", "files": ["a.json", {"path": "b", "content": "c"}], "assertions": ["x", *GRADERS]}],
    },
    "evals/doc.yaml": {"trigger": {"positive": ["a b", {"text": "c"}], "negative": [{"prompt": "d", "skill": "pdf"}]}},
    "evals/eval.yaml": {"skill": "doc", "graders": GRADERS[3:], "tasks": ["tasks/*.yaml"]},
    "evals/tasks/a.yaml": {"inputs": {"prompt": "a"}, "expected": {"should_trigger": True, "output_contains": ["b"]}},
    "promptfooconfig.yaml": {"prompts": ["{{a}}"], "tests": [{"vars": {"a": "b"}, "assert": GRADERS[:1]}]},
    "evals/c/case.yaml": {"tags": ["a"], "graders": GRADERS[2:]},
    "evalkit.overlay.yaml": {"cases": [{"query": "a b", "skip": "why"}, {"file": "*.csv", "expect": {"skills": []}}]},
    "skills/one.yaml": {"name": "one", "description": "Does one thing.", "instructions": "Do it.", "tags": ["a"]},
}
TEXTS = {
    "pdf/SKILL.md": "---\nname: pdf\ndescription: Use when: a #1\n  b\nmetadata:\n  tags: [@a, b]\n---\nBody\n",
    "doc/SKILL.md": '---\nname: doc\ndescription: >\n  Edits.\nversion: "1"\nx: &x [1]\ny: *x\n---\nBody\n',
    "evals/c/prompt.md": "---\nname: c\n---\nMerge it\n",
    "evals/c/graders/g.md": "---\ntype: llm\n---\nIs polite\n",
    "q.csv": 'query,expected_skill,acceptable_skills\n"a, b",pdf,doc\nc,,\n',
    "q.jsonl": '{"text": "a", "skill": "pdf"}\n{"messages": [{"role": "user", "content": "b"}], "skill": null}\n',
    "evalkit.toml": 'trials = 1\nexclude = ["x"]\n[[formats]]\nfiles = "q.csv"\nquery = "query"\n',
}
SAMPLES = TEXTS | {
    name: json.dumps(value, indent=1) if name.endswith(".json") else yaml.safe_dump(value)
    for name, value in DATA.items()
}

SPLINTERS = [*"{}[]:,\"'#&*!|>%@`\\\t\n\r -?\0é问\ufeff\u2028\x85", "---\n", "<<: ", "\\ud800", "null", "1e999", "../"]
VALUES = [None, True, 0, -1.5, 10**30, "", " ", "*", "pdf", "a b", "..", "/", "file://x.txt", "x" * 5000, "(", "\0"]
KEYS = ["query", "cases", "skill", "skills", "expect", "type", "vars", "files", "should_trigger", "turns", "pdf", ""]


def any_value(rng: random.Random, depth: int = 0) -> Any:
    match rng.randrange(4) if depth < 3 else 2:
        case 0:
            return [any_value(rng, depth + 1) for _ in range(rng.randrange(3))]
        case 1:
            return {rng.choice(KEYS): any_value(rng, depth + 1) for _ in range(rng.randrange(3))}
    return rng.choice(VALUES)


def reshaped(value: Any, rng: random.Random) -> Any:
    """Well-formed data with one part replaced or added."""
    if not value or not isinstance(value, dict | list) or rng.random() < 0.1:
        return any_value(rng)
    if isinstance(value, list):
        index = rng.randrange(len(value))
        return [*value[:index], reshaped(value[index], rng), *value[index + 1 :]]
    key = rng.choice([*value, *value, rng.choice(KEYS)])
    return value | {key: reshaped(value.get(key), rng)}


def spliced(text: str, rng: random.Random) -> bytes:
    data = text.encode()
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        patch = rng.choice([b"", rng.randbytes(1), data[:at][-20:], *(s.encode() for s in rng.sample(SPLINTERS, 5))])
        data = data[:at] + patch + data[at + rng.choice([0, 0, 1, 5, 40]) :]
    return data


def fuzz(root: Path, rounds: int, seed: int) -> tuple[Counter[str], list[str], float]:
    """How the rounds ended, each crash, and the longest read in seconds."""
    for name, text in SAMPLES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    rng, endings, crashes, longest = random.Random(seed), Counter[str](), [], 0.0
    for _ in range(rounds):
        name = rng.choice(list(SAMPLES))
        if name in DATA and rng.random() < 0.7:
            data = json.dumps(reshaped(DATA[name], rng), indent=1).encode()
        else:
            data = spliced(SAMPLES[name], rng)
        (root / name).write_bytes(data)
        start = time.process_time()
        try:
            project = open_project(root)
            msgspec.json.encode([project.cases, list(project.library), project.skipped])
            endings["opened"] += 1
        except InputError:
            endings["refused"] += 1
        except Exception:
            crashes.append(f"{name}: {data[:600]!r}\n{traceback.format_exc(-2)}")
        longest = max(longest, time.process_time() - start)
        (root / name).write_bytes(SAMPLES[name].encode())
    return endings, crashes, longest


def main(rounds: int = 10_000, seed: int = 0) -> int:
    with tempfile.TemporaryDirectory() as folder:
        endings, crashes, longest = fuzz(Path(folder), rounds, seed)
    print(*crashes[:10], f"{dict(endings)}; {len(crashes)} crashes; longest read {longest:.3f} s", sep="\n")
    return 1 if crashes else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
