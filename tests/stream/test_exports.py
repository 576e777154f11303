"""Exports as shops, trackers and warehouses write them: read rightly, or asked about."""

import json
import shlex
import tarfile
from pathlib import Path

import polars as pl
import pytest
import zstandard

from tests.stream.test_files import CLEAN, HEADER, JAN_31, RATINGS, json_lines, parquet, zipped
from tests.stream.test_shop_files import NOW, table  # noqa: F401
from tests.support.records import events_of
from trustream import Recommender
from trustream.stream.events import Interaction, Item
from trustream.stream.files import frames, opening
from trustream.stream.records.suggestion import Question
from trustream.stream.sources import read_source

# ruff: noqa: F811

ORDERS = """\
Name,Email,Created at,Lineitem quantity,Lineitem name,Lineitem sku,Billing Phone,Id,Tags
#1001,ann@example.org,2020-01-31 01:00:00 +0100,2,Green tea,tea,+44 20 7946 0001,51,vip
#1002,bo@example.org,2020-01-30 19:00:00 -0500,1,Iron pot,pot,02079460002,52,
"""
TRACKS = [
    {"type": "page", "anonymousId": "v", "timestamp": NOW},
    {"type": "track", "event": "Product Viewed", "anonymousId": "v", "timestamp": NOW}
    | {"messageId": "m1", "properties": {"sku": "tea"}},
    {"type": "track", "event": "Order Completed", "anonymousId": "v", "userId": "a"}
    | {"messageId": "m2", "timestamp": NOW + 1}
    | {"properties": {"products": [{"sku": "tea", "quantity": 2}, {"sku": "pot"}]}},
]


def done(source):
    return [(it.user, it.item, it.action, it.count) for it in source.interactions]


def attributes(source):
    return [item.attributes for item in source.items]


def test_orders_are_never_a_catalogue_and_the_question_holds_its_answer(run):
    Path("orders.csv").write_text(ORDERS)
    refused = run("replay", "orders.csv", "--state", "model")
    assert (refused.code, Path("model").exists()) == (1, False)
    answer = shlex.split(refused.err.partition("This may be it:")[2])
    assert run("replay", "orders.csv", "--state", "model", *answer).code == 0
    assert list(Recommender.load("model").current_interactions()) == [
        Interaction("ann@example.org", "tea", "purchase", JAN_31, count=2),
        Interaction("bo@example.org", "pot", "purchase", JAN_31),
    ]


def test_a_persons_details_become_attributes_only_when_asked_for(table):
    header = "sku title contact tel firstName note picture"
    rows = [
        (n, "Tea", f"s{n}@example.org", f"(555) 010-000{n}", "Ann", note, "a@2x.png")
        for n, note in enumerate(["loose", "green", "ask bo@example.org"])
    ]
    with pytest.raises(ValueError, match="'contact', 'tel' would fit a table of orders"):
        table(header, *rows)
    source = table(header, *rows, columns="user=")
    picture = {"picture": "a@2x.png"}
    assert attributes(source) == [{"note": "loose"} | picture, {"note": "green"} | picture, picture]
    assert "'contact', 'tel', 'firstName'" in source.reading.notes[-1]
    asked = table(header, *rows, columns="user=", mapping={"attributes": ["tel"]})
    assert attributes(asked)[0] == {"tel": "(555) 010-0000"}


@pytest.mark.parametrize("name", ["t_dat", "viewed_at", "day", "zeit"])
@pytest.mark.parametrize("times", [("2020-02-01", "2020-01-31"), (JAN_31 + 86_400, JAN_31)])
def test_a_column_of_dates_is_the_time_whatever_its_name(table, name, times):
    source = table(f"{name} customer_id article_id", (times[0], 1, 2), (times[1], 1, 3))
    assert source.interactions.timestamps.tolist() == [JAN_31 + 86_400, JAN_31]


@pytest.mark.parametrize(
    ("header", "cells", "question"),
    [
        ("release_date", ["1995-01-01"], "'release_date' could be the time"),
        ("t_dat", [20200131], "'t_dat' could be the time"),
        ("seen left", ["2020-01-31", "2020-02-01"], "could be in any of 'seen', 'left'"),
    ],
)
def test_dates_that_may_be_of_something_else_get_a_question(table, header, cells, question):
    header, row = f"user item rating {header}", ("a", "x", 3, *cells)
    with pytest.raises(ValueError, match=question):
        table(header, row)
    assert not table(header, row, columns="timestamp=").is_dated


