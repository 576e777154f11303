"""A service fits its ranking in the background, and its replicas agree on the result."""

import json
import subprocess
import sys
import threading

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.methods.test_tuning import RELEASED_WEIGHTS, odd_shop, odd_visits
from tests.support.serving import Rig, Served, until
from trustream import Client, Recommender
from trustream.consumers.service import background_fit
from trustream.consumers.service.background_fit import BackgroundFit
from trustream.methods.calls import tuning
from trustream.methods.deadline import check_deadline
from trustream.methods.lists.scoring.schedule import milestone

SECRET = "someone-to-forget"


def test_no_query_or_write_waits_for_a_fit(tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "fit", tuning.fit)
    with Rig(tmp_path) as rig, Client(rig.url) as client:
        rig.start()
        fitting = rig.gate(tuning, "fit")
        client.apply(odd_visits())
        until(lambda: fitting.calls)
        assert client.recommend(7) == odd_shop(auto_tune=False).recommend(7)
        client.apply({"type": "trust", "user": "a", "trustee": "b"})
        assert Recommender.load(tmp_path).counts().trust_statements == 1
        assert (client.fit_report(), client.status()["weights"]) == (None, "built-in")
        fitting.opened.set()
        report = until(client.fit_report, "the fit")
        assert (fitting.calls, client.status()["weights"]) == (1, "fitted")
        own = odd_shop()
        assert client.recommend(7) == own.recommend(7)
        assert report == own.fit_report()

        families = text_string_to_metric_families(rig.client.get("/metrics").text)
        series = {family.name: family.samples for family in families}
        scores = {one.labels["ranking"]: one.value for one in series["trustream_fit_ndcg"]}
        assert scores == {"built-in": report.before, "fitted": report.after} | report.rules
        assert series["trustream_fit_time_seconds"][0].value == client.status()["fitted_at"]
    assert Recommender.load(tmp_path).due_fit() is None


def test_stopping_cancels_a_fit(tmp_path, monkeypatch):
    began = threading.Event()

    def endless(*_):
        began.set()
        while True:
            check_deadline()

    monkeypatch.setattr(tuning, "fit", endless)
    odd_shop().save(tmp_path)
    with Rig(tmp_path) as rig:
        rig.start()
        until(began.is_set)
    until(lambda: not rig.service._fitting.thread.is_alive())
    assert Recommender.load(tmp_path).fit_report() is None


@pytest.fixture
def fits(monkeypatch):
    """The milestones that were fitted. Who fits when does not depend on the weights."""
    made = []

    def fit(workspace, is_now):
        made.append(milestone(workspace))
        return {"milestone": made[-1]}

    monkeypatch.setattr(tuning, "fit", fit)
    return made


def fitter(model, publish=None, lag=0):
    return BackgroundFit(model, publish or model.ingest, lambda: lag, threading.Event())


def stored_milestone(model):
    return model.state.read(lambda workspace: workspace.fit.content["milestone"])


@pytest.mark.parametrize("lag", [None, 1_000])
def test_a_backlog_is_not_fitted(fits, lag):
    fitter(odd_shop(), lag=lag).fit_if_due()
    assert not fits


@pytest.mark.parametrize(
    "settings", [{"auto_tune": False}, {"ranking": json.loads(RELEASED_WEIGHTS.read_text())}]
)
def test_fixed_weights_are_not_fitted(fits, settings):
    fitter(odd_shop(**settings)).fit_if_due()
    assert not fits


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("settings", [{}, {"goal": "view"}, {"actions": {"view": 2}}])
@pytest.mark.parametrize("users", [600, 1_100, 1_300], ids=["week-behind", "behind", "level"])
def test_replicas_settle_on_the_latest_milestone(fits, users, settings, order):
    ahead, other = odd_shop(1_300), odd_shop(users, **settings)
    published = []

    def publish(events):
        published.extend(events)
        for model in ahead, other:
            model.ingest(events)

    for replica in [fitter(ahead, publish), fitter(other, publish)][::order] * 5:
        replica.fit_if_due()
    assert len(fits) <= 2
    assert len(published) <= 3
    settled, latest = stored_milestone(ahead), ahead.state.read(milestone)
    assert stored_milestone(other) == settled
    assert (settled["time"], settled["count"]) == (latest["time"], latest["count"])


