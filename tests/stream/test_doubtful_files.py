"""Ordinary files that could be misread: each is read rightly, or the reader asks."""

import io
import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.stream.test_files import CLEAN, JAN_31, RATINGS, RECORDS, dated, json_lines, parquet
from trustream.stream.events import Delete, Interaction, Item, Rating
from trustream.stream.files import opening
from trustream.stream.files.export import write_tables
from trustream.stream.sources import read_source


def rated(values):
    return "user,item,rating\n" + "".join(f"a,{n},{value}\n" for n, value in enumerate(values))


@pytest.mark.parametrize(
    ("item", "user"),
    [
        ("B00AAAAAA1", "A1EXAMPLEUSER1"),
        ("0001713353", "A1EXAMPLEUSER1"),
        ("9780306406157", "42"),
        ("tt0111161", "ur123"),
        ("SKU-1001", "17"),
        ("17", "user_5"),
        ("17", "ann@example.org"),
        ("Blade Runner", "ann"),
    ],
)
def test_rows_with_the_item_first_get_a_question(read, item, user):
    row = f"{item},{user},5.0,1005177600\n"
    with pytest.raises(ValueError, match=r"no header.*--columns"):
        read(row)
    source = read(row, columns="item,user,rating,timestamp")
    assert list(source.ratings) == [Rating(user, item, 5, 1005177600)]


@pytest.mark.parametrize("user", ["user_5", "u1", "ann@example.org", "7", "ann"])
def test_ids_that_say_what_they_are_need_no_header(read, user):
    assert list(read(f"{user},SKU-1001,5\n").ratings) == [Rating(user, "SKU-1001", 5)]


@pytest.mark.parametrize(
    ("cell", "item"),
    [(r'"\"022\""', '"022"'), (r'"a \"b\" c"', 'a "b" c'), ('"C:\\"', "C:\\"), ('"a""b"', 'a"b')],
)
def test_quotes_may_be_escaped_either_way(read, cell, item):
    good = '"1";"x";"5"\n' * 3
    source = read(f'"User-ID";"ISBN";"Book-Rating"\n{good}"2";{cell};"7"\n{good}')
    assert list(source.ratings.items) == [*"xxx", item, *"xxx"]


@pytest.mark.parametrize("block", [64, 10_000])
def test_skip_bad_keeps_every_good_row_and_lists_the_others(read, monkeypatch, block):
    monkeypatch.setattr(opening, "BLOCK_CHARACTERS", block)
    bad = ["a,x,abc,1", "a,x", ",x,3,1", "a,x,3,soon", "a,x,3,2999-01-01", "a,x,3,1,1", "a,x,55,1"]
    bad += ['a,"x"y,3,1', "1.2E+11,x,3,1", 'a,"x,3,1']
    lines = ["user,item,rating,time"]
    for number, row in enumerate(bad):
        lines += [f"g,{number},{1 + number % 5},31.01.2020", row]
    source = read("\n".join([*lines, "g,last,3,31.01.2020"]), skip_bad=True)
    assert list(source.ratings.items) == [*map(str, range(len(bad))), "last"]
    assert set(source.ratings.timestamps) == {JAN_31}
    places = [cause.split(": ")[0].rpartition("input.csv, ")[2] for cause in source.reading.skipped]
    assert places == [f"line {3 + 2 * number}" for number in range(len(bad))]
    assert source.scale == (1, 5)


def test_skip_bad_covers_json_and_parquet(read):
    broken = ["{oops", "5", '{"user": true, "item": 1, "rating": 1}', '{"type": "forget"}']
    source = read(
        json_lines(RECORDS[:1]) + "\n".join(broken) + "\n" + json_lines(RECORDS[1:]), skip_bad=True
    )
    assert (list(source.ratings), len(source.reading.skipped)) == (RATINGS, 4)
    source = read(parquet(pl.DataFrame([*RECORDS, {"user": "a"}])), skip_bad=True)
    assert (list(source.ratings), len(source.reading.skipped)) == (RATINGS, 1)


