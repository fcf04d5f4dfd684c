"""The ways in which authors say, in English and Chinese, that a skill should or should not take a request."""

import re

OWN, OTHER, WORD = "\ue000", "\ue001", "\ue002"
"""What stands in a sentence for the case's owner, for another skill, and for an owner's name that is a plain word.

`docker` may be the skill, or as well the program that it is about.
"""


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_NOT = r"(?:\bnot\b|n['’]t\b|\bnever\b|\bwithout\b|\bavoids?\b)"
_FIRE = r"(?:trigger|activat|invok|fir(?=e|ing)|load|select|engag|pick|chose|choos)\w*"
_USE = rf"(?:{_FIRE}|us(?:e|es|ed|ing)|read\w*|appl(?:y|ies|ied|ying)"
_USE += r"|consult\w*|referenc\w*|call\w*|rout\w*(?: it| this)? to)"
_WAKE = r"(?:trigger|activat|fir(?=e|ing))\w*"
"""Said of little but a skill or an event."""
_OR = r"(?:\w+(?:,? or|,|/) ?){0,2}"
"""As in "read or activate"."""
_WRONGLY = r"(?:(?:actually|wrongly|incorrectly|falsely|unnecessarily|mistakenly|automatically|need to) )?"
_THIS_CASE = r"(?:this|it|(?:[\w-]+ ){0,4}(?:task|request|prompt|query|question|case)s?)\b"
_FULL_STOP = rf"(?=\W*$|[;:.] | ?[(—–]| -| (?:here|because|since|at all|instead)\b| (?:for|on|in|by) {_THIS_CASE})"
"""The clause goes no further. "The skill does not load" is about the skill, and "does not load secrets" is not."""
_END = rf"(?:{_FULL_STOP}|(?=, | (?:and|but)\b))"
"""The same after words that can take no object, unlike "does not select, rename or delete files"."""
_NO_OBJECT = rf"(?:{_FULL_STOP}|(?= (?:for|on|as|when|in|by)\b| or \w+{_END})|(?<=ed){_END})"
_NO_MORE_VERBS = r"(?!, \w+,? or \w+ \w)"
"""Not as in "does not trigger, rename or replace a job"."""
_IN_PART = r"(?:['’]s|\w| (?:with|in|until|before|twice|again|more|itself|recursively)\b)"
_EITHER = f"[{OWN}{WORD}]"
_IT = rf"(?:{OWN}|(?:^\W*|[:;] )skill\b)"
_SUBJECT = rf"{_IT} (?:\w+ ){{0,2}}\w*{_NOT} {_WRONGLY}(?:be |been |get )?{_WRONGLY}{_OR}"
_NO_SUBJECT = rf"^\W*(?:(?:the agent|agent|it|should|must|does|do|did|is) ?)*{_NOT} (?:be )?"

THE_SKILL = _any(
    r"\b(?:this|the) skill\b(?!['’]s| (?:name|file|folder|director|list))", "[本该此这]个? ?(?:技能|skill)"
)

