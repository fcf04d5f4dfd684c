"""A waiver covers the finding that it was written for, and no later one. Each red names a step that works."""

import shlex

import pytest

from conftest import BASELINE, GREEDY

DAILY = "Summarises today for the standup."


def hinted(done, starting):
    """The command in the `Next:` line that starts so, with a reason filled in."""
    line = done.out.partition("Next: ")[2].splitlines()[0]
    command = line[line.index(f"evalkit {starting}") :].partition("   #")[0].partition(", commit")[0]
    return [word.replace("...", "meant") for word in shlex.split(command)[1:]]


def test_an_old_reason_does_not_waive_a_new_failure(agent):
    agent.suite({"id": "task", "query": "status", "expect": {"output": {"contains": "Do"}}}, skill="weekly")
    agent.baseline().edit("skills/weekly/SKILL.md", "Do it.", "Stop.")
    assert agent("check").code == 1
    agent.ok("accept", "--case", "task", "--reason", "The answer changed")
    agent.commit().skill("daily", f"{DAILY} And status.")
    assert agent("check", "--base", "main", "--approve", "--json").regressed == ["task"]


def test_a_reason_in_the_same_pull_request_covers_only_its_own_score(agent):
    agent.suite({"id": "task", "query": "status", "expect": {"output": {"contains": "Do"}}}, skill="weekly")
    agent.baseline().commit().edit("skills/weekly/SKILL.md", "Do it.", "Stop.")
    agent("check")
    agent.ok("accept", "--case", "task", "--reason", "The answer changed")
    agent.ok("check", "--base", "main", "--approve")
    agent.skill("daily", f"{DAILY} And status.")
    assert agent("check", "--base", "main", "--approve").code == 1


def stop_loading(project):
    project.write("skills/spare/SKILL.md", "")


def grow_tokens(project):
    project.skill("spare", "Has no cases." + " So on." * 60)


def steal(project):
    project.skill("daily", GREEDY)


@pytest.mark.parametrize("measure", ["check", "run"])
@pytest.mark.parametrize("harm", [stop_loading, grow_tokens])
def test_a_bare_accept_clears_nothing(agent, harm, measure):
    agent.config(agent.read("evalkit.toml") + "max_token_growth = 0.1\n")
    agent.skill("spare", "Has no cases.")
    harm(agent.baseline())
    agent(measure)
    done = agent("accept")
    assert (done.code, "--reason" in done.err) == (2, True)
    agent("accept", "--skill", "logs", "--reason", "Only this")
    assert agent("check").code == 1


@pytest.mark.parametrize("harm", [stop_loading, grow_tokens, steal])
def test_the_hints_lead_a_pull_request_to_green(agent, harm):
    agent.config(agent.read("evalkit.toml") + "max_token_growth = 0.1\n")
    agent.skill("spare", "Has no cases.")
    harm(agent.baseline().commit())
    red = agent("check", "--base", "main", "--approve")
    assert red.code == 1
    agent.ok(*hinted(red, "accept"))
    waiting = agent("check", "--base", "main")
    assert (waiting.code, "evalkit accept" in waiting.out.partition("Next: ")[2]) == (1, False)
    assert "meant" in agent.ok(*hinted(waiting, "check --approve")).out
    agent.commit().ok("check")


def test_a_missed_floor_can_be_waived_as_far_as_it_went(agent):
    agent.suite({"query": "abc"}, skill="daily")
    agent.baseline().config(agent.read("evalkit.toml") + "floors = {path_correctness = 1}\n")
    assert agent("check").code == 1
    agent.ok("accept")
    agent.ok(*hinted(agent("check"), "accept"))
    agent.ok("check")
    agent.suite({"query": "abc"}, {"query": "def"}, skill="daily")
    assert agent("run").code == 1


@pytest.mark.parametrize("config", ["", 'router = "lexical"'])
def test_a_description_accepted_under_the_proxy_can_be_approved(project, config):
    project.ok("init")
    project.config(config)
    project.baseline().commit().skill("room-booking", "Does things.")
    project.ok(*hinted(project("check"), "accept"))
    project.ok("check")
    assert project("check", "--base", "main").code == 1
    project.ok("check", "--base", "main", "--approve")
    project.skill("room-booking", "Feeds goldfish.")
    assert project("check", "--base", "main", "--approve").code == 1


def test_run_is_no_way_around_a_spoiled_description(project):
    project.ok("init")
    project.baseline().skill("commit-message", "Does things.")
    project.ok("run")
    assert project("accept").code == 2


