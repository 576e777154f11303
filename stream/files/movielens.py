"""The files in which MovieLens describes its films. `movies.csv` is an ordinary table."""

import csv
import html
import io
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from ..events import MAX_TAG_LENGTH, Event, Item, parse_event
from ..records.conversion import to_tags
from .opening import Faults, File
from .scales import ANY_RATING

TAGS_PER_FILM = 20
# The order of the flags in u.item.
_GENRES_100K = (
    "unknown|Action|Adventure|Animation|Children's|Comedy|Crime|Documentary|Drama|Fantasy|"
    "Film-Noir|Horror|Musical|Mystery|Romance|Sci-Fi|Thriller|War|Western"
)


def _from_u_item(line: str) -> Event:
    cells, genres = line.split("|"), _GENRES_100K.split("|")
    if len(cells) != 5 + len(genres):
        raise ValueError(f"expected {5 + len(genres)} columns, not {len(cells)}")
    flagged = (genre for genre, flag in zip(genres, cells[5:], strict=True) if flag == "1")
    return _film(cells[0], cells[1], "|".join(flagged))


def _from_movies_dat(line: str) -> Event:
    item, _, rest = line.partition("::")
    title, found, genres = rest.rpartition("::")
    if not found:
        raise ValueError("expected id::title::genres")
    return _film(item, html.unescape(title), genres)


FILM_FILES: dict[str, Callable[[str], Event]] = {
    "u.item": _from_u_item,
    "movies.dat": _from_movies_dat,
}


def read_films(file: File, name: str) -> list[Event]:
    parse, faults = FILM_FILES[file.name.lower()], Faults()
    with faults.naming():
        lines = enumerate(_lines(file), faults.begin(name))
        return [film for n, line in lines if line and (film := faults.checked(n, parse, line))]


def add_user_tags(films: Iterable[Item], file: File) -> None:
    """Append to each film's genres the tags that users gave it most, from tags.csv or tags.dat."""
    lines = _lines(file)
    rows = csv.reader(lines) if file.suffix == ".csv" else (line.split("::") for line in lines)
    uses: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        if len(row) == 4 and 0 < len(tag := row[2].strip().lower()) <= MAX_TAG_LENGTH:
            uses[row[1]][tag] += 1
    for film in films:
        genres = film.tags or ()
        known = {genre.lower() for genre in genres}
        tags = [tag for tag, _ in uses[film.item].most_common() if tag not in known]
        film.tags = (*genres, *tags[:TAGS_PER_FILM])


def _film(item: str, title: str, genres: str) -> Event:
    fields = {"type": "item", "item": item, "title": title.strip(), "tags": to_tags(genres)}
    return parse_event(fields, ANY_RATING)


def _lines(file: File) -> list[str]:
    content = file.read_bytes()
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("latin-1")  # 100K and 1M, partly under the file names of 10M
    return [line.strip() for line in io.StringIO(text, newline=None)]
