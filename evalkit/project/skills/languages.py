"""The language that a folder's or a skill's name ends in, as far as the skill's text bears it out."""

import re
from typing import Literal, NamedTuple

Writing = Literal["english", "latin", "other"]
"""English, another language in Latin letters, or another script."""


def _table(spellings: str) -> dict[str, str]:
    """From `zh=chinese ja`, each spelling with its language."""
    return {word: group.split("=")[0] for group in spellings.split() for word in group.split("=")}


_SURE = _table("en=english zh=zhs=chs=zhcn=chinese=中文 zh-tw=zht=cht=zhtw ja=japanese ko=korean")
# These are also countries, departments, markets or subjects: `uk/tax`, `hr/onboarding`, `french/grammar`.
_IN_LATIN = _table(
    "ca cs da de=german es=spanish fi fr=french hr hu id it=italian ms nl no pl pt=br=portuguese ro sk sv tr vi"
)
_IN_OTHER_SCRIPTS = _table("ar bg bn el fa he hi ru=russian th uk=ua ur zh=cn zh-tw=tw ja=jp ko=kr")
_ENDING = re.compile(
    r"(?:^|[-_.])(?:(?P<base>[a-z]{2})[-_](?P<region>[A-Z]{2}|[Hh]an[st]|(?<=zh.)(?:cn|tw|hk)|(?<=pt.)br|(?<=en.)us)"
    r"|(?P<word>[^\W_]+))$"
)
_ENGLISH = set("the when and with for of to use this or that from user".split())  # noqa: SIM905
_NOT_ENGLISH = """der die das und wenn mit für ein eine el la los las para cuando que del una se le les des une pour
    et du quand il di che della quando um uma com het een voor och att yang dan untuk ve bir için"""
_NOT_ENGLISH_WORDS = set(_NOT_ENGLISH.split())


class Ending(NamedTuple):
    language: str
    rest: str
    """The name without it."""
    sure: bool = False
    """It could not as well be a country or a department."""


def writing_of(text: str) -> Writing:
    """English, unless the text shows otherwise."""
    words = re.findall(r"[^\W\d_]+", text.lower())
    letters = "".join(words)
    if 5 * len(re.findall("[\u0370-\u1dff\u2e80-\uffff]", letters)) > len(letters):
        return "other"
    foreign = sum(word in _NOT_ENGLISH_WORDS or not word.isascii() for word in words)
    return "latin" if foreign > sum(word in _ENGLISH for word in words) else "english"


def ending_of(name: str, text: str) -> Ending:
    """As in `zh`, `pt-BR` and `skills_ja`. `text` is the description of the skill that it stands over."""
    if match := _ENDING.search(name):
        code, rest = (match["base"] or match["word"]).lower(), name[: match.start()]
        region = f"-{match['region'].lower()}" if match["region"] and code != "en" else ""
        if code in _SURE:
            return Ending(_SURE[code] + region, rest, sure=True)
        for table, writing in ((_IN_LATIN, "latin"), (_IN_OTHER_SCRIPTS, "other")):
            if code in table and writing_of(text) == writing:
                return Ending(table[code] + region, rest)
    return Ending("", name)