def test_a_date_and_a_clock_time_in_two_columns_are_one_time(table):
    source = table("user item date time", ("a", "x", "2020-01-31", "01:00:00"))
    assert source.interactions.timestamps.tolist() == [JAN_31 + 3_600]


@pytest.mark.parametrize("actions", [("star", "read", "like"), ("view", "Cart", "hover", "buy")])
def test_a_column_of_known_actions_is_the_action_whatever_its_name(table, actions):
    source = table("user item verb colour", *(("a", "x", action, "red") for action in actions))
    assert list(source.interactions.actions) == [action.lower() for action in actions]


def test_a_column_with_one_known_action_gets_a_question(table):
    with pytest.raises(ValueError, match="'kind' could be the action"):
        table("user item kind", ("a", "x", "purchase"), ("a", "x", "quote"))


@pytest.mark.parametrize(
    ("name", "cells"), [("status", ("paid", "Cancelled")), ("is_deleted", (0, 1))]
)
def test_rows_that_were_undone_get_a_question_that_holds_its_answer(table, name, cells):
    header, rows = f"user item {name}", [("a", "x", cells[0]), ("a", "y", cells[1])]
    with pytest.raises(ValueError, match="some rows were undone") as asked:
        table(header, *rows, action="purchase")
    condition = str(asked.value).split('"')[1]
    for skip_if, items in ((condition, "x"), ("", "xy")):
        source = table(header, *rows, action="purchase", mapping={"skip_if": skip_if})
        assert done(source) == [("a", item, "purchase", 1) for item in items]


FIRST_LINES = """\
Name,Email,Status,Created at,Lineitem sku,Cancelled at,Gift
#1,ann,refunded,2020-01-30,tea,2020-01-31,
#1,ann,,2020-01-30,pot,,yes
#1,ann,,2020-01-30,lid,,
#2,ann,paid,2020-01-30,cup,,yes
#2,ann,,2020-01-30,mug,,
#2,ann,,2020-01-30,jug,,no
"""


@pytest.mark.parametrize("rows", [1, 2, 100])
@pytest.mark.parametrize("skip_if", ["Status == 'refunded'", "Status != 'paid'", "Cancelled at"])
def test_what_an_orders_first_line_says_holds_for_all_its_lines(read, monkeypatch, skip_if, rows):
    monkeypatch.setattr(opening, "BLOCK_CHARACTERS", 70 * rows)
    monkeypatch.setattr(frames, "BLOCK_ROWS", rows)
    for content in (FIRST_LINES, parquet(pl.read_csv(FIRST_LINES.encode()))):
        source = read(content, columns="user=Email,rating=", mapping={"skip_if": skip_if})
        assert list(source.interactions.items) == ["cup", "mug", "jug"]
        assert source.reading.rows == {"passed_over": 3}


def test_a_lines_own_cells_are_not_copied_to_the_next(read):
    source = read(FIRST_LINES, columns="user=Email,rating=", mapping={"skip_if": "Gift"})
    assert list(source.interactions.items) == ["tea", "lid", "mug", "jug"]
    content = "order_id,user,sku,returned\n1,a,x,yes\n1,a,y,\n2,b,z,\n"
    assert list(read(content, mapping={"skip_if": "returned"}).interactions.items) == ["y", "z"]
    content = "order_id,user,sku,status\n1,a,x,paid\n1,a,,\n"
    assert list(read(content, mapping={"skip_if": "!sku"}).interactions.items) == ["x"]


def test_an_orders_lines_share_its_user_and_time_but_not_its_revenue(read):
    content = f"order_id,user,date,sku,revenue\n1,a,{NOW},x,9\n1,,,y,\n2,,{NOW},z,5\n"
    assert list(read(content).interactions) == [
        Interaction("a", "x", "purchase", NOW, revenue=9),
        Interaction("a", "y", "purchase", NOW),
    ]


