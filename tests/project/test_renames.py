"""A renamed skill keeps its cases, with no word in the config."""

import pytest

from evalkit.core.skill import Library, Skill
from evalkit.project.renames import with_found_renames

STEPS = "\n".join(f"Step {number} of writing a summary with daily." for number in range(8))


def rename(agent, description="Summarises today for the standup.", body=STEPS):
    agent.remove("skills/daily")
    agent.skill("standup", description, body.replace("daily", "standup"))


@pytest.fixture
def started(agent):
    agent.skill("daily", "Summarises today for the standup.", STEPS)
    return agent.baseline().commit()


@pytest.mark.parametrize("flags", [(), ("--base", "main"), ("--base", "main", "--approve")])
def test_a_rename_hides_no_regression(started, flags):
    rename(started, "Writes the notes for a standup.")
    started.move("suites/daily.yaml", "suites/standup.yaml")
    started.edit("suites/standup.yaml", "daily", "standup")
    done = started("check", *flags, "--json")
    assert done.regressed == ["standup-1"]
    assert "daily to standup" in str(done.json["notices"])
    assert "Weakened" not in str(done.json["notices"])


def test_a_suite_may_keep_the_old_name_after_the_rename_is_accepted(started):
    rename(started)
    started.ok("check")
    started.ok("accept")
    done = started.ok("check", "--json")
    assert (done.cases["daily-0"]["status"], done.json["notices"]) == ("passed", [])


def test_the_config_can_say_that_a_skill_was_deleted(started):
    rename(started)
    started.config(started.read("evalkit.toml") + 'renamed = {daily = ""}\n')
    assert started("check", "--json").regressed == ["daily-0", "daily-1"]


def test_many_skills_from_one_template_each_find_their_own():
    def skill(prefix, number):
        body = "\n".join(
            [*(f"Boilerplate line {n}." for n in range(20)), *(f"Topic {number}, part {n}." for n in range(5))]
        )
        name = f"{prefix}{(number * 7) % 18}" if prefix == "new" else f"{prefix}{number}"
        return Skill(name=name, description=f"The {prefix} words for {number}.", body=f"{body}\n{prefix}", file=name)

    old, new = ([skill(prefix, number) for number in range(18)] for prefix in ("old", "new"))
    assert with_found_renames({}, Library(old), Library(new)) == {a.name: b.name for a, b in zip(old, new, strict=True)}


def test_an_unrelated_newcomer_is_no_rename_but_a_new_name_in_the_same_file_is():
    old = Library(
        [
            Skill(name="a", description="One thing.", body="Do it.", file="a/SKILL.md"),
            kept := Skill(name="k", description="Kept.", body="Do it."),
        ]
    )
    other = Skill(name="b", description="Another matter.", body="Do it.", file="b/SKILL.md")
    assert with_found_renames({}, old, Library([kept, other])) == {}
    assert with_found_renames({}, old, Library([kept, other.edited(file="a/SKILL.md")])) == {"a": "b"}
