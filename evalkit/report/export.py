"""A run for Python programs."""

from typing import TYPE_CHECKING, Any

import msgspec

from evalkit.core.run import Run
from evalkit.report.build import reports_of

if TYPE_CHECKING:
    import pandas


def as_dict(run: Run) -> dict[str, Any]:
    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(reports_of([run])[0]))
    return plain


def as_frame(run: Run, table: str) -> pandas.DataFrame:
    from evalkit.report.frames import frame

    return frame(reports_of([run])[0], table)
