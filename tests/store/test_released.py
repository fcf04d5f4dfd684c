"""What a released evalkit stored still gates, renders and replays."""

import json
import shutil

import pytest

from conftest import BASELINE, GREEDY, REPOSITORY


@pytest.fixture
def released(project, server):
    shutil.copytree(REPOSITORY / "tests/fixtures/format-1", project.root, dirs_exist_ok=True)
    return project


def differences(old, new, path=""):
    """Where `new` does not hold what `old` does. It may hold more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [found for key in old for found in differences(old[key], new.get(key, "absent"), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [found for pair in zip(old, new, strict=True) for found in differences(*pair, f"{path}[]")]
    return [] if old == new else [(path, old, new)]


def test_baselines_pass_an_unchanged_project_with_no_call(released, server):
    result = released.ok("check", "--json").json
    assert {name: each["verdict"] for name, each in result["profiles"].items()} == dict.fromkeys(
        ("default", "proxy", "choice"), "pass"
    )
    assert server.requests == []


@pytest.mark.parametrize("profile", ["default", "choice"])
def test_a_baseline_catches_and_blames_an_edit(released, profile):
    released.skill("daily", GREEDY, "Say DONE.")
    done = released("check", "--profile", profile, "--json")
    [found] = done.json["regressions"]
    assert (done.code, found["case"], found["blame"][0]["text"]) == (1, "weekly-0", "Also any weekly report.")


def test_a_baseline_loses_nothing_when_it_is_written_again(released, server):
    def cases():
        stored = json.loads(released.read(BASELINE))["cases"]
        return {entry["case"]["id"]: (entry["case"], entry["outcome"], entry.get("reason")) for entry in stored}

    before = cases()
    released.ok("check")
    released.ok("accept")
    released.ok("check")
    assert (cases(), server.requests) == (before, [])


@pytest.mark.parametrize("name", ["measured", "regressed"])
def test_a_run_renders_as_it_did(released, name):
    printed = json.loads(released.read(f"printed/{name}.json"))
    printed.pop("profiles", None)
    assert differences(printed, released.ok("report", f"runs/{name}", "--json").json) == []
    assert printed["headline"] in released.read(f"runs/{name}/report.html")


def test_a_run_can_be_accepted(released):
    released.skill("daily", GREEDY, "Say DONE.")
    assert released("accept", "--from", "runs/regressed").code == 2
    released.ok("accept", "--from", "runs/regressed", "--case", "weekly-0", "--reason", "meant")
    released.ok("check", "--profile", "default")


@pytest.mark.parametrize("profile", ["default", "choice"])
def test_a_recording_replays(released, server, profile):
    totals = released.ok("run", "--offline", "--profile", profile, "--json").json["totals"]
    assert (totals["passed"], totals["failed"], totals["task_completion"], server.requests) == (6, 1, 1, [])


def test_the_lock_file_holds(released):
    released.ok("index", "--check")
    released.write("skills/daily/references/style.md", "Make it long.\n")
    assert "references/style.md" in released("index", "--check").out
