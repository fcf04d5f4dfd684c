"""Run a command beside a scripted model that streams in the three hosts' wire formats.

Start it inside a new network namespace: `host_server.py LOG COMMAND...`. It brings up loopback, serves on PORT,
and appends each request to LOG. A query scripts its own replies: see `script`.
"""

import fcntl
import json
import os
import re
import signal
import socket
import struct
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8471
URL = f"http://127.0.0.1:{PORT}/v1"
CRASH = "crash-here"


def script(*steps):
    """A query that makes the model take these steps, one a request, and then say "done".

    A step is {"say": text}, {"tool": name, "with": arguments}, {"load": skill}, {"status": code, "error": {...}},
    {"code": JavaScript} for Codex,
    {"hang": true}, {"echo": true}, which says the last tool result, or {"crash": true}, which kills the host whose
    workspace has the file CRASH. "meet": N holds a step until N requests wait.
    """
    return f"STEPS {json.dumps(steps).encode().hex()}."


def texts(value):
    """Every string in a request, in order."""
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in texts(item)]
    return [value] if isinstance(value, str) else []


def _progress(body):
    """The steps of the latest query, and the tool results since."""
    steps, results = [], []
    for item in body.get("messages") or body.get("input") or []:
        blocks = item["content"] if isinstance(item.get("content"), list) else []
        if item.get("role") == "tool" or item.get("type", "").endswith("call_output"):
            results.append("\n".join(texts(item.get("output", item.get("content")))))
        elif given := [block for block in blocks if block.get("type") == "tool_result"]:
            results.append("\n".join(texts([given, [block for block in blocks if block not in given]])))
        elif item.get("role") == "user" and (found := re.findall(r"STEPS (\w+)\.", "\n".join(texts(item)))):
            steps, results = json.loads(bytes.fromhex(found[-1])), []
    return steps, results


def _responses(body, step, key):
    if "load" in step:
        root = re.search(r"`r0` = `(.*?)`", "\n".join(texts(body)))
        path = f"{root[1] if root else '.agents/skills'}/{step['load']}/SKILL.md"
        step = {"tool": "exec_command", "with": {"cmd": f"cat {path}"}}
    if "code" in step:
        item = {"type": "custom_tool_call", "call_id": key, "name": "exec", "input": step["code"]}
    elif "tool" in step:
        item = {"type": "function_call", "call_id": key, "name": step["tool"], "arguments": json.dumps(step["with"])}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step["say"]}]}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    usage |= {"input_tokens_details": {"cached_tokens": 40}, "output_tokens_details": {"reasoning_tokens": 3}}
    yield {"type": "response.created", "response": {"id": key}}
    yield {"type": "response.output_item.done", "item": {"id": key, **item}}
    yield {"type": "response.completed", "response": {"id": key, "usage": usage}}


def _chat(body, step, key):
    if "load" in step:
        step = {"tool": "skill", "with": {"name": step["load"]}}
    delta = {"role": "assistant", "content": step.get("say")}
    if "tool" in step:
        function = {"name": step["tool"], "arguments": json.dumps(step["with"])}
        delta["tool_calls"] = [{"index": 0, "id": key, "type": "function", "function": function}]
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    usage |= {"prompt_tokens_details": {"cached_tokens": 40}, "completion_tokens_details": {"reasoning_tokens": 3}}
    ending = "tool_calls" if "tool" in step else "stop"
    yield {"id": key, "choices": [{"index": 0, "delta": delta}]}
    yield {"id": key, "choices": [{"index": 0, "delta": {}, "finish_reason": ending}], "usage": usage}


def _messages(body, step, key):
    if "load" in step:
        step = {"tool": "Skill", "with": {"skill": step["load"]}}
    if "tool" in step:
        block = {"type": "tool_use", "id": key, "name": step["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step["with"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step["say"]}
    usage = {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 1}
    message = {"id": key, "type": "message", "role": "assistant", "model": body["model"], "content": [], "usage": usage}
    ending = {"stop_reason": "tool_use" if "tool" in step else "end_turn"}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 10}}
    yield {"type": "message_stop"}


WIRES = {"/v1/responses": _responses, "/v1/chat/completions": _chat, "/v1/messages": _messages}
_lock, _meetings = threading.Lock(), {}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not (wire := WIRES.get(self.path.partition("?")[0])):
            return self.send_error(404)
        steps, results = _progress(body)
        step = steps[len(results)] if len(results) < len(steps) else {"say": "done"}
        with _lock, Path(sys.argv[1]).open("a", encoding="utf-8") as log:
            print(json.dumps({"headers": dict(self.headers), "body": body, "results": results}), file=log)
            key = f"call_{log.tell()}"
            meeting = _meetings.setdefault(size := step.get("meet", 1), threading.Barrier(size))
        meeting.wait()
        if "crash" in step:
            return _crash()
        if "hang" in step:
            threading.Event().wait()
        if "status" in step:
            return self._send(step["status"], "application/json", json.dumps({"type": "error", "error": step["error"]}))
        events = wire(body, {"say": results[-1]} if "echo" in step else step, key)
        lines = [(f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}" for e in events]
        self._send(200, "text/event-stream", "\n\n".join([*lines, *["data: [DONE]"] * (wire is _chat), ""]))

    def _send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


def _crash():
    """Only a child of the command that this server started is a candidate."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            parent = int((process / "stat").read_text().rpartition(")")[2].split()[1])
            if parent == _command.pid and (process / "cwd" / CRASH).exists():
                os.kill(int(process.name), signal.SIGKILL)


def _bring_up_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this must run in a namespace with only loopback"
    set_flags, up = 0x8914, 1
    with socket.socket() as control:
        fcntl.ioctl(control, set_flags, struct.pack("16sH14x", b"lo", up))


if __name__ == "__main__":
    _bring_up_loopback()
    threading.Thread(target=_Server(("127.0.0.1", PORT), _Handler).serve_forever, daemon=True).start()
    _command = subprocess.Popen(sys.argv[2:])
    sys.exit(_command.wait())
