"""The ways in which authors say, in English and Chinese, that a skill should or should not take a request."""

import re

OWN, OTHER = "\ue000", "\ue001"
"""What stands in a sentence for the case's owner and for another skill, once their names have been found."""


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_NOT = r"(?:\bnot\b|n['’]t\b|\bnever\b|\bwithout\b|\bavoids?\b)"
_FIRE = r"(?:trigger|activat|invok|fir(?=e|ing)|load|select|engag|pick|chose|choos)\w*"
_USE = rf"(?:{_FIRE}|us(?:e|es|ed|ing)|read\w*|appl(?:y|ies|ied|ying)"
_USE += r"|consult\w*|referenc\w*|call\w*|rout\w*(?: it| this)? to)"
_OR = r"(?:\w+(?:,? or|,|/) ?){0,2}"
"""As in "read or activate"."""
_NO_OBJECT = r"(?=\W*$|\W\W|[,;]| (?:here|for|on|because|since|as|at all|when|in|by|or|and)\b)"
""""The skill does not load" is about the skill, and "the skill does not load secrets" is not."""
_IN_PART = r"(?:['’]s| (?:with|in|until|before|twice|again|more|itself|recursively)\b)"
_SUBJECT = rf"(?:{OWN}|^\W*skill\b) (?:\w+ ){{0,2}}\w*{_NOT} (?:be |been |get |need to be )?(?:\w+ly )?{_OR}"

THE_SKILL = _any(
    r"\b(?:this|the) skill\b(?!['’]s| (?:name|file|folder|director|list))", "[本该此这]个? ?(?:技能|skill)"
)

RULED_OUT = _any(
    # Does not read or activate X.
    rf"{_NOT} (?:\w+ly |need to )?{_OR}{_USE}(?: or \w+)? (?:the )?{OWN}(?!{_IN_PART})",
    # X is not invoked. X does not apply here.
    rf"{_SUBJECT}(?:{_FIRE}|appl(?:y|ied)){_NO_OBJECT}",
    rf"{_SUBJECT}(?:used|needed|applicable|relevant|the (?:right|correct)|take over|handle (?:this|it))\b",
    rf"{_NOT} (?:be )?handled by (?:the )?{OWN}",
    # Should not trigger.
    rf"^\W*(?:(?:it|should|must|does|do|did) ?)*{_NOT} (?:be )?(?:trigger|activate|fire|invoke)d?(?:ed)?{_NO_OBJECT}",
    rf"{OWN} (?:\w+ )?(?:stay|remain)s? (?:silent|inactive|dormant|quiet|unloaded|out\b)",
    # ..., not X.
    rf"\b(?:instead of|rather than|not(?: a (?:job|task) for)?) (?:using |loading )?(?:the )?{OWN}(?=\W*$|[,.;)])",
    rf"\bno (?:{OWN} |skills? )(?:is |should |must |needs to |was |gets )?(?:be )?(?:{_FIRE}|used|needed|required)",
    rf"{_NOT} {_OR}{_USE} (?:any|a) skills?{_NO_OBJECT}",
    rf"(?:不|未|无需|避免)(?:应该?|得|要|会|需要?)?被?(?:触发|激活|调用|加载|使用|启用) ?{OWN}",
    rf"(?:^|{OWN} ?)(?:不|未)(?:应该?|得|会)?被?(?:触发|激活|调用|加载)(?=\W|$)",
)
MARKED_NEGATIVE = _any(
    # Negative case: ...
    r"^\W*(?:this is an? )?(?:negative(?: (?:case|example|eval))?|decoy|distractor|near[- ]miss)(?= ?[:.(—–]| -|$)",
    r"\bnegative (?:control|trigger)\b(?! (?:group|well|sample|sequence|gene))(?=\W*$| ?[:.(—–-]| (?:case|test))",
    r"^\W*(?:负例|反例|负向用例)",
)
WANTED = _any(
    rf"\b(?:{_FIRE}|us(?:e|es|ed|ing)|read\w*|consult\w*|follow\w*) (?:the )?{OWN}",
    rf"{OWN} (?:should |must |is |was |gets )?(?:be )?(?:{_FIRE}{_NO_OBJECT}|used)",
    rf"(?:触发|激活|调用|加载|使用) ?{OWN}",
)
OUT_OF_SCOPE = _any(
    r"\b(?:this|it|request|task|question|query|prompt) (?:is |as |falls )(?:being |clearly )?"
    r"(?:out[- ]of[- ]scope|off[- ]topic|unrelated|outside\b[^.;]{0,50}\b(?:scope|domain|remit))",
    r"^\W*(?:out[- ]of[- ]scope(?= ?[:.(—–]| -|$)|off[- ]topic)",
    rf"(?:unrelated to|out of scope for|outside(?: the scope of)?) (?:the )?{OWN}",
    r"\b(?:to|for|use|uses|suggests?|recommends?) (?:another|a different|a more \w+) skill\b",
    rf"{_NOT} treat (?:this|it|the \w+) as an? [^.;]{{0,40}}\b(?:task|request)\b",
    r"\b(?:this|it) (?:is|as) an? [^.;]{0,100}, not an? [^.;,]{0,40}\b(?:task|request)\b",
    r"不属于.{0,12}范围|超出.{0,12}范围",
)

