"""Codex CLI. It has no skill tool: the model reads a skill's file with a shell command, in Codex's own sandbox."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from evalkit._util.errors import Halt
from evalkit.config.settings import Settings
from evalkit.core.usage import Usage
from evalkit.routers.hosts.adapter import DEFAULT_KEY, Keys, Launch, Login, find_login, openai_url, usable_keys
from evalkit.routers.hosts.shell import READ
from evalkit.routers.hosts.turn import Turn
from evalkit.routers.hosts.workspace import Workspace

_KEY = "CODEX_API_KEY"
_FEATURES_OFF = """apps plugins remote_plugin hooks goals browser_use computer_use image_generation view_image
    tool_suggest skill_mcp_dependency_install shell_snapshot daemon_auto_start daemon_updates
    unbounded_connection_retries"""
_RUNS = re.compile(r"\b(?:python[\d.]*|node|bash|sh|ruby|perl|pwsh|deno)\s+(?:-\S+\s+)*\S+")
_FRONTMATTER = re.compile(r"^---\r?\nname: '?(.+?)'?\r?\ndescription: ", re.MULTILINE)
_MENTION = re.compile(r"\$([\w:-]+)")
_STATUS = re.compile(r"status:? (\d{3})")
_NO_SANDBOX = re.compile(r"^(bwrap|sandbox-exec): .*", re.MULTILINE)
_OTHER_TOOLS = ("file_change", "mcp_tool_call", "web_search", "collab_tool_call")


class Codex:
    skills_folder: ClassVar[str] = ".agents/skills"
    prompt_tokens: ClassVar[int] = 7500

    def __init__(self, turn: Turn, workspace: Workspace) -> None:
        self._turn, self._workspace = turn, workspace
        self._home = workspace.home / ".codex"
        self._running: set[str] = set()
        self._earlier_calls = len(self._calls())
        self._answered = False

    @staticmethod
    def keys(settings: Settings) -> Keys:
        url = openai_url(settings)
        variables = {DEFAULT_KEY: _KEY} if url else {_KEY: _KEY, DEFAULT_KEY: _KEY}
        return usable_keys(settings, url, variables, token="CODEX_ACCESS_TOKEN")

    @staticmethod
    def prepare(settings: Settings) -> Login:
        return find_login(settings, Codex.keys(settings))

    def launch(self, executable: str, login: Login) -> Launch:
        session = self._turn.session
        self._home.mkdir(exist_ok=True)
        lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in self._config(executable, login)]
        (self._home / "config.toml").write_text("".join(lines), encoding="utf-8")
        # Codex puts a skill that the user names into the prompt, and reports nothing.
        for name in _MENTION.findall(session.given.message):
            if name in session.library:
                self._turn.load(name)
        resume = ["resume", "--last"] if session.record.turn else []
        return Launch(["exec", *resume, "--json", "-"], {"CODEX_HOME": str(self._home)})

    def _config(self, executable: str, login: Login) -> list[tuple[str, Any]]:
        settings, workspace = self._turn.session.settings, self._workspace
        program = Path(executable).resolve()
        # The sandbox runs helpers from Codex's own package.
        package = next((folder for folder in program.parents if folder.name == "@openai"), program)
        access = dict.fromkeys((":minimal", str(package), str(workspace.skills)), "read")
        access[str(workspace.work)] = "write" if "write" in settings.hosts.allow else "read"
        config: dict[str, Any] = {
            "model": settings.model,
            "approval_policy": "never",
            "default_permissions": "trial",
            **{f"permissions.trial.filesystem.{json.dumps(p, ensure_ascii=False)}": how for p, how in access.items()},
            "shell_environment_policy.inherit": "core",
            "allow_login_shell": False,
            "project_root_markers": [],
            "project_doc_max_bytes": 0,
            "web_search": "disabled",
            "check_for_update_on_startup": False,
            **{f"{table}.enabled": False for table in ("analytics", "feedback", "agents", "skills.bundled")},
            **{f"features.{name}": False for name in _FEATURES_OFF.split()},
            "features.omit_skill_descriptions": False if settings.hosts.descriptions else None,
            "skills.max_context_tokens": settings.hosts.listing_budget,
        }
        if login.url:
            provider = {"name": "evalkit", "base_url": login.url, "env_key": _KEY, "wire_api": "responses"}
            config |= {"model_provider": "evalkit"} | {f"model_providers.evalkit.{k}": v for k, v in provider.items()}
        return [(key, value) for key, value in config.items() if value is not None]

    def read(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "item.started" if event["item"]["type"] == "command_execution":
                self._running.add(event["item"]["id"])
            case "item.completed":
                self._item(event["item"])
            case "turn.completed":
                self._turn.end_step()
                self._turn.finished = True
            case "error" | "turn.failed" as kind:
                message = event.get("error", event)["message"]
                status = _STATUS.search(message)
                self._turn.fail(int(status[1]) if status else 0, message, final=kind == "turn.failed")
            case "thread.started" | "turn.started" | "item.started" | "item.updated":
                pass
            case _:
                raise ValueError

    def _item(self, item: dict[str, Any]) -> None:
        turn, kind = self._turn, item["type"]
        if kind == "command_execution":
            self._running.discard(item["id"])
            self._command(item["command"], item["aggregated_output"], ok=item["exit_code"] == 0)
        elif kind in _OTHER_TOOLS:
            turn.tool(kind, None, "", ok=item.get("status") != "failed")
        elif kind == "agent_message":
            turn.text = item["text"]
        elif kind in ("reasoning", "todo_list", "error"):  # an error item is only a warning
            return
        else:
            raise ValueError
        self._answered = True
        if kind != "agent_message" and not self._running:
            turn.end_step()

    def _command(self, command: str, output: str, *, ok: bool) -> None:
        turn, library = self._turn, self._turn.session.library
        if not ok and (broken := _NO_SANDBOX.match(output)):
            raise Halt(f"the sandbox of Codex does not work here ({broken[0][:200]}). Allow user namespaces.")
        asked = [name for read in READ.findall(command) for name in turn.skills_in(read)]
        run = [name for call in _RUNS.findall(command) for name in turn.skills_in(call, "scripts/") if name in library]
        # The output shows reads that the command does not: by a wildcard, or from inside the skill's folder.
        seen = [name for name in _FRONTMATTER.findall(output) if name in library]
        loads = [name for name in asked if ok or name in seen or name not in library] + seen + run
        for name in dict.fromkeys(loads):
            turn.load(name)
        if run or not loads:
            turn.tool("shell", {"command": command}, output, ok=ok)

    def close(self) -> None:
        turn, calls = self._turn, self._calls()[self._earlier_calls :]
        # Codex may be stopped before it has saved the last call's usage.
        unsaved = self._answered and (not calls or (not turn.finished and len(calls) < turn.steps))
        for usage in calls + [Usage()] * unsaved:
            turn.reply(usage)

    def _calls(self) -> list[Usage]:
        """The stream gives usage only as a sum after the last call. The session's file has each call's as it ends."""
        calls: dict[int, Usage] = {}
        for file in sorted(self._home.glob("sessions/**/*.jsonl")):
            for line in file.read_bytes().splitlines():
                if b'"token_count"' in line:
                    with suppress(LookupError, TypeError, ValueError):
                        info = json.loads(line)["payload"]["info"]
                        last = info["last_token_usage"]
                        calls[info["total_token_usage"]["total_tokens"]] = Usage(
                            input=last["input_tokens"],
                            output=last["output_tokens"],
                            cached=last["cached_input_tokens"],
                            cache_write=last.get("cache_write_input_tokens", 0),
                            reasoning=last["reasoning_output_tokens"],
                        )
        return [usage for usage in calls.values() if usage.input]
