"""One walk over a project, for the files that may be skills or suites."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import pairwise, takewhile
from pathlib import Path
from posixpath import basename, dirname

from evalkit._util.errors import InputError
from evalkit.project.archives import find_archives

DATA_SUFFIXES = (".json", ".yaml", ".yml", ".jsonl", ".ndjson", ".csv", ".tsv")
TEXT_SUFFIXES = (".md", ".txt", ".toml")
HEAD_BYTES = 64 * 2**10
TEST_FOLDERS = {"test", "tests", "__tests__", "eval", "evals"}

_NEVER = {".git", ".hg", ".svn", ".evalkit", ".tox", ".nox", "node_modules", "site-packages", "__pycache__"}
_NOT_OURS = {"vendor", "third_party", "dist", "build", "target", "worktrees", ".worktrees"}
_OUTPUTS = ({"run.json", "traces.jsonl"}, {"report.html", "cases.csv", "skills.csv"})
"""What evalkit writes into `--out`, told from the user's files by the company that it keeps."""
_FIXTURES = {"fixtures", "__fixtures__", "testdata", "test-fixtures", "test_fixtures"}
_TEST_DATA = {"files", "inputs", "outputs", "results", "workspace", "workspaces"}
_EVAL_FOLDER = re.compile(r"(?:^|/)(?:evals?|evaluations?|tests?)/|\.eval\.md$", re.IGNORECASE)
_UNDECODED = re.compile("[\ud800-\udfff]")


@dataclass
class Tree:
    """Paths are relative to `root`, with forward slashes, in a fixed order."""

    root: Path
    confined: bool = False
    """Refuse links that lead out of the project, as when it is a stranger's pull request."""
    skill_files: list[str] = field(default_factory=list)
    data_files: list[str] = field(default_factory=list)
    text_files: list[str] = field(default_factory=list)
    """Markdown, plain text and TOML among evals or tests."""
    archived: list[str] = field(default_factory=list)
    """Skill files that have been put away."""
    maybe_archives: set[str] = field(default_factory=set)
    """Folders such as `skills/archive`, which may as well be a subject. Their skills are live."""
    named: list[str] = field(default_factory=list)
    """The paths that the settings name."""
    passed_over: dict[str, str] = field(default_factory=dict)
    """Folders and skill files that were left alone, each with the reason."""

    def path(self, relative: str) -> Path:
        path = self.root / relative
        if self.confined and not inside(path, self.root):
            raise InputError("leads out of the project. Put the file itself here.", relative)
        return path

    def head(self, relative: str) -> bytes:
        """The start of a file, for a cheap look at what it is. Empty if it cannot be read."""
        with suppress(OSError, InputError):
            if (path := self.path(relative)).is_file():
                with path.open("rb") as stream:
                    return stream.read(HEAD_BYTES)
        return b""


