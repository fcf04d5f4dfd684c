"""A scripted model on loopback, in every wire format. It stands in for a server in tests, never for a result."""

import json
import re
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Say:
    text: str = ""
    calls: list = field(default_factory=list)
    cut_off: bool = False
    usage: bool = True


@dataclass
class Raw:
    """An HTTP reply exactly as given."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def call(tool, /, **arguments):
    return Say(calls=[(tool, json.dumps(arguments))])


def load(*names):
    return Say(calls=[("load_skill", json.dumps({"name": name})) for name in names])


def error(status, message, headers=None, **fields):
    return Raw({"error": {"message": message, **fields}}, status, headers or {})


def text_of(content):
    """A message's content is a text, or a list of parts."""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or [])


def _as_chat(body):
    """Anthropic's system and user blocks, each as a message of its own."""
    items = [{"role": "system", "content": body.get("system", "")}]
    for message in body["messages"]:
        for block in message["content"] if message["role"] == "user" else [None]:
            if block is None:
                items.append(message)
            elif block["type"] == "tool_result":
                items.append({"role": "tool", "content": block["content"]})
            else:
                items.append({"role": "user", "content": block["text"]})
    return items


class Asked:
    """One request, whichever wire format it came in."""

    def __init__(self, path, headers, body):
        self.path, self.headers, self.body = path, headers, body
        self.wire = next((wire for wire in ("responses", "messages") if f"/{wire}" in path), "chat")
        items = _as_chat(body) if self.wire == "messages" else body.get("messages") or body.get("input") or []
        self.items = [item for item in items if isinstance(item, dict)]
        self.system = "".join(self._texts("system"))
        self.queries = self._texts("user")
        self.query = self.queries[-1] if self.queries else ""
        self.tools = [tool.get("function", tool)["name"] for tool in body.get("tools", [])]
        self.forced = body.get("tool_choice") in ("required", {"type": "any"})
        self.wants_json = "response_format" in body or "text" in body or "format" in body.get("output_config", {})
        self.skills = dict(re.findall(r"^- (\S+): (.*)$", self.system, re.MULTILINE))
        self.trial = int(match[1]) if (match := re.search(r"Conversation (\d+)\.$", self.system)) else 0
        # The tool results since the last user message.
        self.results = []
        for item in self.items:
            if item.get("role") == "user":
                self.results = []
            elif item.get("role") == "tool" or "output" in item:
                self.results.append(item.get("output", item.get("content")))

    def _texts(self, role):
        return [text_of(item["content"]) for item in self.items if item.get("role") == role]


def best_match(asked):
    """The skill whose entry shares most long words with the query. The first name wins a tie."""
    words = set(re.findall(r"\w{5,}", asked.query.lower()))
    shared = {name: len(words & set(re.findall(r"\w{5,}", text.lower()))) for name, text in asked.skills.items()}
    best = max(sorted(shared), key=shared.get, default=None)
    return best if best and shared[best] else None


def by_keyword(asked):
    """Load the best match, then answer with the body that came back."""
    if asked.forced:
        return load("probe")
    if asked.wants_json or asked.system.startswith("Pick the skill"):
        return Say(json.dumps({"skill": (len(asked.queries) == 1 and best_match(asked)) or "none"}))
    if asked.results:
        return Say(asked.results[-1])
    if asked.tools and (name := best_match(asked)):
        return load(name)
    return Say(asked.system.partition("Instructions of the skill")[2] or "Here is my answer.")


def encode(asked, say, size):
    model = asked.body.get("model")
    if asked.wire == "chat":
        calls = [
            {"id": f"c{len(asked.items)}-{i}", "type": "function", "function": {"name": name, "arguments": arguments}}
            for i, (name, arguments) in enumerate(say.calls)
        ]
        message = {"role": "assistant", "content": say.text, "tool_calls": calls or None}
        ending = "length" if say.cut_off else "tool_calls" if calls else "stop"
        usage = {"prompt_tokens": size // 4, "completion_tokens": 10} if say.usage else None
        return {"model": model, "choices": [{"message": message, "finish_reason": ending}], "usage": usage}
    if asked.wire == "messages":
        content = [{"type": "text", "text": say.text}] if say.text else []
        content += [
            {"type": "tool_use", "id": f"c{len(asked.items)}-{i}", "name": name, "input": json.loads(arguments)}
            for i, (name, arguments) in enumerate(say.calls)
        ]
        return {
            **{"id": "msg", "type": "message", "role": "assistant", "model": model, "content": content},
            "stop_reason": "max_tokens" if say.cut_off else "tool_use" if say.calls else "end_turn",
            "usage": {"input_tokens": size // 4, "output_tokens": 10} if say.usage else None,
        }
    output = [{"type": "message", "content": [{"type": "output_text", "text": say.text}]}] if say.text else []
    output += [
        {"type": "function_call", "call_id": f"c{len(asked.items)}-{i}", "name": name, "arguments": arguments}
        for i, (name, arguments) in enumerate(say.calls)
    ]
    return {
        "model": model,
        "output": output,
        "status": "incomplete" if say.cut_off else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if say.cut_off else None,
        "usage": {"input_tokens": size // 4, "output_tokens": 10} if say.usage else None,
    }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        asked = Asked(self.path, self.headers, json.loads(raw))
        self.server.requests.append(asked)
        reply = self.server.script(asked)
        if reply is None:
            self.close_connection = True
            return
        if isinstance(reply, Say):
            reply = Raw(encode(asked, reply, len(raw)))
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`script` maps an Asked to a Say, a Raw, or None to hang up."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests = by_keyword, []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def stop(self):
        self.shutdown()
        self.server_close()
