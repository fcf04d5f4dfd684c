"""The rules. A new one is a function from a `Subject` to `Problem`s, and a row here."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from evalkit.config.lint import Severity
from evalkit.tools.lint import calls, cases, collisions, hosts, references, safety, spec, versions, wording
from evalkit.tools.lint.source import Problem, Source, Subject

Check = Callable[[Subject], Iterable[Problem]]


class Rule(NamedTuple):
    severity: Severity
    summary: str
    """Stands for its findings when they are folded into one line."""
    check: Check
    by_default: bool = True
    """If not, it applies only when the config or `--rule` asks for it."""


def each(check: Callable[[Source, Subject], Iterable[Problem]]) -> Check:
    """A check of the library, from a check of one skill."""
    return lambda subject: (problem for source in subject.sources for problem in check(source, subject))


RULES = {
    "unloadable-skill": Rule("error", "the skill cannot be loaded", spec.unloadable),
    "broken-suite": Rule("error", "the suite cannot be read", cases.broken_suites),
    "secret": Rule("error", "a credential", safety.certain_secrets),
    "contradictory-labels": Rule("error", "two cases that cannot both pass", cases.contradictions),
    "possible-secret": Rule("warning", "text that looks like a credential", safety.possible_secrets),
    "blanket-permission": Rule("warning", "a wildcard in permissions", each(safety.blanket_permissions)),
    "absolute-path": Rule("warning", "a path on one person's machine", each(references.absolute_paths)),
    "missing-file": Rule("warning", "a reference to a file that is not there", each(references.missing_files)),
    "unknown-skill": Rule("warning", "a reference to a skill that is not there", references.unknown_skills),
    "skill-cycle": Rule("warning", "skills that call each other", calls.cycles),
    "skill-depth": Rule("warning", "skills nested too deep", calls.too_deep),
    "duplicate-name": Rule("warning", "a name or alias that two skills share", collisions.shared_names),
    "similar-descriptions": Rule("warning", "a description much like another", collisions.similar_descriptions),
    "broad-description": Rule("warning", "the description claims too much", each(wording.too_broad)),
    "abstract-name": Rule("warning", "the name says nothing about the job", each(wording.abstract_name)),
    "description-budget": Rule("warning", "the description is too long", each(spec.long_description)),
    "host-dropped": Rule("warning", "the host leaves the skill out of its listing", hosts.dropped),
    "host-cut": Rule("warning", "the host cuts the description", hosts.cut),
    "body-budget": Rule("warning", "the body is too long", each(spec.long_body)),
    "spec-frontmatter": Rule("warning", "frontmatter that some hosts reject", each(spec.frontmatter)),
    "spec-name": Rule("warning", "a name that the spec does not allow", each(spec.name)),
    "invalid-field": Rule("warning", "a field that has no effect as written", each(spec.invalid_fields)),
    "no-version-bump": Rule("warning", "a change with the same version", versions.unbumped),
    "no-cases": Rule("warning", "no case but a starter expects the skill", cases.no_cases),
    "doubtful-labels": Rule("warning", "an inferred label that another case contradicts", cases.doubts),
    "unreadable-file": Rule("warning", "a file that may hold cases cannot be read", cases.unreadable_files),
    "host-hidden": Rule("note", "the host hides the skill from the model", hosts.hidden),
    "no-trigger": Rule("note", "the description does not say when to use it", each(wording.no_trigger)),
    "no-exclusion": Rule(
        "note", "the description does not say when not to use it", each(wording.no_exclusion), by_default=False
    ),
    "missing-kind": Rule("note", "a kind of case is missing", cases.missing_kinds, by_default=False),
    "unrestricted-shell": Rule("note", "allowed-tools approves any command", each(safety.unrestricted_shell)),
    "spec-field": Rule("note", "a field of another type than the spec gives", each(spec.field_types)),
    "not-portable": Rule("note", "frontmatter that the spec's validator or an upload rejects", each(spec.not_portable)),
    "unknown-key": Rule("note", "a frontmatter key that is not known", each(spec.unknown_keys)),
}
