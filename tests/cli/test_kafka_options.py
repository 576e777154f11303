"""The Kafka options and `--config`, as far as they need no broker."""

from pathlib import Path

import pytest

from trustream.cli import serve
from trustream.stream.kafka.client import client_settings
from trustream.stream.kafka.skips import OffsetRange, TimeRange

KAFKA = "--kafka", "127.0.0.1:1"
CONFIG = """
state = "model"
scale = [0.5, 5]
kafka = "127.0.0.1:1"
kafka_tls = true
kafka-setting = { "request.timeout.ms" = 30000, client_rack = "1", ssl_check_hostname = false }

[topics."shop.public.reviews"]
fields = { user = "user_id", rating = "stars" }
skip-offsets = ["0:5..9"]

[topics.clicks]
constants = { action = "view" }
skip_gap = true
"""


class ParsedError(Exception):
    pass


@pytest.fixture
def parse(run, monkeypatch):
    """`serve`'s Kafka settings and all its parameters, or the error that it prints."""
    kafka_settings = serve.kafka_settings

    def stop_there(context):
        settings = kafka_settings(context)
        raise ParsedError(settings, client_settings(settings.cluster), context.params)

    def parse(*arguments, config=None):
        if config is None:
            arguments += ("--state", "model")
        else:
            Path("site").mkdir(exist_ok=True)
            Path("site/trustream.toml").write_text(config)
            arguments += ("--config", "site/trustream.toml")
        try:
            return run("serve", *arguments).err
        except ParsedError as parsed:
            return parsed.args

    monkeypatch.setattr(serve, "kafka_settings", stop_there)
    return parse


def test_a_file_gives_the_options_and_each_topics_mapping(parse):
    settings, client, given = parse("--group", "typed", config=f'group = "filed"\n{CONFIG}')
    assert (Path(given["state"]), tuple(given["scale"])) == (Path("site/model"), (0.5, 5))
    assert (settings.group, settings.cluster.tls) == ("typed", True)
    assert client == {"request_timeout_ms": 30_000, "client_rack": "1", "ssl_check_hostname": False}
    reviews, clicks = settings.topics
    assert (reviews.mapping.fields["rating"], reviews.skips) == ("stars", (OffsetRange(0, 5, 9),))
    assert (reviews.skip_gap, clicks.skip_gap) == (False, True)
    assert settings.for_posts().name == "trustream.clicks"


@pytest.mark.parametrize(
    ("arguments", "post_topic"),
    [
        ("", "ratings"),
        ("--topic a", "a"),
        ("--topic a --field user=who", "trustream.a"),
        ("--topic a --field user=who --post-topic a", "a"),
        ("--topic a --registry http://127.0.0.1:1", "trustream.a"),
        ("--topic b --topic a", "trustream.a"),
        ("--topic b --topic a --post-topic c", "c"),
    ],
)
def test_posts_go_to_a_followed_topic_only_if_it_is_ours(parse, arguments, post_topic):
    settings, *_ = parse(*KAFKA, *arguments.split())
    assert settings.for_posts().name == post_topic
    assert post_topic in [topic.name for topic in settings.followed()]
    assert settings.number_of(post_topic) == 0


def test_a_topic_keeps_its_number_in_any_order_and_beside_others(parse):
    few, *_ = parse(*KAFKA, "--topic=b", "--topic=c", "--post-topic=p")
    more, *_ = parse(*KAFKA, "--topic=c", "--topic=a", "--topic=b", "--post-topic=p")
    assert [few.number_of(name) for name in "bc"] == [more.number_of(name) for name in "bc"]
    assert len({more.number_of(name) for name in "abcp"}) == 4


