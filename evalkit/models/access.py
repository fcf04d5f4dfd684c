"""All that one command shares to reach models: the cache, the recording and the budget."""

from functools import cached_property
from pathlib import Path

from evalkit.config.settings import ModelSettings, Settings
from evalkit.core.messages import Backend, Reply
from evalkit.core.usage import Spend
from evalkit.models.budget import Budget
from evalkit.models.cache import Cache
from evalkit.models.client import Client
from evalkit.models.model import Model, Playback
from evalkit.models.prices import find_tariff


class Access:
    def __init__(
        self,
        settings: Settings,
        cache_folder: Path | None,
        *,
        read_cache: bool = True,
        recording: dict[str, Reply] | None = None,
        backend: Backend | None = None,
        spent: Spend | None = None,
    ) -> None:
        """Given a `recording`, nothing else answers. `backend` takes the place of the settings' endpoint."""
        self.budget = Budget(settings, spent)
        self.replies = recording or {}
        self._settings, self._read_cache = settings, read_cache
        self._backend = backend if recording is None else Playback()
        self._folder = cache_folder if recording is None else None
        self._models: dict[int, Model] = {}

    @cached_property
    def cache(self) -> Cache | None:
        return Cache(self._folder) if self._folder else None

    def model(self, settings: ModelSettings | None = None) -> Model:
        """The model of `settings`, by default the agent's own."""
        settings = settings or self._settings
        if id(settings) not in self._models:
            self._models[id(settings)] = Model(
                settings,
                self._backend or Client(settings),
                self.budget,
                find_tariff(settings, self.cache),
                self.cache,
                read_cache=self._read_cache,
                replies=self.replies,
            )
        return self._models[id(settings)]

    def finish(self) -> None:
        """The run has its verdict, so its trials are no evidence for the next."""
        if self._models and self.cache:
            self.cache.finish()

    async def close(self) -> None:
        for model in self._models.values():
            await model.close()
        if self._models and self.cache:
            self.cache.close()
