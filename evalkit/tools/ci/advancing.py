"""The action on the main branch: bring the baseline up to date, by a pull request.

A protected branch takes no push. And a person who merges the pull request has seen what the baseline takes in.
"""

from datetime import date
from pathlib import Path

from evalkit._util.errors import InputError
from evalkit._util.git import git, identity
from evalkit.store.baseline import FOLDER, profiles_with_baselines
from evalkit.tools.ci.github import Refused
from evalkit.tools.ci.step import Step, suffix
from evalkit.workflows import audit
from evalkit.workflows.opening import Project, open_project

_MOST_CHARACTERS = 60_000
"""GitHub refuses a longer description."""


def advance(step: Step) -> int:
    """After a merge. A regression stops it. A case that has left the suite is retired, as the gate let it go."""
    is_first = not profiles_with_baselines(step.folder)
    if is_first and _has_no_cases(open_project(step.folder)):
        step.tell("There are no cases, so there is no baseline to keep.")
        return 0
    if (code := step.measure("run" if is_first else "check")) not in (0, 1):
        return code
    reason = f"removed on {step.environment['GITHUB_REF_NAME']}, as of {step.environment['GITHUB_SHA'][:12]}"
    if _accept(step, "--retire", "--reason", reason):
        return 1
    _propose(step, "baseline", "Add the skills' first baseline" if is_first else "Update the skills' baseline")
    # The check may have failed only on cases that are now retired. This one reuses all its results.
    return code and step.measure("check")


def rebaseline(step: Step) -> int:
    """Measure afresh. Lost cases do not stop it, as the pull request is there to show them."""
    if not profiles_with_baselines(step.folder):
        return advance(step)
    if (code := step.measure("check", "--upgrade")) not in (0, 1):
        return code
    if code := _accept(step, "--all", "--reason", f"measured afresh on {date.today()}"):
        return code
    _propose(step, "rebaseline", "Re-baseline the skills")
    return 0


def _has_no_cases(project: Project) -> bool:
    """A suite that cannot be read may have some."""
    return not project.cases and not list(audit.unread(project, gated=False))


def _accept(step: Step, *flags: str) -> int:
    return step.evalkit("accept", "--from", str(step.report), *flags)


def _propose(step: Step, name: str, title: str) -> None:
    if not (commit := _commit_baselines(step, title)):
        return step.tell("The baseline is up to date.")
    branch, into = f"evalkit/{name}{suffix(step.project)}", step.environment["GITHUB_REF_NAME"]
    if git(step.folder, "push", "--quiet", "--force", "origin", f"{commit}:refs/heads/{branch}") is None:
        raise InputError(f"git cannot push the branch {branch}. The job needs `contents: write`.")
    try:
        url = step.github.propose(branch, into, title, step.summary[:_MOST_CHARACTERS])
    except Refused as error:
        # By default a repository does not let a workflow open pull requests.
        url = f"{step.repository_url}/compare/{into}...{branch}?expand=1"
        step.warn(f"The new baseline is pushed. Open its pull request: {url} ({error})")
    step.tell(f"Merge the new baseline: {url}")


def _commit_baselines(step: Step, title: str) -> str | None:
    """A commit on top of HEAD, if they changed. HEAD stays, as another project's step may follow."""
    index = Path(step.environment["RUNNER_TEMP"], "evalkit.index")
    env = identity("evalkit", "evalkit@example.invalid") | {"GIT_INDEX_FILE": str(index)}
    for arguments in (("read-tree", "HEAD"), ("add", "--force", FOLDER), ("write-tree",)):
        if (tree := git(step.folder, *arguments, env=env)) is None:
            raise InputError(f"`git {arguments[0]}` failed, so the new baseline was not committed.")
    if tree == git(step.folder, "rev-parse", "HEAD^{tree}"):
        return None
    return git(step.folder, "commit-tree", "-p", "HEAD", "-m", title, str(tree), env=env)
