"""Rows of a sheet that are no customers: units under the header, and totals at the foot.

A customer may be rated "Average" or be called "Total", so a row is left out only on proof.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from duckdb import ConstantExpression, DuckDBPyConnection

from . import cells

_FOOT_ROWS, _HEAD_ROWS, _LEAST_ROWS, _MOST_COLUMNS = 6, 30, 5, 30
_TOLERANCE = 1e-4  # a sheet adds up its cells before it rounds them
_TOTAL = re.compile(
    r"((grand |sub-?)?(totals?|totale|totaal)|sum|summe|gesamt|all|average|mean):?", re.I
)
_STATISTIC = re.compile(
    rf"{_TOTAL.pattern}|(count|min(imum)?|max(imum)?|median|std\.?( ?dev)?):?", re.I
)
_NUMBER = re.compile(r"[-+(]?[$€£]?[\d.,' ]*\d([eE][-+]?\d+)?[%)]?|[-+]?inf(inity)?", re.I)
_DATE = re.compile(r"\d{4}-\d\d-")
_UNIT = re.compile(r"[(\[].*[)\]]|[$€£%]")
_TYPE = re.compile(rf"{_UNIT.pattern}|units?|text|str(ing)?|id|name|label|code|category", re.I)
_NO_ANSWER = re.compile(r"\W*(unknown|missing|refused|undisclosed|other|tbd|not .*|no .*)\W*", re.I)

Row = list[str]


class StrayRow(NamedTuple):
    """`holds` describes it. Without proof it may as well be a customer."""

    row_id: int
    holds: str
    is_proven: bool = True


def stray_rows(
    connection: DuckDBPyConnection, table: str, width: int, marks: cells.Marks
) -> Iterator[StrayRow]:
    """The table's first column is `rowid`, which counts its rows from 0."""
    rows = f"FROM {table} WHERE true"
    last = connection.execute(f"SELECT count(*) FROM {table}").fetchall()[0][0] - 1

    def fetched(which: str) -> dict[int, Row]:
        found = connection.execute(f"{rows} {which}").fetchall()
        return {number: [(cell or "").strip() for cell in row[:width]] for number, *row in found}

    if len(head := fetched(f"LIMIT {_HEAD_ROWS}")) <= _LEAST_ROWS:
        return
    if _holds_units(*head.values()):
        units = min(head)
        yield StrayRow(units, f"units ({_shown(head.pop(units))})")
        rows += f" AND rowid > {units}"
    foot = fetched(f"AND rowid > {last - _HEAD_ROWS}")
    customers = None  # the rows above the first total
    for number in list(foot)[_LEAST_ROWS:][-_FOOT_ROWS:]:
        row = foot[number]
        some = [own for at, own in (head | foot).items() if at < number]
        above = customers or _Above(connection, f"({rows} AND rowid < {number})", some, marks)
        if (customers and above.is_followed_by(row)) or above.is_summed_up_by(row):
            customers = above
            yield StrayRow(number, f"totals ({_shown(row)})")
        elif above.may_be_summed_up_by(row):
            yield StrayRow(number, f"totals ({_shown(row)})", is_proven=False)


def _holds_units(first: Row, *others: Row) -> bool:
    """It has words where the others have numbers, and nothing that a customer has."""
    if set("".join(first)) == {"-"}:  # no column has a unit
        return True
    if any(map(_is_figure, first)):
        return False
    over_numbers: Row = []
    over_text: Row = []
    for own, *below in zip(first, *others, strict=True):
        present = [cell for cell in below if cell.lower() not in cells.MISSING]
        if own.lower() not in cells.MISSING:
            is_numeric = len(present) > 2 and all(map(_is_figure, present))
            (over_numbers if is_numeric else over_text).append(own)
    if not over_numbers or any(map(_NO_ANSWER.fullmatch, over_numbers)):
        return False
    return all(map(_TYPE.fullmatch, over_text))


class _Figures(NamedTuple):
    """How many of a row's figures are what, of the columns above them that vary."""

    n_compared: int = 0
    n_sums: int = 0
    n_large_sums: int = 0  # which no customer's small count equals by chance
    n_means: int = 0