_HANDS_OFF = (
    # Defers the charts to or cross-references ...
    r"\b(?:defer|redirect|rout|delegat|hand(?!l)|belong|forward)\w*(?:[ -](?!to\b)[\w'’-]+){0,5} to(?: or [\w-]+)?"
    r"|\b(?:handled|owned|covered|served) by|\b(?:job|task|fit|request) for|转交给?|交给|交由|转给|转到|改用|路由到"
)
_LOADS = rf"\b(?:{_FIRE}|us(?:e|es|ed|ing))"
_SUGGESTS = r"\b(?:(?:point|refer|direct|send)s?(?: \w+){0,2} to|recommend\w*|suggest\w*)"
HAND_OFF = _any(
    rf"(?:(?P<firm>{_HANDS_OFF})|(?P<loads>{_LOADS})|{_SUGGESTS}) ?(?:using |the |an? )*{OTHER}",
    rf"{OTHER} (?P<takes>(?:should|must|is|gets) (?:be )?(?:{_FIRE}|used|handle|the (?:right|correct|better))"
    r"|handles (?:it|this))",
)
HAND_OFF_TO_STRANGER = _any(rf"(?:{_HANDS_OFF}) (?:the )?[`/$]?(?!(?:this|the|an?|that|its)\b)[\w:-]+`? skill\b")
IN_PASSING = _any(
    r"\b(?:after\w*|then|once|next|later|finally|end(?:s|ing)?|before|if|when|unless|may|might|can|could)\b",
    r"\b(?:optional\w*|also|follow-?ups?|further|deeper|details?|related)\b|之后|然后|如果|完成后",
)
"""Words that make a hand-off a later step or a possibility."""
NOT_THE_OWNERS_JOB = _any(
    r"\b(?:recogni[sz]|identif|treat)\w* (?:that )?(?:this|it|the (?:request|task|question))\b", r"\binstead\b(?! of)"
)
NEGATED = _any(rf"{_NOT}[^,;:.]*$", r"(?:rather than|instead of|不|未)[^,;:.，]{0,12}$")
"""Matches the text before a phrase that it denies."""

# These match a name whose words are in lower case with blanks between them.
NAMED_NEGATIVE = _any(
    r"(?:not|\b(?:no|non|anti|dont|shouldnt)) ?(?:trigger|fire\b|activat|invo[kc])",
    r"\bnegative ?(?:trigger|control|quer|prompt)|trigger ?negative",
    r"\b(?:decoy|distractor|near ?miss|off ?topic|unrelated|no skill|wrong skill)(?: \d+)?$",
    r"^(?:\d+ )?(?:decoy|distractor|near ?miss|off ?topic|unrelated)\b",
    # At the end of a longer name it may be a tester's "negative": bad input, which the skill should load to refuse.
    r"^(?:\w+ ){0,2}neg(?:ative)?s?(?: (?:case|example|eval)s?)? ?\d*$|不触发|不应触发|负例|反例",
)
NAMED_DOUBTFULLY = _any(r"\bneg(?:ative)?\b", r"^(?:\d+ )?should not (?:use|load|apply)\b", r"\bout of scope\b")
