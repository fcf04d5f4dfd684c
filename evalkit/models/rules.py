"""Every provider's rules, as one table. tests/models/test_rules.py has an example for each row.

A gateway or a local address hides who is behind it. So a row goes by what a server says, or by the model's name,
and seldom by its host.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

Kind = Literal["key", "not found", "quota", "rate", "busy", "down", "stalled", "too long", "filtered", "refused"]
"""What a failed call means."""

Quirk = Literal[
    "no temperature",
    "own temperature",  # only one that the user has set is sent
    "max_completion_tokens",  # the name of `max_tokens`
    "no include",  # encrypted reasoning is not asked for
    "cache key",  # requests with one catalogue are sent to one machine
    "cache marks",  # OpenAI's explicit breakpoints
    "no cache fields",
    "no blanks",  # a blank message gets a visible stand-in
    "reasoning in every turn",
    "no earlier thinking",
    "json_object",  # in place of a schema
    "no JSON mode",  # the prompt alone asks for JSON
    "reasoning tag",  # an answer starts with a <reasoning> block
    "hosted",  # it is billed and never cuts a prompt, even through a gateway on this machine
]
"""A way in which a server must be asked, or read, differently."""

BadEnding = Literal["cut off", "refused", "aborted", "malformed"]


class Error(NamedTuple):
    """An error with these words, and any of these statuses. A refusal's `quirk` is tried in a new request."""

    kind: Kind
    words: str = ""
    statuses: tuple[int, ...] | range = ()
    host: str = ""
    quirk: Quirk | None = None


class Ending(NamedTuple):
    """The reason that a reply gives for its end."""

    means: BadEnding
    words: str


class Known(NamedTuple):
    """What holds from the first request, for a model of this name at this host."""

    quirk: Quirk
    model: str = ""
    host: str = ""


_AT_OPENAI = r"(^|\.)api\.openai\.com$"

