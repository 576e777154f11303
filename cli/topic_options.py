"""Each topic's settings, from the command line and from its table in `--config`."""

from typing import Any

import msgspec
from msgspec import Struct

from ..stream.kafka.settings import DEFAULT_TOPIC, Topic
from ..stream.kafka.skips import OffsetRange, Skip, TimeRange
from ..stream.records.mapping import RecordMapping


class Reading(Struct, frozen=True):
    """What may be given for all topics on the command line, and for one in its table."""

    skip_gap: bool = False
    switch_topic: bool = False
    skip_offsets: list[str] = []
    skip_times: list[str] = []
    clear_skips: bool = False

    def topic(self, name: str, mapping: RecordMapping, own: "Reading") -> Topic:
        return Topic(
            name,
            mapping,
            skip_gap=self.skip_gap or own.skip_gap,
            switch_topic=self.switch_topic or own.switch_topic,
            skips=(*self.skips(name), *own.skips(name)),
            clear_skips=self.clear_skips or own.clear_skips,
        )

    def check_topics(self, followed: list[str]) -> None:
        for text in (*self.skip_offsets, *self.skip_times):
            name = text.rpartition("=")[0]
            if name and name not in followed:
                raise ValueError(f"cannot skip {text}: the topics are {', '.join(followed)}")

    def skips(self, topic: str, is_named: bool = True) -> tuple[Skip, ...]:
        """Times given with no topic are for every one; offsets for the one that was named."""
        skips: list[Skip] = []
        for kind, texts in ((OffsetRange, self.skip_offsets), (TimeRange, self.skip_times)):
            for name, _, bounds in (text.rpartition("=") for text in texts):
                if name == topic or (not name and (is_named or kind is TimeRange)):
                    skips.append(kind.parse(bounds))
        return tuple(skips)


def topics_from(
    names: list[str], tables: dict[str, dict[str, Any]], mapping: RecordMapping, reading: Reading
) -> tuple[Topic, ...]:
    """The topics named, or else those with a table. `mapping` is for those that have none."""
    names = names or list(tables) or [DEFAULT_TOPIC]
    if mapping != RecordMapping() and all(name in tables for name in names):
        raise ValueError("these topics have their mappings in --config; change them there")
    if len(names) > 1 and not all("=" in text for text in reading.skip_offsets):
        raise ValueError("with several topics, give --skip-offsets as TOPIC=PARTITION:FIRST..LAST")
    return tuple(
        _from_table(name, tables[name], reading)
        if name in tables
        else reading.topic(name, mapping, Reading())
        for name in names
    )


def _from_table(name: str, table: dict[str, Any], reading: Reading) -> Topic:
    rest = {key: value for key, value in table.items() if key not in Reading.__struct_fields__}
    known = RecordMapping.__struct_fields__
    try:
        if inner := [key for key in rest if isinstance(rest[key], dict) and key not in known]:
            raise ValueError(f'no key {inner[0]}; quote a name with dots, as in [topics."a.b"]')
        mapping, own = msgspec.convert(rest, RecordMapping), msgspec.convert(table, Reading)
        return reading.topic(name, mapping, own)
    except ValueError as error:
        raise ValueError(f"[topics.{name}]: {error}") from None
