"""The rule on a change that keeps its version."""

from collections.abc import Iterator

from evalkit.store.lock import LOCK_FILE, changes, read_lock
from evalkit.tools.lint.source import Problem, Subject
from evalkit.workflows.locking import entry_of


def unbumped(subject: Subject) -> Iterator[Problem]:
    """A skill with no version has opted out. The baseline knows a skill's own file, and the lock its others too."""
    project = subject.project
    locked = read_lock(project.tree.path(LOCK_FILE), project.profile) or {}
    for source in subject.sources:
        skill = project.library[source.name]
        old, entry = project.baseline and project.baseline.library.get(skill.name), locked.get(skill.name)
        if not skill.version:
            continue
        if old and old.version == skill.version and old.hash != skill.hash:
            since = "the baseline"
        elif entry and entry.version == skill.version and changes(entry, entry_of(skill, subject.bundles)):
            since = f"{LOCK_FILE} was written"
        else:
            continue
        message = f"{skill.name} changed since {since}, and its version is still {skill.version}."
        yield source.problem("version", message, "Raise the version.")
