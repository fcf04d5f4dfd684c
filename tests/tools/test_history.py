"""`history`, and `diff` with git refs."""

import json
import shutil

import pytest

from conftest import BASELINE, GREEDY, REPOSITORY


@pytest.fixture
def commit(project, monkeypatch):
    def on(day, message="A change"):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{day}T12:00:00+00:00")
        return project.commit(message)

    return on


@pytest.fixture
def year(project, server, commit):
    """A baseline of the first release, then an accepted regression, then another model."""
    shutil.copytree(REPOSITORY / "tests/fixtures/format-1", project.root, dirs_exist_ok=True)
    commit("2026-01-10").git("tag", "first")
    project.skill("daily", GREEDY, "Say DONE.")
    commit("2026-02-01")
    project("check", "--profile", "default")
    project.ok("accept", "--case", "weekly-0", "--reason", "daily <b>owns</b> it now")
    commit("2026-04-10")
    project.edit("evalkit.toml", '"scripted"', '"next"')
    project.ok("check", "--upgrade", "--profile", "default")
    project.ok("accept")
    commit("2026-07-10")
    server.requests.clear()
    return project


def points(project, *flags):
    return project.ok("history", "--json", *flags).json["points"]


def test_every_format_is_read_and_the_news_is_marked_once(year, server):
    found = points(year)
    assert [(each["date"], each["model"], each["totals"]["counts"]["path_correctness"]) for each in found] == [
        ("2026-01-10", "scripted", [6, 7]),
        ("2026-04-10", "scripted", [5, 7]),
        ("2026-07-10", "next", [5, 7]),
    ]
    assert [each["skills"]["weekly"]["path_correctness"] for each in found] == [1, 0.5, 0.5]
    assert [bool(each["model_change"]) for each in found] == [False, False, True]
    assert [[one["subject"] for one in each["accepted"]] for each in found[1:]] == [["weekly-0"], []]
    assert "Accepted regression (weekly-0): daily <b>owns</b> it now" in year.ok("history").out
    assert "daily &lt;b&gt;owns" in year.read("reports/latest/history/report.html")
    assert server.requests == []


def test_a_period_starts_from_the_baseline_that_was_in_force(year):
    told = year.ok("history", "--since", "2026-04-01").out
    assert told.startswith("Since 2026-04-01, path correctness went from 85.7% to 71.4% over 3 baselines.")
    assert "with 1 regression accepted on the way" in told
    assert [(each["date"], each["accepted"]) for each in points(year, "--since", "2026-07-01")] == [
        ("2026-04-10", []),
        ("2026-07-10", []),
    ]
    assert year.ok("history", "--since", "2026-08-01").out.startswith("The baseline has not changed since 2026-07-10.")


def test_a_reason_in_the_first_format_is_marked(project, commit):
    stored = json.loads((REPOSITORY / "tests/fixtures/format-1" / BASELINE).read_text())
    for entry in stored["cases"]:
        entry.pop("reason", None)
    for day in ("2026-01-01", "2026-01-02"):
        project.write(BASELINE, json.dumps(stored))
        commit(day)
        next(entry for entry in stored["cases"] if entry["case"]["id"] == "given-up")["reason"] = "meant"
    assert [each["accepted"] for each in points(project)] == [
        [],
        [{"kind": "Regression", "subject": "given-up", "reason": "meant"}],
    ]


def test_the_file_is_followed_when_the_project_moves(year, commit, monkeypatch):
    for name in ("skills", "suites", "reports", "evalkit.toml"):
        year.move(name, f"my agent é/{name}")
    commit("2026-08-01")
    assert len(points(year, "my agent é")) == 3
    monkeypatch.chdir(year.root / "my agent é")
    assert year.ok("diff", "first", "--json").json["diff"]["regressed"] == ["weekly-0"]


def test_a_new_profile_does_not_inherit_the_past_of_one_that_it_resembles(project):
    project.fill().baseline().commit()
    project.write("reports/baselines/twin.json", project.read(BASELINE) + "\n")
    result = project.commit().ok("history", "--profile", "twin", "--json").json
    assert (len(result["points"]), result["other_profiles"]) == (1, ["default"])


