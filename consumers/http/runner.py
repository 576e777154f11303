"""Runs queries off the event loop."""

from collections.abc import Callable

from litestar.types import Receive

from ..service.queries.base import Answer
from .lanes import Lane
from .limits import Limits


class QueryRunner:
    def __init__(self, limits: Limits) -> None:
        self._quick = Lane("queries", limits.threads, limits.queue)

    async def run(self, query: Callable[[], Answer], receive: Receive) -> Answer:
        return await self._quick.run(query)

    def close(self) -> None:
        self._quick.close()
