"""Results as pandas frames, and as CSV."""

import pandas
from msgspec.structs import asdict

from evalkit.report.report import Report


def frame(result: Report, table: str) -> pandas.DataFrame:
    """One row for each case, or for each skill."""
    if table == "cases":
        return pandas.DataFrame(map(asdict, result.cases))
    rows = [
        {"skill": name}
        | {key: value for key, value in asdict(row).items() if not isinstance(value, dict)}
        | {
            f"{key}_{end}": interval[i] if interval else None
            for key, interval in row.intervals.items()
            for i, end in enumerate(("low", "high"))
        }
        for name, row in result.skills.items()
    ]
    return pandas.DataFrame(rows)


def as_csv(result: Report, table: str) -> str:
    # The byte-order mark makes Excel read UTF-8.
    return "\ufeff" + frame(result, table).map(_cell).to_csv(index=False, lineterminator="\r\n")


def _cell(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe leads it."""
    if isinstance(value, list | tuple):
        value = ", ".join(map(str, value))
    starts_formula = isinstance(value, str) and (
        value.lstrip()[:1] in tuple("=+-@＝＋－＠") or value[:1] in ("\t", "\r")
    )
    return f"'{value}" if starts_formula else value
