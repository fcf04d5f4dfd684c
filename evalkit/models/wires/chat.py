"""Chat completions, which nearly every server speaks."""

from evalkit._util.errors import TrialError
from evalkit.config.settings import ModelSettings
from evalkit.core.messages import Message, Reply, Request, without_reasoning
from evalkit.models.rules import meaning_of
from evalkit.models.wires import shared
from evalkit.models.wires.shared import Json, Quirks

PATH = "/chat/completions"

_REASONING_FIELDS = ("reasoning_content", "reasoning_details")


def encode(request: Request, settings: ModelSettings, quirks: Quirks) -> Json:
    body = shared.openai_options(request, settings, quirks)
    body["messages"] = [_message(message, request, quirks) for message in request.messages]
    if settings.max_output_tokens:
        name = "max_completion_tokens" if "max_completion_tokens" in quirks else "max_tokens"
        body[name] = settings.max_output_tokens
    if request.tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
    if request.schema and "no JSON mode" not in quirks:
        strict = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": request.schema}}
        body["response_format"] = {"type": "json_object"} if "json_object" in quirks else strict
    return body


def _message(message: Message, request: Request, quirks: Quirks) -> Json:
    encoded: Json = {"role": message.role, "content": shared.openai_content(message, request, quirks, "text")}
    if message.role == "tool":
        encoded["tool_call_id"] = message.call_id
    carry = message.carry or {}
    encoded.update(carry.get("message", {}))
    if message.role == "assistant" and "reasoning in every turn" in quirks:
        encoded["reasoning_content"] = encoded.get("reasoning_content") or " "
    if message.calls:
        encoded["content"] = message.text or None
        encoded["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": shared.sendable(call)}}
            | carry.get("calls", {}).get(call.id, {})
            for call in message.calls
        ]
    return encoded


def decode(body: Json, quirks: Quirks) -> Reply:
    if not body.get("choices"):
        raise TrialError("the reply has no choices. Check the server's log, and that it speaks chat completions.")
    choice = body["choices"][0]
    message = choice.get("message") or {}
    calls, signatures = [], {}
    for index, item in enumerate(message.get("tool_calls") or []):
        calls.append(shared.openai_call(item.get("id") or f"call_{index}", item.get("function") or {}))
        if "extra_content" in item:
            signatures[calls[-1].id] = {"extra_content": item["extra_content"]}
    reason = "refusal" if message.get("refusal") else choice.get("finish_reason")
    content = message.get("content") or ""
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    reasoning = {key: message[key] for key in _REASONING_FIELDS if message.get(key) is not None}
    return Reply(
        # A skill may well ask for a <reasoning> block, so that one is taken out only where the server adds it.
        text=without_reasoning(text, ("think", "reasoning") if "reasoning tag" in quirks else ("think",)),
        calls=calls,
        ending="malformed" if reason == "tool_calls" and not calls else meaning_of(reason),
        usage=shared.openai_usage(body.get("usage") or {}, "prompt", "completion"),
        model=shared.served_model(body),
        carry={"message": reasoning, "calls": signatures} if reasoning or signatures else None,
    )
