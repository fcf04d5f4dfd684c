"""Queries that need no model: a description's own quoted phrases and clauses.

They pass because they repeat the description, so they show only that it has been lost or given to another skill.
`benchmarks/starters.py` measures the limits here.
"""

import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest

from evalkit._util.sentences import squeezed
from evalkit.core.skill import Library, Skill
from evalkit.retrieval.clauses import QUOTED
from evalkit.retrieval.rankers import SHOWN, Ranker
from evalkit.retrieval.terms import words
from evalkit.retrieval.texts import read, source_of
from evalkit.tools.naming import names_skill, without_name

_ENOUGH, _MOST = 4, 6
_MOST_TRIED = 24
_FEWEST_WORDS = 2
_CLAUSE_WORDS = 4
"""A list's items are joined until they have this many words that carry meaning."""
_LONGEST = 200
_LEAD = 1.3
"""How many times the runner-up's score the skill must have, so that no small edit tips the query over."""

# What tells the agent when to load a skill, and is no part of a request.
_FRAME = re.compile(
    r"^(?:.{0,30}?\b(?:use|used|trigger|triggers|triggered|activate|activates|invoke|load)"
    r"(?: (?:it|this|this skill|only|also|proactively))*"
    r"(?: (?:whenever|when|once|if|for|to|on|with|includes?|phrases?|keywords?)\b:?|:|(?= before| after))"
    r"|(?:or |and )?(?:whenever|when)\b|this (?:skill|includes)\b|[a-z]+:)?\s*"
    r"(?:(?:(?:the |a )?users?|someone|you|they)(?: \w+ly)? (?:asks?|wants?|needs?|says?|mentions?|requests?)\b"
    r"(?: (?:to|for|about)\b)?|asked (?:to|for)\b)?"
    r"(?:(?:或者|或)?(?:[当當](?!前)|[适適]?用[于於]|[触觸][发發][词詞]:?)"
    r"(?:用[户戶]|你|有人)?(?:需要|想要|希望|要求|提到|[说說问問])?)?",
    re.IGNORECASE,
)
_CLOSING_FRAME = re.compile(
    r"(?:(?:[时時]候?)?(?:使用|[触觸][发發]|[调調]用)|(?<![小实實同])[时時]"
    r"|(?:とき|場合|時)に使(?:う|用(?:する|します)?)|때 사용\w*)$"
)
_LIST_BREAK = re.compile(r"(?:[,;:](?:\s+|(?=[^\x00-\x7f]))|[、،]\s*|\s[-—–]\s|—)")
_CONJUNCTION = re.compile(r"^(?:(?:or|and|but)\s|或者|或|以及|并且)", re.IGNORECASE)
_IDEOGRAPH = re.compile("[\u3041-\u9fff]")
_BRACKETS = re.compile(r"\([^()]*\)")
_EDGES = " .,;:!、。…-—–*`()"


def starters(library: Library, skill: Skill) -> list[str]:
    """A few that load the skill by a clear lead today. There may be none.

    A phrase with the name cut out reads badly, so it is taken only where the others are too few.
    """

    def loads_it(query: str) -> bool:
        scored = Ranker().by_words(library, query)
        ranking = scored.top(library, SHOWN)
        best_other = next((score for name, score in ranking if name != skill.name), 0)
        return scored.loading(library, ranking)[:1] == [skill.name] and ranking[0][1] >= _LEAD * best_other

    phrases = _phrases(skill)
    whole = [phrase for phrase in phrases if not names_skill(phrase, skill)]
    found = list(islice(filter(loads_it, _usable(whole)), _MOST))
    if len(found) >= _ENOUGH:
        return found
    cut = [without_name(phrase, skill).strip(_EDGES) for phrase in phrases if names_skill(phrase, skill)]
    nameless = [phrase for phrase in cut if not names_skill(phrase, skill)]
    return list(islice(filter(loads_it, _usable([*found, *nameless])), _MOST))


def _usable(phrases: list[str]) -> list[str]:
    fitting = (phrase for phrase in phrases if len(phrase) <= _LONGEST and _size(phrase) >= _FEWEST_WORDS)
    return list({phrase.casefold(): phrase for phrase in fitting}.values())[:_MOST_TRIED]


def _phrases(skill: Skill) -> list[str]:
    """One from each sentence in turn, so that rewording a single sentence leaves most of them standing."""
    by_sentence = [list(_phrases_in(sentence)) for sentence in read(source_of(skill, bodies=False)).wanted]
    return [phrase for phrase in chain.from_iterable(zip_longest(*by_sentence)) if phrase]


def _phrases_in(sentence: str) -> Iterator[str]:
    """What it quotes, and then its clauses."""
    yield from (quote[1:-1].strip(_EDGES) for quote in QUOTED.findall(sentence))
    plain = squeezed(_BRACKETS.sub(" ", QUOTED.sub(" ", sentence))).strip(_EDGES)
    items = [_unframed(item) for item in _LIST_BREAK.split(_unframed(plain))]
    clause = ""
    for item in (item for item in items if _size(item)):
        comma = "，" if _IDEOGRAPH.match(item) else ", "
        clause = clause + comma + item if clause else _unframed(_CONJUNCTION.sub("", item))
        if _size(clause) >= _CLAUSE_WORDS:
            yield _shortened(clause)
            clause = ""
    yield _shortened(clause)


def _unframed(text: str) -> str:
    return _CLOSING_FRAME.sub("", _FRAME.sub("", text, count=1)).strip(_EDGES)


def _shortened(clause: str) -> str:
    if len(clause) > _LONGEST:
        clause = clause[:_LONGEST].rpartition(" ")[0] or clause[:_LONGEST]
    return clause.strip(_EDGES)


def _size(text: str) -> float:
    """About how many words carry meaning. In Chinese, Japanese and Korean a term is any two neighbouring characters."""
    return sum(1 if word.fragments else 0.7 for _, word in words(text) if word.kind == "word")
