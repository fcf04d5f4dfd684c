"""Rules on a skill's form: the Agent Skills spec, budgets, and the fields that evalkit reads."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from functools import lru_cache
from posixpath import basename

from evalkit._util.errors import InputError, TrialError
from evalkit._util.located import parse_yaml
from evalkit._util.secrets import mask
from evalkit._util.sentences import sentences
from evalkit._util.text import listed
from evalkit.config.hosts import NEED_NO_DESCRIPTION
from evalkit.config.lint import DEFAULTS
from evalkit.core.catalogue import estimate_tokens
from evalkit.core.contract import number_in, permissions_of, schema_of
from evalkit.core.skill import Skill
from evalkit.tools.lint.source import Problem, Source, Subject, folder_name

_SPEC_KEYS = "name description license compatibility metadata allowed_tools"
_OUR_KEYS = """when_to_use when_not_to_use version tags instructions permissions input_schema output_schema dependencies
    shared_scripts aliases trigger_keywords related_skills conflict_group priority cooldown permission_level"""
_CLAUDE_CODE_KEYS = """when_to_use disable_model_invocation user_invocable argument_hint arguments disallowed_tools
    model effort context agent background hooks paths shell"""
_KNOWN_KEYS = frozenset(f"{_SPEC_KEYS} {_OUR_KEYS} {_CLAUDE_CODE_KEYS}".split())

_READERS: dict[str, Callable[[Skill, str], object]] = {
    "permissions": lambda skill, _: permissions_of(skill),
    "input_schema": schema_of,
    "output_schema": schema_of,
    "cooldown": number_in,
    "priority": lambda skill, key: skill.registry("conflict_group") and number_in(skill, key),
}
_VARIABLES = ("${WORKSPACE}", "${INPUT_FILE}")
_MOST_NAME, _MOST_COMPATIBILITY = 64, 500
_TOKEN_LEEWAY = 1.1
_DASHES = re.compile(r"^---[ \t]*$", re.MULTILINE)
_CUT_BY_COMMENT = re.compile(r"""^description:[ \t]++[^"'|>\n][^\n]*?[ \t]#\S""", re.MULTILINE)


def message_and_fix(problem: str, otherwise: str = "Correct the file, or list it under `exclude`.") -> tuple[str, str]:
    """A loader's error says what it saw, and then what to do."""
    seen, *remedy = sentences(problem)
    return seen.strip(), "".join(remedy).strip() or otherwise


def unloadable(subject: Subject) -> Iterator[Problem]:
    for error in subject.project.broken:
        yield Problem(error.file, error.line, *message_and_fix(error.problem), folder_name(error.file))


def frontmatter(source: Source, subject: Subject) -> Iterator[Problem]:
    if not source.is_markdown:
        return
    if basename(source.file) != "SKILL.md":
        yield source.problem(1, f"most hosts look for SKILL.md, not {basename(source.file)}.", "Rename the file.")
    if source.text.startswith("\ufeff"):
        yield source.problem(1, "starts with a byte order mark, so Codex skips it.", "Save it as UTF-8 without one.")
    if source.skill.undescribed:
        message = "has no `description`. Claude Code lists the first line of its body, and other hosts skip it."
        yield source.problem(1, message, "Add `description:` to the frontmatter.")
        return
    before, *parts = _DASHES.split(source.head.removeprefix("\ufeff"), maxsplit=2)
    if before or len(parts) < 2:
        fix = "Make --- the first line, and close the frontmatter with another."
        yield source.problem(1, "the frontmatter is not between two lines of --- at the very top.", fix)
        return
    try:
        front = parse_yaml(parts[0], source.file)
    except InputError as error:
        seen, fix = message_and_fix(error.problem)
        yield source.problem(error.line, f"only lenient hosts load this frontmatter: {seen}", fix)
        return
    if _CUT_BY_COMMENT.search(parts[0]):
        yield source.problem("description", "YAML drops the description from ' #' on.", "Put quotes around it.")
    for key in ("name", "description") if isinstance(front, dict) else ():
        if not front.get(key) and key == "name" and _only_for_claude_code(source, subject):
            continue
        if not front.get(key):
            yield source.problem(1, f"has no `{key}`, so some hosts skip it.", f"Add `{key}:` to the frontmatter.")
        elif isinstance(front[key], list | dict):
            yield source.problem(key, f"`{key}` is not text, so some hosts skip it.", "Put quotes around it.")


def _only_for_claude_code(source: Source, subject: Subject) -> bool:
    hosts = {subject.host} if subject.host else subject.project.hosts.get(source.name, set())
    return bool(hosts) and hosts <= NEED_NO_DESCRIPTION


def not_portable(source: Source, subject: Subject) -> Iterator[Problem]:
    """A key that changes what Claude Code does is its author's choice of host, and is not reported."""
    if not source.is_markdown or _only_for_claude_code(source, subject):
        return
    known = subject.project.settings.lint.known_keys
    written = re.findall(r"^([\w-]+)[ \t]*:", source.head, re.MULTILINE)
    if keys := [key for key in written if _spelled(key) in _OUR_KEYS.split() and key not in known]:
        message = f"the spec's validator, claude.ai and the Skills API reject the keys {listed(keys, 5)}."
        fix = "Move them under `metadata`, and say when to use it in the description. Or list them in `known_keys`."
        yield source.problem(keys[0], message, fix)
    if reserved := re.search("claude|anthropic", source.written_name, re.IGNORECASE):
        yield source.problem("name", f"the Skills API bars {reserved[0]!r} in a name.", "Rename it before an upload.")
    if tag := re.search(r"</?[A-Za-z][\w-]{0,40}>", f"{source.written_name} {source.skill.description}"):
        yield source.problem("description", f"the Skills API bars XML tags such as {tag[0]}.", "Write it without < >.")


