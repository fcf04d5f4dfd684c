"""Rules on what a host leaves out of its listing."""

from collections.abc import Iterator

from evalkit._util.secrets import mask
from evalkit.routers.hosts.listing import Entry, entries
from evalkit.routers.hosts.rules import rules_of
from evalkit.tools.lint.source import Problem, Source, Subject

_QUOTED = 30


def _with_fate(subject: Subject, fate: str) -> Iterator[tuple[Source, Entry, int]]:
    """Each with its place in the host's order."""
    if subject.host:
        sources = {source.name: source for source in subject.sources}
        for place, entry in enumerate(
            entries(subject.project.library, subject.host, subject.project.settings.hosts), 1
        ):
            if entry.fate == fate:
                yield sources[entry.skill.name], entry, place


def dropped(subject: Subject) -> Iterator[Problem]:
    for source, entry, place in _with_fate(subject, "dropped"):
        where = f"number {place:,} of {len(subject.sources):,}"
        message = f"{rules_of(subject.host)} leaves this skill ({where}) out of its listing: {entry.why}."
        yield source.problem("name", message, "Shorten names, or split the library into profiles.")


def cut(subject: Subject) -> Iterator[Problem]:
    for source, entry, _ in _with_fate(subject, "cut"):
        host, whole, kept = rules_of(subject.host), entry.whole, entry.kept
        if not kept:
            message = f"{host} shows only this skill's name: {entry.why}."
            yield source.problem("description", message, "Shorten the descriptions, or list fewer skills.")
            continue
        # A part of a secret would no longer look like one, and so would not be masked.
        around = f"{whole[max(0, kept - _QUOTED) : kept]}|{whole[kept : kept + _QUOTED]}"
        where = f', at "{around}"' if mask(whole) == whole else ""
        message = f"{host} cuts the description after {kept:,} of {len(whole):,} characters{where}: {entry.why}."
        yield source.problem("description", message, f"Say when to use it within the first {kept:,} characters.")


def hidden(subject: Subject) -> Iterator[Problem]:
    for source, entry, _ in _with_fate(subject, "hidden"):
        message = f"{rules_of(subject.host)} hides this skill from the model: {entry.why}."
        yield source.problem("name", message, "Remove that if the model should be able to pick it.")


def remarks(subject: Subject) -> list[str]:
    """What holds for every skill alike."""
    if subject.host and (host := rules_of(subject.host)).names_only and not subject.project.settings.hosts.descriptions:
        return [f"{host} shows names alone. If your users turn descriptions on, set `descriptions = true` in [hosts]."]
    return []
