"""Files as people have them give the same events, or an error that names the place and cause."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trustream.stream.events import Delete, Forget, Item, Rating, Trust
from trustream.stream.files import frames, opening
from trustream.stream.files.export import write_tables
from trustream.stream.sources import read_source
from trustream.stream.table import RatingTable
from trustream.stream.values import Scale

JAN_31, FEB_1, MAR_2 = (
    datetime(2020, month, day, tzinfo=UTC).timestamp() for month, day in ((1, 31), (2, 1), (3, 2))
)
RATINGS = [Rating("007", "x", 3.5, JAN_31), Rating("7", "x", 1, FEB_1), Rating("7", "é", 5, MAR_2)]
HEADER = "user,item,rating,timestamp\n"
ROWS = "007,x,3.5,1580428800\n7,x,1,1580515200\n7,é,5,1583107200\n"
CLEAN = HEADER + ROWS
RECORDS = [
    {"user": r.user, "item": r.item, "rating": r.rating, "timestamp": r.timestamp} for r in RATINGS
]


def dated(*dates):
    return HEADER + '007,x,3.5,"{}"\n7,x,1,"{}"\n7,é,5,"{}"\n'.format(*dates)


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def parquet(frame):
    content = io.BytesIO()
    frame.write_parquet(content)
    return content.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


FORMS = {
    "commas": CLEAN,
    "no header": ROWS,
    "tabs": ROWS.replace(",", "\t"),
    "double colons": ROWS.replace(",", "::"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": ROWS.replace(",", " "),
    "aligned spaces": "  " + CLEAN.replace(",", "   ").replace("\n", " \n "),
    "header as a comment": "# " + CLEAN.replace(",", " "),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "the same with no header": ROWS.replace(",", ";").replace(".", ","),
    "quoted decimal comma": CLEAN.replace("3.5", '"3,5"'),
    "space after commas": CLEAN.replace(",", ", ").replace("x,", '"x",'),
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "usual names": "UserID,Movie Id,Stars (1-5),rated_at\n" + ROWS,
    "other order and extra columns": (
        "Time,note,RATING,item,user name,user_id\n"
        '1580428800,"long,\nand ""quoted""",3.5,x,Bo,007\n'
        '1580515200,12" disc,1,x,Al,7\n1583107200,,5,é,Al,7\n'
    ),
    **{
        f"time named {name}": f"user,item,rating,{name}\n{ROWS}"
        for name in ("timestamp_ms", "updated_at", "Rated on", "when")
    },
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,,\n"),
    "separator at the end": CLEAN.replace("\n", ",\n"),
    "title": "User item rating export\nExported,2020-03-03\n\n" + CLEAN,
    "title and no header": "Our ratings\n" + ROWS,
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "milliseconds": CLEAN.replace("00\n", "00000\n"),
    "ISO dates": dated("2020-01-31", "2020-02-01 00:00:00", "2020-03-02T01:00:00+01:00"),
    "rarer ISO dates": dated("2020-W05-5", "2020-02-01T00:00", "1583107200"),
    "day first": dated("31/01/2020", "01/02/2020", "02/03/2020 00:00"),
    "month first": dated("1/31/2020", "2/1/2020", "3/2/2020 12:00:00 AM"),
    "other dates": dated("31.01.2020", "1 Feb 2020", "2020/03/02"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(**{"export/mine.csv": CLEAN, "__MACOSX/._mine.csv": "junk"}),
    "JSON Lines": json_lines(RECORDS),
    "JSON Lines with gaps": "\ufeff" + json_lines(RECORDS).replace("\n", "\r\n\r\n"),
    "JSON Lines with other names": json_lines(
        {"reviewerID": r.user, "asin": r.item, "overall": r.rating, "unixReviewTime": r.timestamp}
        for r in RATINGS
    ),
    "case 31, typed names": "user_id:token,item_id:token,rating:float,timestamp:float\n" + ROWS,
    "case 31, an unknown name for items": "user,Wine,rating,time\n" + ROWS,
    "case 31, an unknown name for users": "taster_id,item,rating,time,review_id,note\n" + ROWS,
    "case 33, microseconds": CLEAN.replace("00\n", "00000000\n"),
    "nanoseconds": CLEAN.replace("00\n", "00000000000\n"),
    "case 34, JSON under one key": json.dumps({"page": 1, "reviews": RECORDS}, indent=2),
    "the same on one line": json.dumps({"reviews": RECORDS}),
    "indented JSON objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "Markdown fences": f"```csv\n{CLEAN}```\n",
    "psql": "user|item|rating|time\n----+----+----\n" + ROWS.replace(",", "|") + "(3 rows)\n",
    "PostgreSQL's times": dated("2020-01-31 00:00:00+00", "2020-02-01 09:00:00+09", "2020-03-02"),
    "JSON array": json.dumps(RECORDS, indent=2),
    "Parquet": parquet(pl.DataFrame(RECORDS)),
    "typed Parquet": parquet(
        pl.DataFrame(RECORDS).with_columns(
            pl.from_epoch("timestamp")
            .dt.replace_time_zone("UTC")
            .dt.convert_time_zone("Asia/Tokyo"),
            pl.col("user").cast(pl.Categorical),
            pl.col("rating").cast(pl.Decimal(3, 1)),
        )
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_ratings(read, form):
    source = read(FORMS[form])
    assert list(source.ratings) == RATINGS
    assert source.scale == (0.5, 5)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("a,b,c,d\n" + ROWS, {"columns": "user,item,rating,timestamp"}),
        ("who,item,rating,when\n" + ROWS, {"columns": "user=Who, timestamp=when"}),
        (ROWS.replace(",", ",9,"), {"columns": "user,-,item,genre,rating,,date"}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        (dated("31/01/20", "01/02/20", "02/03/20"), {"date_format": "%d/%m/%y"}),
        (dated(20200131, 20200201, 20200302), {"date_format": "%Y%m%d"}),
        (dated(43861, 43862, 43892), {"date_format": "spreadsheet"}),
    ],
)
def test_options_settle_what_a_file_leaves_open(read, content, options):
    assert list(read(content, **options).ratings) == RATINGS


@pytest.mark.parametrize("header", ["", HEADER])
@pytest.mark.parametrize("separator", ["\t", "::", ",", ";", " "])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("7,y,abc,1583107200", "rating must be a number, not 'abc'"),
        ("7,y,NaN,1583107200", "rating is missing"),
        ("7,y,55,1583107200", "rating 55 stands apart from the others"),
        ("7,y", "rating is missing"),
        ("oops", "item is missing"),
        ("7,y,3,5,1583107200", "there are more than 4 columns"),
        ("7,y,3,soon", "timestamp must be Unix time or ISO 8601, not 'soon'"),
        ("7,y,3,2999-01-01", "timestamp .* minutes ahead.*time zone"),
        ('7,"y,3,1583107200', "a quote is not closed"),
        ("1.23457E+11,y,3,1583107200", "user .* was rounded by a spreadsheet"),
        ("7" * 300 + ",y,3,1583107200", "user is longer than 256 characters"),
    ],
)
def test_a_broken_row_names_its_file_line_and_cause(read, header, separator, row, cause):
    if separator == "\t" and "quote" in cause:
        row = '7,"y,3'  # In a whole row of tabs, a quote stands as it is.
    content = f"{header}{ROWS}\n{row}\n{ROWS}".replace(",", separator)
    with pytest.raises(ValueError, match=rf"input\.csv, line {6 if header else 5}: {cause}"):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("1,1,1,1,5,2000-07-12\n", {}, "6 columns could be anything.*--columns"),
        ("1,1,17,5\n2,1,17,4\n", {}, "4 columns could be anything"),
        ("1,4,242\n2,3,302\n", {}, "3 columns could be anything"),
        ("0,1,2,3\n" + ROWS, {}, "line 1: .* looks like a header"),
        ("user,1,2\nann,5,3\nbob,2,1\n", {}, "line 1: .* looks like a header"),
        ("Full Name, Film Title, Rating\nAnn Lee, The Thing, 5\n", {}, "'Full Name', 'Film Title'"),
        ("type,user,item,rating\nrating,a,x,3\nDelete,a,x,3\n", {}, "line 3: .* no removals"),
        ("item,title,hidden\nx,X,maybe\n", {}, "line 2: hidden must be"),
        ("who,what,grade\na,x,3\n", {}, "among the columns 'who', 'what', 'grade'.*--columns"),
        ("user,item,score,stars\na,x,3,4\n", {}, "'score', 'stars'.*--columns rating=score"),
        (ROWS, {"columns": "user,item,rating"}, "lists 3 columns, but there are 4"),
        (ROWS, {"columns": "a,b,c,d"}, "must include user and item"),
        (CLEAN, {"columns": "user=nobody"}, "cannot find the user"),
        (dated("01/02/2020", "02/03/2020", "03/04/2020"), {}, "line 2.*--date-format '%d/%m/%Y'"),
        (dated("31/01/2020", "30/01/2020", "01/31/2020"), {}, "line 4: timestamp"),
        (dated("31/01/20", "01/02/20", "02/03/20"), {}, "line 2.*--date-format"),
        (dated(20200131, 20200201, 20200302), {}, "line 2.*--date-format %Y%m%d"),
        (dated(2019, 2020, 2020), {}, "line 2.*--date-format %Y if so"),
        (dated(202001, 202002, 202003), {}, "line 2.*--date-format %Y%m if so"),
        (dated(202001310000, 202002010000, 202003020000), {}, "--date-format %Y%m%d%H%M if"),
        ("1:\n101,3,2005-09-06\n102,4,2005-09-07\n", {}, "3 columns could be anything"),
        ("user,Alien,Up,Heat\nann,5,,3\nbob,2,1,\n", {}, "matrix"),
        (",101,102\n1,5,3\n2,4,4\n", {}, "matrix"),
        ("5,0,3,4,1\n0,0,1,2,5\n", {}, "matrix"),
        ("movie_id,title,rating,votes\n1,Up,4.2,310\n", {}, "cannot find the user"),
        ("review_id,user,rating\n1,a,4\n", {}, "cannot find the user"),
        ("buyer,item,title\n" + "a,x,X\nb,x,X\n" * 3, {}, "known as the user.*user=NAME"),
        ("1 5 6\n2 5 7 8 9\n3 1 2 3 4 5\n4 1 2 3 4 5 6\n5 1\n", {}, "--columns user,items"),
        (dated(43861, 43862, 43892), {}, "line 2.*--date-format spreadsheet"),
        (CLEAN, {"date_format": "%d/%m/%Y"}, "line 2: timestamp '1580428800' is not %d/%m/%Y"),
        (CLEAN, {"scale": (1, 4)}, "line 4: rating 5 is outside the scale 1 to 4"),
        ("user;item;rating\na;x;1,234\n", {}, "line 2.*decimals or thousands"),
        ("oops 1\n" + ROWS.replace(",", " "), {}, "line 1: rating is missing"),
        (CLEAN.encode("cp1252"), {}, "line 4: this is not UTF-8 text.*--encoding"),
        (CLEAN.encode("utf-16"), {}, "line 1: this is not UTF-8 text.*--encoding"),
        (CLEAN, {"encoding": "klingon"}, "no encoding 'klingon'"),
        ("", {}, "no ratings"),
        (HEADER, {}, "no ratings"),
        ("just words\nand more", {}, "cannot find the user"),
        (FORMS["gzip"][:-12], {}, "damaged or cut short"),
        (FORMS["gzip"][:-8] + bytes(8), {}, "damaged or cut short"),
        (FORMS["bzip2"][:20] + bytes(60), {}, "damaged or cut short"),
        (FORMS["zip"][:-30], {}, "damaged or cut short"),
        (FORMS["Parquet"][:-30], {}, "damaged or cut short"),
        (zipped(**{"[Content_Types].xml": "", "xl/a": ""}), {}, "spreadsheet; save it as CSV"),
        (zipped(**{"a.csv": CLEAN, "b.csv": "user,item\na,x"}), {}, "not one table"),
        (json_lines(RECORDS) + '{"user": "a", "item"\n', {}, "line 4: expected one JSON object"),
        (json_lines([*RECORDS, {**RECORDS[0], "user": True}]), {}, "line 4: user must be text"),
        (json.dumps([*RECORDS, {"user": "a", "item": "x"}]), {}, "event 4: rating is missing"),
        (parquet(pl.DataFrame([*RECORDS, {"user": "a"}])), {}, "row 4: item is missing"),
        (parquet(pl.DataFrame({"user": [[1]], "item": 1, "rating": 1})), {}, "user column holds"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_what_is_ambiguous_or_broken_is_refused_with_its_cause(read, content, options, message):
    with pytest.raises(ValueError, match=rf"input\.csv.*{message}"):
        read(content, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"columns": "person=user"}, "FIELD=NAME"), ({"timezone": "Mars/Olympus"}, "no time zone")],
)
def test_a_bad_option_is_named(read, options, message):
    with pytest.raises(ValueError, match=message):
        read(CLEAN, **options)


