"""`compare`: its verdict, its endpoints, its budget and its errors."""

import asyncio
import random

import pytest
from questions import contest_of
from scripted import Say, Server, by_keyword, call, error

from evalkit.core.case import Case
from evalkit.core.outcome import Outcome
from evalkit.core.results import Result
from evalkit.gate.gaps import gap_between

PAGE = "reports/latest/compare/report.html"


def weak_on_logs(asked):
    return Say("No idea.") if asked.body["model"] == "weak" and "syslog" in asked.query else by_keyword(asked)


@pytest.fixture
def other_server():
    server = Server()
    yield server
    server.stop()


def test_the_better_model_is_named_with_the_skill_that_differs(agent, server):
    server.script = weak_on_logs
    result = agent.ok("compare", "--models", "weak,strong", "--json").json
    assert result["best"] == ["strong"]
    [found] = result["differences"]
    assert (found["a"], found["b"], found["score"]) == ("strong", "weak", "path")
    assert found["gap"]["difference"] == pytest.approx(1 / 7)
    assert 0 < found["gap"]["interval"][0] < 1 / 7 < found["gap"]["interval"][1]
    assert result["skills"]["logs"]["path_correctness"] == {"weak": 0.5, "strong": 1}
    assert [skill for skill, row in result["skills"].items() if row["beaten"]] in ([], ["logs"])
    assert sum(side["spend"]["calls"] for side in result["sides"].values()) == len(server.requests)

    calls, told = len(server.requests), agent.ok("compare", "--models", "weak,strong").out
    assert told.startswith("strong is best on these cases: it beats weak.\nThe lead over weak rests on too few cases")
    assert len(server.requests) == calls
    assert 'href="weak/report.html"' in agent.read(PAGE)
    assert agent.read("reports/latest/compare/weak/report.html")


def test_equal_models_cannot_be_told_apart(agent):
    assert agent.ok("compare", "--models", "a,b,c", "--json").json["best"] == ["a", "b", "c"]
    assert agent.ok("compare", "--models", "a,b,c").out.startswith("Cannot tell them apart: a, b, c.")


def test_a_model_that_routes_as_well_but_fails_tasks_is_beaten(agent, server):
    server.script = lambda asked: Say("No.") if asked.results and asked.body["model"] == "lazy" else by_keyword(asked)
    tasks = [{"query": f"standup {n}", "expect": {"output": {"contains": "Do it"}}} for n in range(8)]
    agent.suite(*tasks, skill="daily")
    result = agent.ok("compare", "--models", "lazy,keen", "--json").json
    assert (result["best"], result["task_completion"]) == (["keen"], {"daily": {"lazy": 0, "keen": 1}})


@pytest.mark.parametrize(("lazy_routes_better", "best"), [(False, ["keen"]), (True, ["lazy", "keen"])])
def test_a_gap_in_a_few_tasks_is_followed_after_routing_is_settled(agent, server, lazy_routes_better, best):
    def script(asked):
        is_lazy = asked.body["model"] == "lazy"
        fails = bool(asked.results) if is_lazy else lazy_routes_better and "syslog" in asked.query
        return Say("No.") if fails else by_keyword(asked)

    server.script = script
    agent.suite(*({"query": f"syslog {n}"} for n in range(25)), name="more", skill="logs")
    tasks = [{"query": f"standup {n}", "expect": {"output": {"contains": "Do it"}}} for n in range(3)]
    agent.suite(*tasks, name="tasks", skill="daily")
    assert agent.ok("compare", "--models", "lazy,keen", "--effort", "lean", "--json").json["best"] == best


def test_each_model_is_called_at_its_own_endpoint_and_price(agent, server, other_server, monkeypatch):
    monkeypatch.setenv("HOME_KEY", "only-for-the-first-server")
    agent.config(agent.read("evalkit.toml") + f'base_url = "{server.url}"\napi_key_env = "HOME_KEY"\n')
    sides = agent.ok("compare", "--models", f"scripted,@cf/far@2@{other_server.url}", "--json").json["sides"]
    assert {asked.body["model"] for asked in server.requests} == {"scripted"}
    assert {asked.body["model"] for asked in other_server.requests} == {"@cf/far@2"}
    assert not any("only-for" in str(asked.headers) for asked in other_server.requests)
    assert sides["scripted"]["cost_per_1000_cases"] > 0
    assert sides["@cf/far@2"]["cost_per_1000_cases"] is None
    assert "tokens, cost unknown" in agent.read(PAGE)


