"""The routes that the page's forms and views rest on."""

import pytest

from tests.support.campaigns import accounts, as_views, campaign, ordinary_ratings
from tests.support.serving import Rig
from trustream.consumers.http.access import Keys
from trustream.state.rejects import Reject


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path, keys=Keys(["owner"], ["reader"])) as rig:
        rig.start()
        rig.client.headers["Authorization"] = "Bearer owner"
        yield rig


def get(rig, route, **parameters):
    return rig.client.get(f"/v1/{route}", params=parameters).raise_for_status().json()


def post(rig, events):
    rig.client.post("/v1/events", json=events).raise_for_status()


def test_attributes_have_their_type_and_values_and_hidden_items_tell_nothing(rig):
    items = [
        {"price": 5, "sale": True, "added": "2024-03-01", "sizes": ["S", "M"], "tags": ["Tea"]},
        {"price": 1, "sale": False, "added": "2023-01-01T10:00", "sizes": ["M"]},
        {"price": 5},
        {"price": "ask"},
        {"price": 900, "secret": "x", "hidden": True},
    ]
    post(rig, [{"type": "item", "item": k, **item} for k, item in enumerate(items)])
    assert [tuple(one.values()) for one in get(rig, "attributes")["attributes"]] == [
        ("tags", "text", 1, ["Tea"], "Tea", "Tea"),
        ("added", "time", 2, ["2024-03-01", "2023-01-01T10:00"], "2023-01-01T10:00", "2024-03-01"),
        ("price", "number", 2, [5, 1], 1, 5),
        ("sale", "boolean", 2, [True, False], False, True),
        ("sizes", "text", 2, ["M", "S"], "M", "S"),
    ]


def test_rejects_are_paged(rig):
    for offset in range(5):
        rig.service.model.keep_reject(Reject("topic", 0, offset, "bad", b"record", 0))
    assert [one["offset"] for one in get(rig, "rejects", n=2, offset=3)["records"]] == [1, 0]


@pytest.mark.parametrize(("form", "count"), [(list, "ratings"), (as_views, "visitors")])
def test_a_burst_is_counted_apart_inspected_and_removed_whole(rig, form, count):
    real, fake = ordinary_ratings(), campaign(accounts(40), {"i40": 5, "own": 3})
    fake = [event | {"item": event["item"].replace("own", event["user"])} for event in fake]
    post(rig, form([*real, *fake]))
    before, honest = get(rig, "item", item="i40"), sum(one["item"] == "i40" for one in real)
    # A crowd of visitors counts for its item, and is withheld only from personal lists.
    expected = (honest, 40) if count == "ratings" else (honest + 40, 0)
    assert (before[count], before[f"withheld_{count}"]) == expected

    [suspect] = get(rig, "suspects")["suspects"]
    burst = {name: suspect[name] for name in ("item", "kind", "start")}
    page = get(rig, "burst-accounts", **burst, n=2, offset=38)
    assert page["total"] == 40
    for account, event in zip(page["accounts"], fake[-4::2], strict=True):
        assert (account["user"], account["joined"]) == (event["user"], event["timestamp"])
        assert ([one["item"] for one in account["events"]], account["other_events"]) == (["i40"], 1)

    for route in ("/v1/burst-accounts", "/v1/burst-deletes"):
        as_reader = {"Authorization": "Bearer reader"}
        assert rig.client.get(route, params=burst, headers=as_reader).status_code == 403
    post(rig, get(rig, "burst-deletes", **burst)["events"])
    after = get(rig, "item", item="i40")
    assert (after[count], after[f"withheld_{count}"]) == (honest, 0)
    assert "no longer" in rig.client.get("/v1/burst-deletes", params=burst).json()["error"]
