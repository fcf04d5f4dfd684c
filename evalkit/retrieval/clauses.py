"""Tell what a description asks for from what it turns away."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from evalkit._util.sentences import sentences, squeezed

QUOTED = re.compile(r"""["“「][^"“”「」]{1,120}["”」]|(?<!\w)'(?:[^']|(?<=\w)'(?=\w)){1,120}'(?!\w)""")
_NEVER = r"(?:do not|don['’]?t|never|(?:should|must)(?: not|n['’]t)(?: be)?)"
_OPENING = r"(?:^|(?<=[;:(,—–] )|(?<=[(—–])|(?<=- )|(?<=\bbut ))"

# These turn away the rest of their sentence.
_REFUSAL = re.compile(
    rf"\b{_NEVER} (?:use|trigger|invoke|activate|load|call|apply|select)(?:e?d)?\b"
    r"|\bnot (?:(?:intended|meant|designed|suitable|suited|appropriate|used|to be used) )?(?:for|when)\b"
    r"|\b(?:when not to use|out of scope|negative triggers?|anti-triggers?)\b"
    rf"|{_OPENING}(?:it |this skill )?does(?: not|n['’]t)\b"
    rf"|{_OPENING}(?:skip|avoid)(?: using)?(?: it| this skill)? (?:for|when|if)\b"
    r"|^(?:not|unlike|distinct from|excludes)\b"
    r"|不(?:适用|適用|适合|適合|用于|用於|负责|負責|处理|處理|包括|用来|触发)"
    r"|(?:不要|请勿|請勿|不应|不得|禁止)[^,。]{0,8}?(?:用|触发|觸發)",
    re.IGNORECASE,
)
# These turn away a phrase.
_ASIDE = re.compile(
    rf"(?:\b(?:rather than|instead of|excluding|except)\b|{_OPENING}not\b(?! (?:just|only))|而非|而不是)"
    r"[^,;:()、。—–]*",
    re.IGNORECASE,
)
_OTHER = r"(?:the )?(?:[`/$][\w:-]+`?|[a-z]\w*(?:-\w+)+)(?: skill)?"
# These turn away their whole clause: they name another skill, or put the refusal last.
_REFERRAL = re.compile(
    rf"^(?:for|to|if|when)\b.*\b(?:use|see|prefer|try|run) {_OTHER}\s*(?:[.(]|or\b|first\b|$)"
    rf"|^(?:use|see|prefer) {_OTHER} (?:for|when|to|if)\b"
    r"|\b(?:use|see|prefer|try|run) (?!when|for|this|it\b)(?:\S+ ){1,5}instead\b(?! of)"
    r"|[请請]改用|[时時,]\s*(?:不要|请勿|不)使用\W*$"
    r"|使(?:用し|わ)(?:ない|ません)|対象外|(?:사용하|쓰)지 ?(?:마|않|말)",
    re.IGNORECASE,
)
_RESUMING = re.compile(r"(?:this|it)\b|(?:only )?use (?:it |this skill )?(?:only )?(?:when|for)\b", re.IGNORECASE)


class Clauses(NamedTuple):
    wanted: list[str]
    unwanted: list[str]


def split(text: str, name: str) -> Clauses:
    """The sentences of the skill `name` without their exclusions, and the exclusions. `text` is in NFKC."""
    found = Clauses([], [])
    for sentence in map(squeezed, sentences(text)):
        kept, position = [], 0
        for start, end in _exclusions(sentence, name):
            kept.append(sentence[position:start])
            found.unwanted.append(sentence[start:end].strip())
            position = end
        rest = squeezed(" ".join([*kept, sentence[position:]]))
        if any(map(str.isalnum, rest)):
            found.wanted.append(rest)
    return found


def _exclusions(sentence: str, name: str) -> Iterator[tuple[int, int]]:
    # A quoted "do not use" is something that a user says, so it is hidden from the patterns.
    plain = QUOTED.sub(lambda quote: "_" * len(quote[0]), sentence)
    refusing = False
    for clause in re.finditer(r"[^;\s][^;]*", plain):
        start, text = clause.start(), clause[0]
        refusing = refusing and not _RESUMING.match(text)
        referral = _REFERRAL.search(text[:600])
        if refusing or (referral and name not in re.findall(r"[\w-]+", referral[0])):
            yield clause.span()
            continue
        refusal = _REFUSAL.search(text)
        for aside in _ASIDE.finditer(text[: refusal.start()] if refusal else text):
            yield start + aside.start(), start + aside.end()
        if refusal:
            bracketed = text.count("(", 0, refusal.start()) > text.count(")", 0, refusal.start())
            close = text.find(")", refusal.end()) if bracketed else -1
            refusing = close < 0
            yield start + refusal.start(), clause.end() if refusing else start + close
