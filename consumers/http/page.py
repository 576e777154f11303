"""Serves the files of the page."""

from importlib.resources import files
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
    names = (file.name for file in _FOLDER.iterdir() if PurePath(file.name).suffix in _MEDIA_TYPES)
    return [_route("/" if name == "index.html" else ASSETS_PATH + name, name) for name in names]


def _route(path: str, name: str) -> HTTPRouteHandler:
    async def serve_file() -> Response[bytes]:
        return file_response(name)

    return get(path, include_in_schema=False)(serve_file)
