"""What a borrowed case asks for, gathered from its fields and its typed graders. No grader is ever run."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from evalkit._util.located import as_typed
from evalkit._util.shapes import as_boolean
from evalkit.core.case import ANY_SKILL
from evalkit.core.task import Output
from evalkit.project.suites.owners import Owners
from evalkit.project.suites.spellings import means_no_skill, squashed


class Unusable(Exception):
    """Why one case is skipped."""


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def texts(value: Any) -> list[str]:
    found = (as_typed(item) for item in listed(value) if item is not None and not isinstance(item, dict | list))
    return [text for text in found if text.strip()]


@dataclass
class Claims:
    owners: Owners
    home: str
    fires: bool | None = None
    """Whether the skill that the case is about should load."""
    wanted: list[str] | None = None
    forbidden: list[str] = field(default_factory=list)
    closed: bool = False
    """No skill but the wanted may load."""
    ordered: bool = False
    output: Output = field(default_factory=Output)

    def names(self, value: Any) -> list[str]:
        """The skills in a list or a cell. A name that is no skill stays as it is, to be reported."""
        found = []
        for item in listed(value):
            if isinstance(item, dict):
                item = item.get("name") or item.get("skill") or item
            if isinstance(item, dict | list | bool):
                raise Unusable(f"{as_typed(item)[:60]} is not a skill's name")
            if name := self.owners.named(item, self.home):
                found.append(name)
            elif not means_no_skill(item):
                words = (word.strip("[]\"' ") for word in re.split("[,;|，、\n]", as_typed(item)))
                found += [self.owners.named(word, self.home) or word for word in words if word]
        return found

    def want(self, names: list[str]) -> None:
        self.wanted = list(dict.fromkeys([*(self.wanted or ()), *names]))

    def forbid(self, names: list[str]) -> None:
        if ANY_SKILL in names:
            self.closed = True
            self.want([])
        self.forbidden += [name for name in names if name != ANY_SKILL]

    def matching(self, names: list[str], used: bool) -> None:
        """A pattern that matched `names`."""
        if not used:
            self.forbid(names)
        elif len(names) == 1:
            self.want(names)
        else:
            problem = f"any one of {len(names)} skills would do" if names else "its pattern matches no skill"
            raise Unusable(f"{problem}. Relabel it in the overlay")

    def mentions(self, value: Any, present: bool, any_case: bool = False) -> None:
        if any_case:
            self.pattern([re.escape(text) for text in texts(value)], present, "i")
        else:
            (self.output.contains if present else self.output.not_contains).extend(texts(value))

    def pattern(self, value: Any, present: bool, flags: str = "") -> None:
        for pattern in texts(value):
            if inline := re.match(r"\(\?([ims]+)\)", pattern):
                pattern, flags = pattern[inline.end() :], flags + inline[1]
            pattern = f"(?{''.join(sorted(set(flags) & set('ims')))}:{pattern})"
            pattern = pattern if present else rf"\A(?![\s\S]*?{pattern})"
            try:
                Output(regex=[pattern])
            except ValueError:
                continue  # Another language's dialect. The case keeps its other checks.
            self.output.regex.append(pattern)

    def check(self, item: Any) -> None:
        """One statement in prose, or one typed grader."""
        if not isinstance(item, dict):
            self.output.rubric += texts(item)
            return
        kind = squashed(as_typed(item.get("type") or ""))
        settings = {**item, **(item["config"] if isinstance(item.get("config"), dict) else {})}
        positive = kind.replace("not", "", 1)
        if reader := _GRADERS.get(positive):
            reader(self, settings, positive == kind)
        elif kind not in _CODE:
            _prose(self, settings, True, ("text", "description", "assertion", "criterion", "criteria", "expectation"))


def routes(item: Any) -> bool:
    """Whether a grader is about which skill loads."""
    if not isinstance(item, dict):
        return False
    kind = squashed(as_typed(item.get("type") or "")).removeprefix("not")
    return kind in ("skillused", "skillinvocation", "skilltrigger") or (kind, item.get("tool")) == ("toolused", "Skill")


Grader = dict[str, Any]


def _first(grader: Grader, *keys: str) -> Any:
    return next((grader[key] for key in keys if grader.get(key) is not None), None)


def _skill_used(claims: Claims, grader: Grader, used: bool) -> None:
    value = grader.get("value")
    if isinstance(value, dict):
        if used and value.get("max") != 0 and value.get("min", 0 if "max" in value else 1) == 0:
            return
        used = used and value.get("max") != 0
        if pattern := as_typed(value.get("pattern") or "").lower():
            names = [name for name in sorted(claims.owners.known) if fnmatchcase(name.lower(), pattern.split(":")[-1])]
            claims.matching([ANY_SKILL] if pattern == "*" and not used else names, used)
            return
    if not (names := claims.names(value)):
        raise Unusable("a skill-used assertion names no skill")
    (claims.want if used else claims.forbid)(names)


def _skill_invocation(claims: Claims, grader: Grader, _: bool) -> None:
    if required := claims.names(_first(grader, "required_skills", "required")):
        claims.want(required)
    claims.forbid(claims.names(_first(grader, "forbidden_skills", "disallowed", "forbidden")))
    exact = grader.get("mode") == "exact_match"
    claims.ordered |= len(required) > 1 and (exact or grader.get("mode") == "in_order")
    if exact or as_boolean(grader.get("allow_extra")) is False:
        claims.forbid([ANY_SKILL])


def _skill_trigger(claims: Claims, grader: Grader, _: bool) -> None:
    used = as_boolean(grader.get("should_trigger")) is not False and grader.get("mode") != "negative"
    if names := claims.names(_first(grader, "skill", "skill_path")):
        (claims.want if used else claims.forbid)(names)
    else:
        claims.fires = used


# Around the name in `input_match`: the JSON key, a plugin's prefix (often optional), and quotes or anchors.
_AROUND_NAME = re.compile(r'^.*skill\\?"[^"]*"|\((?:\?:)?[^()]*:\)\??|[\w-]+:|\\?"|\\b|[\^$]|^\.\*|\.\*$')
# All that is run of a stranger's pattern: plain alternatives, which cannot take long.
_PLAIN_PATTERN = re.compile(r"[\w|-]*(?:\((?:\?:)?[\w|-]+\)\??[\w|-]*){0,3}")


def _tool_used(claims: Claims, grader: Grader, _: bool) -> None:
    used = grader.get("max") != 0
    if grader.get("tool") != "Skill" or (used and grader.get("min") == 0):
        return
    written = as_typed(grader.get("input_match") or "")[:500]
    if not written:
        if used:
            claims.fires = True
        else:
            claims.forbid([ANY_SKILL])
        return
    pattern = _AROUND_NAME.sub("", written).replace("\\-", "-")
    if re.fullmatch(r"[\w-]+", pattern):
        claims.matching(claims.names(pattern), used)
    elif pattern and _PLAIN_PATTERN.fullmatch(pattern):
        claims.matching([name for name in sorted(claims.owners.known) if re.fullmatch(pattern, name)], used)
    else:
        raise Unusable(f"no skill's name can be told from the pattern {written[:60]}")


def _contains(claims: Claims, grader: Grader, present: bool) -> None:
    claims.mentions(_first(grader, "value", "substring"), present)


def _contains_in_any_case(claims: Claims, grader: Grader, present: bool) -> None:
    claims.mentions(_first(grader, "value", "substring"), present, any_case=True)


def _regex(claims: Claims, grader: Grader, present: bool) -> None:
    match = grader.get("match", "contains")
    if grader.get("target", "last_message") == "last_message" and match in ("contains", "not_contains"):
        flags = as_typed(grader.get("flags") or "")
        claims.pattern(_first(grader, "pattern", "value"), present and match == "contains", flags)
    claims.pattern(grader.get("must_match"), True)
    claims.pattern(grader.get("must_not_match"), False)


def _text(claims: Claims, grader: Grader, _: bool) -> None:
    claims.mentions(grader.get("contains"), True, any_case=True)
    claims.mentions(grader.get("not_contains"), False, any_case=True)
    claims.pattern(grader.get("regex_match"), True)
    claims.pattern(grader.get("regex_not_match"), False)
    _prose(claims, grader, True, ("text",))


def _prose(
    claims: Claims,
    grader: Grader,
    holds: bool,
    keys: tuple[str, ...] = ("criteria", "rubric", "value", "prompt", "text", "description"),
) -> None:
    statements = [text for text in texts(_first(grader, *keys)) if not text.startswith("file://")]
    claims.output.rubric += statements if holds else [f"It is not so that: {text}" for text in statements]


# By type, without its punctuation or any "not".
_GRADERS: dict[str, Callable[[Claims, Grader, bool], None]] = {
    "skillused": _skill_used,
    "skillinvocation": _skill_invocation,
    "skilltrigger": _skill_trigger,
    "trigger": _skill_trigger,
    "toolused": _tool_used,
    "contains": _contains,
    "containsall": _contains,
    "icontains": _contains_in_any_case,
    "icontainsall": _contains_in_any_case,
    "outputcontains": _contains_in_any_case,
    "regex": _regex,
    "outputmatches": _regex,
    "text": _text,
    "llm": _prose,
    "llmrubric": _prose,
    "prompt": _prose,
    "rubric": _prose,
}
_CODE = {"code", "python", "javascript", "ruby", "script", "program", "command", "shell", "webhook"}
