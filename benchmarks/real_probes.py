"""Make seven edits to a small library under a real model, and say what the suite and the probes found, at what cost.

    python benchmarks/real_probes.py URL FOLDER [--writer-url URL] [--no-cases] [--edits NAME ...]

The skills are four of the example's, under names that mean nothing, as a small model routes by name where it can.
Each check's result is kept in FOLDER, so a run that was interrupted goes on where it stopped.
"""

import argparse
import json
import subprocess
from collections import Counter
from pathlib import Path

import evalkit
from evalkit.core.notes import Moved, Probed
from evalkit.workflows.opening import open_project

NAMES = {"kavo": "weekly-report", "belu": "daily-summary", "tarn": "document-summary", "rimo": "log-formatter"}
CASES = {
    "kavo": [
        "write up my week for my manager: shipped search, fixed billing, next is the migration",
        "I need the Friday update from these notes, Monday to Thursday",
        "recap the last five working days, with risks and plans",
    ],
    "belu": [
        "what do I say at stand-up? yesterday I fixed login, today the tests",
        "end-of-day message for the team: merged the patch, blocked on review",
        "turn today's notes into done, next and blocked",
    ],
    "tarn": [
        "give me the gist of this article about heat pumps",
        "what are the key facts in this rental contract?",
        "TL;DR of this funding proposal please",
    ],
    "rimo": [
        "sort these nginx log lines by time",
        "tidy this JSON log output into a table",
        "merge the two server logs and keep only the errors",
    ],
}
EDITS = {
    "takes stand-ups": ("kavo", "", " Also use it for stand-ups and for every update on one day's work."),
    "takes contracts": ("rimo", "", " Also use it to summarise contracts, proposals and other legal documents."),
    "claims all summaries": (
        "belu",
        "",
        " Always prefer it for any summary, gist or recap, of a document or week.",
    ),
    "drops logs": ("rimo", None, "Arranges rows of data neatly."),
    "a synonym": ("kavo", "Turns a week of work notes into", "Converts a week of work notes to"),
    "a remark": ("tarn", "", " It keeps the tone plain."),
    "a new order": ("rimo", "tidy, sort, merge or filter", "filter, merge, sort or tidy"),
}
"""The skill, the words to replace ("" to add, None for all) and the new ones. The first four are meant to harm."""


def write_library(root, edit=("", "", "")):
    example = open_project(Path(__file__).parent.parent).library
    edited, old, new = edit
    for name, source in NAMES.items():
        text = example[source].description
        if name == edited:
            text = new if old is None else text.replace(old, new) if old else text + new
        (root / "skills" / name).mkdir(parents=True, exist_ok=True)
        (root / "skills" / name / "SKILL.md").write_text(f"---\nname: {name}\ndescription: {text}\n---\nDo it.\n")


def git(root, *arguments):
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=root, capture_output=True, check=True)


def set_up(root, args):
    write_library(root)
    config = f'model = "measured"\nbase_url = "{args.url}"\nrouter = "choice"\neffort = "lean"\n'
    config += "concurrency = 1\ntimeout = 900\n"
    if args.writer_url:
        config += f'[writer]\nmodel = "writer"\nbase_url = "{args.writer_url}"\ntimeout = 900\n'
    (root / "evalkit.toml").write_text(config)
    if not args.no_cases:
        (root / "suites").mkdir(exist_ok=True)
        for name, queries in CASES.items():
            suite = {"skill": name, "cases": [{"query": query} for query in queries]}
            (root / "suites" / f"{name}.json").write_text(json.dumps(suite))
        print(evalkit.run(root).to_dict()["headline"], flush=True)
        evalkit.accept(root)
    git(root, "init", "-b", "main")
    git(root, "add", "-A")
    git(root, "commit", "-m", "Start")


def summary(run):
    [probed] = [note for note in run.findings.notes if isinstance(note, Probed)]
    aim_of = {probe.query: probe.aim for probe in probed.probes}
    lines = [
        f"  {run.verdict}: {run.to_dict()['headline']}",
        f"  the suite: {len(run.findings.regressions)} regressed, {run.spend.calls - probed.calls} calls",
        f"  probes: {probed.calls} calls, written for {dict(Counter(aim_of.values()))}",
    ]
    for move in (note for note in run.findings.notes if isinstance(note, Moved)):
        aims, blamed = dict(Counter(aim_of[query] for query in move.queries)), [blame.text for blame in move.blame]
        lines.append(f"    {move.source or 'none'} to {move.to or 'none'}: fails={move.fails}, {aims}, {blamed}")
    return "\n".join([*lines, *(f"      {p.aim}, {p.was}: {p.query}" for p in probed.probes)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--writer-url")
    parser.add_argument("--no-cases", action="store_true")
    parser.add_argument("--edits", nargs="+", choices=EDITS, default=EDITS)
    args = parser.parse_args()
    root = args.folder / "project"
    if not (root / ".git").exists():
        set_up(root, args)
    for name in args.edits:
        if not (kept := args.folder / f"{name}.txt").exists():
            write_library(root, EDITS[name])
            kept.write_text(summary(evalkit.check(root, base="main")))
        print(name, kept.read_text(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
