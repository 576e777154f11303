"""What a running service answers, beside a model in this process that took the same events."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import msgspec
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.serving import Served, accounted, as_json, rating_events, until
from trustream import Recommender
from trustream.consumers.http.limits import MAX_BODY_BYTES
from trustream.consumers.service.queries.base import MAX_RESULTS
from trustream.methods.names import METHODS
from trustream.stream.records.body import MAX_BODY_EVENTS
from trustream.stream.synthetic.generator import generate

SOURCE = generate(3_000, users=60, items=150)
EVENTS = [
    *msgspec.to_builtins(SOURCE.items),
    *rating_events(SOURCE.ratings),
    {"type": "trust", "user": "1", "trustee": "2"},
]
AT = float(SOURCE.ratings.timestamps[1_500])
TAG = SOURCE.items[0].tags[0]
GOOD = {"user": "never", "item": "stored", "rating": 3}


@pytest.fixture(scope="module")
def model():
    model = Recommender(auto_tune=False)
    model.apply(EVENTS)
    return model


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    """No test changes this service."""
    with Served(tmp_path_factory.mktemp("state"), "--no-auto-tune") as served:
        assert served.post(EVENTS)["stored"] == len(EVENTS)
        yield served


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("state")) as served:
        yield served


@pytest.mark.parametrize("method", METHODS)
def test_every_method_answers_as_in_python(loaded, model, method):
    asked = {"user": "1", "method": method, "at": AT}
    assert loaded.get("/v1/predict", item="7", **asked) == as_json(
        model.estimate("1", "7", method, AT)
    )
    assert loaded.get("/v1/explain", item="7", n=3, **asked) == as_json(
        model.explain("1", "7", method, AT, 3)
    )
    assert loaded.get("/v1/recommend", **asked) == {
        "user": "1",
        "method": method,
        "items": as_json(model.recommend("1", method=method, at=AT)),
    }


def test_lists_answer_as_in_python(loaded, model):
    for route, parameters, expected in [
        ("similar", {"item": "7", "n": 4, "tags": TAG}, model.similar_items("7", 4, tags=[TAG])),
        ("trending", {"window": "month", "at": AT}, model.trending("month", at=AT)),
        ("history", {"user": "1", "n": 3}, model.history("1", 3)),
        ("items", {"q": "the", "n": 3}, model.search_items("the", 3)),
        ("recommend", {}, model.recommend(None)),
    ]:
        assert expected
        assert loaded.get(f"/v1/{route}", **parameters)["items"] == as_json(expected)
    assert loaded.get("/v1/methods") == {"default": model.method, "methods": list(METHODS)}
    assert set(loaded.get("/v1/users", n=100)["users"]) == set(SOURCE.ratings.users)
    assert loaded.get("/v1/rejects") == {"total": 0, "records": []}


@pytest.mark.parametrize("size", [1, 7, 60])
def test_users_items_and_history_can_be_paged_to_their_end(loaded, model, size):
    def pages(route, field, place, start, **asked):
        while start is not None:
            page = loaded.get(f"/v1/{route}", n=size, **{place: start}, **asked)
            assert 0 < len(page[field]) <= size
            yield from page[field]
            start = page["next"]

    assert list(pages("users", "users", "after", "")) == sorted(set(SOURCE.ratings.users))
    assert [entry["item"] for entry in pages("items", "items", "after", "")] == model.items()
    assert list(pages("history", "items", "offset", 0, user="1")) == as_json(model.history("1"))


def test_one_call_exports_all_that_is_held_about_a_user(loaded, model):
    events = loaded.get("/v1/export", user="2")["events"]
    assert [event["trustee"] for event in events if event["type"] == "trust"] == ["2"]
    copy = Recommender()
    copy.apply(events)
    assert [past.item for past in copy.history("2")] == [past.item for past in model.history("2")]


def test_many_pairs_are_predicted_in_one_request(loaded, model):
    pairs = {"users": ["1", 2, "nobody"], "items": ["7", "7", 8]}
    answer = loaded.client.post("/v1/predict-many", json=pairs).json()
    assert answer == {"method": model.method, "ratings": model.predict_many(**pairs).tolist()}
    assert loaded.get("/v1/predict-many", **pairs) == answer
    assert loaded.client.post("/v1/predict-many", json=pairs | {"items": [7]}).status_code == 400


def test_filters_work_in_the_url_and_in_the_body(loaded, model):
    best = [entry.item for entry in model.recommend("1", 5)]
    filters = {"user": "1", "candidates": best[:3], "exclude": best[:1]}
    by_url = loaded.get("/v1/recommend", **filters)
    assert [entry["item"] for entry in by_url["items"]] == best[1:3]
    numbers = {"user": 1, "candidates": list(map(int, best[:3])), "exclude": [int(best[0])]}
    assert loaded.client.post("/v1/recommend", json=numbers).json() == by_url
    assert loaded.client.post("/v1/recommend", json={"candidates": []}).json()["items"] == []


def test_inline_ratings_give_a_personal_list_and_store_nothing(loaded, model):
    ratings = {"1": 5, "2": 5, "3": 1}
    answer = loaded.client.post("/v1/recommend", json={"ratings": ratings}).json()
    assert answer["items"] == as_json(model.recommend(None, ratings=ratings))
    assert loaded.get("/v1/recommend", ratings=json.dumps(ratings)) == answer
    assert answer["items"] != loaded.get("/v1/recommend")["items"]
    status = loaded.get("/v1/status")
    assert (status["ratings"], status["users"]) == (3_000, 60)


@pytest.mark.parametrize(
    ("url", "field"),
    [
        ("predict?user=1", "item"),
        ("predict?user=&item=1", "user"),
        (f"predict?item=1&user={'u' * 257}", "user"),
        ("predict?user=1&item=1&method=best", "method"),
        ("predict?user=1&item=1&metod=user-cf", "metod"),
        ("predict?user=1&item=1&at=yesterday", "at"),
        ("predict?user=1&item=1&at=nan", "at"),
        ("predict?user=1&user=2&item=1", None),
        ("predict?user=%ff&item=1", None),
        (f"recommend?n={MAX_RESULTS + 1}", "n"),
        ("recommend?n=-1", "n"),
        ("recommend?n=ten", "n"),
        ("recommend?ratings=50", "ratings"),
        ("trending?window=year", "window"),
    ],
)
def test_a_bad_parameter_is_named(loaded, url, field):
    response = loaded.client.get(f"/v1/{url}")
    assert (response.status_code, response.json()["field"]) == (400, field)


@pytest.mark.parametrize(
    ("body", "field"),
    [
        (b'{"ratings": {"1": 9}}', "rating"),
        (b'{"ratings": {"1": true}}', "ratings"),
        (b'{"exclude": "7"}', "exclude"),
        (b'{"user": "\xff"}', None),
        (b"[" * 10_000, None),
        (b"{", None),
        (b"", None),
    ],
)
def test_a_bad_recommendation_request_is_named(loaded, body, field):
    response = loaded.client.post("/v1/recommend", content=body)
    assert (response.status_code, response.json()["field"]) == (400, field)


@pytest.mark.parametrize("before", [1, 100])
@pytest.mark.parametrize(
    ("bad", "field"),
    [
        (GOOD | {"rating": 6}, "rating"),
        (GOOD | {"rating": True}, "rating"),
        (GOOD | {"user": "u" * 257}, "user"),
        (GOOD | {"timestamp": "2999-01-01"}, "timestamp"),
        ({"user": "a", "rating": 3}, "item"),
        ({"type": "like"}, "type"),
        ({"type": "item", "item": "x", "tags": [1]}, "tags"),
        ({"type": "trust", "user": "a", "trustee": "b", "value": 2}, "value"),
        (7, None),
    ],
)
def test_a_bad_event_is_named_and_none_is_applied(loaded, bad, field, before):
    response = loaded.client.post("/v1/events", json=[*[GOOD] * before, bad, GOOD])
    problem = response.json()
    assert (response.status_code, problem["event"], problem["field"]) == (400, before, field)
    assert loaded.get("/v1/history", user="never")["items"] == []


def test_input_past_a_limit_is_refused(loaded):
    too_long = b" " * (MAX_BODY_BYTES + 1)
    for content, status, words in [
        (too_long, 413, "32 MiB"),
        (iter([too_long]), 413, "32 MiB"),
        (json.dumps([GOOD] * (MAX_BODY_EVENTS + 1)), 413, "100,000 events"),
        (json.dumps([{}] * (MAX_BODY_EVENTS + 1)), 413, "100,000 events"),
        (json.dumps([{"title": "{" * (MAX_BODY_EVENTS + 1)}]), 400, "user is missing"),
        (json.dumps(GOOD)[:-1] + ', "x": ' + "[" * 40 + "]" * 40 + "}", 400, "nested"),
        (json.dumps([GOOD, GOOD | {"ignored": [0] * 2**20}]), 413, "event 1"),
        (b"[" * 1_000_000, 400, "nested"),
        (b"user=a&item=b", 400, "JSON"),
    ]:
        response = loaded.client.post("/v1/events", content=content)
        assert response.status_code == status
        assert words in response.json()["error"]
    assert loaded.get("/v1/status")["events"] == len(EVENTS)


def test_a_query_of_millions_of_values_is_refused_before_it_is_built(loaded):
    body = b'{"where": {"a": [' + b"[]," * 2_000_000 + b"0]}}"
    assert loaded.client.post("/v1/recommend", content=body).status_code == 413


def test_unknown_routes_and_verbs_have_the_same_error_shape(loaded):
    missing, wrong_verb = loaded.client.get("/v2/predict"), loaded.client.put("/v1/predict")
    assert (missing.status_code, wrong_verb.status_code) == (404, 405)
    assert set(missing.json()) == set(wrong_verb.json()) == {"error", "event", "field"}


def test_metrics_agree_with_the_status(loaded):
    loaded.get("/v1/predict", user="1", item="1")
    loaded.client.get("/nothing")
    families = text_string_to_metric_families(loaded.client.get("/metrics").text)
    values = {
        (sample.name.removeprefix("trustream_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }
    status = loaded.get("/v1/status")
    assert values["events_total",] == len(EVENTS)
    assert values["ratings",] == 3_000
    assert values["lag",] == values["rejected_total",] == 0
    assert values["cache_bytes",] == status["cache_bytes"]
    assert values["live_mae",] == status["live_error"]["mae"]
    assert values["request_seconds_count", "/v1/predict"] >= 1
    assert values["request_seconds_sum", "/v1/predict"] > 0
    buckets = [
        values[key] for key in values if {"request_seconds_bucket", "/v1/predict"} < set(key)
    ]
    assert buckets == sorted(buckets)
    assert buckets[-1] == values["request_seconds_count", "/v1/predict"]
    assert values["failed_requests_total", "404"] >= 1


def test_activity_shows_the_events_that_came(loaded):
    until(lambda: any(s["events_per_second"] for s in loaded.get("/v1/activity")["samples"]))


@pytest.mark.parametrize("user", ["a b+c&d=e%20#?/", "é中😀", "null", "007", " x ", "a,b"])
def test_any_text_is_an_id(scratch, user):
    scratch.post({"user": user, "item": "x", "rating": 2})
    answer = scratch.get("/v1/predict", user=user, item="x")
    assert (answer["user"], answer["user_known"]) == (user, True)
    assert scratch.get("/v1/recommend", user=user)["user"] == user


def held_by(served, user):
    return [entry["rating"] for entry in served.get("/v1/history", user=user)["items"]]


def test_a_post_says_how_many_events_were_already_superseded(scratch):
    def rating(item, value, time):
        return {"user": "late", "item": item, "rating": value, "timestamp": time}

    assert scratch.post(rating("x", 5, 2e8)) == accounted(stored=1)
    answer = scratch.post([rating("x", 1, 1e8), rating("y", 2, 1e8)])
    assert answer == accounted(stored=1, superseded=1)
    assert held_by(scratch, "late") == [5, 2]


@pytest.mark.parametrize(
    ("posts", "held"),
    [
        pytest.param([{"rating": 1, "ahead": 200}, {"rating": 5}], [5], id="edit"),
        pytest.param([{"rating": 1, "ahead": 200}, {"type": "delete"}], [], id="delete"),
        pytest.param([{"type": "forget"}, {"rating": 4, "ahead": 0}], [4], id="return"),
        pytest.param(
            [{"rating": 1, "ahead": 2}, {"type": "forget"}, {"rating": 1, "ahead": 2}],
            [],
            id="resent after a forget",
        ),
        pytest.param([{"rating": 5, "ahead": 3}, {"rating": 1, "ahead": 2}], [5], id="older"),
        pytest.param([{"rating": 1}, {"rating": 5, "whole": True}], [5], id="whole seconds"),
        pytest.param(
            [{"rating": 1, "id": "first"}, {"rating": 5}, {"rating": 1, "id": "first"}],
            [5],
            id="resent with an id",
        ),
        pytest.param([{"action": "view", "id": "once"}] * 2, [None], id="one interaction"),
        pytest.param([{"action": "view"}] * 2, [None, None], id="two interactions"),
    ],
)
def test_posts_follow_the_time_rule(scratch, request, posts, held):
    user, start = request.node.name, time.time()
    for fields in posts:
        event = {"user": user, "item": "x"} | fields
        if "ahead" in fields:
            event["timestamp"] = start + fields["ahead"] if fields["ahead"] else time.time()
        elif "whole" in fields:
            event["timestamp"] = int(time.time())
        scratch.post(event)
    assert held_by(scratch, user) == held


def test_a_saved_file_sent_by_plain_curl_is_taken_and_a_number_is_its_text(scratch):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    body = '\ufeff{"user": 77, "item": 8, "rating": 4}'
    assert scratch.client.post("/v1/events", content=body, headers=form).json()["accepted"] == 1
    assert scratch.get("/v1/history", user="77")["items"][0]["item"] == "8"


def test_queries_during_ingest_never_see_half_a_batch(tmp_path):
    done, items = Event(), [f"i{number}" for number in range(30)]

    def write(writer):
        for step in range(40):
            rating = 1 + step % 5
            served.post([{"user": f"u{writer}", "item": item, "rating": rating} for item in items])
            own = served.get("/v1/history", user=f"u{writer}")["items"]
            assert {entry["rating"] for entry in own} == {rating}
            if step % 8 == 7:
                served.post({"type": "forget", "user": f"u{writer}"})

    def read(reader):
        rounds = 0
        while not done.is_set():
            rated = served.get("/v1/history", user=f"u{reader}")["items"]
            assert len(rated) in (0, 30)
            assert len({entry["rating"] for entry in rated}) <= 1
            assert served.get("/v1/status")["ratings"] % 30 == 0
            method = METHODS[rounds % len(METHODS)]
            answer = served.get("/v1/explain", user=f"u{reader}", item="i0", method=method)
            assert 1 <= answer["rating"] <= 5
            served.get("/v1/recommend", user="new")
            rounds += 1
        return rounds

    with Served(tmp_path) as served, ThreadPoolExecutor(6) as pool:
        readers = [pool.submit(read, number) for number in range(3)]
        try:
            list(pool.map(write, range(3)))
        finally:
            done.set()
        assert all(reader.result() for reader in readers)