def test_the_summary_marks_actions_that_are_not_known(run):
    Path("a.csv").write_text("user,item,event\na,x,Add To Cart\na,x,hover\na,x,view\n")
    out = run("replay", "a.csv", "--state", "model").out
    assert "add to cart 1 (cart), hover 1 (unknown), view 1." in out
    assert "Unknown actions count as views: 'hover'" in out


PRICES = ["14.00 GBP", "USD 14.00", "14,00 kr", "₹14", "14.00", "14", "Rs. 14", "14,00\u00a0€"]


def test_a_price_is_a_number_however_it_is_written(table):
    source = table("sku price", *enumerate(PRICES))
    assert attributes(source) == [{"price": 14}] * len(PRICES)
    rows = [("x", "Tea", "1.200 €", "2 L", "-$5"), ("y", "Cup", "$1,200.50", "5 kg", "$0.99")]
    assert attributes(table("sku name pris size off", *rows)) == [
        {"pris": 1200, "size": "2 L", "off": -5},
        {"pris": 1200.5, "size": "5 kg", "off": 0.99},
    ]


def test_the_rows_of_an_items_variants_are_one_item(table):
    rows = [("tee", "Tee", "S", 12.5, 3, 1), ("tee", None, "M", 10.0, 2, 1)]
    rows += [("tee", None, "L", 14.0, 0, 0), ("cap", "Cap", "M", 5.0, 0, 0)]
    source = table("Handle Title Size Price Qty available", *rows)
    assert source.items == [
        Item(
            "tee",
            "Tee",
            attributes={"Size": ("S", "M"), "Price": 10, "Qty": 5, "available": 1},
        ),
        Item("cap", "Cap", attributes={"Size": "M", "Price": 5, "Qty": 0, "available": 0}),
    ]
    assert source.reading.rows == {"variants": 2}


@pytest.mark.parametrize(
    ("name", "stocks", "sizes", "price"),
    [
        ("in_stock", (False, True, True), ("M", "L"), 60),
        ("variantInventoryQty", (-1, 0, 4), "L", 70),
        ("stock", (0, 0, 0), ("S", "M", "L"), 9),
        ("out_of_stock", (0, 0, 1), ("S", "M"), 9),
        ("status", ("Sold out", "active", "active"), ("M", "L"), 60),
        ("availability", ("https://schema.org/OutOfStock", "outofstock", "instock"), "L", 70),
        ("status", ("sold out",) * 3, ("S", "M", "L"), 9),
    ],
)
def test_a_variant_that_is_sold_out_gives_way_to_the_others(table, name, stocks, sizes, price):
    rows = zip(["tee"] * 3, ["Tee"] * 3, "SML", (9, 60, 70), stocks, strict=True)
    [item] = table(f"sku title size price {name}", *rows).items
    assert (item.attributes["size"], item.attributes["price"]) == (sizes, price)


@pytest.mark.parametrize(("gone", "there"), [("sold out", "active"), ("sold out", None), (1, 0)])
def test_an_item_is_not_sold_out_while_a_variant_is_on_sale(table, gone, there):
    name = "sold_out" if gone == 1 else "status"
    rows = [("x", "Tee", "S", gone), ("x", "Tee", "M", there)]
    for some in (rows, rows[::-1]):
        assert attributes(table(f"sku title size {name}", *some))[0].get(name) == there


def test_a_later_row_that_only_sells_out_is_an_edit(table):
    source = table("sku title status", ("x", "Tea", "active"), ("x", "Tea", "sold out"))
    assert attributes(source) == [{"status": "sold out"}]


def test_a_later_row_that_only_changes_amounts_is_an_edit(table):
    source = table("sku title price stock", ("x", "Tea", 4, 9), ("x", None, 5, 0))
    assert source.items == [Item("x", "Tea", attributes={"price": 5, "stock": 0})]


@pytest.mark.parametrize("times", [("2020-02-01", "2020-01-31"), (NOW + 1, NOW)])
@pytest.mark.parametrize(
    ("name", "columns"), [("updated_at", None), ("Date", None), ("seen", "timestamp=seen")]
)
def test_an_items_latest_row_holds_wherever_it_stands(table, name, columns, times):
    rows = [("x", "New", 9, times[0]), ("x", "Old", 5, times[1])]
    for some in (rows, rows[::-1]):
        [item] = table(f"sku title price {name}", *some, columns=columns).items
        assert (item.title, item.attributes["price"], item.timestamp) == ("New", 9, None)


