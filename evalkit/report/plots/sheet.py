"""An answer, laid out once for both the terminal and the page."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from evalkit._util.text import count, dollars, one_line
from evalkit.core.usage import Spend
from evalkit.report.plots.charts import Bars, Plot, Spark
from evalkit.report.terminal import table

Tone = Literal["", "good", "bad", "warn", "accent", "muted"]


@dataclass(frozen=True)
class Cell:
    text: str
    tone: Tone = ""
    link: str = ""
    """A path from the page's folder."""
    spark: Spark | None = None


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]
    left: int = 1
    """So many columns are aligned left, and the rest right."""
    notes_last: bool = False
    """The last column is prose."""

    @property
    def shown_headers(self) -> list[str]:
        return [self.headers[place] for place in self._filled]

    @property
    def cells(self) -> list[list[Cell]]:
        filled = self._filled
        return [[_cell(row[place]) for place in filled] for row in self.rows]

    @property
    def _filled(self) -> list[int]:
        """The columns to show. A score that no row has takes no room."""
        return [
            place
            for place in range(len(self.headers))
            if place < self.left or any(_cell(row[place]).text != "-" for row in self.rows)
        ]


def _cell(content: Cell | str) -> Cell:
    return Cell(content) if isinstance(content, str) else content


@dataclass(frozen=True)
class Section:
    title: str
    lead: str = ""
    """How to read it. The terminal has no room for that."""
    table: Table | None = None
    plots: Sequence[Plot] = ()
    bars: Bars | None = None
    """On the page, they take the place of the table."""
    most_in_terminal: int = 30
    """Rows."""


@dataclass(frozen=True)
class Sheet:
    headline: str
    tone: Tone = ""
    remarks: Sequence[str] = ()
    problems: Sequence[str] = ()
    """What could not be measured or read."""
    facts: dict[str, str] = field(default_factory=dict)
    sections: Sequence[Section] = ()
    spend: Spend = field(default_factory=Spend)

    @property
    def spent(self) -> str:
        spend = self.spend
        tokens = spend.input_tokens + spend.output_tokens
        sent = f"{count(spend.calls, 'call')}, {tokens:,} tokens, cost {dollars(spend.cost_usd)}"
        cached = f"{spend.cache_hits:,} from the cache"
        return "; ".join([sent] * bool(spend.calls) + [cached] * bool(spend.cache_hits))


def as_text(sheet: Sheet) -> str:
    blocks = ["\n".join(map(one_line, [sheet.headline, *sheet.remarks]))]
    for section in sheet.sections:
        if section.table and (rows := section.table.cells[: section.most_in_terminal]):
            left = len(section.table.shown_headers) if section.table.notes_last else section.table.left
            text = table([[cell.text for cell in row] for row in rows], section.table.shown_headers, left)
            more = len(section.table.rows) - len(rows)
            blocks.append(f"{one_line(section.title)}\n{text}" + f"\nThe page has {more:,} more." * bool(more))
    if sheet.spent:
        blocks.append(f"Replies: {sheet.spent}.")
    if sheet.problems:
        blocks.append("\n".join(map(one_line, sheet.problems)))
    return "\n\n".join(blocks)


def points(difference: float) -> str:
    """A difference of two rates, in percentage points with its sign."""
    return f"{round(difference * 100, 1) + 0.0:+.1f}"


def between(interval: tuple[float, float]) -> str:
    low, high = interval
    return "exact" if low == high else f"{points(low)} to {points(high)}"
