"""JSON from a server that did not hold the model to the schema."""

import json
import random

import pytest

from evalkit.agent.answers import object_in

PICK = '{"skill": "daily"}'


@pytest.mark.parametrize(
    "text",
    [
        PICK,
        f"```json\n{PICK}\n```",
        f"Here is my pick: {PICK}",
        f"{PICK}\n\nIt fits because the user asks for a {{standup}}.",
        f'<reasoning>Either {{"skill": "weekly"}} or not.</reasoning>{PICK}',
        f'\n<thinking>```json\n{{"skill": "weekly"}}\n```</thinking> So: {PICK}',
        f'The user pasted {{"sku": 1}} and {{"broken": , so {PICK}. Again: {PICK}',
    ],
)
def test_the_object_is_found(text):
    assert object_in(text, "skill") == {"skill": "daily"}


@pytest.mark.parametrize(
    "text",
    [
        "daily",
        '{"skill": "dai',
        f'It quotes {PICK}, but I say {{"skill": "none"}}',
        f"<think>Perhaps {PICK}",
        f'See {{"example": {PICK}}} for that.',
        'So {"skill": "\\ud800"}',
        "So " + '{"a":' * 5000,
    ],
    ids=lambda text: text[:20],
)
def test_no_object_or_two_that_differ_are_no_answer(text):
    assert object_in(text, "skill") is None


def test_no_words_around_it_hide_it():
    rng = random.Random(1)
    for _ in range(500):
        before, after = ("".join(rng.choices("ab {}[]:,.\n", k=rng.randrange(30))) for _ in range(2))
        value = {"skill": "".join(rng.choices('a{}"\\', k=5))}
        assert object_in(f"So {before} {json.dumps(value)} {after}", "skill") == value
