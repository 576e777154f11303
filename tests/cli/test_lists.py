"""Every list gives the same for the same options: in Python, by GET and POST, by `Client`, and
on the command line from a service and from a folder."""

import csv
import json

import polars as pl
import pytest

from tests.support.serving import Rig, as_json, until
from trustream import Client, Recommender, generate_shop
from trustream.cli import recommend_all
from trustream.consumers.service import live_scoring
from trustream.stream.replay import batches

SHOP = generate_shop(6_000, users=150, items=200)
USER = SHOP.interactions.users.names[0]
CHEAP = {"price": {"$lt": 40}, "in_stock": True}
FORMULA = '=HYPERLINK("x")'

CALLS = {"recommend": "recommend", "similar": "similar_items", "trending": "trending"}
FLAGS = {"n": "-n", "candidates": "--candidate", "max_per": "--max-per"}
SUBJECTS = {"recommend": {"user": USER}, "similar": {"item": "1"}, "trending": {}}
SHARED = [
    {"where": CHEAP},
    {"n": 3, "offset": 4},
    {"candidates": [str(item) for item in range(20, 80)], "exclude": ["20", "21"]},
    {"max_per": {"brand": 1}},
]
CASES = [
    *((name, SUBJECTS[name] | options) for name in CALLS for options in SHARED),
    ("recommend", {"session": ["3", "9"]}),
    ("recommend", {"user": USER, "repeats": False}),
    ("recommend", {"user": USER, "explain": True}),
    ("similar", {"item": ["1", "2"]}),
    ("similar", {"item": "1", "user": USER}),
    ("trending", {"user": USER}),
]


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with Rig(folder := tmp_path_factory.mktemp("shop"), auto_tune=False) as rig:
        rig.start()
        for batch in batches(SHOP):
            rig.service.publish(batch)
        rig.client.post("/v1/events", json={"type": "item", "item": "2", "title": FORMULA})
        rig.folder, rig.model = folder, Recommender.load(folder)
        yield rig


def as_words(name, options):
    for key, value in options.items():
        flag = FLAGS.get(key, f"--{key}")
        values = value if isinstance(value, list) else [value]
        if key in SUBJECTS[name]:
            yield from values
        elif isinstance(value, bool):
            yield flag if value else f"--no-{key}"
        elif key == "max_per":
            yield from (f"{flag}={attribute}={most}" for attribute, most in value.items())
        else:
            for one in values:
                yield from (flag, json.dumps(one) if key == "where" else one)


@pytest.mark.parametrize(("name", "options"), CASES, ids=str)
def test_every_way_of_asking_gives_the_same_list(run, rig, name, options):
    call = CALLS[name]
    expected = getattr(rig.model, call)(**options)
    assert expected
    assert expected != getattr(rig.model, call)(**SUBJECTS[name])

    with Client(rig.url) as client:
        assert getattr(client, call)(**options) == expected
    in_url = {k: json.dumps(v) if isinstance(v, dict) else v for k, v in options.items()}
    answer = rig.client.get(f"/v1/{name}", params=in_url).json()
    assert answer["items"] == as_json(expected)
    assert rig.client.post(f"/v1/{name}", json=options).json() == answer
    words = [name, *as_words(name, options)]
    assert run(*words, "--url", rig.url, "--json").json() == answer
    assert run(*words, "--state", rig.folder, "--json").json() == answer
    text = run(*words, "--url", rig.url).out
    assert text.splitlines()[2].split()[:2] == [str(options.get("offset", 0) + 1), expected[0].item]
    assert ("because of" in text) == ("explain" in options)


def test_a_session_can_name_its_actions(rig):
    session = [{"item": 3, "action": "dislike"}, 9]
    expected = rig.model.recommend(session=session)
    assert expected != rig.model.recommend(session=[3, 9])
    assert Client(rig.url).recommend(session=session) == expected


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ('{"prise": 1}', "prise"),
        ('{"price": {"$les": 1}}', "$les"),
        ("price<5", "JSON"),
        ('{"$not":' * 200 + "{}" + "}" * 200, "deep"),
    ],
    ids=range(4),
)
def test_a_bad_filter_is_named(run, rig, where, words):
    response = rig.client.get("/v1/trending", params={"where": where})
    assert response.status_code == 400
    assert words in response.json()["error"]
    assert words in run("trending", "--where", where, "--state", rig.folder).err


@pytest.mark.parametrize(
    ("name", "read"),
    [("a.parquet", pl.read_parquet), ("a.jsonl", pl.read_ndjson), ("a.csv", pl.read_csv)],
)
def test_every_users_list_is_written(run, rig, name, read, monkeypatch):
    monkeypatch.setattr(recommend_all, "RESULTS_AT_ONCE", 100)
    source = ("--url", rig.url) if name == "a.jsonl" else ("--state", rig.folder)
    assert run("recommend-all", name, *source, "-n", 3, "--where", json.dumps(CHEAP)).code == 0
    written = read(name).select(pl.col("user", "item").cast(str), "rank", "score").rows()
    assert written == [
        (user, entry.item, rank, entry.score)
        for user in rig.model.users()
        for rank, entry in enumerate(rig.model.recommend(user, 3, where=CHEAP), 1)
    ]
    assert "--force" in run("recommend-all", name, *source).err


def test_no_title_is_a_formula_and_a_failure_leaves_no_file(run, rig, tmp_path):
    out = run("recommend-all", "-", "--state", rig.folder, "--candidate", 2).out
    assert {row["title"] for row in csv.DictReader(out.splitlines())} == {"'" + FORMULA}
    assert run("recommend-all", "a.parquet", "--state", rig.folder, "--method", "best").code == 1
    assert not list(tmp_path.iterdir())


def test_a_stream_with_no_ratings_needs_no_scale_and_says_so_when_asked_for_one(rig):
    response = rig.client.get("/v1/predict", params={"user": USER, "item": "1"})
    assert response.status_code == 400
    assert "no ratings" in response.json()["error"]


def test_the_live_hit_rate_is_that_of_the_lists_just_before_each_event(tmp_path, monkeypatch):
    monkeypatch.setattr(live_scoring, "MOST_SAVED_SECONDS", 1e6)
    events = sorted(SHOP.interactions, key=lambda event: event.timestamp)
    model, hits = Recommender(auto_tune=False), []
    seen = {event.user for event in events[:-200]}
    model.ingest(events[:-200])
    with Rig(tmp_path, auto_tune=False) as rig:
        rig.start()
        rig.service.publish(events[:-200])
        for event in events[-200:]:
            if event.user in seen:
                lists = [
                    model.recommend(event.user, method=method, at=event.timestamp)
                    for method in (None, "popular")
                ]
                hits.append([event.item in [entry.item for entry in one] for one in lists])
            seen.add(event.user)
            model.ingest([event])
            rig.service.apply([event])
        # Neither a resent event nor a dislike is a next step.
        rig.service.apply(events[-50:])
        rig.client.post("/v1/events", json={"user": USER, "item": "1", "action": "dislike"})

        own, popular = (sum(column) / len(hits) for column in zip(*hits, strict=True))
        assert own > popular
        assert rig.client.get("/v1/status").json()["live_hits"] == {
            "hit_rate": own,
            "baseline_hit_rate": popular,
            "window": len(hits),
            "scored": len(hits),
        }
        assert f"trustream_live_hit_rate {own}" in rig.client.get("/metrics").text
        until(lambda: own in [sample.hit_rate for sample in rig.service.activity.samples()])
