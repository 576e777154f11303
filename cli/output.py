"""What commands print. Results go to standard output, and everything else to standard error.

Ids and titles come from users, so nothing printed here is read as markup or reaches the terminal
as a control code.
"""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import msgspec

if TYPE_CHECKING:
    from rich.console import Console

# Control codes, and the marks that reorder or break a line.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_UNWRAPPED = 10_000


def plain(text: object) -> str:
    """The text with control codes spelled out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def say(text: str = "") -> None:
    """Print one line of a result."""
    print(plain(text), flush=True)


def note(text: str) -> None:
    """Print one line that is not part of the result."""
    print(plain(text), file=sys.stderr, flush=True)


def print_json(answer: Any) -> None:
    """Print dicts, lists, structs or dataclasses: indented in a terminal, else on one line."""
    indent = 2 if sys.stdout.isatty() else None
    print(json.dumps(msgspec.to_builtins(answer), indent=indent), flush=True)


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[Any]], title: str = "", digits: int = 3
) -> None:
    """Print a table. Numbers are set right, floats with `digits` decimals, and None is blank."""
    from rich import box
    from rich.table import Table

    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(headings):
        numeric = any(isinstance(row[index], int | float) for row in rows)
        table.add_column(plain(heading), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(_cell(value, digits) for value in row))
    if title:
        say(title)
    width = None if sys.stdout.isatty() else _UNWRAPPED
    _console(width=width).print(table)


def print_records(records: Sequence[dict[str, Any]], title: str = "", digits: int = 3) -> None:
    """Print dicts with the same keys as a table, without the columns that are empty."""
    if records:
        fields = [key for key in records[0] if any(row[key] is not None for row in records)]
        print_table(fields, ([row[field] for field in fields] for row in records), title, digits)


def print_bursts(bursts: list[dict[str, Any]], title: str = "") -> None:
    rows = [
        {name: value for name, value in burst.items() if name not in ("cause", "source")}
        | {"withheld_from": ", ".join(burst["withheld_from"]) or "nothing"}
        | {"start": spelled_time(burst["start"]), "end": spelled_time(burst["end"])}
        | {"users": len(burst["users"])}
        for burst in bursts
    ]
    print_records(rows, title, digits=2)


def spelled_time(seconds: float) -> str:
    moment = datetime(1970, 1, 1) + timedelta(seconds=seconds)
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC"


def _console(**options: Any) -> "Console":
    """Rich is imported late, so that a one-line answer does not wait for it."""
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False, **options)


def _cell(value: Any, digits: int) -> str:
    if isinstance(value, float):
        return f"{value:,.{digits}f}"
    if type(value) is int:
        return f"{value:,}"
    return "" if value is None else plain(value)


@contextmanager
def working(text: str) -> Iterator[Callable[[str], None]]:
    """A spinner in a terminal, for work of unknown length. Yields a way to change its text."""
    if not sys.stderr.isatty():
        yield lambda update: None
        return
    from rich.text import Text

    with _console(stderr=True).status(Text(plain(text))) as spinner:
        yield lambda update: spinner.update(Text(plain(update)))


@contextmanager
def progress(text: str, total: int) -> Iterator[Callable[[int], None]]:
    """A progress bar in a terminal. Yields the function that advances it."""
    from rich import progress as bars

    messages = _console(stderr=True)
    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn("{task.completed:,} of {task.total:,}"),
        bars.TimeRemainingColumn(),
        console=messages,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not messages.is_terminal,
    ) as bar:
        task = bar.add_task(plain(text), total=total)
        yield lambda steps: bar.advance(task, steps)
