"""Evaluation and regression harness for agent skill routing.

pytest imports this package on every run, so it loads nothing until a name is used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evalkit._util.errors import EvalkitError, InputError
    from evalkit.core.run import Run
    from evalkit.core.skill import Library, Skill
    from evalkit.workflows.commands import accept, check, run

__all__ = ["EvalkitError", "InputError", "Library", "Run", "Skill", "accept", "check", "run"]

_MODULES = {
    "EvalkitError": "_util.errors",
    "InputError": "_util.errors",
    "Library": "core.skill",
    "Skill": "core.skill",
    "Run": "core.run",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'evalkit' has no attribute {name!r}")
    return getattr(import_module(f"evalkit.{_MODULES.get(name, 'workflows.commands')}"), name)
