"""A recommender that lives in a state folder."""

from typing import Any, Self

from ..state.storage.database import Folder
from ..state.storage.store import Store
from .answers import ShardStatus
from .recommender import Recommender


class DurableRecommender:
    """The one writer of a folder. Only `commit` stores anything.

    Settings that are not None replace the stored ones, but for the scale, which must match.
    An empty `goal` drops the stored one.
    """

    def __init__(self, folder: Folder, scale: Any = None, **settings: Any) -> None:
        given = given_settings(scale, settings)
        self._store = Store(folder)
        self.is_new = self._store.database.is_empty
        try:
            self.model = (
                Recommender(**given) if self.is_new else Recommender.around(self._store.load(given))
            )
        except BaseException:
            self.close()
            raise

    @property
    def problem(self) -> str | None:
        """Why no query can be answered just now. Only a cluster has such times."""
        return None

    def shard_status(self) -> list[ShardStatus]:
        return []

    def commit(self) -> None:
        """Make all that was applied durable. Call it without holding `model.lock`."""
        self._store.commit(self.model.state)

    def finish_purge(self) -> None:
        """Complete an erasure that a reader of the folder held up. Otherwise it costs nothing."""
        self._store.finish_purge()

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def given_settings(scale: Any, settings: dict[str, Any]) -> dict[str, Any]:
    given = {"scale": scale, **settings}
    given = {name: value for name, value in given.items() if value is not None}
    return given | {"goal": None} if given.get("goal") == "" else given
