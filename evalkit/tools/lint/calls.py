"""Rules on the graph of skills whose bodies call on other skills."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping

from evalkit.tools.lint.source import Problem, Subject

Graph = Mapping[str, Mapping[str, int]]

_SHOWN = 6


def _graph(subject: Subject) -> Graph:
    """For each skill, those that it calls on, with the first line that does."""
    return {
        source.name: {
            mention.name: mention.line
            for mention in reversed(source.mentions)
            if mention.call and mention.name in subject.project.library and mention.name != source.written_name
        }
        for source in subject.sources
    }


def cycles(subject: Subject) -> Iterator[Problem]:
    graph, library = _graph(subject), subject.project.library
    for group in _components(graph):
        if len(group) > 1:
            loop = _loop(graph, min(group), set(group))
            fix = "Let calls go one way only: move the shared steps into a third skill or a file."
            message = f"skills call each other in a cycle: {_chain(loop)}."
            yield Problem(library[loop[0]].file, graph[loop[0]][loop[1]], message, fix, loop[0])


def too_deep(subject: Subject) -> Iterator[Problem]:
    """A chain is reported once, at its top. Calls within a cycle are left to that rule."""
    graph = _graph(subject)
    depth: dict[str, int] = {}
    deepest: dict[str, str] = {}
    for group in _components(graph):
        for name in group:
            if below := [callee for callee in graph[name] if callee in depth]:
                deepest[name] = max(below, key=depth.__getitem__)
        depth |= {name: depth[deepest[name]] + 1 if name in deepest else 0 for name in group}
    over = [name for name in deepest if depth[name] > subject.setting(name, "max_depth")]
    for name in set(over) - {deepest[name] for name in over}:
        chain = [name]
        while chain[-1] in deepest and len(chain) <= _SHOWN:
            chain.append(deepest[chain[-1]])
        most = subject.setting(name, "max_depth")
        message = f"calls nest {depth[name]:,} deep, and the limit is {most}: {_chain(chain)}."
        fix = "Call the inner skills from the top one, or merge two of them."
        yield Problem(subject.project.library[name].file, graph[name][chain[1]], message, fix, name)


def _chain(names: list[str]) -> str:
    return " > ".join(names[:_SHOWN] + ["..."] * (len(names) > _SHOWN))


def _loop(graph: Graph, start: str, group: set[str]) -> list[str]:
    """The shortest way from `start` back to it."""
    came_from: dict[str, str] = {}
    queue = deque([start])
    while start not in came_from:
        for callee in graph[name := queue.popleft()]:
            if callee in group and callee not in came_from:
                came_from[callee] = name
                queue.append(callee)
    loop = [start, came_from[start]]
    while loop[-1] != start:
        loop.append(came_from[loop[-1]])
    return loop[::-1]


def _components(graph: Graph) -> Iterator[list[str]]:
    """Strongly connected components, callees first. Kosaraju's method, without recursion as chains can be long."""
    callers: dict[str, list[str]] = {name: [] for name in graph}
    for name, callees in graph.items():
        for callee in callees:
            callers[callee].append(name)
    seen: set[str] = set()
    finished = [name for start in graph for name in _post_order(callers, start, seen)]
    seen = set()
    return filter(None, (_post_order(graph, start, seen) for start in reversed(finished)))


def _post_order(graph: Mapping[str, Iterable[str]], start: str, seen: set[str]) -> list[str]:
    if start in seen:
        return []
    seen.add(start)
    order, stack = [], [(start, iter(graph[start]))]
    while stack:
        if (step := next((name for name in stack[-1][1] if name not in seen), None)) is None:
            order.append(stack.pop()[0])
        else:
            seen.add(step)
            stack.append((step, iter(graph[step])))
    return order
