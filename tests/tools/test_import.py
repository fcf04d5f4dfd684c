import gzip
import json
import random

import pytest
import yaml
from logs import claude, codex, codex_message, export, otel, span, spans

DRAFTS = "suites/imported.yaml"
TOKEN = "ghp_" + "r8Kq2Lm9Xv4Tb7Nc1Zs6Wd3Hy5Jf0Pa8Ue2G"
each_format = pytest.mark.parametrize("build", [claude, codex, otel])


def lines(*requests):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for records in requests for record in records)


def week(build):
    return lines(
        build("a", "Recap my week", "weekly"),
        build("a", "thanks", turn=1),
        build("b", "recap  my WEEK!", "weekly"),
        build("c", "Who wrote Emma?"),
        build("d", "Fill in this form", "pdf"),
        build("e", "Make a chart", "logs", failed=True),
        build("f", "写今天的站会总结", "daily"),
    )


def imported(project, text, *flags):
    project.write("log.jsonl", text)
    return project.ok("import", "log.jsonl", "--json", *flags).json


def hits(result):
    return {name: use["hits"] for name, use in result["skills"].items() if use["hits"]}


def labels(result):
    return {draft["case"]["query"]: draft["case"]["expect"]["skills"] for draft in result["drafts"]}


@pytest.fixture
def project(project):
    return project.fill()


@each_format
def test_hits_unused_skills_and_drafts(project, build):
    result = imported(project, week(build))
    assert (result["requests"], hits(result), result["never_used"]) == (7, {"weekly": 2, "daily": 1}, ["logs"])
    assert (result["skills"]["logs"]["failed"], result["other_skills"]["pdf"]["hits"]) == (1, 1)
    assert labels(result) == {"Recap my week": ["weekly"], "Who wrote Emma?": [], "写今天的站会总结": ["daily"]}
    assert len(result["drafts"]) + sum(result["passed_over"].values()) == 7


def test_drafts_gate_nothing_until_reviewed_and_a_second_import_adds_none(project):
    project.baseline().write("log.jsonl", week(claude))
    said = project.ok("import", "log.jsonl").out
    assert "Never used: logs" in said and "Not in this library: pdf (1)" in said and "Wrote 3 drafts" in said
    assert project.ok("check", "--json").json["totals"]["cases"] == 7
    assert project.ok("run", "--drafts", "--json").json["totals"]["cases"] == 10
    assert "No case was drafted" in project.ok("import", "log.jsonl").out
    project.edit(DRAFTS, "  unreviewed: true\n", "")
    assert project.ok("run", "--json").json["totals"]["cases"] == 10


def test_nothing_is_overwritten_and_existing_cases_are_not_drafted(project):
    imported(project, week(claude))
    before = project.read(DRAFTS)
    result = imported(project, lines(claude("x", "Standup notes.", "daily"), claude("y", "Sort it", "logs")))
    assert (labels(result), result["file"].endswith("imported-2.yaml")) == ({"Sort it": ["logs"]}, True)
    assert project.read(DRAFTS) == before


def test_the_limit_keeps_the_most_frequent_and_a_dry_run_writes_nothing(project):
    asked = [("rare", "weekly"), ("usual", "daily"), ("usual", "weekly"), ("usual", "weekly")]
    log = lines(*(claude(str(number), *request) for number, request in enumerate(asked)))
    result = imported(project, log, "--limit", 1, "--dry-run")
    assert labels(result) == {"usual": ["weekly"]} and "disputed" in result["drafts"][0]["case"]["tags"]
    assert not (project.root / DRAFTS).exists()
    assert [len(imported(project, log, "--limit", 1)["drafts"]) for _ in range(2)] == [1, 0]


@each_format
def test_secrets_are_masked_everywhere(project, build):
    asked = [build(str(n), f"Tidy logs with {TOKEN}{n}", "logs") for n in range(2)]
    result = imported(project, lines(*asked, build("z", "hello", TOKEN)))
    assert labels(result) == {"Tidy logs with [secret]": ["logs"]}
    assert TOKEN not in json.dumps(result) + project.read(DRAFTS) + project.ok("import", "log.jsonl").out


def test_queries_and_names_stay_text(project):
    queries = ["no", "1.10", "2026-01-02", "a: b\n- c # d", "\x1b[31mred\x00 \u2028 x", "=SUM(A1)"]
    imported(project, lines(*(claude(query, query, "logs") for query in queries), claude("z", "hi", "\x1b[2J")))
    assert [case["query"] for case in yaml.safe_load(project.read(DRAFTS))["cases"]] == queries
    assert {case["query"] for case in project.ok("run", "--drafts", "--json").json["cases"]} >= set(queries)
    assert "\x1b" not in project.ok("import", "log.jsonl").out


