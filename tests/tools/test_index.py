import json
import shutil

import pytest

from evalkit.workflows.locking import lock_problems
from evalkit.workflows.opening import open_project


def rows(project, *arguments):
    return {row["name"]: row for row in project.ok("index", "--json", *arguments).json["skills"]}


def problems(project, profile=None):
    return lock_problems(open_project(project.root, profile))


def test_both_indexes_and_the_orphans(project):
    project.fill().skill("lonely", "Bakes sourdough bread.", "x" * 400, version="1.10", tags=["food"])
    project.config('[profiles.small]\nonly = ["logs"]')
    index = project.ok("index", "--json").json
    assert (index["uncovered"], index["unreached"], index["reach_from"]) == (["lonely"], ["lonely"], "lexical")
    assert rows(project)["logs"]["profiles"] == ["default", "small"]
    full = project.read("SKILLS.md")
    assert "| ` lonely ` | ` 1.10 ` | ` food ` | unknown | 8 | 100 | ` default ` | 0 | - | 0 |" in full
    assert "No query reaches: ` lonely `" in full
    assert "a proxy" in full
    short = project.ok("index", "--print", "short").out
    assert short.splitlines()[0] == "- daily: Summarises today for the standup."
    assert project.read("SKILLS.txt").endswith(short)
    project.ok("index", "--profile", "small")
    assert "Only in other profiles" in project.read("SKILLS.small.md")
    assert project.read("SKILLS.md") == full


def test_loads_come_from_a_current_run_or_baseline(project):
    def source():
        return project.ok("index", "--json").json["reach_from"]

    project.fill().baseline()
    assert source() == "run"
    project.write("reports/latest/run.json", "{")
    assert source() == "baseline"
    project.edit("skills/logs/SKILL.md", "Sorts", "Orders")
    assert source() == "lexical"
    project.ok("run")
    assert source() == "run"
    project.suite({"query": "a new query"}, skill="logs")
    assert source() == "lexical"


def test_the_last_change_comes_from_git(project, monkeypatch):
    project.fill().skill("报销", "填写报销单。")
    project.git("init")
    for date in ("2020-01-02", "2021-03-04"):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{date}T12:00:00Z")
        project.write("skills/logs/scripts/sort.py", date)
        project.git("add", ".")
        project.git("commit", "-m", date)
    project.skill("fresh", "Not committed yet.")
    dates = {name: row["last_change"] for name, row in rows(project).items()}
    assert dates == {"logs": "2021-03-04", "fresh": None} | dict.fromkeys(("daily", "weekly", "报销"), "2020-01-02")
    assert rows(project, "skills/logs")["logs"]["last_change"] == "2021-03-04"
    project.git("clone", "--depth=1", project.root.as_uri(), "../shallow")
    assert rows(project, "../shallow")["daily"]["last_change"] is None


@pytest.mark.parametrize("name", ["SKILLS.md", "SKILLS.txt", "evalkit.lock"])
def test_someone_elses_file_is_never_overwritten(project, name):
    project.fill().write(name, "Mine.")
    before = set(project.root.iterdir())
    done = project("index")
    assert (done.code, project.read(name), set(project.root.iterdir())) == (2, "Mine.", before)
    project.ok("index", "--out", "docs", "--no-lock")


def test_skill_text_stays_text(project):
    secret = "ghp" + "_" + "q7Rm2Xv9Lp4Tz8Kc3W" + "n6Hb5Jd0Fs1Gy7Ue2A"
    project.skill("odd", f"<img src=x> `a`\n# Heading \x1b[2J {secret}", tags=["a|b", "c\\|d"], version="[x](y)")
    project.ok("index")
    full = project.read("SKILLS.md")
    assert "`` <img src=x> `a` # Heading \\x1b[2J [secret] ``" in full
    assert "| ` [x](y) ` | ` a\\|b `, ` c\\\\\\|d ` |" in full
    assert secret not in full + project.read("SKILLS.txt") + project.ok("index", "--json").out


def test_the_lock_notices_every_change_to_a_skill(project):
    project.fill().skill("logs", "Sorts syslog lines.", version="1.0")
    project.write("skills/logs/scripts/sort.py", "a\nb\n")
    project.skill("spare", "Has no cases.")
    assert "there is no evalkit.lock" in problems(project)[0]
    project.ok("index")
    lock = project.read("evalkit.lock")
    assert [entry["name"] for entry in json.loads(lock)["skills"]] == ["daily", "logs", "spare", "weekly"]

    for file in ("skills/logs/scripts/sort.py", "skills/logs/SKILL.md"):
        project.edit(file, "\n", "\r\n")
    project.write("skills/logs/scripts/__pycache__/sort.pyc", "x")
    project.write("skills/logs/tests/more.yaml", "cases: [{query: more}]")
    project.ok("index", "--check")
    project.ok("index")
    assert project.read("evalkit.lock") == lock

    project.write("skills/logs/scripts/sort.py", "changed")
    project.edit("skills/daily/SKILL.md", "name: daily", "name: daily\nversion: 2")
    project.edit("skills/weekly/SKILL.md", "Do it", "Do more")
    project.skill("added", "Is new.")
    shutil.rmtree(project.root / "skills/spare")
    assert [problem.split(". R")[0] for problem in problems(project)] == [
        "added is not in evalkit.lock",
        "daily is 2, and evalkit.lock has no version",
        "logs differs from evalkit.lock in scripts/sort.py",
        "weekly differs from evalkit.lock in SKILL.md",
        "spare is in evalkit.lock, but is gone or cannot be loaded",
    ]
    assert project("index", "--check").code == 1


def test_one_lock_serves_every_profile(project):
    project.fill().skill("logs", "Another way to sort logs.", folder="trial")
    project.config('skills = ["skills"]\n[profiles.trial]\nskills = ["trial"]')
    project.ok("index")
    project.edit("trial/logs/SKILL.md", "Another", "A third")
    assert (len(problems(project)), len(problems(project, "trial"))) == (0, 1)


def test_a_damaged_lock_is_rewritten_and_a_newer_one_refused(project):
    project.fill().ok("index")
    project.edit("evalkit.lock", '"skills": [', '"skills": [\n<<<<<<< HEAD')
    assert project("index", "--check").code == 2
    project.ok("index")
    project.edit("evalkit.lock", '"format": 1', '"format": 2')
    assert "Upgrade evalkit" in project("index").err
