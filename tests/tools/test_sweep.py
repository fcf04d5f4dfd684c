"""`sweep`: the size at which routing falls, and the skills that do it."""

import asyncio

import pytest
from questions import sweep_of
from scripted import Say, by_keyword, error

from conftest import GREEDY
from evalkit.core.skill import Library, Skill
from evalkit.gate.growth import Growth

PICKER = """
def route(query, library):
    thieves = [skill.name for skill in library if "Greedy" in skill.description and "job" in query]
    return thieves or [skill.name for skill in library if any(word in skill.description for word in query.split())][:1]
"""


@pytest.fixture
def crowd(agent):
    """Twelve skills, of which nine have no case."""
    for number in range(9):
        agent.skill(f"other-{number}", f"Does job {number}.")
    return agent


def sweep(project, *flags):
    return project.ok("sweep", "--effort", "lean", "--json", *flags).json


def test_a_library_that_routes_well_has_no_fall_and_each_size_is_what_it_says(crowd, server):
    result = sweep(crowd)
    assert [(point["skills"], point["path_correctness"]) for point in result["points"]] == [
        (size, 1) for size in (1, 2, 4, 8, 12)
    ]
    assert (result["falls"], result["falls_at"]) == ([], None)
    assert {len(asked.skills) for asked in server.requests} == {1, 2, 4, 8, 12}
    assert all("logs" in asked.skills for asked in server.requests if "syslog" in asked.query)
    plan = crowd.ok("sweep", "--effort", "lean", "--dry-run", "--json").json
    assert crowd.ok("sweep", "--effort", "lean").out.startswith("No fall is shown up to 12 skills.")
    assert plan["model_calls"] == len(server.requests) == result["spend"]["calls"]


def test_a_dry_run_calls_nothing_and_counts_the_trials_at_the_ends(agent, server):
    agent.suite(*({"query": f"syslog {number}"} for number in range(23)), name="more", skill="logs")
    flags = ("--effort", "lean", "--sizes", "2,3")
    plan = agent.ok("sweep", *flags, "--dry-run", "--json").json
    assert "adds up to 360" in agent.ok("sweep", *flags, "--dry-run").out
    assert not server.requests
    assert sweep(agent, *flags)["falls"] == []
    assert plan["model_calls"] <= len(server.requests) <= plan["model_calls"] + plan["ends_calls"] == 30 * 8 * 2


def test_a_size_that_is_too_much_is_found_and_no_skill_is_blamed(crowd, server):
    server.script = lambda asked: Say("Too many.") if len(asked.skills) >= 7 else by_keyword(asked)
    result = sweep(crowd)
    assert [(fall["after"], fall["at"], fall["skill"]) for fall in result["falls"]] == [(6, 7, None)]
    assert result["falls_at"] == 7
    assert "Routing falls at 7 skills (-85.7 points), and no one skill" in crowd.read(
        "reports/latest/sweep/report.html"
    )


def test_a_skill_of_another_pack_that_takes_queries_is_named(crowd):
    crowd.skill("a<b>", GREEDY.replace("today for the standup", "things"), folder="../pack")
    crowd.skill("harmless", "Waters plants.", folder="../pack")
    result = sweep(crowd, "--with", "../pack")
    [fall] = result["falls"]
    assert (fall["skill"], fall["victims"], fall["loss"]) == ("a<b>", ["weekly"], pytest.approx(1 / 7))
    assert fall["at"] == result["order"].index("a<b>") + 1 > 12
    assert {point["skills"]: point["path_correctness"] for point in result["points"]}[12] == 1
    assert "a<b>" not in crowd.read("reports/latest/sweep/report.html")


def test_a_skill_that_only_makes_others_miss_is_named(crowd, server):
    server.script = lambda asked: (
        Say("Unsure.") if "other-3" in asked.skills and "syslog" in asked.query else by_keyword(asked)
    )
    assert [(fall["skill"], fall["victims"]) for fall in sweep(crowd, "--effort", "standard")["falls"]] == [
        ("other-3", ["logs"])
    ]


