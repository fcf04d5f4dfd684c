"""A model as routers see it: each distinct request is paid for once."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec

from evalkit._util.digest import digest
from evalkit._util.errors import EvalkitError, Halt, InputError, TrialError
from evalkit.config.settings import ModelSettings
from evalkit.core.messages import Backend, Message, Reply, Request
from evalkit.core.usage import Price
from evalkit.models.budget import Budget
from evalkit.models.cache import Cache
from evalkit.models.endpoint import base_url
from evalkit.models.faults import prompt_tokens

_decode = msgspec.json.Decoder(Reply).decode


def parameters(settings: ModelSettings) -> dict[str, object]:
    """The settings, besides the model's name, that can change an answer."""
    given = {"temperature": settings.temperature, "max_output_tokens": settings.max_output_tokens}
    return {key: value for key, value in given.items() if value} | settings.params


class NotRecorded(TrialError):
    """The recording has no reply to a request."""


class Playback:
    """A backend for `--offline`: whatever reaches it was not in the recording."""

    async def send(self, request: Request) -> Reply:
        query = next((m.text for m in reversed(request.messages) if m.role == "user"), "")
        raise NotRecorded(
            f"the recording has no reply to {query[:60]!r} with these skills. "
            "Run with a model, adding --record to refresh the recording."
        )

    async def close(self) -> None:
        pass


def _numbered_first(request: Request) -> Request:
    """The request as the first release made it, and so as its recordings know it."""
    system, *rest = request.messages
    text = f"{system.ending.strip()}\n{system.text}"
    return msgspec.structs.replace(request, messages=[Message(role=system.role, text=text), *rest])


class Model:
    def __init__(
        self,
        settings: ModelSettings,
        backend: Backend,
        budget: Budget,
        price: Price | None = None,
        cache: Cache | None = None,
        *,
        read_cache: bool = True,
        replies: dict[str, Reply] | None = None,
    ) -> None:
        self.price = price
        self.replies = {} if replies is None else replies
        """Every reply of this run by request, which is all that a recording holds."""
        self.called_a_tool = False
        self._backend, self._budget, self._cache, self._read_cache = backend, budget, cache, read_cache
        self._identity = digest(settings.model, parameters(settings))
        self._place = digest(base_url(settings), settings.wire, length=8)
        self._flying: dict[str, asyncio.Event] = {}
        self._openers: dict[str, asyncio.Event] = {}
        self._halt: EvalkitError | None = None

    async def ask(
        self, request: Request, trial: int = 0, *, fresh: bool = False, vet: Callable[[Reply], object] | None = None
    ) -> Reply:
        """`fresh` keeps any finished run's replies out of it. A reply on which `vet` raises is not kept."""
        key = digest(self._identity, trial, request, length=24)
        while key in self._flying:
            await self._flying[key].wait()
        if (reply := self.replies.get(key) or self._cached(key, fresh)) is not None:
            self._budget.spend.cache_hits += 1
        elif isinstance(self._backend, Playback):
            reply = self.replies.get(digest(self._identity, trial, _numbered_first(request), length=24))
            reply = reply or await self._backend.send(request)
        else:
            self._flying[key] = asyncio.Event()
            try:
                reply = await self._send(request)
            finally:
                self._flying.pop(key).set()
            if vet:
                vet(reply)
            # A refusal for length costs nothing, and ends when the server is given more room.
            if self._cache and reply.ending != "too long":
                self._cache.put(self._place + key, encoded := msgspec.json.encode(reply))
                if fresh:
                    self._cache.put(self._cache.unfinished + self._place + key, encoded)
        self.replies[key] = reply
        self.called_a_tool |= bool(reply.calls)
        return reply

    def disown(self) -> None:
        """Drop this run's replies, which have turned out to be worthless."""
        if self._cache:
            self._cache.forget(self._place + key for key in self.replies)
        self.replies.clear()

    async def close(self) -> None:
        await self._backend.close()

    def _cached(self, key: str, fresh: bool) -> Reply | None:
        cache = self._cache if self._read_cache else None
        if cache and (kept := cache.get((cache.unfinished if fresh else "") + self._place + key)):
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                return _decode(kept)
        return None

    async def _send(self, request: Request) -> Reply:
        # The first call goes alone, to check access, and so does the first with each system message,
        # so that the rest find it in the provider's prefix cache.
        opened = []
        try:
            for prefix in ("", request.messages[0].text):
                if prefix not in self._openers:
                    opened.append(self._openers.setdefault(prefix, asyncio.Event()))
                elif self._openers[prefix] not in opened:
                    await self._openers[prefix].wait()
            if self._halt:
                raise self._halt.with_traceback(None)
            async with self._budget.call(prompt_tokens(request), self.price) as used:
                started = time.perf_counter()
                try:
                    reply = await self._backend.send(request)
                except (Halt, InputError) as halt:
                    self._halt = halt
                    raise
                reply.seconds = round(time.perf_counter() - started, 3)
                used.append(reply.usage)
                return reply
        finally:
            for opener in opened:
                opener.set()
