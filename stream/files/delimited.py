"""Text in rows and columns: finds the separator and the header, then splits it into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import polars as pl

from ..records.conversion import is_number
from ..records.names import rank, simplified
from ..values import listed
from .cells import Rows
from .columns import HOW_TO_NAME, Columns
from .opening import Faults, Lines, RowError
from .options import Options

# In order of precedence: a file with semicolons has commas too, and any file may have spaces.
SEPARATORS = ("::", "\t", ";", ",", "|", " ")
SAMPLE_LINES = 100
SEQUENCES = (["user", "items"], ["items"])
_UNIT_SEPARATOR = "\x1f"
_SMALL_NUMBER = r"(-?\d{1,2}|100)([.,]\d*)?"
# Plain numbers and words cannot say what they stand for. Other ids often do.
_BARE_ID = r"\d{1,8}(\.0)?|\d{1,3},\d{3}|[^\W\d_]+"
_USER_ID = r"(?i:u|user|cust|customer)[-_ ]?\d+|.+@.+"
_ITEM_ID = r"(?i:i|m|item|movie|product|sku)[-_ ]?\d+"
# A Markdown fence or rule, and the last line of a database's dump.
_DECORATION = r"^(```\w*|~~~\w*|[-=+|: ]{3,}|\\\.|\(\d+ rows?\))$"
_TRUST_FILE = re.compile(r"(?!.*rating)(.*[^a-z])?trusts?([^a-z].*)?", re.IGNORECASE)

FirstRows = dict[int, list[str]]
"""The cells of the first lines that are not blank, by their index."""


def read_delimited(lines: Lines, columns: Columns, name: str, faults: Faults) -> Iterator[Rows]:
    blocks = lines.blocks()
    top, text = next(blocks, (1, ""))
    sample = text.split("\n", SAMPLE_LINES)[:-1]
    if not text.strip():
        return
    separator, names, skipped = _shape(sample, top, columns, name)
    text = text.split("\n", skipped)[-1]
    for first, block in chain([(top + skipped, text)], blocks):
        if block:
            frame = _cells(block, first, separator, len(names), lines, faults)
            # Files that were joined have the header again.
            frame = frame.remove((pl.nth(0) == names[0]) & (pl.nth(1) == names[1]))
            named = {name: frame[:, at] for at, name in enumerate(_distinct(names))}
            yield Rows(pl.DataFrame(named), frame["line"], from_text=True)


def read_sequences(lines: Lines, columns: Columns, name: str) -> Iterator[Rows]:
    """Lines of a user and then their items, oldest first. With no user, a line is a session."""
    has_users, top = "user" in columns.ordered, lines.number
    columns.ordered = ["user", "item"]
    words = pl.col("text").str.extract_all(r"[^\s,]+")
    user = (
        words.list.first()
        if has_users
        else pl.format("{}:{}", pl.lit(name), pl.col("line") - top + 1)
    )
    for first, text in lines.blocks():
        frame = _numbered(pl.DataFrame({"text": text.split("\n")}), first)
        frame = frame.select("line", user=user, item=words.list.slice(int(has_users)))
        frame = frame.explode("item").drop_nulls("item")
        names = {
            "user": "the first word" if has_users else "the line",
            "item": "the words of a line",
        }
        yield Rows(frame.select("user", "item").rename(names), frame["line"], from_text=True)


def _numbered(frame: pl.DataFrame, first: int) -> pl.DataFrame:
    return frame.with_columns(line=pl.int_range(pl.len(), dtype=pl.Int64) + first)


def _distinct(names: list[str]) -> list[str]:
    """Names that `simplified` cannot tell from these."""
    names = [name or f"Unnamed: {at}" for at, name in enumerate(names)]
    return [f"{name} ({at + 1})" if name in names[:at] else name for at, name in enumerate(names)]


def _shape(
    sample: list[str], first: int, columns: Columns, file_name: str
) -> tuple[str, list[str], int]:
    """The separator, the columns' names, and the number of lines above the data."""
    readings = {separator: _split(sample, separator) for separator in SEPARATORS}
    for separator, rows in readings.items():
        for index, cells in rows.items():
            if sum(map(bool, cells)) >= 3 and any(map(is_number, cells)):
                break  # the data has begun
            below = next((row for at, row in rows.items() if at > index), cells)
            if separator == " " and _is_prose(sample[index], below):
                continue
            if not columns.ordered and len(cells) > 1 and columns.is_header(cells):
                return separator, cells, index + 1

    separator = max(readings, key=lambda separator: _regularity(readings[separator]))
    rows = readings[separator]
    width = _usual_width(rows)[0]
    if not any(_regularity(rows)) and len(_widths(readings[" "])) > 2:
        raise ValueError(
            "the lines differ in length; pass --columns user,items if each is a user and their "
            "items in order, or --columns items if each is a session"
        )
    if width < 2:
        raise ValueError("found no columns; separate them with commas, semicolons, tabs or spaces")
    top = next(index for index, cells in rows.items() if len(cells) >= width)
    if _is_header(rows[top], [*rows.values()][-1], columns):
        return separator, rows[top], top + 1
    # A short row above the data is a title if it has no number, else a broken row to report.
    start = next(i for i, cells in rows.items() if i == top or any(map(is_number, cells)))
    if columns.ordered:
        width = max(width, min(len(columns.ordered), max(map(len, rows.values()))))
    elif rows[top] == [str(at) for at in range(width)] or rank(
        "user", simplified(rows[top][0]) or "user"
    ):
        raise RowError(
            first + top,
            f"{listed(rows[top])} looks like a header, or the top of a user-by-item matrix; give "
            "one rating a row under the names user,item,rating, or --columns if the line is data",
        )
    elif not columns and (usual := _usual_order([*rows.values()], width, file_name)):
        columns.ordered = list(usual[:width])
    else:
        raise ValueError(
            f"there is no header, and these {width} columns could be anything, in any order: "
            f"{listed(rows[top])}; {HOW_TO_NAME}"
        )
    return separator, [f"column {at + 1}" for at in range(width)], start


