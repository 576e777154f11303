"""`verified`, `fingerprint`, `segment` and `revenue`, from every way in to every way out."""

import io
import json
import pickle
import random

import msgspec
import pandas as pd
import polars as pl
import pytest

from trustream import Recommender, read_source
from trustream.methods.durable import DurableRecommender
from trustream.state.hashing import segment_code
from trustream.stream.extras import EXTRAS, MAX_SEGMENTS
from trustream.stream.files.export import write_tables
from trustream.stream.fingerprints import KEY_VARIABLE, published_fingerprint
from trustream.stream.records.body import decode_body
from trustream.stream.records.decode import RecordDecoder, Records
from trustream.stream.records.mapping import RecordMapping
from trustream.stream.table import parse_python_events

START = 1_700_000_000


def sent(count=60, rated=0.3, seed=0):
    rng, events = random.Random(seed), []
    for number in range(count):
        event = {"user": f"u{number % 7}", "item": f"i{number}", "timestamp": START + number}
        extras = {"verified": True, "fingerprint": f"card-{rng.randrange(4)}"}
        if rng.random() < rated:
            event["rating"] = 4
        else:
            event["action"] = "purchase"
            extras |= {"segment": rng.choice(["FR", "NA", "=1+1", "Côte"]), "revenue": number + 0.5}
        events.append(event | {name: it for name, it in extras.items() if rng.random() < 0.6})
    return events


def numbered(found):
    """Each fingerprint becomes the first item that has it, since a state has its own hashes."""
    firsts = {}
    for item, extras in sorted(found.items()):
        if "fingerprint" in extras:
            extras["fingerprint"] = firsts.setdefault(extras["fingerprint"], item)
    return found


def expected(events):
    return numbered(
        {it["item"]: {name: it[name] for name in EXTRAS if name in it} for it in events}
    )


def events_in(model):
    return [*model.current_ratings(), *model.current_interactions()]


def held(model):
    return numbered(
        {
            event.item: {name: it for name in EXTRAS if (it := getattr(event, name, None))}
            for event in events_in(model)
        }
    )


def hashes_in(model):
    return {event.fingerprint for event in events_in(model)} - {None}


def model_of(events, **settings):
    model = Recommender(**settings)
    model.apply(events)
    return model


def one_by_one(model, events):
    for it in events:
        if "rating" in it:
            model.learn_one(it["user"], it["item"], it["rating"], it)
        else:
            model.interact_one(it["user"], it["item"], it["action"], it)


def as_columns(model, events):
    def columns(some, *names):
        return [[it.get(name) for it in some] for name in names]

    rated, done = ([it for it in events if name in it] for name in ("rating", "action"))
    extras = dict(zip(EXTRAS[:2], columns(rated, *EXTRAS[:2]), strict=True))
    model.learn_many(*columns(rated, "user", "item", "rating", "timestamp"), **extras)
    extras = dict(zip(EXTRAS, columns(done, *EXTRAS), strict=True))
    model.interact_many(*columns(done, "user", "item", "action", "timestamp"), **extras)


def as_frame(model, events):
    model.ingest(read_source(pd.DataFrame(events), scale=(1, 5)))


def as_post(model, events):
    model.ingest(model.date(decode_body(json.dumps(events).encode(), model.scale), START).events)


def as_records(model, events, mapping=None):
    values, rows = [json.dumps(it).encode() for it in events], range(len(events))
    records = Records(list(rows), [START * 2000 for _ in rows], [None for _ in rows], values)
    decoded = RecordDecoder(model.scale, mapping).decode(records)
    model.ingest(decoded.events, 0)
    return decoded


@pytest.mark.parametrize("rated", [0, 0.3, 1])
@pytest.mark.parametrize(
    "feed", [Recommender.apply, one_by_one, as_columns, as_frame, as_post, as_records]
)
def test_every_way_in_keeps_them(feed, rated):
    model, events = Recommender(), sent(rated=rated)
    feed(model, events)
    assert held(model) == expected(events)


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet"])
def test_an_export_is_read_back_unchanged(tmp_path, form):
    model, out, again = model_of(sent()), io.BytesIO(), Recommender()
    write_tables([model.current_ratings(), model.current_interactions()], out, form)
    (path := tmp_path / f"events.{form}").write_bytes(out.getvalue())
    again.ingest(read_source(path, scale=(1, 5)))
    assert held(again) == expected(sent())
    assert b"card-" not in out.getvalue()


def test_a_users_export_brings_them_back():
    events = msgspec.to_builtins(model_of(sent()).export_user("u3").events)
    assert held(model_of(events)) == expected(it for it in sent() if it["user"] == "u3")


