"""Spare a run most of the garbage collector's work. It keeps nearly all that it allocates, so a search frees little."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_ALLOCATIONS = 200_000


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """The caller's own threshold is back afterwards."""
    before = gc.get_threshold()
    gc.set_threshold(_ALLOCATIONS)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def skip_the_last_collection() -> None:
    """For a process that has done nothing but evalkit's work, and is about to end."""
    gc.freeze()
