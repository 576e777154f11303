"""Tables of views, purchases and plays."""

import io
import json
from datetime import datetime
from decimal import Decimal

import polars as pl
import pytest

from tests.stream.test_files import json_lines, parquet
from trustream.stream.events import Delete, Interaction, Item, Rating
from trustream.stream.files import opening
from trustream.stream.files.export import write_tables
from trustream.stream.replay import batches, between, each_event
from trustream.stream.sources import read_source

NOW = 1_700_000_000
FORMS = {
    "csv": lambda records: pl.DataFrame(records).write_csv(),
    "parquet": lambda records: parquet(pl.DataFrame(records)),
    "jsonl": json_lines,
    "json": json.dumps,
}


@pytest.fixture(params=FORMS)
def table(read, request):
    """Reads a header and rows, written in each format in turn."""

    def table(header, *rows, **options):
        records = [dict(zip(header.split(), row, strict=True)) for row in rows]
        return read(FORMS[request.param](records), **options)

    return table


def replayed(source, **options):
    return [event for batch in batches(source, **options) for event in each_event(batch)]


@pytest.mark.parametrize("action", ["action", "event_type", "event", "type"])
def test_a_table_with_no_rating_is_interactions(table, action):
    header = f"visitorid itemid {action} quantity timestamp price"
    source = table(header, (1, 5, "View", None, NOW, 2.5), (1, 5, "purchase", 3, NOW + 1, 2.5))
    assert list(source.interactions) == [
        Interaction("1", "5", "view", NOW),
        Interaction("1", "5", "purchase", NOW + 1, count=3),
    ]
    assert (len(source.ratings), source.reading.unused) == (0, ["price"])


def test_a_session_stands_in_for_a_missing_user(table):
    source = table("user session_id item", (7, 1, "x"), (None, 7, "y"), (None, None, "z"))
    assert list(source.interactions.users) == ["7", "session:7"]
    assert source.reading.rows == {"by_session": 1, "without_user": 1}
    assert list(table("session_id item", (7, "x")).interactions.users) == ["session:7"]


@pytest.mark.parametrize("null", ["", "None", "null", "NaN", "\\N"])
def test_rows_with_no_customer_do_not_become_one_customer(read, null):
    source = read(f"customer,sku\nann,x\n{null},y\n{null},z\n")
    assert (list(source.interactions.users), source.reading.rows) == (["ann"], {"without_user": 2})


@pytest.mark.parametrize(
    "grades",
    [
        *[(4, 2), (0.5, 13883.0), ("4/5", "2/5"), ("★★", "★"), (True, False), ("t", "f")],
        *[("Like", "Dislike"), ("up", "down"), ("A+", "F"), ("4", "-")],
    ],
)
def test_an_unknown_column_that_could_be_the_rating_gets_a_question(table, grades):
    rows = [("a", "x", grades[0]), ("b", "x", grades[1])]
    with pytest.raises(ValueError, match=r"'grade' could be the rating.*rating=grade"):
        table("user item grade", *rows)
    for answer in ({"columns": "rating="}, {"action": "view"}):
        source = table("user item grade", *rows, **answer)
        assert (len(source.interactions), source.reading.unused) == (2, ["grade"])


def test_the_answer_may_be_a_rating_or_a_count(table):
    row = ("a", "x", 4)
    assert list(table("user item n", row, columns="rating=n").ratings) == [Rating("a", "x", 4)]
    plays = table("user item n", row, columns="count=n", action="Play").interactions
    assert list(plays) == [Interaction("a", "x", "play", count=4)]


def test_the_value_of_a_purchase_is_not_taken_for_a_rating(table):
    with pytest.raises(ValueError, match="'value' could be the rating"):
        table("user item event value", ("a", "x", "purchase", 4))


def test_a_rating_column_can_be_ruled_out(table):
    source = table("user item rating", ("a", "x", 4), columns="rating=")
    assert list(source.interactions) == [Interaction("a", "x", "view")]


def test_identical_rows_add_up_and_a_cancellation_is_a_return(table):
    rows = [("a", "x", 2, NOW), ("a", "y", 1, NOW), ("a", "x", 2, NOW), ("a", "x", -2, NOW + 1)]
    source = table("user item qty time", *rows)
    done = [(event.item, event.action, event.count) for event in source.interactions]
    assert done == [("y", "view", 1), ("x", "view", 4), ("x", "return", 2)]
    assert source.reading.rows == {"cancelled": 1, "repeated": 1}


