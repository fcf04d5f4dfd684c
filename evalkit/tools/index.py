"""The skill index: a short one for the model, and a full one for people."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from posixpath import dirname

import msgspec
from msgspec import field

from evalkit._util.errors import InputError
from evalkit._util.git import git
from evalkit._util.secrets import mask
from evalkit._util.text import count, one_line
from evalkit.core.case import KINDS, Case, uncovered
from evalkit.core.catalogue import entry, estimate_tokens, listing
from evalkit.core.results import Snapshot
from evalkit.core.router import changed_skills
from evalkit.core.skill import Library, Skill
from evalkit.project.skills.bundles import CUSTOMARY_FOLDERS, has_folder
from evalkit.replay.fingerprint import Fingerprints
from evalkit.report.markdown import literal
from evalkit.store.folder import DEFAULT_OUT
from evalkit.store.lock import WRITER
from evalkit.store.runs import read_run
from evalkit.workflows.opening import Project

FORMAT = 1
MARK = f"<!-- Written by {WRITER}, which overwrites any edit. -->"


class Coverage(msgspec.Struct):
    expecting: int = 0
    forbidding: int = 0
    kinds: set[str] = field(default_factory=set)


class Row(msgspec.Struct):
    name: str
    description: str
    file: str
    version: str | None
    tags: list[str]
    last_change: str | None
    listing_tokens: int
    body_tokens: int
    profiles: list[str]
    cases: int
    forbidding_cases: int
    kinds: list[str]
    reached: int
    """The queries that loaded it, rightly or not."""


class Index(msgspec.Struct):
    format: int
    profile: str
    reach_from: str
    """"run", "baseline" or "lexical"."""
    reach_router: str
    skills: list[Row]
    uncovered: list[str]
    unreached: list[str]
    unloadable: list[str]
    other_profiles: dict[str, list[str]]
    """Skills that this profile lacks, with the profiles that have them."""


def coverage(library: Library, cases: Iterable[Case]) -> dict[str, Coverage]:
    """A case that forbids a skill is a distractor for it, whatever its kind, as other formats have no kinds."""
    covered = {name: Coverage() for name in library.names}
    for case in cases:
        expected = {*case.expected, *case.expect.instead}
        for name in filter(covered.__contains__, {*expected, *case.expect.forbid, case.owner}):
            has, forbidden = covered[name], name in case.expect.forbid
            has.expecting += name in expected
            has.forbidding += forbidden
            if forbidden:
                has.kinds.add("distractor")
            if name in expected or (name == case.owner and case.kind != "normal"):
                has.kinds.add(case.kind)
    return covered


def build_index(project: Project, profiles: Sequence[Project]) -> Index:
    covered, dates = coverage(project.library, project.cases), _last_changes(project)
    source, router, reached = _reach(project)
    having: dict[str, list[str]] = {}
    for other in profiles:
        for name in other.library.names:
            having.setdefault(name, []).append(other.profile)
    rows = [
        Row(
            name=mask(skill.name),
            description=mask(skill.description),
            file=mask(skill.file),
            version=mask(skill.version) or None,
            tags=[mask(tag) for tag in skill.tags],
            last_change=max(dates.get(home, "") for home in _homes(skill)) or None,
            listing_tokens=estimate_tokens(entry(skill)),
            body_tokens=estimate_tokens(skill.body),
            profiles=having[skill.name],
            cases=covered[skill.name].expecting,
            forbidding_cases=covered[skill.name].forbidding,
            kinds=[kind for kind in KINDS if kind in covered[skill.name].kinds],
            reached=reached[skill.name],
        )
        for skill in project.library
    ]
    return Index(
        format=FORMAT,
        profile=project.profile,
        reach_from=source,
        reach_router=router,
        skills=rows,
        uncovered=[mask(name) for name in uncovered(project.library.names, project.cases)],
        unreached=[row.name for row in rows if not row.reached],
        unloadable=[mask(error.file) for error in project.broken],
        other_profiles={mask(name): having[name] for name in sorted(having) if name not in project.library},
    )


def _homes(skill: Skill) -> list[str]:
    """The paths under which any change is a change to the skill."""
    if not has_folder(skill):
        return [skill.file]
    return [home] if (home := dirname(skill.file)) else [skill.file, *CUSTOMARY_FOLDERS]


def _last_changes(project: Project) -> dict[str, str]:
    homes = {home for skill in project.library for home in _homes(skill)}
    tops = {home.partition("/")[0] for home in homes} - {".."}
    options = ["--no-show-signature", "--no-renames", "--relative", "--name-only", "-z", "--format=%x01%cs %D"]
    paths = sorted(tops) if 0 < len(tops) <= 100 else ["."]
    dates: dict[str, str] = {}
    log = git(project.root, "--literal-pathspecs", "log", *options, "--", *paths) or ""
    for commit in log.split("\x01")[1:]:
        head, *files = re.split("\0\n?", commit)
        # The oldest commit of a shallow clone seems to add every file.
        for path in files if not head[11:].startswith("grafted") else ():
            while path.strip("/"):
                if path in homes:
                    dates[path] = max(dates.get(path, ""), head[:10])
                path = dirname(path)
    return dates


def _reach(project: Project) -> tuple[str, str, Counter[str]]:
    """Where the loads come from, which router made them, and how many queries loaded each skill."""
    latest = latest_run(project)
    if latest and _covers(latest, project) and not changed_skills(latest.library, project.library, attrgetter("hash")):
        return "run", *_loads(latest, project)
    if (baseline := project.baseline) and _covers(baseline, project):
        # A partial accept leaves results from several libraries, so each is asked.
        measured_on = Fingerprints(project.router).measured_on
        if all(measured_on(project.library, baseline.results[case.id]) for case in project.cases):
            return "baseline", *_loads(baseline, project)
    from evalkit.retrieval.rankers import rank

    loads: Counter[str] = Counter()
    for case in project.cases if project.library.offered else ():
        best = rank(project.library.offered, case.query or "")[: max(1, len(case.expected))]
        loads.update(name for name, score in best if score > 0)
    return "lexical", "lexical", loads


def latest_run(project: Project) -> Snapshot | None:
    with suppress(InputError):
        run = read_run(folder := project.root / DEFAULT_OUT)
        run = read_run(folder / project.profile) if project.profile in run.siblings else run
        return run.now if run.profile == project.profile else None
    return None


def _covers(snapshot: Snapshot, project: Project) -> bool:
    measured = {key: result.case.hash for key, result in snapshot.results.items() if not result.outcome.error}
    return all(measured.get(case.id) == case.hash for case in project.cases)


def _loads(snapshot: Snapshot, project: Project) -> tuple[str, Counter[str]]:
    identity = snapshot.identity
    loads = Counter(name for case in project.cases for name in set(snapshot.results[case.id].outcome.loaded))
    return mask(identity.router + (f" on {identity.model}" if identity.model else "")), loads


def reach_source(index: Index) -> str:
    if index.reach_from == "lexical":
        return "the lexical ranking, a proxy for a model's choice, as no run or baseline is current"
    return f"the {'latest run' if index.reach_from == 'run' else 'baseline'} ({index.reach_router})"


def short_index(library: Library) -> str:
    """What the model is shown."""
    return "".join(f"{one_line(line)}\n" for line in mask(listing(library.offered)).splitlines())


def full_index(index: Index) -> str:
    rows = index.skills
    lines = [
        "# Skills",
        "",
        f"The profile {literal(index.profile)} has {count(len(rows), 'skill')}. Their listing costs about "
        f"{sum(row.listing_tokens for row in rows):,} tokens in every request, and a body costs its own once loaded.",
        f"Loads are counted from {literal(reach_source(index))}.",
        "",
        "| Skill | Version | Tags | Last change | Listing tokens | Body tokens | Profiles | Cases | Kinds | Loads |",
        "|---|---|---|---|--:|--:|---|--:|---|--:|",
        *map(_table_row, rows),
        "",
        "## Orphans",
        "",
        f"- No case covers: {_literals(index.uncovered) or 'none'}",
        f"- No query reaches: {_literals(index.unreached) or 'none'}",
    ]
    others = [f"{literal(name)}: {_literals(profiles)}" for name, profiles in index.other_profiles.items()]
    sections = {
        "Cannot be loaded": list(map(literal, index.unloadable)),
        "Only in other profiles": others,
        "Descriptions": [f"{literal(r.name)} ({literal(r.file)}): {literal(r.description, 2000)}" for r in rows],
    }
    for title, items in sections.items():
        lines += ["", f"## {title}", "", *(f"- {item}" for item in items)] if items else []
    return "\n".join(lines) + "\n"


def _literals(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, texts))


def _table_row(row: Row) -> str:
    cells = [
        literal(row.name),
        literal(row.version or ""),
        _literals(row.tags),
        row.last_change or "unknown",
        f"{row.listing_tokens:,}",
        f"{row.body_tokens:,}",
        _literals(row.profiles),
        f"{row.cases:,}",
        ", ".join(row.kinds),
        f"{row.reached:,}",
    ]
    # An even run of backslashes before a pipe would let it end the cell, and the code span with it.
    return "| " + " | ".join(re.sub(r"(\\*)\|", r"\1\1\\|", cell) or "-" for cell in cells) + " |"


def refuse_foreign(path: Path, shown: str) -> None:
    """Raise unless `path` is free, or holds what `evalkit index` wrote."""
    if path.is_file() and not path.is_symlink():
        with path.open("rb") as stream:
            head = stream.read(300)
        if head.startswith(MARK.encode()) or f'"written_by": "{WRITER}"'.encode() in head:
            return
    if path.exists() or path.is_symlink():
        raise InputError("was not written by evalkit, so it is left alone. Move it, or use --out or --no-lock.", shown)
