"""Evaluation and regression harness for agent skill routing.

pytest imports this package on every run, so it loads nothing until a name is used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evalkit._util.errors import EvalkitError, InputError
    from evalkit.core.routed import Routed
    from evalkit.core.run import Run
    from evalkit.core.skill import Library, Skill
    from evalkit.workflows.commands import accept, check, run
    from evalkit.workflows.routing import route

__all__ = ["EvalkitError", "InputError", "Library", "Routed", "Run", "Skill", "accept", "check", "route", "run"]

_MODULES = {
    "EvalkitError": "_util.errors",
    "InputError": "_util.errors",
    "Library": "core.skill",
    "Skill": "core.skill",
    "Routed": "core.routed",
    "Run": "core.run",
    "route": "workflows.routing",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'evalkit' has no attribute {name!r}")
    return getattr(import_module(f"evalkit.{_MODULES.get(name, 'workflows.commands')}"), name)
