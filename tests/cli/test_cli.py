"""The commands, as a user runs them."""

import csv
import json
import os
import re
import signal
import socket
import subprocess
import sys
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version

import msgspec
import pytest
import typer

from tests.support.serving import Served, until
from trustream import Recommender
from trustream.cli.main import app
from trustream.consumers.service.queries.contents import SummaryQuery
from trustream.state.storage import blocks
from trustream.state.storage.overview import read_overview
from trustream.stream.replay import batches, each_event
from trustream.stream.synthetic.generator import generate

COMMAND = [sys.executable, "-m", "trustream"]
KEY = "a-key-for-these-tests-only"
HOSTILE = "[red]Up[/] :smile: \x1b[2J\x9b\u202e\nnext"


def process(*arguments, check=True, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, check=check, **options
    )


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    """A file with every kind of event."""
    generated = [event for batch in batches(generate(3_000)) for event in each_event(batch)]
    records = [
        *msgspec.to_builtins(generated),
        {"type": "item", "item": "1", "title": HOSTILE},
        {"user": "=007", "item": "1", "rating": 4.25},
        {"user": "007", "item": "1", "rating": 2},
        {"user": "007", "item": "2", "rating": 2},
        {"type": "delete", "user": "007", "item": "2"},
        {"type": "trust", "user": "007", "trustee": "2"},
        {"type": "forget", "user": "3"},
    ]
    path = tmp_path_factory.mktemp("events") / "events.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture(scope="module")
def state(events):
    folder = events.parent / "state"
    process("replay", "-", "--state", folder, "--no-auto-tune", input=events.read_bytes())
    return folder


@pytest.fixture(scope="module")
def service(events):
    with Served(events.parent / "served", "--no-auto-tune", key=KEY) as served:
        process("replay", events, "--url", served.url, "--api-key", KEY)
        yield served


def test_a_replayed_state_holds_what_python_makes_of_the_events(run, events, state):
    model = Recommender()
    model.apply(map(json.loads, events.read_text().splitlines()))
    stored = Recommender.load(state).current_ratings()
    assert sorted(map(str, stored)) == sorted(map(str, model.current_ratings()))
    answer = run("predict", 2, 5, "--state", state, "--json").json()
    assert answer["rating"] == pytest.approx(model.predict_one(2, 5))


@pytest.mark.parametrize(
    ("arguments", "route"),
    [
        ("predict =007 5", "predict?user==007&item=5"),
        ("predict a&b ü --method user-cf", "predict?user=a%26b&item=ü&method=user-cf"),
        ("explain 2 5 -n 3 --at 2024-01-01", "explain?user=2&item=5&n=3&at=2024-01-01"),
        ("recommend 2 -n 4 --tag Drama --exclude 7", "recommend?user=2&n=4&tags=Drama&exclude=7"),
        ("recommend --candidate 1 --candidate 2", "recommend?candidates=1&candidates=2"),
        ("trust 2 5", "trust?producer=2&item=5"),
        ("history 2 -n 3 --offset 2", "history?user=2&n=3&offset=2"),
        ("similar 5", "similar?item=5"),
        ("trending --window month -n 2", "trending?window=month&n=2"),
    ],
)
def test_json_is_the_routes_answer_from_a_service_and_a_folder(
    run, service, state, arguments, route
):
    expected = service.client.get(f"/v1/{route}").json()
    remote = ("--url", service.url, "--api-key", KEY)
    assert run(*arguments.split(), *remote, "--json").json() == expected
    assert run(*arguments.split(), "--state", service.state, "--json").json() == expected
    text = run(*arguments.split(), *remote)
    assert text.code == 0
    assert text.out == run(*arguments.split(), "--state", state).out != ""


def test_a_users_export_has_their_ratings_and_trust(run, service, state):
    exported = run("export-user", "007", "--state", state).json()
    assert [event["type"] for event in exported["events"]] == ["rating", "trust"]
    assert run("export-user", "007", "--url", service.url, "--api-key", KEY).json() == exported


def test_inline_ratings_shape_the_list(run, state):
    first, *_ = run("recommend", "--state", state, "--json").json()["items"]
    rated = run("recommend", "--rating", f"{first['item']}=5", "--state", state, "--json").json()
    assert len(rated["items"]) == 10
    assert first["item"] not in [item["item"] for item in rated["items"]]


def test_a_list_says_which_rating_it_shows(run, state):
    assert "predicted" in run("recommend", "--state", state, "-n", 5000).out.split()[:4]
    assert "mean" in run("trending", "--state", state).out.split()[:4]


def test_status_of_a_folder_agrees_with_the_service(run, service, state):
    local = run("status", "--state", state, "--json").json()
    served = service.get("/v1/status")
    assert all(served[key] == value for key, value in local.items() if "cache" not in key)
    text = run("status", "--url", service.url, "--api-key", KEY).out
    assert re.search(rf"^ratings +{local['ratings']:,}$.*^scale +1 to 5$", text, re.S | re.M)
    assert re.search(rf"^newest +{datetime.fromtimestamp(local['newest'], UTC):%F %T}", text, re.M)


