"""An example for each row of the providers' table. It must hold with the row, and fail without it."""

import asyncio
import json
from contextlib import suppress

import pytest
from scripted import Raw, Say, by_keyword, encode, error

from evalkit._util.errors import TrialError
from evalkit.agent.prompts import LOAD_SKILL
from evalkit.config.settings import ModelSettings, Settings
from evalkit.core.messages import Call, Message, Request
from evalkit.models.budget import Budget
from evalkit.models.client import Client
from evalkit.models.faults import classify
from evalkit.models.rules import RULES

OPENAI = "https://api.openai.com/v1"
SYSTEM, HELLO = Message(role="system", text="Reply in JSON.", ending=" 7"), Message(role="user", text="Hello")
PLAIN = Request(messages=[SYSTEM, HELLO])
BLANK = Request(messages=[SYSTEM, Message(role="user", text=" \n")])
JSON = Request(messages=[SYSTEM, HELLO], schema={"type": "object"})
SECOND_TURN = Request(messages=[SYSTEM, HELLO, Message(role="assistant", text="Hi"), HELLO], tools=[LOAD_SKILL])
THOUGHT = Request(
    messages=[
        *(SYSTEM, HELLO),
        Message(
            role="assistant",
            calls=[Call(id="1", name="load_skill", arguments="{}")],
            carry=[{"type": "thinking", "signature": "s"}, {"type": "tool_use", "id": "1"}],
        ),
        Message(role="tool", call_id="1", text="Done"),
    ]
)


def send(server, request, model="any", **settings):
    async def once():
        client = Client(ModelSettings(model=model, base_url=server.url, **settings))
        try:
            return await client.send(request)
        finally:
            await client.close()

    return asyncio.run(once())


def fault(kind, status, message="", host="example.invalid", **fields):
    body = json.dumps({"error": {"message": message, **fields}}).encode()
    return lambda server: classify(status, body, {}, host).kind == kind


def mended(message, is_refused, request=PLAIN, then=lambda body: True, **settings):
    """The server refuses some requests in these words, and evalkit finds one that it takes."""

    def holds(server):
        server.requests.clear()
        server.script = lambda asked: error(400, message) if is_refused(asked.body) else Say("Hi")
        return (
            send(server, request, **settings).text == "Hi"
            and is_refused(server.requests[0].body)
            and then(server.requests[-1].body)
        )

    return holds


def ends(means, wire, *reasons):
    def changed(body, reason):
        if wire == "chat":
            body["choices"][0]["finish_reason"] = reason
        return body | {"stop_reason": reason, "status": reason}

    def holds(server):
        endings = set()
        for reason in reasons:
            server.script = lambda asked, reason=reason: Raw(changed(encode(asked, Say("Let me"), 40), reason))
            endings.add(send(server, PLAIN, wire=wire).ending)
        return endings == {means}

    return holds


def body_of(request=PLAIN, **settings):
    """What would be sent. Nothing is."""
    return Client(ModelSettings(**{"base_url": "http://127.0.0.1:9/v1", **settings})).body(request)


def reasoning_is_taken_out(server):
    server.script = lambda asked: Say("<reasoning>Hm.</reasoning>Hi")
    return [send(server, PLAIN, model).text for model in ("openai.gpt-oss-20b-1:0", "other")] == [
        "Hi",
        "<reasoning>Hm.</reasoning>Hi",
    ]


def a_local_gateway_gets_the_lower_limit(server):
    async def admits(model):
        with suppress(TrialError):
            async with Budget(Settings(model=model, base_url=server.url)).call(30_000_000, None):
                return True
        return False

    return [asyncio.run(admits(model)) for model in ("gpt-oss:20b", "gpt-6-sol", "x/claude-opus-5")] == [1, 0, 0]


