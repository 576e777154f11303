"""The small answers of the routes that are not queries. `Client` reads them too."""

from msgspec import Struct

from ..service.activity import Sample


class Accepted(Struct):
    """All that were sent are `accepted`, and each of them is counted once more.

    A newer event had overtaken the `superseded`, the `repeated` had been sent before, and the
    `expired` were older than `keep_days`.
    """

    accepted: int
    stored: int = 0
    superseded: int = 0
    repeated: int = 0
    expired: int = 0


class Health(Struct):
    status: str


class Samples(Struct):
    samples: list[Sample]


class Problem(Struct):
    """Why a request failed. `event` counts from 0 within the request's body."""

    error: str
    event: int | None = None
    field: str | None = None
