"""What a router may be built from."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from evalkit.config.settings import Settings
from evalkit.models.budget import Budget
from evalkit.models.model import Model


@dataclass
class Parts:
    settings: Settings
    code_root: Path
    """Where the user's own router code is looked up."""
    model: Callable[[], Model]
    budget: Budget
