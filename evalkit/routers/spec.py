"""A router as the rest of evalkit knows it: the `RouterSpec` of some settings."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from msgspec import structs, to_builtins

from evalkit._util.digest import digest
from evalkit.agent import prompts
from evalkit.config.credentials import storable
from evalkit.config.settings import Settings
from evalkit.core.findings import Finding
from evalkit.core.notes import HostIgnored, ModelIgnored
from evalkit.core.router import Identity, Seen, model_view
from evalkit.core.skill import Library, Skill
from evalkit.models.endpoint import base_url, endpoint_of
from evalkit.models.model import parameters
from evalkit.routers.hosts.rules import RULES, rules_of
from evalkit.routers.own_code import module_files, with_imports, with_mentions
from evalkit.routers.registry import FOLDER, entry_of, name_of

REVISION = 1
"""Raise it when the agent loop or the scoring changes what a stored result means."""

_CONDUCT = ("full", "max_turns", "trials", "retry_invalid_output", "run_scripts", "credentials")
_LOADING_RULES = ("aliases", "conflict_group", "priority")
"""What decides which skill a pick loads, even where a host's listing does not show it."""


class Spec:
    """`core.router.RouterSpec` says what each attribute means."""

    def __init__(self, settings: Settings, code_root: Path) -> None:
        self._settings, self._code_root = settings, code_root
        self._name, entry = name_of(settings), entry_of(settings)
        self.noisy = entry.kind != "proxy"
        self.paid = self.noisy
        self.reusable = entry.kind in ("model", "host")
        self.own = entry.kind == "own"
        self.hosted = entry.kind == "host"
        self.uses_tools = entry.uses_tools
        self.calls_model = entry.kind == "model"
        """Whether evalkit itself calls `settings.model` for it."""
        self._host = self._name if self.hosted else settings.host if self._name == "agent" else None
        self._names_model = self.calls_model or self.hosted
        self._may_get_folder = self.own and (self._name != "command" or FOLDER in " ".join(settings.command))
        self._ranks = not self.noisy or self._name == "shortlist"
        self.embeds = self._ranks and (settings.shortlist_by if self.noisy else self._name) == "hybrid"
        self._reads_all_bodies = self._name == "inline" or (self._ranks and settings.retrieval.bodies)

    def view(self, skill: Skill) -> Seen:
        if self._host:
            return self._host_view(skill, self._host)
        if skill.manual_only:
            return Seen("")
        if self.own:
            return Seen(skill.hash, digest(skill.resources) if skill.resources else "")
        seen = model_view(skill)
        if self._reads_all_bodies:
            return seen._replace(always_loaded=True)
        return seen if self.noisy else Seen(seen.listed)

    def _host_view(self, skill: Skill, host: str) -> Seen:
        from evalkit.routers.hosts.listing import description_of, hidden_by

        rules = rules_of(host)
        shown = skill.name, description_of(skill, rules), hidden_by(skill, rules)
        loading = [skill.registry(key) for key in _LOADING_RULES], skill.meta.get("user-invocable")
        return Seen(digest(prompts.AGENT_AS_HOST, shown, loading), skill.loaded_hash)

    def offered(self, library: Library) -> Library:
        """The library that the router is handed. A host hides skills by rules of its own."""
        return library if self._host else library.offered

    def needs_resources(self, any_task: bool) -> bool:
        """Whether the files beside the skills must be read."""
        # The default proxy must know what a model would have read, to say that it cannot clear a change to that.
        stands_in = not self.noisy and not self._settings.router
        always = bool(self._host or self._settings.host) or self._may_get_folder
        return always or (any_task and (self.uses_tools or stands_in))

    def ignored_settings(self) -> Iterator[Finding]:
        settings = self._settings
        if settings.host and settings.host != self._host:
            yield HostIgnored(host=settings.host)
        if settings.model and not self.noisy:
            yield ModelIgnored(model=settings.model, router=self._name)

    @cached_property
    def identity(self) -> Identity:
        return structs.replace(self._whole_identity, parameters=storable(self._whole_identity.parameters))

    @cached_property
    def _whole_identity(self) -> Identity:
        settings = self._settings
        given: dict[str, Any] = parameters(settings) if self.calls_model else {}
        if self._ranks:
            given |= settings.retrieval.identity(self.embeds)
        if self._name == "shortlist":
            given["shortlist"] = f"{settings.shortlist_size} by {settings.shortlist_by}"
        if self._host:
            given |= self._host_parameters(self._host)
        model = settings.model if self._names_model else None
        return Identity(router=self._name, model=model, parameters=given, proxy=not self.noisy)

    def _host_parameters(self, host: str) -> dict[str, Any]:
        """For a host router, the installed version. For `host`, the version that our rules describe."""
        options = {key: value for key, value in to_builtins(self._settings.hosts).items() if value}
        options.pop("executable", None)
        if self.hosted:
            from evalkit.routers.hosts.program import installed

            return {"version": installed(self._settings).version, **options}
        options.pop("allow", None)
        return {"host": host, "version": rules_of(host).version, **options}

    @cached_property
    def setup(self) -> str:
        settings = self._settings
        judge = settings.judge and (settings.judge.model, parameters(settings.judge))
        conduct = [getattr(settings, key) for key in _CONDUCT]
        return digest(REVISION, self._whole_identity, prompts.ALL, prompts.ALL_TOOLS, judge, conduct)

    @cached_property
    def code(self) -> str:
        root, files = self._code_root, []
        if self._name == "command":
            files = [root / word for word in self._settings.command if not Path(word).is_absolute() and len(word) < 200]
        elif self.own:
            files = module_files(root, self._name.partition(":")[0])
        source = digest([file.read_bytes().splitlines() for file in with_imports(files, root)])
        return digest(source, self._settings.pinned)

    @cached_property
    def code_files(self) -> list[Path]:
        """All that the user's own router seems to be made of."""
        root, command = self._code_root, self._settings.command if self._name == "command" else []
        modules = [after for word, after in pairwise(command) if word == "-m"] or [self._name.partition(":")[0]]
        files = [
            file for module in modules for name in (module, f"{module}.__main__") for file in module_files(root, name)
        ]
        return with_mentions([*command, *map(str, files)], root)

    @cached_property
    def endpoint(self) -> str:
        settings = self._settings
        if settings.offline:
            return ""
        models = [*([settings] if self._names_model else []), *filter(None, [settings.judge])]
        places = [
            (endpoint_of(model).url if model.uses_messages else base_url(model), model.wire, model.api_version)
            for model in models
        ]
        embeddings = settings.retrieval.base_url if self._ranks else None
        return digest(places, embeddings, length=6)


def lists_by_resources(identity: Identity) -> bool:
    """Whether a file beside a skill can keep it out of the listing, and so bears on every case."""
    host = RULES.get(identity.parameters.get("host", identity.router))
    return bool(host and host.policy_file)
