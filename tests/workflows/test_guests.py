"""`check --with`: another pack beside the project's own skills."""

import pytest


@pytest.fixture
def pack(agent):
    agent.baseline().skill("charts", "Draws graphs.", folder="../pack")
    return agent


def test_a_pack_that_takes_nothing_passes_and_is_never_accepted(pack):
    before = pack.everything()["reports/baselines/default.json"]
    assert "1 skill of another pack" in pack.ok("check", "--with", "../pack").out
    assert "--with" in pack("accept").err
    assert (pack.read("reports/baselines/default.json"), (pack.root / "skills/charts").exists()) == (before, False)


@pytest.mark.parametrize(("name", "known_as"), [("digest", "digest"), ("weekly", "pack:weekly")])
def test_a_skill_of_the_pack_is_blamed_in_its_own_file(pack, name, known_as):
    pack.skill(name, "Is calm. Writes any weekly report.", folder="../pack")
    [found] = pack("check", "--with", "../pack", "--json").json["regressions"]
    [blame] = found["blame"]
    assert (blame["skill"], blame["text"]) == (known_as, "Writes any weekly report.")
    assert (blame["file"], blame["line"]) == (f"../pack/{name}/SKILL.md", 3)


def test_packs_in_folders_of_one_name_all_compete(pack):
    pack.skill("weekly", "Writes any weekly report.", folder="../a/skills")
    pack.skill("weekly", "Waters plants.", folder="../b/skills")
    done = pack("check", "--with", "../a/skills", "--with", "../b/skills", "--with", "../a/skills/")
    assert (done.code, "2 skills of another pack: skills:weekly, skills-2:weekly" in done.out) == (1, True), done.out


def test_a_pack_with_a_name_of_yours_is_not_to_be_copied_in_as_it_is(pack):
    assert "copied in as it is" in pack.ok("check", "--with", "../pack").out
    pack.skill("weekly", "Waters plants.", folder="../pack")
    assert "Rename its weekly before you copy it in" in pack.ok("check", "--with", "../pack").out


@pytest.mark.parametrize(
    ("folder", "said"), [("../nowhere", "not a folder"), ("suites", "no SKILL.md"), ("skills", "already")]
)
def test_a_folder_that_is_no_other_pack_is_named(pack, folder, said):
    done = pack("check", "--with", folder)
    assert (done.code, said in done.err) == (2, True)