def test_an_endless_line_is_refused(read):
    with pytest.raises(ValueError, match="line 5: the line is longer than"):
        read(CLEAN + "x" * (opening.BLOCK_CHARACTERS + opening.MAX_LINE_LENGTH))


@pytest.mark.parametrize("block", [150, 211])
def test_block_borders_change_neither_rows_nor_line_numbers(read, monkeypatch, block):
    monkeypatch.setattr(opening, "BLOCK_CHARACTERS", block)
    monkeypatch.setattr(frames, "BLOCK_ROWS", block // 10)
    rows = [{"user": f"u{n % 7}", "item": f"i{n}", "rating": 1 + n % 5} for n in range(60)]
    expected = [Rating(**row) for row in rows]
    text = io.StringIO()
    writer = csv.DictWriter(text, [*rows[0], "note"])
    writer.writeheader()
    writer.writerows(
        {**row, "note": "a\nb\nc" * (n > 9 and n % 3 == 0)} for n, row in enumerate(rows)
    )
    for content in (text.getvalue(), json_lines(rows), parquet(pl.DataFrame(rows))):
        assert list(read(content).ratings) == expected
    for content, bad in ((text.getvalue(), "a,b,c"), (json_lines(rows), '{"user": 1, "item": 1}')):
        with pytest.raises(ValueError, match=f"line {len(content.splitlines()) + 1}: rating"):
            read(content + bad)


@pytest.mark.parametrize(
    ("cells", "ids"),
    [
        (["7.0", "8.0", "009"], ["7", "8", "009"]),
        (["7.0", "7.1"], ["7.0", "7.1"]),
        (["8,874", "12"], ["8874", "12"]),
        (["NA", "null", "'Til", "#1"], ["NA", "null", "'Til", "#1"]),
    ],
)
def test_ids_stay_text_unless_all_are_whole_numbers(read, cells, ids):
    content = "user;item;rating\n" + "".join(f"{cell};x;3\n" for cell in cells)
    assert list(read(content).ratings.users) == ids


@pytest.mark.parametrize(
    ("ratings", "scale"),
    [
        ([3], (1, 5)),
        ([2, 4], (1, 5)),
        ([2.5, 4], (0.5, 5)),
        ([0], (0, 1)),
        ([0, 4], (0, 5)),
        ([7], (1, 10)),
        ([85, 90, 20], (0, 100)),
        ([-9.5, 0.25], (-10, 10)),
        ([250], (0, 250)),
        ([4, 5] * 500, (1, 5)),
        ([1] * 1000, (1, 5)),
        ([0.5, 2, 4] * 500, (0.5, 4)),
        ([1, 4, 7] * 500, (1, 7)),
    ],
)
def test_the_implied_scale(read, ratings, scale):
    rows = "".join(f"a,{n},{rating}\n" for n, rating in enumerate(ratings))
    assert read("user,item,rating\n" + rows).scale == scale


@pytest.mark.parametrize("stray", [-1, 6])
def test_one_stray_among_many_ratings_does_not_stretch_the_scale(read, stray):
    content = "".join(f"a,{n},{1 + n % 5}\n" for n in range(2000)) + f"b,x,{stray}\n"
    with pytest.raises(ValueError, match=f"line 2001: rating {stray} .* --scale"):
        read(content)
    assert len(read(content, scale=(-1, 6))) == 2001


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("trust.txt", "a b 1\nb 007 0.5\n", {}),
        ("x.csv", "TrustorID;TrusteeID;Trust value\na;b;1\nb;007;0,5\n", {}),
        ("x.csv", "b,a,1\n007,b,0.5\n", {"columns": "trustee,user,value"}),
    ],
)
def test_trust_files_load_like_rating_files(read, name, content, options):
    source = read(content, name, **options)
    assert (source.trust, len(source.ratings)) == ([Trust("a", "b"), Trust("b", "007", 0.5)], 0)


