"""The proxy clears only what someone has chosen to trust it with."""

import pytest

REWORDED = "Summarises today for the standup, briefly."


def test_a_change_that_a_model_would_see_is_not_cleared_by_default(project):
    project.fill().baseline().ok("check")
    project.skill("daily", REWORDED)
    done = project("check")
    assert (done.code, "--model" in done.out, 'router = "lexical"' in done.out) == (3, True, True)
    project.ok("accept")
    project.ok("check")


@pytest.mark.parametrize(("expect", "code"), [({}, 0), ({"output": {"contains": "Do"}}, 3)])
def test_a_body_counts_only_if_a_case_would_read_it(project, expect, code):
    project.fill().suite({"query": "today", "expect": expect}, skill="daily")
    project.baseline().edit("skills/daily/SKILL.md", "Do it.", "Do it well.")
    assert project("check").code == code


def test_a_chosen_proxy_passes_and_says_only_what_it_found(project):
    project.fill().config('router = "lexical"\n')
    project.baseline().skill("daily", REWORDED)
    out = project.ok("check").out + project.read("reports/latest/summary.md")
    assert "proxy found no large shift" in out
    assert "no regression" not in out.lower()


def test_a_model_beside_a_proxy_is_not_ignored_in_silence(project):
    project.fill().config('router = "lexical"\nmodel = "big"\n')
    assert "the model big was not asked" in project.baseline().ok("check").out


def test_a_file_that_a_task_would_read_counts_too(project):
    project.fill().suite({"query": "today", "expect": {"output": {"contains": "Do"}}}, skill="daily")
    project.write("skills/daily/references/rules.md", "Be brief.")
    project.baseline().write("skills/daily/references/rules.md", "Be rude.")
    assert project("check").code == 3