EXAMPLES = {
    "DashScope: its code for no money is a throttle": fault(
        "rate", 429, host="dashscope.aliyuncs.com", code="insufficient_quota"
    ),
    "DashScope: debt": fault("quota", 400, "Access denied", code="Arrearage"),
    "OpenAI: no credit": fault("quota", 429, "You exceeded your current quota", type="insufficient_quota"),
    "OpenAI: a spend limit": fault("quota", 429, code="project_spend_limit_exceeded"),
    "Anthropic: the tier's spend limit": fault(
        "quota", 429, type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}
    ),
    "Anthropic: the user's own spend limit": fault("quota", 400, "You have reached your specified API usage limits."),
    "Anthropic: no credit": fault("quota", 400, "Your credit balance is too low to access the API."),
    "Any: payment required": fault("quota", 402, type="billing_error"),
    "Any: unauthorised": fault("key", 401, "This key was flagged."),
    "OpenAI, Azure: a content filter": fault("filtered", 400, code="content_filter"),
    "OpenRouter: moderation": fault("filtered", 403, "Your input was flagged for violence"),
    "DashScope: moderation": fault("filtered", 400, code="data_inspection_failed"),
    "Any: forbidden": fault("key", 403, type="permission_error"),
    "Gemini: a bad key is a 400": fault("key", 400, "API key not valid."),
    "OpenAI: one request is over a minute's allowance": fault("too long", 429, "Request too large for gpt-6-luna"),
    "Any: too many requests": fault("rate", 429, "Too many input tokens this minute."),
    "Any: too large a body": fault("too long", 413, type="request_too_large"),
    "OpenAI, vLLM, llama.cpp, Ollama: the context": fault("too long", 400, type="exceed_context_size_error"),
    "OpenAI: too long a message": fault("too long", 400, code="string_above_max_length"),
    "Anthropic, Bedrock: too long": fault("too long", 400, "prompt is too long: 210000 tokens > 200000 maximum"),
    "Anthropic: no room for the answer": fault("too long", 400, "input length and `max_tokens` exceed context limit"),
    "Bedrock: too many tokens": fault("too long", 400, "Too many input tokens. Max input tokens: 8192"),
    "Gemini: the token count": fault("too long", 400, "The input token count (9) exceeds the maximum (8)."),
    "LM Studio: the window": fault("too long", 400, "Cannot truncate prompt with n_keep (5000) >= n_ctx (4096)"),
    "Cerebras: the length": fault("too long", 400, "Current length is 9000 while limit is 8192"),
    "Zhipu: the length": fault("too long", 400, "Prompt exceeds max length"),
    "DashScope: the length": fault("too long", 400, "Range of input length should be [1, 30720]"),
    "xAI: the length": fault("too long", 400, "This model's maximum prompt length is 131072"),
    "Any: no such path, or a redirect": fault("not found", 307),
    "OpenAI: no such model": fault("not found", 400, code="model_not_found"),
    "Any: overloaded, as with Anthropic's 529": fault("busy", 529, type="overloaded_error"),
    "OpenAI, Anthropic: a fixed temperature": mended("`temperature` is deprecated", lambda b: "temperature" in b),
    "OpenAI: max_tokens is renamed": mended(
        "Unsupported parameter: 'max_tokens'",
        lambda body: "max_tokens" in body,
        then=lambda body: body["max_completion_tokens"] == 50,
        max_output_tokens=50,
    ),
    "Responses: nothing to include": mended("Unknown field: include", lambda b: "include" in b, wire="responses"),
    "Gateways: no cache fields": mended(
        "Unknown parameter: 'prompt_cache_options'", lambda body: "prompt_cache" in str(body), model="gpt-6-luna"
    ),
    "DeepSeek: reasoning goes back": mended(
        "The `reasoning_content` must be passed back",
        lambda b: not b["messages"][2].get("reasoning_content"),
        SECOND_TURN,
    ),
    "Anthropic: new tools void earlier thinking": mended(
        "The block is bound to a different conversation.",
        lambda body: "thinking" in str(body),
        THOUGHT,
        then=lambda body: body["messages"][1]["content"] == [{"type": "tool_use", "id": "1"}],
        wire="messages",
    ),
    "DeepSeek: no json_schema": mended(
        "This response_format type is unavailable now",
        lambda body: "json_schema" in str(body),
        JSON,
        then=lambda body: body.get("response_format") == {"type": "json_object"},
    ),
    "Gateways: no JSON mode": mended("response_format is not supported", lambda b: "response_format" in b, JSON),
    "Any: a blank message, whatever the words": mended(
        "Bad request", lambda body: not body["messages"][1]["content"].strip(), BLANK
    ),
    "OpenAI: out of tokens": ends("cut off", "chat", "length"),
    "Anthropic: out of tokens": ends("cut off", "messages", "max_tokens", "model_context_window_exceeded"),
    "Gemini: a call that it could not parse": ends(
        "malformed", "chat", "function_call_filter: MALFORMED_FUNCTION_CALL"
    ),
    "OpenAI, Gemini, Zhipu: filtered": ends("refused", "chat", "content_filter", "content_filter: SAFETY", "sensitive"),
    "Anthropic, OpenAI: the model refused": ends("refused", "messages", "refusal"),
    "vLLM, DeepSeek: aborted": ends("aborted", "chat", "abort", "aborted", "insufficient_system_resource"),
    "OpenRouter, Zhipu: failed upstream": ends("aborted", "chat", "error", "network_error"),
    "Responses: not completed": ends("aborted", "responses", "incomplete", "failed", "cancelled", "queued"),
    "Anthropic: not completed": ends("aborted", "messages", "pause_turn", "schema_enforcement_failed"),
    "Claude, Gemini: no blank message": lambda _: (
        [body_of(BLANK, model=model)["messages"][1]["content"] for model in ("claude-opus-5", "gemini-2.5-pro", "any")]
        == ["(empty)", "(empty)", " \n"]
    ),
    "Gemini 3: it may loop below temperature 1": lambda _: (
        "temperature" not in body_of(model="gemini-3.8-flash")
        and body_of(model="gemini-3.8-flash", temperature=0)["temperature"] == 0
    ),
    "OpenAI: models that always reason": lambda _: (
        ["temperature" in body_of(model=model, base_url=OPENAI) for model in ("gpt-5.4", "gpt-4.1")] == [False, True]
    ),
    "OpenAI: the limit takes in reasoning": lambda _: (
        "max_completion_tokens" in body_of(base_url=OPENAI, wire="chat", max_output_tokens=9)
    ),
    "OpenAI: a key finds the cache": lambda _: "prompt_cache_key" in body_of(base_url=OPENAI).keys() - body_of().keys(),
    "OpenAI: from gpt-5.6, a cache write is billed": lambda _: (
        [body_of(model=model, base_url=OPENAI)["input"][0]["content"] for model in ("gpt-5.5", "gpt-5.6-luna")]
        == [
            "Reply in JSON. 7",
            [
                {"type": "input_text", "text": "Reply in JSON.", "prompt_cache_breakpoint": {"mode": "explicit"}},
                {"type": "input_text", "text": " 7"},
            ],
        ]
    ),
    "Bedrock: gpt-oss reasons in its answer": reasoning_is_taken_out,
    "Claude, GPT, Gemini: never run locally": a_local_gateway_gets_the_lower_limit,
}


