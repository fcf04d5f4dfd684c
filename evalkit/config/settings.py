"""Settings: their shape, and how the config file, a profile and flags combine."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, field, json, to_builtins

from evalkit._util.errors import InputError, suggest
from evalkit._util.files import read_text
from evalkit._util.located import Map, line_of
from evalkit._util.shapes import Shape, fit
from evalkit.config.formats import FieldMap
from evalkit.config.hosts import Hosts
from evalkit.config.lint import Lint
from evalkit.config.retrieval import Retrieval
from evalkit.config.services import OPENAI
from evalkit.core.usage import Amount, Price

DEFAULT_PROFILE = "default"
CONFIG_FILES = ("evalkit.toml", "pyproject.toml")
_HELPERS = ("judge", "writer")
_FEWEST_PROBE_CALLS = 100

Count = Annotated[int, Meta(ge=1)]
Rate = Annotated[float, Meta(ge=0, le=1)]
WireName = Literal["chat", "responses", "messages"]


class ModelSettings(Shape):
    """Which model to call, where and how."""

    model: str | None = None
    base_url: str | None = None
    api_key_env: str = OPENAI.key
    """Left at that, it stands for the usual variable of the provider that is called."""
    api_version: str | None = None
    wire: WireName | None = None
    temperature: Amount | None = None
    max_output_tokens: Count | None = None
    params: dict[str, Any] = field(default_factory=dict)
    timeout: Annotated[float, Meta(ge=0.01)] = 120.0
    price: Price | None = None

    @property
    def is_claude(self) -> bool:
        return (self.model or "").startswith("claude-")

    @property
    def uses_messages(self) -> bool:
        """Claude is called through Anthropic's own API, unless the user has named an OpenAI-compatible server."""
        if self.wire:
            return self.wire == "messages"
        return self.is_claude and not (self.base_url or os.environ.get("OPENAI_BASE_URL"))

    def __post_init__(self) -> None:
        if not self.params and self.api_key_env == OPENAI.key:
            return
        from evalkit._util.secrets import find

        if find(self.api_key_env) or not re.fullmatch(r"[A-Za-z_]\w*", self.api_key_env):
            raise ValueError("`api_key_env` is the name of a variable, such as MY_KEY. Put the key in that variable.")
        sent = json.encode(self.params, enc_hook=str).decode()
        if find(sent) or re.search(r'(?i)"(authorization|(x-)?api[_-]?key)":', sent):
            raise ValueError("`params` holds a key, and is stored in baselines. Put the key in OPENAI_API_KEY.")


class Floors(Shape):
    """The worst acceptable scores: lower bounds, and an upper bound for misuse."""

    path_correctness: Rate | None = None
    task_completion: Rate | None = None
    misuse_rate: Rate | None = None


class Settings(ModelSettings):
    """One agent, and how it is measured and gated."""

    router: str | None = None
    skills: list[str] = field(default_factory=list)
    only: list[str] | None = None
    suites: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    formats: list[FieldMap] = field(default_factory=list)
    retrieval: Retrieval = field(default_factory=Retrieval)
    lint: Lint = field(default_factory=Lint)
    host: str | None = None
    hosts: Hosts = field(default_factory=Hosts)
    command: list[str] = field(default_factory=list)
    all_cases: bool = False
    drafts: bool = False
    lock: bool = False

    offline: bool = False
    full: bool = False
    trials: Annotated[int, Meta(ge=1, le=100)] = 1
    pinned: list[str] = field(default_factory=list)
    shortlist_size: Count = 5
    shortlist_by: Literal["lexical", "hybrid"] = "lexical"
    permission_level: str | None = None
    permission_levels: list[str] = field(default_factory=lambda: ["low", "medium", "high"])
    retry_invalid_output: bool = False
    run_scripts: bool = False
    credentials: dict[str, str] = field(default_factory=dict)
    judge: ModelSettings | None = None
    probes: bool | Annotated[int, Meta(ge=0)] = True
    """A number is the most calls for each changed skill."""
    writer: ModelSettings | None = None
    max_turns: Count = 8
    concurrency: Annotated[int, Meta(ge=1, le=1000)] = 8
    max_calls: Annotated[int, Meta(ge=0)] | None = None
    max_cost: Amount | None = None
    max_tokens: Count | None = None

    effort: Literal["lean", "standard", "thorough"] | None = None
    floors: Floors = field(default_factory=Floors)
    skill_floors: dict[str, Floors] = field(default_factory=dict)
    max_token_growth: Amount | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for role, helper in self.helpers.items():
            if not helper.model:
                raise ValueError(f"[{role}] needs a `model`. Add one, or remove the table.")
        if self.probes is not True and 0 < self.probes < _FEWEST_PROBE_CALLS:
            raise ValueError(f"`probes` is calls for each changed skill. Give {_FEWEST_PROBE_CALLS} or more, or false.")

    @property
    def helpers(self) -> dict[str, ModelSettings]:
        """The models beside the agent's own, by their keys."""
        return {role: helper for role in _HELPERS if (helper := getattr(self, role))}


