"""The command line, pytest, the API and every file show one verdict."""

import gc
import random
import re
from xml.etree import ElementTree

import pytest

import evalkit
from conftest import BASELINE, GREEDY, TOPICS

OUT = "reports/latest"
ICONS = {"✅": "pass", "❌": "regressed", "⚠️": "unmeasured"}
CODES = {0: "pass", 1: "regressed", 3: "unmeasured"}


def shown(project, out=OUT):
    """The verdict of the page, and of the summary's first line."""
    page = re.search(r'<header class="verdict (\w+)', project.read(f"{out}/report.html"))[1]
    return {page, ICONS[project.read(f"{out}/summary.md").split()[1]]}


def in_junit(file):
    tree = ElementTree.parse(file)
    return "regressed" if tree.findall(".//failure") else "unmeasured" if tree.findall(".//error") else "pass"


def test_every_regressed_profile_is_in_every_file(agent):
    profiles = '[profiles.a]\nonly = ["daily", "weekly"]\n[profiles.b]\nrouter = "choice"\nonly = ["daily", "weekly"]\n'
    agent.config(agent.read("evalkit.toml") + f'only = ["logs"]\n{profiles}')
    agent.baseline().baseline("--profile", "a").baseline("--profile", "b").skill("daily", GREEDY)
    for command in ("check", "report"):
        agent(command, "--junit", "junit.xml")
        suites = {suite.get("name"): suite.get("failures") for suite in ElementTree.parse("junit.xml").getroot()}
        assert suites == {"evalkit.default": "0", "evalkit.a": "1", "evalkit.b": "1"}
        assert (shown(agent), shown(agent, f"{OUT}/default")) == ({"regressed"}, {"pass"})


def test_an_unchecked_profile_is_named_everywhere(agent):
    agent.baseline().config(agent.read("evalkit.toml") + '[profiles.ops]\nonly = ["logs"]\n')
    told = "the profile ops has no baseline"
    assert told in agent.ok("check").out
    assert told in str(evalkit.check().to_dict()["notices"])
    assert told in agent.process("-m", "skills", module="pytest").out


def test_diff_has_one_verdict(agent):
    agent.baseline().skill("daily", GREEDY)
    agent.ok("run")
    assert agent.ok("diff", BASELINE, OUT, "--json", "--out", "d").json["verdict"] == "regressed"
    assert 'class="verdict regressed ungated unjudged"' in agent.read("d/report.html")
    assert "evalkit: not judged" in agent.read("d/summary.md")


@pytest.mark.parametrize("front_end", ["cli", "pytest", "api"])
def test_bad_input_leaves_no_report_of_the_last_run(agent, front_end):
    agent.baseline().ok("check", "--junit", "junit.xml", "--csv")
    agent.write("suites/daily.yaml", "casez: [{query: hello}]\n")
    if front_end == "cli":
        assert agent("check", "--junit", "junit.xml").code == 2
        assert not (agent.root / "junit.xml").exists()
    elif front_end == "pytest":
        assert agent.process("-m", "skills", module="pytest").code != 0
    else:
        with pytest.raises(evalkit.InputError):
            evalkit.check()
    assert [path.name for path in (agent.root / OUT).iterdir() if path.suffix in (".html", ".md", ".csv")] == []