def _is_prose(line: str, cells_below: list[str]) -> bool:
    """Spaces separate no columns in a title, nor in names such as `User Name, Film Title`."""
    return len(cells_below) == 1 or any(mark in line for mark in SEPARATORS if mark != " ")


def _split(sample: list[str], separator: str) -> FirstRows:
    rows: FirstRows = {}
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


def _usual_width(rows: FirstRows) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    widths = _widths(rows).items()
    return max(widths, key=lambda usual: (usual[1], min(usual[0], 4)), default=(0, 0))


def _widths(rows: FirstRows) -> Counter[int]:
    return Counter(len(cells) for cells in rows.values() if len(cells) > 1)


def _regularity(rows: FirstRows) -> tuple[bool, bool]:
    width, count = _usual_width(rows)
    return 2 * count >= len(rows) > 0 and width >= 3, 2 * count >= len(rows) > 0


def _is_header(cells: list[str], later: list[str], columns: Columns) -> bool:
    """A row with no number is a header, unless `--columns` allows that rows be all words."""
    if any(map(is_number, cells)):
        return False
    if not columns.ordered or any(map(is_number, later)):
        return True
    return cells == columns.ordered or Columns(Options()).is_header(cells)


def _usual_order(rows: list[list[str]], width: int, file_name: str) -> tuple[str, ...] | None:
    """The columns of MovieLens and of trust networks, where nothing speaks against them."""
    if _TRUST_FILE.fullmatch(file_name):
        return ("user", "trustee", "value", "timestamp") if width <= 4 else None
    if width not in (3, 4):
        return None
    all_bare = _mostly(rows, 0, _BARE_ID) and _mostly(rows, 1, _BARE_ID)
    item_is_second = _mostly(rows, 0, _BARE_ID) and _mostly(rows, 1, _ITEM_ID)
    user_is_first = all_bare or _mostly(rows, 0, _USER_ID) or item_is_second
    rating_is_third = _mostly(rows, 2, _SMALL_NUMBER) and not _mostly(rows, 3, _SMALL_NUMBER)
    return ("user", "item", "rating", "timestamp") if user_is_first and rating_is_third else None


