"""Folders, zips and several files: one table of events, with the items and trust beside it."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ..events import Event, Item
from ..records.mapping import RecordMapping
from ..source import Source
from ..table import RatingTable
from ..values import listed
from . import movielens
from .opening import Faults, File
from .options import Options
from .reader import Part, read_files
from .scales import USUAL_SCALES

# Files are known by all of their name, or by its start up to a dot or to the number of a part.
RATINGS = ("u.data", "ratings", "movie-ratings")
INTERACTIONS = ("interactions", "events")
DETAILS = ("u.item", "movies", "items", "products")
TRUST = ("trust", "trusts")
USER_TAGS = ("tags.csv", "tags.dat")
_ENDING = re.compile(r"([-_ (]*(part[-_]?)?\d|\.).*")
_CLUTTER = re.compile(r"\.|__macosx|_(success|metadata|common|committed|started)|readme|licen[cs]e")


def read_all(given: list[Part], name: str, options: Options, stack: ExitStack) -> Source:
    """Every file that is named is read. Of a folder's, those that are not are listed as unused."""
    entries, is_folder = [_opened(part, stack) for part in given], False
    while len(entries) == 1 and entries[0].file.is_dir():
        entries, is_folder = list(_inside(entries[0], stack)), True
    details, trust, tags = (_named(entries, names) for names in (DETAILS, TRUST, USER_TAGS))
    events = [entry for entry in entries if entry not in details + trust + tags]
    if is_folder:
        events = _named(entries, RATINGS) or _named(entries, INTERACTIONS) or events
    if not events and not (events := details or trust or tags):
        raise ValueError(f"{name}: there is no file in it")
    source = _read(events, name, options, stack)
    beside = [entry for entry in details + trust if entry not in events]
    if beside and is_folder and not len(source.ratings) + len(source.interactions):
        names = listed(entry.file.name for entry in entries)
        raise ValueError(f"{name}: found no table of events among {names}; name the file to read")
    # The other options describe the events.
    zone = RecordMapping(timezone=options.mapping.timezone)
    plain = replace(options, columns=None, date_format=None, mapping=zone)
    others: list[Event] = []
    for some, own in ((details, replace(plain, columns="user=")), (trust, plain)):
        if some and some is not events:
            more = _read(some, some[0].name, own, stack)
            others += [event for _, event in more.others]
            source.reading.skipped.extend(more.reading.skipped)
            source.reading.notes.extend(more.reading.notes)
    films = [event for event in others if isinstance(event, Item)]
    for entry in tags if films else ():
        movielens.add_user_tags(films, entry.file)
    read = events + beside + (tags if films else [])
    source.reading.unused.extend(entry.file.name for entry in entries if entry not in read)
    return replace(source, others=[(0, event) for event in others] + source.others)


def _read(entries: list[Part], name: str, options: Options, stack: ExitStack) -> Source:
    parts = [part for entry in entries for part in _files_in(entry, stack)]
    if len(parts) == 1 and parts[0].file.name.lower() in movielens.FILM_FILES:
        films, scale = movielens.read_films(*parts[0]), options.scale or USUAL_SCALES[0]
        return Source(name, RatingTable.of([], [], [], [], scale), scale, [(0, f) for f in films])
    source = read_files(parts, name, options)
    if len(parts) > 1:
        names = listed(part.file.name for part in parts[:5]) + ", ..." * (len(parts) > 5)
        source.reading.notes.insert(0, f"{len(parts):,} files were read as one table: {names}.")
    return source


def _named(entries: list[Part], names: tuple[str, ...]) -> list[Part]:
    def is_named(name: str) -> bool:
        return name in names or _ENDING.sub("", name) in names

    return [entry for entry in entries if is_named(entry.file.name.lower())]


def _files_in(entry: Part, stack: ExitStack) -> Iterator[Part]:
    if not entry.file.is_dir():
        yield entry
        return
    for inner in _inside(entry, stack):
        yield from _files_in(inner, stack)


def _inside(folder: Part, stack: ExitStack) -> Iterator[Part]:
    """In the order of their names, in which part 2 comes before part 10."""
    files: list[File] = list(folder.file.iterdir())
    if {"[Content_Types].xml", "mimetype"} & {file.name for file in files}:
        raise ValueError(f"{folder.name}: this is a spreadsheet; save it as CSV")
    for file in sorted(files, key=lambda file: in_natural_order(file.name)):
        if not _CLUTTER.match(file.name.lower()):
            name = f"{folder.name.rstrip('/')}/{file.name}"
            yield _opened(Part(file, name), stack)


def in_natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _opened(part: Part, stack: ExitStack) -> Part:
    """A zip as a folder. It is known by its start, so that one cut short is reported as one."""
    if not isinstance(part.file, Path) or part.file.is_dir():
        return part
    with part.file.open("rb") as file:
        if file.read(4) != b"PK\x03\x04":
            return part
    with Faults(name=part.name).naming():
        return part._replace(file=zipfile.Path(stack.enter_context(zipfile.ZipFile(part.file))))