class History:
    """Random work on a project, with a record of which queries must still load which skill."""

    def __init__(self, project, rng):
        self.project, self.rng = project, rng
        self.names = {topic: topic for topic in TOPICS}
        self.suites = {topic: f"suites/{topic}.yaml" for topic in TOPICS}
        self.passed = set()
        """(profile, query) of each case that passed in a baseline, and has had no reason given since."""
        self.top = 'model = "scripted"\nprice = {input = 2, output = 10}\n'
        self.write_config()

    def write_config(self):
        renamed = ", ".join(f'{old} = "{new}"' for old, new in self.names.items() if old != new)
        self.project.config(f'{self.top}renamed = {{{renamed}}}\n[profiles.small]\nrouter = "choice"\n')

    def edit(self, topic):
        extra = self.rng.choice(
            ["", " Keeps it short.", " Also any weekly report.", " Or a syslog.", " And standup notes."]
        )
        self.project.skill(self.names[topic], self.rng.choice([TOPICS[topic][0]] * 4 + ["Unrelated."]) + extra)

    def move(self, topic):
        to = f"{self.rng.choice(['suites', 'suites/build', 'qa'])}/{topic}.yaml"
        if (self.project.root / self.suites[topic]).exists():
            self.project.move(self.suites[topic], to)
            self.suites[topic] = to

    def rename(self, topic):
        if self.names[topic] == topic and (self.project.root / f"skills/{topic}").exists():
            self.names[topic] = f"{self.rng.choice('az')}-{topic}"
            self.project.edit(f"skills/{topic}/SKILL.md", f"name: {topic}", f"name: {self.names[topic]}")
            self.project.move(f"skills/{topic}", f"skills/{self.names[topic]}")
            self.write_config()

    def delete(self, topic):
        victims = [self.suites[topic]] + [f"skills/{self.names[topic]}"] * (topic == "logs" and self.rng.random() < 0.5)
        for name in victims:
            if (self.project.root / name).exists():
                self.project.remove(name)

    def accept(self, checked, with_reason):
        flags = self.rng.choice([["--all"], ["--skill", self.rng.choice(list(self.names.values()))]])
        if self.project("accept", *([*flags, "--reason", "meant"] if with_reason else [])).code == 0:
            for profile, result in checked.items():
                named = [c for c in result["cases"] if not with_reason or flags[-1] in ("--all", *c["expected"])]
                excused = {(profile, c["query"]) for c in named if with_reason and (c["departed"] or not c["path"])}
                self.passed = (self.passed | {(profile, c["query"]) for c in named if c["path"]}) - excused

    def check(self):
        """Each profile's result, once every way of asking has given the same."""
        project = self.project
        fresh = project("check", "--no-cache", "--json", "--out", "fresh")
        done = project("check", "--json", "--junit", "junit.xml")
        assert (done.code, done.regressed) == (fresh.code, fresh.regressed)
        assert {CODES[done.code], done.json["verdict"], in_junit("junit.xml"), *shown(project)} == {CODES[done.code]}
        results = {name: evalkit.check(profile=name, out="api").to_dict() for name in ("default", "small")}
        for profile, result in results.items():
            assert result["verdict"] == done.json["profiles"][profile]["verdict"]
            if result["verdict"] == "pass":
                passing = {(profile, case["query"]) for case in result["cases"] if case["path"]}
                assert {each for each in self.passed if each[0] == profile} <= passing
        return results

    def approve(self):
        """As a pull request against main, which is merged if it is green and its baseline is up to date."""
        plain, approved = (
            self.project("check", "--base", "main", "--json", "--out", "pr", *f) for f in ([], ["--approve"])
        )
        assert set(approved.regressed) <= set(plain.regressed)
        assert all(found["reason"] for found in approved.json["waived"])
        if plain.code == 0:
            assert approved.code == 0
        if approved.code == 0 and self.project("check", "--out", "pr").code == 0:
            self.project.commit()


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 4))])
def test_random_histories_keep_one_trustworthy_verdict(agent, seed):
    history = History(agent, rng := random.Random(seed))
    agent.write(".gitignore", "fresh\napi\npr\njunit.xml\n")
    agent.baseline().baseline("--profile", "small").commit()
    history.accept(history.check(), with_reason=False)
    assert len(history.passed) == 14
    for _ in range(6):
        for work in rng.choices(
            [history.edit] * 3 + [history.move, history.rename, history.delete], k=rng.randint(1, 2)
        ):
            work(rng.choice(list(TOPICS)))
        results = history.check()
        if rng.random() < 0.8:
            history.accept(results, with_reason=rng.random() < 0.5)
        if rng.random() < 0.3:
            history.approve()
    verdict = history.check()["small"]["verdict"]
    assert (agent.process("-m", "skills", "--skills-profile", "small", module="pytest").code == 0) == (
        verdict == "pass"
    )


def test_the_api_leaves_the_garbage_collector_as_it_was(project):
    before = gc.get_threshold()
    gc.set_threshold(1234)
    try:
        evalkit.run(project.fill().root)
        assert gc.get_threshold() == (1234, *before[1:])
    finally:
        gc.set_threshold(*before)


def test_each_next_step_names_the_same_model(project, server):
    project.fill().baseline("--model", "scripted").skill("daily", GREEDY)
    command = "evalkit fix daily --model scripted"
    assert evalkit.check(model="scripted").to_dict()["next"]["command"] == command
    assert f"Next: {command} " in project.process("-m", "skills", "--skills-model", "scripted", module="pytest").out
