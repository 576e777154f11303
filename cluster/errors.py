"""What can keep a cluster from answering."""


class ShardError(OSError):
    """A shard cannot be asked just now. Asking again is safe."""


class LostShardError(ShardError):
    """A shard came back without its events, so waiting for it does not help."""


class SnapshotGoneError(ShardError):
    """The shards no longer have the events as they were when a query began."""


class NoRoomError(Exception):
    """One query needs more of the shards' lists than its workspace can hold."""
