"""The `command` router."""

import json
import sys

import pytest

from conftest import GREEDY, KEY

BY_WORDS = """
words = lambda text: {word.strip(".").lower() for word in text.split() if len(word) > 4}
fitting = [skill["name"] for skill in request["skills"] if words(skill["description"]) & words(request["query"])]
print(json.dumps({"skills": fitting[:1], "input_tokens": 30, "output_tokens": 2}))
"""


def install(project, code):
    project.write("route.py", f"import json, os, sys, time\nrequest = json.load(sys.stdin)\n{code}")
    project.config(f'router = "command"\ncommand = {json.dumps([sys.executable, "-I", "-S", "route.py"])}\n')
    return project


@pytest.fixture
def one(project):
    project.skill("weekly", "Writes the weekly report.", "The body.")
    project.suite({"id": "none", "query": "capital of France", "expect": {"skills": []}})
    return project


def test_it_is_scored_and_gated_like_any_router(project):
    install(project.fill(), BY_WORDS)
    done = project.ok("run", "--json")
    assert (done.cases["weekly-0"]["loaded"], done.cases["none"]["loaded"]) == (["weekly"], [])
    assert done.json["totals"]["input_tokens"] == 7 * 30
    project.ok("accept")
    project.skill("daily", GREEDY)
    [regression] = project("check", "--json").json["regressions"]
    assert (regression["case"], regression["blame"][0]["text"]) == ("weekly-0", "Also any weekly report.")


def test_the_request_has_the_conversation_and_never_the_expectation(one):
    install(one, 'json.dump(request, open("seen.txt", "w")); print(json.dumps({"skills": "weekly", "output": "Hi"}))')
    later = {"query": "再来", "expect": {"output": {"contains": ["Hi"]}}}
    one.suite({"id": "talk", "query": "one", "files": {"a": "b"}, "expect": {"skills": ["weekly"]}, "turns": [later]})
    assert one.ok("run", "--json").cases["talk"]["status"] == "passed"
    seen = json.loads(one.read("seen.txt"))
    assert set(seen) == {"format", "query", "messages", "loaded", "files", "trial", "model", "skills"}
    assert [message["content"] for message in seen["messages"][-3:]] == ["one", "Hi", "再来"]
    assert (seen["loaded"], seen["files"], seen["skills"][0]["body"]) == (["weekly"], {"a": "b"}, "The body.")


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("", "printed nothing"),
        ("print('thinking'); print('null')", "send logs to standard error"),
        ("print('{}')", "the router returned {}"),
        ("print('null'); sys.exit(os.environ['MY_KEY'])", "exited with code 1 ([secret])"),
        ("""print('{"skills": [], "error": "no model"}')""", "reported: no model"),
        ("print('x' * 2**26 + 'x')", "printed over 64 MB"),
    ],
)
def test_a_fault_is_never_a_choice_of_no_skill(one, monkeypatch, code, error):
    monkeypatch.setenv("MY_KEY", KEY[8:])
    done = install(one, code)("run", "--json")
    assert done.code == 3 and error in done.cases["none"]["error"]


def test_a_command_that_hangs(one):
    done = install(one, "time.sleep(60)")("run", "--json", "--timeout", "0.3")
    assert "no answer in 0.3 s" in done.cases["none"]["error"]


@pytest.mark.parametrize(("setting", "remedy"), [("", "Set `command"), ('command = ["python route.py"]', "own item")])
def test_bad_set_up_says_what_to_do(one, setting, remedy):
    one.config(f'router = "command"\n{setting}')
    done = one("run")
    assert done.code == 2 and remedy in done.err
