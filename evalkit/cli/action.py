"""The body of the GitHub Action, which action.yml runs as `python -m evalkit.cli.action`."""

import os
import sys

from evalkit._util.errors import InputError, suggest
from evalkit._util.text import one_line
from evalkit.tools.ci import advancing, gating
from evalkit.tools.ci.step import Step

_JOBS = {
    "gate": gating.gate,
    "maintainer": gating.maintainer,
    "advance": advancing.advance,
    "rebaseline": advancing.rebaseline,
}


def main() -> int:
    try:
        step = Step(os.environ)
        if (job := step.input("job")) not in _JOBS:
            raise InputError(f"the action has no job called {job!r}. {suggest(job, _JOBS)}")
        if not step.folder.is_dir():
            raise InputError("is not a folder. Check out the repository first, or correct `path`.", step.project)
        return _JOBS[job](step)
    except InputError as error:
        print(f"::error::{one_line(str(error)).replace('%', '%25')}")
        return 2


if __name__ == "__main__":
    sys.exit(main())
