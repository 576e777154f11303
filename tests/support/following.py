"""A follower in the test's own process, and what such tests compare."""

from contextlib import closing, contextmanager

from tests.support.serving import until
from trustream.consumers.kafka.follower import Follower
from trustream.methods.durable import DurableRecommender
from trustream.stream.kafka.settings import KafkaSettings


def rating(user, item, value=3, timestamp=None):
    timed = {} if timestamp is None else {"timestamp": timestamp}
    return {"user": user, "item": item, "rating": value, **timed}


def ratings(count, item="x"):
    return [rating(f"u{number}", item, 1 + number % 5) for number in range(count)]


def held(model):
    return {(each.user, each.item): each.rating for each in model.current_ratings()}


class Following(Follower):
    def __init__(self, stored, settings):
        super().__init__(stored, settings)
        self.model = stored.model

    def reach(self, *positions):
        """Wait until these positions, one a partition, are stored; then give the ratings."""
        wanted = dict(enumerate(positions))
        until(lambda: self.failure or self.status().stored_positions == wanted)
        assert self.failure is None
        return held(self.model)

    def stopped(self):
        return until(lambda: self.failure)


@contextmanager
def following(folder, address, topic, scale=None, **settings):
    with closing(DurableRecommender(folder, scale)) as stored:
        follower = Following(stored, KafkaSettings(address, topic, **{"group": topic} | settings))
        follower.start()
        try:
            yield follower
        finally:
            follower.stop()
