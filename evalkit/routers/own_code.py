"""Which of a project's files its own router is made of, told without running any."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

_CODE = {"", ".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".rb"}
_PATH = re.compile(r"""(?<=["'`])[\w.][\w./-]*(?=["'`])|(?<![\w/.])\.{0,2}/?[\w-][\w./-]*\.\w+""")
"""A quoted word, or a bare one with a suffix."""
_MOST_BYTES = 2**20


def import_folders(root: Path) -> list[Path]:
    """Where a project's own modules lie."""
    return [root, root / "src"]


def module_files(root: Path, module: str) -> list[Path]:
    """Where a module of the project may lie."""
    return [file for folder in import_folders(root) for file in _module_files_in(folder, module)]


def _module_files_in(folder: Path, module: str) -> list[Path]:
    stem = folder.joinpath(*module.split("."))
    return [stem.with_name(f"{stem.name}.py"), stem / "__init__.py"] if module else []


def with_imports(files: Iterable[Path], root: Path) -> list[Path]:
    """Those of `files` that exist, then the project's Python files that they import, however indirectly."""
    found = [file for file in files if file.is_file()]
    for file in found:
        for other in _imported(file, root) if file.suffix == ".py" else ():
            if other not in found and other.is_file():
                found.append(other)
    return found


def _imported(file: Path, root: Path) -> Iterator[Path]:
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except SyntaxError, ValueError:
        return  # importing it will say what is wrong
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = f"{node.module}." if isinstance(node, ast.ImportFrom) and node.module else ""
            level = node.level if isinstance(node, ast.ImportFrom) else 0
            for folder in file.parents[level - 1 : level] if level else (*import_folders(root), file.parent):
                for module in (package.rstrip("."), *(package + alias.name for alias in node.names)):
                    yield from _module_files_in(folder, module)


def with_mentions(words: Iterable[str], root: Path) -> list[Path]:
    """The files that the words of a command name, and all that those import or name, such as prompts.

    It is wider than `with_imports`, and may hold files that the router only writes.
    """
    found = list(dict.fromkeys(_named(words, [root], root)))
    for file in found:
        text = file.read_bytes()[:_MOST_BYTES].decode(errors="replace") if file.suffix in _CODE else ""
        packages = [
            folder / "__init__.py" for folder in file.parents if file.suffix == ".py" and folder.is_relative_to(root)
        ]
        named = _named(_PATH.findall(text), [root, file.parent], root)
        found += [
            other for other in dict.fromkeys([*with_imports([file, *packages], root), *named]) if other not in found
        ]
    return found


def _named(words: Iterable[str], folders: list[Path], root: Path) -> Iterator[Path]:
    """A path is often joined from parts, so a word that names a folder is a place to look for the others."""
    words = [word for word in dict.fromkeys(words) if len(word.encode()) < 250]
    folders = [*folders, *(place for folder in folders for word in words if (place := folder / word).is_dir())]
    for folder in dict.fromkeys(folders):
        for word in words:
            scripts = [folder / f"{word}{suffix}" for suffix in (".js", ".mjs", ".ts")] if "/" in word else []
            for file in (Path(os.path.normpath(each)) for each in (folder / word, *scripts)):
                if file.is_relative_to(root) and file.is_file():
                    yield file
