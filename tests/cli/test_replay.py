"""`replay`, `export` and `watch` on files of ratings and of interactions."""

from pathlib import Path

import pytest

from tests.support.following import following
from tests.support.serving import Served, until
from trustream import Recommender, generate
from trustream.stream.files.export import write_tables

UNDATED = "user,item\n" + "".join(f"a,{item}\n" for item in "xxzywvuts")
ORDERS = """order_id,sku,quantity,date,customer_id
1,tea,2,2024-01-01 10:00,7
1,tea,2,2024-01-01 10:00,7
1,cup,1,2024-01-01 10:00,7
2,tea,-2,2024-01-02 10:00,7
3,pot,1,2024-01-03 10:00,
4,pot,many,2024-01-04 10:00,8
5,pot,1,2024-01-05 10:00,8
"""


def steps(model):
    return "".join(past.item for past in reversed(model.history("a")))


def test_the_summary_says_what_became_of_every_column_and_row(run):
    Path("orders.csv").write_text(ORDERS)
    arguments = ["replay", "orders.csv", "--state", "model", "--action", "purchase", "--skip-bad"]
    result = run(*arguments)
    assert result.err == "skipped: orders.csv, line 7: count must be a number, not 'many'\n"
    first, *rest = result.out.splitlines()
    assert first.startswith("Replayed 4 interactions into model in ")
    assert rest == [
        "They are of 2 users and 3 items.",
        "Columns: user = customer_id, item = sku, count = quantity, timestamp = date.",
        "Not used: order_id.",
        "Actions: purchase 3, return 1.",
        "1 row left out for having no user.",
        "1 row taken as returned for having a negative count.",
        "1 row added to the count of an identical row.",
        "1 bad row skipped.",
        "To learn from orders that have no user, add --columns session=order_id.",
    ]
    summary = run(*arguments, "--json").json()
    assert (summary["distinct_users"], summary["columns"]["item"], summary["skipped"]) == (
        2,
        "sku",
        1,
    )
    history = Recommender.load("model").history("7")
    done = {(past.item, past.action): past.count for past in history}
    assert done == {("tea", "purchase"): 4, ("cup", "purchase"): 1, ("tea", "return"): 2}


def test_an_undated_file_keeps_its_order_and_counts_once_in_a_state(run):
    Path("views.csv").write_text(UNDATED)
    Path("more.csv").write_text("user,item\na,y\na,x\n")
    for name in ("views.csv", "views.csv", "more.csv", "views.csv"):
        assert run("replay", name, "--state", "model").code == 0
    Path("views.csv").write_text(UNDATED + "a,r\n")
    assert run("replay", "views.csv", "--state", "model").code == 0
    assert steps(Recommender.load("model")) == "xxzywvutsyxr"


def test_an_undated_file_keeps_its_order_and_counts_once_in_a_service(run, tmp_path):
    Path("views.csv").write_text(UNDATED)
    with Served(tmp_path / "served") as served:
        for _ in range(2):
            assert run("replay", "views.csv", "--url", served.url).code == 0
    assert steps(Recommender.load(tmp_path / "served")) == "xxzywvuts"


def test_an_undated_file_keeps_its_order_and_counts_once_in_a_topic(run, broker, tmp_path):
    Path("views.csv").write_text(UNDATED)
    Path("last.csv").write_text("user,item\nb,x\n")
    topic = broker.topic(partitions=1)
    for name in ("views.csv", "views.csv", "last.csv"):
        assert run("replay", name, "--kafka", broker.address, "--topic", topic).code == 0
    with following(tmp_path / "followed", broker.address, topic) as follower:
        until(lambda: follower.model.history("b"))
        assert steps(follower.model) == "xxzywvuts"


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_an_export_holds_ratings_and_interactions(run, name):
    Path("views.csv").write_text(UNDATED)
    Path("stars.csv").write_text("user,item,rating\nb,x,9\n")
    for file in ("views.csv", "stars.csv"):
        assert run("replay", file, "--state", "model").code == 0
    assert "1 ratings and 9 interactions" in run("export", name, "--state", "model").out
    run("replay", name, "--state", "copy")
    model, copy = Recommender.load("model"), Recommender.load("copy")
    assert (copy.history("a"), copy.history("b")) == (model.history("a"), model.history("b"))
    assert copy.scale == model.scale == (1, 10)


def test_from_and_until_are_in_the_files_zone(run):
    Path("orders.csv").write_text(ORDERS.replace("many", "1"))
    replay = ["replay", "orders.csv", "--state", "model", "--timezone", "Asia/Tokyo", "--json"]
    summary = run(*replay, "--from", "2024-01-04 10:00", "--until", "2024-01-05 10:00").json()
    assert summary["events"] == 1
    assert [past.timestamp for past in Recommender.load("model").history("8")] == [1704330000]
    assert "nothing in the span" in run(*replay, "--until", "2023-01-01").err
    assert "could be a date or Unix time" in run(*replay, "--from", "2024").err


def test_strengths_and_expiry_are_stored_settings(run):
    Path("orders.csv").write_text(ORDERS.replace("many", "1"))
    run("replay", "orders.csv", "--state", "model", "--actions", "Buy=5, no=-1", "--keep-days", 2)
    model = Recommender.load("model")
    assert (model.actions, model.counts().interactions) == ({"buy": 5, "no": -1}, 2)
    assert (
        "not like purchase=5" in run("replay", "orders.csv", "--state", "x", "--actions", "5").err
    )


@pytest.fixture
def ratings(run):
    table = generate(2_000, seed=1).ratings
    with Path("ratings.csv").open("wb") as out:
        write_tables([table], out, "csv")
    return table


def test_watch_shows_what_a_model_of_the_events_so_far_says(run, ratings):
    first = next(iter(ratings))
    pair = ["--pair", f"{first.user},{first.item}", "--method", "itbcf-cb", "--points", 4]
    seen = run("watch", "ratings.csv", *pair, "--json").json()["observations"]
    assert [point["events"] for point in seen] == [500, 1000, 1500, 2000]
    for point in seen:
        model = Recommender(method="itbcf-cb")
        model.ingest([ratings[: point["events"]]])
        assert (point["correct"], point["total"]) == model.counters(first.user, first.item)
        assert point["trust"] == model.trust(first.user, first.item)
        assert point["prediction"] == pytest.approx(model.predict_one(first.user, first.item))
    later = run("watch", "ratings.csv", *pair, "--from", seen[1]["time"], "--json").json()
    assert later["observations"][0]["time"] > seen[1]["time"]
    assert later["observations"][-1]["trust"] == seen[-1]["trust"] > 0


def test_watch_prints_a_table_and_draws_a_plot(run, ratings):
    result = run("watch", "ratings.csv", "--pair", "1,1", "--pair", '"$a,_b$",1', "--plot", "t.svg")
    assert result.out.split()[:3] == ["user", "item", "events"]
    assert len(result.out.splitlines()) == 2 + 2 * 20
    assert "no rating by user $a,_b$" in result.err
    assert "user $a,_b$, item 1" in Path("t.svg").read_text()
    assert run("watch", "ratings.csv", "--pair", "1").code == 2
