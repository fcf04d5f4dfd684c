"""Import a provider's SDK. Most of that time goes to its typed API, of which evalkit uses nothing."""

import sys
from importlib import import_module
from types import ModuleType

_TYPED_API = ("types", "resources", "lib")


def import_sdk(package: str) -> ModuleType:
    """From Python 3.15 on, the typed API waits until something uses it, as the user's own agent may."""
    if sys.version_info < (3, 15):
        return import_module(package)

    def can_wait(importer: str | None, imported: str, names: tuple[str, ...] | None) -> bool:
        is_the_sdks_own = (importer or "").partition(".")[0] == package
        return is_the_sdks_own and imported.startswith(tuple(f"{package}.{part}" for part in _TYPED_API))

    mode, chooser = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(can_wait)
    sys.set_lazy_imports("all")
    try:
        return import_module(package)
    finally:
        sys.set_lazy_imports(mode)
        sys.set_lazy_imports_filter(chooser)