# Patterns ignore case. Of the errors and of the endings, the first row that fits decides.
RULES: dict[str, Error | Ending | Known] = {
    # Money
    "DashScope: its code for no money is a throttle": Error("rate", "insufficient_quota", (429,), host="aliyuncs"),
    "DashScope: debt": Error("quota", "Arrearage"),
    "OpenAI: no credit": Error("quota", "insufficient_quota|credit_balance"),
    "OpenAI: a spend limit": Error("quota", "(usage|spend)_limit_exceeded"),
    "Anthropic: the tier's spend limit": Error("quota", "enforced_spend_limit_reached"),
    "Anthropic: the user's own spend limit": Error("quota", "API usage limits"),
    "Anthropic: no credit": Error("quota", "credit balance is too low"),
    "Any: payment required": Error("quota", statuses=(402,)),
    # Keys and filters. OpenRouter's moderation is a 403.
    "Any: unauthorised": Error("key", statuses=(401,)),
    "OpenAI, Azure: a content filter": Error("filtered", "content[_ ](filter|policy|management)"),
    "OpenRouter: moderation": Error("filtered", "moderation|flagged"),
    "DashScope: moderation": Error("filtered", "data_inspection_failed"),
    "Any: forbidden": Error("key", statuses=(403,)),
    "Gemini: a bad key is a 400": Error("key", "invalid_api_key|API_KEY_INVALID|API key not valid|a valid API key"),
    # Rate limits. Their wording often speaks of tokens, so they come before length.
    "OpenAI: one request is over a minute's allowance": Error("too long", "Request too large for"),
    "Any: too many requests": Error("rate", statuses=(429,)),
    # Length
    "Any: too large a body": Error("too long", statuses=(413,)),
    "OpenAI, vLLM, llama.cpp, Ollama: the context": Error("too long", "context[_ ](length|size|window)"),
    "OpenAI: too long a message": Error("too long", "string_above_max_length"),
    "Anthropic, Bedrock: too long": Error("too long", "(prompt|input|request) (is )?too long"),
    "Anthropic: no room for the answer": Error("too long", "context limit"),
    "Bedrock: too many tokens": Error("too long", "too many input tokens"),
    "Gemini: the token count": Error("too long", "input token count|maximum number of tokens"),
    "LM Studio: the window": Error("too long", r"n_keep\b.{0,30}\bn_ctx"),
    "Cerebras: the length": Error("too long", "while limit is"),
    "Zhipu: the length": Error("too long", "exceeds max length"),
    "DashScope: the length": Error("too long", "range of input length"),
    "xAI: the length": Error("too long", "maximum prompt length"),
    # The address, and the server's health
    "Any: no such path, or a redirect": Error("not found", statuses=(*range(300, 400), 404, 405)),
    "OpenAI: no such model": Error("not found", "model_not_found"),
    "Any: overloaded, as with Anthropic's 529": Error("busy", statuses=(408, 409, *range(500, 600))),
    # Refusals that another request mends
    "OpenAI, Anthropic: a fixed temperature": Error("refused", r"\btemperature\b", quirk="no temperature"),
    "OpenAI: max_tokens is renamed": Error("refused", r"\bmax_tokens\b", quirk="max_completion_tokens"),
    "Responses: nothing to include": Error("refused", r"\binclude\b", quirk="no include"),
    "Gateways: no cache fields": Error("refused", "prompt_cache_|cache_control", quirk="no cache fields"),
    "DeepSeek: reasoning goes back": Error("refused", "reasoning_content", quirk="reasoning in every turn"),
    "Anthropic: new tools void earlier thinking": Error(
        "refused", "bound to a different conversation", quirk="no earlier thinking"
    ),
    "DeepSeek: no json_schema": Error("refused", "response_format|json_schema|text.format", quirk="json_object"),
    "Gateways: no JSON mode": Error(
        "refused", "response_format|json_object|text.format|output_config", quirk="no JSON mode"
    ),
    "Any: a blank message, whatever the words": Error("refused", quirk="no blanks"),
    # Replies that are no answer
    "OpenAI: out of tokens": Ending("cut off", "length|max_output_tokens"),
    "Anthropic: out of tokens": Ending("cut off", "max_tokens|model_context_window_exceeded"),
    "Gemini: a call that it could not parse": Ending("malformed", ".*MALFORMED_FUNCTION_CALL"),
    "OpenAI, Gemini, Zhipu: filtered": Ending("refused", "content_filter.*|sensitive"),
    "Anthropic, OpenAI: the model refused": Ending("refused", "refusal"),
    "vLLM, DeepSeek: aborted": Ending("aborted", "abort(ed)?|insufficient_system_resource"),
    "OpenRouter, Zhipu: failed upstream": Ending("aborted", "(network_)?error"),
    "Responses: not completed": Ending("aborted", "incomplete.*|failed|cancelled|queued|in_progress"),
    "Anthropic: not completed": Ending("aborted", "pause_turn|schema_enforcement_failed"),
    # Known beforehand
    "Claude, Gemini: no blank message": Known("no blanks", "claude|gemini"),
    "Gemini 3: it may loop below temperature 1": Known("own temperature", "gemini-[3-9]"),
    "OpenAI: models that always reason": Known("no temperature", r"^(o\d|gpt-[5-9])", _AT_OPENAI),
    "OpenAI: the limit takes in reasoning": Known("max_completion_tokens", host=_AT_OPENAI),
    "OpenAI: a key finds the cache": Known("cache key", host=_AT_OPENAI),
    "OpenAI: from gpt-5.6, a cache write is billed": Known("cache marks", r"^gpt-(5\.[6-9]|[6-9])"),
    "Bedrock: gpt-oss reasons in its answer": Known("reasoning tag", "gpt-oss"),
    "Claude, GPT, Gemini: never run locally": Known("hosted", r"(^|/)(claude-|gemini-|gpt-\d|o\d)"),
}


def errors_like(status: int, text: str, host: str) -> Iterator[Error]:
    for rule in RULES.values():
        if isinstance(rule, Error) and status in (rule.statuses or (status,)):  # noqa: SIM102
            if _has(rule.words, text) and _has(rule.host, host):
                yield rule


def meaning_of(ending: object) -> BadEnding | Literal["done"]:
    """Servers have many words for a reply that ended well, so any other is taken for one."""
    endings = (rule for rule in RULES.values() if isinstance(rule, Ending))
    return next((rule.means for rule in endings if re.fullmatch(rule.words, str(ending), re.IGNORECASE)), "done")


def known_quirks(model: str | None, host: str) -> frozenset[Quirk]:
    known = (rule for rule in RULES.values() if isinstance(rule, Known))
    return frozenset(rule.quirk for rule in known if _has(rule.model, model or "") and _has(rule.host, host))


def _has(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None
