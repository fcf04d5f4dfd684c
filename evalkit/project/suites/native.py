"""Read a suite in evalkit's own format."""

from collections.abc import Container, Iterator
from posixpath import basename, dirname, join
from typing import Any

import msgspec

from evalkit._util.errors import InputError, suggest
from evalkit._util.files import read_text
from evalkit._util.located import line_of
from evalkit._util.shapes import fit
from evalkit.agent.prompts import ALL_TOOLS
from evalkit.agent.tool_names import misnamed
from evalkit.core.case import ANY_SKILL, Case, Suite, safe_id
from evalkit.core.permissions import in_workspace
from evalkit.project.tree import Tree, inside, normalised
from evalkit.scoring.actions import marks

MAX_FIXTURE_BYTES = 2**20


def read_suite(document: Any, file: str, owner: str, known: set[str], tree: Tree) -> Iterator[Case]:
    """`owner` is the skill in whose folder the file lies, if any."""
    if document is None:
        raise InputError("is empty. Add a list of `cases:`, or delete the file.", file, 1)
    suite = fit(document, Suite, file)
    if suite.skill and suite.skill not in known:
        raise _unknown(suite.skill, known, file, line_of(document, "skill"))
    owner = suite.skill or owner
    for written, source in zip(suite.cases, _items(document["cases"]), strict=True):
        case = Case(**msgspec.structs.asdict(written), owner=owner, file=file, line=source.line)
        if case.query is None and case.turns and not source.get("expect"):
            first, *case.turns = case.turns
            case.query, case.expect = first.query, first.expect
        if case.query is None and not case.repeat:
            raise InputError('the case has no query. Add one; an empty one is `query: ""`.', file, case.line)
        if case.id != safe_id(case.id):
            problem = f"an id may hold letters, digits, '.', '_' and '-'. Try {safe_id(case.id)!r}."
            raise InputError(problem, file, line_of(source, "id"))
        if not all(
            known.issuperset(step.expect.names)
            and ANY_SKILL not in (*step.expected, *step.expect.instead, *step.expect.forbid)
            for step in case.steps
        ):
            for part in (source, *_items(source.get("turns") or [])):
                for name, line in _mentions(part.get("expect") or {}, known):
                    raise _unknown(name, known, file, line)
        if any(turn.expect.any_turn for turn in case.turns):
            raise InputError("`any_turn` covers the whole conversation. Put it in the first turn.", file, case.line)
        if owner and case.kind == "normal" and not case.expect.routes:
            case.expect = msgspec.structs.replace(case.expect, skills=[owner])
        if not (case.isolated or any(_can_fail(step) for step in case.steps)):
            problem = "the case expects nothing, so it cannot fail. Add `expect: {skills: [...]}` or `forbid`."
            raise InputError(problem, file, case.line)
        if case.fixtures:
            case.files, case.fixtures = case.files | _fixtures(case, tree, line_of(source, "fixtures")), []
        if case.uses_tools or case.tools or case.isolated or case.input_file:
            for key, problem in _task_problems(case):
                raise InputError(problem, file, line_of(source, key))
        yield case


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _can_fail(step: Case) -> bool:
    expect = step.expect
    return bool(expect.routes or expect.task_checks or expect.rubric or expect.too_long == "expected")


def _fixtures(case: Case, tree: Tree, line: int) -> dict[str, str]:
    named = case.fixtures if isinstance(case.fixtures, dict) else {basename(name): name for name in case.fixtures}
    files = {}
    for target, name in named.items():
        source = normalised(join(dirname(case.file), name))
        path = tree.root / source
        # A checkout's .git/config and .env can hold keys, and a fixture goes to the model and into the baseline.
        if not inside(path, tree.root) or ".git" in path.resolve().parts or path.resolve().name.startswith("."):
            raise InputError(f"the fixture {name!r} is hidden or outside the project. Copy it in.", case.file, line)
        if not path.is_file():
            raise InputError(f"the fixture {source} does not exist. Paths are relative to the suite.", case.file, line)
        files[target] = read_text(path, source, MAX_FIXTURE_BYTES)
    return files


def _task_problems(case: Case) -> Iterator[tuple[str, str]]:
    """What makes a task impossible to set up or to fail, each with the key that it is under."""
    steps = case.steps
    for path in (*case.files, *(path for step in steps for path in step.expect.files)):
        if not path or in_workspace(path) != path:
            yield "files", f"{path!r} is not a plain path inside the workspace. Write it like notes/a.txt."
    for path in (path for step in steps for path in step.expect.files if "*" in path):
        yield "expect", f"`files` takes plain paths, not {path!r}. For a pattern, use `never_calls` on write_file."
    if case.input_file and case.input_file not in case.files:
        yield "input_file", f"{case.input_file!r} is not among the case's files. {suggest(case.input_file, case.files)}"
    for tool in case.tools:
        if tool.name.startswith("start_") or any(tool.name == ours.name for ours in ALL_TOOLS):
            yield "tools", f"the name {tool.name!r} is taken by a built-in tool. Choose another."
        if all(entry.tool != tool.name for entry in case.replies):
            yield "tools", f"nothing answers the tool {tool.name!r}. Add it under `replies`."
    yield from (("replies", problem) for problem in misnamed(case.replies, case))
    if case.isolated and not any(marks(case, turn) for turn in range(len(steps))):
        yield "isolated", "no later turn could show anything. Give `turns` whose queries hold different names or codes."


def _mentions(expect: dict[str, Any], known: Container[str]) -> Iterator[tuple[str, int]]:
    """Each unknown skill name in an expectation, with its line."""
    for key in ("skills", "instead", "allow", "forbid"):
        names = fit(expect.get(key) or [], list[str], "")
        for index, name in enumerate(names):
            if name not in known and (key, name) != ("allow", ANY_SKILL):
                yield name, line_of(expect[key], index, line_of(expect, key))


def _unknown(name: str, known: set[str], file: str, line: int) -> InputError:
    return InputError(f"no skill is called {name!r}. {suggest(name, known)}", file, line)
