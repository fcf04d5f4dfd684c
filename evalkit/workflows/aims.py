"""What to ask the writer of probes for, given one skill's change.

A pull request writes the new description, and could word it to lead the writer astray. So only one request shows it.
The others show the old library's descriptions, and of the new one only single words, in the order of the alphabet.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalkit.core.catalogue import entry
from evalkit.core.skill import LISTED_FIELDS, Library, Skill
from evalkit.gate.edits import SkillChange
from evalkit.retrieval.rankers import neighbours, rank
from evalkit.retrieval.terms import normalised, words
from evalkit.workflows.writing import STYLE, quoted

_MOST_BORDERS = 2
_GLANCES = 3
"""So many skills get one query each, for each border that the added words do not point to."""
_MOST_WORDS = 12

# Asked for users "who need this tool", a small model writes adverts that echo the description, and so never move.
_ORDERS = "Write {number} short requests, each of one sentence, that tell the assistant to do"
_OWN = "An assistant can do this: {description}\n\n" + _ORDERS + " one such job now."
_DROPPED = "An assistant can do this: {description}\n\n" + _ORDERS + " a job of this kind now: {part}"
_ADDED = "Among other things, an assistant can do this: {part}\n\n" + _ORDERS + " one such job now."
_BORDER_WORDS = " Each uses one or two of these words: {words}"
_MORE = " Make them new, but about the same matters as these: {queries}"


class Aim(NamedTuple):
    name: str
    task: str
    number: int
    written_for: str = ""


def aims_at(change: SkillChange, old: Library) -> Iterator[Aim]:
    """At the words that went or came, at the skill's own ground, and at its borders."""
    gone = [
        edit.old for edit in change.edits if edit.field in LISTED_FIELDS and _words(edit.old, but=_text(change.new))
    ]
    come = [
        edit.new for edit in change.edits if edit.field in LISTED_FIELDS and _words(edit.new, but=_text(change.old))
    ]
    if change.old:
        if gone and change.new:
            yield _aim("removed words", _DROPPED, 5, change.old, part=" ".join(gone))
        yield _aim("its own ground", _OWN, 3 if gone or come else 6, change.old)
    if change.new is None:
        return
    if come:
        yield _aim("added words", _ADDED, 6, None, part=" ".join(come))
    added = _words(_text(change.new), but=_text(change.old))
    claims_more = bool(added) or len(_text(change.new)) > len(_text(change.old))
    for rival, number in _borders(change.new, added, claims_more, old):
        # Only words that are the rival's too. A query that used the others would be asking for the edited skill.
        hint = sorted(_words(" ".join(added), among=_text(rival))[:_MOST_WORDS])
        yield _aim("a border", _OWN + (_BORDER_WORDS if hint else ""), number, rival, words=hint)


def hands_over(giver: SkillChange, taker: SkillChange) -> bool:
    """Whether words went from one description to the other, or the first has begun to name the second."""
    gone = _words(_text(giver.old), but=_text(giver.new))
    if _words(" ".join(gone), but=_text(taker.old), among=_text(taker.new)):
        return True
    before, after = (entry(skill) if skill else "" for skill in (giver.old, giver.new))
    return taker.new is not None and after.count(taker.new.name) > before.count(taker.new.name)


def more_like(queries: Sequence[str], losing: Skill) -> Aim:
    return _aim("a moving border", _OWN + _MORE, 5, losing, queries=list(queries[:3]))


def _aim(name: str, template: str, number: int, skill: Skill | None, **texts: str | list[str]) -> Aim:
    texts["description"] = _text(skill)
    task = template.format(number=number, **{key: quoted(text) for key, text in texts.items()})
    return Aim(name, f"{task}\n{STYLE}", number, skill.key if skill else "")


def _borders(skill: Skill, added: list[str], claims_more: bool, old: Library) -> list[tuple[Skill, int]]:
    """The skills that the added words fit best, or else the nearest one, each with its number of queries.

    Words that fit no skill, as in "use for anything", may take from any. So then more skills get one query each.
    """
    others = Library(other for other in old.offered if other.key != skill.key)
    closer = [name for name, _ in rank(others, " ".join(added))[:_MOST_BORDERS]] if added and others else []
    nearest = list(dict.fromkeys([*neighbours(others, skill), *others.names])) if others else []
    borders = closer or nearest[:1]
    glances = _GLANCES * (_MOST_BORDERS - len(closer)) if claims_more else 0
    further = [name for name in nearest if name not in borders][:glances]
    return [*((others[name], 5) for name in borders), *((others[name], 1) for name in further)]


def _text(skill: Skill | None) -> str:
    if skill is None:
        return ""
    keywords = ", ".join(skill.names_in("trigger_keywords"))
    return " ".join(" ".join([skill.description, skill.when_to_use, keywords]).split())


def _words(text: str, *, but: str = "", among: str | None = None) -> list[str]:
    """Its words that carry meaning, less those that `but` has, and only those that `among` has."""

    def stems(of: str) -> dict[str, str]:
        return {word.stem: word.text for _, word in words(normalised(of)) if word.kind == "word"}

    left_out, allowed = stems(but), stems(among) if among is not None else None
    return [word for stem, word in stems(text).items() if stem not in left_out and (allowed is None or stem in allowed)]