def test_a_trust_file_may_be_all_words(read):
    assert read("a b\nb c\n", columns="user,trustee").trust == [Trust("a", "b"), Trust("b", "c")]
    assert read("from to\n1 2\n", columns="user,trustee").trust == [Trust("1", "2")]


def test_distrust_is_refused(read):
    with pytest.raises(ValueError, match="line 2: value must be from 0 to 1"):
        read("a b 1\nb c -1\n", "trust.txt")


@pytest.mark.parametrize("name", ["filmtrust.txt", "trust_ratings.txt", "trustream.txt"])
def test_other_names_with_trust_in_them_hold_ratings(read, name):
    assert list(read("a b 1\n", name).ratings) == [Rating("a", "b", 1)]


@pytest.mark.parametrize("key", ["sku", "id"])
def test_a_table_of_items(read, key):
    source = read(f'{key},name,category,description\n01,"Tea, green",Drinks|Hot,Mild\n02,Cup,,\n')
    assert source.items == [Item("01", "Tea, green", ("Drinks", "Hot"), "Mild"), Item("02", "Cup")]


def test_a_table_of_items_may_hide_them_and_list_tags_with_commas(read):
    source = read('item,tags,hidden\nx,"Drama, War",TRUE\ny,"Food, hot|Tea",0\nz,a;b,\n')
    assert source.items == [
        Item("x", tags=("Drama", "War"), hidden=True),
        Item("y", tags=("Food, hot", "Tea"), hidden=False),
        Item("z", tags=("a", "b")),
    ]


