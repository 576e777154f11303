"""Columns of times, as numbers or as dates written in the usual ways."""

import math
import re
import time
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..table import Floats, in_seconds, out_of_range
from ..values import DAY, EARLIEST_TIME, INEXACT_FROM, shown, to_time, zone_named
from .opening import Faults, RowError

# Spreadsheets count days from the end of 1899.
SPREADSHEET_DAY_OF_1970 = 25_569
SAMPLE_DATES = 20
_DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y")
_DATES = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d.%m.%Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%d %B %Y",
)
_CLOCKS = ("", " %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
_ZONED = ("%+", "%Y-%m-%d %H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f %z", "%Y-%m-%d %H:%M:%S%.f UTC")
_ROUNDED = r"^\d([.,]\d{1,7})?E\+\d+$"
_IN_UTC = re.compile(r"(UTC|GMT|(?<!%)Z)$|%s")
# Numbers that as Unix times would all fall in the 1970s or far ahead, and their likelier format.
_LOOKALIKES = {
    "spreadsheet": (SPREADSHEET_DAY_OF_1970, 60_000),
    "%Y": (1900, 2100),
    "%Y%m": (1900_01, 2100_01),
    "%Y%m%d": (1900_01_01, 2100_01_01),
    "%Y%m%d%H%M": (1900_01_01_0000, 2100_01_01_0000),
    "%Y%m%d%H%M%S": (1900_01_01_000000, 2100_01_01_000000),
}


class TimeReader:
    """Reads one file's times, a block at once."""

    def __init__(self, date_format: str | None, timezone: str | None, faults: Faults) -> None:
        if date_format not in (None, "unix", "spreadsheet") and "%" not in str(date_format):
            raise ValueError(
                "--date-format must be a pattern such as %d/%m/%Y, unix or spreadsheet"
            )
        self.zone = zone_named(timezone or "UTC")
        self._format, self._faults = date_format, faults
        self._dates: tuple[str, ...] = _DATES + _DAY_FIRST + _MONTH_FIRST
        self.doubts_numbers = date_format is None

    def read(self, column: pl.Series, lines: NDArray[Any]) -> Floats:
        """Unix seconds, and NaN for an empty cell."""
        if column.dtype in (pl.Date, pl.Datetime):
            seconds = self._epoch(column)
        elif self._format and "%" in self._format:
            seconds = self._parsed(column.cast(pl.String), self._format)
            for row in map(int, _unread(column, seconds)):
                cause = f"timestamp {shown(column[row])} is not {self._format}"
                self._faults.add([lines[row]], cause)
        else:
            seconds = self._numbers(column, lines)
            self._fill_in_dates(column, seconds, lines)
        for row in map(int, np.flatnonzero(out_of_range(seconds, time.time()))):
            self._faults.checked(lines[row], _in_range, float(seconds[row]), column[row])
        return seconds

    def dates(self, texts: pl.Series) -> Floats:
        """Of a column other than the file's times: all of it, also in the future, or an error."""
        if self._format and "%" in self._format:
            seconds = self._parsed(texts, self._format)
        else:
            seconds = np.full(len(texts), np.nan)
        reader = TimeReader(None, self.zone.key, Faults())
        reader._fill_in_dates(texts, seconds, np.zeros(len(texts), np.int32))
        return seconds

    def tried(self, column: pl.Series) -> Floats:
        """As `read`, but a cell that is no time is an error of the column, and not of its row."""
        reader = TimeReader(self._format, self.zone.key, Faults())
        return reader.read(column, np.zeros(len(column), np.int32))

    def spreadsheet_days(self, days: pl.Series) -> Floats:
        seconds = ((days - SPREADSHEET_DAY_OF_1970) * DAY).round()
        return self._epoch((seconds * 1000).cast(pl.Datetime("ms"), strict=False))

    def _numbers(self, column: pl.Series, lines: NDArray[Any]) -> Floats:
        numbers = column.cast(pl.Float64, strict=False)
        if column.dtype == pl.Float32 and (numbers.abs() >= INEXACT_FROM[4]).any():
            raise ValueError("the times have lost digits as float32; save them as integers")
        if column.dtype == pl.String and column.head(SAMPLE_DATES).str.contains(_ROUNDED).any():
            raise ValueError("the times were rounded by a spreadsheet; save the column as text")
        if numbers.null_count() > column.null_count():
            numbers = column.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if self._format == "spreadsheet":
            return self.spreadsheet_days(numbers)
        if self.doubts_numbers and numbers.null_count() < len(numbers):
            self.doubts_numbers = False
            for date_format, bounds in _LOOKALIKES.items():
                if numbers.is_between(*bounds).all():
                    row = int(numbers.is_not_null().arg_true()[0])
                    raise RowError(
                        lines[row],
                        f"timestamp {column[row]} looks like a date; pass --date-format "
                        f"{date_format} if so, or --date-format unix if it is Unix time",
                    )
        return in_seconds(numbers.fill_null(np.nan).to_numpy(writable=True))

    def _fill_in_dates(self, column: pl.Series, seconds: Floats, lines: NDArray[Any]) -> None:
        """The first unread dates show a pattern, which is then tried on all that are unread."""
        while column.dtype == pl.String and len(rows := _unread(column, seconds)):
            texts = column.gather(rows)
            patterns = [*_ZONED, *(date + clock for date in self._dates for clock in _CLOCKS)]
            readings = {
                pattern: self._parsed(texts, pattern)
                for pattern in patterns
                if not np.isnan(self._parsed(texts[:SAMPLE_DATES], pattern)).all()
            }
            if not readings:
                for row, text in zip(rows, texts, strict=True):
                    seconds[row] = self._faults.checked(lines[row], self._iso, text)
                return
            seconds[rows] = readings[self._choose(readings, texts[0], lines[rows[0]])]

    def _choose(self, readings: dict[str, Floats], example: str, line: int) -> str:
        """The pattern that reads the most. Day first or month first then holds for the file."""
        gaps = {pattern: np.isnan(reading).sum() for pattern, reading in readings.items()}
        best = min(gaps, key=gaps.__getitem__)
        for order in (_DAY_FIRST, _MONTH_FIRST):
            if best.startswith(order):
                rival = best[3:5] + best[2] + best[:2] + best[5:]
                if gaps.get(rival) == gaps[best]:
                    raise RowError(
                        line,
                        f"the date {shown(example)} could have its day or its month first; "
                        f"pass --date-format '{best}' or --date-format '{rival}'",
                    )
                self._dates = _DATES + order
        return best

    def _iso(self, text: str) -> float:
        try:
            return to_time(text, math.inf, self.zone)
        except ValueError as error:
            raise ValueError(f"{error}; give its pattern, as in --date-format '%d/%m/%y'") from None

    def _epoch(self, moments: pl.Series) -> Floats:
        """An hour that the clocks repeat is the first, and one that they skip is the next."""
        if getattr(moments.dtype, "time_zone", None) is None:
            local = moments.cast(pl.Datetime("us"))
            moments, later = (
                times.dt.replace_time_zone(self.zone.key, ambiguous="earliest", non_existent="null")
                for times in (local, local + timedelta(hours=1))
            )
            moments = moments.fill_null(later)
        seconds: Floats = moments.dt.epoch("us").to_numpy() / 1e6
        return seconds

    def _parsed(self, texts: pl.Series, pattern: str) -> Floats:
        zone = "UTC" if _IN_UTC.search(pattern) else None
        try:
            moments = texts.str.to_datetime(pattern, time_zone=zone, strict=False)
        except pl.exceptions.PolarsError as error:
            raise ValueError(f"--date-format {pattern}: {str(error).splitlines()[0]}") from None
        seconds = self._epoch(moments)
        # %Y takes the 24 of 01/02/24 for the year 24.
        return np.where(seconds < EARLIEST_TIME, np.nan, seconds)


def _in_range(seconds: float, cell: Any) -> None:
    try:
        to_time(seconds)
    except ValueError as error:
        cause = str(error).replace(shown(seconds), str(cell))
        raise ValueError(cause + ("; name it with --timezone" if seconds > 0 else "")) from None


def _unread(column: pl.Series, seconds: Floats) -> NDArray[np.intp]:
    return np.flatnonzero(np.isnan(seconds) & column.is_not_null().to_numpy())
