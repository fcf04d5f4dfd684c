"""The CI files that `init` writes, filled in for one project."""

import json
import os
import re
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from jinja2 import Environment, PackageLoader, StrictUndefined

from evalkit._util.errors import InputError
from evalkit._util.git import git
from evalkit.config.settings import Config, ModelSettings
from evalkit.models.endpoint import endpoint_of
from evalkit.routers.hosts.router import ADAPTERS
from evalkit.routers.registry import name_of
from evalkit.tools.ci.step import suffix
from evalkit.workflows.opening import Project, open_project
from evalkit.workflows.options import Options
from evalkit.workflows.planning import baseline_to_gate

_SOURCE = re.compile(r"[\w.-]+/[\w.-]+@[\w./-]+")
_ON_GITHUB = re.compile(r"github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$")


class Workflows:
    """Making one checks that it can be written, so make it before writing anything else."""

    def __init__(self, root: Path, service: str, source: str | None) -> None:
        nearest = next(folder for folder in (root.resolve(), *root.resolve().parents) if folder.is_dir())
        if not (top := git(nearest, "rev-parse", "--show-toplevel")):
            raise InputError("is not in a git repository, so it has no CI. Run `git init` first.", str(root))
        self.top, self._root, self._service = Path(top), root, service
        self._source = source or _installed_from()
        if not _SOURCE.fullmatch(self._source):
            raise InputError("say which GitHub repository CI is to take evalkit from: --source OWNER/evalkit@COMMIT")
        self._path = root.resolve().relative_to(self.top.resolve()).as_posix()
        if not re.fullmatch(r"\w[\w ./@+-]*|\.[\w ./@+-]*", self._path):
            raise InputError("has characters that a workflow would read as code. Give it a plainer name.", self._path)
        self.secrets: list[str] = []
        """The variables that CI must be given."""

    @property
    def check_name(self) -> str:
        return "skill routing" + ("" if self._path == "." else f" in {self._path}")

    def files(self) -> dict[str, bytes]:
        """By their paths from the top of the repository."""
        projects = self._gated_projects()
        self.secrets = list(dict.fromkeys(name for project in projects for name in _variables(project)))
        templates = Environment(
            loader=PackageLoader(__package__),
            variable_start_string="<<",
            variable_end_string=">>",
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            undefined=StrictUndefined,
        )
        own = suffix(self._path)
        values = {
            "path": self._path,
            "suffix": own,
            "source": self._source,
            "branch": _main_branch(self.top),
            "check_name": self.check_name,
            "secrets": self.secrets,
            "extras": "hybrid" if any(project.router.embeds for project in projects) else "",
            "own_router": any(project.router.own for project in projects),
            "host": next((name_of(project.settings) for project in projects if project.router.hosted), ""),
        }
        if self._service == "gitlab":
            taken = own or (self.top / ".gitlab-ci.yml").exists()
            names = {"gitlab": f".gitlab/skills{own}.yml" if taken else ".gitlab-ci.yml"}
        else:
            names = {
                name: f".github/workflows/{name}{own}.yml"
                for name in ("skills", "skills-maintainer", "skills-baseline")
            }
        return {
            file: templates.get_template(f"{name}.yml.jinja").render(values).encode() for name, file in names.items()
        }

    def _gated_projects(self) -> list[Project]:
        projects = [open_project(self._root, profile) for profile in Config(self._root).profiles]
        gated = [project for project in projects if project.baseline]
        for project in gated:
            baseline_to_gate(project, Options(gate=True))  # CI has no flags, so the config must name the model
        return gated or projects[:1]


def _variables(project: Project) -> list[str]:
    """Each model's key, and its endpoint if that comes from the environment here."""
    settings, router = project.settings, project.router
    needed: list[tuple[ModelSettings, str, str]] = []
    if router.hosted:
        keys = ADAPTERS[name_of(settings)].keys(settings)
        needed.append((settings, keys.source, keys.url_variable))
    calls_its_model = router.noisy and not (router.hosted or settings.offline)
    for model in (*([settings] if calls_its_model else []), *settings.helpers.values()):
        address = "ANTHROPIC_BASE_URL" if model.uses_messages else "OPENAI_BASE_URL"
        needed.append((model, endpoint_of(model).key_variable, address))
    addresses = [address for model, _, address in needed if not model.base_url and os.environ.get(address)]
    return [*(key for _, key, _ in needed), *addresses]


def _main_branch(top: Path) -> str:
    if remote := git(top, "symbolic-ref", "--short", "refs/remotes/origin/HEAD"):
        return remote.removeprefix("origin/")
    usual = (name for name in ("main", "master") if git(top, "rev-parse", "--verify", "--quiet", f"refs/heads/{name}"))
    return next(usual, None) or git(top, "symbolic-ref", "--short", "HEAD") or "main"


def _installed_from() -> str:
    """OWNER/REPOSITORY@COMMIT, by what pip noted of a git URL or of a clone. Empty if that is not on GitHub."""
    noted = json.loads(distribution("skill-evalkit").read_text("direct_url.json") or "{}")
    url, commit = noted.get("url", ""), noted.get("vcs_info", {}).get("commit_id")
    if "dir_info" in noted:
        clone = Path(url2pathname(urlsplit(url).path))
        url, commit = git(clone, "remote", "get-url", "origin") or "", git(clone, "rev-parse", "HEAD")
    found = _ON_GITHUB.search(url)
    return f"{found[1]}@{commit}" if found and commit else ""
