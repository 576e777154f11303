"""Rules, reranking, kinds and segments over HTTP, by `Client` and on the command line."""

import json
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest

from tests.support.serving import Rig, as_json
from trustream import Client, generate_shop

BOOST = {"where": {"price": {"$lt": 15}}, "by": 4}
QUOTA = {"where": {"in_stock": False}, "share": 0.3}
RULES = {"boost": [BOOST], "pin": {9: 2}, "quota": [QUOTA]}
FLAGS = "--boost", json.dumps(BOOST), "--pin", "9=2", "--quota", json.dumps(QUOTA)
IN_URL = {name: json.dumps(rule) for name, rule in RULES.items()}
LISTS = {
    "recommend": (
        lambda m: m.recommend(1, repeats="only", segment="FR", **RULES),
        ["recommend", 1, "--only-repeats", "--segment", "FR"],
        "recommend?user=1&repeats=only&segment=FR",
    ),
    "no repeats": (
        lambda m: m.recommend(1, repeats=False, **RULES),
        ["recommend", 1, "--no-repeats"],
        "recommend?user=1&repeats=false",
    ),
    "together": (
        lambda m: m.similar_items([1, 2], kind="together", **RULES),
        ["similar", 1, 2, "--kind", "together"],
        "similar?item=1&item=2&kind=together",
    ),
    "trending": (
        lambda m: m.trending("hour", segment="FR", **RULES),
        ["trending", "--window", "hour", "--segment", "FR"],
        "trending?window=hour&segment=FR",
    ),
    "hits": (
        lambda m: m.rerank(1, [9, "new", 4], **RULES),
        ["rerank", 9, "new", 4, "--user", 1],
        "rerank?user=1&hits=9&hits=new&hits=4",
    ),
    "scored hits": (
        lambda m: m.rerank(1, {9: 3, 4: 2.5}, **RULES),
        ["rerank", "--scored", "9=3", "4=2.5", "--user", 1],
        "rerank?user=1&" + urlencode({"hits": '{"9": 3, "4": 2.5}'}),
    ),
}


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("state")) as rig, Client(rig.url) as client:
        rig.start()
        client.ingest(generate_shop(1_500, users=40, items=60))
        client.interact_many(range(6), [50, 50, 51, 52, 50, 53], segment=["FR"] * 6)
        yield rig


@pytest.mark.parametrize("name", LISTS)
def test_every_interface_gives_the_same(rig, run, name):
    call, command, path = LISTS[name]
    expected = call(rig.service.model)
    assert expected
    with Client(rig.url) as client:
        assert call(client) == expected
    assert run(*command, *FLAGS, "--url", rig.url, "--json").json()["items"] == as_json(expected)
    assert expected[0].item in run(*command, *FLAGS, "--url", rig.url).out
    with urlopen(f"{rig.url}/v1/{path}&{urlencode(IN_URL)}") as answer:
        assert json.load(answer)["items"] == as_json(expected)


@pytest.mark.parametrize("query", ["boost=sale", "boost={}&boost=x", "pin=[1]", "repeats=maybe"])
def test_a_bad_rule_in_a_url_is_refused(rig, query):
    with pytest.raises(HTTPError) as refused:
        urlopen(f"{rig.url}/v1/recommend?{query}")
    with refused.value as answer:
        assert answer.code == 400
        assert query.partition("=")[0] in answer.read().decode()


def test_a_named_shelf_holds_rules(rig):
    with Client(rig.url) as client:
        options = RULES | {"pin": {"9": 2}, "repeats": True}
        client.apply({"type": "shelf", "name": "home", "options": options})
        assert client.shelf("home", 1, segment="FR") == client.recommend(1, segment="FR", **options)
