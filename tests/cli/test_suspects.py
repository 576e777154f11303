"""A burst is shown, counted and removed through every target."""

import pytest

from tests.methods.test_bursts import anonymous
from tests.support.campaigns import accounts, as_views, campaign, ordinary_ratings
from tests.support.serving import Served, as_json, until
from trustream import Client, Recommender

ITEM, FAKES = "i40", accounts(50)
REAL, ATTACK = ordinary_ratings(), campaign(FAKES, {ITEM: 5}, 600)


def saved(folder, events):
    model = Recommender()
    model.apply(events)
    model.save(folder)
    return model


def metric(served):
    lines = served.client.get("/metrics").text.splitlines()
    return [line.split()[1] for line in lines if line.startswith("trustream_suspects ")]


def test_a_service_shows_a_burst_until_it_is_removed(run, tmp_path):
    model = saved(tmp_path / "state", [*REAL, *ATTACK])
    model.save(tmp_path / "copy")
    (burst,) = model.suspects()
    with Served(tmp_path / "state", "--read-key", "reads", key="key") as served:
        remote = "--url", served.url, "--api-key", "key"
        expected = {"total": 1, "suspects": [as_json(burst)]}
        assert served.get("/v1/suspects") == run("suspects", *remote, "--json").json() == expected
        assert served.get("/v1/suspects", item="i1") == {"total": 0, "suspects": []}
        assert Client(served.url, "key").suspects() == [burst]
        assert "withheld" in run("explain", "u1", ITEM, *remote).out
        details = model.item_details(ITEM)
        for target in (remote, ("--state", tmp_path / "copy")):
            lines = run("trending", *target, "--window", "all", "-n", 200).out.splitlines()
            assert lines[0].split()[:5] == ["#", "item", "mean", "ratings", "withheld"]
            [cells] = [line.split()[2:5] for line in lines if ITEM in line.split()]
            assert cells == [f"{details.mean:.2f}", str(details.ratings), "50"]
        until(lambda: metric(served) == ["1.0"])

        reader = Client(served.url, "reads")
        assert [withheld.users for withheld in reader.explain("u1", ITEM).withheld] == [[]]
        with pytest.raises(PermissionError, match="read-only"):
            reader.suspects()

        assert "--yes" in run("remove-burst", ITEM, *remote).err
        assert served.get("/v1/suspects") == expected
        assert run("remove-burst", ITEM, *remote, "--yes").code == 0
        assert served.get("/v1/status")["ratings"] == model.counts().ratings - len(burst.users)
        assert run("suspects", *remote).out == "Nothing is suspect.\n"
        until(lambda: metric(served) == ["0.0"])


def test_a_crowd_that_counts_is_removed_only_if_it_is_named(run, tmp_path):
    model = saved(tmp_path / "state", [*anonymous(REAL), *as_views(ATTACK)])
    (crowd,) = model.suspects()
    assert "nothing" in run("suspects", "--state", "state").out
    assert "no such burst" in run("remove-burst", ITEM, "--state", "state", "--yes").err
    assert run("remove-burst", ITEM, "--state", "state", "--start", crowd.start, "--yes").code == 0
    assert Recommender.load(tmp_path / "state").suspects() == []


def test_a_burst_of_interactions_is_removed_from_a_folder_and_ratings_stay(run, tmp_path):
    rating = {"user": FAKES[0], "item": ITEM, "rating": 3}
    model = saved(tmp_path / "state", [*as_views(REAL), *as_views(ATTACK), rating])
    (burst,) = model.suspects()
    assert FAKES[0] in burst.users
    assert "no such burst" in run("remove-burst", ITEM, "--state", "state", "--start", 1e9).err
    start = " ".join(run("suspects", "--state", "state").out.splitlines()[-1].split()[2:5])
    assert run("remove-burst", ITEM, "--state", "state", "--start", start, "--yes").code == 0
    before, after = model.counts(), Recommender.load("state").counts()
    assert (after.interactions, after.ratings) == (before.interactions - len(burst.users), 1)


@pytest.mark.slow
def test_through_kafka_every_replica_deletes(run, broker):
    kafka = "--kafka", broker.address, "--topic", broker.topic(partitions=2)
    with Served("first", *kafka) as served:
        served.post([*REAL, *ATTACK])
        (burst,) = served.get("/v1/suspects")["suspects"]
        left = served.get("/v1/status")["ratings"] - len(burst["users"])
        assert served.stop() == 0
    assert "pass --kafka" in run("remove-burst", ITEM, "--state", "first", "--yes").err
    assert run("remove-burst", ITEM, "--state", "first", *kafka, "--yes").code == 0
    for folder in ("first", "second"):
        with Served(folder, *kafka) as served:
            assert served.get("/v1/status")["ratings"] == left