def test_users_text_is_neither_markup_nor_a_control_code(run, state, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    listed = run("recommend", "--candidate", 1, "--state", state)
    assert r"[red]Up[/] :smile: \x1b[2J\x9b\u202e\nnext" in listed.out
    for result in (
        run("recommend", "--candidate", 1, "--state", state, "--json"),
        run("predict", HOSTILE, 1, "--state", state),
        run("status", "--state", HOSTILE),
    ):
        assert "[red]Up" in result.out + result.err
        assert not re.search("\x1b\\[2J|\x9b|\u202e|\nnext", result.out + result.err)


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_an_export_replays_into_the_same_ratings(run, state, name):
    assert run("export", name, "--state", state).code == 0
    assert run("replay", name, "--state", "copy").code == 0
    exported = run("export", "--state", state).out
    assert run("export", "--state", "copy").out == exported
    assert {"007", "'=007"} < {row["user"] for row in csv.DictReader(exported.splitlines())}


def test_export_replaces_a_file_only_when_told(run, state, tmp_path):
    (tmp_path / "mine.csv").write_text("precious")
    assert run("export", "mine.csv", "--state", state).code == 1
    assert (tmp_path / "mine.csv").read_text() == "precious"
    assert run("export", "mine.csv", "--state", state, "--force").code == 0
    assert [path.name for path in tmp_path.iterdir()] == ["mine.csv"]


def test_a_state_keeps_its_scale_and_settings_for_the_next_file(run, tmp_path):
    (tmp_path / "first.csv").write_text("a,x,1\nb,x,10\n")
    (tmp_path / "second.csv").write_text("c,x,3\n")
    (tmp_path / "third.csv").write_text("d,x,3\nd,y,11\n")
    (tmp_path / "model").mkdir()
    run("replay", "first.csv", "--state", "model", "--method", "user-cf")
    assert (
        "1 rating (scale 1 to 10, no timestamps)"
        in run("replay", "second.csv", "--state", "model").out
    )
    refused = run("replay", "third.csv", "--state", "model")
    assert "third.csv, line 2: rating 11 is outside the scale 1 to 10" in refused.err
    assert run("replay", "second.csv", "--state", "model", "--scale", 1, 5).code == 1
    status = run("status", "--state", "model", "--json").json()
    assert (status["ratings"], status["scale"], status["method"]) == (3, [1, 10], "user-cf")


def test_nothing_of_a_file_is_sent_if_the_service_would_refuse_a_row(run, service, tmp_path):
    (tmp_path / "wide.csv").write_text("user,item,rating\nnew,x,3\nnew,y,9\n")
    result = run("replay", "wide.csv", "--url", service.url, "--api-key", KEY)
    assert "line 3: rating 9 is outside the scale 1 to 5" in result.err
    assert not service.get("/v1/history", user="new")["items"]


@pytest.mark.parametrize(
    ("name", "options", "ratings", "trust"),
    [
        ("ml-100k", (), 100_000, 0),
        ("ml-latest-small", (), 100_004, 0),
        ("ml-1m-untimed", (), 1_000_209, 0),
        ("filmtrust", (), 35_494, 1_853),
        ("ciaodvd", ("--columns", "user,item,-,-,rating,timestamp"), 72_345, 40_133),
    ],
)
def test_public_data_replays(run, data, name, options, ratings, trust):
    assert run("replay", data / name, "--state", "model", *options).code == 0
    status = run("status", "--state", "model", "--json").json()
    assert (status["ratings"], status["trust_statements"]) == (ratings, trust)


def test_a_replay_through_kafka_ends_in_the_same_ratings(run, events, state, broker):
    kafka = ("--kafka", broker.address, "--topic", broker.topic(partitions=3))
    summary = run("replay", events, *kafka, "--json").json()
    assert len(broker.read(kafka[-1])) == summary["events"] == len(events.read_text().splitlines())
    with Served("followed", *kafka) as served:
        assert served.stop() == 0
    followed, direct = (run("export", "--state", folder).out for folder in ("followed", state))
    assert sorted(followed.splitlines()) == sorted(direct.splitlines())


def test_ctrl_c_loses_nothing_that_was_sent(run, tmp_path):
    (tmp_path / "long.csv").write_text("".join(f"u{n},x,3\n" for n in range(100_000)))
    arguments = ["replay", "long.csv", "--state", "model", "--rate", "200"]
    # A test run in the background would hand down an ignored SIGINT.
    listening = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        [*COMMAND, *arguments], stderr=subprocess.PIPE, text=True, preexec_fn=listening
    ) as replay:
        try:
            until(lambda: run("status", "--state", "model").code == 0, "the first commit")
            replay.send_signal(signal.SIGINT)
            message = replay.communicate(timeout=120)[1]
        finally:
            replay.kill()
    assert replay.returncode == 130
    stored = run("status", "--state", "model", "--json").json()["ratings"]
    assert f"Stopped with {stored:,} of 100,000 events safely in model." in message


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("frobnicate", 2, "No such command.*trustream --help"),
        ("predict 1", 2, "Missing argument.*trustream predict --help"),
        ("predict 1 2", 2, "one of --url, --state"),
        ("predict 1 2 --state a --url b", 2, "one of --url, --state"),
        ("predict 1 2 --state nowhere", 1, "nowhere holds no state"),
        ("predict 1 2 --state {state} --method guess", 1, "method must be one of"),
        ("predict {empty} 2 --state {state}", 1, "user is empty"),
        ("predict 1 2 --url {url}", 1, "TRUSTREAM_API_KEY"),
        ("predict 1 2 --url {url} --api-key {key} --at soon", 1, "at: timestamp must be"),
        ("predict 1 2 --url ftp://127.0.0.1", 1, "must be like http://"),
        ("recommend --state {state} --rating 5", 2, "'5' is not like 50=4.5"),
        ("recommend --state {state} --rating 5=9", 1, "outside the scale"),
        ("recommend --state {state} -n -1", 2, "-n"),
        ("replay missing.csv --state new", 1, "no file 'missing.csv'"),
        ("replay {events} --state new --rate 0", 2, "--rate must be a number above 0"),
        ("replay {events} --state new --rate 1 --speed 1", 2, "not both"),
        ("replay {events} --url {url} --epsilon 1", 2, "--epsilon needs --state"),
        ("replay {events} --url {url} --api-key {key} --scale 0 9", 1, "service's scale is 1 to 5"),
        ("replay {events} --state {served}", 1, "served"),
        ("export out.xlsx --state {state}", 2, "--format"),
        ("export no/out.csv --state {state}", 1, "no folder no"),
    ],
)
def test_a_failure_is_one_line_and_an_exit_status(
    run, tmp_path, events, state, service, arguments, code, message
):
    names = {"events": events, "state": state, "served": service.state, "url": service.url}
    result = run(*(word.format(**names, key=KEY, empty="") for word in arguments.split()))
    assert (result.code, result.out) == (code, "")
    assert re.fullmatch(f"error: .*{message}.*\n", result.err)
    assert not list(tmp_path.iterdir())