def test_the_id_of_an_order_is_not_an_event_id(read):
    content = "id,user,item\n1,a,x\n1,a,y\n"
    assert read(content).interactions.ids is None
    assert list(read(content, columns="id=id").interactions.ids) == ["1", "1"]


def test_json_mixes_ratings_interactions_and_deletes_in_order(read):
    events = [
        {"user": "a", "item": "x", "action": "cart", "timestamp": NOW, "id": "e1"},
        {"user": "a", "item": "x", "rating": 4, "timestamp": NOW},
        {"type": "delete", "user": "a", "item": "x", "timestamp": NOW},
        {"type": "interaction", "user": "a", "item": "y", "timestamp": NOW, "id": 2, "count": 2},
    ]
    assert replayed(read(json_lines(events))) == [
        Rating("a", "x", 4, NOW),
        Interaction("a", "x", "cart", NOW, "e1"),
        Delete("a", "x", NOW),
        Interaction("a", "y", "view", NOW, "2", 2),
    ]


def test_an_interaction_far_into_a_file_of_ratings_is_found(read):
    records = [{"user": "a", "item": n, "rating": 3} for n in range(150)]
    source = read(json_lines([*records, {"user": "a", "item": "x", "action": "cart"}]))
    assert list(source.interactions) == [Interaction("a", "x", "cart")]


def test_a_mixed_table_may_have_whole_blocks_of_ratings(read, monkeypatch):
    monkeypatch.setattr(opening, "BLOCK_CHARACTERS", 60)
    rows = "a,x,3,review,1,5\n" * 9 + "a,x,,view,2,5\n"
    source = read("user,item,rating,action,count,time\n" + rows * 2)
    assert len(source.ratings) == 18
    assert list(source.interactions) == [Interaction("a", "x", "view", 5, count=4)]


def test_undated_rows_keep_their_ids_as_their_file_grows(read):
    content = "user,item\na,x\na,x\na,y\n"
    first, grown, other = (
        replayed(read(text), size=2) for text in (content, content + "b,x", "user,item\nb,x\na,x")
    )
    assert first == grown[:3]
    assert len({event.id for event in grown + other}) == 6
    dated = replayed(read(content), undated_from=NOW)
    assert NOW == dated[0].timestamp < dated[1].timestamp < dated[2].timestamp


def test_undated_rows_among_dated_ones_keep_their_order(read):
    events = replayed(read(f"user,item,time\na,1,\na,2,\na,3,{NOW}\na,4,\na,4,\na,5,{NOW + 1}\n"))
    assert [event.item for event in events] == list("123445")
    assert len({event.timestamp for event in events}) == 6


def test_lines_of_items(read):
    source = read("7 1 2 1\n\n8\n9\t3,4\n", columns="user,items")
    pairs = [event.user + event.item for event in source.interactions]
    assert pairs == ["71", "72", "71", "93", "94"]
    sessions = read("1 2\n3\n", "day.txt", columns="items").interactions
    assert list(sessions.users) == ["day.txt:1", "day.txt:1", "day.txt:2"]


def test_a_folder_holds_interactions_and_their_items(tmp_path):
    (tmp_path / "events.csv").write_text("user,item\na,x\n")
    (tmp_path / "products.csv").write_text("sku,name\nx,Tea\n")
    source = read_source(tmp_path)
    assert (len(source.interactions), source.items) == (1, [Item("x", "Tea")])