def test_no_example_is_left_over():
    assert EXAMPLES.keys() <= RULES.keys()


@pytest.mark.parametrize("name", RULES)
def test_a_row_holds_and_is_needed(server, monkeypatch, name):
    assert EXAMPLES[name](server)
    monkeypatch.setattr("evalkit.models.rules.RULES", {key: rule for key, rule in RULES.items() if key != name})
    with suppress(TrialError):
        assert not EXAMPLES[name](server)


@pytest.mark.parametrize("raw", ['{"error": {"message": "prompt is too long"}}', {"message": "prompt is too long"}])
@pytest.mark.parametrize("status", [200, 400])
def test_openrouters_reason_is_read_and_shown(raw, status):
    body = {"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}}
    found = classify(status, json.dumps(body).encode(), {}, "")
    assert (found.kind, "prompt is too long" in found.message) == ("too long", True)


@pytest.mark.parametrize(
    ("headers", "message", "seconds"),
    [
        ({"retry-after-ms": "125", "retry-after": "1"}, "", 0.125),
        ({"retry-after": "3"}, "", 3),
        ({"retry-after": "Thu, 01 Jan 2015 00:00:00 GMT"}, "", 0),
        ({}, "Please try again in 820ms.", 0.82),
        ({"retry-after": "soon"}, "Please retry in 12.5s.", 12.5),
        ({}, "Slow down.", None),
    ],
)
def test_the_wait_that_a_server_asks_for(headers, message, seconds):
    assert classify(429, message.encode(), headers, "").wait == seconds


def test_a_refusal_that_nothing_mends_teaches_nothing(agent, server):
    refusal = error(400, "We do not discuss the temperature in France.")
    server.script = lambda asked: refusal if "France" in asked.query else by_keyword(asked)
    done = agent("run", "--json", "--concurrency", "1")
    assert (done.code, done.json["totals"]["errored"]) == (3, 1)
    assert [asked.query for asked in server.requests if "temperature" not in asked.body] == ["capital of France"]
