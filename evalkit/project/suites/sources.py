"""Tell from a cheap look whether a file may hold cases, and load it."""

import re
from dataclasses import dataclass
from posixpath import basename
from typing import Any

from evalkit._util.files import read_text
from evalkit._util.located import parse
from evalkit.project.suites.meanings import list_role, meaning
from evalkit.project.suites.owners import Owners
from evalkit.project.suites.spellings import LABELS, LISTS, PARTS, PROMPTS, QUESTIONS, Vocabulary, spelled
from evalkit.project.suites.tables import MAX_TITLE_LINES, parse_csv, parse_jsonl, parse_toml
from evalkit.project.suites.texts import case_folder, is_case_folder, parse_lines, parse_markdown
from evalkit.project.tree import HEAD_BYTES, TEXT_SUFFIXES, Tree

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
_LABEL = _keys(*(PARTS.get(part, "") for part in LABELS)) - _HINT
_GROUP = _keys(LISTS["positive"], LISTS["negative"])
_LIST = _keys(*LISTS.values())
_RESULT = _keys("trigger_rate passed actual_skill predicted_skill timestamp session_id")
_GRADER = re.compile(rb"type:(?:not)?skill(?:should)?(?:not)?(?:used|invo[ck]|trigger|activat|load)|tool:skill\b")
_PROSE_FOLDERS = {"references", "docs", "results", "reports", "runs", "outputs", "templates", "assets", "scripts"}
_PROSE_FILES = re.compile(
    r"readme|changelog|licen[cs]e|requirements|result|report|template|^(?:agents|claude|pyproject)\."
)
_CASE_FILES = re.compile(
    r"trigger|prompt|quer(?:y|ies)|cases|scenario|(?<![a-z])evals?\.|^(?:task|positive|negative)s?\."
)
_SIDED = re.compile(rb"(?im)^[#*| ]+should[ _-](?:not[ _-])?(?:trigger|activate)")
_ASKS = re.compile(
    _SIDED.pattern + rb"|^[-#*<| ]*(?:user |test )?(?:prompt|query)s?\b\** ?(?:[:=>|]|$)|\| *(?:prompt|query) *\|"
)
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
    among_evals = not words.isdisjoint(_EVAL_WORDS) or file.endswith(TEXT_SUFFIXES)
    among_tests = among_evals or not words.isdisjoint(_TEST_WORDS)
    size = len(head := tree.head(file))
    head = head.lower().translate(None, b"_- \"'\0")
    if tabular := file.lower().endswith(_TABLES):
        keys = set(re.findall(rb"[a-z]+", b" ".join(head.split(b"\n", MAX_TITLE_LINES)[:-1] or [head])))
    else:
        keys = set(_KEY.findall(head))
    queries = not keys.isdisjoint(_QUERY)
    words = {key.decode() for key in keys} if queries or among_tests else set()
    lists = not keys.isdisjoint(_LIST) or any(map(list_role, words))
    hinted = not keys.isdisjoint(_HINT) or any(map(meaning, words))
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
        or (among_tests and any(list_role(word) in ("positive", "negative") for word in words))
        or (among_evals and (short or (keys & (_QUESTION | _TASK) and owners.of(file))))
        or (queries and hinted and (among_tests or listed or lists) and _mentions_a_skill(head, keys, owners))
        or (among_tests and keys & _PROMPT and keys & _TASK and (short or owners.of(file)))
        or (lists and keys & _SKILL and (short or queries))
        or {b"prompts", b"tests"} <= keys
        or {b"cases", b"query", b"expect"} <= keys
    )
    return Source(file, keys, among_evals, among_tests, labelled, foreign, queries, promising)


def _mentions_a_skill(head: bytes, keys: set[bytes], owners: Owners) -> bool:
    return (
        bool(keys & _SKILL) or b"trigger" in head or not owners.bare.isdisjoint(re.findall(rb"[^,;|:/\[\]{}\s]+", head))
    )


def load(tree: Tree, file: str, vocabulary: Vocabulary) -> Any:
    if is_case_folder(tree, file):
        return case_folder(tree, file)
    name, text = basename(file).lower(), read_text(tree.path(file), file)
    if name.endswith(_TABLES):
        return parse_csv(text, file, lambda cells: "query" in vocabulary.parts(dict.fromkeys(cells)))
    if name.endswith((".jsonl", ".ndjson")):
        return parse_jsonl(text, file)
    if name.endswith((".md", ".txt")):
        return (parse_markdown if name.endswith(".md") else parse_lines)(text, file, vocabulary)
    if name.endswith(".toml"):
        return parse_toml(text, file)
    if not text.strip():
        return None
    return parse(text, file)


def may_hold_cases(tree: Tree, file: str, owners: Owners) -> bool:
    """Whether a text file among evals or tests looks like cases, and not like a guide, a report or an input."""
    *folders, name = owners.within_home(file).lower().split("/")
    if not _PROSE_FOLDERS.isdisjoint(folders) or _PROSE_FILES.search(name):
        return False
    if name.endswith(".eval.md") or not _EVAL_WORDS.isdisjoint(folders):
        asks = _ASKS.search(tree.head(file))
        return bool(asks or _CASE_FILES.search(name) or not {"cases", "scenarios"}.isdisjoint(folders[-1:]))
    return not _TEST_WORDS.isdisjoint(folders) and bool(
        re.search("trigger|activat", name) or _SIDED.search(tree.head(file))
    )