def test_a_failed_or_dropped_record_is_sent_again_without_another_fit(fits, monkeypatch, caplog):
    monkeypatch.setattr(background_fit, "GLANCE_SECONDS", 0.01)
    monkeypatch.setattr(background_fit, "FIRST_RETRY_SECONDS", 0.01)
    model, stopping = odd_shop(), threading.Event()

    def fail(events):
        raise ConnectionError("no broker")

    def succeed(events):
        model.ingest(events)
        stopping.set()

    outcomes = iter([fail, lambda events: None, succeed])
    replica = BackgroundFit(model, lambda events: next(outcomes)(events), lambda: 0, stopping)
    replica.thread.start()
    until(stopping.is_set)
    assert [stored_milestone(model)] == fits
    assert "again in 0.01 s: no broker" in caplog.text
    assert "again in 0.02 s: its record was written, but not applied" in caplog.text


@pytest.mark.slow
def test_after_warming_up_a_fit_loads_no_kernel():
    program = """
import gc
from numba.core.dispatcher import Dispatcher
from tests.methods.test_tuning import odd_shop

def loaded():
    kernels = [one for one in gc.get_objects() if issubclass(type(one), Dispatcher)]
    return {one.__name__ for one in kernels if one.overloads and "lists" in one.__module__}

model = odd_shop()
model.warm_up()
before = loaded()
model.tune()
print(bool(before), *loaded() - before)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True\n"


def lists_of(service):
    return [service.get("/v1/recommend", user=user)["items"] for user in range(0, 400, 40)]


def fit_records(broker, topic):
    return [record.value for record in broker.read(topic) if record.key == b'["fit"]']


def wait_for_the_end(broker, topic, *services):
    def has_read_all(service):
        stored = service.get("/v1/status")["kafka"]["stored_positions"]
        return sum(stored.values()) == sum(broker.ends(topic))

    until(lambda: all(map(has_read_all, services)), "the topic's end")


@pytest.mark.slow
def test_two_replicas_give_the_same_lists_before_during_and_after_a_fit(broker, tmp_path):
    topic, visits = broker.topic(2), odd_visits()

    def replica(name):
        return Served(tmp_path / name, "--kafka", broker.address, "--topic", topic)

    def lists_from(model):
        return [[one.item for one in model.recommend(user)] for user in range(0, 400, 40)]

    def items(lists):
        return [[one["item"] for one in listed] for listed in lists]

    def fitted_at(service):
        return service.get("/v1/status")["fitted_at"]

    built_in, fitted = lists_from(odd_shop(auto_tune=False)), lists_from(odd_shop())
    with replica("first") as first, replica("second") as second:
        first.post(visits[:1_900])
        wait_for_the_end(broker, topic, first, second)
        assert lists_of(first) == lists_of(second)

        # One record for the whole rest, so that the fit cannot begin on a part of it.
        broker.write(topic, [visits[1_900:]])
        until(lambda: all(s.get("/v1/status")["interactions"] == 3_600 for s in (first, second)))
        during = lists_of(first), lists_of(second)
        # A fit takes far longer than these lists, but nothing holds it back.
        if fitted_at(first) is fitted_at(second) is None:
            assert during[0] == during[1]
        for lists in during:
            assert all(map(tuple.__contains__, zip(built_in, fitted, strict=True), items(lists)))

        first.kill()
        until(lambda: fitted_at(second), "the fit")
        wait_for_the_end(broker, topic, second)
        after, records = lists_of(second), fit_records(broker, topic)
        assert items(after) == fitted != built_in
        with replica("first") as first:
            assert lists_of(first) == after
            second.kill()
            with replica("second") as second, replica("new") as new:
                assert lists_of(second) == lists_of(new) == after
                assert fitted_at(first) == fitted_at(second) == fitted_at(new)
    assert fit_records(broker, topic) == records


@pytest.mark.slow
def test_a_fit_stays_out_of_a_mapped_topic_and_holds_no_user(broker, tmp_path):
    topic = broker.topic()
    visits = [{"who": f"{SECRET}-{visit.pop('user')}"} | visit for visit in odd_visits()]
    broker.write(topic, visits)
    source = "--kafka", broker.address, "--topic", topic, "--field", "user=who"
    with Served(tmp_path, *source) as service:
        until(lambda: service.get("/v1/status")["fit"], "the fit")
        [record] = fit_records(broker, f"trustream.{topic}")
        service.post([{"type": "forget", "user": visit["who"]} for visit in visits[::4]])
        assert service.get("/v1/status")["weights"] == "fitted"
        for content in record, *(file.read_bytes() for file in tmp_path.iterdir()):
            assert SECRET.encode() not in content
    assert set(json.loads(record)["fit"]) == {"milestone", "report", "weights"}
    assert broker.ends(topic) == [len(visits)]
