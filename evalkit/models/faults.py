"""Tell a server's faults apart, and spot replies that only look like answers."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any, Literal

import msgspec

from evalkit._util.errors import TrialError
from evalkit._util.secrets import mask_error
from evalkit.core.catalogue import estimate_tokens
from evalkit.core.messages import Reply, Request

Kind = Literal["key", "not found", "quota", "rate", "busy", "down", "stalled", "too long", "filtered", "refused"]

_TOO_LONG = re.compile(
    r"context[_ ](length|size|window)|(prompt|input|request) is too long|string_above_max_length"
    r"|range of input length|maximum (number of tokens|prompt length)|input token count",
    re.IGNORECASE,
)
_NO_MONEY = re.compile(r"insufficient_quota|credit_balance|usage_limit_exceeded|spend_limit_exceeded|Arrearage")
_FILTERED = re.compile(r"content[_ ](filter|policy|management)|data_inspection_failed|moderation|flagged", re.I)
_BAD_KEY = re.compile(r"invalid_api_key|API_KEY_INVALID|API key not valid|pass a valid API key")


@dataclass
class Fault:
    kind: Kind
    message: str
    parameter: str = ""
    wait: float | None = None


def classify(status: int, body: bytes, headers: Mapping[str, str], host: str) -> Fault:
    """Name the fault in an error response, or in a 200 that holds an error."""
    error = _error_in(body)
    text = " ".join(str(error.get(key) or "") for key in ("type", "code", "message"))
    message = f"HTTP {status}: {mask_error(str(error.get('message') or text))}"
    if status == 200:
        code = error.get("code")
        status = (
            code if isinstance(code, int) else 429 if "rate_limit" in text else 400 if _TOO_LONG.search(text) else 500
        )
    kind: Kind
    # DashScope uses OpenAI's code for an empty account to mean a passing throttle.
    if status == 402 or (_NO_MONEY.search(text) and not (status == 429 and "aliyuncs" in host)):
        kind = "quota"
    elif _FILTERED.search(text) and status != 401:
        kind = "filtered"
    elif status in (401, 403) or _BAD_KEY.search(text):
        kind = "key"
    elif status == 429:
        kind = "rate"
    elif status == 413 or _TOO_LONG.search(text):
        kind = "too long"
    elif status in (404, 405) or 300 <= status < 400 or "model_not_found" in text:
        kind = "not found"
    else:
        kind = "busy" if status >= 500 or status in (408, 409) else "refused"
    return Fault(kind, message, str(error.get("param") or ""), _retry_after(headers))


def _error_in(body: bytes) -> dict[str, Any]:
    try:
        data = msgspec.json.decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError):
        data = body.decode(errors="replace")
    if isinstance(data, list) and data:
        data = data[0]
    if isinstance(data, dict):
        data = data.get("error") or data
    return data if isinstance(data, dict) and "message" in data else {"message": str(data)}


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    try:
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        return float(value) if value[:1].isdigit() else parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return None


def prompt_tokens(request: Request) -> int:
    """An estimate, for budgets and for servers that report no usage."""
    tools = len(msgspec.json.encode(request.tools)) // 4 if request.tools else 0
    return tools + sum(4 + estimate_tokens(message.text) for message in request.messages)


def vet(request: Request, reply: Reply) -> Reply:
    """Refuse a reply that would otherwise be scored as "no skill was needed"."""
    if not reply.calls and not reply.text.strip():
        if reply.ending == "cut off":
            raise TrialError("the reply was cut off before it said anything. Raise max_output_tokens.")
        raise TrialError("the reply is empty: no text and no tool call. Check the model's chat template.")
    usage = reply.usage
    if not usage.input:
        usage.input, usage.estimated = prompt_tokens(request), True
        said = reply.text + "".join(call.name + call.arguments for call in reply.calls)
        usage.output = usage.output or max(1, estimate_tokens(said))
    # No server has a window under 512 tokens, or truncates a prompt that fits in 2,048.
    elif 256 <= usage.input < 0.9 * (floor := sum(_fewest_tokens(m.text) for m in request.messages)) and floor > 1500:
        raise TrialError(
            f"the server read {usage.input:,} tokens of a prompt of at least {floor:,}, so it cut the prompt. "
            "Raise its context length (Ollama: OLLAMA_CONTEXT_LENGTH)."
        )
    return reply


@lru_cache(maxsize=8)
def _fewest_tokens(text: str) -> int:
    """No tokenizer does better than a token a word, or than one for two Chinese characters."""
    return len(text.split()) + (len(text.encode()) - len(text)) // 6
