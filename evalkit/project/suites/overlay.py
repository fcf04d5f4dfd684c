"""Skip or relabel borrowed cases without touching the files that they come from."""

from collections.abc import Callable
from typing import Any

import msgspec

from evalkit._util.errors import InputError, suggest
from evalkit._util.files import read_text
from evalkit._util.located import line_of, parse
from evalkit._util.shapes import Shape, fit
from evalkit.core.case import Case, Expect
from evalkit.project.suites.skipped import Skipped
from evalkit.project.tree import Tree, matches, normalised

OVERLAY = "evalkit.overlay.yaml"
RELABELLED = "relabelled"
"""The tag of a case whose label the overlay gives."""


class Entry(Shape):
    """Applies to the cases that meet all of `id`, `file` and `query` that are given."""

    id: str | None = None
    file: str | None = None
    query: str | None = None
    skip: str | None = None
    """The reason."""
    expect: Expect | None = None

    def __post_init__(self) -> None:
        if not (self.id or self.file) and self.query is None:
            raise ValueError("the entry picks no case. Give an `id`, a `file` or a `query`.")
        if (self.skip is None) == (self.expect is None):
            raise ValueError("an entry needs either `skip:` with a reason, or `expect:`.")
        if self.skip is not None and self.skip.strip().lower() in ("", "false", "no"):
            raise ValueError("`skip` takes the reason for skipping. Give one, or remove the entry.")
        if self.expect and not (self.expect.routes or self.expect.output):
            raise ValueError("`expect` asks for nothing. Give `skills` or `forbid`, or use `skip`.")
        self.file = self.file and normalised(self.file)

    def picks(self, case: Case) -> bool:
        return (
            self.id in (None, case.id)
            and (not self.file or matches(case.file, self.file))
            and (self.query is None or self.query.split() == (case.query or "").split())
        )


class Overlay(Shape):
    cases: list[Entry] = msgspec.field(default_factory=list)


def overlaid(
    tree: Tree,
    cases: list[Case],
    borrowed: set[str],
    known: set[str],
    in_scope: Callable[[str], bool],
    skipped: list[Skipped],
) -> list[Case]:
    """`borrowed` holds the files whose cases may be changed. Of several entries for one case, the last counts."""
    if not (path := tree.path(OVERLAY)).exists():
        return cases
    document: Any = parse(read_text(path, OVERLAY), OVERLAY) or {}
    chosen: dict[str, tuple[Entry, int]] = {}
    theirs = [case for case in cases if case.file in borrowed]
    for index, entry in enumerate(fit(document, Overlay, OVERLAY).cases):
        line = line_of(document["cases"], index)
        for name in entry.expect.names if entry.expect else ():
            if name not in known:
                raise InputError(f"no skill is called {name!r}. {suggest(name, known)}", OVERLAY, line)
        picked = [case.id for case in theirs if entry.picks(case)]
        chosen |= dict.fromkeys(picked, (entry, line))
        if not picked and (not entry.file or in_scope(entry.file)):
            reason = "the entry matches no borrowed case. Correct it from `evalkit cases`, or remove it."
            skipped.append(Skipped(OVERLAY, reason, line, broken=True))
    kept = []
    for case in cases:
        if case.id not in chosen:
            kept.append(case)
            continue
        entry, line = chosen[case.id]
        if entry.expect is None:
            skipped.append(Skipped(case.file, f"{OVERLAY}:{line} skips it: {entry.skip}", case.line))
        elif entry.expect.routes:
            expect = msgspec.structs.replace(entry.expect, output=entry.expect.output or case.expect.output)
            expect.any_turn |= case.expect.any_turn
            kept.append(case.edited(expect=expect, inferred=False, tags=[*case.tags, RELABELLED]))
        else:
            kept.append(case.edited(expect=msgspec.structs.replace(case.expect, output=entry.expect.output)))
    return kept
