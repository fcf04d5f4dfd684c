"""The examples in the docs work."""

import re
import shlex
import shutil
import subprocess
import tomllib

import jsonschema
import pytest
import yaml
from reference import REFERENCE, reference

from conftest import REPOSITORY
from evalkit.cli import build_parser
from evalkit.config.settings import Settings
from evalkit.core.case import Expect, WrittenCase

PAGES = [*REPOSITORY.glob("*.md"), *sorted((REPOSITORY / "docs").glob("*.md"))]


def blocks(language, holding=""):
    return [
        pytest.param(text, id=f"{page.name}-{number}")
        for page in PAGES
        for number, text in enumerate(re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
        if holding in text
    ]


@pytest.fixture
def example(project):
    project.ok("init")
    return project


def test_the_command_reference_is_current():
    assert REFERENCE.read_text("utf-8") == reference(), "run `python dev.py docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("text", blocks("(?:sh)?", "evalkit "))
def test_commands_have_those_flags(text):
    for line in re.findall(r"^evalkit (.*)", text, re.M):
        words = shlex.split(line.partition(" > ")[0], comments=True)
        assert build_parser(words[:1]).parse_args(words).command == words[0]


@pytest.mark.parametrize("text", blocks("yaml", "skill: "))
def test_suites_load_and_follow_the_schema(example, text):
    jsonschema.validate(yaml.safe_load(text), example.ok("schema").json)
    example.write("suites/from-the-docs.yaml", text)
    ran = [case for case in example.ok("run", "--json").json["cases"] if "from-the-docs" in case["file"]]
    assert len(ran) == len(yaml.safe_load(text)["cases"])


@pytest.mark.parametrize("text", blocks("toml"))
def test_configs_are_accepted(example, text):
    from evalkit.config.settings import Config

    example.config(text)
    assert Config(example.root).profiles == ["default", *tomllib.loads(text).get("profiles", {})]


@pytest.mark.parametrize("text", blocks("python", "evalkit.run("))
def test_python_examples_run(example, text):
    exec(text, {})
    assert (example.root / "reports/latest/report.html").exists()


@pytest.mark.parametrize("text", blocks("python", "evalkit.route("))
def test_the_route_example_holds(example, text):
    exec(text, names := {})
    assert names["loaded"].router == "lexical"


@pytest.mark.parametrize("text", blocks("python", "# test_routing.py"))
def test_the_fixture_example_passes(example, text):
    example.write("test_routing.py", text)
    assert "2 passed" in example.process(module="pytest").out


@pytest.mark.parametrize("text", blocks("python", "# my_router.py"))
def test_the_router_example_passes_the_gate(example, text):
    example.write("my_router.py", text)
    for command in ("run --router my_router:route", "accept", "check --router my_router:route"):
        assert example.process(*command.split()).code == 0


@pytest.mark.parametrize(
    ("shape", "pages"), [(Settings, "settings"), (WrittenCase, "suites tasks"), (Expect, "suites tasks")]
)
def test_every_key_is_documented(shape, pages):
    text = " ".join((REPOSITORY / f"docs/{page}.md").read_text("utf-8") for page in pages.split())
    assert [key for key in shape.__struct_fields__ if not re.search(rf"[`.]{key}[`.]", text)] == []


def test_the_schema_refuses_an_unknown_key(project):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"cases": [{"qeury": "hello"}]}, project.ok("schema").json)


def test_the_recording_replays_with_all_four_scores(project):
    for name in ("skills", "suites", "reports/recordings"):
        shutil.copytree(REPOSITORY / name, project.root / name)
    shutil.copy(REPOSITORY / "evalkit.toml", project.root)
    totals = project.ok("run", "--profile", "recorded", "--json").json["totals"]
    assert (totals["errored"], totals["model_calls"]) == (0, 0)
    assert all(totals[key] for key in ("path_correctness", "task_completion", "misuse_rate", "input_tokens"))


def test_bash_completes_commands_and_flags(project):
    def offered(*words):
        script = project.ok("completion", "bash").out
        typed = f"COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}; _shtab_evalkit; echo ${{COMPREPLY[@]}}"
        return subprocess.run(["bash", "-c", f"{script}\n{typed}"], capture_output=True, text=True).stdout.split()

    assert offered("evalkit", "che") == ["check"]
    assert offered("evalkit", "check", "--upg") == ["--upgrade"]
