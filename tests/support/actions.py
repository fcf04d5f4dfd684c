"""As much of GitHub as the workflows use: a protected repository, its API on loopback, and a runner of their steps.

It keeps the rules that bear on them. A fork's run has no secrets and a token that only reads, a token has only its
workflow's permissions, a skipped job passes, and nothing can be pushed to main.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import yaml

NAME = "team/skills"
ACTION = "team/evalkit@0123abc"
_DEFAULT_TYPES = {"pull_request": ["opened", "synchronize", "reopened"]}
_TOKEN = re.compile(r"'[^']*'|&&|\|\||!(?!=)|cancelled\(\)|[a-z][\w.*-]*")


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    done = subprocess.run(["git", *identity, *map(str, arguments)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def evaluate(expression, context):
    def at(value, keys):
        if not keys or value is None:
            return value
        return at(value.get(keys[0]), keys[1:])

    def python(found):
        words = {"&&": " and ", "||": " or ", "!": " not ", "cancelled()": "False"}
        return words.get(found[0]) or (found[0] if found[0][0] == "'" else repr(at(context, found[0].split("."))))

    return eval(f"({_TOKEN.sub(python, expression)})")


def filled(text, context):
    def shown(value):
        return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)

    return re.sub(r"\$\{\{(.*?)\}\}", lambda found: shown(evaluate(found[1], context)), shown(text))


@dataclass
class Job:
    workflow: str
    name: str
    event: str
    payload: dict
    ref: str
    code: int = 0
    summary: str = ""
    log: str = ""
    artifacts: dict = field(default_factory=dict)


@dataclass
class Pull:
    number: int
    branch: str
    fork: bool
    sha: str = ""
    labels: list = field(default_factory=list)
    body: str = ""


class GitHub:
    def __init__(self, folder, action_path, secrets):
        self.folder, self.action_path, self.secrets = folder, action_path, secrets
        self.origin = folder / "origin.git"
        git(folder, "init", "--quiet", "--bare", "-b", "main", self.origin)
        hook = self.origin / "hooks/update"
        hook.write_text('#!/bin/sh\n[ "$1" != refs/heads/main ] || { echo protected branch; exit 1; }\n')
        hook.chmod(0o755)
        self.jobs, self.pulls, self.statuses, self._reruns = [], {}, {}, []
        self.may_open_pulls = True
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    # What people do

    def start(self, clone):
        git(self.origin, "fetch", "--quiet", clone, "HEAD:main")

    def push(self, clone, branch, fork=False):
        """Open a pull request, or add to it."""
        known = self.pull_of(branch)
        pull = known or self._open(branch, fork)
        pull.sha = git(clone, "rev-parse", "HEAD")
        refs = [f"refs/pull/{pull.number}/head", *([] if fork else [f"refs/heads/{branch}"])]
        git(clone, "push", "--quiet", "--force", self.origin, *(f"HEAD:{ref}" for ref in refs))
        self.announce(pull, "synchronize" if known else "opened")
        return pull

    def label(self, pull, name):
        pull.labels.append(name)
        self.announce(pull, "labeled", label={"name": name})

    def announce(self, pull, action, **more):
        payload = {"action": action, "pull_request": self._told(pull), **more}
        self.fire("pull_request", payload, self._merged(pull))

    def dispatch(self, workflow, **inputs):
        self.fire("workflow_dispatch", {"inputs": inputs}, self.main, only=workflow)
        return next(job for job in reversed(self.jobs) if job.workflow == workflow)

    def required(self, pull, name="skill routing"):
        """The latest job of that name on the pull request's commit."""
        on_it = [job for job in self.jobs if job.payload.get("pull_request", {}).get("head", {}).get("sha") == pull.sha]
        return [job for job in on_it if job.name == name][-1]

    def queue(self, pull):
        self.fire("merge_group", {"merge_group": {"base_sha": self.main}}, self._merged(pull))
        return self.jobs[-1]

    def merge(self, pull):
        """Squash it, if the required check has passed. Returns the job that follows."""
        assert self.required(pull).code == 0, self.required(pull).log
        before, tree = self.main, f"{self._merged(pull)}^{{tree}}"
        git(
            self.origin, "update-ref", "refs/heads/main", git(self.origin, "commit-tree", "-p", before, "-m", "x", tree)
        )
        del self.pulls[pull.number]
        self.fire("push", {"before": before}, self.main)
        return self.jobs[-1]

    @property
    def main(self):
        return git(self.origin, "rev-parse", "main")

    def pull_of(self, branch):
        return next((pull for pull in self.pulls.values() if pull.branch == branch), None)

    def _open(self, branch, fork=False):
        pull = Pull(len(self.jobs) + len(self.pulls) + 1, branch, fork)
        self.pulls[pull.number] = pull
        return pull

    def _told(self, pull):
        return {
            "number": pull.number,
            "labels": [{"name": name} for name in pull.labels],
            "head": {"sha": pull.sha, "repo": {"full_name": "someone/skills" if pull.fork else NAME}},
            "base": {"ref": "main", "sha": git(self.origin, "merge-base", "main", pull.sha)},
        }

    def _merged(self, pull):
        tree = git(self.origin, "merge-tree", "--write-tree", "main", pull.sha)
        return git(self.origin, "commit-tree", "-p", "main", "-p", pull.sha, "-m", "Merge", tree)

    # The runner

    def fire(self, event, payload, ref, only=None):
        for file in git(self.origin, "ls-tree", "--name-only", ref, ".github/workflows/").split():
            workflow, name = yaml.safe_load(git(self.origin, "show", f"{ref}:{file}")), Path(file).name
            triggers = workflow[True]  # YAML reads `on` so
            if event in triggers and only in (None, name):
                trigger = triggers[event] or {} if event != "schedule" else {}
                assert "paths" not in trigger
                if payload.get("action") in trigger.get("types", _DEFAULT_TYPES.get(event, [None])):
                    self._run_workflow(name, workflow, event, payload, ref)
        while self._reruns:
            job = self._reruns.pop()
            self.fire(job.event, job.payload, job.ref, only=job.workflow)

    def _run_workflow(self, file, workflow, event, payload, ref):
        is_fork = payload.get("pull_request", {}).get("head", {}).get("repo", {}).get("full_name", NAME) != NAME
        token = ",".join(f"{name}={'read' if is_fork else level}" for name, level in workflow["permissions"].items())
        github = {"event": payload, "event_name": event, "repository": NAME, "token": token}
        context = {"github": github, "inputs": payload.get("inputs"), "secrets": {} if is_fork else self.secrets}
        for definition in workflow["jobs"].values():
            self.jobs.append(job := Job(file, definition["name"], event, payload, ref))
            if evaluate(definition.get("if", "'yes'"), context):
                home = Path(tempfile.mkdtemp(dir=self.folder))
                environment = self._environment(job, home)
                self._run_steps(job, definition["steps"], context | {"runner": {"temp": str(home)}}, environment)
                job.summary = (home / "summary").read_text("utf-8")

    def _environment(self, job, home):
        (home / "work").mkdir()
        (home / "summary").touch()
        (home / "event.json").write_text(json.dumps(job.payload))
        # The action finds itself installed already, as it does for a job's second project.
        (home / "evalkit-venv").symlink_to(sys.prefix)
        given = {
            "RUNNER_TEMP": home,
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": self.action_path,
            "GITHUB_ACTOR": "maintainer",
            "GITHUB_API_URL": f"http://127.0.0.1:{self._server.server_port}",
            "GITHUB_SERVER_URL": "https://example.invalid",
            "GITHUB_EVENT_PATH": home / "event.json",
            "GITHUB_OUTPUT": home / "output",
            "GITHUB_REF_NAME": "main",
            "GITHUB_REPOSITORY": NAME,
            "GITHUB_RUN_ID": len(self.jobs),
            "GITHUB_SHA": job.ref,
            "GITHUB_STEP_SUMMARY": home / "summary",
            "GITHUB_WORKSPACE": home / "work",
            "HOME": home,
            "PATH": os.environ["PATH"],
        }
        return {name: str(value) for name, value in given.items()}

    def _run_steps(self, job, steps, context, environment):
        context, failed = context | {"steps": {}}, False
        for step in steps:
            condition = step.get("if", "'yes'").removeprefix("${{").removesuffix("}}")
            if (failed and "cancelled()" not in condition) or not evaluate(condition, context):
                continue
            given = {key: filled(value, context) for key, value in step.get("with", {}).items()}
            own = environment | {key: filled(value, context) for key, value in step.get("env", {}).items()}
            if "run" in step:
                code, outputs = self._run_script(job, step, context, own)
            else:
                code, outputs = self._use(job, step["uses"], given, context, own)
            context["steps"][step.get("id")] = {"outputs": outputs}
            failed, job.code = failed or bool(code), job.code or code
        return int(failed), context

    def _run_script(self, job, step, context, environment):
        (output := Path(environment["GITHUB_OUTPUT"])).write_text("")
        folder = filled(step.get("working-directory", environment["GITHUB_WORKSPACE"]), context)
        command = ["bash", "-eo", "pipefail", "-c", filled(step["run"], context)]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        job.log += done.stdout + done.stderr
        assert "Traceback" not in job.log, job.log
        return done.returncode, dict(line.split("=", 1) for line in output.read_text().splitlines())

    def _use(self, job, action, given, context, environment):
        if action.startswith("actions/checkout@"):
            self._check_out(environment["GITHUB_WORKSPACE"], given.get("ref") or job.ref, given.get("fetch-depth", "1"))
            return 0, {}
        if action.startswith("actions/setup-python@"):
            return 0, {"python-path": sys.executable}
        if action.startswith("actions/upload-artifact@"):
            job.artifacts[given["name"]] = Path(given["path"])
            return 0, {}
        assert action == ACTION
        definition = yaml.safe_load((self.action_path / "action.yml").read_text("utf-8"))
        assert given.keys() <= definition["inputs"].keys()
        inputs = {name: filled(each["default"], context) for name, each in definition["inputs"].items()} | given
        code, inner = self._run_steps(job, definition["runs"]["steps"], context | {"inputs": inputs}, environment)
        return code, {name: filled(each["value"], inner) for name, each in definition["outputs"].items()}

    def _check_out(self, folder, commit, depth):
        git(folder, "init", "--quiet")
        git(folder, "remote", "add", "origin", self.origin.as_uri())
        wanted = ["+refs/heads/*:refs/remotes/origin/*"] if depth == "0" else [f"--depth={depth}"]
        git(folder, "fetch", "--quiet", "origin", commit, *wanted)
        git(folder, "checkout", "--quiet", commit)

    # The API

    def _answer(self, method, path, query, body, token):
        permissions = dict(each.split("=") for each in token.split(","))
        scope = {"commits": "statuses", "statuses": "statuses", "pulls": "pull-requests", "actions": "actions"}[path[0]]
        if permissions.get(scope) not in (("read", "write") if method == "GET" else ("write",)):
            return 403, {"message": "Resource not accessible by integration"}
        match method, *path:
            case "GET", "commits", sha, "status":
                return 200, {"statuses": list(self.statuses.get(sha, {}).values())}
            case "POST", "statuses", sha:
                self.statuses.setdefault(sha, {})[body["context"]] = body
                return 201, body
            case "GET", "actions", "workflows", file, "runs":
                runs = [
                    {"id": number, "status": "completed", "conclusion": "failure" if job.code else "success"}
                    for number, job in enumerate(self.jobs)
                    if (job.workflow, job.event) == (file, query["event"])
                    and job.payload["pull_request"]["head"]["sha"] == query["head_sha"]
                ]
                return 200, {"workflow_runs": runs[::-1]}
            case "POST", "actions", "runs", number, "rerun":
                self._reruns.append(self.jobs[int(number)])
                return 201, {}
            case "GET", "pulls", number:
                return 200, self._told(self.pulls[int(number)])
            case "GET", "pulls":
                pull = self.pull_of(query["head"].removeprefix("team:"))
                return 200, [{"number": pull.number}] if pull else []
            case "POST", "pulls" if not self.may_open_pulls:
                return 403, {"message": "This workflow may not open pull requests."}
        pull = self._open(body["head"]) if method == "POST" else self.pulls[int(path[1])]
        pull.sha, pull.body = git(self.origin, "rev-parse", pull.branch), body["body"]
        return 200, {"html_url": f"https://example.invalid/pull/{pull.number}"}

    def _handler(self):
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                url, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
                path = url.path.removeprefix(f"/repos/{NAME}/").split("/")
                token = self.headers["Authorization"].removeprefix("Bearer ")
                status, reply = answer(self.command, path, dict(parse_qsl(url.query)), json.loads(sent or "{}"), token)
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            do_GET = do_POST = do_PATCH = handle_any

            def log_message(self, *_):
                pass

        return Handler
