"""The small answers of the routes that are not queries. `Client` reads them too."""

from msgspec import Struct

from ..service.activity import Sample


class Accepted(Struct):
    """`superseded` of them changed nothing, because a newer event had already overtaken them."""

    accepted: int
    superseded: int


class Health(Struct):
    status: str


class Samples(Struct):
    samples: list[Sample]


class Problem(Struct):
    """Why a request failed. `event` counts from 0 within the request's body."""

    error: str
    event: int | None = None
    field: str | None = None
