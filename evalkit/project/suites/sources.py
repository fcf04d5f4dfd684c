"""Tell from a cheap look whether a file may hold cases, and load it."""

import re
from dataclasses import dataclass
from posixpath import basename, dirname
from typing import Any

from evalkit._util.files import read_text
from evalkit._util.located import Map, Seq, parse, parse_yaml
from evalkit.project.skills.parse import split
from evalkit.project.suites.owners import Owners
from evalkit.project.suites.spellings import LABELS, LISTS, PARTS, PROMPTS, QUESTIONS, Vocabulary, spelled
from evalkit.project.suites.tables import MAX_TITLE_LINES, parse_csv, parse_jsonl
from evalkit.project.tree import HEAD_BYTES, Tree

_TABLES = (".csv", ".tsv")
_EVAL_WORDS = {"eval", "evals", "evaluation", "evaluations", "trigger", "triggers", "triggering", "reach"}
_TEST_WORDS = {"test", "tests", "cases", "queries", "routing", "suites", "benchmark", "benchmarks", "golden", "probe"}


def _keys(*spellings: str) -> set[bytes]:
    return {path.rpartition(".")[2].encode() for each in spellings for path in spelled(each)}


_QUERY = _keys(PARTS["query"], "vars")
_PROMPT = _keys(PROMPTS)
_QUESTION = _keys(QUESTIONS)
_TASK = _keys(PARTS["rubric"], PARTS["answer"])
_SKILL = _keys(PARTS["skill"])
_HINT = _keys(PARTS["hint"], PARTS["skill"])
_LABEL = _keys(*(PARTS[part] for part in LABELS)) - _HINT
_GROUP = _keys(LISTS["positive"], LISTS["negative"])
_LIST = _keys(*LISTS.values())
_RESULT = _keys("trigger_rate passed actual_skill predicted_skill timestamp session_id")
_GRADER = re.compile(rb"type:(?:not)?skill(?:used|invocation|trigger)|tool:skill\b")
_KEY = re.compile(rb"(?<![a-z])[a-z]+(?=:)")


@dataclass
class Source:
    """A data file, as far as its path and first bytes tell."""

    file: str
    keys: set[bytes]
    among_evals: bool
    """Its name or a folder's says that it is an eval."""
    among_tests: bool
    labelled: bool
    """It has keys that only a routing eval has."""
    foreign: bool
    """Some of those are another tool's."""
    has_queries: bool
    promising: bool


def look(tree: Tree, file: str, owners: Owners) -> Source:
    words = set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", owners.within_home(file)).lower()))
    among_evals = not words.isdisjoint(_EVAL_WORDS) or file.endswith(".md")
    among_tests = among_evals or not words.isdisjoint(_TEST_WORDS)
    size = len(head := tree.head(file))
    head = head.lower().translate(None, b"_- \"'\0")
    if tabular := file.lower().endswith(_TABLES):
        keys = set(re.findall(rb"[a-z]+", b" ".join(head.split(b"\n", MAX_TITLE_LINES)[:-1] or [head])))
    else:
        keys = set(_KEY.findall(head))
    queries, lists = not keys.isdisjoint(_QUERY), not keys.isdisjoint(_LIST)
    foreign = bool(keys & _GROUP or (queries and keys & _LABEL - {b"forbid"}) or _GRADER.search(head))
    labelled = foreign or ({b"cases", b"query"} <= keys and bool(keys & {b"forbid", b"skills", b"skill"}))
    listed = (
        tabular or head.lstrip(b"\xef\xbb\xbf\r\n\t").startswith(b"[") or file.lower().endswith((".jsonl", ".ndjson"))
    )
    # Parsing a short file on a faint sign costs nothing. A long one has to show more.
    short = size < HEAD_BYTES
    logged = not (short or foreign) and not keys.isdisjoint(_RESULT)
    promising = not logged and bool(
        labelled
        or (among_evals and (short or (keys & (_QUESTION | _TASK) and owners.of(file))))
        or (queries and keys & _HINT and (among_tests or listed or lists) and _mentions_a_skill(head, keys, owners))
        or (among_tests and keys & _PROMPT and keys & _TASK and (short or owners.of(file)))
        or (lists and keys & _SKILL and (short or queries))
        or {b"prompts", b"tests"} <= keys
        or {b"cases", b"query", b"expect"} <= keys
    )
    return Source(file, keys, among_evals, among_tests, labelled, foreign, queries, promising)


def _mentions_a_skill(head: bytes, keys: set[bytes], owners: Owners) -> bool:
    return (
        bool(keys & _SKILL) or b"trigger" in head or not owners.bare.isdisjoint(re.findall(rb"[^,;|:\[\]{}\s]+", head))
    )


def load(tree: Tree, file: str, vocabulary: Vocabulary) -> Any:
    name = basename(file).lower()
    if name == "prompt.md" or (name == "case.yaml" and tree.path(_beside(file, "graders")).is_dir()):
        return _case_folder(tree, file)
    text = read_text(tree.path(file), file)
    if name.endswith(_TABLES):
        return parse_csv(text, file, lambda cells: "query" in vocabulary.parts(dict.fromkeys(cells)))
    if name.endswith((".jsonl", ".ndjson")):
        return parse_jsonl(text, file)
    if not text.strip():
        return None
    return parse(text, file)


def is_part_of_a_case(tree: Tree, file: str) -> bool:
    return basename(file) == "case.yaml" and (tree.root / _beside(file, "prompt.md")).is_file()


def _beside(file: str, name: str) -> str:
    return f"{dirname(file)}/{name}".lstrip("/")


def _case_folder(tree: Tree, file: str) -> Map:
    """A `claude plugin eval` case, spread over case.yaml, prompt.md and graders/*.md, as one row."""
    case = Map(1)
    if (path := tree.path(base := _beside(file, "case.yaml"))).is_file():
        written = parse_yaml(read_text(path, base), base)
        case.update(written if isinstance(written, Map) else {})
    if file.endswith(".md"):
        front, body = _markdown(tree, file)
        case.update(front)
        case.update({"prompt": body} if body else {})
    graders = Seq(1)
    graders += case["graders"] if isinstance(case.get("graders"), list) else []
    folder = _beside(file, "graders")
    for path in sorted(tree.path(folder).glob("*.md")):
        front, body = _markdown(tree, f"{folder}/{path.name}")
        if "type" in front:
            graders.append({"pattern" if front["type"] == "regex" else "criteria": body, **front})
    case["graders"] = graders
    return case


def _markdown(tree: Tree, file: str) -> tuple[Map, str]:
    text = read_text(tree.path(file), file)
    front, body = split(text, file) if text.lstrip().startswith("---") else (Map(1), text)
    return front, body.strip()