RULED_OUT = _any(
    # Does not read or activate X.
    rf"{_NOT} {_WRONGLY}(?!referenc\w* (?:the )?{OWN}){_OR}(?:{_USE}|match)(?: or \w+)? (?:the )?{OWN}{_END}",
    rf"{_NOT} {_WRONGLY}{_OR}(?:{_WAKE}|load\w*) (?:the )?{WORD}{_END}",
    rf"{_NOT} {_WRONGLY}{_OR}(?:{_WAKE}|invok\w*) (?:the )?{OWN} (?:for|on|just|merely)\b",
    # X is not invoked. X does not apply here.
    rf"{_SUBJECT}(?:{_FIRE}|apply)(?: or \w+)?{_FULL_STOP}",
    rf"{_SUBJECT}(?:{_FIRE}(?<=ed)|applied|used|needed|required|applicable|relevant)(?: or \w+)?{_END}",
    rf"{_SUBJECT}{_WAKE}{_NO_MORE_VERBS}(?: or \w+)?{_END}",
    rf"{_SUBJECT}(?:expected|supposed|meant|intended) to (?:be )?(?:{_FIRE}|used|apply){_FULL_STOP}",
    rf"{OWN} (?:should|must|is to) be (?:skipped|ignored|bypassed|left (?:alone|out)){_END}",
    rf"\b(?:should|must) (?:skip|ignore|bypass) (?:the )?{OWN}{_END}",
    rf"(?:^\W*|{_IT} )(?:activation|triggering|invocation) is(?: not|n['’]t) (?:expected|wanted|needed){_END}",
    rf"{_SUBJECT}(?:{_WAKE} (?:for|on)|the (?:right|correct)|take over|handle {_THIS_CASE}{_END})\b",
    rf"{WORD} (?:\w+ )?\w*{_NOT} (?:be )?{_WAKE}{_END}",
    rf"{_NOT} (?:be )?handled by (?:the )?{OWN}",
    # Should not trigger. Trigger: no.
    rf"{_NO_SUBJECT}(?:(?:trigger|activat)\w*{_NO_MORE_VERBS}{_END}|(?:fired?|invoked?)\W*$)",
    rf"^\W*(?:expects? )?(?:no (?:skill )?(?:trigger|activation)|nothing should {_WAKE}){_END}",
    r"^\W*(?:should_not|no)[_-](?:trigger|activate)\b",
    rf"^\W*(?:should[ _])?(?:triggers?|activates?)\W{{0,3}}[:=]\W{{0,3}}(?:no|false){_END}",
    rf"{_IT} (?:\w+ )?(?:stay|remain)s? "
    rf"(?:silent|inactive|dormant|quiet|idle|off|un(?:used|{_FIRE})|out of (?:it|this|the way)){_END}",
    # ..., not X.
    rf"\b(?:instead of|rather than|not(?: a (?:job|task) for)?) (?:using |loading )?(?:the )?{OWN}(?=\W*$|[,.;)])",
    rf"{OTHER},? (?:and )?(?:not|rather than|instead of) this one{_FULL_STOP}",
    rf"\b(?:no|none of (?:the|these|our)) (?:{OWN}|skills?) (?:is |are |should |must |needs to |was |gets )?(?:be )?"
    rf"(?:{_FIRE}|used|needed|required){_END}",
    rf"{_NOT} {_OR}{_USE} (?:any|a) skills?{_END}",
    rf"(?:不|未|无需|避免|没有)(?:应该?|得|要|会|需要?)?被?(?:触发|激活|调用|加载|使用|启用) ?{OWN}(?!\s*[的之])",
    rf"(?:不|未)(?:应该?|得|要|会)?(?:触发|激活) ?{WORD}(?!\s*[的之])",
    rf"(?:^|{_EITHER} ?)(?:不|未)(?:应该?|得|会)?被?(?:触发|激活|调用|加载)(?=\W*$|[，。；：,.;:])",
)
"""Each of these can mean only that the owner does not load."""
AGAINST = _any(
    rf"{_NOT} (?!only|merely|just|simply|blindly)(?:\w+ ){{0,2}}(?:{_USE}|run|need|require|force)(?: or \w+)? "
    rf"(?:(?!other|another|unrelated)[\w-]+ ){{0,3}}(?:{OWN}|skill\b)(?!{_IN_PART}|\.md| (?:name|file|folder))",
    rf"{_NOT} {_OR}{_USE} (?:the )?{WORD}{_END}",
    rf"\b(?:(?:refus|declin)\w+ to {_USE}|skip(?:s|ped)?|bypass(?:es|ed)?) (?:the )?{OWN}(?!{_IN_PART})",
    rf"{_SUBJECT}(?:{_FIRE}|appl(?:y|ied)){_NO_OBJECT}",
    rf"{_SUBJECT}(?:used|needed|applicable|relevant|appropriate|meant|for this)\b",
    rf"{_EITHER} is (?:irrelevant|unnecessary|inappropriate|the wrong|not (?:invoked|loaded|needed))\b",
    rf"(?:{_NO_SUBJECT}|{_SUBJECT}){_WAKE}(?:{_NO_OBJECT}|,)",
    rf"{_NOT} (?:what|something|anything) (?:that )?(?:the )?{OWN} (?:is|was|does|handles|covers|should)\b",
    rf"{OWN} (?:\w+ ){{0,3}}(?:is|would be) (?:an? )?(?:wrong|incorrect|mistake|false positive|overkill){_END}",
    rf"{OWN} (?:is|was|gets|goes) (?:skipped|ignored|bypassed|un(?:used|needed|{_FIRE})){_END}",
    rf"\b(?:wrong|incorrect|mistake) to {_USE} (?:the )?{OWN}(?!{_IN_PART})",
    rf"{_NOT} (?:an? |the )?{_EITHER} (?:task|request|question|query|job|use case)\b",
    rf"\b(?:instead of|rather than|not(?: a (?:job|task) for)?) (?:using |loading )?(?:the )?{WORD}(?=\W*$|[,.;)])",
    rf"\bno (?:(?!other|additional|further)\w+ )?(?:{OWN}|skills?) (?:\w+ ){{0,2}}(?:{_FIRE}|used|needed|required)",
    rf"\bwithout (?:the |a |any )?(?:{OWN}|skills?){_END}",
    rf"(?:不|未|没有|无需)[^，。；]{{0,6}}{OWN}(?!\s*之?[外中])",
)
"""These may mean that, or may be about something else. They settle nothing alone."""
SUPPOSING = _any(
    r"\b(?:if|unless|would|otherwise|whether|baseline|failure|fails? when)\b|如果|若|否则", r"^\W*(?:without|when)\b"
)
"""As in "fails if the skill is not invoked"."""
BAD_INPUT = _any(r"\b(?:invalid|malformed|corrupt\w*|(?:reports?|returns?|raises?|with) (?:an? )?(?:\w+ )?error)\b")
"""To a tester, a negative case is one with bad input, which the skill should load to refuse."""
MARKED_NEGATIVE = _any(
    # Negative case: ...
    r"^\W*(?:this is an? )?(?:negative(?: (?:case|example|eval))?|decoy|distractor|near[- ]miss)(?= ?[:.(—–]| -|$)",
    r"\bnegative (?:control|trigger)\b(?! (?:group|well|sample|sequence|gene))(?=\W*$| ?[:.(—–-]| (?:case|test))",
    rf"\bis an? (?:negative (?:case|example|eval)|decoy|distractor|near[- ]miss) for (?:the )?{OWN}",
    r"^\W*(?:负例|反例|负向用例)",
)
WANTED = _any(
    rf"\b(?:{_FIRE}|us(?:e|es|ed|ing)|read\w*|consult\w*|follow\w*) (?:the )?{_EITHER}",
    rf"{_EITHER} (?:should |must |is |was |gets )?(?:be )?(?:{_FIRE}{_NO_OBJECT}|used)",
    rf"(?:触发|激活|调用|加载|使用) ?{_EITHER}",
    r"^\W*(?:should (?:trigger|activate)|triggers?\W{0,3}[:=]\W{0,3}(?:yes|true))\b",
)
OUT_OF_SCOPE = _any(
    r"\b(?:this|it|request|task|question|query|prompt) (?:is |as |falls )(?:being |clearly )?"
    r"(?:out[- ]of[- ]scope|off[- ]topic|unrelated|outside\b[^.;]{0,50}\b(?:scope|domain|remit))",
    r"^\W*(?:out[- ]of[- ]scope(?= ?[:.(—–]| -|$)|off[- ]topic)",
    rf"(?:unrelated to|out of scope for|outside(?: the scope of)?) (?:the )?{_EITHER}",
    r"\boutside (?:of )?(?:this|the) skill['’]s (?:scope|domain|remit)",
    r"\b(?:to|for|use|uses|suggests?|recommends?) (?:another|a different|a more \w+) skill\b",
    rf"{_NOT} treat (?:this|it|the \w+) as an? [^.;]{{0,40}}\b(?:task|request)\b",
    r"\b(?:this|it) (?:is|as) an? [^.;]{0,100}, not an? [^.;,]{0,40}\b(?:task|request)\b",
    r"\b(?:this|it) is not an? [^.;,]{0,40}\b(?:task|request|question)\b",
    r"\btreats? [^.;]{0,60} as an? [^.;]{0,60} task rather than\b",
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
    r"(?:not|\b(?:no|non|anti|dont|doesnt|shouldnt|never)) ?(?:trigger|fire|activat|invo[kc])(?:e|ed|es|ion|ing|s)?"
    r"(?:$| (?:\d|(?:on|for|when|case|test|skill)\b))",
    r"(?:^|\d )(?:no|non|anti) ?(?:trigger|activation)\b",
    r"\bshould ?no?t(?: (?:use|load|match|route))?(?: \d+)?$|^(?:anti|no load|no match)(?: \d+)?$",
    r"\bnegative ?(?:trigger|control|quer|prompt)|trigger ?negative",
    r"\b(?:decoy|distractor|near ?miss|off ?topic|unrelated|no skill|wrong skill)(?: \d+)?$",
    r"^(?:\d+ |neg\w* )?(?:decoy|distractor|near ?miss|off ?topic|unrelated)\b",
    r"不触发|不应触发|负例|反例",
)
NAMED_PLAINLY_NEGATIVE = _any(r"^(?:\w+ ){0,2}neg(?:ative)?s?(?: (?:case|example|eval)s?)? ?\d*$")
"""At the end of a longer name it is as often a tester's "negative"."""
NAMED_DOUBTFULLY = _any(
    r"\bneg(?:ative)?\b|(?:not|\b(?:no|non|anti|dont|doesnt|shouldnt|never)) ?(?:trigger|fire\b|activat|invo[kc])",
    r"^(?:\d+ )?(?:should ?no?t|do ?no?t) (?:use|load|apply)\b|\bshould (?:skip|ignore|decline)$",
    r"\b(?:out of (?:scope|domain)|oos|near ?miss|off ?topic|not applicable|not for|no skill|wrong (?:skill|domain))\b",
    rf"\b(?:not|non)(?: an?)? {OWN}|^(?:\d+ )?(?:irrelevant|adjacent)\b",
)
NAMED_A_HAND_OFF = _any(r"\b(?:redirect|defer|hand ?off|delegat)")
NAMED_A_SKIP = _any(r"\bskip\b")
"""It may be a step that is skipped, so this counts only where the case says nothing else."""