def test_one_name_at_two_endpoints_is_two_sides(agent, server, other_server):
    other_server.script = lambda asked: by_keyword(asked) if asked.forced else Say("No idea.")
    result = agent.ok("compare", "--models", f"m@{server.url},m@{other_server.url}", "--json").json
    assert result["best"] == [f"m@127.0.0.1:{server.server_port}"]


def test_all_models_have_one_judge(agent, server, other_server):
    agent.config(agent.read("evalkit.toml") + '[judge]\nmodel = "umpire"\n')
    agent.suite({"query": "today's standup", "expect": {"output": {"rubric": ["It is kind."]}}}, skill="daily")
    agent("compare", "--models", f"a@{other_server.url},b@{other_server.url}", "--effort", "lean")
    assert {asked.body["model"] for asked in server.requests} == {"umpire"}
    assert {asked.body["model"] for asked in other_server.requests} == {"a", "b"}


def test_a_model_that_errors_is_neither_best_nor_beaten(agent, server):
    server.script = lambda asked: error(400, "bad request") if asked.body["model"] == "broken" else by_keyword(asked)
    done = agent("compare", "--models", "broken,fine", "--json")
    assert (done.code, done.json["best"], done.json["unmeasured"]) == (3, [], ["broken"])
    assert (done.json["sides"]["broken"]["path_correctness"], done.json["differences"]) == (None, [])
    assert agent("compare", "--models", "broken,fine,good", "--json").json["best"] == ["fine", "good"]
    assert "Not fully measured" in agent.read(PAGE)


def test_what_a_budget_left_of_a_model_is_shown_as_no_score(agent, server):
    done = agent("compare", "--models", "first,second", "--max-calls", 10)
    [row] = [line for line in done.out.splitlines() if line.startswith("second  ")]
    assert (done.code, "unmeasured" in row, "%" in row) == (3, True, False)
    result = agent("compare", "--models", "third,fourth", "--max-calls", 10, "--json").json
    assert [side["path_correctness"] for side in result["sides"].values()] == [1, None]
    assert {row["path_correctness"]["fourth"] for row in result["skills"].values()} == {None}


def test_a_batch_that_a_budget_cuts_short_moves_no_rate(agent, server):
    server.script = lambda asked: Say("No idea.") if "syslog" in asked.query else by_keyword(asked)
    sides = agent("compare", "--models", "a,b", "--max-calls", 17, "--json").json["sides"]
    assert [side["path_correctness"] for side in sides.values()] == [pytest.approx(6 / 7)] * 2


def test_an_error_on_a_hard_case_is_no_lead_in_its_skill(agent, server):
    def script(asked):
        if "hard" not in asked.query:
            return by_keyword(asked)
        return error(400, "bad request") if asked.body["model"] == "a" else Say("No idea.")

    server.script = script
    agent.suite({"query": "hard"}, *({"query": f"syslog {n}"} for n in range(5)), name="more", skill="logs")
    done = agent("compare", "--models", "a,b", "--effort", "lean", "--json")
    assert (done.code, done.json["best"]) == (3, ["a", "b"])
    assert done.json["skills"]["logs"]["path_correctness"] == {"a": 1, "b": 1}
    assert [side["path_correctness"] for side in done.json["sides"].values()] == [1, 1]


def test_the_limits_hold_for_all_models_together_and_a_rerun_goes_on(agent, server):
    done = agent("compare", "--models", "a,b", "--max-calls", 40, "--json")
    assert (done.code, len(server.requests)) == (3, 40)
    assert "limit of 40 calls" in done.json["cut_short"]
    assert [side["path_correctness"] for side in done.json["sides"].values()] == [1, 1]
    sides = agent.ok("compare", "--models", "a,b", "--json").json["sides"]
    assert len(server.requests) == sum(side["trials"] for side in sides.values())


def test_a_dry_run_calls_nothing_and_bounds_the_calls(agent, server):
    server.script = lambda asked: random.Random(asked.system + str(asked.body)).choice([by_keyword(asked), Say("No.")])
    plans = agent.ok("compare", "--models", "a,b", "--effort", "lean", "--dry-run", "--json").json["profiles"]
    assert "up to 56 calls" in agent.ok("compare", "--models", "a,b", "--effort", "lean", "--dry-run").out
    assert not server.requests
    agent.ok("compare", "--models", "a,b", "--effort", "lean")
    assert sum(plan["model_calls"] for plan in plans) < len(server.requests) <= sum(p["most_calls"] for p in plans)


