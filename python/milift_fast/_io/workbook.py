"""A sheet of an Excel workbook, as the CSV that holds the same cells."""

import csv
import io
from pathlib import Path
from typing import Any

from .._messages import option

_MAX_BYTES = 100_000_000


def sheet_as_text(path: Path, name: str | None, decimal: str) -> io.StringIO:
    from python_calamine import CalamineError, CalamineWorkbook

    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f"{path} is past the limit of 100 MB for a workbook; save it as CSV")
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = [
                own for own in book.sheet_names if not name or own.casefold() == name.casefold()
            ]
            sheets = list(map(book.get_sheet_by_name, names))
            if len(filled := [own for own in sheets if own.start] or sheets[:1]) != 1:
                listed = ", ".join(map(repr, book.sheet_names))
                raise ValueError(
                    f"{path} has the sheets {listed}; name one in {option('sheet')}, or "
                    "save it as CSV"
                )
            rows = filled[0].to_python(skip_empty_area=False)
    except CalamineError as error:
        raise ValueError(
            f"{path} is damaged, locked or no workbook ({error}); save it as CSV"
        ) from error

    def as_text(cell: Any) -> Any:
        return (
            repr(cell).removesuffix(".0").replace(".", decimal) if isinstance(cell, float) else cell
        )

    text = io.StringIO(newline=None)
    csv.writer(text).writerows(map(as_text, row) for row in rows)
    text.seek(0)
    return text
