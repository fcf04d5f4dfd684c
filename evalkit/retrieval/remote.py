"""Embeddings from an OpenAI-compatible server."""

import asyncio
from collections.abc import Sequence
from typing import Any

import numpy as np

from evalkit._util.digest import digest
from evalkit._util.errors import Halt, InputError, TrialError
from evalkit.config.settings import ModelSettings, Settings
from evalkit.models.client import Client
from evalkit.models.faults import Fault
from evalkit.retrieval.vectors import Floats


class RemoteModel(Client):
    def __init__(self, settings: Settings) -> None:
        own = settings.retrieval
        super().__init__(
            ModelSettings(model=own.model, base_url=own.base_url, api_key_env=own.api_key_env, timeout=settings.timeout)
        )
        self.name = digest(own.model, self.endpoint.url)
        self._offline = settings.offline
        self._halt: Halt | None = None
        self._closer: asyncio.Task[None] | None = None

    def reads(self, sample: str) -> bool:
        return True

    async def embed(self, texts: Sequence[str]) -> list[Floats]:
        if self._offline:
            raise InputError("some embeddings are not cached yet. Run once without --offline.")
        self._closer = self._closer or asyncio.create_task(self._close_with_the_loop())
        body = {"model": self._settings.model, "input": list(texts), "encoding_format": "float"}
        if self._halt:
            raise self._halt
        if isinstance(outcome := await self.post("/embeddings", body), Fault):
            raise self.give_up(outcome)
        return _vectors(outcome.body, len(texts))

    async def _close_with_the_loop(self) -> None:
        """Nothing tells a router that the run is over, but the event loop cancels its tasks as it ends."""
        try:
            await asyncio.Event().wait()
        finally:
            await self.close()

    def give_up(self, fault: Fault) -> Exception:
        error = super().give_up(fault)
        problem = str(error).replace("--base-url", "`base_url` under [retrieval]").replace(" and its `params`", "")
        error = type(error)(f"no embeddings: {problem}")
        if isinstance(error, Halt):
            self._halt = error
        return error


def _vectors(reply: dict[str, Any], wanted: int) -> list[Floats]:
    try:
        rows = sorted(reply["data"], key=lambda row: row.get("index") or 0)
        vectors = np.array([row["embedding"] for row in rows], np.float32)
        # A vector of zeros would match nothing, and pass for "no skill".
        if vectors.ndim == 2 and len(vectors) == wanted and np.isfinite(vectors).all() and vectors.any(axis=1).all():
            return list(vectors)
    except AttributeError, KeyError, TypeError, ValueError:
        pass
    raise TrialError("no embeddings: the reply does not hold a vector for each text. Check `model` under [retrieval].")
