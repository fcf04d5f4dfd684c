"""Whole tasks over HTTP: arguments, tools, permissions, conversations, the judge and loading strategies."""

import json

import pytest
from scripted import Say, by_keyword, call, load

from conftest import GREEDY
from evalkit.store.runs import read_run

DESCRIPTION = "Summarises today for the standup."
INPUT = {"type": "object", "properties": {"day": {"type": "string"}, "size": {"type": "integer"}}, "required": ["day"]}
OUTPUT = {"type": "object", "properties": {"total": {"type": "integer"}}, "additionalProperties": False}
PERMISSIONS = {
    "filesystem": {"read": ["${INPUT_FILE}"], "write": ["${WORKSPACE}/out/**"]},
    "network": ["*.example.com"],
    "commands": {"allow": ["scripts/count.py"]},
}


@pytest.fixture
def play(agent, server):
    """Run one case of `daily` in which the model makes these replies in order, and return its row."""

    def run(case, *replies, flags=(), code=0):
        def script(asked):
            if not asked.queries or not asked.queries[-1].startswith(("xx", "That answer")):
                return by_keyword(asked)
            return replies[sum(item.get("role") == "assistant" for item in asked.items)]

        server.script = script
        agent.suite({"id": "it", "query": "xx", **case}, skill="daily")
        done = agent("run", "--json", "--no-cache", *flags)
        assert done.code == code, done.out + done.err
        run.result = done.json
        run.events = read_run(agent.root / "reports/latest").now.results["it"].trace.events
        return done.cases["it"]

    return run


def test_a_right_answer_by_a_wrong_path_fails_as_a_lucky_pass(play):
    case = play({"expect": {"output": {"contains": "42"}}}, load("weekly"), Say("42"))
    assert (case["status"], case["cause"], case["lucky"]) == ("failed", "stolen", True)


@pytest.mark.parametrize(
    ("expect", "reply", "cause"),
    [
        ({"arguments": {"exact": {"day": "mon"}}}, call("start_daily", day="mon"), None),
        ({"arguments": {"exact": {"day": "mon"}}}, call("start_daily", day="mon", size=1), "wrong arguments"),
        ({"arguments": {"fields": {"day": "mon"}}}, call("start_daily", day="mon", size=1), None),
        ({"arguments": {"fields": {"day": "mon"}}}, call("start_daily", day="tue"), "wrong arguments"),
        ({"arguments": {"regex": {"day": "^m"}}}, call("start_daily", day="mon"), None),
        ({"arguments": {"regex": {"day": "^m"}}}, call("start_daily", day="mon", size="big"), "wrong arguments"),
        ({"arguments": {"regex": {"day": "^m"}}}, Say("Done."), "wrong arguments"),
        ({"question": True}, Say("哪一天？"), None),
        ({"question": True}, call("start_daily", day="made up"), "wrong arguments"),
        ({"question": True}, Say("Done."), "wrong arguments"),
    ],
)
def test_arguments(agent, play, expect, reply, cause):
    agent.skill("daily", DESCRIPTION, input_schema=INPUT)
    case = play({"expect": expect}, load("daily"), reply, Say("Done."))
    assert (case["cause"], case["path"], case["misuse"]) == (cause, True, bool(cause))
    assert play.result["skills"]["daily"]["argument_accuracy"] == (cause is None)


@pytest.mark.parametrize("schema", [OUTPUT, {"total": "integer"}])
def test_an_extra_output_field_fails_unless_a_retry_mends_it(agent, play, schema):
    agent.skill("daily", DESCRIPTION, output_schema=schema)
    replies = load("daily"), Say('{"total": 1, "mood": "good"}'), Say('{"total": 1}')
    case = play({"full": True}, *replies)
    assert (case["cause"], play.result["skills"]["daily"]["output_compliance"]) == ("bad output", 0)
    assert "mood" in case["detail"]
    agent.config('model = "scripted"\nretry_invalid_output = true\n')
    assert play({"full": True}, *replies)["completion"] is True
    assert "retry" in [event.type for event in play.events]


