"""Rules on suites: coverage, and labels that disagree."""

from collections.abc import Iterator

from evalkit._util.digest import digest
from evalkit._util.errors import place
from evalkit._util.sentences import squeezed
from evalkit.core.case import ANY_SKILL, Case, uncovered, with_starters_only
from evalkit.tools.index import coverage
from evalkit.tools.lint.source import Problem, Source, Subject
from evalkit.tools.lint.spec import message_and_fix
from evalkit.tools.lint.wording import picked_by_model


def broken_suites(subject: Subject) -> Iterator[Problem]:
    for error in subject.broken_suites:
        yield Problem(error.file, error.line, *message_and_fix(error.problem))


def unreadable_files(subject: Subject) -> Iterator[Problem]:
    for skipped in subject.project.skipped:
        if skipped.broken:
            yield Problem(skipped.file, skipped.line, *message_and_fix(skipped.reason))


def _measurable(subject: Subject) -> list[Source]:
    """None while a suite is broken, as that suite may hold the very cases that seem to be missing."""
    return [] if subject.broken_suites else [source for source in subject.sources if picked_by_model(source.skill)]


def no_cases(subject: Subject) -> Iterator[Problem]:
    names, cases = subject.project.library.names, subject.project.cases
    bare, started = set(uncovered(names, cases)), set(with_starters_only(names, cases))
    for source in _measurable(subject):
        if source.name in started:
            fix = "Add a few queries as its users would type them, or run `evalkit init --model MODEL`."
            yield source.problem("name", f"only starters expect {source.name}, and they catch only gross damage.", fix)
        elif source.name in bare:
            fix = "Add a suite with a few queries that should load it."
            yield source.problem("name", f"no case expects {source.name}, so nothing shows if it stops loading.", fix)


def missing_kinds(subject: Subject) -> Iterator[Problem]:
    covered = coverage(subject.project.library, subject.project.cases)
    for source in _measurable(subject):
        has = covered[source.name]
        if has.expecting and (missing := [k for k in subject.setting(source.name, "kinds") if k not in has.kinds]):
            fix = "Add one of each, or list the kinds that you want in `kinds` of [lint]."
            yield source.problem("name", f"{source.name} has no case of kind {', '.join(missing)}.", fix)


def contradictions(subject: Subject) -> Iterator[Problem]:
    return (problem for problem, inferred in _conflicts(subject.project.cases) if not inferred)


def doubts(subject: Subject) -> Iterator[Problem]:
    return (problem for problem, inferred in _conflicts(subject.project.cases) if inferred)


def _conflicts(cases: list[Case]) -> Iterator[tuple[Problem, bool]]:
    """Each case that rules out a skill which another case with the same input needs."""
    groups: dict[str, list[Case]] = {}
    for case in cases:
        groups.setdefault(digest(squeezed(case.query or ""), case.inputs[1:]), []).append(case)
    for group in groups.values():
        # A written label is the better witness, so it comes last and wins.
        ranked = sorted(group, key=lambda case: not case.inferred)
        needed = {name: case for case in ranked for name in _needed(case)}
        reported: set[int] = set()
        for case in group:
            if (name := _ruled_out(case, needed)) is None:
                continue
            other = needed[name]
            reported.add(id(case))
            if id(other) not in reported:
                message = (
                    f"this case rules out {name}, which {place(other.file, other.line)} expects for the same query."
                )
                fix = "Relabel or remove one of them, or let both skills pass with `allow`."
                yield Problem(case.file, case.line, message, fix, case.owner or name), case.inferred or other.inferred


def _needed(case: Case) -> list[str]:
    """The skills that it cannot pass without."""
    return (case.expect.skills or [])[bool(case.expect.instead) :]


def _ruled_out(case: Case, needed: dict[str, Case]) -> str | None:
    expect = case.expect
    if forbidden := [name for name in expect.forbid if name in needed]:
        return forbidden[0]
    if expect.skills is None or ANY_SKILL in expect.allow:
        return None
    return next((name for name in needed if name not in expect.names), None)
