"""Read one skill file, as leniently as the agents that load them."""

import re
from pathlib import PurePosixPath
from typing import Any

from evalkit._util.errors import Excessive, InputError
from evalkit._util.located import Map, as_typed
from evalkit._util.shapes import plain
from evalkit.core.skill import LISTED_FIELDS, Skill
from evalkit.project.skills.fields import read_fields

MAX_SKILL_BYTES = 2 * 2**20
YAML_SUFFIXES = (".yaml", ".yml")

_OPENING = re.compile(r"\s*(?:<!--.*?-->\s*)?---[ \t]*\n", re.DOTALL)
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$\n?", re.MULTILINE)
_MAX_FRONTMATTER_CHARACTERS = 2**18
_LONGEST_PARAGRAPH = 2000
_SPELLINGS = {key.replace("_", joint): key for key in ("name", *LISTED_FIELDS) for joint in ("_", "-", "")}


def parse_skill(text: str, file: str, folder_name: str, lenient: bool = False) -> Skill:
    """With `lenient`, the body's first paragraph stands in for a missing description, and frontmatter is optional."""
    lenient = lenient and not file.lower().endswith(YAML_SUFFIXES)
    front, body = (Map(1), text) if lenient and not _OPENING.match(text) else split(text, file)
    return _skill(front, body, file, folder_name, lenient)


def split(text: str, file: str) -> tuple[Map, str]:
    """The fields of a skill file, with line numbers, and its body."""
    if file.lower().endswith(YAML_SUFFIXES):
        fields = read_fields(text, file, 1)
        if "instructions" not in fields:
            raise InputError("has no `instructions`. Add them.", file, fields.line)
        body = fields.pop("instructions")
        return fields, "\n".join(map(_text, body)) if isinstance(body, list) else _text(body)
    opening = _OPENING.match(text)
    if not opening:
        problem = "has no frontmatter. Start it with `name:` and `description:` between two lines of ---."
        raise InputError(problem, file, 1)
    first_line = text.count("\n", 0, opening.end()) + 1
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        raise InputError("the frontmatter never ends. Close it with a line of ---.", file, first_line - 1)
    if closing.start() > _MAX_FRONTMATTER_CHARACTERS:
        raise Excessive("the frontmatter is over 256 KB. Move the text into the body.", file, first_line)
    return read_fields(text[opening.end() : closing.start()], file, first_line), text[closing.end() :]


def _skill(front: Map, body: str, file: str, folder_name: str, lenient: bool) -> Skill:
    meta = {_SPELLINGS.get(key.lower(), key): value for key, value in plain(front).items()}
    nested = meta["metadata"] if isinstance(meta.get("metadata"), dict) else {}
    listed = {key: _text(meta.pop(key, None)) for key in LISTED_FIELDS}
    if undescribed := lenient and not listed["description"]:
        listed["description"] = _first_paragraph(body)
    if not listed["description"]:
        raise InputError("has no description, so nothing can route to it. Add one.", file, front.line)
    tags = meta.pop("tags", nested.get("tags")) or []
    return Skill(
        name=" ".join(_text(meta.pop("name", None)).split()) or folder_name or PurePosixPath(file).stem,
        version=_text(meta.pop("version", nested.get("version"))),
        tags=[_text(tag) for tag in (tags if isinstance(tags, list) else _text(tags).split(","))],
        meta=meta,
        body=body.strip(),
        file=file,
        undescribed=undescribed,
        description=listed["description"],
        when_to_use=listed["when_to_use"],
        when_not_to_use=listed["when_not_to_use"],
    )


def _first_paragraph(body: str) -> str:
    """A heading counts only where there is nothing else."""
    start = body.strip()[:_LONGEST_PARAGRAPH]
    paragraphs = re.split(r"\n\s*\n", re.sub(r"(?m)^#+ .*", "", start).strip())
    return " ".join((paragraphs[0] or start.lstrip("# ")).split())


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(map(_text, value))
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_text(item)}" for key, item in value.items())
    return "" if value is None else as_typed(value).strip()
