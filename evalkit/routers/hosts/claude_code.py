"""Claude Code. The model loads a skill with the tool `Skill`."""

import json
import os
import re
from typing import Any, ClassVar

from evalkit._util.errors import Halt, TrialError
from evalkit.config.settings import Settings
from evalkit.core.usage import Usage
from evalkit.models.endpoint import base_url
from evalkit.routers.hosts.adapter import Keys, Launch, Login, find_login, usable_keys
from evalkit.routers.hosts.turn import Turn
from evalkit.routers.hosts.workspace import Workspace

_KEY = "ANTHROPIC_API_KEY"
# A mention of @/a/file, in a query or a body, would attach that file with no check.
_OFF = "NONESSENTIAL_TRAFFIC FILE_MENTIONS CLAUDE_MDS AUTO_MEMORY BACKGROUND_TASKS"
# For each of `allow`: the tools, and the rule that approves them.
_MORE = {"write": ("Edit,Write", "Edit(./**)")}
_BUILT_IN_SKILLS = ("plugin-authoring", "doctor")
_REMARKS = ("rate_limit_event", "tool_progress", "tool_use_summary", "auth_status", "keep_alive")


def _usage(counts: dict[str, Any]) -> Usage:
    read, written = (counts.get(f"cache_{how}_input_tokens") or 0 for how in ("read", "creation"))
    total = counts["input_tokens"] + read + written
    return Usage(input=total, output=counts["output_tokens"], cached=read, cache_write=written)


class ClaudeCode:
    skills_folder: ClassVar[str] = ".claude/skills"
    prompt_tokens: ClassVar[int] = 10_000

    def __init__(self, turn: Turn, workspace: Workspace) -> None:
        self._turn = turn
        self._calls: dict[str, dict[str, Any]] = {}
        """The tool calls that have no result yet."""
        self._message: dict[str, Any] = {}
        """The reply being streamed."""

    @staticmethod
    def keys(settings: Settings) -> Keys:
        url = base_url(settings).removesuffix("/v1") if settings.base_url else os.environ.get("ANTHROPIC_BASE_URL")
        return usable_keys(settings, url or None, {_KEY: _KEY}, "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_BASE_URL")

    @staticmethod
    def prepare(settings: Settings) -> Login:
        return find_login(settings, ClaudeCode.keys(settings))

    def launch(self, executable: str, login: Login) -> Launch:
        turn, session = self._turn, self._turn.session
        more = [_MORE[name] for name in session.settings.hosts.allow]
        config = {
            **dict.fromkeys(("disableBundledSkills", "disableAllHooks", "disableSkillShellExecution"), True),
            "skillOverrides": {name: "off" for name in _BUILT_IN_SKILLS if name not in turn.names},
            "permissions": {"allow": ["Skill", f"Read(~/{self.skills_folder}/**)", *(rule for _, rule in more)]},
        }
        arguments = ["--print", "--output-format", "stream-json", "--verbose", "--include-partial-messages"]
        arguments += ["--tools", ",".join(["Skill,Read,Glob,Grep", *(tools for tools, _ in more)])]
        arguments += ["--permission-mode", "dontAsk", "--setting-sources", "user", "--strict-mcp-config"]
        arguments += ["--settings", json.dumps(config), *(["--continue"] if session.record.turn else [])]
        arguments += [f"--model={session.settings.model}"] if session.settings.model else []
        environment = {f"CLAUDE_CODE_DISABLE_{name}": "1" for name in _OFF.split()}
        given = {
            "ANTHROPIC_BASE_URL": login.url,
            "SLASH_COMMAND_TOOL_CHAR_BUDGET": session.settings.hosts.listing_budget,
        }
        # A prompt that starts with /name loads that skill, and no event says so.
        typed = re.match(r"/(\S+)", turn.prompt)
        if (
            typed
            and (name := turn.names.get(typed[1]))
            and session.library[name].meta.get("user-invocable") is not False
        ):
            turn.load(name)
        return Launch(arguments, environment | {name: str(value) for name, value in given.items() if value})

    def read(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "system":
                self._system(event)
            case "stream_event":
                self._stream(event["event"])
            case "assistant":
                for block in event["message"]["content"]:
                    if block["type"] == "tool_use":
                        self._calls[block["id"]] = block
                    elif block["type"] == "text":
                        self._turn.text = block["text"]
            case "user":
                for block in event["message"]["content"]:
                    if isinstance(block, dict) and block["type"] == "tool_result":
                        self._result(self._calls.pop(block["tool_use_id"]), block)
            case "result" if event["is_error"]:
                self._turn.fail(event.get("api_error_status") or 0, str(event.get("result") or event["subtype"]))
            case "result":
                if not self._turn.used and event["usage"]["output_tokens"]:  # it fell back on not streaming
                    self._turn.reply(_usage(event["usage"]))
                self._turn.end_step()
                self._turn.finished = True
            case kind if kind not in _REMARKS:
                raise ValueError

    def _system(self, event: dict[str, Any]) -> None:
        if event["subtype"] == "api_retry":
            self._turn.fail(event.get("error_status") or 0, str(event.get("error")), final=False)
        elif event["subtype"] == "init" and "Skill" not in event["tools"]:
            raise Halt(f"{self._turn.host} started without its Skill tool. Check this machine's managed settings.")

    def _stream(self, event: dict[str, Any]) -> None:
        """Only these events tell where a reply ends, and its real output tokens."""
        if event["type"] == "message_start":
            self._message = event["message"]
        elif event["type"] == "message_delta":
            self._message["usage"] |= {key: count for key, count in event["usage"].items() if count}
            self._message["stop_reason"] = event["delta"].get("stop_reason")
        elif event["type"] == "message_stop":
            message, self._message = self._message, {}
            self._turn.reply(_usage(message["usage"]), message["model"])
            if message.get("stop_reason") == "refusal":
                raise TrialError(f"the model refused the request from {self._turn.host}. Reword the case.")
            self._end_step()

    def _result(self, call: dict[str, Any], block: dict[str, Any]) -> None:
        turn, name, given = self._turn, call["name"], call["input"]
        ok, content = not block.get("is_error"), block.get("content", "")
        result = content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
        if name == "Skill":
            folder = str(given.get("skill") or "").strip().removeprefix("/")
            turn.skill_call(name, turn.names.get(folder, folder), result, ok=ok)
        else:
            turn.file_read(name, given, result, ok=ok, path=name == "Read" and given.get("file_path"))
        self._end_step()

    def _end_step(self) -> None:
        """A tool may finish before the reply that called it does, or after."""
        if not self._message and not self._calls:
            self._turn.end_step()

    def close(self) -> None:
        pass
