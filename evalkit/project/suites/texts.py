"""Cases kept as text: a folder for each case, a list of queries, or lists and tables in Markdown."""

import re
from posixpath import basename, dirname, splitext
from typing import Any

from evalkit._util.files import read_text
from evalkit._util.located import Map, Seq, parse_yaml
from evalkit.project.skills.parse import split
from evalkit.project.suites.spellings import Vocabulary
from evalkit.project.tree import TEST_FOLDERS, Tree

PROMPT_FILES = ("prompt.md", "prompt.txt")
_RUBRIC_FILES = ("rubric.md", "criteria.md", "expected.md")
_CASE_FOLDER = re.compile(r"(?:^|/)(?:(?:cases|scenarios|tasks)/[^/]+|[^/]*\d[^/]*)$")
_FIELD = re.compile(r"\**(\w+(?: \w+)?)(?:\*\*:|:\*\*|:) +(.*)")
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(?:\[[ xX]\]\s+)?(.*\S)")
_QUOTED = re.compile(r'["“`](.+?)["”`](?:\s*$|\s+[^\w\s])')
_HEADING = re.compile(r"#+\s+(.*)|\*\*([^*]+)\*\*:?\s*$")
_RULE = re.compile(r"\s*\|[\s:|-]*-[\s:|-]*$")


def is_case_folder(tree: Tree, file: str) -> bool:
    name = basename(file).lower()
    return name in PROMPT_FILES or (name == "case.yaml" and tree.path(_beside(file, "graders")).is_dir())


def is_part_of_a_case(tree: Tree, file: str) -> bool:
    """Whether it is read, or used, with a prompt file near it."""
    if basename(dirname(file)) == "graders":
        return file.endswith(".md")
    has_own_folder = basename(dirname(file)) not in TEST_FOLDERS
    is_note = has_own_folder and file.endswith((".md", ".txt")) and basename(file) not in PROMPT_FILES
    is_part = is_note or basename(file) == "case.yaml"
    return is_part and any((tree.root / _beside(file, name)).is_file() for name in PROMPT_FILES)


def _beside(file: str, name: str) -> str:
    return f"{dirname(file)}/{name}".lstrip("/")


def case_folder(tree: Tree, file: str) -> Seq:
    """A case that is spread over a prompt, case.yaml, a rubric and graders/*.md, as one row."""
    case = Map(1)
    if (path := tree.path(base := _beside(file, "case.yaml"))).is_file():
        written = parse_yaml(read_text(path, base), base)
        case.update(written if isinstance(written, Map) else {})
    if file != base:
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
    for name in (_beside(file, name) for name in _RUBRIC_FILES):
        if tree.path(name).is_file():
            body = _markdown(tree, name)[1]
            graders += [bullet[1] for line in body.split("\n") if (bullet := _BULLET.match(line))] or [body]
    rows = Seq(1)
    # A prompt with nothing else to show that it is a case may be a judge's, or a template.
    if not (graders or tree.path(base).is_file() or tree.path(folder).is_dir() or _CASE_FOLDER.search(dirname(file))):
        return rows
    case["graders"] = graders
    rows.put(case, 1)
    return rows


def _markdown(tree: Tree, file: str) -> tuple[Map, str]:
    text = read_text(tree.path(file), file)
    front, body = split(text, file) if text.lstrip().startswith("---") else (Map(1), text)
    return front, body.strip()


def _side(title: str, vocabulary: Vocabulary) -> str:
    """The key of the group that a heading or a file's name stands for, or "" if it takes no side."""
    role = vocabulary.role("", re.sub(r"\(.*", "", title).replace(".", ""))
    return {"positive": "should_trigger", "negative": "should_not_trigger"}.get(role, role.partition("maybe_")[2])


def parse_lines(text: str, file: str, vocabulary: Vocabulary) -> Map | None:
    """A query a line, in a file such as should-trigger.txt."""
    if not (side := _side(splitext(basename(file))[0], vocabulary)):
        return None
    groups, queries = Map(1), Seq(1)
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            queries.put(line.strip(), number)
    groups.put(side, queries, 1)
    return groups


def parse_markdown(text: str, file: str, vocabulary: Vocabulary) -> Seq:
    """Bullets under a heading such as "Should trigger", and tables that have a column of queries."""
    groups, rows, header = Seq(1), Seq(1), list[str]()
    side, depth, fenced = _side(splitext(basename(file))[0], vocabulary), 0, False

    def add(row: Any, line: int) -> None:
        rows.put(row, line)
        if len(rows) == 1:
            groups.put({side or "cases": rows}, line)

    for number, line in enumerate(text.split("\n"), 1):
        fenced ^= line.lstrip().startswith("```")
        if fenced or _RULE.match(line):
            continue
        cells = [cell.strip() for cell in re.split(r"(?<!\\)\|", line.strip())[1:-1]] if line.startswith("|") else []
        if heading := _HEADING.match(line):
            level, said = len(line) - len(line.lstrip("#")) or 7, _side(heading[1] or heading[2] or "", vocabulary)
            # A deeper heading that takes no side is a part of the group above it.
            if said or level <= depth:
                side, depth, rows = said, level if said else 0, Seq(number)
        elif cells and header and "query" in vocabulary.parts(dict.fromkeys(header)):
            add({name: _unquoted(cell) or None for name, cell in zip(header, cells, strict=False)}, number)
        elif side and not line[:1].isspace() and (query := _query_in(line, side, vocabulary)):
            add(query, number)
        header = (header or cells) if cells else []
    return groups


def _query_in(line: str, side: str, vocabulary: Vocabulary) -> str:
    """Under a heading as vague as "Negative", only quotes or `Prompt:` tell a query from a remark."""
    text = bullet[1] if (bullet := _BULLET.match(line)) else ""
    if (field := _FIELD.match(text or line)) and (vocabulary.knows(field[1]) or field[0].startswith("*")):
        return _unquoted(field[2]) if "query" in vocabulary.parts({field[1]: ""}) else ""
    return _unquoted(text) if side.startswith("should") or _unquoted(text) != text else ""


def _unquoted(text: str) -> str:
    """A quoted query, without the remark that may follow it."""
    return quoted[1] if (quoted := _QUOTED.match(text[:2000])) else text