class _Above(NamedTuple):
    """The rows above one at the foot, in SQL, and `some` of them as text."""

    connection: DuckDBPyConnection
    rows: str
    some: list[Row]
    marks: cells.Marks

    def is_summed_up_by(self, row: Row) -> bool:
        label = _label_in(row)
        figures = self._figures(row)
        if figures.n_large_sums:
            return True
        if not (figures.n_sums or figures.n_means):
            return False
        lacks = self._n_lacking(row) > 0
        is_titled = label is not None and not self._has(label, row[label])
        if figures.n_sums:
            return is_titled or (figures.n_sums > 1 and lacks)
        # A missing value is often filled with the mean, so that takes more.
        is_named = label is not None and self._names_rows(label) and figures.n_means > 1
        return is_titled and (lacks or is_named) and _is_all_means(row, figures)

    def may_be_summed_up_by(self, row: Row) -> bool:
        label = _label_in(row)
        if label is None or _n_words(row) > 1 or self._has(label, row[label]):
            return False
        figures = self._figures(row)
        if _is_all_means(row, figures) and (figures.n_means > 1 or self._names_rows(label)):
            return True
        return self._n_lacking(row) > 0 and any(self._stands_out(row, at) for at in range(len(row)))

    def is_followed_by(self, row: Row) -> bool:
        """Whether a row under their total is another statistic, or a note."""
        words = [text for text in row if text and not _is_figure(text)]
        is_statistic = len(words) == 1 and bool(_STATISTIC.fullmatch(words[0]))
        return is_statistic or self._n_lacking(row) >= max(len(row) / 2, 1)

    def _figures(self, row: Row) -> _Figures:
        is_labelled = _label_in(row) is not None
        places = [
            at
            for at, text in enumerate(row)
            if _NUMBER.fullmatch(text) and (is_labelled or self._stands_out(row, at))
        ]
        n_compared = n_sums = n_large_sums = n_means = 0
        for at in places[:_MOST_COLUMNS]:
            own, value = map(self._amount, (str(ConstantExpression(row[at])), f"c{at}"))
            figure, total, lowest, highest, mean = self._fetched(
                f"{own}, sum({value}), min({value}), max({value}), avg({value})"
            )
            if not figure or not highest:
                continue
            # Subtotals above it double the sum.
            error = min(abs(total / figure - times) for times in (1, 1 + is_labelled))
            is_sum = error < _TOLERANCE and figure > 1.2 * highest
            n_sums += is_sum
            n_large_sums += is_sum and figure > 10 * highest
            if lowest < highest:
                n_compared += 1
                n_means += abs(mean - figure) <= max(_TOLERANCE * abs(figure), _rounding(row[at]))
        return _Figures(n_compared, n_sums, n_large_sums, n_means)

    def _amount(self, cell: str) -> str:
        bare = f"regexp_replace({cell}, '[$€£%]', '', 'g')"
        grouping = self.marks.thousands or ("," if self.marks.decimal == "." else ".")
        return cells.number(bare, self.marks._replace(thousands=grouping))

    def _stands_out(self, row: Row, at: int) -> bool:
        """A cheap test, which spares most files any query."""
        if not (size := _size(row[at], self.marks.decimal)):
            return False
        sizes = (_size(own[at], self.marks.decimal) for own in self.some)
        # Sizes drop the decimals, so among many small ones a 2 beside a 1 means nothing.
        is_slight = size <= 4 and len(self.some) > _HEAD_ROWS
        return not is_slight and all(size > 1.5 * other for other in sizes)

    def _n_lacking(self, row: Row) -> int:
        """How many columns hold something in every row above, but nothing or only a title here."""
        n_lacking = 0
        for at, text in enumerate(row):
            is_title = _TOTAL.fullmatch(text) and all(_is_figure(own[at]) for own in self.some)
            if (is_title or not text) and all(own[at] for own in self.some):
                n_lacking += int(self._fetched(f"bool_and({cells.text(f'c{at}')} IS NOT NULL)")[0])
        return n_lacking

    def _has(self, at: int, label: str) -> bool:
        """Whether customers have this label too."""
        is_same = f"lower({cells.text(f'c{at}')}) = {ConstantExpression(label.lower())}"
        return bool(self._fetched(f"bool_or({is_same})")[0])

    def _names_rows(self, at: int) -> bool:
        return len({own[at] for own in self.some}) == len(self.some)

    def _fetched(self, aggregates: str) -> tuple[float, ...]:
        return self.connection.execute(f"SELECT {aggregates} FROM {self.rows}").fetchall()[0]


def _label_in(row: Row) -> int | None:
    return next((at for at, text in enumerate(row) if _TOTAL.fullmatch(text)), None)


def _is_all_means(row: Row, figures: _Figures) -> bool:
    return _n_words(row) == 1 and 0 < figures.n_means == figures.n_compared


def _n_words(row: Row) -> int:
    return sum(text.lower() not in cells.MISSING and not _NUMBER.fullmatch(text) for text in row)


def _is_figure(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text) or _DATE.match(text))


def _rounding(text: str) -> float:
    """Half a unit of a figure's last decimal. A whole number may be anyone's, and gets none."""
    decimals = re.search(r"[.,](\d+)\D*$", text)
    return 0.5 * 10.0 ** -len(decimals[1]) if decimals else 0.0


def _size(text: str, decimal: str) -> float:
    """A figure's whole part, without its sign."""
    whole = re.split(f"[{decimal}eE]", text)[0] if _NUMBER.fullmatch(text) else ""
    return float(re.sub(r"\D", "", whole)[:30] or 0)


def _shown(row: Row) -> str:
    return ", ".join(repr(cell[:20]) for cell in list(filter(None, row))[:3])
