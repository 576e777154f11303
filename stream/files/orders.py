"""Tables of orders in which only an order's first line has the cells of the order as a whole."""

import polars as pl

from ..records.names import is_of_a_line, is_of_an_order, rank, simplified
from ..records.paths import FieldPath
from .cells import NULL_WORDS
from .columns import Columns

# Not an amount, which would count once for each line.
_OF_THE_ORDER = ("user", "session", "timestamp", "action")
_OF_THE_LINE = ("item", "count")
# In a table of orders these too may be the order's number.
_KEYS = ("id", "name", "number", "order", "ordername", "reference")


class OrderFiller:
    """Gives an order's further lines its user, its time, and what `skip_if` reads of it."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._open: list[pl.DataFrame] = []
        """The first line of the last order, which may go on in the next block."""

    def filled(self, block: pl.DataFrame) -> pl.DataFrame:
        if not any(map(is_of_an_order, block.columns)):
            return block
        frame = pl.concat([*self._open, block])
        wanted = self._read_for(frame, _OF_THE_ORDER, self._columns.mapping.skip_if)
        wanted -= {*self._read_for(frame, _OF_THE_LINE), *filter(is_of_a_line, wanted)}
        filled = {name: _is_filled(frame[name]) for name in wanted}
        if all(map(pl.Series.all, filled.values())) or (is_first := _first_lines(frame)) is None:
            self._open = [frame.tail(1)]
            return block
        firsts = is_first.arg_true().gather(is_first.cum_sum() - 1)
        self._open = [frame[firsts[-1]]]
        # A column that any further line fills is the line's own, and empty means empty.
        shared = [name for name in wanted if not (filled[name] & ~is_first).any()]
        return frame.with_columns(frame[name].gather(firsts) for name in shared).tail(len(block))

    def _read_for(
        self, frame: pl.DataFrame, fields: tuple[str, ...], condition: str | None = None
    ) -> set[str]:
        """The columns that these fields or the condition may come from."""
        paths = filter(None, (condition, *map(self._columns.named.get, fields)))
        known = set(map(simplified, frame.columns))
        read = {
            simplified(name)
            for path in paths
            for name in ([path] if simplified(path) in known else FieldPath(path).mentions)
        }
        return {
            name
            for name in frame.columns
            if simplified(name) in read or any(rank(field, simplified(name)) for field in fields)
        }


def _first_lines(frame: pl.DataFrame) -> pl.Series | None:
    """Where some column is filled just when another, the order's number, changes."""
    plain = [it for it in frame if not (it.dtype.is_nested() or it.dtype.is_object())]
    plain = [it for it in plain if not is_of_a_line(it.name)]
    gappy = [filled for filled in map(_is_filled, plain) if not filled.all()]
    for number in (it for it in plain if is_of_an_order(it.name) or simplified(it.name) in _KEYS):
        is_first = number.ne_missing(number.shift())
        if not number.has_nulls() and any(map(is_first.equals, gappy)):
            return is_first
    return None


def _is_filled(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column.is_in(["", *NULL_WORDS]).not_().fill_null(False)
    return (column.fill_nan(None) if column.dtype.is_float() else column).is_not_null()