def name(source: Source, _: Subject) -> Iterator[Problem]:
    given, folder = (unicodedata.normalize("NFKC", text) for text in (source.written_name, folder_name(source.file)))
    allowed = re.sub(r"[\W_]+", "-", mask(given).lower()).strip("-")
    if len(given) > _MOST_NAME:
        message = f"the name has {len(given)} characters, and Codex skips one of over {_MOST_NAME}."
        yield source.problem("name", message, "Shorten it.")
    elif given != allowed:
        message = f"the name {given!r} is not lower-case letters and digits joined by single hyphens."
        yield source.problem("name", message, f"Call it {allowed!r}." if allowed else "Rename it.")
    elif source.is_markdown and folder and given != folder:
        message = f"the name {given!r} differs from its folder {folder!r}, and hosts disagree on which counts."
        yield source.problem("name", message, "Make them the same.")


def long_description(source: Source, subject: Subject) -> Iterator[Problem]:
    if (size := len(source.skill.description)) > (most := subject.setting(source.name, "max_description_characters")):
        fix = "Keep what it does and when to use it, and move the rest to the body."
        yield source.problem("description", f"the description has {size:,} characters; the budget is {most:,}.", fix)


def long_body(source: Source, subject: Subject) -> Iterator[Problem]:
    sizes = {"tokens": estimate_tokens(source.skill.body), "lines": source.skill.body.count("\n") + 1}
    for unit, size in sizes.items():
        most = subject.setting(source.name, f"max_body_{unit}")
        # The count of tokens is an estimate, and the default budget only the spec's advice.
        leeway = _TOKEN_LEEWAY if unit == "tokens" and most == DEFAULTS.max_body_tokens else 1
        if size > most * leeway:
            message = f"the body has {'about ' * (unit == 'tokens')}{size:,} {unit}; the budget is {most:,}."
            yield source.problem(source.body_line, message, "Move detail to files in references/, and link to them.")
            return


def field_types(source: Source, _: Subject) -> Iterator[Problem]:
    if not source.is_markdown:
        return
    meta = source.skill.meta
    needs = meta.get("compatibility", "any")
    if not (isinstance(needs, str) and 0 < len(needs) <= _MOST_COMPATIBILITY):
        message = f"`compatibility` is not text of 1 to {_MOST_COMPATIBILITY} characters."
        yield source.problem("compatibility", message, "Say in a sentence what the skill needs, or remove the key.")
    if not isinstance(meta.get("allowed-tools", ""), str):
        yield source.problem("allowed-tools", "`allowed-tools` is not one string.", "Separate the tools with spaces.")
    if not isinstance(metadata := meta.get("metadata") or {}, dict):
        yield source.problem("metadata", "`metadata` is not a mapping.", "Write `key: value` lines under it.")
    elif nested := [k for k, v in metadata.items() if isinstance(v, list | dict) and _spelled(k) not in _KNOWN_KEYS]:
        message = f"the spec allows only text in `metadata`, unlike {listed(nested)}."
        yield source.problem("metadata", message, "Write each value as one string.")


def invalid_fields(source: Source, subject: Subject) -> Iterator[Problem]:
    for key in _unknown(source, subject):
        if meant := _meant(key):
            yield source.problem(key, f"nothing reads the key {key!r}.", f"Did you mean {meant!r}?")
    for key, read in _READERS.items():
        try:
            read(source.skill, key)
        except TrialError as error:
            yield source.problem(
                key, *message_and_fix(str(error).removeprefix(f"{source.file}: "), f"Correct `{key}`.")
            )
    for variable in sorted(set(re.findall(r"\$\{\w*\}", str(source.skill.registry("permissions")))) - set(_VARIABLES)):
        yield source.problem("permissions", f"{variable} is never filled in.", f"Use {' or '.join(_VARIABLES)}.")


def unknown_keys(source: Source, subject: Subject) -> Iterator[Problem]:
    if keys := [key for key in _unknown(source, subject) if not _meant(key)]:
        fix = "Move them under `metadata`, or list them in `known_keys` of [lint]."
        yield source.problem(
            keys[0], f"keys that no known host reads, and strict validators reject: {listed(keys, 5)}.", fix
        )


def _spelled(key: str) -> str:
    return key.replace("-", "_")


def _unknown(source: Source, subject: Subject) -> list[str]:
    known = subject.project.settings.lint.known_keys
    return [key for key in source.skill.meta if _spelled(key) not in _KNOWN_KEYS and key not in known]


@lru_cache(maxsize=1024)
def _meant(key: str) -> str:
    """The known key that `key` misspells. Short words are near each other by chance, so only their case counts."""
    word = _spelled(key).lower()
    close = get_close_matches(word, _KNOWN_KEYS, n=1, cutoff=0.85 if len(word) > 6 else 1)
    meant = close[0] if close else ""
    return meant if meant in _OUR_KEYS.split() else meant.replace("_", "-")