@pytest.mark.parametrize(("kept", "price"), [(["price"], 9), (None, 5)])
def test_orders_read_as_items_give_the_same_in_any_order(table, kept, price):
    rows = [("B", "x", "New", 9, "2020-02-01"), ("A", "x", "Old", 5, "2020-01-31")]
    header, options = "order_id sku title price created_at", {"mapping": {"attributes": kept}}
    for some in (rows, rows[::-1]):
        [item] = table(header, *some, columns="user=", **options).items
        assert (item.title, item.attributes["price"]) == ("New", price)


def test_times_in_doubt_leave_an_items_rows_in_order_and_say_so(read):
    content = "sku,title,updated\nx,New,01/02/2020\nx,Old,02/01/2020\n"
    source = read(content)
    assert (source.items[0].title, "--date-format" in source.reading.notes[0]) == ("Old", True)
    assert read(content, date_format="%d/%m/%Y").items[0].title == "New"


def test_an_empty_column_gives_way_to_a_filled_one(table):
    [item] = table("SKU Name Tags Categories", ("x", "Tea", None, "Drinks, Hot")).items
    assert item.tags == ("Drinks", "Hot")


@pytest.mark.parametrize(
    "titles", [['"Odd Bob" Example', '"Up"'], ['"Heroes', "Plain", 'Single 12"'], ["A", '"B']]
)
def test_quotes_in_a_file_of_tabs_that_never_quotes_stand_as_they_are(read, titles):
    for row in ("{0}\t{1}\t1999\n", "{0}\t1999\t{1}\n"):
        header = row.replace("1999", "year").format("id", "title")
        source = read(header + "".join(row.format(*each) for each in enumerate(titles)))
        assert [item.title for item in source.items] == titles


def test_a_file_of_tabs_may_still_quote_a_cell_of_several_lines(read):
    source = read('id\ttitle\n1\t"Tea\n""green"""\n2\tCup\n')
    assert [item.title for item in source.items] == ['Tea\n"green"', "Cup"]


def test_parts_are_one_table_however_they_come(read, tmp_path):
    header, *rows = CLEAN.splitlines(keepends=True)
    parts = dict(zip(("events.csv", "events_2.csv", "events_10.csv"), rows, strict=True))
    parts = {name: header + row for name, row in parts.items()}
    source = read(zipped(**parts, **{"notes.csv": "a,b\n"}))
    assert (list(source.ratings), source.reading.unused) == (RATINGS, ["notes.csv"])
    (months := tmp_path / "months").mkdir()
    for month, text in zip(("2020-01", "2020-02", "2020-03"), parts.values(), strict=True):
        (months / f"{month}.csv.zst").write_bytes(zstandard.compress(text.encode()))
    for given in (months, months / "*.zst", sorted(months.iterdir())):
        assert list(read_source(given).ratings) == RATINGS
    with pytest.raises(ValueError, match=r"events_2\.csv, line 2: rating must be a number"):
        read(zipped(**parts | {"events_2.csv": HEADER + "a,x,bad,1\n"}))
    with pytest.raises(ValueError, match="damaged or cut short"):
        read(zstandard.compress(CLEAN.encode() * 99)[:-4])


