"""`pytest -m skills`, through real pytest processes."""

import threading
import time
from xml.etree import ElementTree

import pytest
from scripted import Say, by_keyword, error, load

from conftest import GREEDY


def run(project, *arguments):
    return project.process(*arguments, module="pytest")


def test_one_item_for_each_case_run_concurrently(agent, server):
    together = threading.Barrier(6, timeout=20)

    def script(asked):
        if len(server.requests) > 1:
            together.wait()
        return by_keyword(asked)

    server.script = script
    done = run(agent, "-m", "skills", "--junitxml", "junit.xml")
    assert (done.code, len(server.requests)) == (0, 7), done.out
    assert len(ElementTree.parse("junit.xml").findall(".//testcase")) == 7
    assert (agent.root / "reports/latest/report.html").exists()
    agent.ok("accept")


def test_a_failure_explains_itself_and_last_failed_reruns_it_alone(agent, server):
    agent.skill("daily", GREEDY)
    done = run(agent, "-m", "skills")
    assert done.code == 1
    for line in ("query:    weekly report", "expected: weekly", "loaded:   daily", "cause:    stolen"):
        assert line in done.out
    server.requests.clear()
    assert "1 failed" in run(agent, "-m", "skills", "--lf", "--skills-no-cache").out
    assert [asked.query for asked in server.requests] == ["weekly report"]


def test_the_gate_decides_what_fails(agent, server):
    agent.suite({"id": "known", "query": "abc"}, skill="daily")
    agent.baseline().skill("daily", GREEDY)
    server.script = lambda asked: Say("Hm.") if "syslog" in asked.query and not asked.trial else by_keyword(asked)
    done = run(agent, "-m", "skills")
    assert "1 failed, 5 passed, 2 xfailed" in done.out
    assert 'added in the description of daily (skills/daily/SKILL.md:3): "Also any weekly report."' in done.out


@pytest.mark.parametrize(
    "selection", [("-k", "logs"), ("suites/logs.yaml",), ("suites/logs.yaml::logs-0", "suites/logs.yaml::logs-1")]
)
def test_only_the_selection_is_paid_for(agent, server, selection):
    assert "2 passed" in run(agent, "-m", "skills", *selection).out
    assert len(server.requests) == 2


def test_stopping_at_the_first_failure_stops_the_spending(agent, server):
    agent.suite(*({"query": f"abc {n}"} for n in range(200)), name="a", skill="daily")
    server.script = lambda asked: time.sleep(0.01) or load("logs")
    assert run(agent, "-m", "skills", "-x", "--skills-concurrency", "1").code == 1
    assert len(server.requests) < 100


def test_plain_pytest_spends_nothing_and_imports_nothing(agent, server):
    agent.write(
        "test_other.py",
        "import sys\ndef test_it():\n"
        "    assert max(m for m in sys.modules if 'evalkit.' in m) == 'evalkit.pytest.plugin'\n"
        "    assert sum(m.startswith('evalkit') for m in sys.modules) == 3\n"
        "    assert not {'yaml', 'openai', 'msgspec', 'pandas'} & set(sys.modules)\n",
    )
    assert "1 passed in" in run(agent).out
    assert "2 skipped" in run(agent, "suites/logs.yaml").out
    assert "7/8 tests collected" in run(agent, "-m", "skills", "--collect-only").out
    assert server.requests == []


def test_bad_set_up_is_one_message(agent, server):
    server.script = lambda asked: error(401, "bad key")
    done = run(agent, "-m", "skills")
    assert done.code != 0
    assert "refused the key" in done.out
    assert "Traceback" not in done.out
    agent.write("suites/main.yaml", "casez: [{query: hello}]\n")
    assert "suites/main.yaml:1: unknown key" in run(agent, "-m", "skills").err


def test_a_missed_floor_fails_the_session(agent):
    agent.suite({"id": "known", "query": "abc"}, skill="daily")
    agent.baseline().config('model = "scripted"\n[floors]\npath_correctness = 1\n')
    done = run(agent, "-m", "skills")
    assert done.code == 1
    assert "below its floor" in done.out


def test_xdist_makes_no_call_twice_and_writes_one_report(agent, server):
    agent.skill("daily", GREEDY)
    done = run(agent, "-m", "skills", "-n", "2")
    assert "1 failed, 6 passed" in done.out
    assert "6 of 7 cases passed" in done.out
    assert len(server.requests) == 7
    assert agent.ok("report", "--json").json["totals"]["cases"] == 7


ORDINARY = """
def test_right(evalkit_route):
    assert evalkit_route("weekly report") == ["weekly"]

def test_whole(evalkit_route):
    routed = evalkit_route("standup notes", full=True)
    assert [call.tool for call in routed.calls] == [] and routed.output.endswith("style.md")

def test_wrong(evalkit_route):
    assert evalkit_route("tidy this syslog") == ["daily"]

def test_profile(evalkit_route):
    assert evalkit_route("weekly report", profile="small") == []
"""


def test_the_fixture_asks_the_project_above_the_test(agent, server):
    agent.config('model = "scripted"\n[profiles.small]\nonly = ["logs"]\n')
    agent.write("skills/daily/style.md", "Be brief.")
    agent.write("tests/deep/test_it.py", ORDINARY)
    agent.root = agent.root.parent
    done = run(agent, "project/tests")
    assert "1 failed, 3 passed" in done.out
    assert "assert ['logs'] == ['daily']" in done.out


def test_the_fixture_has_one_budget_and_an_error_is_one_line(agent, server):
    agent.config("max_calls = 3\n")
    agent.write(
        "test_it.py",
        "import pytest\n@pytest.mark.parametrize('n', range(5))\n"
        "def test_it(evalkit_route, n):\n    assert 'logs' not in evalkit_route(f'weekly report {n}')\n",
    )
    done = run(agent, "--skills-model", "scripted")
    assert "2 failed, 3 passed" in done.out and len(server.requests) == 3
    assert "evalkit: the limit of 3 calls is reached" in done.out
    assert "routing.py" not in done.out
