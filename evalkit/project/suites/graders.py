"""Read other tools' typed graders into claims. No grader is ever run."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

from evalkit._util.located import as_typed
from evalkit._util.shapes import as_boolean
from evalkit.core.case import ANY_SKILL
from evalkit.project.suites.claims import Claims, Unusable, listed, texts
from evalkit.project.suites.meanings import senses
from evalkit.project.suites.spellings import squashed

Grader = dict[str, Any]


def read_check(claims: Claims, item: Any) -> None:
    """One statement in prose, or one grader."""
    if not isinstance(item, dict):
        claims.output.rubric += texts(item)
        return
    kind = _kind(item)
    settings = {**item, **(item["config"] if isinstance(item.get("config"), dict) else {})}
    positive = kind.replace("not", "", 1)
    if reader := _GRADERS.get(positive):
        reader(claims, settings, positive == kind)
    elif _names_a_load(kind):
        _skill_loaded(claims, settings, "not" not in senses(kind))
    elif not kind and not _RULES.keys().isdisjoint(item):
        _rule(claims, item, True)
    elif kind not in _CODE and _first(settings, *_STATEMENTS) is not None:
        _prose(claims, settings, True, _STATEMENTS)
    elif kind:
        claims.unread.append(as_typed(item["type"])[:40])


def routes(item: Any) -> bool:
    """Whether a grader is about which skill loads."""
    if not isinstance(item, dict):
        return False
    return _names_a_load(kind := _kind(item)) or (kind.removeprefix("not"), item.get("tool")) == ("toolused", "Skill")


def _kind(grader: Grader) -> str:
    return squashed(as_typed(grader.get("type") or "")[:100])


def _names_a_load(kind: str) -> bool:
    """As `skill_not_invoked` and `should-trigger` do."""
    said = senses(kind)
    return ("skill" in said and not said.isdisjoint({"fires", "routes", "uses"})) or {"must", "fires"} <= said


def _first(grader: Grader, *keys: str) -> Any:
    return next((grader[key] for key in keys if grader.get(key) is not None), None)


def _skill_used(claims: Claims, grader: Grader, used: bool) -> None:
    value = grader.get("value")
    if value is None or isinstance(value, bool):
        _skill_loaded(claims, grader, used)
        return
    if isinstance(value, dict):
        if used and value.get("max") != 0 and value.get("min", 0 if "max" in value else 1) == 0:
            return
        used = used and value.get("max") != 0
        if pattern := as_typed(value.get("pattern") or "").lower():
            prefix, _, wanted = pattern.rpartition(":")
            names = _called(claims, prefix, lambda name: fnmatchcase(name.lower(), wanted))
            claims.matching([ANY_SKILL] if pattern == "*" and not used else names, used)
            return
    if not (names := claims.names(value)):
        raise Unusable("a skill-used assertion names no skill")
    (claims.want if used else claims.forbid)(names)


def _called(claims: Claims, prefix: str, fits: Callable[[str], object]) -> list[str]:
    """The skills whose names fit a pattern, within the plugin `prefix` if that is a plain name."""
    names = claims.owners.names
    plugin = f"{prefix}:" if re.fullmatch(r"[\w:-]+", prefix) else ""
    written = {plugin + entry.name for entry in names.entries if fits(entry.name)}
    # The prefix may be part of the name itself.
    written |= {e.name for e in names.entries if e.name.startswith(plugin) and fits(e.name.removeprefix(plugin))}
    return sorted({key for name in written for key in names.meant(name, claims.file)})


def _skill_loaded(claims: Claims, grader: Grader, used: bool) -> None:
    """A grader whose type says it all. It may name the skill, or else turn its sense around with a false."""
    named = _first(grader, "skill", "skills", "skill_name", "skill_path")
    for value in (grader.get(key) for key in ("value", "expected", "should_trigger")):
        flag = None if isinstance(value, dict | list) else as_boolean(value)
        used = used if flag is None else used == flag
        named = named or (value if flag is None else None)
    if not named and claims.owners.is_name(grader.get("name")):
        named = grader["name"]
    if names := claims.names(named):
        (claims.want if used else claims.forbid)(names)
    else:
        claims.fires = used


def _skill_invocation(claims: Claims, grader: Grader, used: bool) -> None:
    if not any(senses(squashed(key)) & {"must", "not", "any"} for key in grader if key != "should_trigger"):
        _skill_loaded(claims, grader, used)
    claims.choose(claims.names(_first(grader, "any_of", "required_any", "one_of")))
    if required := claims.names(_first(grader, "required_skills", "required", "expected_skills", "expected_skill")):
        (claims.choose if grader.get("mode") in ("any", "any_of") else claims.want)(required)
    claims.forbid(claims.names(_first(grader, "forbidden_skills", "disallowed", "forbidden")))
    exact = grader.get("mode") == "exact_match"
    claims.ordered |= len(required) > 1 and (exact or grader.get("mode") == "in_order")
    if exact or as_boolean(grader.get("allow_extra")) is False:
        claims.forbid([ANY_SKILL])


def _skill_trigger(claims: Claims, grader: Grader, used: bool) -> None:
    _skill_loaded(claims, grader, used and grader.get("mode") != "negative")


# Around the name in `input_match`: the JSON key, a plugin's prefix (often optional), and quotes or anchors.
_AROUND_NAME = re.compile(r'^.*skill\\?"[^"]*"|\((?:\?:)?[^()]*:\)\??|[\w-]+:|\\?"|\\b|[\^$]|^\.\*|\.\*$')
_PLUGIN = re.compile(r'(?:^|["^?])([\w-]+(?::[\w-]+)*):')
# All that is run of a stranger's pattern: plain alternatives, which cannot take long.
_PLAIN_PATTERN = re.compile(r"[\w|-]*(?:\((?:\?:)?[\w|-]+\)\??[\w|-]*){0,3}")


def _tool_used(claims: Claims, grader: Grader, _: bool) -> None:
    used = grader.get("max") != 0
    if grader.get("tool") != "Skill":
        claims.unread.append("tool_used")
        return
    if used and grader.get("min") == 0:
        return
    written = as_typed(grader.get("input_match") or "")[:500]
    if not written:
        claims.fires = True if used else claims.fires
        if not used:
            claims.forbid([ANY_SKILL])
        elif not claims.owners.of(claims.file):
            claims.choose(claims.owners.of_plugin(claims.file))
        return
    prefix = plugin[1] if (plugin := _PLUGIN.search(written.replace("\\-", "-"))) else ""
    pattern = _AROUND_NAME.sub("", written).replace("\\-", "-")
    if re.fullmatch(r"[\w-]+", pattern):
        claims.matching(claims.names(f"{prefix}:{pattern}" if prefix else pattern), used)
    elif pattern and _PLAIN_PATTERN.fullmatch(pattern):
        claims.matching(_called(claims, prefix, re.compile(pattern).fullmatch), used)
    else:
        raise Unusable(f"no skill's name can be told from the pattern {written[:60]}")


def _contains(claims: Claims, grader: Grader, present: bool) -> None:
    claims.mentions(_first(grader, "value", "substring", "expected"), present)


def _contains_in_any_case(claims: Claims, grader: Grader, present: bool) -> None:
    claims.mentions(_first(grader, "value", "substring", "expected"), present, any_case=True)


def _contains_one(claims: Claims, grader: Grader, present: bool) -> None:
    if present:
        claims.mentions_one(grader.get("value"))
    else:
        claims.mentions(grader.get("value"), present=False)


def _rule_based(claims: Claims, grader: Grader, _: bool) -> None:
    """skill-up's rules: all under `success` must hold, and none under `failure`."""
    for key, holds in (("success", True), ("failure", False)):
        for rule in listed(grader.get(key)):
            _rule(claims, rule if isinstance(rule, dict) else {}, holds)


