"""Which values in the settings and the environment may be credentials, and what is stored in their place."""

import os
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from evalkit._util.digest import digest
from evalkit._util.secrets import protect
from evalkit.config.services import SERVICES
from evalkit.config.settings import Settings

_URL_VARIABLES = ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL")
_ORDINARY_SEGMENT = re.compile(
    r"v\d+(alpha|beta)?\d*|api|openai|anthropic|deployments|models|inference|compatible-mode"
)
_PLAIN_PARAMETERS = {
    *("reasoning_effort", "effort", "verbosity", "summary", "type", "service_tier", "tool_choice", "stop", "order"),
    *("host", "version", "allow", "shortlist", "model", "query_prefix", "skill_prefix"),
}
"""Providers' and evalkit's own parameters whose values are words that a reviewer wants to read."""
_HASHED = re.compile(r"#[0-9a-f]{8}")


def protect_credentials(settings: Settings) -> None:
    """Have every credential that these settings lead to masked wherever text enters."""
    models = [settings, *settings.helpers.values()]
    variables = [settings.retrieval.api_key_env, *(each.key for each in SERVICES), *settings.credentials.values()]
    for variable in (*variables, *(model.api_key_env for model in models)):
        protect(os.environ.get(variable, ""))
    urls = [settings.retrieval.base_url, *map(os.environ.get, _URL_VARIABLES), *(model.base_url for model in models)]
    for url in filter(None, urls):
        for segment in private_segments(url):
            protect(segment, only_in_errors=True)
    for model in models:
        for text in _private_texts(model.params):
            for part in (text, *(word for word in re.split(r"[\s:=]", text) if len(word) >= 6)):
                protect(part, only_in_errors=True)


def private_segments(url: str) -> list[str]:
    """Some gateways take the key as part of the path, so any unusual part may be one."""
    try:
        return [part for part in urlsplit(url).path.split("/") if part and not _ORDINARY_SEGMENT.fullmatch(part)]
    except ValueError:
        return [url]


def storable(value: Any, name: str = "") -> Any:
    """Parameters as a baseline keeps them: a text that could be a credential becomes its hash."""
    if isinstance(value, dict):
        return {key: storable(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item, name) for item in value]
    return f"#{digest(value, length=8)}" if _is_private(value, name) else value


def _is_private(value: Any, name: str) -> bool:
    return isinstance(value, str) and name not in _PLAIN_PARAMETERS and not _HASHED.fullmatch(value)


def _private_texts(value: Any, name: str = "") -> Iterator[str]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else ((name, item) for item in value):
            yield from _private_texts(item, key)
    elif _is_private(value, name):
        yield value
