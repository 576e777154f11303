"""A recommender that lives in a state folder."""

from typing import Any, Self

from ..state.storage.database import Folder
from ..state.storage.store import Store
from .recommender import Recommender


class DurableRecommender:
    """The one writer of a folder. Only `commit` stores anything.

    Settings that are not None replace the stored ones, but for the scale, which must match.
    An empty `goal` drops the stored one.
    """

    def __init__(self, folder: Folder, scale: Any = None, **settings: Any) -> None:
        given = {"scale": scale, **settings}
        given = {name: value for name, value in given.items() if value is not None}
        if given.get("goal") == "":
            given["goal"] = None
        self._store = Store(folder)
        self.is_new = self._store.database.is_empty
        try:
            self.model = (
                Recommender(**given) if self.is_new else Recommender.around(self._store.load(given))
            )
        except BaseException:
            self.close()
            raise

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
