"""Rules about the code itself. import-linter holds the floors."""

import ast
import gc

import evalkit
from conftest import REPOSITORY
from evalkit.routers.registry import ROUTERS


def test_no_file_outside_routers_tests_a_routers_name():
    found = []
    for path in (REPOSITORY / "evalkit").rglob("*.py"):
        comparisons = [node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.Compare)]
        for node in comparisons if "routers" not in path.parts else ():
            names_one = any(isinstance(part, ast.Constant) and part.value in ROUTERS for part in ast.walk(node))
            if names_one and any(word in ast.unparse(node) for word in ("router", "name_of")):
                found.append(f"{path.name}:{node.lineno}")
    assert found == []


def test_the_api_leaves_the_garbage_collector_alone(project):
    project.fill().write(
        "watching.py",
        "import gc\ndef pick(query, library):\n    return {'skills': [], 'output': str(gc.get_threshold())}\n",
    )
    results = evalkit.run(router="watching:pick").now.results.values()
    assert {result.trace.of("answer")[0].text for result in results} == {str(gc.get_threshold())}
