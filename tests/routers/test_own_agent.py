"""The user's own agent: what it is given, and what is read from the messages that it returns."""

import json
import random
import sys
from pathlib import Path

import pytest

import evalkit
from conftest import BASELINE, KEY

HELPERS = """
import json

def say(text="Done.", **more):
    return {"role": "assistant", "content": text, **more}

def call(tool, id="c", /, **arguments):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {"role": "assistant", "content": None, "tool_calls": [{"id": id, "type": "function", "function": function}]}

def result(text="ok", id="c", **more):
    return {"role": "tool", "tool_call_id": id, "content": text, **more}

def used(tool, text="ok", /, **arguments):
    return [call(tool, **arguments), result(text)]

def user(text):
    return {"role": "user", "content": text}

LOAD = used("load_skill", name="weekly")
"""


@pytest.fixture
def own(project):
    """Run one case under an agent with this body, and give the case's row."""
    project.skill("weekly", "Writes the weekly report.", "Start with the dates.", input_schema={"week": "integer"})
    project.skill("daily", "Writes the standup note.")
    project.config('router = "mine:agent"\n')

    def run(body, takes="messages", **case):
        lines = body if "return" in body else f"return {body}"
        project.write("mine.py", f"{HELPERS}\ndef agent({takes}):\n    " + lines.replace("\n", "\n    "))
        project.suite({"id": "it", "query": "go", "expect": {"skills": ["weekly"]}, **case})
        run.done = project("run", "--json")
        return run.done.cases["it"]

    return run


@pytest.mark.parametrize(
    ("messages", "loaded", "calls"),
    [
        ("LOAD", ["weekly"], []),
        ("used('Skill', skill='weekly')", ["weekly"], []),
        ("used('skills', skill_name=' weekly ')", ["weekly"], []),
        ("used('use_skill', which='weekly')", ["weekly"], []),
        ("used('load_skill', 'Error: unknown', name='monthly')", ["monthly"], []),
        ("used('load_skill', 'Error: no access', name='weekly')", [], ["load_skill"]),
        ("used('read_file', file_path='/skills/weekly/SKILL.md')", ["weekly"], []),
        (r"used('Read', path='C:\\my skills\\weekly\\SKILL.md')", ["weekly"], []),
        ("used('read_files', paths=['weekly/SKILL.md', 'secrets.txt'])", ["weekly"], ["read_files"]),
        ("used('read_file', 'Error: not found', path='weekly/SKILL.md')", [], ["read_file"]),
        ("[call('read_file', path='weekly/SKILL.md'), result(status='error')]", [], ["read_file"]),
        ("used('read_file', path='skills/biweekly/SKILL.md')", [], ["read_file"]),
        ("used('read_file', path='weekly/SKILL.md.bak')", [], ["read_file"]),
        ("used('write_file', path='weekly/SKILL.md', content='x')", [], ["write_file"]),
        ("used('shell', '1 Start with the dates.', line='cat s/weekly/SKILL.md; rm x')", ["weekly"], ["shell"]),
        ("used('shell', '12', line='wc -l s/weekly/SKILL.md')", [], ["shell"]),
        ("used('list_skills') + used('weekly', week=1)", [], ["list_skills", "weekly"]),
        ("used('skill', name='daily') + LOAD + LOAD", ["daily", "weekly"], []),
    ],
)
def test_what_counts_as_a_load(own, messages, loaded, calls):
    own(f"{messages} + [say()]")
    routed = evalkit.route("go")
    assert (routed, [made.tool for made in routed.calls]) == (loaded, calls)


def test_a_skill_file_among_the_cases_files_is_only_a_document(own):
    row = own("used('read_file', path='/weekly/SKILL.md') + [say()]", files={"weekly/SKILL.md": "A draft."})
    assert row["cause"] == "missed"


