"""A cluster beside one machine, on the same two cores. Ray runs in a network namespace."""

import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from tests.support.broker import Broker
from tests.support.following import settings_for
from tests.support.namespaces import ROOT, fetch_kafka, run_isolated
from trustream import Cluster, Recommender
from trustream.cluster.durable import DurableCluster
from trustream.consumers.service.service import Service
from trustream.methods.durable import DurableRecommender
from trustream.stream.kafka.producer import EventProducer

from .measuring import figure, in_new_process, peak_bytes, seconds
from .scale_rows import loaded
from .targets import MILLION, Row
from .traffic import COLD, WARM, WARMING
from .workloads import Stream, movielens

HELD, LISTED = Stream(40 * MILLION, False), Stream(10 * MILLION, False)
BULK_USERS, CALLERS, CALLS = 20_000, 32, 100
MACHINE = "one machine"


def cluster() -> Iterator[tuple[str, ...]]:
    fetch_kafka()
    with tempfile.NamedTemporaryFile() as file:
        run_isolated(sys.executable, "-m", __name__, file.name, cwd=ROOT, check=True)
        yield from map(tuple, json.loads(Path(file.name).read_text()))


def _rows() -> Iterator[tuple[str, ...]]:
    [machine], (front, *shards) = (in_new_process(_memory, count) for count in (0, 4))
    for name, ours in ("The largest of 4 shards", max(shards)), ("Their front end", front):
        sizes = (f"{size / 1e9:.2f} GB" for size in (ours, machine))
        work = f"{name}: peak memory for 40 million events"
        yield work, MACHINE, *sizes, f"{figure(ours / machine)}x the memory"

    theirs, ours = (in_new_process(_lists, count) for count in (0, 2))
    rounds = Row("A top 10, 2 shards", "four bare rounds of Ray calls", 2, 1.3, True)
    yield rounds.cells(ours["list"], 4 * ours["round"])
    for work, key, must, goal in (
        ("The same", "list", 0, 0),
        ("The write before it", "write", 0, 0),
        (f"CPU time of a list, {BULK_USERS:,} in bulk", "bulk", 0.3, 0.6),
        (f"CPU time of a write and a list, {CALLERS} callers", "callers", 0.3, 0.6),
        ("A fit", "fit", 0, 0),
        ("`interact_many`, an event", "ingest", 0, 0),
    ):
        yield Row(work, MACHINE, must, goal).cells(ours[key], theirs[key])[: 6 if must else 5]

    with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:
        settings, ratings = settings_for(broker.address, broker.topic(3)), movielens("ml-1m")
        with EventProducer(settings.cluster, settings.for_posts()) as producer:
            ends = producer.send([ratings])
        [machine], (front, *shards) = (in_new_process(_ingest, it, settings, ends) for it in (0, 2))
    for name, ours, must, goal in ("a shard", max(shards), 1, 0.5), ("the front end", front, 0, 0):
        row = Row(f"From Kafka, CPU time of {name} for an event", MACHINE, must, goal, True)
        yield row.cells(ours / len(ratings), machine / len(ratings))[: 6 if must else 5]


def _model(shards: int, **settings: object) -> Recommender:
    model = Cluster(shards, **settings) if shards else Recommender(**settings)
    model.warm_up(every_method=False)
    return model


def _in_each_process(model: Recommender, measure: Callable[..., float]) -> list[float]:
    """This one first, and then the shards."""
    is_cluster = isinstance(model, Cluster)
    return [measure(), *(model.state.read(lambda it: it.ask_all(measure)) if is_cluster else ())]


def _peak(*workspace: object) -> float:
    return peak_bytes()


def _cpu(*workspace: object) -> float:
    return time.process_time()


def _growth(
    model: Recommender, measure: Callable[..., float], work: Callable[[], object]
) -> list[float]:
    before = _in_each_process(model, measure)
    work()
    return [
        end - start for start, end in zip(before, _in_each_process(model, measure), strict=True)
    ]


def _memory(shards: int) -> list[float]:
    """Above an idle model's, through ingest, a fit and lists."""
    model = _model(shards)

    def work() -> None:
        loaded(model, HELD)[0].times(lambda user, _: model.recommend(user), WARM, limit=60)

    return _growth(model, _peak, work)


def _lists(shards: int) -> dict[str, float]:
    model = _model(shards)
    traffic, taken = loaded(model, LISTED)
    found = {"ingest": taken / LISTED.size, "fit": seconds(model.fit_if_due)}
    steps = []
    for user in map(str, traffic.asked["user"][-(COLD + WARMING + WARM) :]):
        traffic.write()
        steps.append((seconds(model.shelves), seconds(model.recommend, user)))
    found["write"], found["list"] = map(statistics.median, zip(*steps[-WARM:], strict=True))
    users = model.sample_users(BULK_USERS)
    found["bulk"] = sum(_growth(model, _cpu, lambda: model.recommend_many(users))) / len(users)

    def call() -> None:
        traffic.rate(lambda user, _: model.recommend(user), CALLERS, CALLS)

    call()
    found["callers"] = sum(_growth(model, _cpu, call)) / (CALLERS * CALLS)
    return found | ({"round": _bare_round(shards)} if shards else {})


def _bare_round(count: int) -> float:
    import ray

    @ray.remote(num_cpus=0)
    class Idle:
        def call(self) -> None:
            pass

    actors = [Idle.remote() for _ in range(count)]
    times = [seconds(lambda: ray.get([it.call.remote() for it in actors])) for _ in range(2 * WARM)]
    return statistics.median(times[WARM:])


def _ingest(shards: int, settings: object, ends: dict[int, int]) -> list[float]:
    """From a full topic to a stored state. The process that decodes the records is not counted."""
    with tempfile.TemporaryDirectory() as folder:
        options = {"auto_tune": False}
        stored = (
            DurableCluster(folder, None, shards, **options)
            if shards
            else DurableRecommender(folder, **options)
        )
        with stored:
            stored.model.warm_up(every_method=False)
            service = Service(stored, settings)

            def work() -> None:
                service.start()
                service._follower.wait_until_stored(settings.topics[0].name, ends, timeout=600)
                service.stop()

            return _growth(stored.model, _cpu, work)


if __name__ == "__main__":
    from . import cluster_rows  # Under its own name, by which other processes find its functions.

    os.environ["PYTHONPATH"] = os.pathsep.join(
        [*filter(None, [os.getenv("PYTHONPATH")]), str(ROOT)]
    )
    Path(sys.argv[1]).write_text(json.dumps(list(cluster_rows._rows())))
