"""State folders: what is stored comes back whole, and what is forgotten does not."""

import json
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings

from tests.oracles.world import World
from tests.support.streams import streams
from trustream import Recommender, StoreError
from trustream.methods.durable import DurableRecommender
from trustream.state.rejects import Reject
from trustream.state.storage.database import Database, backup
from trustream.state.storage.overview import read_overview
from trustream.stream.mirror import RowDelete
from trustream.stream.synthetic.generator import generate

FIXTURE = Path(__file__).parent.parent / "fixtures" / "format-1"


def rate(user, item, rating, timestamp=None):
    return {"user": user, "item": item, "rating": rating, "timestamp": timestamp}


def contents(model):
    ratings = {(row.user, row.item): (row.rating, row.timestamp) for row in model.current_ratings()}
    items = [model.item_details(item) for item in model.items()]
    described = [item for item in items if item.title or item.tags or item.hidden]
    done = sorted(map(msgspec.structs.astuple, model.current_interactions()))
    return ratings, done, described, model.counts().trust_statements


def reject(model, record, offset=0):
    model.keep_reject(Reject("t", 0, offset, "bad", record, 0))


def bytes_in(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


@settings(max_examples=40)
@given(streams(interactions=True))
def test_restarts_change_nothing(tmp_path_factory, stream):
    folder = tmp_path_factory.mktemp("state")
    for batch, (model, _) in zip(stream.batches, stream.checkpoints(), strict=True):
        with DurableRecommender(folder, **stream.settings) as stored:
            for part in (batch[:3], batch[3:]):
                stored.model.apply(part)
                stored.commit()
        loaded = Recommender.load(folder)
        assert contents(loaded) == contents(model)
        pairs = list(zip(*stream.pairs(), strict=True))
        if model.counts().ratings:
            assert loaded.predict_many(*pairs) == pytest.approx(model.predict_many(*pairs))


def test_save_replaces_a_state_and_settings_change_without_replay(tmp_path):
    first, second = Recommender(), Recommender(scale=(0, 10), epsilon=0.5, method="user-cf")
    first.learn_many(*generate(5_000).ratings.columns())
    second.learn_many(list("aabb"), list("xyxy"), [10, 0, 8, 2])
    first.save(tmp_path)
    assert contents(Recommender.load(tmp_path)) == contents(first)
    second.save(tmp_path)
    loaded = Recommender.load(tmp_path)
    assert (loaded.method, loaded.counts().ratings, loaded.counters("a", "x")) == (
        "user-cf",
        4,
        (0, 1),
    )
    assert Recommender.load(tmp_path, epsilon=3).counters("a", "x") == (1, 1)
    with pytest.raises(ValueError, match="has the scale 0 to 10, not 1 to 5"):
        DurableRecommender(tmp_path, scale=(1, 5))


def test_a_forgotten_user_is_in_no_file(tmp_path):
    rng, table = random.Random(0), generate(8_000).ratings
    secrets = [f"secret-person-{number}" for number in range(12)]
    moment = 1_234_567_890.125
    with DurableRecommender(tmp_path) as stored:
        model = stored.model
        for step in range(80):
            user = rng.choice(secrets)
            model.ingest([table[100 * step : 100 * step + 100]])
            model.apply(
                [
                    rate(user, rng.choice(["1", "2", "secret-item"]), 4, moment),
                    {"type": "delete", "user": user, "item": "3", "timestamp": moment},
                    {"type": "trust", "user": "1", "trustee": user, "timestamp": moment},
                ]
            )
            reject(model, f'{{"user":"{user}"'.encode(), step)
            stored.commit()
        reject(model, b"someone else", 80)
        traces = [b"secret-", model.state.data.ratings.log.time[100].tobytes()]
        assert all(trace in bytes_in(tmp_path) for trace in traces)
        for user in secrets:
            model.forget_user(user)
            stored.commit()
        model.apply([rate(secrets[0], "secret-item", 5, moment)])
        stored.commit()
        assert not any(trace in bytes_in(tmp_path) for trace in traces)
    loaded, fresh = Recommender.load(tmp_path), Recommender()
    loaded.apply([rate(secrets[1], "1", 5, moment)])
    fresh.ingest([table])
    assert contents(loaded) == contents(fresh)
    overview = read_overview(tmp_path)
    assert (overview.rejected, [reject.offset for reject in overview.kept_rejects]) == (81, [80])


@pytest.mark.parametrize(
    ("user", "record"),
    [
        ("7", b'{"user": 7, "rating": "x"}'),
        ("a&b/é😀", rb'{"user": "a\u0026b\/\u00e9\ud83d\ude00"'),
        ("0f8fad5b-d9cb", b"\0\0\1H0f8fad5b-d9cb\x06242"),
    ],
)
def test_forgetting_drops_the_users_rejected_records(user, record):
    model, other = Recommender(), b'{"user": 77, "rating": "x"}'
    for kept in (record, other):
        reject(model, kept)
    model.forget_user(user)
    assert [one.record for one in model.rejects.kept] == [other]


@pytest.mark.parametrize("others", [0, 600])
@pytest.mark.parametrize("user", ["7", "0f8fad5b-d9cb"])
def test_a_forget_reaches_the_end_of_a_long_rejected_record(user, others):
    model, padding = Recommender(), b'"sku-77", ' * 50_000
    theirs, another = (b'[%b"%b"' % (padding, name.encode()) for name in (user, "17"))
    reject(model, theirs)
    reject(model, another)
    forgotten = [user, *(f"somebody-{number}" for number in range(others))]
    model.apply([{"type": "forget", "user": name} for name in forgotten])
    reject(model, theirs)
    assert [one.record for one in model.rejects.kept] == [another, b""]


def test_rejects_are_kept_whole_and_the_oldest_give_way_to_the_limit(tmp_path):
    model, records = Recommender(), [bytes([97 + number]) * 1_000_000 for number in range(10)]
    for record in records[:9]:
        reject(model, record)
    model.save(tmp_path)
    model = Recommender.load(tmp_path)
    assert [one.record for one in model.rejects.kept] == records[1:9]
    reject(model, records[9] * 2)
    assert [one.record for one in model.rejects.kept] == [*records[2:9], b"j" * 2**20]
    assert model.rejects.total == 10


def test_half_a_surrogate_pair_in_a_rejected_record_is_kept_like_any_other():
    model, record = Recommender(), rb'{"user": "\ud800"}'
    model.forget_user("gone")
    reject(model, record)
    assert [one.record for one in model.rejects.kept] == [record]


def test_an_id_that_format_1_kept_without_an_event_is_not_stored_again(tmp_path):
    shutil.copy(FIXTURE / "state.db", tmp_path)
    with closing(Database(tmp_path, write=True)) as database:
        header, users = (msgspec.msgpack.decode(*database.read(k)) for k in ("header", "users"))
        header["sizes"]["users"] += 1
        changed = {"header": header, "users": [*users, "only-ever-deleted"]}
        database.write((kind, 0, msgspec.msgpack.encode(it)) for kind, it in changed.items())
    with DurableRecommender(tmp_path) as stored:
        stored.model.forget_user("only-ever-deleted")
        stored.commit()
    assert b"only-ever-deleted" not in bytes_in(tmp_path)


def test_an_erasure_that_a_reader_held_up_is_finished_later(tmp_path):
    with DurableRecommender(tmp_path) as stored:
        stored.model.learn_one("secret", "x", 3)
        stored.commit()
        with closing(Database(tmp_path)) as reader, reader.transaction("read"):
            assert b"secret" in b"".join(reader.read("users"))
            stored.model.forget_user("secret")
            stored.commit()
            assert b"secret" in bytes_in(tmp_path)
        stored.finish_purge()
        assert b"secret" not in bytes_in(tmp_path)


def test_storage_is_bounded_under_re_ratings(tmp_path):
    users, sizes = list(range(3_000)), []
    with DurableRecommender(tmp_path) as stored:
        for step in range(60):
            stored.model.learn_many(users, users, [1 + step % 5] * len(users))
            stored.commit()
            sizes.append(stored.model.state.data.ratings.log.length)
    assert max(sizes) <= 5 * len(users)
    assert len(bytes_in(tmp_path)) < 300 * len(users)
    assert set(Recommender.load(tmp_path).current_ratings().ratings) == {5}


def test_one_writer_at_a_time_but_any_reader(tmp_path):
    folder, copy = tmp_path / "state", tmp_path / "copy"
    with DurableRecommender(folder) as stored:
        stored.model.learn_one("a", "x", 4)
        stored.commit()
        stored.model.learn_one("b", "x", 4)
        for second_writer in (DurableRecommender, Recommender().save):
            with pytest.raises(StoreError, match="in use by another writer"):
                second_writer(folder)
        backup(folder, copy)
        with pytest.raises(StoreError, match="already holds a state"):
            backup(folder, copy)
    assert Recommender.load(copy).counts().ratings == Recommender.load(folder).counts().ratings == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 4", "has format 4, and this trustream reads up to format 3"),
        ("PRAGMA application_id = 7", "not a trustream state"),
        ("UPDATE blocks SET checksum = 1 WHERE kind = 'ratings'", "damaged"),
        ("DELETE FROM blocks WHERE kind = 'ratings'", "damaged"),
        ("DELETE FROM blocks WHERE kind = 'users'", "damaged"),
        ("DELETE FROM blocks WHERE kind = 'header'", "damaged"),
    ],
)
def test_a_foreign_newer_or_damaged_state_is_refused(tmp_path, change, message):
    model = Recommender()
    model.learn_one("a", "x", 3)
    model.save(tmp_path)
    with closing(sqlite3.connect(tmp_path / "state.db", isolation_level=None)) as connection:
        connection.execute(change)
    for open_state in (Recommender.load, DurableRecommender):
        with pytest.raises(StoreError, match=message):
            open_state(tmp_path)


