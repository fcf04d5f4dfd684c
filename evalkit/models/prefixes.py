"""Order calls so that a provider's prefix cache is written once, and then read."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from evalkit.core.messages import Request

_KEPT_SECONDS = 280
"""Anthropic keeps a prefix for five minutes after its last use, and others for longer."""


@dataclass
class Prefix:
    """A cache entry exists only once a reply has begun, so calls that start together would each pay to write it."""

    uses: int = 0
    _warm_until: float = float("-inf")
    _lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def _is_cold(self) -> bool:
        return asyncio.get_running_loop().time() >= self._warm_until

    @asynccontextmanager
    async def alone_if_cold(self) -> AsyncIterator[None]:
        """Calls go one at a time until one of them has said `warm`."""
        if self._is_cold:
            async with self._lock:
                if self._is_cold:
                    yield
                    return
        yield

    def warm(self, seconds: float = _KEPT_SECONDS) -> None:
        self._warm_until = asyncio.get_running_loop().time() + seconds


def prefix_of(request: Request) -> Hashable:
    """A provider puts the tools and the schema before the system message, so a change to them loses that too."""
    return hash((request.messages[0].text, *(tool.name for tool in request.tools), bool(request.schema)))