def test_routers_get_one_trial_and_no_skills_needs_a_task(agent):
    sides = agent.ok("compare", "--json").json["sides"]
    assert {name: side["trials"] for name, side in sides.items()} == {"agent": 7, "inline": 7, "shortlist": 7}
    told = agent.ok("compare", "--routers", "agent,inline,no-skills").out
    assert [line for line in told.splitlines() if "no-skills" in line] == [
        "Nothing to measure with no-skills: no case checks a task."
    ]
    agent.suite({"query": "today's standup", "expect": {"output": {"contains": "Do it"}}}, name="task", skill="daily")
    sides = agent.ok("compare", "--json").json["sides"]
    assert (sides["agent"]["trials"], sides["no-skills"]["trials"]) == (8, 1)
    told = agent.ok("compare").out
    assert "No gap in task completion is ruled out." in told
    assert "is the cheapest of those with skills" in told and "no-skills is the cheapest" not in told


def test_sides_that_share_no_score_are_not_called_alike(agent, server):
    server.script = lambda asked: by_keyword(asked) if asked.forced else Say("No idea.")
    tasks = [{"query": f"today's standup {n}", "expect": {"output": {"contains": "Do it"}}} for n in range(12)]
    agent.suite(*tasks, name="tasks", skill="daily")
    told = agent.ok("compare", "--routers", "agent,lexical,no-skills").out
    assert told.startswith("Unbeaten, but with no score in common: lexical, no-skills. Beaten: agent.")


def test_names_stay_text_and_get_folders_of_their_own(agent, server):
    server.script = lambda asked: call("load_skill", name="daily")
    sides = agent.ok("compare", "--models", "<i>x,..,i/x", "--effort", "lean", "--json").json["sides"]
    assert [side["folder"] for side in sides.values()] == ["i-x", "-2", "i-x-3"]
    assert "<i>x" not in agent.read(PAGE)


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        (["a"], "two or more"),
        ([""], "two or more"),
        (["a,a"], "twice"),
        (["a,http://127.0.0.1:1/v1"], "NAME@"),
        (["a,b@127.0.0.1:1/v1"], "not an http(s) address"),
        (["a,b", "--router", "lexical"], "calls no model"),
        (["a,b", "--model", "c"], "cannot go with"),
    ],
)
def test_bad_models_are_refused_before_any_call(agent, server, flags, remedy):
    done = agent("compare", "--models", *flags)
    assert (done.code, server.requests) == (2, [])
    assert remedy in done.err


def test_an_interval_holds_its_share_even_where_sides_are_good_at_different_cases():
    rng, cases = random.Random(1), [Case(id=str(n), query=str(n)) for n in range(20)]
    missed = 0
    for _ in range(300):
        rates, trials = [[rng.betavariate(1, 0.4) for _ in cases] for _ in "ab"], rng.choice([1, 3, 8])
        a, b = (
            {
                case.id: [Result(case, Outcome(path=rng.random() < rate), None, "", None) for _ in range(trials)]
                for case, rate in zip(cases, own, strict=True)
            }
            for own in rates
        )
        low, high = gap_between(a, b, "path", 0.1).interval
        missed += not low <= (sum(rates[0]) - sum(rates[1])) / len(cases) <= high
    assert 0 < missed <= 30


def test_planted_answers_are_found():
    def bests(worse):
        return [asyncio.run(contest_of("related cases", "fitted", 2, worse, seed)).best for seed in range(20)]

    assert sum(len(best) == 1 for best in bests(worse=False)) <= 1
    assert bests(worse=True).count(["model-0"]) >= 18


def test_a_model_that_the_server_lacks_stops_it_before_the_others_are_paid_for(agent, server):
    server.script = lambda asked: error(404, "no such model") if asked.body["model"] == "typo" else by_keyword(asked)
    done = agent("compare", "--models", "a,b,typo")
    assert (done.code, "no such model" in done.err) == (2, True)
    assert [asked.body["model"] for asked in server.requests] == ["b", "typo"]