def test_errors_at_a_size_are_no_fall(crowd, server):
    server.script = lambda asked: error(400, "bad request") if len(asked.skills) > 4 else by_keyword(asked)
    done = crowd("sweep", "--effort", "lean", "--json")
    assert (done.code, done.json["falls"], done.json["judged_to"]) == (3, [], 4)
    assert [point["path_correctness"] for point in done.json["points"]] == [1, 1, 1, None]
    assert "Not fully measured. No fall is shown up to 4 skills." in crowd.read("reports/latest/sweep/report.html")


def test_a_fall_below_a_size_that_errors_is_still_found(crowd, server):
    def script(asked):
        if len(asked.skills) > 8:
            return error(400, "This model's maximum context length is 8 tokens.", code="context_length_exceeded")
        return Say("Too many.") if len(asked.skills) >= 7 else by_keyword(asked)

    server.script = script
    done = crowd("sweep", "--effort", "lean", "--json")
    assert (done.code, done.json["falls_at"], done.json["cut_short"][:12]) == (3, 7, "at 12 skills")


def test_a_thief_that_reaches_its_victims_at_two_sizes_is_given_both(project):
    names = [f"job{number}" for number in range(5)]
    first, thief, last, *_ = Growth(*[Library([Skill(name=name, description="") for name in names])] * 2).order
    for name in names:
        project.skill(name, "Greedy." if name == thief else name)
    for name in (first, last):
        project.suite({"query": name}, name=name, skill=name)
    project.write("picker.py", PICKER)
    project.config('router = "picker:route"')
    assert f"Routing falls at 2 to 3 skills (-100.0 points), when {thief} joins." in project.ok("sweep").out


def test_the_budget_stops_it(crowd, server):
    done = crowd("sweep", "--max-calls", 10)
    assert (done.code, len(server.requests)) == (3, 10)
    assert done.out.startswith("Not fully measured.")


def test_the_proxy_needs_no_model(project):
    result = project.fill().ok("sweep", "--sizes", "2,3", "--skill", "logs", "--json").json
    assert (result["proxy"], result["cases"], [point["trials"] for point in result["points"]]) == (True, 2, [2, 2])
    assert result["overall"]["interval"] == [result["overall"]["difference"]] * 2


@pytest.mark.parametrize("sizes", ["3", "0,3", "2,4"])
def test_sizes_must_exist(agent, server, sizes):
    done = agent("sweep", "--sizes", sizes)
    assert (done.code, server.requests) == (2, [])
    assert "from 1 to 3" in done.err


def test_a_skill_with_no_case_is_named(crowd):
    assert "no case expects other-1." in crowd("sweep", "--skill", "other-1").err


def test_no_skills_has_no_catalogue_to_grow(agent, server):
    done = agent("sweep", "--router", "no-skills")
    assert (done.code, server.requests, "--router agent" in done.err) == (2, [], True)


def test_a_small_fall_is_placed_though_the_first_guess_is_often_wrong():
    right = 0
    for seed in range(20):
        search, answers, _ = asyncio.run(sweep_of("size 8%", ("fitted", "tuned", "noisy")[seed % 3], f"{seed} x"))
        right += {(fall.at, fall.skill) for fall in search.falls if fall.at - fall.after == 1} == answers
    assert right >= 18


@pytest.mark.parametrize("planted", ["nothing", "two thieves", "both"])
def test_planted_answers_are_found_in_noise(planted):
    right = 0
    for seed in range(5):
        search, answers, _ = asyncio.run(sweep_of(planted, "fitted", seed))
        right += {(fall.at, fall.skill) for fall in search.falls} == answers
    assert right >= 4


def test_a_gradual_loss_is_not_searched_again_and_again():
    found = [asyncio.run(sweep_of("slope", "fitted", seed)) for seed in range(4)]
    assert all(search.overall.sign > 0 for search, _, _ in found)
    assert sum(calls for _, _, calls in found) / 4 < 21_000