def _rule(claims: Claims, rule: Grader, holds: bool) -> None:
    for name, given in rule.items():
        if name not in _RULES:
            claims.unread += [] if name in ("exit_code", "on_fail") else [name[:40]]
            continue
        lists = given if isinstance(given, dict) else {_RULES[name]: given}
        earlier, turn = claims.turn, lists.get("turn")
        claims.turn = turn if isinstance(turn, int) else earlier
        every, some, none = (
            [text if name == "output_matches" else re.escape(text) for text in texts(_first(lists, *keys))]
            for keys in _RULE_LISTS
        )
        if not holds:
            # The rule fails the case only if all its parts are met together.
            parts = [*(f"(?=[\\s\\S]*?(?:{text}))" for text in (*every, "|".join(some)) if text)]
            parts += [f"(?![\\s\\S]*?(?:{text}))" for text in none]
            claims.pattern([rf"\A(?!{''.join(parts)})"] if parts else [], present=True)
        elif name == "output_matches":
            claims.pattern([*every, "|".join(some)], present=True)
            claims.pattern(none, present=False)
        else:
            claims.mentions(_first(lists, *_RULE_LISTS[0]), present=True)
            claims.pattern("|".join(some), present=True)
            claims.mentions(_first(lists, *_RULE_LISTS[2]), present=False)
        claims.turn = earlier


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
    keys: tuple[str, ...] = ("criteria", "criterion", "rubric", "value", "prompt", "text", "description"),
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
    "containsany": _contains_one,
    "rulebased": _rule_based,
    "agentjudge": _prose,
    "llmjudge": _prose,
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
# Each rule, and the list that it means if it is given just one.
_RULES = {
    "output_contains": "all",
    "output_matches": "all",
    "turn_response_contains": "all",
    "turn_response_not_contains": "not",
    "must_contain_all": "all",
    "must_contain_any": "any",
    "must_not_contain": "not",
}
_RULE_LISTS = (("all", "contains_all"), ("any", "contains_any"), ("not", "not_contains"))
_STATEMENTS = ("text", "description", "assertion", "criterion", "criteria", "expectation", "check")
_CODE = {"code", "python", "javascript", "ruby", "script", "program", "command", "shell", "webhook"}
