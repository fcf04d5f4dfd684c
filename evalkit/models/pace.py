"""Keep to a server's rate limit, which is learned from its refusals."""

import asyncio
import heapq
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import count

LONGEST_WAIT = 120.0
"""In seconds. A server that asks for more is not waited for."""

_PATIENCE = 20.0
_FRUITLESS_PAUSES = 12
"""A limit is hopeless once nothing has got through for that many seconds, and through this many pauses."""
_LONGEST_DROUGHT = 300.0
"""Or for this many seconds, however few the pauses."""

_LONGEST_GAP = 0.5
"""Under a slower limit a refusal now and then costs nothing, while a gap that is too long would."""
_MARGIN = 1.04
_QUIET_SECONDS = 8
"""Each call that gets through shortens the gap: a little, or much once there has been no refusal for so long."""


class Hopeless(Exception):
    """The limit lets nothing through."""


@dataclass
class Stretch:
    """The time from the end of one pause to the end of the next."""

    start: float
    end: float | None = None
    admitted: int = 0


class Pace:
    """Calls go at once until one is refused. Then all pause, and go on at the rate that was getting through.

    The oldest call goes first, or small calls would starve a large one under a limit on tokens.
    """

    def __init__(self) -> None:
        self.tickets = count()
        """A call keeps its ticket, and so its place, through its retries."""
        self._queue: list[tuple[int, asyncio.Future[None]]] = []
        self._timer: asyncio.TimerHandle | None = None
        self._next_at = self._paused_until = self._gap = 0.0
        self._stretches: deque[Stretch] = deque(maxlen=5)
        self._flying = 0
        self._dry_since: float | None = None
        self._fruitless = 0
        self._hopeless: Hopeless | None = None

    @asynccontextmanager
    async def turn(self, ticket: int) -> AsyncIterator[Stretch]:
        """Wait until the call may go. If the server refuses it, tell `refused`, and else `got_through`."""
        loop = asyncio.get_running_loop()
        if self._hopeless:
            raise self._hopeless
        if self._queue or loop.time() < self._next_at:
            heapq.heappush(self._queue, (ticket, released := loop.create_future()))
            self._set_timer()
            await released
        else:
            self._next_at = loop.time() + self._gap
        if not self._stretches:
            self._stretches.append(Stretch(loop.time()))
        self._stretches[-1].admitted += 1
        self._flying += 1
        try:
            yield self._stretches[-1]
        finally:
            self._flying -= 1

    def got_through(self) -> None:
        self._dry_since, self._fruitless = None, 0
        is_quiet = asyncio.get_running_loop().time() > self._paused_until + _QUIET_SECONDS
        self._gap *= 0.9 if is_quiet else 0.99

    def refused(self, stretch: Stretch, asked_wait: float | None, message: str) -> None:
        """Pause every call, for as long as the server asked if it did. Raises `Hopeless`."""
        now = asyncio.get_running_loop().time()
        if self._dry_since is None:
            self._dry_since = now
        drought = now - self._dry_since
        # The longer nothing gets through, the less a short wait is believed.
        wait = min(max(0.1, drought), 30) if asked_wait is None else max(asked_wait, min(drought / 4, 30), 0.002)
        # The gap after a refused call need not be kept, so this may bring the next call forward.
        self._next_at = self._paused_until = max(self._paused_until, now + wait)
        self._set_timer()
        stretch.admitted -= 1
        # Calls that were in flight together are refused together, which is one pause.
        if stretch.end is None:
            stretch.end = self._next_at
            self._fold_an_empty_stretch()
            self._gap = self._measured_gap()
            self._stretches.append(Stretch(self._next_at))
            self._fruitless += 1
        worn_out = drought >= (_PATIENCE if self._fruitless >= _FRUITLESS_PAUSES else _LONGEST_DROUGHT)
        if wait > LONGEST_WAIT or (worn_out and not self._flying):
            self._give_up(Hopeless(message))

    def _fold_an_empty_stretch(self) -> None:
        """One that let nothing through was only more of the pause before it. The last is still being counted."""
        if len(self._stretches) > 2 and (empty := self._stretches[-2]).admitted == 0:
            del self._stretches[-2]
            self._stretches[-2].end = empty.end

    def _measured_gap(self) -> float:
        """By the quickest of the last few stretches. One alone may be no more than a hiccup of the server's."""
        gaps = [(each.end - each.start) / each.admitted for each in self._stretches if each.end and each.admitted > 0]
        return min(_MARGIN * min(gaps), _LONGEST_GAP) if len(gaps) > 1 else 0.0

    def _give_up(self, reason: Hopeless) -> None:
        self._hopeless = reason
        for _, released in self._queue:
            if not released.done():
                released.set_exception(reason)
        self._queue.clear()
        raise reason

    def _set_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_at(self._next_at, self._release) if self._queue else None

    def _release(self) -> None:
        if self._queue and not (released := heapq.heappop(self._queue)[1]).done():
            released.set_result(None)
            self._next_at = asyncio.get_running_loop().time() + self._gap
        self._set_timer()
