"""The parts of a skill and of a query that a ranker reads."""

import re
from typing import NamedTuple

from evalkit.core.skill import Skill
from evalkit.retrieval.clauses import split
from evalkit.retrieval.terms import normalised

_HEAD, _TAIL = 1200, 300
_LONGEST_FIELD = 8000
_LONGEST_BODY = 20_000


class Source(NamedTuple):
    """A skill's text. Unlike a skill it can key a cache, and is equal wherever a ranker would see no change."""

    name: str
    description: str
    refusals: str
    aliases: tuple[str, ...]
    keywords: tuple[str, ...]
    body: str


class Reading(NamedTuple):
    names: list[str]
    wanted: list[str]
    unwanted: list[str]
    body: list[str]


def source_of(skill: Skill, bodies: bool) -> Source:
    return Source(
        skill.name,
        f"{skill.description[:_LONGEST_FIELD]}\n\n{skill.when_to_use[:_LONGEST_FIELD]}",
        skill.when_not_to_use[:_LONGEST_FIELD],
        tuple(skill.names_in("aliases")),
        tuple(skill.names_in("trigger_keywords")),
        skill.body[:_LONGEST_BODY] if bodies else "",
    )


def read(source: Source) -> Reading:
    # What follows an @ is the folder that tells two skills of one name apart.
    name = source.name.partition("@")[0] or source.name
    wanted, unwanted = split(normalised(source.description), name)
    return Reading(
        [normalised(each) for each in (name, *source.aliases)],
        [*wanted, *map(normalised, source.keywords)],
        [*unwanted, normalised(source.refusals)],
        split(normalised(source.body), name).wanted if source.body else [],
    )


def excerpt(query: str) -> str:
    """The two ends of a long query: the request comes before or after what is pasted."""
    query = query.strip()
    if len(query) > _HEAD + _TAIL:
        query = f"{query[:_HEAD]}\n{query[-_TAIL:]}"
    # A lone surrogate, as from a command line that is not UTF-8, cannot be hashed or sent.
    return normalised(query).encode(errors="replace").decode()


def spaced(name: str) -> str:
    return re.sub(r"[-_:.]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
