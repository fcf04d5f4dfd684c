"""`evalkit route`."""

import asyncio
import sys
from argparse import ArgumentParser, Namespace

from evalkit._util.errors import InputError
from evalkit._util.text import one_line
from evalkit.cli import shared
from evalkit.retrieval.explain import Explanation, Row, explain
from evalkit.retrieval.rankers import ranker
from evalkit.routers.registry import name_of, ranker_of
from evalkit.workflows.opening import open_project

_WORDS_SHOWN = 6


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", help="what a user would say; - reads it from standard input")
    shared.add_project(parser)
    parser.add_argument(
        "--router", choices=("lexical", "hybrid"), help="default: hybrid if the profile uses it, else lexical"
    )
    parser.add_argument("--top", type=int, default=10, metavar="N", help="how many skills to show (default 10)")


def main(args: Namespace) -> int:
    if args.top < 1:
        raise InputError(f"--top must be at least 1, not {args.top}.")
    project = open_project(args.path, args.profile, {"router": args.router})
    own = name_of(project.settings)
    kind = ranker_of(project.settings)
    query = sys.stdin.buffer.read() if args.query == "-" else args.query.encode(errors="replace")
    query = query.decode(errors="replace")
    ranking = ranker(kind, project.settings, project.home / ".evalkit", project.home)
    found = asyncio.run(explain(ranking, project.library.offered, query, args.top))
    for error in project.broken:
        print(f"evalkit: left out: {one_line(str(error))}", file=sys.stderr)
    if args.json:
        shared.print_json({"format": 1, "query": query, "router": kind, "proxy": True, **found})
        return 0
    print(_verdict(found))
    if found["ranking"]:
        print(f"\n{_table(found['ranking'])}\n")
    for row in found["turned_away"]:
        print(f"Turned away by {one_line(row['skill'])}: {_words(row['against'])}")
    if found["unmatched"]:
        print(f"In no skill: {one_line(', '.join(found['unmatched']), 100)}")
    instead = "" if own == kind else f" This profile's own router is {one_line(own)}."
    print(f"The {kind} router is a proxy for a model's choice.{instead}")
    return 0


def _verdict(found: Explanation) -> str:
    if not found["ranking"]:
        return "No skill would load: none matches the query."
    name, score = one_line(found["ranking"][0]["skill"]), found["ranking"][0]["score"]
    if found["loaded"] and (winner := found["loaded"][0]) != found["ranking"][0]["skill"]:
        return f"{one_line(winner)} would load: {name} scores more, but has a lower priority in their conflict group."
    if found["loaded"]:
        return f"{name} would load: it scores {score:.2f}, and {found['bar']:.2f} is enough."
    return f"No skill would load: the best, {name}, scores {score:.2f}, and {found['bar']:.2f} is needed."


def _table(rows: list[Row]) -> str:
    from tabulate import tabulate

    columns = {
        "skill": [one_line(row["skill"], 60) for row in rows],
        "score": [f"{row['score']:5.2f}" for row in rows],
        "meaning": ["" if row["meaning"] is None else f"{row['meaning']:+.2f}" for row in rows],
        "matched": [_words(row["matched"]) for row in rows],
        "against": [_words(row["against"]) for row in rows],
    }
    shown = {name: cells for name, cells in columns.items() if any(cells)}
    return tabulate(shown, "keys", disable_numparse=True, colalign=("left", "right"))


def _words(shares: dict[str, float]) -> str:
    shown = [f"{one_line(word, 24)} {share:+.2f}" for word, share in list(shares.items())[:_WORDS_SHOWN]]
    return ", ".join(shown + ["…"] * (len(shares) > _WORDS_SHOWN))