def test_claude_code_commands_subagents_plugins_and_injected_text(project):
    subagent = [line | {"isSidechain": True, "uuid": f"s{line['uuid']}"} for line in claude("a", "Go sort", "logs")]
    asking, *answering = claude("a", "<system-reminder>Be brief.</system-reminder>Recap it", "team:weekly", turn=1)
    result = imported(
        project,
        lines(
            [{"type": "summary", "summary": "x"}, claude("a", "<command-name>/clear</command-name>", turn=9)[0]],
            [asking, *subagent, *answering, *claude("a", "", "daily", turn=2)[1:]],
            claude("b", "<command-message>daily</command-message>\n<command-name>/daily</command-name>"),
            claude("c", "Stop me") + claude("c", "[Request interrupted by user]", turn=1)[:1],
        ),
    )
    assert hits(result) == {"weekly": 1, "logs": 1, "daily": 2} and not result["other_skills"]
    assert result["skills"]["daily"] == {"hits": 2, "chosen": 1, "named": 1, "failed": 0}
    [draft] = (draft["case"] for draft in result["drafts"])
    assert (draft["query"], draft["expect"]) == ("Recap it", {"skills": ["weekly"], "allow": ["daily"]})
    assert "follow-up" not in draft["tags"]


def test_a_skill_that_was_never_on_offer_is_told_apart(project):
    def listing(session, *names):
        attachment = {"type": "skill_listing", "names": names, "isInitial": True}
        return [{"type": "attachment", "sessionId": session, "attachment": attachment}]

    log = lines(listing("a", "daily", "weekly"), claude("a", "Hi"), listing("b", "pdf"), claude("b", "Recap my week"))
    result = imported(project, log)
    assert (result["never_listed"], labels(result)) == (["logs"], {"Hi": []})


@pytest.mark.parametrize(
    ("command", "loads"),
    [
        ("/bin/bash -c 'cat skills/logs/SKILL.md'", True),
        (["bash", "-lc", "cd /p && head -n 80 'my skills/logs/SKILL.md'"], True),
        (["cat", "skills/logs/SKILL.md"], True),
        (r"Get-Content -Raw C:\p\skills\logs\SKILL.md", True),
        ("ls skills/logs/SKILL.md", False),
        ("cat notes.txt > skills/logs/SKILL.md", False),
        ("sed -i s/a/b/ skills/logs/SKILL.md", False),
        ("git add skills/logs/SKILL.md", False),
    ],
)
def test_only_reading_a_skill_is_a_codex_load(project, command, loads):
    call = {"type": "function_call", "name": "shell", "arguments": json.dumps({"command": command})}
    item = {"type": "command_execution", "command": command, "exit_code": 0}
    stream = [{"type": "thread.started", "thread_id": "t"}, {"type": "item.completed", "item": item}]
    result = imported(project, lines(codex("a", "Hi"), [{"type": "response_item", "payload": call}], stream))
    assert hits(result) == ({"logs": 2} if loads else {})


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ({"cmd": "cd skills/logs && cat SKILL.md"}, "logs"),
        ({"cmd": "sed -n 1,99p ./SKILL.md", "workdir": "/p/skills/logs/"}, "logs"),
        ({"cmd": "cat skills/周报/SKILL.md"}, "周报"),
    ],
)
def test_a_codex_read_from_inside_the_folder_or_in_escapes(project, given, name):
    project.skill("周报", "写周报。")
    call = {"type": "function_call", "name": "exec_command", "arguments": json.dumps(given)}
    assert hits(imported(project, lines(codex("a", "Hi"), [{"type": "response_item", "payload": call}]))) == {name: 1}


def test_a_password_given_to_a_command_is_masked(project):
    result = imported(
        project, lines(codex("a", "why does curl -u admin:S3cr3tPassw0rd9 fail in docker -u 1000:1000", "logs"))
    )
    assert list(labels(result)) == ["why does curl -u admin:[secret] fail in docker -u 1000:1000"]


def test_codex_items_named_skills_and_folder_names(project):
    def event(**item):
        return {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}

    project.edit("skills/logs/SKILL.md", "name: logs", "name: logs\naliases: [tidy]")
    (project.root / "skills/logs").rename(project.root / "skills/log-folder")
    read = event(type="CommandExecution", exit_code=0, parsed_cmd=[{"type": "read", "path": "/s/log-folder/SKILL.md"}])
    log = lines(
        [codex_message("# AGENTS.md instructions for /project\nBe kind.")],
        [event(type="UserMessage", content=[{"type": "text", "text": "Sort these"}]), read, read],
        codex("b", "$daily please")[:-1],
        [codex_message("<skill>\n<name>daily</name>\n<path>/s/daily/SKILL.md</path>\nBody\n</skill>")],
    )
    result = imported(project, log)
    assert (hits(result), labels(result)) == ({"logs": 1, "daily": 1}, {"Sort these": ["logs"]})
    assert (result["requests"], result["skills"]["daily"]["named"]) == (2, 1)


def test_a_codex_message_is_logged_twice_and_counts_once(project):
    start, context, _, *rest = codex("a", "[Image #1] Sort these", "logs")
    result = imported(project, lines([start, context, codex_message("Sort these"), *rest]))
    assert (result["requests"], labels(result)) == (1, {"[Image #1] Sort these": ["logs"]})


