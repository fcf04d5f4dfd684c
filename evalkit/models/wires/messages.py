"""Anthropic's Messages API. It has no temperature."""

import json

from evalkit.config.settings import ModelSettings
from evalkit.core.messages import Call, Message, Reply, Request, Tool
from evalkit.core.usage import Usage
from evalkit.models.rules import meaning_of
from evalkit.models.wires import shared
from evalkit.models.wires.shared import Json, Quirks

PATH = "/messages"

_MAX_TOKENS = 8192
"""A limit is required, and thinking counts towards it."""
_THINKING = ("thinking", "redacted_thinking")
_NOT_AT_THE_TOP = ("anyOf", "oneOf", "allOf")


def encode(request: Request, settings: ModelSettings, quirks: Quirks) -> Json:
    mark = {} if "no cache fields" in quirks else {"cache_control": {"type": "ephemeral"}}
    body: Json = {"max_tokens": settings.max_output_tokens or _MAX_TOKENS, "messages": []}
    for message in request.messages:
        if message.role == "system":
            body["system"] = shared.in_two_parts(message, "text", mark if request.worth_caching else {})
            continue
        role, blocks = "assistant" if message.role == "assistant" else "user", _blocks(message, quirks)
        if body["messages"] and body["messages"][-1]["role"] == role:
            body["messages"][-1]["content"] += blocks
        else:
            body["messages"].append({"role": role, "content": blocks})
    if shared.caches_the_conversation(request):
        body |= mark
    if request.tools:
        body["tools"] = [_tool(tool) for tool in request.tools]
    if request.force_tool:
        body["tool_choice"] = {"type": "any"}
    if request.schema and "no JSON mode" not in quirks:
        body["output_config"] = {"format": {"type": "json_schema", "schema": request.schema}}
    return body


def _blocks(message: Message, quirks: Quirks) -> list[Json]:
    if message.role == "tool":
        return [{"type": "tool_result", "tool_use_id": message.call_id, "content": message.text}]
    if message.carry:
        return [block for block in message.carry if not ("no earlier thinking" in quirks and _is_thinking(block))]
    text = [{"type": "text", "text": message.text}] if message.text.strip() or not message.calls else []
    return text + [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.given or {}} for c in message.calls]


def _tool(tool: Tool) -> Json:
    """What the API refuses in a schema is told in words. evalkit checks the arguments against all of it."""
    schema, description = tool.parameters | {"type": "object"}, tool.description
    if rest := {key: schema.pop(key) for key in _NOT_AT_THE_TOP if key in schema}:
        description += f" The arguments also follow this schema: {json.dumps(rest, ensure_ascii=False)}"
    return {"name": tool.name, "description": description, "input_schema": schema}


def decode(body: Json, quirks: Quirks) -> Reply:
    # The model may write a blank text block, which the API does not take back.
    blocks = [block for block in body["content"] if block["type"] != "text" or block["text"].strip()]
    calls = [
        Call(id=block["id"], name=block["name"], arguments=json.dumps(block["input"], ensure_ascii=False))
        for block in blocks
        if block["type"] == "tool_use"
    ]
    reason = body.get("stop_reason")
    ending = "malformed" if reason == "tool_use" and not calls else meaning_of(reason)
    if ending == "cut off" and calls and blocks[-1]["type"] == "tool_use":
        # The server closes the arguments of a call that was cut, so they only look whole.
        calls[-1].arguments = ""
    return Reply(
        text="".join(block["text"] for block in body["content"] if block["type"] == "text"),
        calls=calls,
        ending=ending,
        usage=_usage(body.get("usage") or {}),
        model=shared.served_model(body),
        # Thinking must go back untouched, and in its place among the other blocks.
        carry=blocks if any(map(_is_thinking, blocks)) else None,
    )


def _is_thinking(block: Json) -> bool:
    return block["type"] in _THINKING


def _usage(usage: Json) -> Usage:
    """`input_tokens` counts only what was neither read from the cache nor written to it."""
    read, written = (int(usage.get(f"cache_{way}_input_tokens") or 0) for way in ("read", "creation"))
    return Usage(
        input=int(usage.get("input_tokens") or 0) + read + written,
        output=int(usage.get("output_tokens") or 0),
        cached=read,
        cache_write=written,
        reasoning=int((usage.get("output_tokens_details") or {}).get("thinking_tokens") or 0),
    )
