"""Import a provider's SDK. Most of that time goes to its typed API, of which evalkit uses nothing."""

import sys
from importlib import import_module
from types import ModuleType

_TYPED_API = ("types", "resources", "lib")
_is_private = False


def keep_private(private: bool) -> None:
    """Say whether evalkit alone uses the SDKs in this process. Other code may count on all that an import brings."""
    global _is_private
    _is_private = private


def import_sdk(package: str) -> ModuleType:
    """From Python 3.15 on, a private SDK comes without its typed API."""
    if sys.version_info < (3, 15) or not _is_private:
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