def test_spans_that_meet_hold_each_event_once(read):
    records = [{"type": "item", "item": "x", "title": "Tea"}]
    for step in range(12):
        kind = [{"rating": 3}, {"action": "cart"}, {"type": "delete"}][step % 3]
        records.append({"user": "a", "item": "x", "timestamp": NOW + step * 5 % 12 // 2, **kind})
    source = read(json_lines(records))
    early, late = (replayed(between(source, *span)) for span in ((None, NOW + 3), (NOW + 3, None)))
    assert sorted(map(repr, early + late[1:])) == sorted(map(repr, replayed(source)))
    assert late[1:] == replayed(source)[len(early) :]
    assert (late[0].title, late[1].timestamp) == ("Tea", NOW + 3)
    with pytest.raises(ValueError, match="no timestamps"):
        between(read("user,item\na,x\n"), NOW, None)


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("rating", ["", "NULL,x,0,,,5\n"])
def test_an_export_of_interactions_reads_back(read, form, rating):
    rows = "'None,x,,=cart,2,4.000001\n7,'NULL,,delete,1,6\n" + rating.replace("NULL", "'NULL")
    source, out = read("user,item,rating,action,count,timestamp\n" + rows), io.BytesIO()
    write_tables([source.ratings, source.interactions], out, form)
    again = read(out.getvalue())
    assert (list(again.ratings), len(again.ratings)) == (list(source.ratings), bool(rating))
    assert list(again.interactions) == [
        Interaction("None", "x", "=cart", 4.000001, count=2),
        Interaction("7", "NULL", "delete", 6),
    ]


def test_online_retail(data):
    columns = "user=CustomerID,item=StockCode,timestamp=InvoiceDate"
    source = read_source(data / "online-retail", columns=columns, action="purchase")
    rows = source.reading.rows
    # Counted by pandas: the rows with no customer, and of the others those with a negative count.
    assert (rows["without_user"], rows["cancelled"]) == (135_080, 8_905)
    assert len(source) + rows["without_user"] + rows["repeated"] == 541_909
    assert "session=InvoiceNo" in source.reading.notes[0]


@pytest.mark.parametrize(
    ("name", "columns", "rows"),
    [("lastfm-plays", "count=weight", 92_834), ("amazon-beauty", "user,items", 198_502)],
)
def test_public_interactions_load_once_their_question_is_answered(data, name, columns, rows):
    with pytest.raises(ValueError, match=f"--columns.*{columns}"):
        read_source(data / name)
    assert len(read_source(data / name, columns=columns).interactions) == rows


def test_further_columns_of_items_are_attributes(table):
    rows = [("x", "Tea", 4.5, True, "Acme", "2024-01-31"), ("y", None, 12.0, False, None, None)]
    assert table("sku name price in_stock type added", *rows).items[0].attributes == {
        "price": 4.5,
        "in_stock": True,
        "type": "Acme",
        "added": "2024-01-31",
    }


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["t", "f", "\\N"], [True, False, None]),
        (["Yes", "NO", ""], [True, False, None]),
        (["4.50", "$1,200.25", "n/a"], [4.5, 1200.25, None]),
        (["4,50 €", "1.200,25", "3"], [4.5, 1200.25, 3]),
        (["1,200", "15"], ["1,200", "15"]),
        (["1", "2", "3", "on request"], [1, 2, 3, None]),
        (["38", "40", "42", "M"], ["38", "40", "42", "M"]),
        (["2E10", "3E5"], ["2E10", "3E5"]),
        (["00123", "456"], ["00123", "456"]),
        (["EU", "NA"], ["EU", "NA"]),
        (["{red,blue}", "{}"], [("red", "blue"), ()]),
        (["31.01.2024"], ["2024-01-31"]),
        (["31.01.2024 09:30"], ["2024-01-31T09:30:00+00:00"]),
        (["01/02/2024"], ["01/02/2024"]),
    ],
)
def test_an_attribute_has_the_type_that_its_column_shows(read, cells, values):
    source = read("item;title;extra\n" + "".join(f"{n};T;{cell}\n" for n, cell in enumerate(cells)))
    assert [(item.attributes or {}).get("extra") for item in source.items] == values


def test_a_table_may_delete_items(table):
    source = table("sku name deleted", ("x", "Tea", True), ("y", "Cup", False))
    assert [(item.title, item.deleted) for item in source.items] == [(None, True), ("Cup", False)]


def test_a_table_of_prices_alone_describes_items(read):
    assert read("sku,price\nx,3\n").items == [Item("x", attributes={"price": 3})]
    assert read("sku,size\nx,M\n", columns="user=").items == [Item("x", attributes={"size": "M"})]


def test_interactions_are_paced_by_their_times(read):
    source = read("user,item,time\n" + "".join(f"a,x,{NOW + gap}\n" for gap in (30, 0, 10)))
    waits = []
    due = batches(source, speed=10, clock=lambda: sum(waits), sleep=waits.append)
    assert [sum(waits) for _ in due] == [0, 1, 3]


