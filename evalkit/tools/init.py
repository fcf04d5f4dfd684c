"""The files that `init` writes."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from msgspec import structs

from evalkit.config.credentials import private_segments
from evalkit.config.services import ANTHROPIC, OPENAI
from evalkit.config.settings import DEFAULT_PROFILE, Config
from evalkit.core.case import STARTER, WrittenCase, safe_id
from evalkit.core.skill import Skill
from evalkit.models.endpoint import endpoint_of
from evalkit.project.skills.discover import read_skills
from evalkit.project.suites.drafts import write_cases, write_drafts, write_new
from evalkit.project.tree import walk
from evalkit.routers.registry import entry_of
from evalkit.tools.guards import FirstSuite
from evalkit.tools.starters import starters
from evalkit.workflows.opening import Project

_CONFIG = """\
# Every setting is optional. With no model, the lexical router stands in for one.
{given}
# model = "{anthropic.model}"   # Claude, with {anthropic.key}
# model = "{openai.model}"   # OpenAI's, with {openai.key}
# base_url = "http://127.0.0.1:8000/v1"   # for any other OpenAI-compatible server; default: $OPENAI_BASE_URL

# [floors]
# path_correctness = 0.9
"""

_STARTERS_HEADING = """\
# These starters repeat the description, so they catch only gross damage. Add queries as your users would type them.
"""
_STARTERS_EXAMPLES = """\
# - query: A request that this skill should take
# - query: A request that sounds alike but belongs elsewhere
#   kind: distractor
#   expect: {{forbid: [{name}]}}
"""
_GUARDS_HEADING = "A model wrote and labelled these queries. Each routed as expected in every trial of `evalkit init`."
_FINDINGS_HEADING = (
    "A model wrote and labelled these queries, and they did not route as expected: `xfail` says what happened.\n"
    "# Mend the description, or correct or delete the case."
)
_LONGEST_FILE_NAME = 60


class Started(NamedTuple):
    files: list[str]
    saved: list[str]
    """The flags that the new config now holds."""


class Starters(NamedTuple):
    files: list[str]
    bare: list[str]
    """The skills whose descriptions gave none."""


def start_project(root: Path, flags: Mapping[str, Any] | None = None) -> Started:
    """Write the config if there is none, and the example if there is no skill."""
    config, given = Config(root), _worth_saving(flags or {})
    settings = config.settings(DEFAULT_PROFILE, flags or {})
    if given:  # a slip in a flag must not end up in the config
        entry_of(settings)
        endpoint_of(settings)
    root.mkdir(parents=True, exist_ok=True)
    lines = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in given.items())
    text = _CONFIG.format(given=lines, anthropic=ANTHROPIC, openai=OPENAI)
    files = {} if config.found else {"evalkit.toml": text.encode()}
    found = read_skills(walk(root, [], [], confined=False))
    written = write_missing(root, files if found.skills or found.broken else files | _example())
    return Started(written, list(given) if "evalkit.toml" in written else [])


def _worth_saving(flags: Mapping[str, Any]) -> dict[str, str]:
    """Which agent the suite is for. An address that may hold a key is not written down."""
    given = {key: flags[key] for key in ("router", "model", "base_url") if flags.get(key)}
    if private_segments(given.get("base_url", "")):
        del given["base_url"]
    return given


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


def write_first_suite(project: Project, suite: FirstSuite) -> tuple[str | None, str | None]:
    """The file of the guards, and that of the findings. Those are drafts, since the model's label may be at fault."""
    folder, guards, findings = project.root / project.suite_folder, None, None
    if suite.guards:
        guards = _shown(project, write_cases(folder / "guards.yaml", _GUARDS_HEADING, suite.guards))
    if drafts := [structs.replace(miss.case, xfail=miss.what) for miss in suite.misses]:
        findings = _shown(project, write_drafts(folder / "findings.yaml", _FINDINGS_HEADING, drafts))
    return guards, findings


def write_starters(project: Project, guards: Sequence[WrittenCase] = ()) -> Starters:
    """A suite for each skill that no case expects."""
    expected = {name for case in project.cases if not case.unreviewed for name in case.expected}
    expected.update(name for case in guards if case.kind == "normal" for name in case.expect.skills or ())
    offered, folder, done = project.library.offered, project.root / project.suite_folder, Starters([], [])
    for skill in (skill for skill in offered if skill.name not in expected):
        if queries := starters(offered, skill):
            stem = safe_id(skill.name)[:_LONGEST_FILE_NAME].strip(".") or skill.hash
            done.files.append(_shown(project, write_new(folder / f"{stem}.yaml", _starter_suite(skill, queries))))
        else:
            done.bare.append(skill.name)
    return done


def _starter_suite(skill: Skill, queries: list[str]) -> str:
    suite = {"skill": skill.name, "cases": [{"query": query, "tags": [STARTER]} for query in queries]}
    body = yaml.safe_dump(suite, allow_unicode=True, sort_keys=False, default_flow_style=None, width=400)
    return _STARTERS_HEADING + body + _STARTERS_EXAMPLES.format(name=json.dumps(skill.name))


def _shown(project: Project, file: Path) -> str:
    return Path(os.path.relpath(file, project.root)).as_posix()
