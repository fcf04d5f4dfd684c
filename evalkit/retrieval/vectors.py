"""Texts as unit vectors, each computed once."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from evalkit._util.digest import digest
from evalkit._util.errors import TrialError
from evalkit.models.cache import Cache

Floats = NDArray[np.float32]

_BATCH = 32
"""The most that some servers take in one request."""


class Embedder(Protocol):
    name: str
    """Changes whenever its vectors could."""

    async def embed(self, texts: Sequence[str]) -> Sequence[Floats]: ...

    def reads(self, sample: str) -> bool:
        """Whether the model knows the script that `sample` is written in."""


class Vectors:
    def __init__(self, embedder: Embedder, cache_folder: Path | None) -> None:
        self._embedder = embedder
        self._cache = Cache(cache_folder) if cache_folder else None
        self._known: dict[str, Floats] = {}
        self._width = 0

    def __del__(self) -> None:
        # A connection refuses to close on another thread, where a collection may well run.
        with suppress(sqlite3.Error):
            if self._cache:
                self._cache.close()

    async def of(self, texts: Sequence[str]) -> list[Floats]:
        missing = [text for text in dict.fromkeys(texts) if text not in self._known and not self._recall(text)]
        for start in range(0, len(missing), _BATCH):
            batch = missing[start : start + _BATCH]
            for text, vector in zip(batch, await self._embedder.embed(batch), strict=True):
                self._keep(text, unit(vector))
                if self._cache:
                    self._cache.put(self._key(text), self._known[text].astype("<f4").tobytes())
        return [self._known[text] for text in texts]

    def _recall(self, text: str) -> bool:
        if stored := self._cache and self._cache.get(self._key(text)):
            self._keep(text, np.frombuffer(stored, "<f4"))
        return bool(stored)

    def _keep(self, text: str, vector: Floats) -> None:
        self._width = self._width or len(vector)
        if len(vector) != self._width:
            raise TrialError(
                f"the embeddings have {self._width} numbers and also {len(vector)}, so the model has changed. "
                "Delete the .evalkit folder, which holds the old ones."
            )
        self._known[text] = vector

    def _key(self, text: str) -> str:
        return "vector:" + digest(self._embedder.name, text, length=32)


def unit(vector: Floats) -> Floats:
    return vector / np.float32(np.linalg.norm(vector) or 1)