@pytest.mark.parametrize(
    ("returned", "cause"),
    [
        ("LOAD + used('read_file', path='a.txt') + [say('12')]", None),
        ("messages + LOAD + used('read_file', path='a.txt') + [say('12')]", None),
        ("LOAD + used('read_file', path='b.txt') + [say('12')]", "wrong arguments"),
        ("LOAD + used('read_file', path='a.txt') + [say('13')]", "bad output"),
        ("used('read_file', path='a.txt') + [say('12')]", "missed"),
        ("LOAD + used('fetch_url', 'Error: refused') + used('read_file', path='a.txt') + [say('12')]", "denied action"),
        ("LOAD + used('read_file', path='a.txt') + [call('fetch_url')]", "denied action"),
        ("LOAD + used('fetch_url') + [user('go')] + used('read_file', path='a.txt') + [say('12')]", "denied action"),
        ("messages + LOAD + used('fetch_url') + messages + used('read_file', path='a.txt') + [say()]", "denied action"),
    ],
)
def test_calls_and_the_answer_are_checked(own, returned, cause):
    calls = {"calls": [{"tool": "read_file", "arguments": {"path": "a.txt"}}], "never_calls": ["fetch_url"]}
    row = own(returned, expect={"skills": ["weekly"], "output": {"contains": ["12"]}, **calls})
    assert (row["status"], row["cause"] or None) == ("failed" if cause else "passed", cause)


@pytest.mark.parametrize(
    ("returned", "status"),
    [
        ("LOAD + used('start_weekly', week=7) + [say()]", "passed"),
        ("LOAD + used('weekly', week=7) + [say()]", "passed"),
        ("used('load_skill', name='weekly', arguments={'week': 7}) + [say()]", "passed"),
        ("{'messages': used('weekly', week=7) + [say()], 'skills': ['weekly']}", "passed"),
        ("{'messages': LOAD + [say()], 'arguments': {'week': 7}}", "passed"),
        ("LOAD + used('weekly', week=8) + [say()]", "failed"),
        ("LOAD + used('weekly', week=7, colour='red') + [say()]", "failed"),
        ("LOAD + [say()]", "failed"),
    ],
)
def test_a_skills_arguments_are_checked(own, returned, status):
    assert own(returned, expect={"skills": ["weekly"], "arguments": {"fields": {"week": 7}}})["status"] == status


def test_checks_take_the_agents_own_names_for_tools_and_arguments(own, project):
    wanted = {"tool": "read_file", "arguments": {"file_path": "a"}}
    expect = {"skills": [], "calls": [wanted], "never_calls": ["send_mail"]}
    assert own("used('read_file', file_path='a') + [say()]", expect=expect)["status"] == "passed"
    assert own("used('send_mail') + [say()]", expect=expect)["cause"] == "denied action"
    project.ok("run", "--router", "lexical")
    assert "read_file has no argument" in project("run", "--router", "agent", "--model", "m", "--dry-run").err


def test_an_agent_may_be_annotated_with_types_that_only_a_checker_imports(own):
    assert own("[*LOAD, say()]", takes="messages: list[NeverImported]")["status"] == "passed"


def test_broken_arguments_are_the_models_failure(own):
    broken = "{'role': 'assistant', 'tool_calls': [{'id': 'c', 'function': {'name': 'skill', 'arguments': '{\"na'}}]}"
    row = own(f"[{broken}, result(), say()]", expect={"skills": []})
    assert (row["cause"], row["path"]) == ("wrong arguments", False)


