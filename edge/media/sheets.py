"""CSV files as spreadsheets save them: any separator, a title above the header, and local spellings of dates."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from edge.errors import UnreadableError
from edge.media.dates import YEARS
from edge.util.text import tag_key
from edge.util.wording import joined

MAX_SHEET_BYTES = 100_000_000
_SEPARATORS = ",;\t|"
_MAX_TITLE_ROWS = 20

_YEAR_FIRST = re.compile(r"(\d{4})[:/.年-](\d\d?)[:/.月-](\d\d?)(?!\d)日?")
_YEAR_LAST = re.compile(r"(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_SERIAL = re.compile(r"(\d{5})(?: 0)?(?:[.,](\d+))?")
_DOTTED_TIME = re.compile(r"(?<= )(\d\d?)\.(\d\d)(?:\.(\d\d))?$")
_NOTHING = ("na", "n/a", "#n/a", "nan", "null", "none", "-")
_SERIAL_EPOCH = datetime(1899, 12, 30)


class Row(NamedTuple):
    line: int
    cells: dict[str, str]  # empty where the sheet has no such column


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        yield from ((reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip())
    except csv.Error as error:
        raise UnreadableError(f"line {reader.line_num}: {error}; is a quotation mark unclosed?") from None


def _lines(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(text.splitlines(), 1):
        yield from ((number, cells) for _, cells in _rows(line, separator))


def _columns(header: list[str], names: Mapping[str, Sequence[str]]) -> dict[str, int]:
    headings = [tag_key(re.sub(r"[_-]", " ", cell)) for cell in header]
    found = {name: [each for each in spellings if each in headings] for name, spellings in names.items()}
    for spellings in filter(None, found.values()):
        if headings.count(spellings[0]) > 1:
            raise UnreadableError(f"two columns are called `{spellings[0]}`")
    return {name: headings.index(spellings[0]) for name, spellings in found.items() if spellings}


def read_sheet(
    path: Path, names: Mapping[str, Sequence[str]], needed: str, *, is_line_by_line: bool = False
) -> list[Row]:
    """Read a CSV file's rows by column name.

    `names` gives the headings that each column may have. The header is the first row with `needed` and one more.
    `is_line_by_line` is for files in which no cell has several lines: a broken row then harms no other.
    """
    if path.stat().st_size > MAX_SHEET_BYTES:
        raise UnreadableError(f"refused: larger than {MAX_SHEET_BYTES // 1_000_000} MB")
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UnreadableError('not UTF-8 text; save it as "CSV UTF-8"') from None
    rows_of = _lines if is_line_by_line else _rows
    for separator in _SEPARATORS:
        for at, (_, header) in enumerate(islice(rows_of(text, separator), _MAX_TITLE_ROWS)):
            if needed in (columns := _columns(header, names)) and len(columns) > 1:
                rows: Iterator[tuple[int, list[str]]] = islice(rows_of(text, separator), at + 1, None)
                if is_line_by_line:
                    rows = ((line, cells[: len(header)]) for line, cells in rows)
                return [_row(line, cells, header, columns, names) for line, cells in rows if cells != header]
    others = joined([f"`{name}`" for name in names if name != needed])
    raise UnreadableError(f"no header row has a column `{needed}` and one of {others}")


def _row(line: int, cells: list[str], header: list[str], columns: dict[str, int], names: Mapping[str, object]) -> Row:
    if any(cells[len(header) :]):
        raise UnreadableError(f"line {line} has more cells than the header; a cell with a separator in it needs quotes")
    found = {name: cells[at] for name, at in columns.items() if at < len(cells)}
    if any(len(cell.splitlines()) > 1 for cell in found.values()):
        raise UnreadableError(f"line {line}: a cell runs over several lines; is a quotation mark unclosed?")
    return Row(line, dict.fromkeys(names, "") | found)


def number_in(row: Row, column: str) -> float | None:
    text = row.cells[column].replace(",", ".").replace("\N{MINUS SIGN}", "-")
    text = "" if text.casefold() in _NOTHING else text
    if text and not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d\d?)?", text):
        raise UnreadableError(f"line {row.line}: `{column}` is {row.cells[column]!r}, which is not a number")
    return float(text) if text else None


def _is_day_first(cells: list[str]) -> bool:
    """Whether a column's dates put the day before the month.

    One column has one order, and any date past the 12th shows which. Nobody writes month.day.year.
    """
    dates = [found for cell in cells if (found := _YEAR_LAST.match(cell))]
    if short := next((date[0] for date in dates if date[2] == "-" and len(date[4]) == 2), None):
        raise UnreadableError(f"{short} could have its year first or last; write dates like 2024-03-17")
    day_first = any(int(date[1]) > 12 or date[2] == "." for date in dates)
    month_first = any(int(date[3]) > 12 for date in dates)
    unclear = [date[0] for date in dates if int(date[1]) != int(date[3])]
    if day_first == month_first and unclear:
        doubt = (
            "some dates have the day first and some the month" if day_first else f"{unclear[0]} could be either month"
        )
        raise UnreadableError(f"{doubt}; write dates like 2024-03-17")
    return day_first


def _time_of(cell: str, day_first: bool) -> datetime:
    from dateutil import parser

    if serial := _SERIAL.fullmatch(cell):
        return _SERIAL_EPOCH + timedelta(seconds=round(float(f"{serial[1]}.{serial[2] or 0}") * 86400))
    cell = _DOTTED_TIME.sub(lambda time: f"{time[1]}:{time[2]}:{time[3] or 0}", cell)
    if date := _YEAR_FIRST.match(cell):
        cell, day_first = f"{date[1]}-{date[2]}-{date[3]}{cell[date.end() :]}", False
    elif date := _YEAR_LAST.match(cell):
        cell = f"{date[1]}/{date[3]}/{date[4]}{cell[date.end() :]}"
    day_first = day_first and bool(date)
    # Two defaults, because the parser fills in whatever the cell leaves out.
    first, second = (
        parser.parse(cell, default=datetime(n, n, n, n), dayfirst=day_first, ignoretz=True) for n in (1, 3)
    )
    if first != second or first.year not in YEARS:
        raise ValueError
    return first


def times_in(rows: Sequence[Row], column: str) -> list[datetime]:
    """Parse a column as clock readings. An offset after one is left aside."""
    day_first, times = _is_day_first([row.cells[column] for row in rows]), []
    for row in rows:
        try:
            times.append(_time_of(row.cells[column][:100], day_first))
        except (ValueError, OverflowError):
            cause = f"{row.cells[column][:40]!r} is not a date and time such as 2024-03-17 13:15"
            raise UnreadableError(f"line {row.line}: {cause}") from None
    return times
