"""Spot a prompt that the server cut in silence, as Ollama does. The only sign is the count of tokens that it read."""

import re
from collections.abc import Awaitable, Callable, Hashable
from functools import lru_cache

from msgspec.structs import replace

from evalkit.core.catalogue import estimate_tokens
from evalkit.core.messages import Reply, Request
from evalkit.core.usage import Usage
from evalkit.models.prefixes import prefix_of

# Tokenizers split text at least this finely before they merge anything: words, numbers and runs of punctuation.
_PIECE = re.compile(r"[^\w\n]?[^\W\d]{1,32}|\d{1,32}|[^\w\s]{1,128}", re.ASCII)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_SMALLEST_WINDOW = 2048
_PADDING = "\n" + "0 1 2 3 4 5 6 7 8 9 " * 2


class Truncation:
    def __init__(self, call: Callable[[Request], Awaitable[Reply]], *, may_test: bool) -> None:
        """`call` makes a further request. Without `may_test`, none is made."""
        self._call, self._may_test = call, may_test
        self._tested: dict[Hashable, bool] = {}

    async def refusal(self, request: Request, usage: Usage) -> Reply | None:
        """If the prompt was cut, the refusal for length that the server should have given."""
        if usage.estimated or not (_is_too_few(usage.input, request) or await self._is_the_limit(usage.input, request)):
            return None
        return Reply(
            ending="too long",
            text=f"the server cut it to {usage.input:,} tokens: raise its context length, "
            "which for Ollama is OLLAMA_CONTEXT_LENGTH",
        )

    async def _is_the_limit(self, read: int, request: Request) -> bool:
        """Dense text has many more tokens than can be proved, so a count that looks like a limit is put to the test.

        A server that cuts reads the same number of tokens again when the prompt grows.
        """
        # Ollama keeps half of its window and a few leading tokens, and once kept the whole window.
        if not (self._may_test and read >= _SMALLEST_WINDOW and min(read % 1024, read % 1000) <= 5):
            return False
        # A short query cannot double the prompt, so one test stands for all such queries after the same catalogue.
        if sum(len(message.text.encode()) for message in request.messages[1:]) >= read:
            return await self._stays_at(read, request)
        if (key := (read, prefix_of(request))) not in self._tested:
            self._tested[key] = await self._stays_at(read, request)
        return self._tested[key]

    async def _stays_at(self, read: int, request: Request) -> bool:
        *earlier, last = request.messages
        longer = await self._call(replace(request, messages=[*earlier, replace(last, text=last.text + _PADDING)]))
        return longer.usage.input == read


def _is_too_few(read: int, request: Request) -> bool:
    """No server has a window under 512 tokens, or cuts a prompt that fits in 2,048."""

    def is_under(tokens: Callable[[str], int]) -> bool:
        floor = sum(tokens(message.text) for message in request.messages)
        return 256 <= read < 0.9 * floor and floor > 1500

    # Some gateways only estimate their usage, at about four bytes a token.
    return is_under(estimate_tokens) and is_under(_fewest_tokens)


@lru_cache(maxsize=8)
def _fewest_tokens(text: str) -> int:
    """In other scripts, no tokenizer does better than a token a word, or than one for three Chinese characters."""
    other_scripts = (len(text.encode()) - len(text)) // 6
    return max(_PIECE.subn("", _NOT_ASCII.sub("", text))[1] + other_scripts, len(text.split()))
