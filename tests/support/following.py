"""A follower in the test's own process, and what such tests compare."""

from contextlib import closing, contextmanager

from tests.support.serving import until
from trustream.consumers.kafka.follower import Follower
from trustream.methods.durable import DurableRecommender
from trustream.stream.kafka.cluster import Cluster
from trustream.stream.kafka.producer import EventProducer
from trustream.stream.kafka.settings import KafkaSettings, Topic
from trustream.stream.records.mapping import RecordMapping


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

    def reach(self, *positions, topic=None):
        """Wait until these positions, one a partition, are stored; then give the ratings."""
        wanted = dict(enumerate(positions))
        topic = topic or self.status().topic
        until(lambda: self.failure or self.status().topics[topic].stored_positions == wanted)
        assert self.failure is None
        return held(self.model)

    @property
    def process(self):
        return self._feeds[self.status().topic]._reader._process

    def stopped(self):
        return until(lambda: self.failure)


def settings_for(address, topic, fields=None, **options):
    """`topic` is a name or a list of `Topic`s. Each option goes to the class that has it."""

    def own(kind):
        return {name: options.pop(name) for name in options.keys() & kind.__dataclass_fields__}

    cluster = Cluster(address, **own(Cluster))
    if isinstance(topic, str):
        topic = [Topic(topic, **{"mapping": RecordMapping(fields or {})} | own(Topic))]
    return KafkaSettings(cluster, tuple(topic), **{"group": topic[0].name} | options)


def producing(address, topic, **login):
    return EventProducer(Cluster(address, **login), Topic(topic))


@contextmanager
def following(folder, address, topic, scale=None, **options):
    with closing(DurableRecommender(folder, scale)) as stored:
        follower = Following(stored, settings_for(address, topic, **options))
        follower.start()
        try:
            yield follower
        finally:
            follower.stop()
