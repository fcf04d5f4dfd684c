"""Draft the cases that skills lack: variants of their own cases with no model, and new queries with one."""

import asyncio
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from evalkit._util.digest import digest
from evalkit._util.errors import TrialError
from evalkit._util.sentences import squeezed
from evalkit.agent.writer import write
from evalkit.core.case import Case, Expect, Kind, Repeat, WrittenCase, safe_id
from evalkit.core.catalogue import entry
from evalkit.core.skill import Skill
from evalkit.models.model import Model
from evalkit.retrieval.rankers import neighbours
from evalkit.retrieval.terms import normalised, words
from evalkit.workflows.opening import Project

OVERSIZED_CHARACTERS = 200_000

_PARAPHRASES = (
    "An agent has this skill:\n{skill}\n{examples}\nWrite {number} different messages that real users might send "
    "when they need it. Make them concrete and casual, in the language of the description. Users have never seen "
    "the description, so do not reuse its words or the skill's name."
)
_NEAR_MISSES = (
    "An agent has these two skills:\n{rival}\n{skill}\n\nWrite {number} different messages from real users who need "
    "{rival_name}, but who mention something that could be mistaken for {name}. Make them concrete and casual, in "
    "the language of the descriptions. Do not reuse the descriptions' words or the skills' names."
)
_ECHO_RUN = 4
_ECHO_SHARE = 0.7


@dataclass
class Drafts:
    cases: list[WrittenCase] = field(default_factory=list)
    echoes: list[str] = field(default_factory=list)
    """Queries of the model's that were rejected for repeating a description."""
    errors: list[str] = field(default_factory=list)
    seedless: list[str] = field(default_factory=list)
    """Skills with no ordinary case to make variants of."""


async def draft(project: Project, names: Sequence[str], model: Model | None, number: int) -> Drafts:
    drafts, library = Drafts(), project.library
    about: dict[str, list[Case]] = {name: [] for name in names}
    for case in project.cases:
        for name in about.keys() & {case.owner, *case.expected, *case.expect.forbid}:
            about[name].append(case)
    taken = {squeezed(case.query or "").casefold() for case in project.cases}
    turns = asyncio.Semaphore(project.settings.concurrency)

    async def ask(task: str, skills: list[Skill]) -> list[str]:
        try:
            async with turns:
                queries = await write(model, task, "message", number) if model else []
        except TrialError as error:
            drafts.errors.append(str(error))
            return []
        echoing = [query for query in queries if any(echoes(query, skill) for skill in skills)]
        drafts.echoes += echoing
        return [query for query in queries if query not in echoing]

    async def written(skill: Skill, rival: Skill | None) -> list[WrittenCase]:
        own, cases = about[skill.name], []
        done = {tag for case in own if case.id.startswith(safe_id(skill.name)) for tag in case.tags}
        if "paraphrase" not in done:
            seeds = [json.dumps(query[:200], ensure_ascii=False) for query in _seeds(own, skill.name)[:2]]
            examples = f"\nUsers have written: {', '.join(seeds)}. Write new ones.\n" if seeds else ""
            task = _PARAPHRASES.format(skill=entry(skill), examples=examples, number=number)
            cases += [_case(skill, "paraphrase", "normal", query) for query in await ask(task, [skill])]
        if rival and "near-miss" not in done:
            task = _NEAR_MISSES.format(
                skill=entry(skill), rival=entry(rival), name=skill.name, rival_name=rival.name, number=number
            )
            for query in await ask(task, [skill, rival]):
                cases.append(_case(skill, "near-miss", "distractor", query))
                cases[-1].expect = Expect(skills=[rival.name], forbid=[skill.name])
        return cases

    pairs = [(library[name], next(map(library.get, neighbours(library, library[name])), None)) for name in names]
    for (skill, rival), cases in zip(pairs, await asyncio.gather(*(written(*pair) for pair in pairs)), strict=True):
        by_query = {(case.query or "").casefold(): case for case in cases}
        fresh = [case for query, case in by_query.items() if query not in taken]
        taken.update(by_query)
        seed = next(iter(_seeds([*about[skill.name], *fresh], skill.name)), "")
        drafts.seedless += [] if seed else [skill.name]
        have = {case.kind for case in (*about[skill.name], *fresh)}
        drafts.cases += [*fresh, *(case for case in _variants(skill, rival, seed) if case.kind not in have)]
    return drafts


def echoes(query: str, skill: Skill) -> bool:
    """A query made of the description's words passes for the wrong reason, and breaks on any rewording."""
    asked, told = (
        [word for _, word in words(normalised(text))] for text in (query, f"{skill.description} {skill.when_to_use}")
    )
    stems = [word.stem for word in asked if word.stem]
    shared = sum(stem in {word.stem for word in told} for stem in stems)
    run = _ECHO_RUN if query.isascii() else 3 * _ECHO_RUN
    terms, text = [word.term for word in asked], f" {' '.join(word.term for word in told)} "
    copied = any(f" {' '.join(terms[start : start + run])} " in text for start in range(len(terms) - run + 1))
    return copied or ("-" in skill.name and skill.name in query.lower()) or shared >= max(3, _ECHO_SHARE * len(stems))


def _seeds(cases: Sequence[WrittenCase], name: str) -> list[str]:
    plain = [
        c for c in cases if c.kind == "normal" and c.expect.skills == [name] and not c.files and "starter" not in c.tags
    ]
    return [case.query for case in plain if case.query]


def _case(skill: Skill, how: str, kind: Kind, query: str) -> WrittenCase:
    return WrittenCase(
        id=f"{safe_id(skill.name)}-{how}-{digest(skill.name, query, length=4)}",
        kind=kind,
        query=query,
        expect=Expect(skills=[skill.name]),
        tags=["generated", how],
    )


def _variants(skill: Skill, rival: Skill | None, seed: str) -> Iterator[WrittenCase]:
    request = re.match(r"[^\n:：]{12,}?[:：](?=\s|[^\x00-\x7f])", seed)
    empty = _case(skill, "empty", "empty", request[0] if request else "")
    if not request:
        empty.expect = Expect(forbid=[skill.name])
    yield empty
    if not seed:
        return
    oversized = _case(skill, "oversized", "oversized", f"{seed}\n")
    oversized.repeat = Repeat(
        text="More of the same follows here. " if seed.isascii() else "以下内容同上。", size=OVERSIZED_CHARACTERS
    )
    oversized.expect.too_long = "allowed"
    yield oversized
    yield _case(skill, "malformed", "malformed", _garbled(seed))
    distracted = _case(skill, "distractor", "distractor", seed)
    distracted.context = {"client": "desktop", "theme": "dark"}
    topic = re.sub("[-_]", " ", rival.name) if rival else "office plants"
    distracted.attachments = {"old-note.txt": f"From last month, and already dealt with: {topic}."}
    yield distracted


def _garbled(text: str) -> str:
    """As after a bad paste: swapped letters in every third long word, lost spacing, and debris at the end."""
    long_words = [match.start() for match in re.finditer(r"[A-Za-z]{5,}", text)][::3]
    cuts = [0, *(start + 2 for start in long_words), len(text)]
    pieces = [text[a:b] if not a else text[a + 1] + text[a] + text[a + 2 : b] for a, b in pairwise(cuts)]
    return "".join(pieces).replace(", ", ",") + ' \ufffd\ufffd {"id": </'
