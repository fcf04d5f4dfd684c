"""A model as routers see it: each distinct request is paid for once."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from evalkit._util.digest import digest
from evalkit._util.errors import EvalkitError, Halt, InputError, TrialError
from evalkit.config.settings import ModelSettings
from evalkit.core.messages import Backend, Message, Reply, Request
from evalkit.models.budget import Budget
from evalkit.models.cache import Cache
from evalkit.models.endpoint import endpoint_of
from evalkit.models.faults import prompt_tokens, refuse_unusable
from evalkit.models.prefixes import Prefix, prefix_of
from evalkit.models.prices import Tariff
from evalkit.models.rules import known_quirks
from evalkit.models.truncation import Truncation

_REVISION = 2
"""Raise it when a reply that used to be cached would now be refused."""
_ATTEMPTS_IF_MALFORMED = 3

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


def _as_asked(request: Request) -> Request:
    """Without what only helps the provider, so that the request is known by the same key in every recording."""
    messages = [replace(each, carry=None) if each.carry and not each.calls else each for each in request.messages]
    return replace(request, messages=messages, worth_caching=True)


def _numbered_first(request: Request) -> Request:
    """The request as the first release made it, and so as its recordings know it."""
    system, *rest = request.messages
    text = f"{system.ending.strip()}\n{system.text}"
    return replace(request, messages=[Message(role=system.role, text=text), *rest])


class Model:
    def __init__(
        self,
        settings: ModelSettings,
        backend: Backend,
        budget: Budget,
        tariff: Tariff,
        cache: Cache | None = None,
        *,
        read_cache: bool = True,
        replies: dict[str, Reply] | None = None,
    ) -> None:
        self.tariff, self.price = tariff, tariff.price
        self.replies = {} if replies is None else replies
        """Every reply of this run by request, which is all that a recording holds."""
        self.called_a_tool = False
        self._backend, self._budget, self._cache, self._read_cache = backend, budget, cache, read_cache
        self._identity = digest(settings.model, parameters(settings))
        endpoint = endpoint_of(settings)
        self._place = digest(_REVISION, endpoint.url, endpoint.wire, settings.temperature, length=8)
        self._truncation = Truncation(self._call, may_test="hosted" not in known_quirks(settings.model, endpoint.host))
        self._flying: dict[str, asyncio.Event] = {}
        self._access = Prefix()
        self._prefixes: dict[Hashable, Prefix] = defaultdict(Prefix)
        self._halt: EvalkitError | None = None

    async def ask(
        self, request: Request, trial: int = 0, *, fresh: bool = False, vet: Callable[[Reply], object] | None = None
    ) -> Reply:
        """`fresh` keeps any finished run's replies out of it. A reply on which `vet` raises is not kept."""
        key = digest(self._identity, trial, _as_asked(request), length=24)
        while key in self._flying:
            await self._flying[key].wait()
        if (reply := self.replies.get(key) or self._cached(key, fresh)) is not None:
            self._budget.spend.cache_hits += 1
        elif isinstance(self._backend, Playback):
            reply = self.replies.get(digest(self._identity, trial, _numbered_first(_as_asked(request)), length=24))
            reply = reply or await self._backend.send(request)
        else:
            self._flying[key] = asyncio.Event()
            try:
                reply = await self._send(request)
            finally:
                self._flying.pop(key).set()
            if vet:
                vet(reply)
            # A refusal for length ends when the server is given more room.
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
                reply = _decode(kept)
                # The user may have set a price of their own since.
                return reply if self.tariff.model else replace(reply, usage=self.tariff.priced(reply.usage))
        return None

    async def _send(self, request: Request) -> Reply:
        # The first call of all goes alone too, to check access.
        prefix = self._prefixes[prefix_of(request)]
        async with self._access.alone_if_cold(), prefix.alone_if_cold():
            # What was not expected to come again, and has, is worth a cache write after all.
            request = replace(request, worth_caching=request.worth_caching or prefix.uses > 0)
            prefix.uses += 1
            try:
                reply = await self._checked_call(request)
            except TrialError:
                # Failures are slow, so they must not queue up one behind another.
                prefix.warm()
                raise
            finally:
                self._access.warm(float("inf"))
            if request.worth_caching and reply.ending != "too long":
                prefix.warm()
            return reply

    async def _checked_call(self, request: Request) -> Reply:
        for _ in range(_ATTEMPTS_IF_MALFORMED):
            if (reply := await self._call(request)).ending != "malformed":
                break
        reply = await self._truncation.refusal(request, reply.usage) or reply
        refuse_unusable(reply)
        return reply

    async def _call(self, request: Request) -> Reply:
        """A reply is charged whether or not it can be used."""
        if self._halt:
            raise self._halt.with_traceback(None)
        async with self._budget.call(prompt_tokens(request), self.price, self.tariff.priced) as used:
            try:
                reply = await self._backend.send(request)
            except (Halt, InputError) as halt:
                self._halt = halt
                raise
            reply.usage = self.tariff.priced(reply.usage)
            used.append(reply.usage)
            return reply
