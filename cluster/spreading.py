"""Work on many users at once, by further front ends that only read: one for each of Ray's CPUs."""

from collections.abc import Callable
from pathlib import Path

from ..methods.recommender import Recommender
from ..state.storage import store
from ..state.storage.overview import CLUSTER
from ..state.writing.sealing import seal
from .actors import Actors
from .backlog import Backlog
from .model import Cluster
from .sharded_state import ShardedState
from .shards import Shards

Work = Callable[[Recommender, list[str], int], None]
"""Takes a model, some users, and the number of that part."""


def spread(cluster: Cluster, folder: Path, users: list[str], work: Work) -> int:
    """`folder` is the cluster's. Writes wait meanwhile. Returns the number of parts."""
    shards = cluster.state.shards
    with cluster.lock:
        cluster.commit()
        count = max(min(shards.actors.cpus(), len(users)), 1)
        shared = folder.resolve(), shards.actors, shards.snapshot, work
        shards.actors.run_tasks(_run, [(*shared, users[it::count], it) for it in range(count)])
    return count


def _run(
    folder: Path, actors: Actors, snapshot: int, work: Work, users: list[str], part: int
) -> None:
    front, shards = store.load(folder, {}, CLUSTER), Shards(actors, None, Backlog(None, 0))
    state = ShardedState(front.settings, front.data, shards)
    state.patience = 0  # Only the first front end can bring a shard back.
    shards.join(front.data, snapshot)
    seal(front.data, state.readers)
    model = Recommender.around(state)
    model.fits_in_background = True
    work(model, users, part)
