"""Real scripts, under bubblewrap."""

import json
import shutil

import pytest
from scripted import by_keyword, call

from conftest import KEY
from evalkit._util.errors import InputError
from evalkit.agent.sandbox import require_sandbox
from evalkit.store.runs import read_run


@pytest.fixture
def script(agent, server):
    """Run `source` as the skill's script, and return the case's row and what the script printed."""
    try:
        require_sandbox()
    except InputError as error:
        pytest.skip(str(error))
    server.script = lambda asked: (
        call("run_script", path="scripts/s.py") if len(asked.results) == 1 else by_keyword(asked)
    )

    def run(source, expect=None, **front):
        agent.skill("daily", "Summarises today for the standup.", **front)
        agent.write("skills/daily/scripts/s.py", source)
        agent.write("suites/fixtures/in.txt", "a b c")
        task = {"id": "it", "query": "today's standup", "fixtures": ["fixtures/in.txt"], "files": {"other.txt": "x"}}
        agent.suite(task | {"full": True, "expect": expect or {}}, skill="daily")
        case = agent("run", "--json", "--run-scripts").cases["it"]
        events = read_run(agent.root / "reports/latest").now.results["it"].trace.of("tool")
        return case, events[0].text if events else ""

    return run


def test_a_script_works_on_the_workspace_with_shared_code(agent, script):
    agent.write("shared/words.py", "def count(text): return len(text.split())")
    source = (
        "import sys, pathlib\nsys.path.insert(0, str(pathlib.Path(__file__).parents[3] / 'shared'))\nimport words\n"
        "open('out.txt', 'w').write(str(words.count(open('in.txt').read())))\n"
        "try: open(words.__file__, 'w')\nexcept OSError as error: print(error.strerror)"
    )
    case, printed = script(source, {"files": {"out.txt": {"contains": "3"}}}, shared_scripts=["shared"])
    assert (case["completion"], printed) == (True, "Read-only file system\n")


def test_a_script_sees_nothing_of_the_host(agent, server, script):
    source = f"""
import json, os, socket
os.symlink({str(agent.root / "evalkit.toml")!r}, 'link')
try: socket.create_connection(('127.0.0.1', {server.server_port}), 2); online = True
except OSError: online = False
environ = ''.join(open(f'/proc/{{pid}}/environ').read() for pid in ('self', os.getppid()))
print(json.dumps([online, os.path.exists('link'), environ]))
"""
    case, printed = script(source, {"files": {"link": False}})
    online, linked, environ = json.loads(printed)
    assert (case["status"], online, linked, KEY in environ) == ("passed", False, False, False)


def test_a_script_is_held_to_the_skills_permissions(script):
    permissions = {"filesystem": {"read": ["in.txt"], "write": ["out/"]}, "commands": ["python3"]}
    assert script("import os; print(os.listdir())", permissions=permissions)[1] == "['in.txt']\n"
    case, _ = script("open('in.txt', 'w')", {"files": {"in.txt": {"contains": "a b"}}}, permissions=permissions)
    assert (case["cause"], case["completion"]) == ("denied action", True)


def test_a_script_cannot_take_all_memory(script):
    assert "MemoryError" in script("bytearray(2**31)")[1]


def test_credentials_are_dummies_unless_mapped_and_are_never_shown(agent, script, monkeypatch):
    source = "import os; print(os.environ['TOKEN'], len(os.environ['TOKEN']))"
    permissions = {"commands": ["*"], "credentials": ["TOKEN"]}
    monkeypatch.setenv("TOKEN", "the-real-one")
    assert script(source, permissions=permissions)[1] == "dummy-TOKEN 11\n"
    agent.config('model = "scripted"\ncredentials = {TOKEN = "TOKEN"}\n')
    assert script(source, permissions=permissions)[1] == "[credential] 12\n"
    assert not any(b"the-real-one" in path.read_bytes() for path in agent.root.rglob("*") if path.is_file())


def test_a_missing_dependency_is_named(script):
    case, _ = script("print(1)", dependencies=["pyyaml>=6", "sh", "logs", "no-such-package"])
    assert "needs no-such-package," in case["error"]


def test_with_no_sandbox_scripts_are_refused(agent, server, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert not shutil.which("bwrap")
    done = agent.process("run", "--run-scripts")
    assert (done.code, server.requests) == (2, [])
    assert "only in a sandbox" in done.err
