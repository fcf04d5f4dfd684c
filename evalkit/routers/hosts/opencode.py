"""OpenCode. The model loads a skill with the tool `skill`."""

import json
import shutil
from typing import Any, ClassVar

from evalkit._util.errors import InputError, TrialError
from evalkit.config.settings import Settings
from evalkit.core.usage import Usage
from evalkit.routers.hosts.adapter import DEFAULT_KEY, Keys, Launch, Login, find_login, openai_url, usable_keys
from evalkit.routers.hosts.turn import Turn
from evalkit.routers.hosts.workspace import Workspace

_KEY = "EVALKIT_HOST_KEY"
_OFF = "AUTOUPDATE AUTOCOMPACT MODELS_FETCH DEFAULT_PLUGINS LSP_DOWNLOAD PROJECT_CONFIG EXTERNAL_SKILLS CLAUDE_CODE"
_PERMISSIONS = {"write": "edit"}
_BUILT_IN_SKILL = "customize-opencode"


def _model(settings: Settings, url: str | None) -> tuple[str, str]:
    """The provider, and the model's id there."""
    if not settings.model:
        raise InputError("the opencode router needs a model. Pass --model PROVIDER/NAME, or NAME with --base-url.")
    provider, slash, name = settings.model.partition("/")
    return ("evalkit", settings.model) if url else (provider, name) if slash else ("openai", settings.model)


class OpenCode:
    skills_folder: ClassVar[str] = ".config/opencode/skills"
    prompt_tokens: ClassVar[int] = 3500

    def __init__(self, turn: Turn, workspace: Workspace) -> None:
        self._turn, self._workspace = turn, workspace

    @staticmethod
    def keys(settings: Settings) -> Keys:
        provider, _ = _model(settings, url := openai_url(settings))
        variable = DEFAULT_KEY if url else f"{provider.upper().replace('-', '_')}_API_KEY"
        return usable_keys(settings, url, {variable: _KEY})

    @staticmethod
    def prepare(settings: Settings) -> Login:
        if not shutil.which("rg"):
            raise InputError(
                "OpenCode needs ripgrep to load a skill, and would download it in every trial. Install rg."
            )
        return find_login(settings, OpenCode.keys(settings))

    def launch(self, executable: str, login: Login) -> Launch:
        session = self._turn.session
        provider, model = _model(session.settings, login.url)
        service: dict[str, Any] = {"options": {"apiKey": f"{{env:{_KEY}}}"}, "models": {model: {}}}
        if login.url:
            service["npm"], service["options"]["baseURL"] = "@ai-sdk/openai-compatible", login.url
        allowed = ["read", "glob", "grep", *(_PERMISSIONS[name] for name in session.settings.hosts.allow)]
        config = {
            "model": f"{provider}/{model}",
            "provider": {provider: service},
            "enabled_providers": [provider],
            "share": "disabled",
            **dict.fromkeys(("autoupdate", "snapshot", "lsp", "formatter"), False),
            # The last rule that matches wins.
            "permission": {
                "*": "deny",
                **dict.fromkeys(allowed, "allow"),
                "skill": {"*": "allow"} | ({} if _BUILT_IN_SKILL in session.library else {_BUILT_IN_SKILL: "deny"}),
                "external_directory": {"*": "deny", f"{self._workspace.skills}/*": "allow"},
            },
        }
        environment = {f"OPENCODE_DISABLE_{name}": "1" for name in _OFF.split()}
        # It asks npm for its plugin kit at every start, and does not need it.
        environment |= {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "npm_config_offline": "true"}
        # Without a title, it would spend a model call on making one.
        resume = ["--continue"] if session.record.turn else ["--title", "trial"]
        return Launch(["run", "--pure", "--format", "json", *resume], environment)

    def read(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "tool_use":
                self._tool(event["part"]["tool"], event["part"]["state"])
            case "text":
                self._turn.text = event["part"]["text"]
            case "step_finish":
                self._step(event["part"]["reason"], event["part"]["tokens"])
            case "error":
                name, data = event["error"]["name"], event["error"].get("data", {})
                status = 413 if name == "ContextOverflowError" else data.get("statusCode", 0)
                self._turn.fail(status, data.get("message", name))
            case "step_start" | "reasoning":
                pass
            case _:
                raise ValueError

    def _tool(self, name: str, state: dict[str, Any]) -> None:
        ok, given = state["status"] == "completed", state["input"]
        result = state["output" if ok else "error"]
        if name == "skill":
            self._turn.skill_call(name, given.get("name"), result, ok=ok)
        else:
            self._turn.file_read(name, given, result, ok=ok, path=name == "read" and given.get("filePath"))

    def _step(self, reason: str, tokens: dict[str, Any]) -> None:
        turn, cache = self._turn, tokens["cache"]
        # OpenCode counts the cache and reasoning apart from input and output.
        usage = Usage(
            input=tokens["input"] + cache["read"] + cache["write"],
            output=tokens["output"] + tokens["reasoning"],
            cached=cache["read"],
            cache_write=cache["write"],
            reasoning=tokens["reasoning"],
        )
        turn.reply(usage)
        acted = turn.end_step()
        if not acted and reason not in ("stop", "tool-calls"):
            raise TrialError(f"the model's reply to {turn.host} ended early ({reason}). Run it again.")
        # Some servers say "stop" after a tool call, and OpenCode goes on all the same.
        turn.finished = not acted and reason == "stop"

    def close(self) -> None:
        pass
