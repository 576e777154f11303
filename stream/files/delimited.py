"""Text in rows and columns: finds the separator and the header, then splits it into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

import polars as pl

from .cells import is_number
from .columns import HOW_TO_NAME, Columns, Layout, listed, names_users
from .opening import Lines, RowError

# In order of precedence: a file with semicolons has commas too, and any file may have spaces.
SEPARATORS = ("::", "\t", ";", ",", "|", " ")
SAMPLE_LINES = 100
_UNIT_SEPARATOR = "\x1f"
_LARGE_NUMBER = r"\d{3,}([.,]\d*)?"
_SMALL_NUMBER = r"-?\d{1,2}([.,]\d*)?"
_TRUST_FILE = re.compile(r"(?!.*rating)(.*[^a-z])?trusts?([^a-z].*)?", re.IGNORECASE)

Rows = dict[int, list[str]]
"""The cells of the first lines that are not blank, by their index."""


def read_delimited(
    lines: Lines, columns: Columns, file_name: str
) -> Iterator[tuple[str, pl.DataFrame]]:
    """Yield the file's kind with each block of rows: a `line` column, and one for each field."""
    blocks = lines.blocks()
    _, text = next(blocks, (1, ""))
    sample = text.split("\n", SAMPLE_LINES)[:-1]
    if not text.strip():
        return
    separator, layout, skipped, width = _shape(sample, columns, file_name)
    text = text.split("\n", skipped)[-1]
    for first, block in chain([(1 + skipped, text)], blocks):
        if block:
            frame = _cells(block, first, separator, width, lines)
            fields = {field: pl.col(str(at)) for field, at in layout.positions.items()}
            yield layout.kind, frame.select("line", **fields)


def _shape(sample: list[str], columns: Columns, file_name: str) -> tuple[str, Layout, int, int]:
    """The separator, the layout, the number of lines above the data, and the number of columns."""
    readings = {separator: _split(sample, separator) for separator in SEPARATORS}
    for separator, rows in readings.items():
        for index, cells in rows.items():
            if sum(map(bool, cells)) >= 3 and any(map(is_number, cells)):
                break  # the data has begun
            if separator == " " and _is_prose(sample[index], rows.get(index + 1, cells)):
                continue
            if not columns.ordered and (layout := columns.by_name(cells)):
                return separator, layout, index + 1, len(cells)

    separator = max(readings, key=lambda separator: _regularity(readings[separator]))
    rows = readings[separator]
    width = _usual_width(rows)[0]
    if width < 2:
        raise ValueError("found no columns; separate them with commas, semicolons, tabs or spaces")
    top = next(index for index, cells in rows.items() if len(cells) >= width)
    if _is_header(rows[top], [*rows.values()][-1], columns):
        return separator, columns.of_header(rows[top]), top + 1, len(rows[top])
    # A short row above the data is a title if it has no number, else a broken row to report.
    start = next(i for i, cells in rows.items() if i == top or any(map(is_number, cells)))
    if columns.ordered:
        width = max(width, min(len(columns.ordered), max(map(len, rows.values()))))
        return separator, columns.in_order(width), start, width
    if rows[top] == [str(at) for at in range(width)] or names_users(rows[top][0]):
        raise RowError(
            top + 1,
            f"{listed(rows[top])} looks like a header; name the columns there, such as "
            "user,item,rating with one rating a row, or pass --columns if the line is data",
        )
    usual = None if columns else _usual_order([*rows.values()], width, file_name)
    if usual is None:
        raise ValueError(
            f"there is no header, and these {width} columns could be anything: "
            f"{listed(rows[top])}; {HOW_TO_NAME}"
        )
    return separator, Columns(usual).in_order(width), start, width


def _is_prose(line: str, cells_below: list[str]) -> bool:
    """Spaces separate no columns in a title, nor in names such as `User Name, Film Title`."""
    return len(cells_below) == 1 or any(mark in line for mark in SEPARATORS if mark != " ")


def _split(sample: list[str], separator: str) -> Rows:
    rows: Rows = {}
    for index, line in enumerate(sample):
        text, delimiter = _single_character(line[: csv.field_size_limit()], separator)
        row = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
        cells = [cell.strip() for cell in row]
        if cells[:1] == ["#"] and separator == " ":
            del cells[0]  # a header written as a comment
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows[index] = cells
    return rows


