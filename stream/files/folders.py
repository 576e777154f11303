"""Folders and zips: the ratings, with the item details and trust statements beside them."""

from dataclasses import replace

from ..events import Event, Item
from ..source import Source
from ..table import RatingTable
from . import movielens
from .columns import listed
from .opening import File, errors_naming
from .reader import Options, read_file
from .scales import USUAL_SCALES

# Files are known by their name up to the first dot, or by all of it.
RATINGS = ("u.data", "ratings", "movie-ratings")
INTERACTIONS = ("interactions", "events")
DETAILS = ("u.item", "movies", "items", "products")
TRUST = ("trust", "trusts")
USER_TAGS = ("tags.csv", "tags.dat")
_CLUTTER = (".", "__macosx", "readme", "licence", "license")


def read_any(file: File, name: str, options: Options) -> Source:
    """Read a file, a folder or the root of a zip."""
    if file.is_dir():
        return _read_folder(file, name, options)
    if file.name.lower() not in movielens.FILM_FILES:
        return read_file(file, name, options)
    with errors_naming(name):
        films = movielens.read_films(file)
    scale = options.scale or USUAL_SCALES[0]
    return Source(name, RatingTable.of([], [], [], [], scale), scale, [(0, film) for film in films])


def _read_folder(folder: File, name: str, options: Options) -> Source:
    entries = {
        entry.name: entry
        for entry in folder.iterdir()
        if not entry.name.lower().startswith(_CLUTTER)
    }

    def read(entry: str, options: Options) -> Source:
        return read_any(entries[entry], f"{name.rstrip('/')}/{entry}", options)

    def named(names: tuple[str, ...]) -> list[str]:
        return [e for e in sorted(entries) if {e.lower(), e.lower().partition(".")[0]} & {*names}]

    if "[Content_Types].xml" in entries or "mimetype" in entries:
        raise ValueError(f"{name}: this is a spreadsheet; save it as CSV")
    if len(entries) == 1:
        return replace(read(next(iter(entries)), options), name=name)
    ratings = named(RATINGS) or named(INTERACTIONS)
    if len(ratings) != 1:
        raise ValueError(
            f"{name}: expected one file named ratings or interactions, but found "
            f"{listed(ratings or sorted(entries)) or 'nothing'}; name the file to read"
        )
    source = read(ratings[0], options)
    unread = set(named(INTERACTIONS)) - set(ratings)
    source.reading.unused.extend(sorted(unread))
    # The options describe the ratings file.
    plain = replace(options, columns=None, date_format=None)
    beside: list[Event] = []
    for entry in named(DETAILS) + named(TRUST):
        details = read(entry, replace(plain, columns="user=") if entry in named(DETAILS) else plain)
        beside += [event for _, event in details.others]
        source.reading.skipped.extend(details.reading.skipped)
    for entry in named(USER_TAGS):
        movielens.add_user_tags([e for e in beside if isinstance(e, Item)], entries[entry])
    return replace(source, name=name, others=[(0, event) for event in beside] + source.others)
