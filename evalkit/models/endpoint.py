"""Where a model is reached, in which wire format, and with which key."""

import os
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

from evalkit._util.errors import InputError
from evalkit.config.services import ANTHROPIC, OPENAI, SERVICES, key_in
from evalkit.config.settings import ModelSettings, WireName

OPENAI_URL = OPENAI.url


class Endpoint(NamedTuple):
    url: str
    """What the wire's path is added to."""
    wire: WireName
    key_variable: str

    @property
    def host(self) -> str:
        return _host(self.url)

    @property
    def is_loopback(self) -> bool:
        with suppress(ValueError):
            return (address := ip_address(self.host)).is_loopback or address.is_unspecified
        return f".{self.host}".endswith(".localhost")

    @property
    def is_anthropics_openai_layer(self) -> bool:
        return self.host == _host(ANTHROPIC.url) and self.wire != "messages"

    @property
    def needs_a_key(self) -> bool:
        return any(_host(service.url) == self.host for service in SERVICES)


def endpoint_of(settings: ModelSettings) -> Endpoint:
    wire: WireName
    if settings.uses_messages:
        # Anthropic's SDK is given an address without the version, and OpenAI's one with it. Either will do here.
        given = _checked(settings.base_url or os.environ.get("ANTHROPIC_BASE_URL") or ANTHROPIC.url)
        url, wire, usual_key = given.removesuffix("/v1") + "/v1", "messages", ANTHROPIC.key
    else:
        url, usual_key = base_url(settings), OPENAI.key
        wire = settings.wire or ("responses" if f".{_host(url)}".endswith(".api.openai.com") else "chat")
    if settings.api_key_env != OPENAI.key:
        return Endpoint(url, wire, settings.api_key_env)
    # A service's own variable comes first, so that one provider's key is not sent to another.
    own = [service.key for service in SERVICES if _host(service.url) == _host(url)]
    return Endpoint(url, wire, next(filter(key_in, [*own, usual_key]), [*own, usual_key][0]))


def base_url(settings: ModelSettings) -> str:
    """The OpenAI-compatible address that the settings lead to, whatever the model. Agent CLIs are given it too."""
    return _checked(settings.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL)


def _host(url: str) -> str:
    return urlsplit(url).hostname or ""


def _checked(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if "@" in parts.netloc or parts.query:
            raise InputError(
                "the base URL has a password or a query. Put the key in the variable that `api_key_env` names, such "
                "as OPENAI_API_KEY, and an API version in the setting `api_version`."
            )
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.rstrip("/")
    raise InputError("the base URL is not an http(s) address. Write it like http://127.0.0.1:8000/v1.")