def _usual_width(rows: Rows) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    widths = Counter(len(cells) for cells in rows.values() if len(cells) > 1)
    return max(widths.items(), key=lambda usual: (usual[1], min(usual[0], 4)), default=(0, 0))


def _regularity(rows: Rows) -> tuple[bool, bool]:
    width, count = _usual_width(rows)
    return 2 * count >= len(rows) > 0 and width >= 3, 2 * count >= len(rows) > 0


def _is_header(cells: list[str], later: list[str], columns: Columns) -> bool:
    """A row with no number is a header, unless `--columns` allows that rows be all words."""
    if any(map(is_number, cells)):
        return False
    if not columns.ordered or any(map(is_number, later)):
        return True
    return cells == columns.ordered or Columns(None).by_name(cells) is not None


def _usual_order(rows: list[list[str]], width: int, file_name: str) -> str | None:
    """The columns of MovieLens and of trust networks, where nothing speaks against them."""
    if _TRUST_FILE.fullmatch(file_name):
        return ",".join(("user", "trustee", "value", "timestamp")[:width]) if width <= 4 else None
    if width not in (3, 4):
        return None
    # Large numbers in the third column are no ratings, and small ones in the fourth may be.
    if _mostly(rows, 2, _LARGE_NUMBER) or (width == 4 and _mostly(rows, 3, _SMALL_NUMBER)):
        return None
    return ",".join(("user", "item", "rating", "timestamp")[:width])


def _mostly(rows: list[list[str]], column: int, pattern: str) -> bool:
    matches = [bool(re.fullmatch(pattern, cells[column])) for cells in rows if len(cells) > column]
    return 2 * sum(matches) > len(matches)


def _single_character(text: str, separator: str) -> tuple[str, str]:
    if len(separator) == 1:
        return text, separator
    return text.replace(separator, _UNIT_SEPARATOR), _UNIT_SEPARATOR


def _cells(block: str, first: int, separator: str, width: int, lines: Lines) -> pl.DataFrame:
    """The block's rows, without blank ones. Cells are stripped, and null where empty."""
    block, delimiter = _single_character(block, separator)
    # One column more than there should be shows the rows that are too long.
    schema = {str(at): pl.String for at in range(width + 1)}
    if _is_plain(block, delimiter):
        frame = pl.read_csv(
            block.encode(),
            has_header=False,
            separator=delimiter,
            schema=schema,
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
        ).with_row_index("line", first)
    else:
        rows = _irregular_rows(block, first, delimiter, width + 1, lines)
        frame = pl.DataFrame(list(rows), {"line": pl.UInt32, **schema}, orient="row")
    cells = pl.exclude("line")
    frame = frame.with_columns(cells.str.strip_chars().replace("", None))
    frame = frame.filter(pl.any_horizontal(cells.is_not_null()))
    for line in frame.drop_nulls(str(width))["line"].head(1):
        raise RowError(
            line,
            f"there are more than {width} columns; put a cell that holds {separator!r} in quotes",
        )
    return frame


def _is_plain(block: str, delimiter: str) -> bool:
    """Whether each line is one row and any quotes enclose whole cells, as polars requires."""
    if delimiter == " " and ("  " in block or "\n " in block or block.startswith(" ")):
        return False
    if '"' not in block:
        return True
    end = f"\\x{ord(delimiter):02x}\\n"
    pattern = f'\\A(?:(?:"(?:[^"\\n]|"")*"|[^"{end}]*)[{end}])*\\z'
    return bool(pl.Series([block]).str.contains(pattern).item())


def _irregular_rows(
    block: str, first: int, delimiter: str, width: int, lines: Lines
) -> Iterator[list[int | str]]:
    reader = csv.reader(
        chain(io.StringIO(block), lines.singly()),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=True,
    )
    count = block.count("\n")
    while reader.line_num < count:
        line = first + reader.line_num
        try:
            cells = next(reader)
        except csv.Error as error:
            raise RowError(line, f"a quote is not closed where its cell ends ({error})") from None
        yield [line, *cells[:width], *[""] * (width - len(cells))]
