"""Seeded checks of what the gate's proofs rest on."""

import random
from itertools import combinations, product

import pytest

from evalkit._util.sentences import sentences, squeezed
from evalkit.core.case import Case, Expect
from evalkit.core.router import model_view
from evalkit.core.skill import Library, Skill
from evalkit.core.trace import Event, Trace
from evalkit.gate.edits import skill_changes
from evalkit.scoring.outcome import score
from evalkit.scoring.stats import stratified_fisher, wilson

SENTENCES = [
    "Sorts logs.",
    "Use it on Fridays!",
    "Is it JSON?",
    "整理会议纪要。",
    "不用于报销。",
    "Reads e.g. v1.2 files.",
]


def test_the_pooled_test_equals_counting_every_way_to_deal_the_passes():
    rng = random.Random(0)
    for _ in range(100):
        sizes = [(rng.randint(1, 4), rng.randint(1, 4)) for _ in range(rng.randint(1, 2))]
        tables = [(rng.randint(0, old), old, rng.randint(0, new), new) for old, new in sizes]
        deals = [
            [sum(i < old for i in deal) for deal in combinations(range(old + new), a + b)] for a, old, b, new in tables
        ]
        totals = list(map(sum, product(*deals)))
        counted = sum(total >= sum(table[0] for table in tables) for total in totals) / len(totals)
        assert stratified_fisher(tables) == pytest.approx(counted)


def test_intervals_cover_the_true_rate_about_95_times_in_100():
    rng, covered = random.Random(0), 0
    for _ in range(3000):
        rate, total = rng.random(), rng.randint(5, 60)
        low, high = wilson(sum(rng.random() < rate for _ in range(total)), total)
        covered += low <= rate <= high
    assert 0.935 < covered / 3000 < 0.97


def test_sentences_join_back_into_their_text():
    rng = random.Random(0)
    for _ in range(500):
        text = "".join(rng.choices([*SENTENCES, " ", "\n", "\n\n", "- ", "."], k=rng.randint(0, 9)))
        assert "".join(sentences(text)) == text


def test_an_added_sentence_is_found_and_undoing_it_restores_the_description():
    rng = random.Random(0)
    for _ in range(300):
        now = rng.sample(SENTENCES, rng.randint(2, len(SENTENCES)))
        added = rng.choice(now)
        before = " ".join(sentence for sentence in now if sentence != added)
        was, today = (Library([Skill(name="a", description=text)]) for text in (before, " ".join(now)))
        [change] = skill_changes(was, today, model_view)
        [edit] = change.edits
        assert (change.blame(edit).text, squeezed(change.undoing([edit]).description)) == (added, before)


def test_the_path_is_right_exactly_when_the_loads_meet_the_expectation():
    rng = random.Random(0)
    for _ in range(1000):
        role = {name: rng.choice(["skills", "allow", "forbid", "unnamed"]) for name in "abcd"}
        named = {key: [name for name in role if role[name] == key] for key in ("skills", "allow", "forbid")}
        case = Case(id="x", query="", expect=Expect(**named))
        loads = rng.sample("abcd", rng.randint(0, 3))
        events = [Event(type="load", name=name) for name in loads]
        outcome = score(case, Trace(case="x", events=events))
        wrong = [name for name in loads if role[name] in ("forbid", "unnamed")]
        assert outcome.path == (not wrong and set(named["skills"]) <= set(loads))
        assert (outcome.misuse, outcome.misused) == (bool(wrong), wrong)
        broken = score(case, Trace(case="x", events=events, error="down"))
        assert (broken.status, broken.path, broken.misuse) == ("errored", None, None)
