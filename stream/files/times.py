"""Columns of times, as numbers or as dates written in the usual ways."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..table import Floats, time_column
from ..values import DAY, EARLIEST_TIME, shown, to_time
from .opening import RowError, checked

# Spreadsheets count days from the end of 1899.
SPREADSHEET_DAY_OF_1970 = 25_569
_DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y")
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y")
_CLOCKS = ("", " %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
_ZONED = ("%+", "%Y-%m-%d %H:%M:%S%.f UTC")


class TimeReader:
    """Reads one file's times, a block at once. Times with no zone are UTC."""

    def __init__(self, date_format: str | None) -> None:
        if date_format not in (None, "unix", "spreadsheet") and "%" not in str(date_format):
            raise ValueError(
                "--date-format must be a pattern such as %d/%m/%Y, unix or spreadsheet"
            )
        self._format = date_format
        self._dates: tuple[str, ...] = _DATES + _DAY_FIRST + _MONTH_FIRST
        self._first_block = True

    def read(self, column: pl.Series, lines: NDArray[Any]) -> Floats:
        """Unix seconds, and NaN for an empty cell."""
        if column.dtype in (pl.Date, pl.Datetime):
            seconds = _epoch(column)
        elif self._format and "%" in self._format:
            seconds = _parsed(column.cast(pl.String), self._format)
            for row in _unread(column, seconds)[:1].tolist():
                raise RowError(lines[row], f"timestamp {shown(column[row])} is not {self._format}")
        else:
            seconds = self._numbers(column, lines)
            self._fill_in_dates(column, seconds, lines)
        self._first_block = False
        try:
            return time_column(seconds, len(seconds))
        except ValueError:
            for row in np.flatnonzero(~np.isnan(seconds)).tolist():
                checked(lines[row], to_time, float(seconds[row]))
            raise

    def _numbers(self, column: pl.Series, lines: NDArray[Any]) -> Floats:
        numbers = column.cast(pl.Float64, strict=False)
        if numbers.null_count() > column.null_count():
            numbers = column.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        seconds: Floats = numbers.fill_null(np.nan).to_numpy(writable=True)
        if self._format == "spreadsheet":
            return np.rint((seconds - SPREADSHEET_DAY_OF_1970) * DAY)
        if self._format is None and self._first_block and numbers.null_count() < len(numbers):
            # As Unix seconds, these would all fall in 1970.
            for low, high, looks, date_format in (
                (SPREADSHEET_DAY_OF_1970, 60_000, "a spreadsheet's day number", "spreadsheet"),
                (19_700_101, 21_000_101, "a date without separators", "%Y%m%d"),
            ):
                if numbers.is_between(low, high).all():
                    row = int(numbers.is_not_null().arg_true()[0])
                    raise RowError(
                        lines[row],
                        f"timestamp {column[row]} looks like {looks}; pass --date-format "
                        f"{date_format} if so, or --date-format unix if it is in seconds",
                    )
        return seconds

    def _fill_in_dates(self, column: pl.Series, seconds: Floats, lines: NDArray[Any]) -> None:
        """The first unread date shows a pattern, which is then tried on all that are unread."""
        while len(rows := _unread(column, seconds)):
            texts = column.gather(rows)
            patterns = [*_ZONED, *(date + clock for date in self._dates for clock in _CLOCKS)]
            readings = {
                pattern: _parsed(texts, pattern)
                for pattern in patterns
                if not np.isnan(_parsed(texts[:1], pattern)[0])
            }
            if readings:
                seconds[rows] = readings[self._choose(readings, texts[0], lines[rows[0]])]
            else:
                seconds[rows] = list(map(checked, lines[rows], [_iso] * len(rows), texts))

    def _choose(self, readings: dict[str, Floats], example: str, line: int) -> str:
        """The pattern that reads the most. Day first or month first then holds for the file."""
        gaps = {pattern: np.isnan(reading).sum() for pattern, reading in readings.items()}
        best, *rivals = (pattern for pattern in gaps if gaps[pattern] == min(gaps.values()))
        for order in (_DAY_FIRST, _MONTH_FIRST):
            if best.startswith(order):
                if rivals:
                    raise RowError(
                        line,
                        f"the date {shown(example)} could have its day or its month first; "
                        f"pass --date-format '{best}' or --date-format '{rivals[-1]}'",
                    )
                self._dates = _DATES + order
        return best


def _iso(text: str) -> float:
    try:
        return to_time(text)
    except ValueError as error:
        raise ValueError(f"{error}; give its pattern, as in --date-format '%d/%m/%y'") from None


def _unread(column: pl.Series, seconds: Floats) -> NDArray[np.intp]:
    return np.flatnonzero(np.isnan(seconds) & column.is_not_null().to_numpy())


def _epoch(column: pl.Series) -> Floats:
    seconds: Floats = column.dt.epoch("us").to_numpy() / 1e6
    return seconds


def _parsed(texts: pl.Series, pattern: str) -> Floats:
    try:
        seconds = _epoch(texts.str.to_datetime(pattern, strict=False))
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"--date-format {pattern}: {str(error).splitlines()[0]}") from None
    # %Y takes the 24 of 01/02/24 for the year 24.
    return np.where(seconds < EARLIEST_TIME, np.nan, seconds)
