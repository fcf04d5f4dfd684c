"""Embeddings from an OpenAI-compatible server."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from evalkit._util.digest import digest
from evalkit._util.errors import Halt, InputError, TrialError
from evalkit.config.settings import ModelSettings, Settings
from evalkit.models.endpoint import Endpoint, base_url
from evalkit.models.faults import Fault
from evalkit.retrieval.vectors import Floats


class RemoteModel(Endpoint):
    def __init__(self, settings: Settings) -> None:
        own = settings.retrieval
        super().__init__(
            ModelSettings(model=own.model, base_url=own.base_url, api_key_env=own.api_key_env, timeout=settings.timeout)
        )
        self.name = digest(own.model, base_url(self._settings))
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
        attempt = 0
        while not self._halt:
            await asyncio.sleep(self._resume_at - time.monotonic())
            outcome = await self._post("/embeddings", body)
            if not isinstance(outcome, Fault):
                self._failures, self._answered = 0, True
                return _vectors(outcome, len(texts))
            attempt += 1
            await self._back_off(outcome, attempt)
        raise self._halt

    async def _close_with_the_loop(self) -> None:
        """Nothing tells a router that the run is over, but the event loop cancels its tasks as it ends."""
        try:
            await asyncio.Event().wait()
        finally:
            await self.close()

    def _give_up(self, fault: Fault) -> Exception:
        error = super()._give_up(Fault("refused", fault.message) if fault.kind == "too long" else fault)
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
    except (AttributeError, KeyError, TypeError, ValueError):
        pass
    raise TrialError("no embeddings: the reply does not hold a vector for each text. Check `model` under [retrieval].")