@pytest.mark.parametrize("encode", [json_lines, json.dumps])
def test_json_times_are_read_although_the_first_record_has_none(read, encode):
    first = {"userId": "a", "movieId": "x", "rating": 4}
    source = read(encode([first, {**first, "date": "2020-01-31"}]))
    assert [rating.timestamp for rating in source.ratings] == [None, JAN_31]


@pytest.mark.parametrize(
    "odd",
    [
        '{"user": 1, "item": 2, "rating": 3}{"user": 1, "item": 3, "rating": 3}\n',
        '{"user": 1, "item": 2, "rating": 3, "note": 1}\n{"rating": 3, "item": 3, "user": 1}',
        '{"user": 1, "item": 2, "rating": 3}\n{"user": 1, "item": 3, "rating": 3.0}',
    ],
)
def test_an_odd_line_among_like_ones_changes_no_id_and_no_line_number(read, odd):
    long = {"user": 2**64 + 1, "item": 1, "rating": 4.5}
    content = json_lines([long]) + odd + "\n" + json_lines([long | {"item": None}])
    source = read(content, skip_bad=True)
    assert list(source.ratings) == [
        Rating(str(2**64 + 1), "1", 4.5),
        Rating("1", "2", 3),
        Rating("1", "3", 3),
    ]
    assert [cause.split(", ")[1] for cause in source.reading.skipped] == ["line 4: item is missing"]