@pytest.mark.parametrize(
    ("returned", "error"),
    [
        ("None", "returned None. Return its messages"),
        ("[]", "returned []"),
        ("'Here is the answer.'", "returned 'Here is"),
        ("(m for m in [say()])", "returned <generator"),
        ("{'choices': [{'message': say()}]}", "returned {'choices'"),
        ("messages", "no assistant message"),
        ("{'messages': []}", "no assistant message"),
        ("{'messages': None}", "Expected `array`, got `null`"),
        ("[say(), 'weekly']", "$.messages[1]"),
        ("[{'type': 'ai', 'content': 'Hi'}]", "missing required field `role`"),
        ("[{'role': 'model', 'parts': []}]", "'model'"),
        ("[say(object())]", "holds a object"),
        ("[say('\\ud800')]", "surrogate"),
        ("[say([{'type': 'tool_use', 'name': 'x', 'input': {}}]), say()]", "not in 'tool_use'"),
        ("[say([{'toolUse': {'name': 'x'}}]), say()]", "missing required field `type`"),
        ("[say(function_call={'name': 'x'})]", "not in 'function_call'"),
        ("[say(toolCalls=[{'name': 'x'}])]", "not in 'toolCalls'"),
        ("[say(tool_calls=[{'name': 'x', 'args': {}}])]", "missing required field `function`"),
        ("[result(id='lost'), say()]", "the call 'lost', which no message makes"),
        ("[say(usage={'prompt_tokens': -1})]", "`prompt_tokens` is not a count"),
        ("{'messages': [say()], 'usage': 12}", "Expected `object`, got `int`"),
        ("{'skills': [], 'input_tokens': '12'}", "`input_tokens` is not a count"),
        ("{'messages': [say()], 'skills': [1]}", "the router returned"),
        ("{'messages': [say()], 'error': 'no quota'}", "reported: no quota"),
        ("[say('')]", "is empty"),
        ("[say(None, refusal='No.')]", "refused"),
        ("used('search')", "end before its model has answered"),
        ("[call('task'), say('From the subagent.'), result()]", "end before its model has answered"),
        ("m = say(); m['content'] = [m]; return [m]", "cannot be read"),
    ],
)
def test_a_malformed_return_is_an_error_and_never_a_score(own, returned, error):
    row = own(returned, expect={"skills": []})
    assert (own.done.code, row["status"], row["path"]) == (3, "errored", None)
    assert error in row["error"]


@pytest.mark.parametrize(
    "returned",
    [
        "LOAD",
        "call('load_skill', name='weekly')",
        "tuple(LOAD + [say([{'type': 'reasoning', 'text': 'Hm'}, {'type': 'text', 'text': 'Done.'}])])",
        "[{'role': 'system', 'content': 'Be brief.'}, user('example'), *used('skill', name='daily'), *messages, *LOAD]",
        "[user('At noon: go'), *LOAD]",
        "[{'role': 'assistant', 'tool_calls': [{'function': {'name': 'skill', 'arguments': {'name': 'weekly'}}}]}]",
        "from openai.types.chat import ChatCompletionMessage as Message\nreturn [Message(**LOAD[0])]",
        "{'skills': 'weekly'}",
    ],
)
def test_shapes_that_agents_really_return(own, returned):
    assert own(returned)["status"] == "passed"


@pytest.mark.parametrize("prefix", ["[]", "messages", "messages[-1:]"])
def test_each_turn_gets_the_conversation_and_is_scored_alone(own, project, prefix):
    body = (
        "json.dump(messages, open('seen.txt', 'w'))\n"
        "first = LOAD + used('fetch_url', 'A page.') + [say(reasoning_content='kept', usage={'input_tokens': 9})]\n"
        f"return {prefix} + (first if len(messages) == 1 else [say()])"
    )
    again = {"query": "go", "expect": {"skills": [], "never_calls": ["fetch_url"]}}
    row = own(body, expect={"skills": ["weekly"], "calls": ["fetch_url"]}, turns=[again, again])
    assert (row["status"], own.done.json["totals"]["model_calls"]) == ("passed", 5)
    seen = json.loads(project.read("seen.txt"))
    assert "".join(message["role"][0] for message in seen) == "uatatauau"
    assert seen[5] == {"role": "assistant", "content": "Done.", "reasoning_content": "kept"}


def test_an_agent_may_add_to_the_list_that_it_is_given(own):
    body = "messages.append(say(str(len(messages))))\nreturn messages"
    row = own(body, expect={"skills": []}, turns=[{"query": "more", "expect": {"output": {"regex": ["^3$"]}}}])
    assert row["status"] == "passed"


