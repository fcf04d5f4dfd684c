"""The action on a pull request: the required check, and a maintainer's run that can make it pass.

What a maintainer allows is recorded as a status of the one commit that they saw. So it outlasts any label or rerun,
and ends with the next push.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from evalkit._util.errors import InputError
from evalkit._util.git import git
from evalkit.tools.ci.github import Refused
from evalkit.tools.ci.step import Step, suffix

_FOR_A_MAINTAINER = ("--approve", "--run-code")


@dataclass(frozen=True)
class _PullRequest:
    number: int
    commit: str
    target: str
    target_commit: str
    is_fork: bool

    @staticmethod
    def of(told: dict[str, Any], repository: str) -> _PullRequest:
        head, base = told["head"], told["base"]
        is_fork = (head.get("repo") or {}).get("full_name") != repository
        return _PullRequest(told["number"], head["sha"], base["ref"], base["sha"], is_fork)


def gate(step: Step) -> int:
    """The required check."""
    told = step.event.get("pull_request")
    pull = _PullRequest.of(told, step.repository) if told else None
    if pull and (url := _passed_by_a_maintainer(step, pull)) is not None:
        step.tell(f"### ✅ evalkit: passed\n\nA maintainer's run measured this commit and passed it: {url}")
        return 0
    # Only a pull request that has passed this check can enter a queue, so it has whatever approval it needs.
    flags = _allowed(step, also=_FOR_A_MAINTAINER if "merge_group" in step.event else ())
    keyless_fork = bool(pull and pull.is_fork and not step.input("api-key"))
    if step.is_set("advice-only") or (step.input("advice-only") == "auto" and keyless_fork):
        flags.append("--advice")
    code = step.measure("check", "--base", _base(step, pull), *flags)
    if pull and code in (1, 3):
        step.tell(_for_a_maintainer(step, pull))
    return code


def maintainer(step: Step) -> int:
    """Measure with the key and with what the maintainer allows, and pass the result to the required check."""
    pull = _chosen_pull_request(step)
    # A label stays on after a push. So only the one just added counts, with those added earlier for this commit.
    earlier = step.github.status(pull.commit, _context(step, pull)) if "label" in step.event else {}
    flags = _allowed(step, also=(earlier.get("description") or "").split())
    code = step.measure("check", "--base", _base(step, pull), *flags)
    run = f"{step.repository_url}/actions/runs/{step.environment['GITHUB_RUN_ID']}"
    description = " ".join([f"Started by {step.environment['GITHUB_ACTOR']}", *flags])
    step.github.set_status(pull.commit, _context(step, pull), code == 0, description, run)
    if code == 0:
        step.github.run_again(step.input("gate-workflow") or f"skills{suffix(step.project)}.yml", pull.commit)
    return code


def _chosen_pull_request(step: Step) -> _PullRequest:
    if told := step.event.get("pull_request"):
        return _PullRequest.of(told, step.repository)
    if not (number := step.input("pull-request").removeprefix("#")).isdecimal():
        raise InputError("give the number of a pull request, such as 12.")
    pull = _PullRequest.of(step.github.pull_request(int(number)), step.repository)
    if git(step.folder, "rev-parse", "HEAD") != pull.commit:
        raise InputError(f"pull request {number} is now at {pull.commit}. Read that commit, and start a run for it.")
    return pull


def _allowed(step: Step, also: Collection[str]) -> list[str]:
    return [flag for flag in _FOR_A_MAINTAINER if flag in also or step.is_set(flag.removeprefix("--"))]


def _context(step: Step, pull: _PullRequest) -> str:
    return f"evalkit{suffix(step.project)}: a maintainer's run, for {pull.target}"


def _passed_by_a_maintainer(step: Step, pull: _PullRequest) -> str | None:
    """The address of the run that did."""
    try:
        status = step.github.status(pull.commit, _context(step, pull))
    except Refused as error:
        step.warn(f"A maintainer's run cannot count here. {error}")
        return None
    return (status["target_url"] or "") if status.get("state") == "success" else None


def _base(step: Step, pull: _PullRequest | None) -> str:
    """The target's tip. The commit that a pull request's event names can be older."""

    def is_here(ref: str) -> bool:
        return git(step.folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}") is not None

    if step.input("base"):
        base = step.input("base")
    elif pull:
        base = f"origin/{pull.target}" if is_here(f"refs/remotes/origin/{pull.target}") else pull.target_commit
    else:
        base = step.event.get("merge_group", {}).get("base_sha") or step.event.get("before", "")
    if not base:
        raise InputError("this event has no target branch. Set the action's `base` input.")
    if not base.strip("0"):  # a branch's first push
        base = step.event["repository"]["default_branch"]
    if is_here(base):
        return base
    shallow = git(step.folder, "rev-parse", "--is-shallow-repository") == "true"
    fetched = git(step.folder, "fetch", "--quiet", *(["--depth=1"] if shallow else []), "--", "origin", base)
    if fetched is None:
        raise InputError(f"{base} is not in this clone, and cannot be fetched. Give the checkout `fetch-depth: 0`.")
    return git(step.folder, "rev-parse", "FETCH_HEAD") or base


def _for_a_maintainer(step: Step, pull: _PullRequest) -> str:
    workflow = f"skills-maintainer{suffix(step.project)}.yml"
    command = f"gh workflow run {workflow} -R {step.repository} -f pull-request={pull.number} -f commit={pull.commit}"
    if pull.is_fork:
        return (
            f"**For a maintainer.** To measure this commit with the project's key: `{command}`. "
            "Add `-f approve=true` to pass `--approve`, and `-f run-code=true` to pass `--run-code`."
        )
    return "**For a maintainer.** The label `skills-approved` passes `--approve`, and `skills-run` passes `--run-code`."