def test_a_warehouses_folder_has_the_columns_that_name_its_parts(tmp_path):
    frame = pl.DataFrame({"user": ["a", "b"], "item": "x", "action": ["cart", "view"]})
    for (action,), part in frame.group_by("action"):
        (folder := tmp_path / f"action={action}").mkdir()
        part.drop("action").write_parquet(folder / "part-0.snappy.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert done(read_source(tmp_path)) == [("a", "x", "cart", 1), ("b", "x", "view", 1)]


def test_times_that_have_lost_digits_are_refused(read):
    frame = pl.DataFrame({"user": "a", "item": "x", "time": [float(NOW)]})
    for content in (parquet(frame.cast({"time": pl.Float32})), "user,item,time\na,x,1.7E+12\n"):
        with pytest.raises(ValueError, match=r"lost digits|rounded"):
            read(content)


@pytest.mark.parametrize(
    "fields",
    [
        {"item": "aid"},
        {"item": "events.aid"},
        {"item": "events.aid", "timestamp": "events.ts", "action": "events.type"},
    ],
)
def test_a_session_with_a_list_of_events(read, fields):
    events = [{"aid": 11, "ts": NOW * 1000 + 25, "type": kind} for kind in ("clicks", "orders")]
    content = json_lines([{"session": 0, "events": events}])
    with pytest.raises(ValueError, match="--each events"):
        read(content)
    assert list(read(content, mapping={"each": "events", "fields": fields}).interactions) == [
        Interaction("session:0", "11", action, NOW + 0.025) for action in ("clicks", "orders")
    ]


def test_the_mapping_that_peek_finds_in_a_file_reads_a_topic_alike(run):
    Path("tracks.jsonl").write_text(json_lines(TRACKS))
    options = run("peek", "tracks.jsonl", "--json").json()["options"]
    assert run("replay", "tracks.jsonl", "--state", "model", *options).code == 0
    pairs = {"--field": {}, "--map-action": {}}
    for flag, text in zip(options[::2], options[1::2], strict=True):
        pairs.get(flag, {}).update([text.split("=", 1)] if flag in pairs else [])
    mapping = {"fields": pairs["--field"], "actions": pairs["--map-action"]}
    expected = [
        Interaction("session:v", "tea", "view", NOW),
        Interaction("a", "tea", "purchase", NOW + 1, count=2),
        Interaction("a", "pot", "purchase", NOW + 1),
    ]
    assert list(Recommender.load("model").current_interactions()) == expected
    assert events_of(*TRACKS, each=options[options.index("--each") + 1], **mapping) == expected


@pytest.mark.parametrize("name", ["Product Viewed", "view"])
def test_page_calls_among_tracked_events_get_a_question_that_holds_its_answer(read, name):
    content = json_lines([TRACKS[0], TRACKS[1] | {"event": name}])
    with pytest.raises(Question, match="some events are about no item") as asked:
        read(content)
    assert done(read(content, mapping=asked.value.suggestion)) == [("session:v", "tea", "view", 1)]


def test_a_mapping_works_on_every_format(table):
    mapping = {
        "fields": {"user": "member || guest", "action": "what"},
        "actions": {"B": "purchase", "V": "view"},
        "skip_if": "bot || amount > `100`",
    }
    rows = [("a", None, "007", "B", False, 5), (None, "g", "y", "V", False, 5)]
    rows += [("a", None, "z", "B", True, 5), ("a", None, "z", "B", False, 500)]
    rows += [("a", None, "z", "other", False, 5)]
    source = table("member guest sku what bot amount", *rows, mapping=mapping, columns="rating=")
    assert done(source) == [("a", "007", "purchase", 1), ("g", "y", "view", 1)]
    assert source.reading.rows == {"passed_over": 3}


def test_hours_may_be_a_count(table):
    source = table("user game hours", ("a", "x", 12.5), ("a", "y", 0.1), columns="count=hours")
    assert source.interactions.counts.tolist() == [13, 1]


def test_orders_with_no_customer_can_be_sessions(table):
    header, rows = "InvoiceNo StockCode Quantity CustomerID", [(1, "x", 2, 7), (2, "x", -1, None)]
    assert "--columns session=InvoiceNo" in table(header, *rows).reading.notes[0]
    source = table(header, *rows, columns="session=InvoiceNo", action="purchase")
    assert done(source) == [("7", "x", "purchase", 2), ("session:2", "x", "return", 1)]


def test_orders_give_the_titles_that_are_asked_for_and_no_field_is_ignored(table):
    rows = [("a", "x", "damaged"), ("b", "x", "Tea"), (None, "x", "Tea"), ("a", "y", None)]
    source = table("user sku Description", *rows, columns="title=Description")
    assert (source.items, len(source.interactions)) == ([Item("x", "Tea")], 3)
    with pytest.raises(ValueError, match="interactions has no hidden"):
        table("user sku Description", *rows, columns="hidden=Description")


def test_a_dump_of_changes_is_refused_by_its_formats_name(read):
    change = {"database": "shop", "table": "t", "type": "delete", "data": {"user": 1, "item": 2}}
    with pytest.raises(ValueError, match="Maxwell"):
        read(json.dumps(change))


@pytest.mark.parametrize(
    ("cells", "counts"),
    [
        (["6", "1.200"], [6, 1200]),
        (["6.000", "2.000"], [6, 2]),
        (["\u22122", "(3)", "4-"], [2, 3, 4]),
    ],
)
def test_counts_as_spreadsheets_and_ledgers_write_them(read, cells, counts):
    source = read("user;item;qty\n" + "".join(f"a;x;{cell}\n" for cell in cells))
    assert source.interactions.counts.tolist() == counts
    assert set(source.interactions.actions) == {"return" if len(cells) == 3 else "view"}


@pytest.mark.parametrize("counts", [(2, 3), (2, 2, 4), (1, 1, 1)])
def test_purchases_of_one_moment_all_count_from_a_file_as_through_apply(read, counts):
    events = [
        {"user": "a", "item": "x", "action": "purchase", "timestamp": NOW, "count": count}
        for count in counts
    ]
    from_file, applied = Recommender(), Recommender()
    from_file.ingest(read(pl.DataFrame(events).write_csv()))
    assert sum(one.count for one in from_file.current_interactions()) == sum(counts)
    if len({*counts}) == len(counts):
        applied.apply(events)
        from_file.apply(events)
        assert list(from_file.current_interactions()) == list(applied.current_interactions())


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Buyer", ["ann"]),
        ("first_name", ["Ann"]),
        ("event", ["purchase"]),
        ("qty date", [2, "2020-01-31"]),
    ],
)
def test_a_table_with_any_sign_of_events_is_no_catalogue_unasked(table, header, cells):
    with pytest.raises(ValueError, match="would fit a table of orders"):
        table(f"sku name {header}", ("x", "Tea", *cells))


