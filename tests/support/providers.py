"""Replays of providers' documented behaviour, as scripts for the scripted server.

Each refuses what its provider refuses, counts tokens and keeps a cache by the provider's rules. What the model says is
`by_keyword`, so they show that evalkit can talk to a provider, and nothing of how a model routes.
"""

import hashlib
import json
import re
import time
from functools import lru_cache
from itertools import accumulate

from scripted import Raw, Say, by_keyword, encode, error, text_of

_TOKEN = re.compile(r" ?[A-Za-z]{1,8}|[^ ]")


@lru_cache(maxsize=512)
def tokens(text):
    """A stand-in for a tokenizer: about four characters a token in English, and one in figures or Chinese."""
    return _TOKEN.subn("", text)[1]


def _hash(*parts):
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class Refusal(Exception):
    """Its argument is the reply."""


class Provider:
    model = ""
    config = ""
    """What a user of it writes in evalkit.toml, besides the model and the address."""
    window = 128_000
    output_tokens = 60

    def __init__(self, model_says=by_keyword, **changes):
        self.model_says, self.refusals, self.replies = model_says, [], []
        vars(self).update(changes)

    def __call__(self, asked):
        try:
            self.check(asked)
            if (size := self.size(asked)) > self.window:
                self.too_long(size)
            body = encode(asked, self.say(asked), 0)
            self.finish(asked, body, size)
        except Refusal as refusal:
            self.refusals.append(json.dumps(refusal.args[0].body))
            return refusal.args[0]
        self.replies.append(body)
        return Raw(body)

    def size(self, asked):
        texts = [text_of(item.get("content") or item.get("output")) for item in asked.items]
        return sum(4 + tokens(text) for text in texts) + tokens(json.dumps(asked.body.get("tools", "")))

    def refuse(self, message, status=400, **fields):
        raise Refusal(error(status, message, **fields))

    def check(self, asked):
        pass

    def too_long(self, size):
        self.refuse(f"This model's maximum context length is {self.window} tokens. You requested {size} tokens.")

    def say(self, asked):
        return self.model_says(asked)

    def finish(self, asked, body, size):
        body["usage"] = {"prompt_tokens": size, "completion_tokens": self.output_tokens}


class Caching(Provider):
    """A prefix is written at a breakpoint, if it is long enough, and can be read once that reply has begun."""

    shortest_cached = 1024
    seconds_to_reply = 0.0

    def __init__(self, *arguments, **changes):
        super().__init__(*arguments, **changes)
        self._kept, self.catalogues = set(), []

    @property
    def share_of_catalogue_read(self):
        return sum(size for size, read in self.catalogues if read) / sum(size for size, _ in self.catalogues)

    def cache(self, asked, blocks, marked, readable):
        """`blocks` are texts in the prompt's order, and the others index them. Gives all, read and written tokens."""
        keys, ends = list(accumulate(blocks, _hash, initial=""))[1:], list(accumulate(map(tokens, blocks)))
        hit = max((index for index in readable if keys[index] in self._kept), default=-1)
        written = [index for index in marked if index > hit and ends[index] >= self.shortest_cached]
        time.sleep(self.seconds_to_reply)
        self._kept.update(keys[index] for index in written)
        if asked.skills:
            self.catalogues.append((tokens(blocks[1]), hit >= 1))
        read = ends[hit] if hit >= 0 else 0
        return ends[-1], read, ends[max(written)] - read if written else 0