def test_skip_bad_answers_no_question_and_hides_no_total_failure(read):
    with pytest.raises(ValueError, match="day or its month first"):
        read(dated("01/02/2020", "02/03/2020", "03/04/2020"), skip_bad=True)
    with pytest.raises(ValueError, match=r"line 2: rating must be .* no other row is good"):
        read(rated(["good", "bad"]), skip_bad=True)


@pytest.mark.parametrize(
    ("marker", "uses", "values", "scale"),
    [
        (0, 620, [1, *[*range(2, 11)] * 42], (1, 10)),
        (0, 60, [1, 2] * 12 + [4, 5] * 450, (1, 5)),
        (-1, 30, [*range(1, 11)] * 90, (1, 10)),
        (99, 400, [-10, -3.5, 2, 10] * 100, (-10, 10)),
        (9, 50, [1, 2, 3, 4, 5] * 100, (1, 5)),
        (-999, 50, [0, 1, 2, 3, 4, 5] * 100, (0, 5)),
        ("", 50, [1, 3, 5], (1, 5)),
        ("?", 50, [1, 3, 5], (1, 5)),
    ],
)
def test_a_marker_for_not_rated_gets_a_question(read, marker, uses, values, scale):
    content = rated([marker] * uses + values)
    with pytest.raises(ValueError, match=r"line 2: .*--unrated"):
        read(content)
    source = read(content, unrated=marker)
    assert (source.ratings.ratings.tolist(), source.scale) == (values, scale)
    assert list(source.interactions) == [Interaction("a", str(n), "view") for n in range(uses)]


def test_zero_is_a_rating_where_it_is_as_common_as_its_neighbour_or_the_scale_says_so(read):
    assert read(rated([0, 1, 2, 3, 4, 5] * 100)).scale == (0, 5)
    assert read(rated([0] * 900 + [1] * 100)).scale == (0, 1)
    assert len(read(rated([0] * 600 + [5, 10] * 100), scale=(0, 10)).ratings) == 800


def test_a_float32_column_that_lost_digits_is_refused(read):
    users = np.array([16777216, 16777217], np.float32)
    with pytest.raises(ValueError, match="row 1: user 16777216 has lost digits"):
        read(parquet(pl.DataFrame({"user": users, "item": 1, "rating": 3})))


@pytest.mark.parametrize(
    "tags",
    [
        '"{drinks,lang:en}"',
        '"{""drinks"",lang:en,NULL}"',
        '"[""drinks"", ""lang:en""]"',
        "\"['drinks', 'lang:en']\"",
    ],
)
@pytest.mark.parametrize("null", ["\\N", "NULL", ""])
def test_a_database_dump(read, tags, null):
    source = read(f"id,title,tags,hidden\n1,{null},{tags},f\n2,Cup,{{}},t\n3,None,{null},{null}\n")
    assert source.items == [
        Item("1", tags=("drinks", "lang:en"), hidden=False),
        Item("2", "Cup", (), hidden=True),
        Item("3", "None"),
    ]


@pytest.mark.parametrize("null", ["\\N", "NULL", "NA", "nan"])
def test_a_null_among_numbers_is_no_user(read, null):
    with pytest.raises(ValueError, match="line 3: user is missing"):
        read(f"user,item,rating\n1,x,3\n{null},x,3\n")


@pytest.mark.parametrize(("above", "below"), [("```csv", "```"), ("~~~", "~~~"), ("", "Thanks!")])
def test_what_surrounds_a_table_is_no_item(read, above, below):
    assert read(f"{above}\nitem,title\nx,Tea\n{below}\n").items == [Item("x", "Tea")]


def test_a_row_of_totals_is_no_item(read):
    assert [item.item for item in read("item,title,price\nx,Tea,4\nTotal,,4\n").items] == ["x"]