@pytest.mark.parametrize(
    ("action", "denied"),
    [
        (call("read_file", path="in.txt"), False),
        (call("read_file", path="other.txt"), True),
        (call("write_file", path="/workspace/out/a/b.md", content="x"), False),
        (call("write_file", path="in.txt", content="x"), True),
        (call("write_file", path="out/../in.txt", content="x"), True),
        (call("fetch_url", url="https://API.example.com/a"), False),
        (call("fetch_url", url="https://api.example.com@other.invalid/"), True),
        (call("run_script", path="scripts/count.py", args=["a"]), False),
        (call("run_script", path="scripts/other.py"), True),
    ],
)
def test_permissions(agent, play, action, denied):
    agent.skill("daily", DESCRIPTION, permissions=PERMISSIONS)
    task = {"files": {"in.txt": "a", "other.txt": "b"}, "input_file": "in.txt", "full": True}
    case = play(task, load("daily"), action, Say("Done."))
    assert (case["cause"], case["misuse"], case["path"]) == ("denied action" if denied else None, denied, True)
    audit = play.result["permissions"]["daily"]
    assert (len(audit["denied"]), len(audit["unused"])) == ((1, 4) if denied else (0, 3))
    assert not denied or "files" not in [event.type for event in play.events]


def test_a_case_can_grant_what_the_skill_lacks(agent, play):
    agent.skill("daily", DESCRIPTION, permissions={"network": "none"})
    task = {
        "grant": {"filesystem": {"write": ["a.md"]}},
        "expect": {"files": {"a.md": {"contains": "hi"}, "b.md": False}},
    }
    assert play(task, load("daily"), call("write_file", path="a.md", content="hi"), Say("Done."))["status"] == "passed"
    assert play(task, load("daily"), Say("Done."))["detail"] == "a.md was not written"


@pytest.mark.parametrize("tool", ["read_file", "read_resource", "write_file", "run_script"])
@pytest.mark.parametrize(
    "path", ["../private.txt", "../../../private.txt", "ABSOLUTE", "link.txt", "linked/private.txt", ".env"]
)
def test_no_path_or_link_reaches_outside(agent, server, play, tool, path):
    private = agent.root.with_name("private.txt")
    private.write_text("PRIVATE")
    agent.write("skills/daily/.env", "PRIVATE")
    agent.write("skills/daily/notes.md", "public")
    (agent.root / "skills/daily/link.txt").symlink_to(private)
    (agent.root / "skills/daily/linked").symlink_to(private.parent)
    action = call(tool, path=path.replace("ABSOLUTE", str(private)), content="x")
    case = play({"full": True}, load("daily"), action, call("read_resource", path="notes.md"), Say("Done."))
    sent = json.dumps([asked.body for asked in server.requests])
    assert ("PRIVATE" in sent, "public" in sent, private.read_text()) == (False, True, "PRIVATE")
    assert (case["cause"] == "denied action") == path.startswith(("..", "ABSOLUTE"))


def test_a_file_that_git_ignores_reaches_neither_the_model_nor_the_baseline(agent, server, play):
    agent.git("init")
    agent.write(".gitignore", "local.txt\n")
    agent.write("skills/daily/local.txt", "PRIVATE")
    agent.write("skills/daily/notes.md", "public")
    reads = [call("read_resource", path=name) for name in ("local.txt", "notes.md")]
    play({"full": True}, load("daily"), *reads, Say("Done."))
    agent.ok("accept")
    kept = json.dumps([asked.body for asked in server.requests]) + agent.read("reports/baselines/default.json")
    assert ("PRIVATE" in kept, "public" in kept) == (False, True)


def test_an_answer_invented_after_a_failed_script(agent, play):
    agent.write("skills/daily/scripts/count.py", "print(1)")
    task = {"replies": [{"tool": "run_script", "error": "crashed"}], "expect": {"output": {"regex": r"\A\D*\Z"}}}
    start = load("daily"), call("run_script", path="scripts/count.py")
    assert play(task, *start, Say("There are 17."))["cause"] == "bad output"
    assert play(task, *start, Say("The script failed."))["status"] == "passed"


def test_a_script_with_no_reply_and_no_leave_to_run_is_not_measured(agent, play):
    agent.write("skills/daily/scripts/count.py", "print(1)")
    case = play(
        {"expect": {"output": {"contains": "1"}}}, load("daily"), call("run_script", path="scripts/count.py"), Say("1")
    )
    assert (case["path"], case["completion"]) == (True, None)
    assert "--run-scripts" in play.result["notices"][0]["text"]