@pytest.mark.parametrize(
    "entry", ['[[formats]]\nfiles = "qa/more.json"\nquery = "says"\n', 'suites = ["suites", "qa"]\n']
)
def test_an_eval_file_can_be_deleted_with_its_entry(agent, entry):
    config = agent.read("evalkit.toml")
    agent.config(config + entry)
    agent.write(
        "qa/more.json", f'[{{"{"says" if "says" in entry else "query"}": "a syslog", "expected_skill": "logs"}}]'
    )
    agent.baseline().commit().config(config)
    agent.remove("qa")
    assert agent("check", "--base", "main").code == 1
    agent.ok("check", "--base", "main", "--approve")


def test_taking_away_the_baseline_needs_approval(agent):
    agent.baseline().commit().remove(BASELINE)
    assert agent("check", "--base", "main").code == 1
    agent.ok("check", "--base", "main", "--approve")


@pytest.mark.parametrize("query", ["standup", "abc"])
def test_rewording_a_rubric_that_nothing_measures_blocks_nothing(agent, query):
    agent.suite({"id": "x", "query": query, "expect": {"output": {"rubric": ["It is brief."]}}}, skill="daily")
    agent.baseline().commit().edit("suites/main.yaml", "brief", "short")
    assert agent.ok("check", "--base", "main", "--json").json["diff"]["removed"] == []


def test_a_reason_for_a_miss_does_not_waive_a_theft(agent):
    agent.baseline().commit().skill("weekly", "Writes the weekly status report.")
    agent.ok(*hinted(agent("check"), "accept"))
    agent.ok("check", "--base", "main", "--approve")
    agent.skill("daily", f"{DAILY} And milestones.")
    assert agent("check", "--base", "main", "--approve").code == 1


def test_a_known_bad_row_does_not_excuse_another(agent):
    agent.write("evals/routing.csv", "query,expected_skill\nstandup,daily\nsyslog,lgos\n")
    agent.baseline().write("evals/routing.csv", "query,expected_skill\nstandup,dialy\nsyslog,logs\n")
    assert agent("check").code == 3


def test_one_accept_settles_a_skill_with_cases_that_stopped_loading(agent):
    agent.baseline().write("skills/logs/SKILL.md", "")
    agent.ok(*hinted(agent("check"), "accept"))
    agent.ok("check")


def test_an_upgrade_to_the_same_model_clears_no_growth(agent):
    agent.config(agent.read("evalkit.toml") + "max_token_growth = 0.1\n")
    grow_tokens(agent.baseline())
    assert (agent("check", "--upgrade").code, agent("accept").code) == (1, 2)


def test_two_accepts_of_one_run_add_up(agent):
    agent.baseline().skill("weekly", "Unrelated.")
    agent("check")
    assert "still failing the gate: weekly-1" in agent.ok("accept", "--case", "weekly-0", "--reason", "a").out
    assert "still failing" not in agent.ok("accept", "--case", "weekly-1", "--reason", "b").out
    agent.ok("check")


def test_an_edit_that_only_the_default_proxy_saw_can_be_accepted_and_approved(project):
    project.fill().baseline().commit().skill("daily", f"{DAILY} Briefly.")
    assert project("check", "--base", "main", "--approve").code == 3
    project.ok("accept")
    project.ok(*hinted(project("check", "--base", "main"), "check --approve"))


@pytest.mark.parametrize("way_round", ["subset", "shard", "other proxy"])
def test_no_part_of_a_run_clears_what_a_proxy_failed(project, way_round):
    project.ok("init")
    project.config('router = "lexical"\n')
    project.baseline().skill("room-booking", "Does things.")
    if way_round == "subset":
        project.process("-m", "skills", "-k", "commit", module="pytest")
    elif way_round == "shard":
        project("check", "--shard", "1/9")
    else:
        project.config('router = "lexical"\nretrieval = {bodies = true}\n')
        project.ok("run")
    assert project("accept").code == 2


def test_a_pull_request_can_move_a_folder_and_delete_a_skill_with_a_floor(agent):
    top = agent.read("evalkit.toml")
    agent.skill("spare", "Has no cases.")
    agent.move("skills/logs", "more/logs")
    agent.config(f'{top}skills = ["skills", "more"]\nskill_floors = {{spare = {{misuse_rate = 0.5}}}}\n')
    agent.baseline().commit().move("more", "ops")
    agent.remove("skills/spare")
    agent.config(f'{top}skills = ["skills", "ops"]\n')
    agent.ok("check", "--base", "main")
