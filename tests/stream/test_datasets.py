"""MovieLens's editions, the public data sets, and downloads by name."""

import functools
import hashlib
import shutil
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from trustream.stream.events import Item, Rating
from trustream.stream.sources import read_source

TITLE = "Misérables, Les (1995)"
GENRES = ("Drama", "Musical")
FLAGS = "|".join("1" if place in (8, 12) else "0" for place in range(19))
# Each edition's files, made up in its own layout and encoding, and the tags that result.
EDITIONS = {
    "100k": (
        "latin-1",
        {"u.data": "1\t73\t4\t881250949\n", "u1.base": "", "u.item": f"73|{TITLE}||||{FLAGS}\n"},
        GENRES,
    ),
    "1m": (
        "latin-1",
        {"ratings.dat": "1::73::4::881250949\n", "movies.dat": f"73::{TITLE}::Drama|Musical\n"},
        GENRES,
    ),
    "10m": (
        "utf-8",
        {
            "ratings.dat": "1::73::4::881250949\n",
            "movies.dat": f"73::{TITLE}::Drama|Musical\n",
            "tags.dat": "1::73::long::1\n1::73::Paris::1\n2::73::paris::1\n3::73::drama::1\n",
        },
        (*GENRES, "paris", "long"),
    ),
    "20m and later": (
        "utf-8",
        {
            "ratings.csv": "userId,movieId,rating,timestamp\r\n1,73,4.0,881250949\r\n",
            "movies.csv": f'movieId,title,genres\r\n73,"{TITLE}",Drama|Musical\r\n',
            "tags.csv": 'userId,movieId,tag,timestamp\r\n1,73,"sad, café",1\r\n',
            "links.csv": "movieId,imdbId,tmdbId\r\n",
            "README.txt": "",
        },
        (*GENRES, "sad, café"),
    ),
}


def write_edition(edition, parent):
    """The edition's folder and its zip."""
    encoding, files, _ = EDITIONS[edition]
    (parent / "ml").mkdir()
    for name, text in files.items():
        (parent / "ml" / name).write_bytes(text.encode(encoding))
    return parent / "ml", Path(shutil.make_archive(parent / "ml-1m", "zip", parent, "ml"))


@pytest.mark.parametrize("edition", EDITIONS)
def test_every_edition_keeps_its_titles_as_a_folder_and_a_zip(tmp_path, edition):
    for path in write_edition(edition, tmp_path):
        source = read_source(path)
        assert list(source.ratings) == [Rating("1", "73", 4, 881250949)]
        assert source.items == [Item("73", TITLE, EDITIONS[edition][2])]


def test_a_list_of_films_can_be_read_alone(tmp_path):
    path = tmp_path / "MOVIES.DAT"
    path.write_bytes("\ufeff1::Et Dieu&#8230;::Drama\r2::B::(no genres listed)\r".encode())
    assert read_source(path).items == [Item("1", "Et Dieu…", ("Drama",)), Item("2", "B", ())]
    path.write_text("1::A::Drama\n2\n")
    with pytest.raises(ValueError, match=r"MOVIES\.DAT, line 2: expected id::title::genres"):
        read_source(path)


@pytest.mark.parametrize(
    ("name", "columns", "ratings", "items", "trust", "scale"),
    [
        ("ml-100k", None, 100_000, 1_682, 0, (1, 5)),
        ("ml-100k/u1.base", None, 80_000, 0, 0, (1, 5)),
        ("ml-100k/u5.test", None, 20_000, 0, 0, (1, 5)),
        ("ml-latest-small", None, 100_004, 9_125, 0, (0.5, 5)),
        ("ml-1m-untimed", None, 1_000_209, 3_883, 0, (1, 5)),
        ("filmtrust", None, 35_497, 0, 1_853, (0.5, 4)),
        ("ciaodvd", "user,item,-,-,rating,timestamp", 72_665, 0, 40_133, (1, 5)),
        ("ciaodvd/trusts.txt", None, 0, 0, 40_133, (1, 5)),
    ],
)
def test_public_data(data, name, columns, ratings, items, trust, scale):
    source = read_source(data / name, columns=columns)
    assert (len(source.ratings), len(source.items), len(source.trust)) == (ratings, items, trust)
    assert source.scale == scale
    assert not items or TITLE in {item.title for item in source.items}


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A server on loopback in GroupLens's place: its zip, and the paths asked for."""
    _, archive = write_edition("1m", tmp_path)
    checksum = hashlib.md5(archive.read_bytes()).hexdigest()
    Path(f"{archive}.md5").write_text(f"MD5 (ml-1m.zip) = {checksum}\n")
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("TRUSTREAM_DATA_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("TRUSTREAM_DATA_DIR", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield archive, asked
        server.shutdown()


def test_a_data_set_is_downloaded_once(mirror):
    for _ in range(2):
        source = read_source("ml-1m")
        assert (source.name, source.items[0].title) == ("ml-1m", TITLE)
    assert mirror[1] == ["/ml-1m.zip.md5", "/ml-1m.zip"]


def test_a_damaged_download_is_not_kept(mirror, tmp_path):
    archive, _ = mirror
    whole = archive.read_bytes()
    archive.write_bytes(whole[:-1])
    with pytest.raises(OSError, match=r"could not download ml-1m .*does not match"):
        read_source("ml-1m")
    assert not list((tmp_path / "cache").iterdir())
    archive.write_bytes(whole)
    assert len(read_source("ml-1m").ratings) == 1


def test_a_failed_download_says_where_to_get_the_file(mirror):
    with pytest.raises(OSError, match=r"404.*get http://.*/ml-25m\.zip and give its path"):
        read_source("ml-25m")


def test_an_unknown_name_lists_the_data_sets():
    with pytest.raises(FileNotFoundError, match=r"no file 'ml-2m'.*ml-100k"):
        read_source("ml-2m")
