"""The `codex`, `opencode` and `claude-code` routers: each turn is one run of the real agent CLI."""

import asyncio
import json
import weakref
from contextlib import suppress

from evalkit._util.errors import EvalkitError, Halt, InputError, TrialError
from evalkit._util.secrets import hide_live, mask_error
from evalkit.agent.session import Router, Session
from evalkit.core.catalogue import estimate_tokens, short_entry
from evalkit.routers.hosts.adapter import Adapter
from evalkit.routers.hosts.claude_code import ClaudeCode
from evalkit.routers.hosts.codex import Codex
from evalkit.routers.hosts.listing import entries
from evalkit.routers.hosts.opencode import OpenCode
from evalkit.routers.hosts.process import Child, running
from evalkit.routers.hosts.program import clean_environment, installed
from evalkit.routers.hosts.rules import RULES
from evalkit.routers.hosts.turn import Turn
from evalkit.routers.hosts.workspace import Workspace
from evalkit.routers.parts import Parts
from evalkit.routers.registry import name_of

ADAPTERS: dict[str, type[Adapter]] = {"codex": Codex, "opencode": OpenCode, "claude-code": ClaudeCode}
_SECONDS_TO_EXIT = 10


def build(parts: Parts) -> Router:
    return _Host(parts)


class _Host:
    def __init__(self, parts: Parts) -> None:
        settings = parts.settings
        if settings.offline:
            raise InputError(f"the {name_of(settings)} router has no recording to play. Drop --offline.")
        self._rules, self._adapter = RULES[name_of(settings)], ADAPTERS[name_of(settings)]
        self._program, self._login = installed(settings), self._adapter.prepare(settings)
        self._budget, self._price = parts.budget, parts.model().price
        self._workspaces: dict[int, Workspace] = {}
        self._halt: EvalkitError | None = None

    async def __call__(self, session: Session) -> None:
        shown = entries(session.library, name_of(session.settings), session.settings.hosts)
        listing = "\n".join(short_entry(entry.skill.name, entry.text) for entry in shown if entry.listed)
        session.record.offer(f"The skills that {self._rules} lists, by evalkit's reckoning:\n{listing}")
        session.record.catalogue_size = estimate_tokens(listing)
        session.record.trace.depth = "answer" if session.runs_to_the_end else "pick"
        if session.given.tools or session.given.replies:
            session.record.note("unavailable", text="a host cannot be given a case's own tools or scripted replies")
        turn = Turn(session, self._rules, self._login.source, self._adapter.skills_folder, self._adapter.prompt_tokens)
        if self._halt:
            raise type(self._halt)(str(self._halt))
        async with self._budget.call(turn.estimate, self._price) as used:
            try:
                await self._play(turn, self._workspace(session))
            except BaseException as error:
                self._discard(id(session))
                if isinstance(error, Halt | InputError):
                    self._halt = error
                raise
            finally:
                used += turn.used
                self._budget.spend.calls += max(0, len(turn.used) - 1)
        said = turn.used and (turn.stopped or turn.text.strip() or session.record.this_turn("load"))
        if not (said or session.record.this_turn("too long")):
            raise TrialError(f"{turn.host} ended the turn with no answer from the model. Run it again.")
        if not turn.stopped:
            session.answer(turn.text)

    def _workspace(self, session: Session) -> Workspace:
        """A router is not told which turn is the last, so the folders live as long as the trial does."""
        if id(session) not in self._workspaces:
            self._workspaces[id(session)] = Workspace(self._adapter.skills_folder)
            weakref.finalize(session, self._discard, id(session))
            self._workspaces[id(session)].fill(session.library, session.files)
        return self._workspaces[id(session)]

    def _discard(self, key: int) -> None:
        if workspace := self._workspaces.pop(key, None):
            workspace.remove()

    async def _play(self, turn: Turn, workspace: Workspace) -> None:
        adapter, seconds = self._adapter(turn, workspace), turn.session.settings.timeout
        launch = adapter.launch(self._program.path, self._login)
        environment = clean_environment(workspace.home, workspace.scratch) | launch.environment
        command, prompt = [self._program.path, *launch.arguments], turn.prompt.encode(errors="replace")
        try:
            async with running(command, prompt, workspace.work, environment | self._login.environment) as child:
                await self._follow(child, adapter, turn, workspace)
                if turn.finished and turn.session.runs_to_the_end:
                    # A later turn resumes the session, which the host may still be saving.
                    with suppress(TimeoutError):
                        await asyncio.wait_for(child.code(), _SECONDS_TO_EXIT)
        except TimeoutError:
            remedy = f"Its last error: {turn.last_error}." if turn.last_error else "Raise --timeout."
            raise TrialError(f"{turn.host} took no step in {seconds:g} s. {remedy}") from None
        finally:
            adapter.close()

    async def _follow(self, child: Child, adapter: Adapter, turn: Turn, workspace: Workspace) -> None:
        """Read events until the turn is settled. The timeout is for one step, as it is for one call elsewhere."""
        seconds, root = turn.session.settings.timeout, json.dumps(str(workspace.root), ensure_ascii=False)[1:-1]
        async with asyncio.timeout(seconds) as deadline:
            async for line in child.lines():
                steps = turn.steps
                if line.strip():
                    self._read(adapter, hide_live(line.replace(root, "/trial")))
                if turn.stopped or turn.finished:
                    return
                if turn.steps > steps:
                    deadline.reschedule(asyncio.get_running_loop().time() + seconds)
            raise TrialError(f"{turn.host} {await child.ending()} before the turn was over.")

    def _read(self, adapter: Adapter, line: str) -> None:
        try:
            adapter.read(json.loads(line))
        except LookupError, TypeError, AttributeError, ValueError, RecursionError:
            raise TrialError(
                f"{self._rules.title} {self._program.version} printed an event that evalkit does not know: "
                f"{mask_error(line, 200)}. Use version {self._rules.version}, or upgrade evalkit."
            ) from None
