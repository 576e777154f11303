"""Serves the files of the page."""

from pathlib import Path

from litestar import Response, get
from litestar.handlers import HTTPRouteHandler

from .access import ASSETS_PATH

_FOLDER = Path(__file__).with_name("static")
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
    content, media_type = (_FOLDER / name).read_bytes(), _MEDIA_TYPES[Path(name).suffix]
    return Response(content, media_type=media_type, headers=_HEADERS, status_code=status)


def page_routes() -> list[HTTPRouteHandler]:
    """One route a file, so that no request's path ever reaches the disk."""
    files = (file for file in _FOLDER.rglob("*") if file.suffix in _MEDIA_TYPES)
    return [_route(file.relative_to(_FOLDER).as_posix()) for file in files]


def _route(name: str) -> HTTPRouteHandler:
    async def serve_file() -> Response[bytes]:
        return file_response(name)

    path = "/" if name == "index.html" else ASSETS_PATH + name
    return get(path, include_in_schema=False)(serve_file)
