"""An OpenAI-compatible server, reached through the openai SDK."""

import asyncio
import os
import random
import re
import time
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import msgspec

from evalkit._util.digest import digest
from evalkit._util.errors import Halt, InputError, TrialError
from evalkit._util.secrets import hide_live, mask_error
from evalkit.config.settings import ModelSettings
from evalkit.core.messages import Reply, Request
from evalkit.models.faults import Fault, classify, vet
from evalkit.models.wire import WIRES

if TYPE_CHECKING:
    import openai

OPENAI_URL = "https://api.openai.com/v1"

_ATTEMPTS = {"rate": 10, "busy": 6, "down": 4}
_LONGEST_WAIT = 120
_CONNECT_SECONDS = 4
_FAILURES_IN_A_ROW = {"down": 3, "stalled": 5}
# No server needs these headers, and the SDK's cost for a call grows with their number.
_ABOUT_THIS_MACHINE = ("Lang", "Package-Version", "OS", "Arch", "Runtime", "Runtime-Version", "Async")
_REASONS_ALWAYS = re.compile(r"(o\d|gpt-[5-9])")


def base_url(settings: ModelSettings) -> str:
    url = settings.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
    try:
        parts = urlsplit(url)
        if "@" in parts.netloc or parts.query:
            raise InputError(
                "the base URL has a password or a query. Put the key in OPENAI_API_KEY, and an API version in "
                "the setting `api_version`."
            )
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.rstrip("/")
    except ValueError:
        pass
    raise InputError("the base URL is not an http(s) address. Write it like http://127.0.0.1:8000/v1.")


def host_of(settings: ModelSettings) -> str:
    return urlsplit(base_url(settings)).hostname or ""


def is_local(settings: ModelSettings) -> bool:
    return host_of(settings) in ("localhost", "127.0.0.1", "::1")


