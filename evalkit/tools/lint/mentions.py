"""Find where a body names another skill, and whether it calls on it or only points to it."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from evalkit._util.sentences import sentences
from evalkit.tools.lint.body import Line

_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}+"
_MENTION = re.compile(
    r"(?:\b(?i:use|load|invoke|call|run|apply|follow|activate|execute|(?:delegate|hand off|hand over) to) "
    r"|调用|調用|使用|加载|运行|执行|遵循|交给)"
    rf" ?(?:the )?(?P<before>skill |技能 ?)?(?P<mark>[`*\[$/\"“「]{{0,3}}+)(?P<plugin>[\w-]{{1,40}}:(?=\w))?"
    rf"(?P<name>{_NAME}|(?<=[`“「])\w{{1,30}}+)(?![./]\w)[`*\]\"”」]{{0,3}}+(?P<after> skill\b| ?技能)?"
)
_TOOL_CALL = re.compile(rf"""\b(?:load_skill|activate_skill|Skill)\((?:\w+ ?[=:] ?)?["']?({_NAME})["']?\)""")
_VERB = re.compile(r"(?i)use|load|invoke|call|run|apply|follow|activate|execute|delegate|hand o|[用载行循给]")
# These send the reader elsewhere, before or after this skill, and so nest nothing.
_REDIRECT = re.compile(
    r"(?i)\b(?:instead|not|never|don['’]t|rather|see|prefer|if|unless|when|before|after|once|next|later|already"
    r"|should have|can|may|consider)\b|^\W*for\b|^\s*[-*] use \S+ (?:for|to)\b|\bor use\b|\bfix:"
    r"|->|→|\||改用|不要|请勿|而不|参见|如果|若|之[前后]|如需|[时，]请"
)
_ELSEWHERE = re.compile(
    r"(?i)\bnot\b|related|see also|next|when to|scope|prerequisite|other skills|hand-?off|example|troubleshoot"
    r"|相关|不适用|何时|下一步|参见|示例"
)


class Mention(NamedTuple):
    name: str
    line: int
    explicit: bool
    """The text calls it a skill and sets it off as a name, and does not place it in a plugin."""
    call: bool


def mentions(lines: Iterable[Line]) -> Iterator[Mention]:
    """Words in the body that may name a skill: "use `x`", "load the x skill", "调用 x 技能"."""
    for line in lines:
        if "(" in line.text:
            yield from (Mention(name, line.number, True, True) for name in _TOOL_CALL.findall(line.text))
        if line.code or not _VERB.search(line.text) or not _MENTION.search(line.text):
            continue
        redirects = bool(_ELSEWHERE.search(line.heading[:200]))
        for sentence in sentences(line.text):
            redirect = redirects or bool(_REDIRECT.search(sentence))
            for match in _MENTION.finditer(sentence):
                called_skill, joined = bool(match["before"] or match["after"]), "-" in match["name"]
                if called_skill or joined or match["mark"]:
                    explicit = called_skill and "`" in match["mark"] and not match["plugin"]
                    yield Mention(match["name"], line.number, explicit, not redirect)
