"""`evalkit route`."""

import asyncio
import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing, redirect_stdout

from evalkit._util.errors import InputError
from evalkit._util.text import one_line
from evalkit.cli import shared
from evalkit.retrieval.explain import Explanation, Row, explain
from evalkit.retrieval.rankers import ranker
from evalkit.routers.registry import ranker_of
from evalkit.workflows.opening import Project, open_project

_WORDS_SHOWN = 6
_WIDTH = 300


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", help="what a user would say; - reads it from standard input")
    shared.add_project(parser)
    parser.add_argument("--top", type=int, default=10, metavar="N", help="how many skills a ranking shows (default 10)")
    shared.add_agent(parser)


def main(args: Namespace) -> int:
    if args.top < 1:
        raise InputError(f"--top must be at least 1, not {args.top}.")
    project = open_project(args.path, args.profile, shared.overrides(args))
    query = sys.stdin.buffer.read() if args.query == "-" else args.query.encode(errors="replace")
    for error in project.broken:
        print(f"evalkit: left out: {one_line(str(error))}", file=sys.stderr)
    show = _ask_the_router if project.router.noisy else _explain_the_ranking
    show(args, project, query.decode(errors="replace"))
    return 0


def _ask_the_router(args: Namespace, project: Project, query: str) -> None:
    from evalkit.workflows.routing import Routing

    with redirect_stdout(sys.stderr), closing(Routing(project, cache=not args.no_cache)) as routing:
        routed = routing.ask(query)
    output = routed.output if routed.shows("output") else None
    calls = [call._asdict() for call in routed.calls] if routed.shows("calls") else None
    arguments = routed.arguments if routed.shows("arguments") else None
    if args.json:
        asked = {"format": 1, "query": query, "router": routed.router, "model": routed.model, "proxy": False}
        done = {"loaded": list(routed), "arguments": arguments, "calls": calls, "output": output}
        tokens = {"input_tokens": routed.usage.input, "output_tokens": routed.usage.output}
        shared.print_json(asked | done | tokens | {"tokens_estimated": routed.usage.estimated})
        return
    names = [name if name in project.library else f"{name} (there is no such skill)" for name in routed]
    print(one_line(f"{', '.join(names) or 'No skill'} loaded."))
    for skill, given in (arguments or {}).items():
        print(one_line(f"Started {skill} with {json.dumps(given, ensure_ascii=False)}", _WIDTH))
    for call in calls or ():
        print(one_line(f"Called {call['tool']} with {json.dumps(call['arguments'], ensure_ascii=False)}", _WIDTH))
    if output:
        print(one_line(f"Answer: {output}", _WIDTH))
    print(one_line(f"That is one trial of {project.router.identity}. For a free ranking, add --router lexical."))


def _explain_the_ranking(args: Namespace, project: Project, query: str) -> None:
    kind = ranker_of(project.settings)
    ranking = ranker(kind, project.settings, project.home / ".evalkit", project.home)
    found = asyncio.run(explain(ranking, project.library.offered, query, args.top))
    if args.json:
        shared.print_json({"format": 1, "query": query, "router": kind, "proxy": True, **found})
        return
    print(_verdict(found))
    if found["ranking"]:
        print(f"\n{_table(found['ranking'])}\n")
    for row in found["turned_away"]:
        print(f"Turned away by {one_line(row['skill'])}: {_words(row['against'])}")
    if found["unmatched"]:
        print(f"In no skill: {one_line(', '.join(found['unmatched']), 100)}")
    print(f"The {kind} router is a proxy for a model's choice.")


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
