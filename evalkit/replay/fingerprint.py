"""A hash of all that could change a result. A stored result is reused only on a match.

It has three parts, so that a change by the skills' authors can be told from any other:
the set-up with the case, the skills and router code as far as the trial saw them, and the endpoint.
"""

from functools import lru_cache

from evalkit._util.digest import digest
from evalkit.core.case import Case
from evalkit.core.results import Result
from evalkit.core.router import RouterSpec
from evalkit.core.skill import Library
from evalkit.core.trace import Trace

_PART = 10


class Fingerprints:
    def __init__(self, router: RouterSpec) -> None:
        self._router = router
        self._authored = lru_cache(maxsize=512)(self._hash_authored)
        self.catalogue = lru_cache(maxsize=64)(self._read_catalogue)

    def of(self, library: Library, case: Case, trace: Trace) -> str:
        setup = digest(self._router.setup, case.hash, length=_PART)
        return setup + self._authored(library, tuple(trace.reached)) + self._router.endpoint

    def holds(self, result: Result, library: Library, case: Case, *, anywhere: bool = False) -> bool:
        """Whether a stored result stands for this case on this library, at this endpoint or `anywhere`.

        A recording has no endpoint, and format 1 stored none. Where either side lacks one, the rest decides.
        """
        stored, wanted = result.fingerprint, self.of(library, case, result.trace)
        if anywhere:
            wanted = wanted[: 2 * _PART]
        return len(stored) >= 2 * _PART and (stored.startswith(wanted) or wanted.startswith(stored))

    def measured_on(self, library: Library, result: Result) -> bool:
        """Whether all that `result` saw of the skills and the router's code is as it stands."""
        return result.fingerprint[_PART : 2 * _PART] == self._authored(library, tuple(result.trace.reached))

    def _hash_authored(self, library: Library, reached: tuple[str, ...]) -> str:
        listing, always_loaded = self.catalogue(library)
        bodies = [skill and self._router.view(skill).loaded for skill in map(library.by_key.get, reached)]
        return digest(listing, always_loaded or bodies, self._router.code, length=_PART)

    def _read_catalogue(self, library: Library) -> tuple[str, list[str]]:
        """What bears on every case: a hash of the listing, and of each body that the router always reads."""
        seen = [each for each in map(self._router.view, library) if each.listed]
        return digest("\n".join(each.listed for each in seen)), [each.loaded for each in seen if each.always_loaded]