class Config:
    """A project's config file: shared settings, and profiles that override them."""

    def __init__(self, root: Path) -> None:
        self.file, self._shared = _read(root)
        self.found = bool(self._shared) or (root / "evalkit.toml").is_file()
        profiles = self._shared.pop("profiles", {})
        line = line_of(self._shared, "profiles")
        fit(profiles, dict[str, Settings], self.file, line, "'profiles'")
        self._shared_folders = fit(self._shared, Settings, self.file).skills
        self._profiles: dict[str, Map] = {DEFAULT_PROFILE: Map(), **profiles}
        for name in profiles:
            if not re.fullmatch(r"\w[\w.-]*", name):
                problem = f"the profile name {name!r} becomes a file name. Use letters, digits and hyphens."
                raise InputError(problem, self.file, line_of(profiles, name))

    @property
    def profiles(self) -> list[str]:
        return list(self._profiles)

    def settings(self, profile: str, overrides: Mapping[str, Any]) -> Settings:
        if profile not in self._profiles:
            raise InputError(f"no profile is called {profile!r}. {suggest(profile, self._profiles)}", self.file)
        own = self._profiles[profile]
        given = to_builtins({key: value for key, value in overrides.items() if value is not None}, enc_hook=str)
        if blank := next((key for key, value in given.items() if value == ""), None):
            raise InputError(f"--{blank.replace('_', '-')} is empty. If it comes from a variable, set that.")
        merged = {**self._shared, **own, **given}
        for role in _HELPERS:
            if isinstance(overrides.get(role), str):
                merged[role] = {**own.get(role, self._shared.get(role, {})), "model": overrides[role]}
        settings = fit(merged, Settings, "", name="the settings")
        for role, helper in settings.helpers.items():
            if not helper.base_url:
                if _shares_the_server(helper, settings):
                    helper.base_url, helper.api_version = settings.base_url, settings.api_version
                    helper.wire = helper.wire or settings.wire
                    helper.api_key_env = merged[role].get("api_key_env", settings.api_key_env)
                helper.timeout = helper.timeout if "timeout" in merged[role] else settings.timeout
        if "skills" in own:
            # A profile's folders come last, and a later folder's skill replaces an earlier one of its name.
            settings.skills = (self._shared_folders or ["."]) + settings.skills
        return settings

    def folders_of_others(self, profile: str) -> list[str]:
        """Folders of skills that only other profiles name. They are no part of "the whole project"."""
        if self._shared_folders:
            return []
        folders = {name: fit(own.get("skills", []), list[str], self.file) for name, own in self._profiles.items()}
        return [folder for each in folders.values() for folder in each if folder not in (".", *folders[profile])]


def _shares_the_server(helper: ModelSettings, agent: ModelSettings) -> bool:
    """With no `base_url`, one may be at Anthropic and the other at OpenAI. Neither then gets the other's key."""
    if agent.base_url:
        return True
    if agent.uses_messages:
        return helper.uses_messages or (helper.is_claude and not helper.wire)
    return not helper.uses_messages


def _read(root: Path) -> tuple[str, Map]:
    found = []
    for name in CONFIG_FILES:
        if not (root / name).is_file():
            continue
        text = read_text(root / name, name)
        if name == "pyproject.toml" and "evalkit" not in text:
            continue
        try:
            data = _located(tomllib.loads(text), text.split("\n"), 1)
        except tomllib.TOMLDecodeError as error:
            line = re.search(r"line (\d+)", str(error))
            problem = f"not valid TOML: {error}. Text needs straight quotes, and a key may be set only once."
            raise InputError(problem, name, int(line[1]) if line else text.count("\n") + 1) from None
        except RecursionError:
            raise InputError("nested too deep. Flatten it.", name) from None
        nested = data.get("tool", {}).get("evalkit") if isinstance(data.get("tool"), dict) else None
        if isinstance(nested, Map):
            found.append((name, nested))
        elif name == "evalkit.toml" and data:
            found.append((name, data))
    if len(found) > 1:
        raise InputError("has [tool.evalkit], and evalkit.toml has settings too. Keep them in one.", "pyproject.toml")
    return found[0] if found else ("evalkit.toml", Map())


def _located(table: dict[str, Any], lines: list[str], start: int) -> Map:
    """tomllib keeps no positions, so a key's line is its first mention from its table's line on."""
    located = Map(start)
    for key, value in table.items():
        mention = re.compile(rf"^[^#]*(?<![\w-]){re.escape(key)}[\"']?\s*[=.\]]")
        line = next((n for n in range(start, len(lines) + 1) if mention.match(lines[n - 1])), start)
        located.lines[key] = line
        located[key] = _located(value, lines, line) if isinstance(value, dict) else value
    return located
