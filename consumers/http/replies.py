"""The limits and the small answers of the routes that are not queries."""

from msgspec import Struct

from ..service.activity import Sample

MAX_BODY_BYTES = 32 * 2**20
MAX_BATCH_EVENTS = 100_000


class Accepted(Struct):
    accepted: int


class Health(Struct):
    status: str


class Samples(Struct):
    samples: list[Sample]
