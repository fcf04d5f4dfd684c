"""The two wire formats: chat completions and the Responses API."""

import json
from collections.abc import Callable
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

import msgspec

from evalkit._util.errors import TrialError
from evalkit.core.messages import Call, Message, Reply, Request
from evalkit.core.usage import Usage

Json = dict[str, Any]

_REASONING_FIELDS = ("reasoning_content", "reasoning_details")


class Wire(NamedTuple):
    path: str
    encode: Callable[[Request], Json]
    decode: Callable[[Json], Reply]


def _encode_chat(request: Request) -> Json:
    body: Json = {"messages": [_chat_message(message) for message in request.messages]}
    if request.tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
    if request.force_tool:
        body["tool_choice"] = "required"
    if request.schema:
        answer = {"name": "answer", "strict": True, "schema": request.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": answer}
    return body


def _chat_message(message: Message) -> Json:
    encoded: Json = {"role": message.role, "content": message.whole}
    if message.role == "tool":
        encoded["tool_call_id"] = message.call_id
    carry = message.carry or {}
    encoded.update(carry.get("message", {}))
    if message.calls:
        encoded["content"] = message.text or None
        encoded["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": _sendable(call)}}
            | carry.get("calls", {}).get(call.id, {})
            for call in message.calls
        ]
    return encoded


def _sendable(call: Call) -> str:
    """Servers refuse a history that holds broken arguments, which would turn the model's failure into an error."""
    try:
        msgspec.json.decode(call.arguments, type=dict)
    except (msgspec.DecodeError, RecursionError):
        return "{}"
    return call.arguments


def _decode_chat(body: Json) -> Reply:
    if not body.get("choices"):
        raise TrialError("the reply has no choices. Check the server's log, and that it speaks chat completions.")
    choice = body["choices"][0]
    message, ending = choice.get("message") or {}, choice.get("finish_reason")
    _check_ending(ending, message.get("refusal"))
    content = message.get("content") or ""
    calls, signatures = [], {}
    for index, item in enumerate(message.get("tool_calls") or []):
        calls.append(_call(item.get("id") or f"call_{index}", item.get("function") or {}))
        if "extra_content" in item:
            signatures[calls[-1].id] = {"extra_content": item["extra_content"]}
    if ending == "tool_calls" and not calls:
        raise TrialError("the reply ends in a tool call but holds none. Check the server's tool-call parser.")
    reasoning = {key: message[key] for key in _REASONING_FIELDS if message.get(key) is not None}
    return Reply(
        text=content if isinstance(content, str) else "".join(part.get("text", "") for part in content),
        calls=calls,
        ending="cut off" if ending == "length" else "done",
        usage=_usage(body.get("usage") or {}, "prompt", "completion"),
        model=_served(body),
        carry={"message": reasoning, "calls": signatures} if reasoning or signatures else None,
    )


def _encode_responses(request: Request) -> Json:
    items: list[Json] = []
    for message in request.messages:
        items += message.carry or []
        if message.role == "tool":
            items.append({"type": "function_call_output", "call_id": message.call_id, "output": message.text})
        elif message.text or not message.calls:
            items.append({"role": message.role, "content": message.whole})
        items += [
            {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": _sendable(call)}
            for call in message.calls
        ]
    # With nothing stored at the provider, reasoning survives a tool turn only if we carry it ourselves.
    body: Json = {"input": items, "store": False, "include": ["reasoning.encrypted_content"]}
    if request.tools:
        body["tools"] = [
            {"type": "function", "strict": False, **msgspec.structs.asdict(tool)} for tool in request.tools
        ]
    if request.force_tool:
        body["tool_choice"] = "required"
    if request.schema:
        body["text"] = {"format": {"type": "json_schema", "name": "answer", "strict": True, "schema": request.schema}}
    return body


def _decode_responses(body: Json) -> Reply:
    items = body.get("output") or []
    parts = [part for item in items if item["type"] == "message" for part in item.get("content") or []]
    status = body.get("status") or "completed"
    ending = (body.get("incomplete_details") or {}).get("reason") or status
    _check_ending(ending, "".join(part.get("refusal") or "" for part in parts))
    if ending not in ("completed", "max_output_tokens"):
        raise TrialError(f"the response is {ending}, not completed. Run again.")
    return Reply(
        text="".join(part.get("text") or "" for part in parts),
        calls=[_call(item["call_id"], item) for item in items if item["type"] == "function_call"],
        ending="cut off" if ending == "max_output_tokens" else "done",
        usage=_usage(body.get("usage") or {}, "input", "output"),
        model=_served(body),
        carry=[item for item in items if item["type"] == "reasoning" and item.get("encrypted_content")] or None,
    )


def _served(body: Json) -> str:
    """llama.cpp and vLLM answer with the path of the weights, which does not belong in a committed file."""
    model = PureWindowsPath(name := str(body.get("model") or ""))
    return model.name if model.root else name


def _call(identifier: object, function: Json) -> Call:
    arguments = function.get("arguments")
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return Call(id=str(identifier), name=str(function.get("name") or ""), arguments=text)


def _check_ending(ending: object, refusal: object) -> None:
    if ending == "content_filter" or refusal:
        raise TrialError("the provider's content filter or the model refused the query. Reword or skip the case.")
    if ending in ("error", "aborted", "insufficient_system_resource"):
        raise TrialError(f"the server gave up on the reply ({ending}). Run again.")


def _usage(usage: Json, given: str, made: str) -> Usage:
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


WIRES = {
    "chat": Wire("/chat/completions", _encode_chat, _decode_chat),
    "responses": Wire("/responses", _encode_responses, _decode_responses),
}
