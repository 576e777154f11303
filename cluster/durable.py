"""A cluster as a service's stored model."""

from collections.abc import Callable
from typing import Any

from ..methods.answers import ShardStatus
from ..methods.durable import DurableRecommender, given_settings
from ..state.storage.database import Folder
from .model import Cluster


class DurableCluster(DurableRecommender):
    model: Cluster

    def __init__(
        self,
        folder: Folder,
        address: str | None,
        shards: int | None,
        scale: Any = None,
        is_stopping: Callable[[], bool] = lambda: False,
        **settings: Any,
    ) -> None:
        self.model = Cluster(shards, address, folder, **given_settings(scale, settings))
        self.model.state.patience = 0  # A caller who gets 503 can ask again, or elsewhere.
        self.model.state.is_stopping = is_stopping
        self.is_new = self.model.is_new

    @property
    def problem(self) -> str | None:
        problem = self.model.state.problem
        return str(problem) if problem else None

    def shard_status(self) -> list[ShardStatus]:
        return self.model.shard_status()

    def commit(self) -> None:
        self.model.commit()

    def finish_purge(self) -> None:
        self.model.finish_purge()

    def close(self) -> None:
        self.model.close(commit=False)
