"""`mutate`, `generate` and `fix`."""

import json
from collections import Counter

import pytest
import yaml
from scripted import Say, by_keyword, error

from conftest import GREEDY
from evalkit.project.skills.parse import parse_skill
from evalkit.tools.rewrite import with_description


def writing(texts):
    """A model that routes by keyword, and answers a request for drafts with `texts(task)`."""

    def script(asked):
        if "You help to test" in asked.system:
            return Say(json.dumps(dict(enumerate(texts(asked.query)))))
        return by_keyword(asked)

    return script


def test_taking_a_skills_cases_away_lowers_its_mutation_score(project):
    project.ok("init")
    before = project.ok("mutate", "--json").json["skills"]
    assert all(0 < row["mutation_score"] <= 1 for row in before.values())
    (project.root / "suites/commit-message.yaml").unlink()
    after = project.ok("mutate", "--json", "--skill", "commit-message").json["skills"]["commit-message"]
    assert after["mutation_score"] < before["commit-message"]["mutation_score"]
    assert "add more requests for commit-message that pass today: a copy of it could take too few" in after["advice"]


def test_what_mutate_calls_caught_fails_the_real_gate(project):
    project.ok("init")
    skills = project.baseline().ok("mutate", "--json").json["skills"]
    for name in list(skills)[:5]:
        original = project.read(f"skills/{name}/SKILL.md")
        project.skill(name, "A skill.")
        assert project("check").code == (skills[name]["mutants"]["blank"] == "caught")
        project.write(f"skills/{name}/SKILL.md", original)


def test_mutate_shows_its_cost_first_and_an_error_is_no_score(agent, server):
    assert "calls and" in agent.ok("mutate", "--dry-run").out
    assert server.requests == []
    row = agent.ok("mutate", "--json", "--skill", "daily").json["skills"]["daily"]
    assert (row["mutants"]["blank"], row["mutants"]["clone"]) == ("caught", "caught")
    assert not any("A skill." in asked.system and "France" in asked.query for asked in server.requests)
    server.script = lambda asked: error(400, "no")
    done = agent("mutate", "--json", "--no-cache")
    assert (done.code, done.json["skills"]["daily"]["mutation_score"]) == (3, None)


def test_generate_fills_the_gaps_once_and_overwrites_nothing(project):
    project.fill().write(
        "suites/generated.yaml", "skill: daily\ncases: [{query: '', kind: empty, expect: {skills: []}}]\n"
    )
    project.baseline()
    result = project.ok("generate", "--json").json
    assert result["file"] == "suites/generated-2.yaml"
    drafts = yaml.safe_load(project.read(result["file"]))["cases"]
    assert Counter(case["kind"] for case in drafts) == {"malformed": 3, "distractor": 3, "oversized": 1}
    assert not any("weekly" in case["query"] for case in drafts)
    assert all(case["unreviewed"] and {"generated", "starter"} <= set(case["tags"]) for case in drafts)
    assert project.ok("check", "--json").json["totals"]["cases"] == 8
    assert len(project.ok("run", "--drafts", "--json").json["kinds"]) == 5
    assert "No case was drafted" in project.ok("generate").out


def test_generate_drafts_one_empty_and_one_oversized_case_for_the_library(project):
    kinds = Counter(case.get("kind") for case in project.fill().ok("generate", "--json").json["cases"])
    assert (kinds["empty"], kinds["oversized"]) == (1, 1)


def test_generate_with_a_model_rejects_echoes_and_repeats(agent, server):
    paraphrases = ["Summarises today for the standup please", "standup notes", "scrum in five, what do i say"]
    server.script = writing(lambda task: ["friday recap, like the scrum one"] if "two skills" in task else paraphrases)
    agent.skill("daily", "Summarises today for the standup. A status note.")
    result = agent.ok("generate", "--json", "--skill", "daily").json
    written = {case["tags"][1]: case for case in result["cases"]}
    assert (result["echoes"], written["paraphrase"]["query"]) == (paraphrases[:1], paraphrases[2])
    assert all("model-written" in written[how]["tags"] for how in ("paraphrase", "near-miss"))
    assert written["near-miss"]["expect"] == {"skills": ["weekly"], "forbid": ["daily"]}


def test_fix_tells_weak_from_stolen_and_holds_cases_out(agent, server):
    queries = ["scrum in five", "scrum again", "scrum, briefly", "scrum now", "today's weekly status"]
    agent.suite(*({"id": f"q{i}", "query": query} for i, query in enumerate(queries)), skill="daily")
    good = "Summarises today: for the standup or scrum."
    server.script = writing(lambda task: [good if "not for" in task else "Does things."])
    before = agent.read("skills/daily/SKILL.md")
    result = agent.ok("fix", "daily", "--json").json
    assert (result["diagnosis"]["q0"], result["diagnosis"]["q4"]) == ("weak description", "stolen by weekly")
    assert (result["description"], agent.read("skills/daily/SKILL.md")) == (good, before)
    assert result["held_out"]["after"] > result["held_out"]["before"]
    shown = " ".join(asked.query for asked in server.requests if "You help" in asked.system)
    assert sum(json.dumps(query) in shown for query in queries) == 3
    assert f'+description: "{good}"' in agent.ok("fix", "daily", "--apply").out
    assert agent.read("skills/daily/SKILL.md") == before.replace("Summarises today for the standup.", f'"{good}"')


def test_fix_offers_nothing_that_harms_another_skill(agent, server):
    agent.suite(*({"query": f"scrum {n}"} for n in range(6)), skill="daily")
    server.script = writing(lambda task: ["Summarises today for the standup or scrum, or a syslog."])
    done = agent("fix", "daily", "--apply")
    assert (done.code, "breaks cases of logs" in done.out) == (1, True)
    assert "scrum" not in agent.read("skills/daily/SKILL.md")


def test_fix_takes_back_a_greedy_edit_even_if_it_loses_no_case(project):
    project.ok("init")
    project.config('router = "lexical"\n')
    file = "skills/log-formatter/SKILL.md"
    before = project.baseline().read(file)
    rival = yaml.safe_load(project.read("skills/csv-totals/SKILL.md").split("---")[1])["description"]
    project.edit(file, "description: ", f"description: {rival} ")
    assert project("check").code == 1
    assert project.ok("fix", "log-formatter", "--apply", "--json").json["undoes"]
    project.ok("check")
    assert project.read(file).split("---")[2] == before.split("---")[2]


def test_after_a_red_gate_fix_undoes_the_guilty_sentence_alone(agent, server):
    server.script = writing(lambda task: ["Does things."])
    agent.baseline().skill("daily", GREEDY + " Keeps it short.")
    assert agent("check").code == 1
    assert "taken from weekly" in agent.ok("fix", "daily", "--apply").out
    assert "standup. Keeps it short." in agent.read("skills/daily/SKILL.md")
    agent.ok("check")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "old",
    [
        "Old text.",
        "Use when: a colon",
        '"Old\n  text."',
        ">-\n  Old\n\n  text.",
        "|\n  Old\n  # not a comment\n  text.",
    ],
)
@pytest.mark.parametrize("after", ["", "\n# A comment.\nversion: 1.10\n"])
def test_applying_changes_the_description_and_no_other_byte(ending, old, after):
    def file(description):
        return f"\ufeff---\nname: a  # ours\ndescription: {description}\n{after}---\n\n  description: body\n"

    skill = parse_skill(file(old)[1:], "a/SKILL.md", "a")
    assert with_description(file(old).replace("\n", ending), skill, "新的。") == file("新的。").replace("\n", ending)
