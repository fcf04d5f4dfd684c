"""Rules on what a name and a description say, in English and Chinese."""

import re
from collections.abc import Iterator

from evalkit._util.shapes import as_boolean
from evalkit.core.skill import Skill
from evalkit.retrieval.terms import words
from evalkit.tools.lint.source import Problem, Source, Subject

# These narrow a skill without naming what it turns away, so the routers have no use for them.
_LIMIT = re.compile(
    r"\b(?:only (?:use|when|for|if)|use (?:\w+ ){0,2}only|unless|instead)\b"
    r"|除非|排除|改用|[仅僅只](?:在|当|當|用于|限|适用)",
    re.IGNORECASE,
)
_TRIGGER = re.compile(
    r"\b(?:when(?:ever)?|trigger(?:s|ed)?|if (?:the |a )?(?:user|you|someone|asked)"
    r"|(?:used?|invoked?|activates?|apply|load|run|call)(?: this| it)?(?: skill)?(?: \w+ly)?"
    r" (?:for|to|before|after|on|during|at|if|in|once|with|while|as|any ?time)"
    r"|(?:(?<=^)|(?<=\. ))use (?!of\b)\w+"
    r"|(?:useful|ideal|best|good|suitable|intended|designed|meant) for|use cases?"
    r"|users? (?:asks?|says?|wants?|needs?)|only (?:for|if))\b|[仅僅只][在当當]"
    r"|[时時](?:[，,]? ?(?:请|請|应|可|必须|优先|自动)?(?:使用|调用|調用|启用|激活|加载|用)|[，。；,;]|$)"
    r"|[适適][用合]|用[于於来]|触发|觸發|使用场景|[当當如若]果?(?:用[户戶]|你|需要)|用[户戶](?:说|提到|想|需要|要求)"
    r"|(?:^|[。; ])[当當](?![前然地天日])|場合|とき|際に|[때시] 사용",
    re.IGNORECASE,
)
_EVERYTHING = re.compile(
    r"\b(?:(?:for|use on|with|before|handles?|answers?) (?:any|all|every) "
    r"(?:(?:kinds?|types?|sorts?) of )?(?:user )?"
    r"(?:task|request|question|quer(?:y|ie)|conversation|message|response|prompt|problem)s?"
    r"|(?:for|with|does|do|handles?) (?:anything|everything)(?: else)?|(?:various|general|many) (?:tasks|things)"
    r"|always (?:use|load|invoke|activate) (?:this skill|this|it)(?: first)?|(?:user )?needs? help)"
    r"(?= ?(?:[.,;!]|$|and\b|or\b|the user\b))"
    r"|\b(?:general|all)[- ]purpose (?:helper|assistant|skill)|\bcatch-all\b"
    r"|(?:任何|所有|一切|各种|各類|各类)的?(?:任务|任務|问题|問題|请求|請求|场景|事情|对话)(?=[，。；、都时均]|$)|万能|通用助手",
    re.IGNORECASE,
)
_ABSTRACT = re.compile(
    r"(?:helper|util|utility|utilitie|tool|toolkit|toolbox|misc|miscellaneous|common|general|generic|stuff|thing"
    r"|assistant|handler|processor|skill|my|new|default|main|core|base|shared|data|file|document|temp|tmp"
    r"|untitled|v?\d+)s?|(?:工具箱?|助手|通用|杂项|其他|辅助|技能)+"
)
_FEWEST_TERMS = 3


def picked_by_model(skill: Skill) -> bool:
    """The wording of a skill that only a person can invoke routes nothing."""
    return not as_boolean(skill.registry("disable_model_invocation"))


def terms(text: str) -> set[str]:
    return {word.stem for _, word in words(text) if word.stem}


def no_trigger(source: Source, _: Subject) -> Iterator[Problem]:
    if picked_by_model(source.skill) and not source.skill.when_to_use and not _TRIGGER.search(source.claims):
        fix = 'Add "Use when ...", in the words that a user would type.'
        yield source.problem("description", "the description does not say when to use the skill.", fix)


def no_exclusion(source: Source, _: Subject) -> Iterator[Problem]:
    skill = source.skill
    said = skill.when_not_to_use or source.clauses.unwanted or _LIMIT.search(source.claims)
    if picked_by_model(skill) and not said:
        fix = 'Add "Not for ...", naming the nearest requests that belong elsewhere.'
        yield source.problem("description", "the description does not say when not to use the skill.", fix)


def too_broad(source: Source, _: Subject) -> Iterator[Problem]:
    if not picked_by_model(source.skill):
        return
    fix = "Name the inputs, the result and the requests that it is for."
    if match := _EVERYTHING.search(source.claims):
        yield source.problem("description", f'"{match[0]}" competes for the queries of every other skill.', fix)
    elif len(terms(source.claims)) < _FEWEST_TERMS:
        yield source.problem("description", "the description is too short to set the skill apart.", fix)


def abstract_name(source: Source, _: Subject) -> Iterator[Problem]:
    if all(map(_ABSTRACT.fullmatch, re.findall(r"[^\W_]+", source.written_name.lower()))):
        fix = "Name it for its object and action, such as `log-formatter`."
        yield source.problem("name", f"the name {source.written_name!r} says nothing about the job.", fix)
