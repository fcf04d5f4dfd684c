"""The files that `init` writes."""

import json
from pathlib import Path

from evalkit.config.settings import Config
from evalkit.core.case import safe_id
from evalkit.project.skills.discover import read_skills
from evalkit.project.tree import walk
from evalkit.workflows.opening import open_project

_CONFIG = """\
# Every setting is optional. With no model, the lexical router stands in for one.

# model = "MODEL"
# base_url = "http://127.0.0.1:8000/v1"   # default: $OPENAI_BASE_URL, or OpenAI

# [floors]
# path_correctness = 0.9
"""

_SUITE = """\
# The first case only shows that the skill can load. Add queries as your users would type them.
skill: {name}
cases:
  - query: {query}
    tags: [starter]
  # - query: A request that this skill should take
  # - query: A request that sounds alike but belongs elsewhere
  #   kind: distractor
  #   expect: {{forbid: [{name}]}}
"""


def start_project(root: Path) -> list[str]:
    """Write what is missing, overwrite nothing, and return the files written."""
    root.mkdir(parents=True, exist_ok=True)
    files = {} if Config(root).found else {"evalkit.toml": _CONFIG.encode()}
    found = read_skills(walk(root, [], [], confined=False))
    files |= _starter_suites(root) if found.skills or found.broken else _example()
    return write_missing(root, files)


def write_missing(folder: Path, files: dict[str, bytes]) -> list[str]:
    written = [name for name in files if not (folder / name).exists()]
    for name in written:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("xb") as stream:
            stream.write(files[name])
    return written


def _example() -> dict[str, bytes]:
    """A wheel carries the example beside the package; a checkout has it at its root."""
    package = Path(__file__).parent.parent
    source = package.parent if (package.parent / "pyproject.toml").is_file() else package.with_name("evalkit_example")
    paths = sorted(path for folder in ("skills", "suites") for path in (source / folder).rglob("*"))
    wanted = [path for path in paths if path.is_file() and "__pycache__" not in path.parts]
    return {path.relative_to(source).as_posix(): path.read_bytes() for path in wanted}


def _starter_suites(root: Path) -> dict[str, bytes]:
    project = open_project(root)
    covered = {name for case in project.cases for name in case.expected}
    folder = project.suite_folder
    return {
        f"{folder}/{safe_id(skill.name).strip('.') or skill.hash}.yaml": _SUITE.format(
            name=json.dumps(skill.name, ensure_ascii=False),
            query=json.dumps(f"Use the {skill.name} skill for this.", ensure_ascii=False),
        ).encode()
        for skill in project.library
        if skill.name not in covered
    }
