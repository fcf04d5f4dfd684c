"""What the wire formats have in common."""

import json
from pathlib import PureWindowsPath
from typing import Any, Protocol

from evalkit._util.digest import digest
from evalkit.config.settings import ModelSettings
from evalkit.core.messages import Call, Message, Reply, Request
from evalkit.core.usage import Usage
from evalkit.models.rules import Quirk

Json = dict[str, Any]
Quirks = frozenset[Quirk]

_LONG_CONVERSATION = 3
"""In replies. Most end sooner, and a cache write that is never read costs a quarter more than none."""


class Wire(Protocol):
    """Each is a module of this package."""

    PATH: str

    def encode(self, request: Request, settings: ModelSettings, quirks: Quirks) -> Json: ...

    def decode(self, body: Json, quirks: Quirks) -> Reply: ...


def caches_the_conversation(request: Request) -> bool:
    """Whether the messages after the catalogue are worth a cache write too."""
    return sum(message.role == "assistant" for message in request.messages) >= _LONG_CONVERSATION


def in_two_parts(system: Message, kind: str, mark: Json) -> list[Json]:
    """The text that trials share, which `mark` makes a breakpoint of, and then the trial's own ending."""
    ending = [{"type": kind, "text": system.ending}] if system.ending else []
    return [{"type": kind, "text": system.text, **mark}, *ending]


def served_model(body: Json) -> str:
    """llama.cpp and vLLM answer with the path of the weights, which does not belong in a committed file."""
    model = PureWindowsPath(name := str(body.get("model") or ""))
    return model.name if model.root else name


# The rest is for OpenAI's two formats.


def openai_options(request: Request, settings: ModelSettings, quirks: Quirks) -> Json:
    options: Json = {}
    left_to_the_model = "own temperature" in quirks and settings.temperature is None
    if "no temperature" not in quirks and not left_to_the_model:
        options["temperature"] = settings.temperature or 0.0
    if request.force_tool:
        options["tool_choice"] = "required"
    if "cache key" in quirks and "no cache fields" not in quirks:
        options["prompt_cache_key"] = digest(request.messages[0].text)
    # The implicit breakpoint comes after the query, so each call would pay to write what no other reads.
    if _has_marks(quirks) and not caches_the_conversation(request):
        options["prompt_cache_options"] = {"mode": "explicit"}
    return options


def openai_content(message: Message, request: Request, quirks: Quirks, kind: str) -> str | list[Json]:
    if message.role == "system" and request.worth_caching and _has_marks(quirks):
        return in_two_parts(message, kind, {"prompt_cache_breakpoint": {"mode": "explicit"}})
    return message.whole


def _has_marks(quirks: Quirks) -> bool:
    return "cache marks" in quirks and "no cache fields" not in quirks


def sendable(call: Call) -> str:
    """Servers refuse a history that holds broken arguments, which would turn the model's failure into an error."""
    return "{}" if call.given is None else call.arguments


def openai_call(identifier: object, function: Json) -> Call:
    arguments = function.get("arguments")
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return Call(id=str(identifier), name=str(function.get("name") or ""), arguments=text)


def openai_usage(usage: Json, given: str, made: str) -> Usage:
    prompt = int(usage.get(f"{given}_tokens") or 0)
    details = usage.get(f"{given}_tokens_details") or {}
    visible = int(usage.get(f"{made}_tokens") or 0)
    # Gemini leaves thinking out of its output count but not out of the total.
    output = max(visible, int(usage.get("total_tokens") or 0) - prompt) if prompt else visible
    reasoning = (usage.get(f"{made}_tokens_details") or {}).get("reasoning_tokens")
    return Usage(
        input=prompt,
        output=output,
        cached=int(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0),
        cache_write=int(details.get("cache_write_tokens") or 0),
        reasoning=int(reasoning or output - visible),
    )