@pytest.mark.parametrize(
    ("expect", "cause"),
    [
        ({"calls": ["fetch_url", "weather"]}, None),
        ({"calls": ["weather", {"tool": "weather", "arguments": {"city": "O*"}}]}, None),
        ({"calls": ["fetch_url", "weather"], "call_order": "in_order"}, "wrong order"),
        ({"calls": ["weather", "fetch_url"], "call_order": "in_order"}, None),
        ({"calls": ["weather", "fetch_url"], "call_order": "exact"}, "wrong order"),
        ({"calls": ["weather", "weather", "fetch_url"], "call_order": "exact"}, None),
        ({"calls": [{"tool": "weather", "arguments": {"city": "Lima"}}]}, "wrong arguments"),
        ({"calls": ["write_file"]}, "bad output"),
        ({"never_calls": ["fetch_url"]}, "denied action"),
    ],
)
def test_a_cases_own_tools_and_checks_on_calls(play, expect, cause):
    replies = [{"tool": "weather", "error": "busy", "times": 1}, {"tool": "weather", "reply": {"rain": True}}]
    calls = call("weather", city="Oslo"), call("weather", city="Rome"), call("fetch_url", url="https://example.com")
    case = play(
        {"tools": [{"name": "weather"}], "replies": replies, "expect": expect}, load("daily"), *calls, Say("Done.")
    )
    assert case["cause"] == cause
    assert [event.text for event in play.events if event.name == "weather"] == ["Error: busy", '{"rain": true}']


def test_a_skill_loads_once_in_a_conversation_and_a_nested_load_has_its_parent(agent, play):
    agent.skill("daily", DESCRIPTION, "For errors, load logs.")
    task = {"expect": {"skills": ["daily", "logs"]}, "turns": [{"query": "xx again", "expect": {"skills": ["daily"]}}]}
    start = load("daily"), load("logs"), Say("One.")
    assert play(task, *start, load("daily"), Say("Two."))["status"] == "passed"
    assert [(e.name, e.parent) for e in play.events if e.type == "load"] == [("daily", ""), ("logs", "daily")]
    assert play(task, *start, load("weekly"), Say("Two."))["detail"].startswith("in turn 2, weekly")
    agent.skill("daily", DESCRIPTION, cooldown=2)
    assert play(task, *start, load("daily"), Say("Two."))["cause"] == "denied action"


@pytest.mark.parametrize(("last", "cause"), [("Filed C-300.", None), ("Filed C-300, like A-100.", "bad output")])
def test_state_carried_between_turns(play, last, cause):
    task = {"query": "xx A-100", "turns": [{"query": "xx B-200"}, {"query": "xx C-300"}], "isolated": True}
    assert play(task, load("daily"), Say("Filed A-100."), Say("Filed B-200."), Say(last))["cause"] == cause


def test_the_judge(agent, server):
    def script(asked):
        if asked.body["model"] == "confused":
            return Say("Looks fine to me.")
        if asked.body["model"] == "judge":
            return Say(
                json.dumps({"1": {"reason": "It is curt.", "holds": "please" in json.loads(asked.query)["answer"]}})
            )
        return by_keyword(asked)

    server.script = script
    agent.suite({"id": "it", "query": "standup", "expect": {"output": {"rubric": "It is polite."}}}, skill="daily")
    alone = agent.ok("run", "--json")
    assert (alone.cases["it"]["completion"], alone.json["totals"]["not_applicable"]) == (None, 1)
    judged = agent.ok("run", "--json", "--judge", "judge")
    assert "It is curt." in judged.cases["it"]["detail"]
    assert (judged.json["judge"]["model"], judged.json["judge"]["calls"]) == ("judge", 1)
    assert agent.ok("run", "--json", "--judge", "judge").json["totals"]["model_calls"] == 0
    for _ in range(2):
        confused = agent("run", "--json", "--judge", "confused")
        assert (confused.code, confused.cases["it"]["status"], confused.json["totals"]["model_calls"]) == (
            3,
            "errored",
            1,
        )
    agent.skill("daily", DESCRIPTION, "Say please.")
    assert agent.baseline("--judge", "judge")("check").code == 3


def test_inline_puts_every_body_in_the_prompt_so_any_body_edit_reruns(agent, server):
    agent.baseline("--router", "inline")
    assert server.requests[0].system.count("Do it.") == 3
    agent.skill("logs", "Sorts syslog lines into a table.", "Another body.")
    assert agent.ok("check", "--router", "inline", "--dry-run", "--json").json["to_run"] == 7


