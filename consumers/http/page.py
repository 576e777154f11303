"""Serves the files of the page."""

from collections.abc import Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePath

from litestar import Response, get
from litestar.handlers import HTTPRouteHandler

from .access import ASSETS_PATH

_FOLDER = files(__package__) / "static"
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-cache",
    "Referrer-Policy": "same-origin",
}


def file_response(name: str = "index.html", status: int = 200) -> Response[bytes]:
    content, media_type = (_FOLDER / name).read_bytes(), _MEDIA_TYPES[PurePath(name).suffix]
    return Response(content, media_type=media_type, headers=_HEADERS, status_code=status)


def page_routes() -> list[HTTPRouteHandler]:
    """One route a file, so that no request's path ever reaches the disk."""
    names = _names_in(_FOLDER)
    return [_route("/" if name == "index.html" else ASSETS_PATH + name, name) for name in names]


def _names_in(folder: Traversable) -> Iterator[str]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from (f"{entry.name}/{name}" for name in _names_in(entry))
        elif PurePath(entry.name).suffix in _MEDIA_TYPES:
            yield entry.name


def _route(path: str, name: str) -> HTTPRouteHandler:
    async def serve_file() -> Response[bytes]:
        return file_response(name)

    return get(path, include_in_schema=False)(serve_file)
