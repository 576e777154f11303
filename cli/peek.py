"""`trustream peek`."""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from ..stream.kafka.settings import KafkaSettings
from ..stream.values import MAX_RATING, Scale
from .file_options import FILE_OPTIONS, file_settings, topic_mapping
from .groups import with_options
from .kafka_options import KAFKA_OPTIONS, kafka_settings
from .options import AsJson, RatingScale
from .output import note, print_json, say
from .reading import describe, facts_of

if TYPE_CHECKING:
    from ..stream.records.decode import Records
    from ..stream.records.preview import Preview, Reading, Tally

SAMPLE_RECORDS = 500
SHOWN_CHARACTERS = 400
SHOWN_EVENTS = 5


@with_options(*dict.fromkeys((*KAFKA_OPTIONS, *FILE_OPTIONS)))
def peek(
    context: typer.Context,
    files: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]...", help="Files, in place of topics.")
    ] = None,
    n: Annotated[int, typer.Option("-n", min=0, metavar="N", help="How many to show.")] = 5,
    scale: RatingScale = None,
    as_json: AsJson = False,
) -> None:
    """Show how a file or a topic's first records would be read, and suggest a mapping.

    It changes nothing. Without --scale, any rating will do.

    Examples:
      trustream peek orders.csv
      trustream peek --kafka localhost:9092 --topic reviews
      trustream peek --config trustream.toml
    """
    from ..stream.records.preview import preview

    if files:
        reading = file_settings(context) | {"scale": scale, "mapping": topic_mapping(context)}
        _peek_at_files(files, reading, n, as_json)
        return
    settings = kafka_settings(context)
    if settings is None:
        context.fail("Give a file, --kafka or --config")
    ratings = Scale.of(scale or (-MAX_RATING, MAX_RATING))
    previews = {}
    for topic in settings.topics:
        sample = list(_first_records(settings, topic.name, max(n, SAMPLE_RECORDS)))
        previews[topic.name] = shown = preview(sample, ratings, topic.mapping, settings.registry)
        shown.records = _with_a_reject(shown.records, n)
    if as_json:
        print_json(_plain(previews))
    else:
        for name, shown in previews.items():
            _print_preview(name, shown)


def _peek_at_files(files: list[str], reading: dict[str, Any], n: int, as_json: bool) -> None:
    """Where the file leaves a question, this shows what the likeliest answer would give."""
    from ..stream.records.suggestion import Question
    from ..stream.replay import batches, each_event
    from ..stream.sources import read_source

    question = None
    try:
        source = read_source(files, **reading)
    except Question as error:
        if error.suggestion is None:
            raise
        question = str(error)
        note(f"warning: {question}")
        reading |= {"mapping": error.suggestion, "skip_bad": True}
        source = read_source(files, **reading)
    events = list(each_event(next(batches(source, size=n or 1))))[:n]
    if as_json:
        found = {"events": events, "options": source.reading.options, "question": question}
        print_json(_plain(facts_of(source) | found))
        return
    for event in events:
        say(f"  event  {_brief(event)}")
    for line in describe(source):
        say(line)
    if source.reading.options:
        say("These options read the file, and a topic of such records:")
        say(f"  {shlex.join(source.reading.options)}")


def _first_records(
    settings: KafkaSettings, topic: str, wanted: int
) -> Iterator[tuple[int, "Records"]]:
    from ..consumers.kafka.scan import scan

    for partition, records in scan(settings.cluster, topic):
        for column in (records.offsets, records.times, records.keys, records.values):
            del column[wanted:]
        yield partition, records
        wanted -= len(records.offsets)
        if not wanted:
            return


def _with_a_reject(readings: list["Reading"], n: int) -> list["Reading"]:
    """The first n, and the first that was rejected if it comes later."""
    rejected = next((at for at, reading in enumerate(readings) if reading.rejected), 0)
    return readings[:n] + ([readings[rejected]] if rejected >= n > 0 else [])


def _print_preview(topic: str, shown: "Preview") -> None:
    for reading in shown.records:
        say(f"{topic}, partition {reading.partition}, offset {reading.offset}: {reading.format}")
        if reading.key is not None:
            say(f"  key    {_brief(reading.key)}")
        if reading.value is not None:
            say(f"  value  {_brief(reading.value)}")
        for event in reading.events[:SHOWN_EVENTS]:
            say(f"  event  {_brief(event)}")
        if len(reading.events) > SHOWN_EVENTS:
            say(f"  and {len(reading.events) - SHOWN_EVENTS:,} more events")
        if not reading.events:
            say(f"  rejected: {reading.rejected}" if reading.rejected else "  passed over")
    say(f"{topic}: {_summary(shown.tally)}")
    for notice in shown.notices:
        say(f"warning: {notice}")
    if shown.suggestion and shown.suggestion_tally:
        say(f"Suggested ({_summary(shown.suggestion_tally)}):")
        say(f"  {shlex.join(shown.suggestion.as_options())}")
    elif shown.tally.rejected and not shown.tally.read:
        say("Say where the fields are, as in --field user=customer.id --field item=sku")
    say()


def _summary(tally: "Tally") -> str:
    total = tally.read + tally.passed_over + tally.rejected
    if not total:
        return "no records"
    return (
        f"of the first {total:,} records, {tally.read:,} read, {tally.passed_over:,} passed over, "
        f"{tally.rejected:,} rejected"
    )


def _plain(value: Any) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=str))


def _brief(value: Any) -> str:
    if isinstance(value, dict) and "op" in value and "source" in value:
        value = {name: value[name] for name in ("before", "after") if value.get(name)}
    text = msgspec.json.format(msgspec.json.encode(value, enc_hook=str), indent=0).decode()
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}..."
