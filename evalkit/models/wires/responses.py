"""OpenAI's Responses API, with nothing stored at the provider."""

from msgspec.structs import asdict

from evalkit.config.settings import ModelSettings
from evalkit.core.messages import Message, Reply, Request
from evalkit.models.rules import meaning_of
from evalkit.models.wires import shared
from evalkit.models.wires.shared import Json, Quirks

PATH = "/responses"


def encode(request: Request, settings: ModelSettings, quirks: Quirks) -> Json:
    body = shared.openai_options(request, settings, quirks) | {"store": False}
    body["input"] = [item for message in request.messages for item in _items(message, request, quirks)]
    if "no include" not in quirks:
        # With nothing stored, reasoning survives a tool turn only if we carry it ourselves.
        body["include"] = ["reasoning.encrypted_content"]
    if settings.max_output_tokens:
        body["max_output_tokens"] = settings.max_output_tokens
    if request.tools:
        body["tools"] = [{"type": "function", "strict": False, **asdict(tool)} for tool in request.tools]
    if request.schema and "no JSON mode" not in quirks:
        strict = {"type": "json_schema", "name": "answer", "strict": True, "schema": request.schema}
        body["text"] = {"format": {"type": "json_object"} if "json_object" in quirks else strict}
    return body


def _items(message: Message, request: Request, quirks: Quirks) -> list[Json]:
    if message.role == "tool":
        return [{"type": "function_call_output", "call_id": message.call_id, "output": message.text}]
    items: list[Json] = list(message.carry or [])
    if (message.text or not message.calls) and not any("role" in item for item in items):
        items.append({"role": message.role, "content": shared.openai_content(message, request, quirks, "input_text")})
    return items + [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": shared.sendable(call)}
        for call in message.calls
    ]


def decode(body: Json, quirks: Quirks) -> Reply:
    items = body.get("output") or []
    messages = [item for item in items if item["type"] == "message"]
    final = [item for item in messages if item.get("phase") != "commentary"] or messages
    ending = meaning_of((body.get("incomplete_details") or {}).get("reason"))
    if any(part.get("refusal") for item in messages for part in item.get("content") or []):
        ending = meaning_of("refusal")
    return Reply(
        text="".join(map(_text, final)),
        calls=[shared.openai_call(item["call_id"], item) for item in items if item["type"] == "function_call"],
        ending=meaning_of(body.get("status")) if ending == "done" else ending,
        usage=shared.openai_usage(body.get("usage") or {}, "input", "output"),
        model=shared.served_model(body),
        carry=_carried(items, phased=any(item.get("phase") for item in messages)) or None,
    )


def _carried(items: list[Json], phased: bool) -> list[Json]:
    """Reasoning, and each message with its phase, in their order."""
    carried = []
    for item in items:
        if item["type"] == "reasoning" and item.get("encrypted_content"):
            carried.append(item)
        elif item["type"] == "message" and phased:
            carried.append({"role": "assistant", "content": _text(item), "phase": item.get("phase")})
    return carried


def _text(message: Json) -> str:
    return "".join(part.get("text") or "" for part in message.get("content") or [])