def test_json_lines_hold_every_kind_of_event_in_order(read):
    events = [
        {"type": "item", "item": 1, "hidden": True},
        {"user": 7, "item": 1, "rating": 2},
        {"type": "delete", "user": 7, "item": 1},
        {"type": "trust", "user": 7, "trustee": 8},
        {"user": 8, "item": 1, "rating": 4},
        {"type": "forget", "user": 8},
    ]
    source = read(json_lines(events))
    assert list(source.ratings) == [Rating("7", "1", 2), Rating("8", "1", 4)]
    assert source.others == [
        (0, Item("1", hidden=True)),
        (1, Delete("7", "1")),
        (1, Trust("7", "8")),
        (2, Forget("8")),
    ]


def exported(ids, form, timestamp=1580428800.25):
    table = RatingTable.of(ids, ids[::-1], [0.07] * len(ids), [timestamp] * len(ids), Scale(0, 1))
    out = io.BytesIO()
    write_tables([table], out, form)
    return table, out.getvalue()


AWKWARD_IDS = st.text("0178.,'\"=+-@E;: \t\n\ré\u00a0", min_size=1, max_size=7) | st.sampled_from(
    ["7.0", "'7.0", "1,234", "1.5E+10", "007", "user", "a::b"]
)


@settings(max_examples=150)
@given(st.lists(AWKWARD_IDS, min_size=1, max_size=4), st.sampled_from(["csv", "jsonl", "parquet"]))
def test_an_export_reads_back_unchanged(tmp_path_factory, ids, form):
    if form == "csv" and any(name != name.strip() or "\r" in name for name in ids):
        with pytest.raises(ValueError, match="export as jsonl or parquet"):
            exported(ids, form)
        return
    table, content = exported(ids, form)
    path = tmp_path_factory.getbasetemp() / "exported"
    path.write_bytes(content)
    assert list(read_source(path).ratings) == list(table)


def test_a_spreadsheet_runs_no_exported_id():
    _, content = exported(["=1+1", "@A1", "+1", "-1", "007"], "csv")
    users = [row["user"] for row in csv.DictReader(io.StringIO(content.decode()))]
    assert users == ["'=1+1", "'@A1", "'+1", "'-1", "007"]
