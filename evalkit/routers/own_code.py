"""Which of a project's files its own router is made of, told without running any."""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path


def module_files(folder: Path, module: str) -> list[Path]:
    """Where a module may lie."""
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
    except (SyntaxError, ValueError):
        return  # importing it will say what is wrong
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = f"{node.module}." if isinstance(node, ast.ImportFrom) and node.module else ""
            level = node.level if isinstance(node, ast.ImportFrom) else 0
            for folder in file.parents[level - 1 : level] if level else (root, file.parent):
                for module in (package.rstrip("."), *(package + alias.name for alias in node.names)):
                    yield from module_files(folder, module)
