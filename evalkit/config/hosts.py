"""The `[hosts]` table of the config, and what a project's folders say of its hosts."""

from typing import Annotated, Literal

from msgspec import Meta, field

from evalkit._util.shapes import Shape

HOST_OF_FOLDER = {
    ".claude": "claude-code",
    ".claude-plugin": "claude-code",
    ".codex": "codex",
    ".codex-plugin": "codex",
    ".opencode": "opencode",
}
"""Folders that one host defines. `.agents` is everyone's, and so names none."""
NEED_NO_DESCRIPTION = {"claude-code"}
"""The hosts that list a skill by the start of its body if it has no description."""


class Hosts(Shape):
    executable: str | None = None
    """By default, the host's usual command on PATH."""
    allow: list[Literal["write"]] = field(default_factory=list)
    """What the host may do beyond loading skills and reading the workspace. A shell with no sandbox is not on offer."""
    descriptions: bool = False
    """Turn descriptions on in a host that shows names alone."""
    listing_budget: Annotated[int, Meta(ge=1)] | None = None
    """In the host's own unit. A host's default depends on the model's context window."""
