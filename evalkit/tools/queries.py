"""Have a model write cases: requests for a skill, near misses, and requests that need no skill."""

from collections.abc import Iterable, Sequence

from evalkit._util.digest import digest
from evalkit.core.case import MODEL_WRITTEN, Expect, Kind, WrittenCase, safe_id
from evalkit.core.catalogue import entry
from evalkit.core.skill import Library, Skill
from evalkit.retrieval.rankers import neighbours
from evalkit.retrieval.terms import normalised, words
from evalkit.tools.naming import names_skill
from evalkit.workflows.writing import STYLE, Writer, quoted

PARAPHRASE, NEAR_MISS, NO_SKILL = "paraphrase", "near-miss", "no-skill"
"""The tags that say what a query was written as."""

_STYLE = f" {STYLE} Users have never seen that text, so do not reuse its phrases."
_REQUESTS = (
    "An agent has this skill:\n{skill}\n{examples}\nWrite {number} messages from users who need it."
    + _STYLE
    + " Never write {names}."
)
_NEAR_MISSES = (
    "An agent has these two skills:\n{rival}\n{skill}\n\nWrite {number} messages from users who need the first, but "
    "who mention something that could be mistaken for the second." + _STYLE + " Never write {names}."
)
_LONE_NEAR_MISSES = (
    "An agent has this skill:\n{skill}\n\nWrite {number} messages from users who mention something close to it, but "
    "who need something that it does not do." + _STYLE + " Never write {names}."
)
_NO_SKILL = (
    "An agent has skills such as these:\n{skills}\n\nWrite {number} everyday messages that it should answer with no "
    "skill, because they are about other matters altogether." + _STYLE
)
_SAMPLE, _SAMPLE_CHARACTERS = 20, 200
_ECHO_RUN = 4
_ECHO_SHARE = 0.7


class CaseWriter:
    def __init__(self, writer: Writer, library: Library) -> None:
        """`library` has the skills that a model is offered."""
        self._writer, self._library = writer, library
        self.echoes: list[str] = []
        """Queries that were rejected for naming a skill or repeating its description."""

    @property
    def errors(self) -> list[str]:
        return [error for _, error in self._writer.errors]

    async def requests(self, skill: Skill, number: int, seeds: Sequence[str] = ()) -> list[WrittenCase]:
        shown = [quoted(query, _SAMPLE_CHARACTERS) for query in seeds[:2]]
        examples = f"\nUsers have written: {', '.join(shown)}. Write new ones.\n" if shown else ""
        task = _REQUESTS.format(skill=quoted(entry(skill)), examples=examples, number=number, names=_names(skill))
        queries = await self._ask(task, number, [skill])
        return [_case(skill.name, PARAPHRASE, "normal", query, Expect(skills=[skill.name])) for query in queries]

    async def near_misses(self, skill: Skill, number: int) -> list[WrittenCase]:
        """Requests for its nearest rival that sound like it. With no rival, requests that only sound like it."""
        shown = quoted(entry(skill))
        if rival := nearest(self._library, skill):
            task = _NEAR_MISSES.format(
                skill=shown, rival=quoted(entry(rival)), number=number, names=_names(rival, skill)
            )
        else:
            task = _LONE_NEAR_MISSES.format(skill=shown, number=number, names=_names(skill))
        queries = await self._ask(task, number, [skill, rival] if rival else [skill])
        expect = Expect(skills=[rival.name] if rival else None, forbid=[skill.name])
        return [_case(skill.name, NEAR_MISS, "distractor", query, expect) for query in queries]

    async def no_skill(self, number: int) -> list[WrittenCase]:
        sample = sorted(self._library, key=lambda skill: digest(skill.name))[:_SAMPLE]
        shown = "\n".join(quoted(entry(skill), _SAMPLE_CHARACTERS) for skill in sample)
        queries = await self._ask(_NO_SKILL.format(skills=shown, number=number), number, [])
        return [_case("", NO_SKILL, "normal", query, Expect(skills=[])) for query in queries]

    def unseen(self, cases: Iterable[WrittenCase]) -> list[WrittenCase]:
        """Those that repeat no earlier case. Call it in a fixed order, and not as the replies come in."""
        return [case for case in cases if self._writer.admit(" ".join(case.expect.skills or ()), case.query or "")]

    async def _ask(self, task: str, number: int, skills: list[Skill]) -> list[str]:
        queries = await self._writer.ask(skills[0].name if skills else "", task, number)
        echoing = [query for query in queries if any(echoes(query, skill) for skill in skills)]
        self.echoes += echoing
        return [query for query in queries if query not in echoing]


def nearest(library: Library, skill: Skill) -> Skill | None:
    return next((library[name] for name in neighbours(library, skill)), None)


def echoes(query: str, skill: Skill) -> bool:
    """A query made of the description's words passes for the wrong reason, and breaks on any rewording."""
    asked, told = (
        [word for _, word in words(normalised(text))] for text in (query, f"{skill.description} {skill.when_to_use}")
    )
    stems, told_stems = [word.stem for word in asked if word.stem], {word.stem for word in told}
    shared = sum(stem in told_stems for stem in stems)
    run = _ECHO_RUN if query.isascii() else 3 * _ECHO_RUN
    terms, text = [word.term for word in asked], f" {' '.join(word.term for word in told)} "
    copied = any(f" {' '.join(terms[start : start + run])} " in text for start in range(len(terms) - run + 1))
    return copied or names_skill(query, skill) or shared >= max(3, _ECHO_SHARE * len(stems))


def case_id(owner: str, how: str, query: str) -> str:
    return safe_id(f"{owner}-{how}-{digest(owner, query, length=6)}")


def _case(owner: str, how: str, kind: Kind, query: str, expect: Expect) -> WrittenCase:
    tags = ["generated", how, MODEL_WRITTEN]
    return WrittenCase(id=case_id(owner, how, query), kind=kind, query=query, expect=expect, tags=tags)


def _names(*skills: Skill) -> str:
    return " or ".join(quoted(skill.name) for skill in skills)
