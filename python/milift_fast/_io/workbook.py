"""A sheet of a workbook, as the CSV that holds the same cells."""

import csv
import datetime
import io
import re
import zipfile
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._inputs import warn
from .._messages import option

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

# How `sheet_as_text` writes a duration.
DURATION = r"-?\d+ days \d+:\d\d:\d\d(\.\d+)?"

_MAX_BYTES = 100_000_000
_FIRST_OF_16_DIGITS = 1e15
_PAST_ANY_ID = 1e30
_ROWS_SPANNED = re.compile(rb'number-rows-spanned="(?!1")')

_Rows = list[list[Any]]
_Range = tuple[tuple[int, int], tuple[int, int]]


def sheet_as_text(path: Path, name: str | None, decimal: str) -> io.StringIO:
    from python_calamine import CalamineError, CalamineWorkbook

    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f"{path} is past the limit of 100 MB for a workbook; save it as CSV")
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheet = _only_sheet(book, path, name)
            rows = sheet.to_python(skip_empty_area=False) if sheet.start else []
            if _is_open_document(path):
                _refuse_merged_rows(path)
            else:
                _unmerge(rows, sheet.merged_cell_ranges)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(
            f"{path} is damaged, locked or no workbook ({error}); save it as CSV"
        ) from error
    if long_id := next((cell for row in rows for cell in row if _is_long_id(cell)), None):
        warn(
            f"{path} holds numbers such as {_as_text(long_id, decimal)}, of which a sheet keeps "
            "only 15 digits. If they are ids, check their ends, and export them as text"
        )
    text = io.StringIO(newline=None)
    csv.writer(text).writerows([_as_text(cell, decimal) for cell in row] for row in rows)
    text.seek(0)
    return text


def _only_sheet(book: "CalamineWorkbook", path: Path, name: str | None) -> "CalamineSheet":
    """The named sheet, or else the only one that shows any cells."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    is_shown = {
        own.name: own.visible == SheetVisibleEnum.Visible
        for own in book.sheets_metadata
        if own.typ == SheetTypeEnum.WorkSheet
    }
    sheets = [
        book.get_sheet_by_name(own, load_merged_cells=not _is_open_document(path))
        for own in is_shown
        if (own.casefold() == name.casefold() if name else is_shown[own])
    ]
    filled = [sheet for sheet in sheets if sheet.start]
    if not filled and (name or all(is_shown.values())):
        filled = sheets[:1]
    if len(filled) != 1:
        listed = ", ".join(repr(own) + ("" if is_shown[own] else " (hidden)") for own in is_shown)
        raise ValueError(
            f"{path} has the sheets {listed}; name one in {option('sheet')}, or save it as CSV"
        )
    return filled[0]


def _is_open_document(path: Path) -> bool:
    return path.suffix.lower() == ".ods"


def _refuse_merged_rows(path: Path) -> None:
    """calamine cannot say where they are in this format, and would give empty cells."""
    with zipfile.ZipFile(path) as archive:
        if _ROWS_SPANNED.search(archive.read("content.xml")):
            raise ValueError(f"{path} has cells that are merged over rows; save it as .xlsx")


def _unmerge(rows: _Rows, ranges: list[_Range]) -> None:
    """A merged cell holds for each of its rows. Across columns, it is a title, and stays one."""
    ranges = [own for own in ranges if own[0][0] < len(rows) and own[0][1] < len(rows[0])]
    for (top, left), (bottom, _) in ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[left] = rows[top][left]
    with_values = (at for at, row in enumerate(rows) if not all(map(_is_text, row)))
    header = next(with_values, 0) - 1
    for (top, left), (bottom, right) in ranges:
        is_over_names = bottom < header and right > left and all(rows[header][left : right + 1])
        if is_over_names and all(rows[header][at] for at, cell in enumerate(rows[top]) if cell):
            rows[top] = [""] * len(rows[top])  # the upper level of a header


def _is_text(cell: Any) -> bool:
    return isinstance(cell, str) and not any(map(str.isdigit, cell[:1]))


def _is_long_id(cell: Any) -> bool:
    return isinstance(cell, float) and _FIRST_OF_16_DIGITS <= abs(cell) < _PAST_ANY_ID


def _as_text(cell: Any, decimal: str) -> Any:
    if isinstance(cell, datetime.timedelta):
        return f"{cell.days} days {cell - datetime.timedelta(cell.days)}"
    if not isinstance(cell, float):
        return cell
    digits = f"{Decimal(repr(cell)):f}" if _is_long_id(cell) else repr(cell)
    return digits.removesuffix(".0").replace(".", decimal)
