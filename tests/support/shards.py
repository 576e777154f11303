"""A cluster whose shards run in the test's own process, for properties that need many examples."""

import pickle
import threading

from trustream import Cluster
from trustream.cluster.actors import ShardActor, answer_of
from trustream.cluster.errors import ShardError


class LocalActors:
    """The real shards behind the real encoding, with a direct call in place of Ray's."""

    def __init__(self, count):
        self.count, self.down = count, set()
        self._one_at_a_time = threading.Lock()
        self.actors = [ShardActor() for _ in range(count)]

    def call(self, method, args):
        with self._one_at_a_time:
            replies = {
                shard: self.actors[shard].call(pickle.dumps((method, given)))
                for shard, given in args.items()
                if shard not in self.down
            }
        self.require_all(args)
        return {shard: answer_of(shard, reply) for shard, reply in replies.items()}

    def require_all(self, asked=None):
        for shard in self.down & set(asked or range(self.count)):
            raise ShardError(f"shard {shard} is missing")

    def restart(self, shard):
        """It loses all that it has not stored."""
        with self._one_at_a_time:
            self.actors[shard].call(pickle.dumps(("close", ())))
            self.actors[shard] = ShardActor()

    def close(self):
        for shard in range(self.count):
            self.restart(shard)


class LocalCluster(Cluster):
    def _start_actors(self, count, address):
        self.actors = LocalActors(count)
        return self.actors