def test_a_service_that_is_not_running_is_named(run):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        result = run("status", "--url", f"127.0.0.1:{silent.getsockname()[1]}")
    assert result.code == 1
    assert "check that `trustream serve` runs there" in result.err


def test_variables_give_options_and_the_command_line_wins(run, state, service, monkeypatch):
    monkeypatch.setenv("TRUSTREAM_URL", service.url)
    monkeypatch.setenv("TRUSTREAM_API_KEY", KEY)
    assert "lag" in run("status", "--json").json()
    assert "lag" not in run("status", "--state", state, "--json").json()


def test_version(run):
    assert run("--version") == (0, f"trustream {version('trustream')}\n", "")


@pytest.mark.parametrize("command", list(typer.main.get_command(app).commands))
def test_help_has_an_example(run, command):
    assert re.search(rf"Examples?:.*trustream {command}", run(command, "--help").out, re.S)


def test_the_shell_completes_commands_and_methods():
    def completed(words):
        asking = {"_TRUSTREAM_COMPLETE": "complete_bash", "COMP_WORDS": words}
        asking["COMP_CWORD"] = str(words.count(" "))
        return process(env=os.environ | asking, text=True).stdout.split()

    assert completed("trustream pre") == ["predict"]
    assert completed("trustream predict --method user") == ["user-cf"]


@pytest.mark.parametrize("has_totals", [True, False])
def test_the_status_of_a_folder_is_that_of_its_loaded_model(run, monkeypatch, has_totals):
    if not has_totals:
        monkeypatch.setattr(blocks, "totals_of", lambda data: None)  # As in older states.
    model = Recommender(scale=(0, 10), method="user-cf")
    model.learn_many(["a", "b", "gone"], ["x", "x", "z"], [1, 9, 5], [10, 20, 40])
    model.interact_many(["b", "c"], ["x", "y"], timestamps=[30, 30])
    model.apply([{"type": "trust", "user": "a", "trustee": "d"}])
    model.forget_user("gone")
    model.save("model")
    assert (read_overview("model").totals is not None) == has_totals
    status = run("status", "--state", "model", "--json").json()
    assert (status["users"], status["items"], status["newest"]) == (3, 2, 30)
    assert status == json.loads(msgspec.json.encode(SummaryQuery().answer(model.load("model"))))


@pytest.mark.parametrize(
    ("arguments", "needless"), [(["status"], {"numpy", "river"}), (["predict", 2, 5], set())]
)
def test_a_question_to_a_folder_loads_only_what_it_needs(state, arguments, needless):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    report = process(*arguments, "--state", state, env=environment, text=True).stderr
    loaded = set(re.findall(r"\| +(\w+)", report))
    assert "sqlite3" in loaded
    assert not loaded & {"polars", "kafka", "litestar", "httpx", *needless}


def test_help_and_remote_questions_load_nothing_heavy(service):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "TRUSTREAM_API_KEY": KEY}
    for arguments in (["--help"], ["predict", 2, 5, "--url", service.url]):
        report = process(*arguments, env=environment, text=True).stderr
        loaded = set(re.findall(r"\| +(\w+)", report))
        assert "typer" in loaded
        assert not loaded & {"numba", "river", "polars", "numpy", "kafka", "litestar"}