def _mostly(rows: list[list[str]], column: int, pattern: str) -> bool:
    matches = [bool(re.fullmatch(pattern, cells[column])) for cells in rows if len(cells) > column]
    return 2 * sum(matches) > len(matches)


def _single_character(text: str, separator: str) -> tuple[str, str]:
    if len(separator) == 1:
        return text, separator
    return text.replace(separator, _UNIT_SEPARATOR), _UNIT_SEPARATOR


def _cells(
    block: str, first: int, separator: str, width: int, lines: Lines, faults: Faults
) -> pl.DataFrame:
    """The block's rows, without blank ones. Cells are stripped, and null where empty."""
    block, delimiter = _single_character(block, separator)
    # One column more than there should be shows the rows that are too long.
    schema = {str(at): pl.String for at in range(width + 1)}
    is_plain = _is_plain(block, delimiter)
    if is_plain or _has_bare_quotes(block, delimiter, width):
        frame = pl.read_csv(
            block.encode(),
            has_header=False,
            separator=delimiter,
            quote_char='"' if is_plain else None,
            schema=schema,
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
        )
        frame = _numbered(frame, first)
    else:
        rows = _irregular_rows(block, first, delimiter, lines, faults)
        padded = [[line, *(cells + [""] * width)[: width + 1]] for line, cells in rows if cells]
        frame = pl.DataFrame(padded, {"line": pl.Int64, **schema}, orient="row")
    cells = pl.exclude("line")
    # A spreadsheet keeps the zeros of ="007".
    texts = cells.str.replace(r'^="([^"]*)"$', "$1") if '="' in block else cells
    frame = frame.select(texts.str.strip_chars().replace("", None), "line")
    frame = frame.filter(pl.any_horizontal(cells.is_not_null()))
    lone = frame.filter(pl.col("1").is_null() & pl.col("0").str.contains(_DECORATION))
    faults.add(
        frame.drop_nulls(str(width))["line"],
        f"there are more than {width} columns; put a cell that holds {separator!r} in quotes",
    )
    return frame.filter(~pl.col("line").is_in(lone["line"].implode())) if len(lone) else frame


def _is_plain(block: str, delimiter: str) -> bool:
    """Whether each line is one row and any quotes enclose whole cells, as polars requires."""
    if delimiter == " " and ("  " in block or "\n " in block or block.startswith(" ")):
        return False
    if '"' not in block:
        return True
    end = f"\\x{ord(delimiter):02x}\\n"
    pattern = f'\\A(?:(?:"(?:[^"\\n]|"")*"|[^"{end}]*)[{end}])*\\z'
    return bool(pl.Series([block]).str.contains(pattern).item())


def _has_bare_quotes(block: str, delimiter: str, width: int) -> bool:
    """Many programs write tabs and never quote. Then a line with a quote is a whole row."""
    if delimiter != "\t" or (block.startswith('"') and '"\t"' in block.partition("\n")[0]):
        return False
    lines = pl.Series(block.split("\n"))
    tabs = lines.filter(lines.str.contains('"', literal=True)).str.count_matches("\t")
    return bool((tabs >= width - 1).all()) and '\\"' not in block


def _irregular_rows(
    block: str, first: int, delimiter: str, lines: Lines, faults: Faults
) -> Iterator[tuple[int, list[str]]]:
    """Each row with its line. One that breaks the rules may have its quotes escaped, as `\\"`."""
    texts = re.findall(r".*\n", block)

    def onward(start: int) -> Iterator[str]:
        yield from map(texts.__getitem__, range(start, len(texts)))
        for text in lines.singly():
            texts.append(text)
            yield text

    at = 0
    while at < len(texts):
        for escape in (None, "\\"):
            reader = csv.reader(
                onward(at),
                delimiter=delimiter,
                escapechar=escape,
                skipinitialspace=True,
                strict=True,
            )
            with suppress(csv.Error):
                yield first + at, next(reader)
                at += reader.line_num
                break
        else:
            faults.add([first + at], "a quote is not closed where its cell ends")
            at += 1
