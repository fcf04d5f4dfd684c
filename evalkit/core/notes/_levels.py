"""Bases for the findings whose level never varies."""

from evalkit.core.findings import Finding, Level


class Failure(Finding, frozen=True):
    @property
    def level(self) -> Level:
        return "fail"


class Gap(Finding, frozen=True):
    """Something was not measured, so the run cannot be green."""

    @property
    def level(self) -> Level:
        return "unmeasured"


class Caution(Finding, frozen=True):
    @property
    def level(self) -> Level:
        return "warning"
