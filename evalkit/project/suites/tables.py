"""Read JSONL and CSV as a list of rows that know their lines, and TOML as it comes."""

import csv
import io
import tomllib
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from evalkit._util.errors import InputError
from evalkit._util.located import Map, Seq, parse_json

MAX_TITLE_LINES = 10


def parse_jsonl(text: str, file: str) -> Seq:
    rows = Seq(1)
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith(("#", "//")):
            rows.put(parse_json(line, file, number), number)
    return rows


def parse_toml(text: str, file: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"not valid TOML: {error}. Correct it.", file) from None


def parse_csv(text: str, file: str, is_header: Callable[[list[str]], bool]) -> Seq:
    """The header is the first line that passes `is_header`, and its separator is the file's."""
    lines = io.StringIO(text)
    for start, line in enumerate(islice(lines, MAX_TITLE_LINES), 1):
        splits = {mark: [cell.strip().strip('"') for cell in line.split(mark)] for mark in ",\t;|"}
        mark = max(splits, key=lambda mark: len(splits[mark]))
        if is_header(splits[mark]):
            return _rows(_records([line, *lines], mark, start, file), file)
    return Seq(1)


def _records(lines: list[str], mark: str, start: int, file: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=mark, skipinitialspace=True, strict=True)
    line = start
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = start + reader.line_num
    except csv.Error as error:
        problem = f'not valid CSV: {error}. Put quotes around the whole cell, and write a quote inside it as "".'
        raise InputError(problem, file, line) from None


def _rows(records: Iterator[tuple[int, list[str]]], file: str) -> Seq:
    first, header = next(records)
    named = [name for name in header if name]
    if len(set(named)) < len(named):
        raise InputError("two columns have one name. Rename one.", file, first)
    rows = Seq(first)
    for line, cells in records:
        comment = cells and cells[0].startswith("#") and not any(cells[1:])
        if not any(cells) or cells == header or comment:
            continue
        if any(cells[len(header) :]):
            problem = f"{len(cells)} cells under {len(header)} columns. Put quotes around text that holds a separator."
            raise InputError(problem, file, line)
        row = Map(line)
        # A cell that is missing is not a blank one, which can mean that no skill is expected.
        row.update((name, cell or None) for name, cell in zip(header, cells, strict=False) if name)
        rows.put(row, line)
    return rows