def test_a_file_may_spell_and_name_them_its_own_way(tmp_path):
    (path := tmp_path / "orders.csv").write_text(
        "user;item;action;date;Verified Purchase;Country;Total\n"
        + "a;x;purchase;2024-01-31;Y;FR;2,5\n" * 2
        + "b;y;view;2024-01-31;N;;\n"
    )
    model = Recommender()
    model.ingest(read_source(path, columns="segment=country,revenue=total"))
    assert held(model) == {"x": {"verified": True, "segment": "FR", "revenue": 5.0}, "y": {}}


def test_a_column_that_only_has_the_name_is_left_alone():
    rows = {"user": ["a"], "item": ["x"], "action": ["view"], "verified": ["pending"]}
    model = Recommender()
    model.interact_many(pl.DataFrame(rows))
    model.ingest(read_source(pl.DataFrame({"item": ["x"], "title": ["X"], "revenue": [9]})))
    assert held(model) == {"x": {}}
    assert model.item_details("x").attributes == {"revenue": 9}


def test_a_topic_maps_them_and_an_orders_total_is_not_each_lines():
    lines = [{"sku": "x", "sum": "2.5"}, {"sku": "y", "sum": 4}]
    order = {"user": "a", "revenue": 6.5, "to": {"land": "FR"}, "verified": "?", "lines": lines}
    fields = {"item": "sku", "segment": "to.land"}
    for more, revenues in ({}, [None, None]), ({"revenue": "sum"}, [2.5, 4]):
        model, mapping = (
            Recommender(),
            RecordMapping(fields | more, {"action": "buy"}, each="lines"),
        )
        assert not as_records(model, [order], mapping).rejected
        found = [(it.segment, it.revenue) for it in model.current_interactions()]
        assert found == [("FR", revenue) for revenue in revenues]


def test_a_lines_revenue_is_the_total_of_its_price_and_quantity(tmp_path):
    lines = [("x", 2.5, 4), ("y", "$3", None), ("z", None, 2), ("x", "2,5", -1)]
    rows = [
        {"user": "a", "item": item, "action": "purchase", "price": price, "quantity": quantity}
        for item, price, quantity in lines
    ]
    mapping = RecordMapping({"count": "quantity", "revenue": "total(price, quantity)"})
    from_topic, from_file = Recommender(), Recommender()
    [reason] = as_records(
        from_topic, [*rows, rows[0] | {"price": "n/a"}], mapping
    ).rejected.values()
    assert "total(price, quantity)" in reason
    pd.DataFrame(rows).to_csv(path := tmp_path / "lines.csv", index=False)
    from_file.ingest(read_source(path, mapping=mapping))
    for model in from_topic, from_file:
        found = {(it.item, it.action): it.revenue for it in model.current_interactions()}
        assert found == {
            ("x", "purchase"): 10,
            ("y", "purchase"): 3,
            ("z", "purchase"): None,
            ("x", "return"): -2.5,
        }


def test_they_survive_commits_rebuilding_and_expiry(tmp_path):
    plain = [
        {"user": "p", "item": f"p{k % 5}", "action": "view", "timestamp": START - 2e5 + k}
        for k in range(5_000)
    ]
    events = sent(1_500)
    with DurableRecommender(tmp_path / "a", keep_days=1) as stored:
        for batch in plain, events[:700], events[700:]:
            stored.model.apply(batch)
            stored.commit()
        stored.model.interact_one("p", "last", "view", {"timestamp": START + 2_000})
        stored.commit()
        assert stored.model.state.data.interactions.log.first_block
    model = Recommender.load(tmp_path / "a", keep_days=99)
    assert held(model) == expected(events) | {"last": {}}
    data = model.state.data
    model.apply(
        [
            *(it | {"timestamp": it["timestamp"] + 2e5} for it in plain),
            {"type": "forget", "user": "p"},
        ]
    )
    assert model.state.data is not data
    assert held(pickle.loads(pickle.dumps(model))) == expected(events)


def test_they_are_erased_with_the_user_and_no_fingerprint_is_stored_as_sent(tmp_path):
    own = {"user": "ann", "item": "x", "action": "view", "fingerprint": "ann-7", "segment": "Ann's"}

    def stored_bytes():
        return b"".join(path.read_bytes() for path in tmp_path.iterdir())

    with DurableRecommender(tmp_path) as stored:
        stored.model.apply([own])
        [hashed] = hashes_in(stored.model)
        traces = int(hashed.removeprefix("hash:"), 16).to_bytes(8, "little"), b"Ann's"
        stored.model.apply(sent())
        stored.commit()
        assert all(trace in stored_bytes() for trace in traces)
        assert b"ann-7" not in stored_bytes()
        stored.model.forget_user("ann")
        stored.commit()
        assert not any(trace in stored_bytes() for trace in traces)
        assert held(stored.model) == expected(sent())


