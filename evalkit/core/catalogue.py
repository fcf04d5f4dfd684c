"""The listing of skills that a model picks from."""

from collections.abc import Iterable

from evalkit._util.digest import digest
from evalkit.core.skill import Library, Skill

ORDERS = 64
"""How many shuffles of the catalogue there are. Each is a prefix that a provider must cache anew."""
IN_NAME_ORDER = 2_000_000_000
"""Trials numbered from here on list the skills by name, as trial 0 does."""


def entry(skill: Skill) -> str:
    """One line, so that no description can pass for another skill's entry."""
    text = f"- {skill.name}: {skill.description}"
    if skill.when_to_use:
        text += f" Use when: {skill.when_to_use}"
    if skill.when_not_to_use:
        text += f" Do not use when: {skill.when_not_to_use}"
    for key, label in (("aliases", "Also called"), ("trigger_keywords", "Keywords"), ("related_skills", "Related")):
        if words := skill.names_in(key):
            text += f" {label}: {', '.join(words)}."
    if group := skill.registry("conflict_group"):
        text += f" Priority {skill.registry('priority') or 0} in the group {group}: if several fit, use the highest."
    return " ".join(text.split())


def short_entry(name: str, description: str) -> str:
    """An entry of a host's listing, which has no other field and may have no description."""
    return " ".join((f"- {name}: {description}" if description else f"- {name}").split())


def listing(skills: Iterable[Skill]) -> str:
    return "\n".join(map(entry, skills))


def order_of(trial: int) -> int:
    """Trials with the same order share the start of their prompts."""
    return 1 + (trial - 1) % ORDERS if 0 < trial < IN_NAME_ORDER else 0


def in_order(library: Library, trial: int) -> list[Skill]:
    """Name order for trial 0, and one of a fixed set of shuffles for each later one.

    A skill's place depends on its name and the trial alone, so two versions of a library agree on the order.
    """
    order = order_of(trial)
    return sorted(library, key=lambda skill: digest(order, skill.name)) if order else list(library)


def estimate_tokens(text: str) -> int:
    """Four bytes a token: close for English, a little low for Chinese."""
    return (len(text) if text.isascii() else len(text.encode())) // 4
