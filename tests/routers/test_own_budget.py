"""Budgets and --dry-run, for the user's own agent."""

import pytest

AGENT = """
import asyncio

async def agent(messages, library):
    open("turns.txt", "a").write("x")
    await asyncio.sleep(0.002)
    query = messages[-1]["content"]
    name = "zorvane-ledger" if "zorvane" in query else "weekly"
    function = {{"name": "load_skill", "arguments": {{"name": name}}}}
    steps = [{{"role": "assistant", "tool_calls": [{{"function": function}}]}}, {{"role": "tool", "content": "Do it."}}]
    steps.append({{"role": "assistant", "content": "Done."}})
    usage = {{"prompt_tokens": 4000, "completion_tokens": 200}}  # a cent
    return {returned}
"""
REPORTED = "{'messages': steps, 'usage': usage}"
RELEASED = "{'skills': [name], 'input_tokens': 4000, 'output_tokens': 200}"
PRICE = "price = {input = 2, output = 10}\n"


@pytest.fixture
def paid(project):
    def install(returned, config=PRICE):
        project.skill("weekly", "Writes the weekly report.")
        project.suite(*({"id": f"c{n}", "query": f"report {n}"} for n in range(100)), skill="weekly")
        project.write("mine.py", AGENT.format(returned=returned))
        project.write("turns.txt", "")
        project.config(f'router = "mine:agent"\n{config}')
        return project

    return install


def turns(project):
    made = len(project.read("turns.txt"))
    project.write("turns.txt", "")
    return made


@pytest.mark.parametrize(
    ("returned", "limit", "allowed"),
    [
        (REPORTED, ("--max-cost", 0.055), 5),
        (RELEASED, ("--max-cost", 0.055), 5),
        ("{'messages': 'unreadable', 'usage': usage}", ("--max-cost", 0.055), 5),
        (f"{REPORTED} if query == 'report 0' else 1 / 0", ("--max-cost", 0.055), 5),
        (REPORTED, ("--max-tokens", 50_000), 11),
        (REPORTED, ("--max-calls", 21), 10),
        (REPORTED, ("--max-calls", 0), 0),
        ("steps", ("--max-calls", 21), 10),
        ("{'skills': name}", ("--max-calls", 21), 21),
        ("1 / 0", ("--max-calls", 21), 21),
    ],
)
def test_a_limit_holds_at_any_concurrency(paid, returned, limit, allowed):
    project = paid(returned)
    done = project("run", "--json", "--concurrency", 50, *limit)
    assert (done.code, turns(project)) == (3, allowed)
    assert f"Raise {limit[0]}" in done.cases["c99"]["error"]


@pytest.mark.parametrize("returned", ["steps", "{'skills': name}"])
def test_an_agent_that_reports_no_usage_is_charged_by_estimate(paid, returned):
    project = paid(returned)
    done = project("run", "--json", "--max-cost", 0.005)
    assert done.code == 3 and 0 < turns(project) < 15
    assert 0.004 < done.json["spend"]["cost_usd"] <= 0.005


def test_the_default_limit_holds(paid):
    project = paid(REPORTED, "price = {input = 200, output = 900}")
    assert "limit of $25" in project("run", "--json").cases["c99"]["error"]
    assert turns(project) == 25


def test_a_limit_that_just_fits_stops_nothing(paid):
    spend = paid(REPORTED).ok("run", "--json", "--max-calls", 200, "--max-tokens", 420_000).json["spend"]
    assert (spend["calls"], spend["cost_usd"]) == (200, pytest.approx(1))


def test_a_cost_limit_needs_a_price_which_the_model_can_give(paid):
    project = paid(REPORTED, "")
    done = project("run", "--max-cost", 0.05)
    assert (done.code, turns(project)) == (2, 0) and "Set `price`" in done.err
    done = project("run", "--json", "--max-cost", 0.05, "--model", "gpt-4o")
    assert done.code == 3 and 0 < done.json["spend"]["cost_usd"] <= 0.05


def test_the_gates_own_trials_count(paid):
    project = paid(REPORTED).baseline()
    project.skill("weekly", "Writes the weekly report, briefly.")
    turns(project)
    done = project("check", "--max-cost", 1.055)
    assert done.code == 3, done.out
    assert turns(project) == 105


def test_turns_run_side_by_side_after_the_first(project):
    project.fill().write(
        "mine.py",
        "import itertools, threading\ncount, together = itertools.count(), threading.Barrier(6, timeout=20)\n"
        "def agent(messages):\n    next(count) and together.wait()\n    return {'role': 'assistant', 'content': 'Hi'}",
    )
    assert project.ok("run", "--json", "--router", "mine:agent", "--max-calls", 7).json["totals"]["errored"] == 0


def test_a_dry_run_calls_nothing_and_goes_by_the_baseline(paid):
    project = paid(REPORTED)
    guess = project.ok("run", "--dry-run", "--json").json
    assert (guess["model_calls"], turns(project)) == (200, 0)
    assert guess["cost_usd"] > 0 and "a guess" in guess["note"]

    project.baseline().suite({"id": "new", "query": "another"}, name="more", skill="weekly")
    turns(project)
    plan = project.ok("run", "--dry-run", "--json").json
    assert (plan["model_calls"], plan["cost_usd"], plan["note"]) == (202, pytest.approx(1.01), None)
    assert turns(project) == 0


@pytest.mark.parametrize("description", ["Writes the weekly report.", "Writes the weekly report, briefly."])
def test_a_checks_forecast_is_near_what_it_spends(paid, description):
    project = paid(REPORTED).baseline()
    project.skill("weekly", description)
    plan = project.ok("check", "--dry-run", "--json").json
    assert plan["cost_usd"] == pytest.approx(project.ok("check", "--json").json["spend"]["cost_usd"], rel=0.2)