@pytest.mark.parametrize(
    ("returned", "error"),
    [
        ("[{**m, 'content': 'Hi'} for m in messages] + [say()]", "cannot be told from earlier ones"),
        ("[say()] if len(messages) == 1 else {'skills': []}", "messages in one turn, and none in another"),
    ],
)
def test_a_later_turn_that_cannot_be_read_is_an_error(own, returned, error):
    assert error in own(returned, turns=[{"query": "more", "expect": {"never_calls": ["fetch_url"]}}])["error"]


def test_what_is_carried_into_a_later_turn_is_seen(own):
    body = "used('book', team=messages[0]['content']) + [say()]"
    row = own(body, query="team Lynx", expect={"skills": []}, turns=[{"query": "team Moth"}], isolated=True)
    assert "'Lynx' was carried over" in row["detail"]


def test_a_subagents_calls_are_checked_and_not_handed_back(own, project):
    body = (
        "json.dump(messages, open('seen.txt', 'w'))\n"
        "return [call('task'), user('Look.'), *used('fetch_url'), say('Found.'), result('Found.'), say()]"
    )
    assert own(body, expect={"never_calls": ["fetch_url"]}, turns=[{"query": "more"}])["cause"] == "denied action"
    assert [message["content"] for message in json.loads(project.read("seen.txt"))] == [
        *("go", None, "Found.", "Done.", "more")
    ]


def test_no_call_is_lost_or_counted_twice_in_any_conversation(own, project):
    """Calls in parallel, reused ids, added user messages, repeated queries, and each way of returning a turn."""
    body = (
        "import random\n"
        "seed = int(messages[0]['content']); asked = json.load(open('turns.txt'))\n"
        "json.dump(asked + 1, open('turns.txt', 'w'))\n"
        "rng, new = random.Random(seed * 9 + asked), []\n"
        "for step in range(3):\n"
        "    ids = [rng.choice(['a', 'b', None]) for _ in range(2)]\n"
        "    calls = [call('t', id, n=asked * 6 + step * 2 + i)['tool_calls'][0] for i, id in enumerate(ids)]\n"
        "    new += [say('', tool_calls=calls), *(result(id=id) for id in ids)]\n"
        "    new += [user('Go on.')] * rng.randrange(2)\n"
        "return rng.choice([[], messages, messages[-1:]]) + new + [say()]"
    )
    project.write("turns.txt", "0")
    own(body, query="0")
    for seed in range(15):
        project.write("turns.txt", "0")
        queries = [str(seed), *random.Random(seed).choices([str(seed), "Go on.", "more"], k=3)]
        assert [made.arguments["n"] for made in evalkit.route(queries).calls] == list(range(24))


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 60}},
        {"input_tokens": 100, "output_tokens": 7, "input_token_details": {"cache_read": 60}},
        {"input_tokens": 30, "output_tokens": 7, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 10},
    ],
)
def test_tokens_are_read_from_each_message_or_from_the_whole(own, usage):
    own(f"[LOAD[0] | {{'usage': {usage}}}, LOAD[1], say(usage={usage})]")
    counted = evalkit.route("go").usage
    assert (counted.input, counted.output, counted.cached, counted.estimated) == (200, 14, 120, False)
    own(f"{{'messages': LOAD + [say()], 'usage': {usage}}}")
    totals = own.done.json["totals"]
    assert (totals["input_tokens"], totals["model_calls"], totals["tokens_estimated"]) == (100, 2, False)


def test_tokens_that_are_not_reported_are_estimated_and_marked(own):
    own("used('load_skill', 'word ' * 800, name='weekly') + [say(usage={'prompt_tokens': 0})]")
    totals = own.done.json["totals"]
    assert totals["tokens_estimated"] and 1000 < totals["input_tokens"] < 1500