@pytest.mark.parametrize("cells", ["4,5;1.200;1,250", "4.5;1,200;1.250"])
def test_a_column_that_could_have_either_decimal_mark_has_that_of_the_others(read, cells):
    [item] = read(f"sku;price;stock;weight\nx;{cells}\n").items
    assert item.attributes == {"price": 4.5, "stock": 1200, "weight": 1.25}


@pytest.mark.parametrize("artist", ["artist", "artist_id"])
@pytest.mark.parametrize("key", ["id", "song_id"])
def test_a_songs_artist_is_an_attribute(table, key, artist):
    [song] = table(f"{key} title {artist}", ("s1", "Tea", "Ann")).items
    assert (song.item, song.attributes) == ("s1", {artist: "Ann"})


def test_items_may_have_a_mean_rating_or_a_seller(read, tmp_path):
    content, tea = "asin,title,rating\nx,Tea,4.5\n", Item("x", "Tea", attributes={"rating": 4.5})
    with pytest.raises(ValueError, match="--columns user= if they describe items"):
        read(content)
    assert read(content, columns="user=").items == [tea]
    (shop := tmp_path / "shop").mkdir()
    (shop / "events.csv").write_text("user,item\na,x\n")
    (shop / "products.csv").write_text(content)
    assert read_source(shop).items == [tea]
    (shop / "products.csv").write_text("sku,username\nx,ann\n")
    assert read_source(shop).items == [Item("x", attributes={"username": "ann"})]


def test_files_that_were_joined_may_repeat_their_header(read):
    assert list(read("user,item\na,x\n" * 2).interactions.users) == ["a", "a"]
    assert read("item,title\nx,Tea\n" * 2).items == [Item("x", "Tea")]
    assert len(read("user,item,rating\na,x,3\n" * 2).ratings) == 2


def test_an_empty_user_is_no_user(table):
    source = table("user session item", ("a", "s", "x"), ("", "s", "y"), ("", "", "z"))
    assert list(source.interactions.users) == ["a", "session:s"]


@pytest.mark.parametrize("block", [100, 10**6])
def test_a_key_counts_wherever_it_first_appears(read, monkeypatch, block):
    monkeypatch.setattr(opening, "BLOCK_CHARACTERS", block)
    visits = [{"userId": "a", "sku": n} for n in range(150)]
    dated = read(json_lines([*visits, visits[0] | {"date": NOW}]))
    assert dated.interactions.timestamps[-1] == NOW
    with pytest.raises(ValueError, match="'grade' could be the rating"):
        read(json_lines([*visits, visits[0] | {"grade": 1}]))


def test_a_resent_rating_in_a_file_does_not_undo_an_edit(read):
    first = {"user": "a", "item": "x", "rating": 1, "id": "e1"}
    source = read(json_lines([first, {"user": "a", "item": "x", "rating": 5}, first]))
    assert (source.ratings.ratings.tolist(), source.reading.rows) == ([1, 5], {"resent": 1})


def test_the_types_of_a_warehouses_parquet(read):
    frame = pl.DataFrame({"sku": [Decimal(7)], "price": [4.1], "added": [datetime(2024, 1, 31, 9)]})
    [item] = read(parquet(frame.cast({"price": pl.Float32})), timezone="Asia/Tokyo").items
    assert (item.item, item.attributes["price"]) == ("7", 4.1)
    assert item.attributes["added"] == "2024-01-31T09:00:00+09:00"


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("release_date", ["45322", "10959", "NA"], ["2024-01-31", "1930-01-01", None]),
        ("createdAt", ["45322.5"], ["2024-01-31T12:00:00+00:00"]),
        ("Added", ["45322"], ["2024-01-31"]),
        ("release_date", ["1995", "2024"], [1995, 2024]),
        ("release_date", ["19753"], [19753]),
        ("sales_to_date", ["45322"], [45322]),
        ("price", ["45322"], [45322]),
    ],
)
def test_a_spreadsheets_day_number_is_a_date_where_the_name_says_so(read, name, cells, values):
    rows = "".join(f"{item},Tea,{cell}\n" for item, cell in enumerate(cells))
    source = read(f"sku,title,{name}\n{rows}")
    assert [(item.attributes or {}).get(name) for item in source.items] == values
