"""`evalkit cases --doubtful`."""

import pytest
import reading
from evals import HOME, NO, YES, put, statuses, two_skills


@pytest.fixture
def library(project):
    return two_skills(project)


def doubtful(project, *flags):
    return project.ok("cases", "--doubtful", "--json", *flags).json


def test_an_inferred_label_that_a_sibling_takes_is_drafted_for_the_overlay(library):
    put(library, {f"{HOME}/evals.json": [{"prompt": query, "rubric": "Is right"} for query in (YES, NO)]})
    found = doubtful(library)
    assert [(each["query"], each["proposal"]["skills"]) for each in found["doubtful"]] == [(NO, ["charts"])]
    assert found["overlay"] in library.ok("cases", "--doubtful").out
    assert not (library.root / "evalkit.overlay.yaml").exists()
    library.write("evalkit.overlay.yaml", found["overlay"])
    assert statuses(library) == {YES: "passed", NO: "passed"}
    library.edit("evalkit.overlay.yaml", "[charts]", "[pdf]")
    assert doubtful(library)["doubtful"] == []


def test_of_two_near_twins_the_less_likely_is_doubted(library):
    library.suite({"query": "Merge these scanned tax files"}, skill="pdf", name="pdf")
    library.suite({"query": "merge my scanned tax files!"}, {"query": NO}, skill="charts", name="charts")
    found = doubtful(library)
    [doubt] = found["doubtful"]
    assert (doubt["owner"], found["overlay"]) == ("charts", "")
    assert "near twin suites/pdf.yaml:2" in doubt["reasons"][0]
    assert "relabel it in its file" in library.ok("cases", "--doubtful").out


def test_a_query_stays_a_comment_in_the_draft(library):
    put(library, {f"{HOME}/evals.json": [{"prompt": f"{NO}\n  - id: x\x1b[2J\u2028skip: y", "rubric": "Is right"}]})
    assert "\x1b" not in library.ok("cases", "--doubtful").out
    assert put(library, {"evalkit.overlay.yaml": doubtful(library)["overlay"]})["skipped"] == []


def test_a_models_results_outrank_the_words(library):
    put(library, {f"{HOME}/evals.json": [{"prompt": query, "rubric": "Is right"} for query in (YES, NO)]})
    library.write("contrary.py", f"def pick(query, library):\n    return ['charts' if query == {YES!r} else 'pdf']\n")
    library.config('router = "contrary:pick"\ntrials = 3')
    library.ok("run")
    [doubt] = doubtful(library)["doubtful"]
    assert doubt["query"] == YES and "failed all 3 trials" in doubt["reasons"][0]


def test_moved_labels_of_a_real_library_come_first(shared, tmp_path):
    moved, _, found = reading.moved_labels(shared / "data", 0, tmp_path)
    assert sum(found[:moved]) > moved / 2
