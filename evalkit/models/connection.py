"""One HTTP exchange, through the SDK of the wire's maker. An SDK is slow to import, so only the first call does."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec

from evalkit._util.errors import InputError
from evalkit._util.secrets import mask_error
from evalkit.config.services import key_in, model_at_hand
from evalkit.config.settings import ModelSettings
from evalkit.models.endpoint import Endpoint
from evalkit.models.faults import Fault, classify
from evalkit.models.sdk import import_sdk

_CONNECT_SECONDS = 4
_ANTHROPIC_VERSION = "2026-10-21"
"""Pinned, so that a newer SDK cannot change the shapes that wires/messages.py reads."""
# No server needs these headers, and the SDK's cost for a call grows with their number.
_ABOUT_THIS_MACHINE = ("Lang", "Package-Version", "OS", "Arch", "Runtime", "Runtime-Version", "Async")


class Connection:
    """Making one sends nothing. The two SDKs have the same shape, as far as it is used here."""

    def __init__(self, settings: ModelSettings, endpoint: Endpoint) -> None:
        self._endpoint, self._timeout = endpoint, settings.timeout
        key = _key(settings, endpoint)
        self._sdk: Any
        make: Callable[..., Any]
        if endpoint.wire == "messages":
            anthropic = import_sdk("anthropic")

            # The SDK sends the key as a bearer token, and other servers of this API look for it here.
            headers: dict[str, Any] = {"anthropic-version": _ANTHROPIC_VERSION, "x-api-key": key}
            self._sdk, make = anthropic, partial(anthropic.AsyncAnthropic, open_telemetry=False)
        else:
            openai = import_sdk("openai")

            headers = {"api-key": key} if settings.api_version or endpoint.host.endswith(".azure.com") else {}
            query = {"api-version": settings.api_version} if settings.api_version else None
            self._sdk, make = openai, partial(openai.AsyncOpenAI, default_query=query)
        self.client = make(
            api_key=key,
            base_url=endpoint.url,
            default_headers=headers | {f"X-Stainless-{name}": self._sdk.omit for name in _ABOUT_THIS_MACHINE},
            max_retries=0,
            timeout=self._sdk.Timeout(None, connect=_CONNECT_SECONDS),
            http_client=self._http_client(),
        )

    async def post(self, path: str, body: dict[str, Any]) -> dict[str, Any] | Fault:
        import httpx2

        try:
            # A deadline rather than a read timeout, which keep-alive blanks would defeat.
            async with asyncio.timeout(self._timeout):
                response = await self.client.post(
                    self._endpoint.url + path, content=msgspec.json.encode(body), cast_to=httpx2.Response
                )
        except self._sdk.APIStatusError as error:
            response = error.response
        except self._sdk.APIConnectionError as error:
            return Fault("down", mask_error(str(error.__cause__ or "") or str(error)))
        except TimeoutError:
            return Fault("stalled", f"no reply within {self._timeout:g} s")
        if response.is_success:
            try:
                data = msgspec.json.decode(response.content, type=dict)
            except msgspec.DecodeError, UnicodeDecodeError:
                return Fault("busy", "the reply is not a JSON object")
            if not data.get("error"):
                return data
        return classify(response.status_code, response.content, response.headers, self._endpoint.host)

    async def close(self) -> None:
        await self.client.close()

    def _http_client(self) -> Any:
        import httpx2

        # A proxy's loopback is not ours. The environment's certificates still count there.
        direct = {"trust_env": False, "verify": httpx2.create_ssl_context()} if self._endpoint.is_loopback else {}
        try:
            return self._sdk.DefaultAioHttpClient(follow_redirects=False, **direct)
        except ValueError, httpx2.InvalidURL:
            raise InputError(
                "HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or NO_PROXY cannot be read. Write a proxy like http://HOST:PORT."
            ) from None


def _key(settings: ModelSettings, endpoint: Endpoint) -> str:
    key = key_in(endpoint.key_variable)
    if not key and endpoint.needs_a_key:
        offer = model_at_hand(clis=False)
        other = f"pass {offer}" if offer.ready and not settings.base_url else "pass --base-url for a local server"
        raise InputError(f"no API key for {endpoint.host}. Set {endpoint.key_variable}, or {other}.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{endpoint.key_variable} holds characters that no key has. Set it again.")
    return key or "none"
