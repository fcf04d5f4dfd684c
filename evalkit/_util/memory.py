"""Keep Python's cycle collector out of the way."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_ALLOCATIONS = 200_000


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """A run keeps nearly all that it allocates, so collecting at the default pace costs time and frees little."""
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], _ALLOCATIONS) if usual[0] else 0)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
