"""Rules on what a host leaves out of its listing."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from evalkit._util.secrets import mask
from evalkit.core.skill import Library, Skill
from evalkit.routers.hosts.listing import Entry, entries
from evalkit.routers.hosts.rules import Rules, rules_of
from evalkit.tools.lint.source import Problem, Source, Subject

_QUOTED = 30


class _Listing(NamedTuple):
    host: str
    library: Library


@lru_cache(maxsize=1)
def _listings(subject: Subject) -> list[_Listing]:
    """The whole library under a host that is named, or else each plugin alone under the hosts of its layout."""
    project = subject.project
    if subject.host:
        return [_Listing(subject.host, project.library)]
    groups: dict[tuple[str, str], list[Skill]] = defaultdict(list)
    for skill in project.library:
        for host in sorted(project.hosts.get(skill.name, ())):
            groups[host, skill.plugin].append(skill)
    return [_Listing(host, Library(skills)) for (host, _), skills in groups.items()]


def _with_fate(subject: Subject, fate: str) -> Iterator[tuple[Source, Entry, Rules, str]]:
    """Each with its place in the host's order."""
    sources = {source.name: source for source in subject.sources}
    for host, library in _listings(subject):
        for place, entry in enumerate(entries(library, host, subject.project.settings.hosts), 1):
            if entry.fate == fate:
                yield sources[entry.skill.name], entry, rules_of(host), f"number {place:,} of {len(library):,}"


def dropped(subject: Subject) -> Iterator[Problem]:
    for source, entry, host, where in _with_fate(subject, "dropped"):
        message = f"{host} leaves this skill ({where}) out of its listing: {entry.why}."
        yield source.problem("name", message, "Shorten names, or split the library into profiles.")


def cut(subject: Subject) -> Iterator[Problem]:
    for source, entry, host, _ in _with_fate(subject, "cut"):
        whole, kept = entry.whole, entry.kept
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
    """Only under a host that is named: an author who keeps a skill from the model needs no reminder on every run."""
    for source, entry, host, _ in _with_fate(subject, "hidden") if subject.host else ():
        message = f"{host} hides this skill from the model: {entry.why}."
        yield source.problem("name", message, "Remove that if the model should be able to pick it.")


def remarks(subject: Subject) -> list[str]:
    """What holds for every skill alike."""
    if subject.host and (host := rules_of(subject.host)).names_only and not subject.project.settings.hosts.descriptions:
        return [f"{host} shows names alone. If your users turn descriptions on, set `descriptions = true` in [hosts]."]
    return [] if subject.host else list(_with_all_plugins(subject))


def _with_all_plugins(subject: Subject) -> Iterator[str]:
    def cuts(host: str, library: Library) -> int:
        return sum(entry.fate == "cut" for entry in entries(library, host, subject.project.settings.hosts))

    for host in sorted({listing.host for listing in _listings(subject)}):
        parts = [listing.library for listing in _listings(subject) if listing.host == host]
        whole = Library(skill for part in parts for skill in part)
        if len(parts) > 1 and (together := cuts(host, whole)) > sum(cuts(host, part) for part in parts):
            yield (
                f"With every plugin installed, {rules_of(host)} cuts {together:,} of {len(whole):,} descriptions. "
                f"--host {host} lists them."
            )