class Anthropic(Caching):
    model, window, shortest_cached = "claude-sonnet-5-6", 1_000_000, 512
    binds_thinking = False
    """Thinking is then valid only under the tools and the system message that it was made with."""

    def refuse(self, message, status=400, kind="invalid_request_error"):
        raise Refusal(Raw({"type": "error", "error": {"type": kind, "message": message}}, status))

    def too_long(self, size):
        self.refuse(f"prompt is too long: {size} tokens > {self.window} maximum")

    def check(self, asked):
        body = asked.body
        if asked.path != "/v1/messages":
            self.refuse("Not found", 404, "not_found_error")
        if not asked.headers["x-api-key"] or not asked.headers["anthropic-version"]:
            self.refuse("x-api-key and anthropic-version are required", 401, "authentication_error")
        if "max_tokens" not in body:
            self.refuse("max_tokens: Field required")
        if "temperature" in body:
            self.refuse("`temperature` is deprecated for this model.")
        if asked.forced:
            self.refuse('tool_choice: type "any" is not supported for this model.')
        if json.dumps(body).count('"cache_control"') > 4:
            self.refuse("A maximum of 4 blocks with cache_control may be provided.")
        for schema in (tool["input_schema"] for tool in body.get("tools", [])):
            if schema.get("type") != "object" or schema.keys() & {"anyOf", "oneOf", "allOf"}:
                self.refuse("input_schema must be an object, with no oneOf, allOf or anyOf at the top level")
        wanted = json.dumps(body.get("output_config", {}))
        if wanted.count('"type": "object"') != wanted.count('"additionalProperties": false'):
            self.refuse("For 'object' type, 'additionalProperties' must be explicitly set to false")
        if body["messages"][0]["role"] != "user" or body["messages"][-1]["role"] != "user":
            self.refuse("The conversation must start and end with a user message.")
        waiting = []
        for message in [{"role": "system", "content": body.get("system", [])}, *body["messages"]]:
            blocks = message["content"]
            if any(block["type"] == "text" and not block["text"].strip() for block in blocks):
                self.refuse("messages: text content blocks must contain non-whitespace text")
            if [block.get("tool_use_id") for block in blocks[: len(waiting)]] != waiting:
                self.refuse("`tool_use` ids were found without `tool_result` blocks immediately after")
            if waiting := [block["id"] for block in blocks if block["type"] == "tool_use"]:
                self._check_thinking(asked, blocks)

    def _thinking(self, asked):
        bound_to = [asked.tools, asked.system] if self.binds_thinking else None
        return [
            {"type": "thinking", "thinking": "", "signature": _hash(bound_to)},
            {"type": "redacted_thinking", "data": "sealed"},
        ]

    def _check_thinking(self, asked, blocks):
        if blocks[:2] == self._thinking(asked):
            return
        if not self.binds_thinking:
            self.refuse("`thinking` or `redacted_thinking` blocks in an assistant message cannot be modified")
        if blocks[0]["type"] == "thinking":
            self.refuse("Invalid `signature` in `thinking` block. The block is bound to a different conversation.")

    def say(self, asked):
        say = super().say(asked)
        return Say(say.text.title().replace('"Skill"', '"skill"')) if asked.wants_json and asked.skills else say

    def finish(self, asked, body, size):
        given = asked.body
        parts = [{"text": json.dumps([given.get("tools"), given.get("output_config")])}, *given.get("system", [])]
        parts += [block for message in given["messages"] for block in message["content"]]
        marked = [index for index, part in enumerate(parts) if "cache_control" in part]
        marked += [len(parts) - 1] if "cache_control" in given else []
        readable = {index for mark in marked for index in range(max(0, mark - 20), mark + 1)}
        blocks = [part.get("text") or part.get("content") or json.dumps(part.get("input")) for part in parts]
        size, read, written = self.cache(asked, blocks, marked, readable)
        blank = [{"type": "text", "text": "\n\n"}] if body["stop_reason"] == "tool_use" else []
        body["content"] = self._thinking(asked) + blank + body["content"]
        body["usage"] = {
            "input_tokens": size - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "output_tokens": self.output_tokens,
            "output_tokens_details": {"thinking_tokens": self.output_tokens // 3},
        }


class AnthropicAsOpenAI(Provider):
    """It caches nothing, and ignores `response_format`."""

    model, window = Anthropic.model, Anthropic.window

    def check(self, asked):
        if "temperature" in asked.body:
            self.refuse("`temperature` is deprecated for this model.")
        if not all(map(str.strip, asked.queries)):
            self.refuse("messages.0: all messages must have non-empty content")

    def say(self, asked):
        say = super().say(asked)
        return Say(f"The best fit is {say.text}, I think.") if asked.wants_json else say


class OpenAI(Caching):
    """On its lowest tier, where the window is a minute's allowance."""

    model, config, window = "gpt-6-luna", 'wire = "responses"', 30_000

    def too_long(self, size):
        message = f"Request too large for {self.model} on tokens per min (TPM): Limit {self.window}, Requested {size}."
        self.refuse(message, 429, type="tokens", code="rate_limit_exceeded")

    def check(self, asked):
        if "temperature" in asked.body:
            self.refuse("Unsupported parameter: 'temperature' is not supported with this model.", param="temperature")
        if asked.wire == "chat" and asked.tools:
            self.refuse("Function tools are not supported with this model here.", param="reasoning_effort")
        # The service only does worse without a phase. A replay cannot, so it refuses.
        if any(item.get("role") == "assistant" and "phase" not in item for item in asked.items):
            self.refuse("An assistant message has lost its phase.")

    def finish(self, asked, body, size):
        parts = [{"text": json.dumps([asked.body.get("tools"), asked.body.get("text")])}]
        for item in asked.items:
            content = item.get("content") or item.get("output") or json.dumps(item)
            parts += [{"text": content}] if isinstance(content, str) else content
        marked = [index for index, part in enumerate(parts) if "prompt_cache_breakpoint" in part]
        readable = marked
        if asked.body.get("prompt_cache_options", {}).get("mode") != "explicit":
            marked, readable = [*marked, len(parts) - 1], range(len(parts))
        size, read, written = self.cache(asked, [part["text"] for part in parts], marked, readable)
        said = [item for item in body["output"] if item["type"] == "message"]
        aside = {"type": "message", "phase": "commentary", "content": [{"type": "output_text", "text": "One moment."}]}
        for item in said:
            item["phase"] = "final_answer"
        body["output"][:0] = [{"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "sealed"}, aside]
        details = {"cached_tokens": read, "cache_write_tokens": written}
        body["usage"] = {"input_tokens": size, "output_tokens": self.output_tokens, "input_tokens_details": details}


class DeepSeek(Provider):
    model = "deepseek-flash"

    def check(self, asked):
        wanted = asked.body.get("response_format", {}).get("type")
        if wanted == "json_schema":
            self.refuse("This response_format type is unavailable now")
        if wanted and "json" not in (asked.system + asked.query).lower():
            self.refuse("Prompt must contain the word 'json' in some form.")
        if asked.tools and any(i["role"] == "assistant" and not i.get("reasoning_content") for i in asked.items):
            self.refuse("The `reasoning_content` in the thinking mode must be passed back to the API.")

    def finish(self, asked, body, size):
        super().finish(asked, body, size)
        # It does not always think before a plain answer.
        message = body["choices"][0]["message"]
        message["reasoning_content"] = "Let me see." if message["tool_calls"] else ""


class Gemini(Provider):
    model = "gemini-3.8-flash"
    _has_stumbled = False

    def refuse(self, message, status=400):
        raise Refusal(Raw([{"error": {"code": status, "message": message, "status": "INVALID_ARGUMENT"}}], status))

    def too_long(self, size):
        self.refuse(f"The input token count ({size}) exceeds the maximum number of tokens allowed ({self.window}).")

    def check(self, asked):
        if not all(asked.queries):
            self.refuse("* GenerateContentRequest.contents: contents is not specified")
        if any("extra_content" not in call for item in asked.items for call in item.get("tool_calls", [])):
            self.refuse("Function call is missing a thought_signature in functionCall parts.")

    def finish(self, asked, body, size):
        choice = body["choices"][0]
        for call in choice["message"]["tool_calls"] or []:
            call["extra_content"] = {"google": {"thought_signature": "sealed"}}
        if asked.body.get("temperature", 1) < 1 and len(self.replies) % 50 == 49:
            choice.update(message={"content": "so so so so"}, finish_reason="length")
        elif choice["message"]["tool_calls"] and not self._has_stumbled:
            self._has_stumbled = True
            choice.update(message={}, finish_reason="function_call_filter: MALFORMED_FUNCTION_CALL")
        body["usage"] = {"prompt_tokens": size, "completion_tokens": 20, "total_tokens": size + self.output_tokens}


class Ollama(Provider):
    """A prompt that does not fit is cut to its first few tokens and its end, which loses the catalogue."""

    model, window = "qwen3:8b", 4096

    def too_long(self, size):
        pass

    def say(self, asked):
        return Say("What should I do with this?") if self.size(asked) > self.window else super().say(asked)

    def finish(self, asked, body, size):
        super().finish(asked, body, size if size <= self.window else self.window - (self.window - 4) // 2)


class LMStudio(Provider):
    model, window = "qwen/qwen3-8b", 4096

    def too_long(self, size):
        raise Refusal(Raw({"error": f"Cannot truncate prompt with n_keep ({size}) >= n_ctx ({self.window})"}, 400))

    def check(self, asked):
        if asked.body.get("response_format", {}).get("type") == "json_object":
            raise Refusal(Raw({"error": "'response_format.type' must be 'json_schema' or 'text'"}, 400))

    def say(self, asked):
        say = super().say(asked)
        return Say(f'<think>Not {{"skill": "none"}}, perhaps.</think>\n\n{say.text}', say.calls)


class OpenRouter(AnthropicAsOpenAI):
    """In front of Claude. The reason for a refusal is only in `metadata.raw`."""

    model, window = "anthropic/claude-haiku-4.5", 100_000

    def refuse(self, message):
        raw = json.dumps({"type": "error", "error": {"type": "invalid_request_error", "message": message}})
        super().refuse("Provider returned error", code=400, metadata={"raw": raw, "provider_name": "Anthropic"})

    too_long = Anthropic.too_long


class Bedrock(Provider):
    model = "openai.gpt-oss-120b-1:0"

    def too_long(self, size):
        raise Refusal(Raw({"message": f"Too many input tokens. Max input tokens: {self.window}"}, 400))

    def say(self, asked):
        say = super().say(asked)
        return Say(f"<reasoning>The user wants help.</reasoning>{say.text}", say.calls)


class Zhipu(Provider):
    model = "glm-5"

    def too_long(self, size):
        self.refuse("Prompt exceeds max length", code="1261")


class Cerebras(Provider):
    model, window = "llama3.1-8b", 8192

    def too_long(self, size):
        message = f"Please reduce the length of the messages. Current length is {size} while limit is {self.window}"
        raise Refusal(Raw({"message": message, "type": "invalid_request_error"}, 400))


PROVIDERS = [
    *(Anthropic, AnthropicAsOpenAI, OpenAI, DeepSeek, Gemini, Ollama),
    *(LMStudio, OpenRouter, Bedrock, Zhipu, Cerebras),
]


def environment(provider, server, key):
    """What a user of it has in the environment, with the SDK's own variable turned to the server."""
    if isinstance(provider, Anthropic):
        return {"ANTHROPIC_BASE_URL": server.url.removesuffix("/v1"), "ANTHROPIC_API_KEY": key}
    return {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": key}
