"""Rate limiters of the kinds that servers use, and an event loop whose clock jumps instead of waiting."""

import asyncio
import selectors
from collections import deque


class Bucket:
    """`rate` units a second, of which `burst` can be saved up. Like the others, it gives the wait, or 0 to admit."""

    def __init__(self, rate, burst=1):
        self.rate, self.burst, self._level, self._at = rate, burst, burst, None

    def __call__(self, now, size=1):
        self._level = min(self.burst, self._level + (0 if self._at is None else now - self._at) * self.rate)
        self._at = now
        if self._level < size - 1e-9:
            return (size - self._level) / self.rate
        self._level -= size
        return 0

    def least_time(self, units):
        return (units - self.burst) / self.rate


class Sliding:
    """At most `most` calls in any `span` seconds."""

    def __init__(self, most, span=1):
        self.most, self.span, self._times = most, span, deque()

    def __call__(self, now):
        while self._times and self._times[0] + self.span <= now + 1e-9:
            self._times.popleft()
        if len(self._times) >= self.most:
            return self._times[0] + self.span - now
        self._times.append(now)
        return 0

    def least_time(self, calls):
        return (calls - 1) // self.most * self.span


class Fixed(Sliding):
    """At most `most` calls in each `span` seconds, counted from the first call."""

    _start = None

    def __call__(self, now):
        self._start = now if self._start is None else self._start
        into = (now - self._start + 1e-9) % self.span
        return super().__call__(round(now - self._start - into, 6)) and self.span - into


class _Jumping(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "everything waits, and nothing will wake it"
        self.now += timeout
        return super().select(0)


class _Loop(asyncio.SelectorEventLoop):
    def time(self):
        return self._selector.now


def in_no_time(work):
    """Run a coroutine that only sleeps. Gives its result, and the seconds that it would have taken."""
    with asyncio.Runner(loop_factory=lambda: _Loop(_Jumping())) as runner:
        return runner.run(work), runner.get_loop().time()