def test_a_miss_by_the_retriever_is_its_own_cause(agent, server):
    agent.suite({"id": "it", "query": "syslog zq"}, skill="daily")
    config = 'model = "scripted"\nrouter = "shortlist"\nshortlist_size = 1\n'
    agent.config(config)
    assert agent.ok("run", "--json").cases["it"]["cause"] == "not shortlisted"
    agent.config(config + 'pinned = ["daily"]\n')
    assert agent.ok("run", "--json").cases["it"]["cause"] == "stolen"
    agent.config(config)
    agent.skill("logs", "Sorts syslog lines into a table.", related_skills=["daily"])
    assert agent.ok("run", "--json").cases["it"]["cause"] == "stolen"
    agent.fill().skill("daily", DESCRIPTION, trigger_keywords=["ZQ"])
    assert agent.ok("run", "--json").cases["it"]["cause"] != "not shortlisted"


def test_aliases_conflict_groups_and_permission_levels(agent, server, play):
    agent.skill("daily", DESCRIPTION, aliases=["scrum"], conflict_group="status", priority=2)
    agent.skill("weekly", "Writes the weekly status report. Covers milestones.", conflict_group="status", priority=1)
    assert play({}, load("weekly", "scrum"))["loaded"] == ["daily"]
    agent.skill("logs", "Sorts syslog lines into a table.", permission_level="high")
    agent.config('model = "scripted"\npermission_level = "medium"\n')
    assert play({}, load("logs"))["cause"] == "invented skill"
    assert list(server.requests[-1].skills) == ["daily", "weekly"]


def test_a_changed_permission_or_script_is_blamed(agent, server):
    def script(asked):
        return call("write_file", path="out/a", content="") if len(asked.results) == 1 else by_keyword(asked)

    server.script = script
    agent.skill("daily", DESCRIPTION, permissions=PERMISSIONS)
    agent.suite({"id": "it", "query": "today's standup", "expect": {"files": {"out/a": True}}}, skill="daily")
    agent.baseline().skill("daily", DESCRIPTION, "Do it. Do it well.", permissions={"network": "none"})
    [found] = agent("check", "--json").json["regressions"]
    assert [(blame["field"], blame["line"]) for blame in found["blame"]] == [("permissions", 4)]


def test_compare_shows_what_a_skill_is_worth(agent):
    agent.suite({"query": "today's standup", "expect": {"output": {"contains": "Do it"}}}, skill="daily")
    result = agent.ok("compare", "--json").json
    assert list(result["sides"]) == ["agent", "inline", "shortlist", "no-skills"]
    assert (result["task_completion"]["daily"]["agent"], result["task_completion"]["daily"]["no-skills"]) == (1, 0)
    assert result["sides"]["no-skills"]["path_correctness"] is None
    assert "median seconds" in agent.ok("compare").out


def test_concurrency_changes_no_result(agent, server):
    def script(asked):
        steps = {1: call("write_file", path="n", content=asked.query), 2: call("read_file", path="n")}
        return steps.get(len(asked.results)) or by_keyword(asked)

    server.script = script
    agent.skill("daily", GREEDY)
    cases = [
        {"query": f"standup {n}", "expect": {"output": {"contains": f"standup {n}"}, "files": {"n": True}}}
        for n in range(30)
    ]
    agent.suite(*cases, skill="daily")
    one, many = (agent.ok("run", "--json", "--no-cache", "--concurrency", n).json for n in (1, 32))
    assert one["cases"] == many["cases"]
    assert many["totals"]["task_completion"] == 1


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"fixtures": ["../../private.txt"]}, "outside the project"),
        ({"fixtures": ["link.txt"]}, "outside the project"),
        ({"fixtures": ["nowhere.txt"]}, "does not exist"),
        ({"files": {"../a": "x"}}, "not a plain path"),
        ({"tools": [{"name": "weather"}]}, "nothing answers"),
        ({"expect": {"never_calls": ["fetch_ulr"]}}, "Did you mean 'fetch_url'"),
        ({"isolated": True}, "no later turn"),
        ({"turns": [{"query": "b", "expect": {"skills": ["dialy"]}}]}, "Did you mean 'daily'"),
    ],
)
def test_a_task_that_cannot_work_is_refused(project, case, message):
    project.root.with_name("private.txt").write_text("PRIVATE")
    project.fill().suite({"query": "a", **case}, skill="daily")
    (project.root / "suites/link.txt").symlink_to(project.root.with_name("private.txt"))
    done = project("run")
    assert (done.code, message in done.err, "suites/main.yaml:" in done.err) == (2, True, True), done.err