def test_spans_split_between_files_indented_flat_or_without_a_query(project):
    load, parent = spans("a", "Recap my week", "weekly")
    resource = span("a-0", 1001, {"gen_ai.skill.name": "daily", "gen_ai.skill.resource.name": "a.md"})
    project.write("otel/1.json", json.dumps(export([load, resource, span("b", 1, {"gen_ai.skill.name": "logs"})])))
    project.write("otel/2.json", json.dumps(export([parent]), indent=2))
    asked = {"gen_ai.input.messages": [{"role": "user", "content": "Sort these"}]}
    called = {"gen_ai.tool.name": "load_skill", "gen_ai.tool.call.arguments": '{"skill_name": "logs"}'}
    flat = [
        {"context": {"trace_id": "c"}, "start_time": f"2026-01-01T00:00:0{second}Z", "attributes": attributes}
        for second, attributes in ((2, called), (1, asked))
    ]
    project.write("otel/3.json", "\n".join(json.dumps(each, indent=4) for each in flat))
    project.write("otel/4.json", json.dumps(flat))
    result = project.ok("import", "otel", "--json").json
    assert hits(result) == {"weekly": 1, "logs": 2}
    assert labels(result) == {"Recap my week": ["weekly"], "Sort these": ["logs"]}


@each_format
def test_a_bom_crlf_blank_lines_and_copies_change_nothing(project, build):
    expected = imported(project, week(build), "--dry-run")
    result = imported(project, ("\ufeff" + week(build).replace("\n", "\r\n\r\n")) * 2, "--dry-run")
    assert [result[key] for key in ("logs", "requests", "skills")] == [
        expected[k] for k in ("logs", "requests", "skills")
    ]
    assert labels(result) == labels(expected)


def test_formats_may_share_a_file(project):
    log = lines(claude("a", "One", "logs"), codex("b", "Two", "daily"), otel("c", "Three", "weekly"))
    assert labels(imported(project, log)) == {"One": ["logs"], "Two": ["daily"], "Three": ["weekly"]}


@each_format
def test_a_line_cut_inside_a_character_is_named_and_the_rest_is_read(project, build):
    whole = (week(build) + lines(build("g", "再写一份", "logs"))).encode()
    project.write("log.jsonl", cut := whole[: whole.index("再".encode() if build != otel else b"u518d") + 1])
    done = project.ok("import", "log.jsonl", "--json")
    assert f"log.jsonl:{len(cut.splitlines())}: passed over the last record" in done.err
    assert hits(done.json) == {"weekly": 2, "daily": 1}


def test_a_damaged_line_never_gives_a_wrong_label(project):
    log = lines(claude("a", "Who wrote Emma?"), claude("a", "Recap my week", "weekly", turn=1))
    result = imported(project, log.replace('"Recap my week"', '"Recap'))
    assert (hits(result), labels(result), result["logs"][0]["unreadable"]) == ({"weekly": 1}, {}, 1)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "other.jsonl: is empty"),
        (b'{"level": "info"}\n', "other.jsonl: holds no message or GenAI span"),
        (b"12:00 started\n", "other.jsonl:1: not JSON in UTF-8"),
        (week(claude).encode("utf-16"), "save it as UTF-8"),
        (gzip.compress(week(claude).encode()), "Unpack it"),
        (b"[" * 100_000, "other.jsonl:1: not JSON"),
    ],
    ids=["empty", "unknown", "text", "utf-16", "gzip", "deep"],
)
def test_another_kind_of_file_is_named(project, content, said):
    project.write("other.jsonl", content)
    alone = project("import", "other.jsonl")
    assert (alone.code, said in alone.err, (project.root / DRAFTS).exists()) == (2, True, False)
    project.write("log.jsonl", week(codex))
    beside = project.ok("import", "other.jsonl", "log.jsonl", "--json")
    assert said in beside.err and beside.json["requests"] == 7


def test_bad_arguments(project):
    project.write("log.jsonl", week(claude))
    for arguments, said in {
        ("gone.jsonl",): "gone.jsonl: does not exist",
        ("skills",): "holds no .jsonl",
        ("--limit", "-1"): "--limit must be 0 or more",
        ("--out", "drafts.json"): "ends in .yaml",
    }.items():
        done = project("import", "log.jsonl", *arguments)
        assert done.code == 2 and said in done.err


def test_no_wrong_value_in_any_field_crashes(project):
    chance = random.Random(0)

    def spoiled(value):
        if chance.random() < 0.04:
            return chance.choice([None, 1, -1.5, "", "\ud800", "{", [], [None], {}, {"type": []}, True])
        if isinstance(value, dict):
            return {key: spoiled(each) for key, each in value.items()}
        return [spoiled(each) for each in value] if isinstance(value, list) else value

    records = [r for n in range(400) for build in (claude, codex, otel) for r in build(str(n), f"Sort {n}", "logs")]
    result = imported(project, "\n".join(json.dumps(spoiled(record)) for record in records))
    assert result["logs"][0]["unreadable"] > 100 and result["skills"]["logs"]["hits"] > 300
