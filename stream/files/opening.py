"""From a file to its bytes and its numbered lines, with errors that say where they arose."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar

from polars.exceptions import PolarsError

from ..records.suggestion import Question

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

File = Path | zipfile.Path
T = TypeVar("T")

BLOCK_CHARACTERS = 8_000_000
MAX_LINE_LENGTH = 4_000_000
_LINES_A_FILE = 2**40
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}
_DAMAGE = (
    EOFError,
    OSError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    PolarsError,
)


class RowError(ValueError):
    """A fault at a line, or at a row where the format has no lines."""

    def __init__(self, number: int, cause: object) -> None:
        super().__init__(str(cause))
        self.number = number


class Faults:
    """Where bad rows go: the first stops the reading, unless they are to be skipped.

    A line's number also tells which of a table's files it is in.
    """

    def __init__(self, skip: bool = False, name: str = "") -> None:
        self._skip = skip
        self.name = name
        """What is being read."""
        self.causes: dict[int, str] = {}
        """The first cause for each line that is skipped."""
        self._files: list[tuple[str, str]] = []

    def begin(self, name: str) -> int:
        """Go on to another file. Returns the number of its first line."""
        self.name = name
        self._files.append((name, "line"))
        return (len(self._files) - 1) * _LINES_A_FILE + 1

    def count_in(self, unit: str) -> None:
        """Say what the file has in place of lines."""
        self._files[-1] = self.name, unit

    def place_of(self, line: int) -> str:
        file, number = divmod(int(line), _LINES_A_FILE)
        return "{}, {} {}".format(*self._files[file], number)

    def add(self, lines: Iterable[int], cause: object) -> None:
        for line in map(int, lines):
            if not self._skip:
                raise RowError(line, cause)
            self.causes.setdefault(line, str(cause))

    def checked(self, line: int, check: Callable[..., T], *values: Any) -> T | None:
        """`check(*values)`, or None with its failure laid at the line."""
        try:
            return check(*values)
        except ValueError as error:
            self.add([line], error)
            return None

    @contextmanager
    def naming(self) -> Iterator[None]:
        """Have errors say where they arose."""
        try:
            yield
        except RowError as error:
            raise ValueError(f"{self.place_of(error.number)}: {error}") from None
        except _DAMAGE as error:
            if isinstance(error, OSError) and error.errno:
                raise  # the system's complaint, not a decompressor's
            cause = str(error).partition("\n")[0]
            raise ValueError(f"{self.name}: the file is damaged or cut short ({cause})") from None
        except Question as error:
            raise Question(f"{self.name}: {error}", error.suggestion) from None
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}") from None


@contextmanager
def opened(file: File) -> Iterator[io.BufferedReader]:
    """The file's bytes, decompressed."""
    try:
        raw: Any = file.open("rb")
    except RuntimeError as error:  # a zip with a password or an unusual compression
        raise ValueError(f"{error}; unzip it first") from None
    with raw:
        start = raw.peek(8)
        unpackers = [unpack for magic, unpack in _DECOMPRESSORS.items() if start.startswith(magic)]
        yield unpackers[0](raw) if unpackers else raw


class Lines:
    """Text in blocks of whole lines, each ended by a newline."""

    def __init__(self, binary: IO[bytes], encoding: str | None, first: int) -> None:
        self._encoding = encoding or "UTF-8"
        try:
            # Undecodable bytes are kept, so that the error can name their line.
            self._text = io.TextIOWrapper(binary, self._encoding, errors="surrogateescape")
        except LookupError:
            raise ValueError(f"there is no encoding {encoding!r}; try cp1252 or utf-16") from None
        self.number = first
        """The number of the next line."""
        self._pending = self._text.read(BLOCK_CHARACTERS).removeprefix("\ufeff")

    def peek(self) -> str:
        """The start of the text, before any is read."""
        return self._pending[:1000].lstrip()

    def rest(self) -> str:
        return self._counted(self._pending + self._text.read())

    def blocks(self) -> Iterator[tuple[int, str]]:
        """Each block with the number of its first line."""
        while text := self._pending or self._text.read(BLOCK_CHARACTERS):
            self._pending = ""
            yield self.number, self._completed(text)

    def singly(self) -> Iterator[str]:
        """The lines after the current block, for a quoted cell that runs past its end."""
        while text := self._text.readline(MAX_LINE_LENGTH):
            yield self._counted(text)

    def _completed(self, text: str) -> str:
        ending = self._text.readline(MAX_LINE_LENGTH)
        if len(ending) == MAX_LINE_LENGTH:
            number = self.number + text.count("\n")
            raise RowError(number, f"the line is longer than {MAX_LINE_LENGTH:,} characters")
        text += ending
        return self._counted(text if text.endswith("\n") else text + "\n")

    def _counted(self, text: str) -> str:
        try:
            text.isascii() or text.encode()
        except UnicodeEncodeError as error:
            raise RowError(
                self.number + text.count("\n", 0, error.start),
                f"this is not {self._encoding} text; save it as UTF-8, or name its encoding, "
                "such as --encoding cp1252 or --encoding utf-16",
            ) from None
        self.number += text.count("\n")
        return text
