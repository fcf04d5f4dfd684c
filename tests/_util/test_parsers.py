"""Seeded properties of the parsers, and their limits."""

import csv
import io
import json
import random

import fuzz
import pytest
import yaml

from evalkit._util.located import parse_json, parse_yaml
from evalkit.project.skills.parse import parse_skill

PIECES = [*"ab {}[]:,\"'\\#&*-|\n\té问😀", "no", "1.10", "007", "null", "2026-01-02", '\\"', "\\\\"]


def text(rng):
    return "".join(rng.choices(PIECES, k=rng.randrange(6)))


def data(rng, depth=0):
    match rng.randrange(5 if depth < 4 else 3):
        case 3:
            return [data(rng, depth + 1) for _ in range(rng.randrange(4))]
        case 4:
            return {text(rng): data(rng, depth + 1) for _ in range(rng.randrange(4))}
    return rng.choice([text(rng), text(rng), rng.randint(-99, 99), 0.5, True, None])


def starts(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [getattr(value, "line", None), list(getattr(value, "lines", {}).values()), *map(starts, inner)]


def test_data_survives_each_parser_and_json_has_the_lines_that_yaml_gives_it():
    rng = random.Random(0)
    for _ in range(500):
        value = {"top": data(rng), "more": [data(rng)]}
        written = json.dumps(value, indent=rng.choice([None, 1]), ensure_ascii=rng.random() < 0.5)
        assert parse_json(written, "f") == value
        assert starts(parse_json(written, "f")) == starts(parse_yaml(written.replace("\\ud83d\\ude00", "x"), "f"))
        assert parse_yaml(yaml.safe_dump(value, default_flow_style=rng.random() < 0.5), "f") == value


def test_any_description_survives_beside_a_broken_field():
    rng = random.Random(1)
    for _ in range(500):
        description = f"x{text(rng)} {text(rng)}y"
        front = yaml.safe_dump({"description": description}, width=rng.choice([8, 80]), allow_unicode=True)
        broken = rng.choice(["", "hint: [a] [b]\n", "note: a: b\n"])
        assert parse_skill(f"---\n{front}{broken}---\n", "SKILL.md", "a").description == description


@pytest.mark.parametrize("separator", ",;\t")
def test_any_query_survives_a_table_with_its_line(project, separator):
    rng, stream = random.Random(2), io.StringIO()
    writer, wanted = csv.writer(stream, delimiter=separator), []
    writer.writerow(["query", "expected_skill"])
    for number in range(200):
        wanted.append((f"{number}{text(rng)}.", stream.getvalue().count("\n") + 1))
        writer.writerow([wanted[-1][0], "daily"])
    project.skill("daily", "Summarises.")
    project.write("a.csv", stream.getvalue())
    assert [(case["query"], case["line"]) for case in project.ok("cases", "--json").json["cases"]] == wanted


@pytest.mark.parametrize(
    "row", ["- query: {}\n", "- {{query: {}, should_trigger: true}}\n"], ids=["native", "borrowed"]
)
def test_scalars_stay_as_typed(project, row):
    typed = ["no", "1.10", "007", "2026-01-02", "1e3", "0x1F", "12:30", "True", "1_000", "42"]
    project.skill("daily", "Summarises.")
    project.write("suites/a.yaml", "skill: daily\ncases:\n" + "".join(map(row.format, typed)))
    assert [case["query"] for case in project.ok("cases", "--json").json["cases"]] == typed


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))
CHAIN = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} {'[' * 50}*a{n}{']' * 50}\n" for n in range(40))
EXCESSES = {
    "alias bomb": (BOMB, "aliases expand"),
    "nesting": ("a: " + "[" * 100_000 + "\n", "nested over 64 deep"),
    "nesting by alias": (CHAIN, "nested over 64 deep"),
    "size": ("# " + "x" * 2**25 + "\n", "larger than the limit"),
}


@pytest.mark.parametrize("kind", EXCESSES)
def test_excess_is_refused_everywhere(project, kind):
    excess, message = EXCESSES[kind]
    project.fill()
    project.write("skills/a/SKILL.md", f"---\ndescription: x\n{excess}---\n")
    project.write("evals/daily.yaml", f"should_trigger: [a b]\n{excess}")
    listing = project.ok("cases", "--json").json
    assert [message in each["reason"] for each in listing["broken_skills"] + listing["skipped"]] == [True, True]
    project.write("suites/a.yaml", f"skill: daily\ncases: []\n{excess}")
    assert message in project("run").err


@pytest.mark.parametrize("depth", [100, 100_000])
def test_deep_json_is_refused(project, depth):
    project.fill().write("suites/a.json", f'{{"cases": [{{"query": {"[" * depth}{"]" * depth}}}]}}')
    done = project("run")
    assert (done.code, "suites/a.json:1: nested" in done.err) == (2, True)


@pytest.mark.parametrize("runs", [100, pytest.param(400, marks=pytest.mark.slow)])
def test_a_short_fuzz_run(tmp_path, runs):
    endings, crashes, _ = fuzz.fuzz(tmp_path, runs, seed=3)
    assert crashes == []
    assert endings["opened"] > endings["refused"] > 0
