"""The few calls to GitHub's REST API that the action makes."""

import json
import time
from dataclasses import dataclass, field
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

from evalkit._util.errors import InputError

_POLL_SECONDS = 5


class Refused(InputError):
    """GitHub did not do what was asked."""


@dataclass(frozen=True)
class GitHub:
    api: str
    repository: str
    token: str = field(repr=False)

    def pull_request(self, number: int) -> dict[str, Any]:
        found: dict[str, Any] = self._call("GET", f"pulls/{number}")
        return found

    def status(self, commit: str, context: str) -> dict[str, Any]:
        """The commit's latest status of that name, or an empty one. Only those who may write can give one."""
        statuses = self._call("GET", f"commits/{commit}/status?per_page=100")["statuses"]
        return next((each for each in statuses if each["context"] == context), {})

    def set_status(self, commit: str, context: str, passed: bool, description: str, url: str) -> None:
        state = "success" if passed else "failure"
        self._call("POST", f"statuses/{commit}", context=context, state=state, description=description, target_url=url)

    def run_again(self, workflow: str, commit: str) -> None:
        """Start the workflow's latest run of the commit again, once it has ended, unless it passed."""
        query = urlencode({"head_sha": commit, "event": "pull_request"})
        while runs := self._call("GET", f"actions/workflows/{quote(workflow)}/runs?{query}")["workflow_runs"]:
            if runs[0]["status"] == "completed":
                if runs[0]["conclusion"] != "success":
                    self._call("POST", f"actions/runs/{runs[0]['id']}/rerun")
                return
            time.sleep(_POLL_SECONDS)

    def propose(self, branch: str, into: str, title: str, body: str) -> str:
        """Open a pull request, or bring the open one up to date, and return its address."""
        query = urlencode({"head": f"{self.repository.partition('/')[0]}:{branch}", "base": into})
        if already := self._call("GET", f"pulls?{query}"):
            return str(self._call("PATCH", f"pulls/{already[0]['number']}", body=body)["html_url"])
        return str(self._call("POST", "pulls", head=branch, base=into, title=title, body=body)["html_url"])

    def _call(self, method: str, path: str, **fields: str) -> Any:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        body = None if method == "GET" else json.dumps(fields).encode()
        request = Request(f"{self.api}/repos/{self.repository}/{path}", body, headers, method=method)
        try:
            with urlopen(request, timeout=60) as reply:
                return json.loads(reply.read() or b"null")
        except HTTPError as error:
            said = error.read(300).decode(errors="replace")
            raise Refused(
                f"GitHub answered {error.code} to {method} {path}: {said} See the job's `permissions`."
            ) from None
        except (URLError, TimeoutError) as error:
            raise Refused(f"GitHub's API cannot be reached ({error}). Run the job again.") from None