def test_the_only_baseline_is_the_one_meant_under_any_name(project):
    project.fill().baseline().commit()
    project.move(BASELINE, "reports/baselines/renamed.json")
    assert project.commit().ok("history", "--json").json["profile"] == "renamed"
    assert project.ok("diff", "HEAD~1", "--json").json["diff"]["regressed"] == []


def test_a_merge_is_one_change_and_the_disk_comes_last(project, commit):
    project.fill().baseline().commit().git("switch", "-c", "work")
    for number in range(2):
        project.suite({"query": f"syslog {number}"}, name=f"more-{number}", skill="logs")
        project.baseline().commit()
    project.git("switch", "main")
    project.git("merge", "--no-ff", "work", "-m", "Merge")
    project.suite({"query": "syslog again"}, name="last", skill="logs")
    found = points(project.baseline())
    assert [(each["totals"]["cases"], bool(each["commit"])) for each in found] == [(7, True), (9, True), (10, False)]


def test_a_renamed_skill_has_one_line(project):
    project.fill().baseline().commit()
    project.move("skills/logs", "skills/syslog")
    project.edit("skills/syslog/SKILL.md", "name: logs", "name: syslog")
    project.config('[renamed]\nlogs = "syslog"\n')
    project.baseline().commit()
    assert [sorted(each["skills"]) for each in points(project)] == [["daily", "syslog", "weekly"]] * 2


@pytest.mark.parametrize("damage", [b"{", b"\xff\xfe", b'{"format": 99}'])
def test_a_damaged_version_is_named_and_is_no_point(project, damage):
    whole = project.fill().baseline().commit().read(BASELINE)
    for contents in (damage, whole):
        project.write(BASELINE, contents)
        project.commit()
    result = project.ok("history", "--json").json
    assert (len(result["points"]), len(result["unreadable"])) == (2, 1)
    assert f"Left out, {result['unreadable'][0]['commit'][:7]}" in project.ok("history").out


def test_a_shallow_clone_says_so(year):
    year.git("clone", "--depth", "1", year.root.as_uri(), "../shallow")
    assert "git fetch --unshallow" in year.ok("history", "../shallow").out


def test_with_no_git_there_is_only_the_disk(project):
    done = project.fill()("history")
    assert (done.code, "evalkit accept" in done.err) == (2, True)
    assert [each["commit"] for each in points(project.baseline())] == [None]


def test_diff_does_not_call_a_difference_a_regression(year):
    told = year.ok("diff", "first", "--out", "d").out
    assert "Not judged: 1 case newly failing" in told and told.endswith("Newly failing: weekly-0\n")
    assert "ungated unjudged" in year.read("d/report.html")
    assert year.read("d/summary.md").startswith("### ⚠️ evalkit: not judged")
    assert year.ok("diff", "first", "--json").json["next"]["command"] == "evalkit check"
    assert "No case went from passing to failing" in year.ok("diff", "HEAD").out


def test_diff_takes_refs(year):
    def regressed(*sides):
        return year.ok("diff", *sides, "--json").json["diff"]["regressed"]

    assert regressed("first", "HEAD") == regressed("first") == regressed(f"first:{BASELINE}", BASELINE) == ["weekly-0"]
    assert regressed("first..HEAD") == regressed("first..") == regressed("first...HEAD") == ["weekly-0"]
    assert year.ok("diff", "..first", "--json").json["diff"]["fixed"] == ["weekly-0"]
    assert year.ok("diff", "HEAD...first", "--json").json["diff"]["fixed"] == []
    assert regressed("HEAD~1..HEAD") == regressed("first", "HEAD", "--profile", "proxy") == []
    for sides, remedy in [
        (["nowhere"], "git ref"),
        (["nowhere...HEAD"], "Check the two refs"),
        (["HEAD", "--profile", "absent"], "has no reports/baselines/absent.json"),
        (["HEAD:skills"], "no file"),
        (["HEAD:evalkit.toml"], "cannot be read"),
    ]:
        done = year("diff", *sides)
        assert (done.code, remedy in done.err) == (2, True), done.err