def visit(user, fingerprint="10.0.0.7"):
    return {"user": user, "item": "x", "action": "view", "fingerprint": fingerprint}


def test_by_default_each_state_hashes_under_a_secret_of_its_own(tmp_path):
    one, other = model_of([visit("a")]), model_of([visit("a")])
    assert hashes_in(one).isdisjoint(hashes_in(other))
    one.save(tmp_path)
    for again in Recommender.load(tmp_path), pickle.loads(pickle.dumps(one)):
        again.apply([visit("b"), visit("c", published_fingerprint("10.0.0.7"))])
        assert hashes_in(again) == hashes_in(one)


def test_replicas_with_different_secrets_answer_alike():
    events = [visit(f"v{k}", f"card-{k % 2}") | {"timestamp": START} for k in range(9)] + sent()
    one, other = model_of(events), model_of(events[::-1])
    assert one.suspects() == other.suspects() != []
    assert one.trending("all") == other.trending("all")


def test_an_exported_event_that_is_put_back_still_shares_its_fingerprint():
    model = model_of([visit(user) | {"timestamp": START} for user in "abc"])
    events = msgspec.to_builtins(model.export_user("a").events)
    model.apply([{"type": "delete", "user": "a", "item": "x", "timestamp": START}])
    assert model.item_details("x").withheld_visitors == 1
    model.apply([event | {"timestamp": START + 1} for event in events])
    assert model.item_details("x").withheld_visitors == 2


def test_it_does_so_on_a_replica_too():
    sent = [visit(user) | {"timestamp": START} for user in "ab"]
    model, replica = model_of(sent), model_of(sent)
    [event] = msgspec.to_builtins(model.export_user("a").events)
    posted = parse_python_events(event | {"user": "c"}, model.scale)
    replica.ingest(model.date(posted, START + 1).events)
    assert replica.item_details("x").withheld_visitors == 2


def test_a_given_key_is_used_for_topics_too_and_holds_across_states(monkeypatch):
    unkeyed = published_fingerprint("10.0.0.7")
    monkeypatch.setenv(KEY_VARIABLE, "secret")
    assert published_fingerprint("10.0.0.7") != unkeyed
    keyed = hashes_in(model_of([visit("a")]))
    assert hashes_in(model_of([visit("b", published_fingerprint("10.0.0.7"))])) == keyed
    monkeypatch.setenv(KEY_VARIABLE, "another")
    assert hashes_in(model_of([visit("a")])) != keyed


def test_a_query_sees_which_fields_a_log_has():
    def seen(workspace):
        log = workspace.interactions.log
        return log.has_segment, log.has_revenue, int(log.segment[1]), workspace.segments

    model = model_of({"user": "a", "item": "x", "action": "view"})
    assert model.state.read(seen) == (0, 0, 0, {})
    model.interact_many(["a"], ["y"], segment="FR")
    assert model.state.read(seen) == (1, 0, segment_code("FR"), {segment_code("FR"): "FR"})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("verified", value) for value in ("yes", 2, [True])],
        *[("fingerprint", value) for value in ("x" * 1_001, {}, 0.5)],
        *[("segment", value) for value in ("x" * 65, ["FR"], True)],
        *[("revenue", value) for value in ("9", 1e13, float("inf"), True)],
    ],
)
def test_a_bad_value_is_named_and_changes_nothing(name, value):
    model = Recommender()
    with pytest.raises(ValueError, match=f"event 1: {name}"):
        model.apply([*sent(1), {"user": "a", "item": "x", "action": "view", name: value}])
    with pytest.raises(ValueError, match=f"row 1: {name}"):
        model.interact_many(["a", "b"], ["x", "y"], **{name: [None, value]})
    assert held(model) == {}


def test_segments_are_limited_to_those_in_use():
    model, names = Recommender(), [f"s{k}" for k in range(MAX_SEGMENTS)]
    model.interact_many(names, names, segment=names)
    with pytest.raises(ValueError, match="'FR' is one too many"):
        model.interact_one("a", "x", x={"segment": "FR"})
    model.apply({"type": "delete", "user": "s0", "item": "s0"})
    model.interact_one("a", "x", x={"segment": "FR"})
    assert held(model)["x"] == {"segment": "FR"}
