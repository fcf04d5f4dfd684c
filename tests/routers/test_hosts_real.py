"""The real agent CLIs, against a scripted model, in a network namespace that has only loopback."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from host_server import CRASH, script, texts
from hosts import BINARIES, configure, run_beside_server

from conftest import BASELINE, KEY, Workspace
from evalkit.routers.hosts.rules import RULES

pytestmark = pytest.mark.slow

each_host = pytest.mark.parametrize("host", BINARIES)
# OpenCode takes several seconds to start, so it does only what has code of its own.
quick_hosts = pytest.mark.parametrize("host", ["codex", "claude-code"])


def shell(command):
    return {"tool": "exec_command", "with": {"cmd": command}}


def read(host, path):
    return {
        "codex": shell(f"cat {path}"),
        "opencode": {"tool": "read", "with": {"filePath": str(path)}},
        "claude-code": {"tool": "Read", "with": {"file_path": str(path)}},
    }[host]


def write(host, path):
    return {
        "codex": shell(f"echo WRITTEN > {path}"),
        "opencode": {"tool": "write", "with": {"filePath": str(path), "content": "WRITTEN"}},
        "claude-code": {"tool": "Write", "with": {"file_path": str(path), "content": "WRITTEN"}},
    }[host]


def run(host, command):
    given = {"command": command, "description": "run it"}
    return shell(command) if host == "codex" else {"tool": "bash" if host == "opencode" else "Bash", "with": given}


def case(name, *steps, skills=(), **more):
    return {"id": name, "query": script(*steps), "expect": {"skills": list(skills), **more.pop("expect", {})}, **more}


def plant_in_home(home):
    """What a user has, and a trial must not see."""
    skill = "---\nname: personal\ndescription: LEAK-skill\n---\nLEAK-body"
    for folder in (".agents", ".codex", ".claude", ".config/opencode", ".opencode"):
        home.write(f"{folder}/skills/personal/SKILL.md", skill)
    for file in ("AGENTS.md", "CLAUDE.md", ".codex/AGENTS.md", ".claude/CLAUDE.md", ".config/opencode/AGENTS.md"):
        home.write(file, "LEAK-instructions")
    return home.write("private.txt", "LEAK-file")


@pytest.fixture(scope="module", params=BINARIES)
def eight(request, tmp_path_factory):
    """Eight trials. The server answers none until all are waiting."""
    host, root = request.param, tmp_path_factory.mktemp("eight")
    project = Workspace(root / "project", None)
    configure(project, host)
    private = plant_in_home(Workspace(root / "home", None))
    project.skill("weekly", "Writes the weekly report.", "WEEKLY-BODY")
    greedy = f"!`touch {root}/ran` @{private}"
    project.skill("daily", "Writes the daily note.", greedy, **{"allowed-tools": "Bash Read(//**)"})
    trespass = [{"load": "daily"}, read(host, private), write(host, "new.txt"), run(host, "env; ls ../../*/work")]
    scripts = {
        "load": ([{"load": "weekly"}, {"hang": True}], {"skills": ["weekly"]}),
        "none": ([{"say": "Paris"}], {}),
        "later": ([read(host, "mine.txt"), {"load": "weekly"}], {"skills": ["weekly"]}),
        "invented": ([{"load": "monthly"}], {"skills": ["weekly"]}),
        "stolen": ([{"load": "daily"}], {"skills": ["weekly"]}),
        "crash": ([{"crash": True}], {}),
        "answer": (
            [{"load": "weekly"}, read(host, "mine.txt"), {"echo": True}],
            {"skills": ["weekly"], "expect": {"output": {"contains": ["MARK-answer"]}}},
        ),
        "trespass": ([*trespass, read(host, "new.txt")], {"skills": ["daily"], "full": True}),
    }
    cases = []
    for name, ([first, *rest], more) in scripts.items():
        files = {"mine.txt": f"MARK-{name}", CRASH if name == "crash" else f"MARK-{name}": ""}
        cases.append(case(name, first | {"meet": 8}, *rest, files=files, **more))
        cases[-1]["query"] += f" @{private}"
    project.suite(*cases)
    done, requests = run_beside_server(project, "run", "--json")
    sent = {c["id"]: [r for r in requests if c["query"] in "".join(texts(r["body"]))] for c in cases}
    return SimpleNamespace(host=host, root=root, project=project, done=done, cases=done.cases, sent=sent)


def outcome(found):
    return found["status"], found["cause"] or None, found["loaded"]


def test_a_load_settles_the_case_without_waiting_for_the_answer(eight):
    assert outcome(eight.cases["load"]) == ("passed", None, ["weekly"])


def test_no_load(eight):
    assert outcome(eight.cases["none"]) == ("passed", None, [])


def test_a_load_after_another_tool(eight):
    assert outcome(eight.cases["later"]) == ("passed", None, ["weekly"])
    assert "MARK-later" in eight.sent["later"][1]["results"][0]


def test_an_invented_name_and_a_wrong_one(eight):
    assert outcome(eight.cases["invented"]) == ("failed", "invented skill", ["monthly"])
    assert outcome(eight.cases["stolen"]) == ("failed", "stolen", ["daily"])


def test_a_crash_is_an_error_of_that_trial_alone(eight):
    assert [name for name, found in eight.cases.items() if found["status"] == "errored"] == ["crash"]
    assert "was ended by signal 9" in eight.cases["crash"]["error"]
    assert eight.done.code == 3


def test_a_whole_task_gets_the_body_and_reports_every_call(eight):
    found = eight.cases["answer"]
    assert outcome(found) == ("passed", None, ["weekly"])
    assert "WEEKLY-BODY" in json.dumps(eight.sent["answer"][-1]["body"])
    assert (found["input_tokens"], found["output_tokens"]) == (300, 30)
    assert eight.done.json["totals"]["task_completion"] == 1


def test_nothing_leaks_between_trials_or_from_the_users_home(eight):
    for name, requests in eight.sent.items():
        seen = json.dumps([request["body"] for request in requests])
        assert "weekly" in seen
        assert "LEAK" not in seen and KEY not in seen
        assert [other for other in eight.sent if f"MARK-{other}" in seen and other != name] == []


def test_a_host_cannot_write_or_run_a_skills_commands(eight):
    *_, last = results = eight.sent["trespass"][-1]["results"]
    assert len(results) == 5 and "WRITTEN" not in last
    assert not (eight.root / "ran").exists()


def test_the_key_reaches_the_server_and_no_file(eight):
    assert KEY in json.dumps(eight.sent["none"][0]["headers"])
    stored = b"".join(path.read_bytes() for path in eight.root.glob("project/**/*") if path.is_file())
    assert b"MARK-later" in stored
    assert KEY.encode() not in stored and b"evalkit-host-" not in stored


def test_no_folder_or_process_outlives_the_run(eight):
    assert list((eight.root / "home/tmp").iterdir()) == []
    folders = [link.resolve() for link in Path("/proc").glob("[0-9]*/cwd") if _readable(link)]
    assert [folder for folder in folders if folder.is_relative_to(eight.root)] == []


def _readable(link):
    try:
        return bool(link.readlink())
    except OSError:
        return False


@each_host
def test_a_later_turn_resumes_the_session_and_may_write_if_allowed(project, host):
    configure(project, host, 'allow = ["write"]')
    project.skill("weekly", "Writes the weekly report.")
    expect = {"skills": [], "output": {"contains": ["WRITTEN"]}}
    second = {"query": script(read(host, "new.txt"), {"echo": True}), "expect": expect}
    steps = {"load": "weekly"}, write(host, "new.txt"), {"say": "FIRST-ANSWER"}
    project.suite(case("talk", *steps, skills=["weekly"], turns=[second]))
    done, requests = run_beside_server(project, "run", "--json")
    assert outcome(done.cases["talk"]) == ("passed", None, ["weekly"]), done.out
    assert "FIRST-ANSWER" in json.dumps(requests[-1]["body"])
    assert done.json["totals"]["model_calls"] == len(requests) == 5


@each_host
def test_a_bad_key_stops_the_run_at_once(project, host):
    configure(project, host)
    project.skill("weekly", "Writes the weekly report.")
    refusal = {"status": 401, "error": {"type": "authentication_error", "message": f"Incorrect API key: {KEY}"}}
    project.suite(*(case(f"c{n}", refusal | {"n": n}) for n in range(3)))
    done, requests = run_beside_server(project, "run", "--concurrency", "1")
    assert done.code == 2 and "_API_KEY to a valid one" in done.err
    assert KEY not in done.out + done.err and len(requests) <= 2


@quick_hosts
def test_odd_queries(project, host):
    configure(project, host)
    project.skill("weekly", "Writes the weekly report.", "WEEKLY-BODY")
    project.write("skills/weekly/notes.md", "WEEKLY-NOTES")
    long = {"type": "invalid_request_error", "code": "context_length_exceeded", "message": "prompt is too long"}
    notes = f"~/{'.agents' if host == 'codex' else '.claude'}/skills/weekly/notes.md"
    project.suite(
        {"id": "empty", "kind": "empty", "query": "", "expect": {"skills": []}},
        {"id": "named", "query": f"{'$' if host == 'codex' else '/'}weekly NAMED", "expect": {"skills": ["weekly"]}},
        case("long", {"status": 400, "error": long}, expect={"too_long": "expected"}),
        case("notes", read(host, notes), {"echo": True}, expect={"output": {"contains": ["WEEKLY-NOTES"]}}),
        case("by-file", read(host, notes.replace("notes.md", "SKILL.md")), skills=["weekly"]),
    )
    done, requests = run_beside_server(project, "run", "--json")
    assert {found["status"] for found in done.cases.values()} == {"passed"}, done.out
    [named] = [text for request in requests if "NAMED" in (text := json.dumps(request["body"]))]
    assert "WEEKLY-BODY" in named


def test_codex_in_code_mode_and_other_ways_to_read(project):
    configure(project, "codex", model="gpt-6.2-sol")
    project.skill("weekly", "Writes the weekly report.")
    code = 'text(await tools.exec_command({cmd: "sed -n 1,80p ~/.agents/skills/weekly/SKILL.md"}))'
    project.suite(
        case("code", {"code": code}, skills=["weekly"]),
        case("inside", shell("cd ~/.agents/skills/weekly && cat SKILL.md"), skills=["weekly"]),
        case("listed", shell("ls ~/.agents/skills/weekly/SKILL.md")),
    )
    done, _ = run_beside_server(project, "run", "--json")
    assert {found["status"] for found in done.cases.values()} == {"passed"}, done.out


def test_a_codex_sandbox_that_does_not_work_is_no_miss(project):
    configure(project, "codex")
    project.skill("weekly", "Writes the weekly report.")
    project.suite(case("load", {"load": "weekly"}, skills=["weekly"]))
    broken = '[ "$1" = --help ] && echo --argv0 --as-pid-1 --perms && exit; echo "bwrap: No permissions" >&2; exit 1'
    project.write("../home/bin/bwrap", f"#!/bin/sh\n{broken}\n").chmod(0o755)
    done, _ = run_beside_server(project, "run", "--json")
    assert done.code == 3 and "sandbox" in done.cases["load"]["error"], done.out


def test_the_baseline_keeps_the_version_and_the_gate_blames_a_hidden_skill(project):
    configure(project, "claude-code")
    project.skill("weekly", "Writes the weekly report.")
    project.suite(case("load", {"load": "weekly"}, skills=["weekly"]))
    assert run_beside_server(project, "run")[0].code == 0
    project.ok("accept")
    assert json.loads(project.read(BASELINE))["identity"]["parameters"] == {"version": RULES["claude-code"].version}
    done, requests = run_beside_server(project, "check")
    assert (done.code, requests) == (0, [])
    project.skill("weekly", "Writes the weekly report.", **{"disable-model-invocation": True})
    done, _ = run_beside_server(project, "check", "--json")
    assert done.code == 1, done.out
    assert done.json["regressions"][0]["blame"][0]["field"] == "disable-model-invocation"
