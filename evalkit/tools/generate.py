"""Draft the cases that skills lack: variants of their own cases with no model, and new queries with one."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from evalkit.core.case import MODEL_WRITTEN, STARTER, Case, Expect, Kind, Repeat, WrittenCase, safe_id
from evalkit.core.skill import Library, Skill
from evalkit.tools.naming import names_skill
from evalkit.tools.queries import NEAR_MISS, PARAPHRASE, CaseWriter, case_id, nearest
from evalkit.workflows.opening import Project
from evalkit.workflows.writing import Writer

OVERSIZED_CHARACTERS = 200_000


@dataclass
class Drafts:
    cases: list[WrittenCase] = field(default_factory=list)
    echoes: list[str] = field(default_factory=list)
    """Queries of the model's that were rejected for naming a skill or repeating its description."""
    errors: list[str] = field(default_factory=list)
    seedless: list[str] = field(default_factory=list)
    """Skills with no ordinary case to make variants of."""


async def draft(project: Project, names: Sequence[str], by: Writer | None, number: int) -> Drafts:
    drafts, offered = Drafts(), project.library.offered
    skills = [offered[name] for name in names if name in offered]
    about: dict[str, list[WrittenCase]] = {skill.name: [] for skill in skills}
    for case in project.cases:
        for name in about.keys() & _skills_of(case):
            about[name].append(case)

    written: dict[str, list[WrittenCase]] = {skill.name: [] for skill in skills}
    if by:
        writer = CaseWriter(by, offered)
        replies = await asyncio.gather(*(_new_queries(writer, skill, about[skill.name], number) for skill in skills))
        written = {skill.name: writer.unseen(cases) for skill, cases in zip(skills, replies, strict=True)}
        drafts.echoes, drafts.errors = writer.echoes, writer.errors

    first_seed = None
    for skill in skills:
        drafts.cases += written[skill.name]
        own = [*about[skill.name], *written[skill.name]]
        if seeds := _seeds(own, skill):
            first_seed = first_seed or seeds[0]
            drafts.cases += _variants(offered, skill, seeds[0], have={case.kind for case in own})
        else:
            drafts.seedless.append(skill.name)
    drafts.cases += _for_the_library(first_seed, have={case.kind for case in project.cases})
    return drafts


def _skills_of(case: Case) -> set[str]:
    return {case.owner, *case.expected, *case.expect.forbid}


async def _new_queries(writer: CaseWriter, skill: Skill, own: list[WrittenCase], number: int) -> list[WrittenCase]:
    """Each sort is written once for a skill."""
    done = {tag for case in own for tag in case.tags if case.id.startswith(safe_id(f"{skill.name}-{tag}"))}
    cases = []
    if PARAPHRASE not in done:
        cases += await writer.requests(skill, number, [case.query or "" for case in _seeds(own, skill)])
    if NEAR_MISS not in done:
        cases += await writer.near_misses(skill, number)
    return cases


def _seeds(cases: Sequence[WrittenCase], skill: Skill) -> list[WrittenCase]:
    """Its ordinary cases, with those that name it last."""
    ordinary = [
        case
        for case in cases
        if case.kind == "normal" and case.expect.skills == [skill.name]
        if case.query and not case.files and STARTER not in case.tags
    ]
    return sorted(ordinary, key=lambda case: names_skill(case.query or "", skill))


def _variant(seed: WrittenCase, kind: Kind, query: str) -> WrittenCase:
    [name] = seed.expect.skills or []
    tags = ["generated", kind, MODEL_WRITTEN if MODEL_WRITTEN in seed.tags else STARTER]
    return WrittenCase(id=case_id(name, kind, query), kind=kind, query=query, expect=Expect(skills=[name]), tags=tags)


def _variants(library: Library, skill: Skill, seed: WrittenCase, have: set[Kind]) -> Iterator[WrittenCase]:
    query = seed.query or ""
    if "malformed" not in have:
        yield _variant(seed, "malformed", _garbled(query))
    if "distractor" not in have:
        distracted, rival = _variant(seed, "distractor", query), nearest(library, skill)
        distracted.context = {"client": "desktop", "theme": "dark"}
        topic = re.sub("[-_]", " ", rival.name) if rival else "office plants"
        distracted.attachments = {"old-note.txt": f"From last month, and already dealt with: {topic}."}
        yield distracted


def _for_the_library(seed: WrittenCase | None, have: set[Kind]) -> Iterator[WrittenCase]:
    """These test the agent and its server more than any description, so one of each is enough."""
    if "empty" not in have:
        tags = ["generated", "empty", STARTER]
        yield WrittenCase(id=case_id("", "empty", ""), kind="empty", query="", expect=Expect(skills=[]), tags=tags)
    if "oversized" not in have and seed and seed.query:
        oversized = _variant(seed, "oversized", f"{seed.query}\n")
        filler = "More of the same follows here. " if seed.query.isascii() else "以下内容同上。"
        oversized.repeat = Repeat(text=filler, size=OVERSIZED_CHARACTERS)
        oversized.expect.too_long = "allowed"
        yield oversized


def _garbled(text: str) -> str:
    """As after a bad paste: swapped letters in every third long word, lost spacing, and debris at the end."""
    long_words = [match.start() for match in re.finditer(r"[A-Za-z]{5,}", text)][::3]
    cuts = [0, *(start + 2 for start in long_words), len(text)]
    pieces = [text[a:b] if not a else text[a + 1] + text[a] + text[a + 2 : b] for a, b in pairwise(cuts)]
    return "".join(pieces).replace(", ", ",") + ' \ufffd\ufffd {"id": </'