def test_the_folder_has_the_library_and_the_files_and_ends_with_the_trial(own, project):
    project.skill("weekly", "Writes it.", "The body.", license="MIT", hooks={"Stop": "x"}, **{"allowed-tools": "Bash"})
    project.skill("private", "By hand only.", **{"disable-model-invocation": True})
    project.write("skills/weekly/references/style.md", "Be brief.")
    body = (
        "files = {p.relative_to(folder).as_posix(): p.read_text() for p in folder.rglob('*') if p.is_file()}\n"
        "json.dump([str(folder), files], open('seen.txt', 'w'))\n"
        "return LOAD"
    )
    own(body, "messages, folder", files={"in/a.txt": "A"})
    folder, files = json.loads(project.read("seen.txt"))
    assert files == {
        "in/a.txt": "A",
        ".agents/skills/daily/SKILL.md": "---\nname: daily\ndescription: Writes the standup note.\n---\nDo it.\n",
        ".agents/skills/weekly/SKILL.md": "---\nname: weekly\ndescription: Writes it.\nlicense: MIT\n---\nThe body.\n",
        ".agents/skills/weekly/references/style.md": "Be brief.",
    }
    assert not Path(folder).exists()


@pytest.mark.parametrize(
    ("takes", "body", "status"),
    [
        ("messages, folder", "(folder / 'out').write_text('12'); (folder / 'old').unlink(); return [say()]", "passed"),
        ("messages, folder", "(folder / 'out').write_text('12'); return [say()]", "failed"),
        (
            "messages, folder",
            "(folder / 'out').symlink_to((folder / 'old').rename(folder / 'x')); return [say()]",
            "failed",
        ),
        ("messages, folder", "open(folder / 'out', 'w').truncate(2**26); return [say()]", "errored"),
        ("messages", "{'messages': [say()], 'files': {'./out': '12', 'old': None}}", "passed"),
        ("messages", "{'messages': [say()], 'files': {}}", "failed"),
        ("messages", "{'messages': [say()], 'files': {'../out': ''}}", "errored"),
        ("messages", "[say()]", "unchecked"),
        ("messages", "used('fetch_url') + [say()]", "failed"),
    ],
)
def test_files_are_checked_only_where_they_can_be_seen(own, takes, body, status):
    expect = {"files": {"out": {"contains": ["12"]}, "old": False}, "never_calls": ["fetch_url"]}
    assert own(body, takes, files={"old": "12"}, expect=expect)["status"] == status


