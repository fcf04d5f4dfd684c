"""Tell a server's faults apart, and spot replies that only look like answers."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import msgspec

from evalkit._util.errors import TrialError
from evalkit._util.secrets import mask_error
from evalkit.core.catalogue import estimate_tokens
from evalkit.core.messages import Reply, Request
from evalkit.models.rules import Kind, Quirk, errors_like

_WAIT_IN_WORDS = re.compile(r"(?:try again|retry) in (\d{1,9}(?:\.\d+)?)(ms|s)\b")
_UNUSABLE = {
    "refused": "the provider's content filter or the model refused the query. Reword or skip the case.",
    "aborted": "the server gave up on the reply. Check its log, or run again.",
    "malformed": "the reply ends in a tool call but holds none. Check the server's tool-call parser.",
}


@dataclass
class Fault:
    kind: Kind
    message: str
    parameter: str = ""
    wait: float | None = None
    quirks: tuple[Quirk, ...] = ()
    """Those that might mend a refusal, the likeliest first."""


def classify(status: int, body: bytes, headers: Mapping[str, str], host: str) -> Fault:
    """Name the fault in an error response, or in a 200 that holds an error."""
    error = _error_in(body)
    said = str(error.get("message") or "")
    # OpenRouter's own message says only that the provider failed.
    if isinstance(metadata := error.get("metadata"), dict) and metadata.get("raw"):
        upstream = _error_in(raw.encode() if isinstance(raw := metadata["raw"], str) else msgspec.json.encode(raw))
        error, said = upstream | error, f"{said}: {upstream['message']} {upstream.get('code') or ''}"
    text = " ".join([*(str(error.get(key) or "") for key in ("type", "code", "param", "details")), said])
    message = f"HTTP {status}: {mask_error(said or text)}"
    if status == 200:
        status = code if isinstance(code := error.get("code"), int) else 429 if "rate_limit" in text else 500
    rules = list(errors_like(status, text, host))
    quirks = tuple(rule.quirk for rule in rules if rule.quirk)
    kind = rules[0].kind if rules else "refused"
    return Fault(kind, message, str(error.get("param") or ""), _asked_wait(headers, said), quirks)


def _error_in(body: bytes) -> dict[str, Any]:
    try:
        data = msgspec.json.decode(body)
    except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
        data = body.decode(errors="replace")
    if isinstance(data, list) and data:
        data = data[0]
    if isinstance(data, dict):
        data = data.get("error") or data
    return data if isinstance(data, dict) and "message" in data else {"message": str(data)}


def _asked_wait(headers: Mapping[str, str], message: str) -> float | None:
    """In seconds. OpenAI and Gemini may give it only in words."""
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        if "retry-after-ms" in headers:
            return max(0.0, float(headers["retry-after-ms"]) / 1000)
        return max(0.0, float(value) if value[:1].isdigit() else parsedate_to_datetime(value).timestamp() - time.time())
    if words := _WAIT_IN_WORDS.search(message):
        return float(words[1]) / (1000 if words[2] == "ms" else 1)
    return None


def prompt_tokens(request: Request) -> int:
    """An estimate, for budgets and for servers that report no usage."""
    tools = len(msgspec.json.encode(request.tools)) // 4 if request.tools else 0
    return tools + sum(4 + estimate_tokens(message.text) for message in request.messages)


def refuse_unusable(reply: Reply) -> None:
    """Raise for a reply that would otherwise be scored as "no skill was needed", or as the model's broken call."""
    if reply.ending in _UNUSABLE:
        raise TrialError(_UNUSABLE[reply.ending])
    if reply.ending == "cut off" and reply.calls and reply.calls[-1].given is None:
        raise TrialError("the reply was cut off in the middle of a tool call. Raise max_output_tokens.")
    if not reply.calls and not reply.text.strip():
        if reply.ending == "cut off":
            raise TrialError("the reply was cut off before it said anything. Raise max_output_tokens.")
        raise TrialError("the reply is empty: no text and no tool call. Check the model's chat template.")
