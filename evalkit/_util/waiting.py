"""Run async code from code that is not."""

import asyncio
from collections.abc import Coroutine
from typing import Any


def wait_for[T](work: Coroutine[Any, Any, T]) -> T:
    """It works inside a running event loop too, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as pool:
            return pool.submit(lambda: wait_for(work)).result()
    return asyncio.run(work)
