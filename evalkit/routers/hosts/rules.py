"""How each host lists skills to its model, as seen in the requests of one version."""

from dataclasses import dataclass
from typing import Literal

from evalkit._util.errors import InputError, suggest


@dataclass(frozen=True)
class Rules:
    title: str
    version: str
    order: Literal["code point", "locale"]
    names_only: bool = False
    """Descriptions are off until the user turns them on."""
    when_to_use: bool = False
    """That field follows the description. No host shows `when_not_to_use`."""
    blanks: str = ""
    """A pattern for what becomes one space."""
    longest_name: int | None = None
    longest_description: int | None = None
    ellipsis: str = ""
    budget: int | None = None
    largest_budget: int | None = None
    unit: Literal["tokens", "characters"] = "characters"
    line: str = "- {name}"
    """An entry without its description, as far as it counts against the budget."""
    overflow: Literal["share", "level"] = "level"
    """Over budget, "share" shortens all descriptions alike and then drops skills.

    "level" keeps every name, and cuts the longest descriptions to one width. If that would leave next to nothing of
    each, it keeps the first whole ones that fit.
    """
    longest_first_line: int | None = None
    """A skill with no description is listed by the first line of its body. Without this it is not listed."""
    hidden_by_flag: str = ""
    hidden_by_key: str = ""
    """With any value, this frontmatter key keeps a skill out of the first listing."""
    policy_file: str = ""
    """A file beside the skill that may turn `policy.allow_implicit_invocation` off."""

    def __str__(self) -> str:
        return f"{self.title} {self.version}"


RULES = {
    "codex": Rules(
        "Codex",
        "0.183.0",
        order="code point",
        names_only=True,
        blanks=r"\s+",
        longest_name=64,
        longest_description=1024,
        ellipsis="...",
        budget=5440,  # 2% of a 272,000-token window
        largest_budget=10_000,
        unit="tokens",
        line="- {name}: (file: r0/{folder}/SKILL.md)",
        overflow="share",
        policy_file="agents/openai.yaml",
    ),
    "opencode": Rules("OpenCode", "1.19.6", order="locale"),
    "claude-code": Rules(
        "Claude Code",
        "2.1.361",
        order="locale",
        when_to_use=True,
        blanks=r"\n",
        longest_description=1536,
        ellipsis="…",
        budget=8000,  # 1% of a 200,000-token window
        longest_first_line=100,
        hidden_by_flag="disable-model-invocation",
        hidden_by_key="paths",
    ),
}


def rules_of(host: str) -> Rules:
    if host not in RULES:
        raise InputError(f"no host is called {host!r}. {suggest(host, RULES)}")
    return RULES[host]
