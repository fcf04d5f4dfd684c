"""What a key says about routing, from the words that it is made of.

`skill_should_trigger`, `mustNotLoad` and `expected_skills_any_of` are in no table. A key has a meaning only if every
word of it is known here, so `expected_script` and `force_skill_invocation` have none.
"""

from functools import lru_cache
from typing import NamedTuple

_SENSES = {
    "skill": "skill skills",
    # These are said of skills and of little else.
    "fires": """trigger triggers triggered triggering activate activates activated activation activations
        fire fires fired""",
    "routes": "invoke invokes invoked invocation invocations load loads loaded route routes routed routing",
    # These are as often said of tools, files and libraries.
    "uses": """use uses used usage call calls called select selects selected selection pick picked choose chosen
        choice match matches""",
    "must": """should must expect expects expected expectation expectations require requires required want wants
        wanted correct gold golden desired intended ideal right primary preferred best winner""",
    "checked": "assert asserts assertion assertions check checks constraints outcome labels",
    "not": """not no non never dont doesnt shouldnt mustnt anti forbid forbids forbidden disallow disallowed
        unexpected unwanted exclude excluded excludes avoid reject rejected banned prohibited wrong incorrect""",
    "any": "any anyof oneof either",
    "may": "accept accepts accepted acceptable allow allows allowed permitted tolerated valid ok may",
    "helper": "optional secondary supporting",
    "other": "alternative alternatives alternate alternates alt instead better defer defers handoff redirect delegate",
    "polar": "positive negative",
    "cases": """case cases eval evals evaluation evaluations test tests scenario scenarios query queries prompt
        prompts example examples request requests utterances questions phrases""",
    "": "also be is to the this of on for all auto name names id ids slug list set first top",
}
NO_SKILL = "no_skill"
"""The part that `expect_no_skill: true` gives."""

_SENSE_OF = {word: sense for sense, words in _SENSES.items() for word in words.split()}
_LONGEST_KEY, _LONGEST_WORD = 60, max(map(len, _SENSE_OF))


class Meaning(NamedTuple):
    part: str
    """Of `spellings.PARTS`, for skills' names under the key."""
    flag_part: str
    """The same for true or false under it, or "" if that would say nothing about loading."""
    of_skills: bool
    """Whatever it holds is about skills. Otherwise only a skill's name shows that it is."""
    demanded: bool = True
    """It says what should happen. Otherwise it may record what did."""


@lru_cache(maxsize=8192)
def _words(key: str) -> tuple[str, ...] | None:
    """A key that has lost its case and punctuation, cut into known words."""
    for length in range(min(len(key), _LONGEST_WORD), 0, -1):
        if key[:length] in _SENSE_OF and (rest := _words(key[length:]) if key[length:] else ()) is not None:
            return key[:length], *rest
    return None


def senses(path: str) -> set[str]:
    """Those of a squashed, dotted path. It has none if any word is unknown."""
    found = [_words(key) if len(key) <= _LONGEST_KEY else None for key in path.split(".")]
    return set() if None in found else {_SENSE_OF[word] for words in found for word in words or ()} - {""}


@lru_cache(maxsize=4096)
def meaning(path: str) -> Meaning | None:
    """The part of a case's label that a key gives."""
    said = senses(path)
    if not said or not said.isdisjoint({"cases", "polar"}):
        return None
    of_skills, acts = "skill" in said, not said.isdisjoint({"fires", "routes", "uses"})
    must = "must" in said or ("checked" in said and (acts or of_skills))
    about_loading = of_skills or "fires" in said or ("routes" in said and must)
    if "not" in said:
        if of_skills and not acts:
            return Meaning("forbid", NO_SKILL, of_skills)
        return Meaning("forbid", "should_not_trigger" if about_loading else "", of_skills)
    if "other" in said:
        return Meaning("instead" if "may" in said else "alternative", "", of_skills)
    if "any" in said and "helper" not in said:
        return Meaning("any_of", "", of_skills)
    if not said.isdisjoint({"helper", "may"}):
        return Meaning("allow", "", of_skills)
    if must:
        return Meaning("expect" if of_skills else "hint", "should_trigger" if about_loading else "", of_skills)
    return Meaning("hint", "hint" if "fires" in said else "", of_skills=False, demanded=False) if acts else None


@lru_cache(maxsize=4096)
def list_role(key: str) -> str:
    """What a list under a squashed key holds, as a role of `spellings.LISTS`, or ""."""
    said = senses(key)
    if not said.isdisjoint({"fires", "routes"}) or {"uses", "skill"} <= said:
        if "not" in said or "negative" in key:
            return "negative"
        if "must" in said or "polar" in said:
            return "positive"
    elif "polar" in said and said <= {"polar", "cases"}:
        return "maybe_negative" if "negative" in key else "maybe_positive"
    return (
        "cases" if key.endswith(("cases", "evals", "evaluations", "scenarios", "tests", "queries", "prompts")) else ""
    )