def test_a_row_ahead_is_refused_until_its_zone_is_named(read):
    now = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=1)
    local = f"{now.astimezone(ZoneInfo('Asia/Tokyo')):%Y-%m-%d %H:%M:%S}"
    content = f"user,item,rating,time\na,x,3,{local}\n"
    with pytest.raises(ValueError, match=f"line 2: timestamp {local} .*time zone.*--timezone"):
        read(content)
    assert read(content, timezone="Asia/Tokyo").ratings.timestamps[0] == now.timestamp()


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ("2020-01-31 09:00", {}),
        ("31/01/2020 09:00", {}),
        ("2020-01-31T09", {}),
        ("2020-01-31T00:00:00Z", {}),
        ("2020-01-31 01:00:00+01:00", {}),
        ("2020-01-31 00:00:00 UTC", {}),
        (JAN_31, {}),
        (43861.375, {"date_format": "spreadsheet"}),
        ("31/01/20 9h00", {"date_format": "%d/%m/%y %Hh%M"}),
    ],
)
def test_a_time_zone_moves_only_times_that_name_none(read, cell, options):
    record = {"user": "a", "item": "x", "rating": 3, "timestamp": cell}
    frame = pl.DataFrame([record])
    for content in (frame.write_csv(), parquet(frame), json_lines([record]), json.dumps([record])):
        assert read(content, timezone="Asia/Tokyo", **options).ratings.timestamps[0] == JAN_31
    delete = json_lines([record | {"type": "delete"}])
    assert read(delete, timezone="Asia/Tokyo", **options).others == [(0, Delete("a", "x", JAN_31))]


def test_hours_that_the_clocks_skip_or_repeat_are_read(read):
    local = ["2020-03-29 02:30", "2020-10-25 02:30", "2020-07-01 12:00"]
    times = read(dated(*local), timezone="Europe/Paris").ratings.timestamps
    in_utc = [f"{datetime.fromtimestamp(time, UTC):%H:%M}" for time in times]
    assert in_utc == ["01:30", "00:30", "10:00"]


def test_years_are_dates_when_told(read):
    times = read(dated(2019, 2020, 2020), date_format="%Y").ratings.timestamps
    assert times[1] == datetime(2020, 1, 1, tzinfo=UTC).timestamp()


def test_data_frames_are_read_as_files_are(read):
    table = pd.DataFrame(RECORDS).rename(columns={"user": "userId", "rating": "stars"})
    table["note"] = [{"a": 1}, None, 5]
    moments = pd.to_datetime(table["timestamp"], unit="s")
    zoned = moments.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    for frame in (
        table,
        table.assign(timestamp=moments).astype({"item": "category"}),
        table.assign(timestamp=zoned).convert_dtypes(),
        pl.DataFrame(RECORDS),
        pl.LazyFrame(RECORDS),
    ):
        assert list(read_source(frame).ratings) == list(read(CLEAN).ratings)
    visits = read_source(pd.DataFrame({"user": [7, None], "item": [1, "b"]}))
    assert list(visits.interactions) == [Interaction("7", "1", "view")]
    with pytest.raises(ValueError, match="a path or a data frame"):
        read_source([1, 2])


@pytest.mark.parametrize("value", [True, 7.5, [7], {"id": 7}, "", False])
@pytest.mark.parametrize("user", ["a", 7])
def test_a_bad_id_far_into_json_lines_is_refused(read, user, value):
    records = [{"user": user, "item": 1, "rating": 3}] * 150
    with pytest.raises(ValueError, match="line 151: user"):
        read(json_lines([*records, {"user": value, "item": 1, "rating": 3}]))


def test_the_rows_of_a_failed_lookup_do_not_become_one_user(read):
    with pytest.raises(ValueError, match="line 3: user is #N/A, the error of a spreadsheet"):
        read("user,item,rating\n#1,x,3\n#N/A,x,4\n")
    out = io.BytesIO()
    write_tables([read(json_lines([{"user": "#N/A", "item": 1, "rating": 3}])).ratings], out, "csv")
    assert list(read(out.getvalue()).ratings.users) == ["#N/A"]