def test_ranges_go_to_the_topic_that_they_name_and_times_to_all(parse):
    skips = "--skip-offsets=b=1:7", "--skip-times=1970-01-01T01:00:01+01:00..2"
    settings, *_ = parse(*KAFKA, "--topic=a", "--topic=b", *skips)
    times = TimeRange(1_000, 2_000)
    expected = [(times,), (OffsetRange(1, 7, 7), times), (times,)]
    assert [topic.skips for topic in settings.followed()] == expected
    assert TimeRange.parse(str(times)) == times


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--topic my/ratings", "topic's name"),
        ("--topic a --topic a", "each only once"),
        ("--field user=a.b --post-topic ratings", "another --post-topic"),
        ("--kafka-user reader", "TRUSTREAM_KAFKA_PASSWORD"),
        ("--kafka-sasl plain", "must be one of"),
        ("--kafka-sasl OAUTHBEARER", "--kafka-token-url or --kafka-token-file"),
        ("--kafka-sasl OAUTHBEARER --kafka-token-url http://login.invalid", "https://"),
        ("--kafka-token-scope kafka", "need --kafka-sasl OAUTHBEARER"),
        ("--kafka-setting acks=1", "cannot be changed"),
        ("--kafka-setting request.timeout=1", "try request_timeout_ms"),
        ("--kafka-setting request.timeout.ms=soon", "cannot be 'soon'"),
        ("--skip-offsets 0:9..5", "PARTITION:FIRST..LAST"),
        ("--skip-offsets other=0:5", "the topics are ratings"),
        ("--topic a --topic b --skip-offsets 0:5", "TOPIC=PARTITION"),
        ("--skip-times 2026-03-01", "FROM..UNTIL"),
    ],
)
def test_a_bad_option_is_named(parse, arguments, message):
    assert message in parse(*KAFKA, *arguments.split())


@pytest.mark.parametrize("servers", ["http://localhost:9092", "localhost:99999"])
def test_a_bad_address_is_named(parse, servers):
    assert "HOST:PORT" in parse("--kafka", servers)


@pytest.mark.parametrize(
    ("written", "mistake", "message"),
    [
        ("kafka_tls", "kafka_tsl", "try kafka-tls"),
        ("kafka_tls = true", "kafka_tls = [1]", "takes one value"),
        ("kafka_tls = true", "field = 'a=b'", "belongs in a topic's table"),
        ("kafka_tls = true", "kafka_tls", "trustream.toml: Expected '='"),
        ('kafka = "127.0.0.1:1"', "", "need brokers"),
        ('"shop.public.reviews"', "shop.public.reviews", "quote a name with dots"),
        ("skip_gap", "skip_gaps", "[topics.clicks]: Object contains unknown field `skip_gaps`"),
    ],
)
def test_a_mistake_in_the_file_is_named(parse, written, mistake, message):
    assert message in " ".join(parse(config=CONFIG.replace(written, mistake)).split())


def test_forget_erases_from_a_folder_and_makes_none(run):
    Path("ratings.csv").write_text("user,item,rating\nsomeone-to-forget,x,5\nb,x,1\n")
    assert run("replay", "ratings.csv", "--state", "model").code == 0
    assert run("forget", "someone-to-forget", "--state", "model").code == 0
    assert run("status", "--state", "model", "--json").json()["ratings"] == 1
    assert not any(b"to-forget" in file.read_bytes() for file in Path("model").iterdir())
    assert "there is no state" in run("forget", "b", "--state", "misspelt").err
    assert not Path("misspelt").exists()


@pytest.fixture
def mapped(run):
    """Runs a command on a file of reviews, with a configuration that maps them."""
    Path("a.csv").write_text("user,item,rating,bot\na,x,4,\nb,x,1,yes\n")

    def mapped(command, *arguments, more=""):
        config = f'kafka = "127.0.0.1:1"\n[topics.reviews]\nskip-if = "bot"\n{more}'
        Path("site.toml").write_text(config)
        return run(command, "a.csv", "--config", "site.toml", "--json", *arguments)

    return mapped


def test_peek_reads_a_file_by_its_topics_mapping(mapped):
    clicks = "[topics.clicks]"
    for result in (mapped("peek"), mapped("peek", "--topic=reviews", more=clicks)):
        assert [event["user"] for event in result.json()["events"]] == ["a"]
    assert "one --topic" in mapped("peek", more=clicks).err
    assert "one --topic" in mapped("peek", "--topic=misspelt").err
    assert "change them there" in mapped("peek", "--timezone=UTC").err


def test_replay_takes_a_topics_mapping_or_says_that_it_does_not(mapped):
    named, plain = mapped("replay", "--state=a", "--topic=reviews"), mapped("replay", "--state=b")
    assert (named.json()["ratings"], "warning" in named.err) == (1, False)
    assert (plain.json()["ratings"], "--topic NAME" in plain.err) == (2, True)
    assert "--post-topic" in mapped("replay", "--topic=reviews", more="[topics.clicks]").err
