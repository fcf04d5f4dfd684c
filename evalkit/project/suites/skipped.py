"""The record of something that was not read."""

import msgspec


class Skipped(msgspec.Struct, omit_defaults=True):
    """A file, or with a line one case, that was not read."""

    file: str
    reason: str
    line: int = 0
    broken: bool = False
    """It should have been readable."""
