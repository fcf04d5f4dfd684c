"""The table of how other tools spell each part of a case. A key that it lacks is read by its `meanings`."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import msgspec

from evalkit._util.located import as_typed
from evalkit._util.shapes import as_boolean
from evalkit.config.formats import FieldMap
from evalkit.project.suites.meanings import NO_SKILL, list_role, meaning, senses

# These can only mean a request to an agent. `query` or `input` may as well feed a database or a function.
PROMPTS = "prompt user_prompt user_query user_request utterance input.prompt inputs.prompt execution.prompt task.prompt"
QUESTIONS = f"query {PROMPTS} q question"
TURNS = "turns messages input_messages input.turns inputs.turns input.messages inputs.messages conversation"
_TRIGGER = "should_trigger should_activate should_fire should_invoke should_load should_use_skill should_route"
_NO_TRIGGER = "should_not_trigger should_not_activate should_not_fire should_not_invoke should_not_load"

# Dotted paths within a case, best first. Case, blanks, `_` and `-` do not count.
PARTS = {
    "query": f"{QUESTIONS} user_message user_input request input.query inputs.query input "
    f"task instruction task_description text message {TURNS}",
    "should_trigger": f"{_TRIGGER} expect_trigger expected_trigger expect_triggered expect_activation "
    "expected_activation expect_skill_invocation expected.should_trigger expect.should_trigger expect.triggered "
    "expected.triggered expect.trigger expected.trigger",
    "should_not_trigger": f"{_NO_TRIGGER} shouldnt_trigger must_not_trigger",
    "expect": "expected_skill expected_skills expect_skill expect_skills required_skills correct_skill gold_skill "
    "gold_skills expected_primary_skill activates expect.skills expect.skill expected.skills expected.skill "
    "expect.loads constraints.expect_skills",
    "forbid": "forbid forbidden_skills forbidden_skill forbid_skills not_expected_skills unexpected_skills "
    "avoid_skills must_not_load expect.forbid expect.not_loads expected.forbidden_skills",
    "allow": "acceptable_skills acceptable_alternates allowed_skills allow_skills optional_skills expect.allow",
    "instead": "also_acceptable also_accept also_ok",
    "match": "match match_mode mode match_type",
    "alternative": "expected_alternative better_skill should_route_to route_to redirect_to",
    # Beside another skill's negative, these name the skill to load. With no other skill, they name the one under test.
    "neighbour": "near_miss_of owner",
    "skill": "skill skill_name skill_id target_skill skill_under_test tags.skill metadata.skill",
    # A label only where the value is a skill's name or a word such as "no-trigger".
    "hint": "expect expected expectation label skills route expected_route target gold trigger triggers",
    "kind": "kind type category case_type polarity",
    "name": "id name case case_id title eval_name case_name test_name slug scenario",
    "notes": "description notes note reason rationale why comment",
    "rubric": "expectations assertions expected_behavior expected_behaviors expected_behaviour rubric criteria "
    "success_criteria expect.output.rubric assert graders checks judge judges scorers post_condition",
    "answer": "expected_output ground_truth expected_outcome expected_result expected_answer expect expected",
    "contains": "must_contain expect.must_contain output_contains expect.output.contains",
    "contains_one": "must_contain_any expect.must_contain_any",
    "not_contains": "must_not_contain expect.must_not_contain output_not_contains expect.output.not_contains",
    "contains_any_case": "expected.output_contains",
    "not_contains_any_case": "expected.output_not_contains",
    "input_files": "files input_files inputs.files input.files environment.files setup.files context.add_dirs "
    "context.files",
    "input_folder": "context.repo_fixture",
    "files_beside": "setup.copy_test_files",
    "tags": "tags split family case_set",
    "vars": "vars",
    "result": "trigger_rate pass passed actual actual_skill actual_skills predicted predicted_skill loaded inferred "
    "timestamp ts session_id",
}
LABELS = ("should_trigger", "should_not_trigger", "expect", "any_of", "forbid", NO_SKILL)

# Keys that hold a list of cases.
LISTS = {
    "cases": "cases evals evaluations queries tests test_cases eval_cases scenarios stimuli tasks prompts "
    "test_prompts trigger_evals trigger_tests eval_set",
    "positive": f"{_TRIGGER} should_trigger_prompts should_trigger_queries should_trigger_on must_trigger "
    "positive_triggers positive_prompts positive_queries trigger_positive should_match",
    "negative": f"{_NO_TRIGGER} should_not_trigger_prompts should_not_trigger_queries should_not_trigger_on "
    "shouldnt_trigger must_not_trigger negative_triggers negative_prompts negative_queries trigger_negative "
    "should_not_match near_neighbor near_neighbors near_miss near_misses no_trigger non_triggers anti_triggers",
    # A word list for sentiment has these keys too, so they count only in a file that is plainly an eval.
    "maybe_positive": "positive positives positive_cases positive_examples",
    "maybe_negative": "negative negatives negative_cases negative_examples hard_negatives",
}

_TRUE = f"trigger triggers triggered fire fires activate invoke {_TRIGGER}"
_FALSE = f"no_trigger not_trigger non_trigger not_triggered dont_trigger no_fire no_activate {_NO_TRIGGER}"
_NOTHING = re.compile(
    r"|none(?:of.*|expected)?|neither.*|null|nil|na|nothing|nomatch|noskills?(?:needed|expected|applies)?|无|没有|都不"
)
_REMARK = re.compile(r"(?<=\w)(?: ?[(（—–]| -+ |: )")


@lru_cache(maxsize=4096)
def squashed(key: str) -> str:
    return re.sub(r"[^\w.]|_", "", key.lower())


def spelled(words: str | Iterable[str]) -> list[str]:
    return [squashed(word) for word in (words.split() if isinstance(words, str) else words)]


def means_no_skill(value: Any) -> bool:
    if not isinstance(value, str):
        return value is None
    return value != "*" and any(_NOTHING.fullmatch(squashed(text)) for text in (value[:40], without_remark(value)[:40]))


def without_remark(text: str) -> str:
    """As in "yes (explicit)" and "none - small talk"."""
    return _REMARK.split(text, maxsplit=1)[0]


Parts = dict[str, list[tuple[str, Any]]]
"""For each part that a case has, the paths where it was found and their values, best first."""

_Found = tuple[int, str, str, Any]
"""A rank, a part, a path and its value."""
_MEANT, _UNDEMANDED = 100, 101
"""Ranks below every spelling of the table. A key that may record what happened counts only if no other is a label."""


class Vocabulary:
    """The table, with a `[[formats]]` entry laid over it."""

    def __init__(self, is_name: Callable[[Any], bool], custom: FieldMap | None = None) -> None:
        self._is_name = is_name
        given = {part: spelled(paths) for part, paths in msgspec.structs.asdict(custom).items()} if custom else {}
        self.mapped = {part for part, paths in given.items() if paths}
        self.words = dict.fromkeys([*spelled(_TRUE), *given.get("true_values", ())], True)
        self.words |= dict.fromkeys([*spelled(_FALSE), *given.get("false_values", ())], False)
        self.lists = {path: role for role, paths in _overlaid(LISTS, given).items() for path in paths}
        self._parts: dict[str, list[tuple[str, int]]] = {}
        for part, paths in _overlaid(PARTS, given).items():
            for rank, path in enumerate(paths):
                self._parts.setdefault(path, []).append((part, rank))
        self._branches = {path[: dot.start()] for path in self._parts for dot in re.finditer(r"\.", path)}

    def knows(self, path: str) -> bool:
        """Whether the table has that dotted path."""
        return squashed(path) in self._parts

    def role(self, path: str, key: str) -> str:
        """What the list under a key holds. `path` leads to the key."""
        name = squashed(key)
        listed = self.lists.get(path + name) or self.lists.get(name)
        return listed or ("" if "cases" in self.mapped or name in self._parts else list_role(name))

    def parts(self, row: dict[str, Any]) -> Parts:
        found: list[_Found] = []
        self._look(row.items(), "", found)
        parts: Parts = {}
        for rank, part, path, value in sorted(found, key=lambda each: each[0]):
            if rank < _UNDEMANDED or parts.keys().isdisjoint({*LABELS, "hint"}):
                parts.setdefault(part, []).append((path, value))
        return parts

    def _look(self, items: Iterable[tuple[Any, Any]], prefix: str, found: list[_Found]) -> None:
        for key, value in items:
            path, before = prefix + squashed(str(key)), len(found)
            if isinstance(value, dict) and (path in self._branches or senses(path)):
                self._look(value.items(), f"{path}.", found)
            elif isinstance(value, list) and path in self._branches:
                self._look(enumerate(value), f"{path}.", found)
            # In `expected_skills: {any_of: [...]}` the label is the inner key's.
            spelled_out = len(found) > before
            found += [
                (rank, part, path, value)
                for part, rank in self._parts.get(path, ())
                if not (spelled_out and part in LABELS)
            ]
            if path not in self._parts and not isinstance(value, dict):
                found += self._meant(path, value)

    def _meant(self, path: str, value: Any) -> list[_Found]:
        if (said := meaning(path)) is None:
            return []
        items = value if isinstance(value, list) else [value]
        # `must_not: [pdf, print]` lists words, of which one happens to be a skill's name.
        fits = all if senses(path) <= {"must", "not"} else any
        if self.flag(value) is not None and not self._is_name(value):
            part = said.flag_part
        elif value is None and said.part == "expect" and senses(path) > {"skill", "must"}:
            part = "should_trigger"  # a blank under `skill_should_trigger` is a missing label, not "no skill"
        elif said.of_skills or (items and fits(map(self._is_name, items))):
            part = said.part
        else:
            # Whether one word is a skill's name shows from the rest of its column.
            is_word = value is None or value == [] or (isinstance(value, str) and " " not in value)
            part = "hint" if said.part == "hint" and is_word else ""
        wanted = part and part not in self.mapped
        return [(_MEANT if said.demanded else _UNDEMANDED, part, path, value)] if wanted else []

    def word(self, value: Any) -> bool | None:
        """What a word such as "no-trigger" says. A bare true or false could be about anything."""
        return None if isinstance(value, dict | list) else self.words.get(squashed(as_typed(value)[:40]))

    def flag(self, value: Any) -> bool | None:
        if isinstance(value, dict | list):
            return None
        said = self.word(value), as_boolean(value), _SHORT.get(as_typed(value).strip().lower())
        return next((each for each in said if each is not None), None)


_SHORT = {"y": True, "n": False, "1.0": True, "0.0": False, "positive": True, "negative": False}
_SHORT |= {"✅": True, "✓": True, "❌": False, "✗": False, "是": True, "否": False, "触发": True, "不触发": False}


def _overlaid(table: dict[str, str], given: dict[str, list[str]]) -> dict[str, list[str]]:
    """A path that the config claims for one part means no other."""
    claimed = {path for part in table for path in given.get(part, ())}
    return {
        part: given.get(part) or [path for path in spelled(paths) if path not in claimed]
        for part, paths in table.items()
    }