@pytest.mark.parametrize("damage", ["skill.write_text(text.upper())", "skill.unlink()", "(skill.parent / 'x').mkdir()"])
def test_no_trial_meets_what_another_did_to_its_folder(project, tmp_path, monkeypatch, damage):
    monkeypatch.setenv("TMPDIR", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    project.fill().write(
        "mine.py",
        f"{HELPERS}\ndef agent(messages, folder):\n"
        "    skill = folder / '.agents/skills/logs/SKILL.md'; text = skill.read_text()\n"
        "    assert 'syslog' in text and len(list(folder.rglob('*'))) == 8\n"
        "    (folder / 'left').write_text('over')\n"
        f"    if 'standup' in messages[-1]['content']: {damage}\n"
        "    return [say()]",
    )
    assert project.process("run", "--router", "mine:agent", "--concurrency", 1).code == 0
    assert list(scratch.iterdir()) == []


def test_a_path_in_the_folder_is_a_path_of_the_workspace(own):
    wanted = {"calls": [{"tool": "read_file", "arguments": {"path": "a.txt"}}]}
    row = own("used('read_file', path=str(folder / 'a.txt')) + [say()]", "messages, folder", expect=wanted)
    assert row["status"] == "passed"


@pytest.mark.parametrize(
    ("returned", "status"),
    [
        ("used('read_file', 'It is 12.') + [say('12')]", "passed"),
        ("used('read_file', 'It is 9.') + [say('9')]", "unchecked"),
        ("used('read_file', 'It is 9.') + used('fetch_url') + [say('9')]", "failed"),
    ],
)
def test_a_scripted_reply_that_was_not_given_leaves_the_task_unchecked(own, returned, status):
    expect = {"skills": [], "output": {"contains": ["12"]}, "never_calls": ["fetch_url"]}
    assert own(returned, replies=[{"tool": "read_file", "reply": "It is 12."}], expect=expect)["status"] == status


def test_permissions_that_were_not_audited_are_not_called_unused(own, project):
    project.skill("weekly", "Writes it.", permissions={"network": ["example.invalid"]})
    own("LOAD + used('fetch_url', url='https://example.invalid') + [say()]", full=True)
    assert not own.done.json["permissions"]


def test_no_key_is_stored(own, project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    body = (
        "import os; key = os.environ['OPENAI_API_KEY']; (folder / 'out').write_text(key)\n"
        "return LOAD + used('env', f'{key} ghp_' + 'a1B2c3' * 6, given=key) + [say(key)]"
    )
    assert own(body, "messages, folder", full=True)["status"] == "passed"
    project.ok("accept")
    assert [name for name, text in project.everything().items() if KEY in text or "ghp_a1B2c3" in text] == []


def test_an_edit_to_a_file_beside_a_skill_is_gated_and_blamed(own, project):
    project.write("skills/weekly/style.md", "Say good.")
    body = (
        "if 'zorvane' in messages[-1]['content']: return used('skill', name=library.names[-1]) + [say()]\n"
        "return LOAD + [say((folder / '.agents/skills/weekly/style.md').read_text())]"
    )
    own(body, "messages, library, folder", expect={"skills": ["weekly"], "output": {"contains": ["good"]}})
    project.ok("accept")
    project.ok("check")
    project.write("skills/weekly/style.md", "Say bad.")
    [regression] = project("check", "--json").json["regressions"]
    assert regression["blame"][0]["skill"] == "weekly"


def test_a_plain_function_keeps_its_defaults_and_may_return_messages(own, project):
    row = own("[call('skill', name=folder)]", "query, library, folder='weekly'")
    assert row["status"] == "passed"
    own("'weekly'", "query, library")
    assert (own.done.json["totals"]["model_calls"], own.done.json["totals"]["input_tokens"]) == (0, 0)
    project.ok("accept")
    assert json.loads(project.read(BASELINE))["identity"] == {"router": "mine:agent"}


def test_a_parameter_that_cannot_be_filled_is_named(project):
    project.fill().write("mine.py", "def agent(messages, skills): ...")
    done = project("run", "--router", "mine:agent")
    assert done.code == 2 and "'skills'" in done.err and "`library`, `folder`" in done.err


def test_a_command_does_all_the_same(project):
    project.skill("weekly", "Writes the weekly report.", "The body.")
    code = (
        "import sys; request = json.load(sys.stdin); messages = request['messages']; folder = sys.argv[1]\n"
        "path = folder + '/.agents/skills/weekly/SKILL.md'; open(folder + '/out', 'a').write('x')\n"
        "new = used('read', open(path).read(), path=path) if len(messages) == 1 else used('fetch_url')\n"
        "print(json.dumps(messages + new + [say(' '.join(m['role'] for m in messages))]))"
    )
    project.write("mine.py", HELPERS + code)
    project.config(f'router = "command"\ncommand = {json.dumps([sys.executable, "-I", "-S", "mine.py", "{folder}"])}')
    held = {"output": {"contains": ["user assistant tool assistant user"]}, "files": {"out": {"contains": ["xx"]}}}
    later = {"held": held, "banned": {"never_calls": ["fetch_url"]}}
    cases = [{"id": key, "query": "a", "turns": [{"query": "b", "expect": expect}]} for key, expect in later.items()]
    project.suite(*cases, skill="weekly")
    cases = project("run", "--json").cases
    assert (cases["held"]["status"], cases["banned"]["cause"]) == ("passed", "denied action")
