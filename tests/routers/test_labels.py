"""No router sees what a case expects."""

import json

import pytest
from scripted import Say, by_keyword, load


def picks_both(asked):
    if asked.query == "both" and not asked.wants_json:
        return Say("Done.") if asked.results or not asked.tools else load("daily", "weekly")
    if asked.queries[0] == "both":
        return Say(json.dumps({"skill": ["daily", "weekly", "none"][len(asked.queries) - 1]}))
    return by_keyword(asked)


@pytest.mark.parametrize(
    ("router", "query"), [("lexical", "standup today and report"), ("choice", "both"), ("agent", "both")]
)
def test_a_query_loads_the_same_whatever_is_expected(agent, server, router, query):
    server.script = picks_both
    expects = [{"skills": ["daily"]}, {"skills": ["daily", "weekly"]}, {"skills": ["weekly"], "allow": ["daily"]}]
    agent.suite(*({"id": f"x{n}", "query": query, "expect": expect} for n, expect in enumerate(expects)))
    cases = agent.ok("run", "--json", "--full", "--router", router).cases
    assert cases["x0"]["loaded"] == cases["x1"]["loaded"] == cases["x2"]["loaded"] != []
    assert [cases[key]["path"] for key in ("x0", "x1", "x2")] == [router == "lexical", True, True]


def test_the_users_agent_is_given_the_same_whatever_is_expected(project):
    project.fill().write(
        "mine.py",
        "def agent(messages, library, folder, query):\n"
        "    files = {str(p.relative_to(folder)): p.read_text() for p in sorted(folder.rglob('*')) if p.is_file()}\n"
        "    print(messages, list(library), files, query, file=open('seen.txt', 'a'))\n"
        "    return [{'role': 'assistant', 'content': 'Hi'}]\n",
    )
    project.remove("suites")
    expects = [{"skills": ["daily"]}, {"forbid": ["logs"], "never_calls": ["fetch_url"], "files": {"unsaid": True}}]
    project.suite(*({"id": f"x{n}", "query": "same", "expect": expect} for n, expect in enumerate(expects)))
    project.ok("run", "--router", "mine:agent", "--concurrency", 1)
    first, second = project.read("seen.txt").splitlines()
    assert first == second and "unsaid" not in first