def inside(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(folder.resolve())


def under(file: str, folder: str) -> bool:
    return folder in ("", ".", file) or file.startswith(folder + "/")


def upwards(path: str) -> list[str]:
    """The folders above a path, nearest first, ending with the root."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in reversed(range(len(parts)))]


def normalised(relative: str) -> str:
    return Path(os.path.normpath(relative.replace("\\", "/"))).as_posix()


def matches(file: str, pattern: str) -> bool:
    """Whether a normalised pattern names the file or a folder above it. `*` also crosses folders."""
    return under(file, pattern) or fnmatchcase(file, pattern) or fnmatchcase(file, pattern.replace("**/", ""))


def walk(root: Path, named: Sequence[str], exclude: Sequence[str], confined: bool) -> Tree:
    """Walk `root`, and the `named` paths even where they lie outside it or would be passed over."""
    walker = _Walker(Tree(root, confined), [normalised(pattern) for pattern in exclude])
    tree = walker.tree
    tree.named = [normalised(path) for path in named]
    walker.enter(".", wanted=True)
    for path in tree.named:
        if tree.path(path).is_dir():
            walker.enter(path, wanted=True)
        elif not tree.path(path).exists():
            raise InputError(f"the settings name {path!r}, which does not exist. Correct or remove it.")
        elif path not in tree.data_files and path not in tree.skill_files:
            (tree.skill_files if basename(path).lower() == "skill.md" else tree.data_files).append(path)
    # Links wait until every real folder has been seen, so that a skill is known by its real path.
    for link in walker.links:
        if not inside(root, root / link):
            walker.enter(link, wanted=False)
    no_others = not tree.skill_files
    for file in walker.under_test:
        if no_others or any(under(file, path) for path in tree.named if TEST_FOLDERS.intersection(path.split("/"))):
            tree.skill_files.append(file)
        else:
            tree.passed_over[file] = "a skill among tests is taken for a fixture"
    for path in [path for path in tree.passed_over if path in tree.named or path in tree.skill_files]:
        del tree.passed_over[path]
    _leave_archives(tree)
    return tree


def _leave_archives(tree: Tree) -> None:
    """An archive is a folder of skills. A skill, a plugin or a folder of evals may be called `archive` too."""
    plugins = {dirname(dirname(file)) for file in tree.data_files if file.endswith("plugin/plugin.json")}
    files = (*tree.skill_files, *filter(_is_yaml_among_skills, tree.data_files))
    above = {file: list(takewhile(lambda folder: folder not in tree.named, upwards(file))) for file in files}
    found = find_archives(above, plugins, lambda file: tree.head(file).decode(errors="replace"))
    archives, tree.maybe_archives = found.sure, found.possible
    if not archives:
        return

    def is_kept(file: str) -> bool:
        return archives.isdisjoint(above := upwards(file)) or file in tree.named or named_within(above)

    def named_within(above: list[str]) -> bool:
        return next(folder in tree.named for folder in above if folder in archives or folder in tree.named)

    tree.passed_over |= dict.fromkeys(sorted(archives), "its skills are archived")
    tree.archived = [file for file in tree.skill_files if not is_kept(file)]
    for kind in (tree.skill_files, tree.data_files, tree.text_files):
        kind[:] = filter(is_kept, kind)


def _is_yaml_among_skills(file: str) -> bool:
    return file.endswith((".yaml", ".yml")) and "skills" in file.split("/")[-3:-2]


class _Walker:
    def __init__(self, tree: Tree, exclude: list[str]) -> None:
        self.tree, self.exclude = tree, exclude
        self.seen: set[str] = set()
        self.links: list[str] = []
        self.under_test: list[str] = []

    def enter(self, start: str, wanted: bool) -> None:
        waiting = [(start, os.path.realpath(self.tree.root / start))]
        while waiting:
            folder, real = waiting.pop()
            if real not in self.seen:
                waiting += reversed(self.visit(folder, real, wanted and folder == start))

    def visit(self, folder: str, real: str, wanted: bool) -> list[tuple[str, str]]:
        """Note a folder's files, and return its folders with their real paths."""
        try:
            with os.scandir(real) as found:
                entries = sorted(found, key=lambda entry: entry.name)
        except OSError as error:
            self.tree.passed_over[folder] = f"it cannot be listed: {error.strerror}"
            return []
        names = {entry.name for entry in entries}
        if not wanted and (reason := _foreign(folder, names)) is not None:
            if reason:
                self.tree.passed_over[folder] = reason
            return []
        self.seen.add(real)
        folders = []
        for entry in entries:
            relative = f"{folder}/{entry.name}" if folder != "." else entry.name
            if entry.name in _NEVER or (self.exclude and any(matches(relative, each) for each in self.exclude)):
                continue
            if not relative.isascii() and _UNDECODED.search(relative):
                self.tree.passed_over[_UNDECODED.sub("?", relative)] = "its name is not UTF-8"
            elif entry.is_dir(follow_symlinks=False):
                folders.append((relative, entry.path))
            elif entry.is_symlink() and os.path.isdir(entry.path):  # noqa: PTH112
                if not self.tree.confined or inside(Path(entry.path), self.tree.root):
                    self.links.append(relative)
                else:
                    self.tree.passed_over[relative] = "it leads out of the project"
            elif not entry.name.startswith("._") and (entry.is_symlink() or entry.is_file()):
                self.note(relative, entry.name, names)
        return folders

    def note(self, file: str, name: str, siblings: set[str]) -> None:
        if name.lower() == "skill.md":
            if name == "SKILL.md" or "SKILL.md" not in siblings:
                (self.under_test if among_tests(file) else self.tree.skill_files).append(file)
        elif any(name in outputs and outputs <= siblings for outputs in _OUTPUTS):
            pass
        elif name.lower().endswith(DATA_SUFFIXES) or (name == "prompt.md" and {"graders", "case.yaml"} & siblings):
            self.tree.data_files.append(file)
        elif name.lower().endswith(TEXT_SUFFIXES) and _EVAL_FOLDER.search(file):
            self.tree.text_files.append(file)


def among_tests(skill_file: str) -> bool:
    """`skills/test/` is a skill or a group of them, but `tests/skills/` holds fixtures."""
    above = ["", *skill_file.split("/")[:-2]]
    return any(name in TEST_FOLDERS and parent not in ("skills", "plugins") for parent, name in pairwise(above))


def _foreign(folder: str, children: set[str]) -> str | None:
    """Why a folder is not the project's own work, or "" where that goes without saying, or else None."""
    parent, name = ["", *folder.split("/")][-2:]
    if parent in TEST_FOLDERS and (name in _FIXTURES or (name in _TEST_DATA and "evals.json" not in children)):
        return "it holds fixtures"
    if "SKILL.md" in children:
        return None
    ours = name == "reports" and not children.isdisjoint({"baselines", "latest", "recordings"})
    if ours or not children.isdisjoint({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}):
        return ""
    if name in _FIXTURES:
        return "it holds fixtures"
    if name in _NOT_OURS and parent not in ("skills", "plugins", "evals"):
        return "it holds dependencies, build output or copies"
    return None