def test_a_cut_off_file_or_a_missing_one_is_refused(tmp_path):
    with pytest.raises(StoreError, match="holds no state"):
        Recommender.load(tmp_path)
    model = Recommender()
    model.learn_many(*generate(3_000).ratings.columns())
    model.save(tmp_path)
    whole = (tmp_path / "state.db").read_bytes()
    for damaged in (whole[: len(whole) // 2], b"not a database" * 100):
        (tmp_path / "state.db").write_bytes(damaged)
        with pytest.raises(StoreError, match="damaged"):
            Recommender.load(tmp_path)


def test_a_state_of_format_1_opens_whole(tmp_path):
    """The fixture is what `events.json` left, with a position and a rejected record. Keep it."""
    shutil.copytree(FIXTURE, tmp_path, dirs_exist_ok=True)
    events = json.loads((FIXTURE / "events.json").read_text(encoding="utf-8"))
    with DurableRecommender(tmp_path) as stored:
        model, fresh = stored.model, Recommender(scale=(0.5, 5), epsilon=1.5, method="itbcf-cb")
        fresh.apply(World.after(events).events())
        model.apply(events)
        assert contents(model) == contents(Recommender.load(tmp_path)) == contents(fresh)
        assert model._get_params() == fresh._get_params()
        assert model.origin["positions"] == {"0": 14}
        assert [reject.record for reject in model.rejects.kept] == [b"{"]


def test_a_state_of_format_2_opens_whole(tmp_path):
    """The fixture is what `events.json` left, with a table's row and a rejected record. Keep it."""
    shutil.copytree(FIXTURE.with_name("format-2"), tmp_path, dirs_exist_ok=True)
    events = json.loads((tmp_path / "events.json").read_text(encoding="utf-8"))
    model, fresh = Recommender.load(tmp_path), Recommender(scale=(0.5, 5))
    fresh.apply(events)
    assert model.ratings_of("cat", ["x"]) == [4]
    model.ingest([RowDelete(7, 1_700_000_040.0)], 1 << 16)
    assert contents(model) == contents(fresh)
    # The markers keep out what was deleted or forgotten, and the ids what is sent again.
    model.apply([*events[:-1], events[-4] | {"timestamp": None}])
    assert contents(model) == contents(fresh)
    assert model.item_details("y").attributes == {
        "price": 4.5,
        "in_stock": True,
        "sizes": ("S", "M"),
    }
    assert model.item_details("w").deleted
    assert (model.epsilon, model.actions, model.keep_days) == (1.5, {"cart": 2}, 30)
    assert (model.origin["note"], model.rejects.kept[0].record) == ("kept", b"{")


def test_a_state_of_format_3_opens_whole(tmp_path):
    """The fixture is what `events.json` left, with a shop's fit and a rejected record. Keep it."""
    shutil.copytree(FIXTURE.with_name("format-3"), tmp_path, dirs_exist_ok=True)
    events = json.loads((tmp_path / "events.json").read_text(encoding="utf-8"))
    model, fresh = Recommender.load(tmp_path), Recommender(scale=(0.5, 5))
    fresh.apply(events)
    assert model.shelves() == fresh.shelves()
    assert [entry.item for entry in model.shelf("home")] == ["y"]
    assert model.experiment("cart") == fresh.experiment("cart")
    assert (model.fit_report().events, model.rejects.kept[0].record) == (20_000, b"{")
    assert model.ranking
    # A late event follows the stored merge, and its fingerprint is hashed as before.
    late = {"user": "cookie-7", "item": "y", "action": "view", "timestamp": 1_700_000_033}
    model.apply([*events, late | {"fingerprint": "card-1"}])
    bought, viewed, _ = model.export_user("cat").events
    assert (bought.segment, bought.revenue) == ("FR", 12.5)
    assert viewed.fingerprint == bought.fingerprint is not None
    assert model.export_user("dan").events[0].verified
    fresh.apply(late)
    assert model.counts() == fresh.counts()
    assert contents(model)[0] == contents(fresh)[0]
