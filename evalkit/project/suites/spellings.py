"""The table of how other tools spell each part of a case."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import msgspec

from evalkit._util.located import as_typed
from evalkit._util.shapes import as_boolean
from evalkit.config.formats import FieldMap

# These can only mean a request to an agent. `query` or `input` may as well feed a database or a function.
PROMPTS = "prompt user_prompt user_query user_request utterance input.prompt inputs.prompt execution.prompt"
QUESTIONS = f"query {PROMPTS} q question"
_TRIGGER = "should_trigger should_activate should_fire should_invoke should_load should_use_skill should_route"
_NO_TRIGGER = "should_not_trigger should_not_activate should_not_fire should_not_invoke should_not_load"

# Dotted paths within a case, best first. Case, blanks, `_` and `-` do not count.
PARTS = {
    "query": f"{QUESTIONS} user_message user_input request input.query inputs.query input "
    "task instruction task_description text message turns messages input_messages",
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
    "alternative": "near_miss_of expected_alternative better_skill should_route_to route_to redirect_to owner",
    "skill": "skill skill_name skill_id target_skill skill_under_test tags.skill metadata.skill",
    # A label only where the value is a skill's name or a word such as "no-trigger".
    "hint": "expect expected expectation label skills route expected_route target gold trigger triggers",
    "kind": "kind type category case_type polarity",
    "name": "id name case case_id title",
    "rubric": "expectations assertions expected_behavior expected_behaviors expected_behaviour rubric criteria "
    "success_criteria expect.output.rubric assert graders checks",
    "answer": "expected_output ground_truth expected_outcome expected_result expected_answer expect expected",
    "contains": "must_contain expect.must_contain output_contains expect.output.contains",
    "not_contains": "must_not_contain expect.must_not_contain output_not_contains expect.output.not_contains",
    "contains_any_case": "expected.output_contains",
    "not_contains_any_case": "expected.output_not_contains",
    "input_files": "files input_files inputs.files input.files environment.files setup.files context.add_dirs",
    "tags": "tags split family case_set",
    "vars": "vars",
    "result": "trigger_rate pass passed actual actual_skill actual_skills predicted predicted_skill loaded inferred "
    "timestamp ts session_id",
}
LABELS = ("should_trigger", "should_not_trigger", "expect", "forbid")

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
_NOTHING = "none null nil no_skill no_match n/a nothing"


@lru_cache(maxsize=4096)
def squashed(key: str) -> str:
    return re.sub(r"[^\w.]|_", "", key.lower())


def spelled(words: str | Iterable[str]) -> list[str]:
    return [squashed(word) for word in (words.split() if isinstance(words, str) else words)]


_NO_SKILL = {"", *spelled(_NOTHING)}


def means_no_skill(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value != "*" and squashed(value[:20]) in _NO_SKILL)


Parts = dict[str, list[tuple[str, Any]]]
"""For each part that a case has, the paths where it was found and their values, best first."""


class Vocabulary:
    """The table, with a `[[formats]]` entry laid over it."""

    def __init__(self, custom: FieldMap | None = None) -> None:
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

    def knows(self, key: str) -> bool:
        return squashed(key) in self._parts or squashed(key) in self._branches

    def parts(self, row: dict[str, Any]) -> Parts:
        found: list[tuple[int, str, str, Any]] = []
        self._look(row.items(), "", found)
        parts: Parts = {}
        for _, part, path, value in sorted(found, key=lambda each: each[0]):
            parts.setdefault(part, []).append((path, value))
        return parts

    def _look(self, items: Iterable[tuple[Any, Any]], prefix: str, found: list[tuple[int, str, str, Any]]) -> None:
        for key, value in items:
            path = prefix + squashed(str(key))
            found += [(rank, part, path, value) for part, rank in self._parts.get(path, ())]
            if path in self._branches and isinstance(value, dict | list):
                self._look(value.items() if isinstance(value, dict) else enumerate(value), f"{path}.", found)

    def word(self, value: Any) -> bool | None:
        """What a word such as "no-trigger" says. A bare true or false could be about anything."""
        return None if isinstance(value, dict | list) else self.words.get(squashed(as_typed(value)[:40]))

    def flag(self, value: Any) -> bool | None:
        if isinstance(value, dict | list):
            return None
        said = self.word(value), as_boolean(value), _SHORT.get(as_typed(value).strip().lower())
        return next((each for each in said if each is not None), None)


_SHORT = {"y": True, "n": False, "1.0": True, "0.0": False, "positive": True, "negative": False}


def _overlaid(table: dict[str, str], given: dict[str, list[str]]) -> dict[str, list[str]]:
    """A path that the config claims for one part means no other."""
    claimed = {path for part in table for path in given.get(part, ())}
    return {
        part: given.get(part) or [path for path in spelled(paths) if path not in claimed]
        for part, paths in table.items()
    }
