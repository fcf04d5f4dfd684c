"""The `[lint]` table of the config."""

from typing import Annotated, Literal

from msgspec import Meta, field

from evalkit._util.shapes import Shape
from evalkit.core.case import KINDS, Kind

Severity = Literal["error", "warning", "note"]
Budget = Annotated[int, Meta(ge=1)]


class SkillLint(Shape):
    """What may be set for one skill as well as for all."""

    rules: dict[str, Literal["off", Severity]] = field(default_factory=dict)
    max_body_tokens: Budget | None = None
    max_body_lines: Budget | None = None
    max_description_characters: Budget | None = None
    max_depth: Annotated[int, Meta(ge=0)] | None = None
    kinds: list[Kind] | None = None


class Lint(SkillLint):
    similarity: Annotated[float, Meta(ge=0.3, le=1)] = 0.7
    known_keys: list[str] = field(default_factory=list)
    skills: dict[str, SkillLint] = field(default_factory=dict)


DEFAULTS = SkillLint(
    max_body_tokens=5000, max_body_lines=500, max_description_characters=1024, max_depth=2, kinds=list(KINDS)
)