class Endpoint:
    """Sends requests, retries what may pass, and stops the run on what will not."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._url, self._host = base_url(settings), host_of(settings)
        at_openai = self._host == "api.openai.com" or self._host.endswith(".api.openai.com")
        wire = settings.wire or ("responses" if at_openai else "chat")
        self._wire = WIRES[wire]
        self._key = os.environ.get(settings.api_key_env, "").strip()
        self._client: openai.AsyncOpenAI | None = None
        self._resume_at = 0.0
        self._failures = 0
        self._answered = False
        self._keyed_prefixes = at_openai

        # Parameters that a server may refuse without changing what is being asked.
        self._optional: dict[str, Any] = {}
        if not (at_openai and _REASONS_ALWAYS.match(settings.model or "")):
            self._optional["temperature"] = settings.temperature
        if settings.max_output_tokens:
            chat_name = "max_completion_tokens" if at_openai else "max_tokens"
            self._optional["max_output_tokens" if wire == "responses" else chat_name] = settings.max_output_tokens
        self._refused: set[str] = set()

    async def send(self, request: Request) -> Reply:
        body = {"model": self._settings.model, **self._optional, **self._wire.encode(request)}
        if self._keyed_prefixes:
            body["prompt_cache_key"] = digest(request.messages[0].text)
        attempt = 0
        while True:
            while (pause := self._resume_at - time.monotonic()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(pause)
            sent = self._accepted(body) | self._settings.params
            outcome = await self._post(self._wire.path, sent)
            if not isinstance(outcome, Fault):
                self._failures, self._answered = 0, True
                return vet(request, self._decode(outcome))
            if outcome.kind == "too long":
                return Reply(ending="too long", text=outcome.message)
            if not self._adapt(outcome, sent):
                attempt += 1
                await self._back_off(outcome, attempt)

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    def _accepted(self, body: dict[str, Any]) -> dict[str, Any]:
        if "max_tokens" in self._refused and "max_tokens" in body:
            body = body | {"max_completion_tokens": body["max_tokens"]}
        return {key: value for key, value in body.items() if key not in self._refused}

    def _adapt(self, fault: Fault, sent: dict[str, Any]) -> bool:
        """Stop sending a parameter of ours that the server says it does not take."""
        for name in ("temperature", "max_tokens", "include", "prompt_cache_key"):
            named = fault.parameter == name or (not fault.parameter and re.search(rf"\b{name}\b", fault.message))
            if fault.kind == "refused" and named and name in sent and name not in self._settings.params:
                self._refused.add(name)
                return True
        return False

    def _connect(self) -> "openai.AsyncOpenAI":
        import openai

        settings = self._settings
        if not self._key and self._url == OPENAI_URL:
            raise InputError(f"no API key. Set {settings.api_key_env}, or pass --base-url for a local server.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{settings.api_key_env} holds characters that no key has. Set it again.")
        key = self._key or "none"
        azure = settings.api_version or self._host.endswith(".azure.com")
        headers: dict[str, Any] = {f"X-Stainless-{name}": openai.omit for name in _ABOUT_THIS_MACHINE}
        return openai.AsyncOpenAI(
            api_key=key,
            base_url=self._url,
            default_headers=headers | ({"api-key": key} if azure else {}),
            default_query={"api-version": settings.api_version} if settings.api_version else None,
            max_retries=0,
            timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
            http_client=openai.DefaultAioHttpClient(follow_redirects=False),
        )

    async def _post(self, path: str, body: dict[str, Any]) -> dict[str, Any] | Fault:
        import httpx2
        import openai

        self._client = self._client or self._connect()
        try:
            # A deadline rather than a read timeout, which keep-alive blanks would defeat.
            async with asyncio.timeout(self._settings.timeout):
                response = await self._client.post(
                    self._url + path, content=msgspec.json.encode(body), cast_to=httpx2.Response
                )
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError as error:
            return Fault("down", mask_error(str(error.__cause__ or "") or str(error)))
        except TimeoutError:
            return Fault("stalled", f"no reply within {self._settings.timeout:g} s")
        if response.is_success:
            try:
                data = msgspec.json.decode(response.content, type=dict)
            except (msgspec.DecodeError, UnicodeDecodeError):
                return Fault("busy", "the reply is not a JSON object")
            if not data.get("error"):
                return data
        return classify(response.status_code, response.content, response.headers, self._host)

    def _decode(self, body: dict[str, Any]) -> Reply:
        try:
            reply = self._wire.decode(body)
            return msgspec.json.decode(hide_live(msgspec.json.encode(reply).decode()), type=Reply)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise TrialError("the reply has an unknown shape. Check the `wire` setting and the URL.") from None

    async def _back_off(self, fault: Fault, attempt: int) -> None:
        """Wait before another attempt, or raise if there should be none."""
        wait = fault.wait if fault.wait is not None else min(0.1 * 2**attempt, 20) * random.uniform(0.75, 1)
        if attempt >= _ATTEMPTS.get(fault.kind, 1) or wait > _LONGEST_WAIT:
            raise self._give_up(fault)
        if fault.kind == "rate":
            self._resume_at = max(self._resume_at, time.monotonic() + wait)
        else:
            await asyncio.sleep(wait)

    def _give_up(self, fault: Fault) -> Exception:
        seen, settings = fault.message, self._settings
        if fault.kind == "key":
            return InputError(f"{self._host} refused the key ({seen}). Set {settings.api_key_env} to a valid one.")
        if fault.kind == "not found":
            return InputError(
                f"{self._host} has no such model or path ({seen}). "
                f"Check the model {settings.model!r} and the base URL, which usually ends in /v1."
            )
        if fault.parameter == "reasoning_effort" and self._wire is WIRES["chat"]:
            return InputError(f'{seen} This model may call tools only through Responses: set wire = "responses".')
        if fault.kind == "quota":
            return Halt(f"the account's quota is spent ({seen}). Add credit and run again.")
        if fault.kind == "rate":
            return Halt(f"the rate limit does not lift ({seen}). Lower --concurrency, or run again later.")
        if fault.kind == "filtered":
            return TrialError(f"the provider's content filter refused the query ({seen}). Reword or skip the case.")
        problem = {
            "down": f"cannot reach {self._host} ({seen}). Start the server, or correct --base-url.",
            "stalled": f"{seen}. Raise --timeout, or lower --concurrency.",
            "busy": f"the server keeps failing ({seen}). Run again later.",
            "refused": f"the server refused the request ({seen}). Check the model and its `params`.",
        }[fault.kind]
        self._failures += 1
        never_there = fault.kind == "down" and not self._answered
        hopeless = never_there or self._failures >= _FAILURES_IN_A_ROW.get(fault.kind, 16)
        return Halt(problem) if hopeless else TrialError(problem)