def test_a_rare_cancelled_row_is_noticed(table):
    rows = [("a", n, "paid" if n < 999 else "cancelled") for n in range(1_000)]
    with pytest.raises(ValueError, match="some rows were undone"):
        table("user item state", *rows)


def test_items_in_json_may_have_their_attributes_in_an_object(read):
    record = {"sku": "x", "name": "Tea", "attributes": {"size": "M"}, "maker": {"name": "Acme"}}
    assert attributes(read(json_lines([record]))) == [{"size": "M"}]


@pytest.mark.parametrize(
    "time",
    [
        *("Mon, 07 Jan 2013 07:35:42 GMT", "07/Jan/2013:07:35:42 +0000", "20130107T073542Z"),
        *("Mon Jan 07 07:35:42 UTC 2013", "07-Jan-13", "2013-01"),
    ],
)
def test_a_column_of_dates_in_an_unknown_pattern_is_not_dropped(read, time):
    with pytest.raises(ValueError, match="'seen' could be the time"):
        read(f'user,item,seen\n1,2,"{time}"\n')


def test_the_question_about_undone_rows_leaves_out_every_such_state(read):
    states = "wc-completed", "wc-cancelled", "Refunded in full", "payment_failed"
    content = "user,item,status\n" + "".join(f"a,{k},{state}\n" for k, state in enumerate(states))
    with pytest.raises(ValueError, match="some rows were undone") as asked:
        read(content)
    condition = shlex.split(str(asked.value).partition("--skip-if")[2])[0]
    assert list(read(content, mapping={"skip_if": condition}).interactions.items) == ["0"]


def test_a_persons_details_are_known_beside_a_note_in_brackets(read):
    content = "sku,title,First Name (Billing),Phone (Billing),Mobile\nt,Tea,Ann,0123,3331234567\n"
    assert read(content, columns="user=").items == [Item("t", "Tea")]


def test_a_price_has_one_type_among_many_remarks(read):
    source = read("sku,title,price\na,A,Free\nb,B,$5 - $9\nc,C,$4\nd,D,$7\n")
    assert [item.attributes for item in source.items] == [None, None, {"price": 4}, {"price": 7}]
    assert "'Free'" in source.reading.notes[0]


def test_a_tar_archive_is_refused_by_that_name(read, tmp_path):
    (tmp_path / "events.csv").write_text("user,item\na,x\n")
    with tarfile.open(tmp_path / "all.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "events.csv", "events.csv")
    with pytest.raises(ValueError, match="tar archive"):
        read_source(tmp_path / "all.tar.gz", skip_bad=True)
