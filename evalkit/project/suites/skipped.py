"""The record of something that was not read."""

import msgspec


class Skipped(msgspec.Struct, omit_defaults=True):
    """A file, or with a line one case, that was not read."""

    file: str
    reason: str
    line: int = 0
    broken: bool = False
    """It should have been readable."""
    unusable: int = 0
    """How many cases it stands for that were meant to run. One that is left out on purpose counts as none."""
    waits_for: str = ""
    """The skill that it expects, if that cannot be loaded."""
    is_input: bool = False
    """It is a file that a case hands to the agent, and so holds no case."""

    @property
    def cases(self) -> int:
        """How many cases it names. For a whole file that is not known, and counts as none."""
        return self.unusable or int(bool(self.line) and not self.broken)
