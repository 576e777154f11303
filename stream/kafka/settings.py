"""Where a topic is, how to log in to its cluster, and how its records name their fields."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from ..events import Event
from ..values import shown

SASL_MECHANISMS = ("SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN")

_FIELDS_BY_KIND = [("type", *kind.__struct_fields__) for kind in get_args(Event)]
_FIELDS = dict.fromkeys(name for fields in _FIELDS_BY_KIND for name in fields)
_SERVER = re.compile(r"([\w.-]+|\[[\w:.%]+\])(:(?P<port>\d{1,5}))?")
_TOPIC = re.compile(r"[A-Za-z0-9._-]{1,249}")


@dataclass(frozen=True)
class KafkaSettings:
    servers: str
    """`HOST:PORT`, or several with commas between them."""
    topic: str = "ratings"
    group: str = "trustream"
    """Stored positions are copied to this consumer group for lag tools, and never read back."""
    fields: Mapping[str, str] = field(default_factory=dict)
    """The topic's name for each field that it names differently, such as `{"user": "userId"}`."""
    skip_gap: bool = False
    """Go on when retention has dropped records that were never read."""
    switch_topic: bool = False
    """When the topic is not the one that the state has read, read it from its start."""
    tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    sasl_mechanism: str = SASL_MECHANISMS[0]

    def __post_init__(self) -> None:
        for server in self._servers():
            address = _SERVER.fullmatch(server)
            if not address or int(address["port"] or 0) > 65_535:
                raise ValueError(f"a Kafka broker is given as HOST:PORT, not {shown(server)}")
        if not _TOPIC.fullmatch(self.topic) or self.topic in (".", ".."):
            raise ValueError(
                f"a topic's name is up to 249 of A-Z a-z 0-9 . _ -, not {shown(self.topic)}"
            )
        if not self.group:
            raise ValueError("the consumer group's name is empty")
        if self.sasl_mechanism not in SASL_MECHANISMS:
            raise ValueError(f"the SASL mechanism must be one of {', '.join(SASL_MECHANISMS)}")
        if bool(self.username) != bool(self.password):
            raise ValueError("SASL needs both --kafka-user and TRUSTREAM_KAFKA_PASSWORD")
        if self.key_file and not self.cert_file:
            raise ValueError("--kafka-key needs --kafka-cert")
        self._check_fields()

    def _check_fields(self) -> None:
        for ours, theirs in self.fields.items():
            if ours not in _FIELDS:
                raise ValueError(f"events have no field {shown(ours)}, only {', '.join(_FIELDS)}")
            if not theirs:
                raise ValueError(f"give the topic's name for {ours}, as in --field user=userId")
        for fields in _FIELDS_BY_KIND:
            if len({self.fields.get(ours, ours) for ours in fields}) < len(fields):
                raise ValueError(f"{', '.join(fields)} need different names; add a --field")

    def _servers(self) -> list[str]:
        return [server.strip() for server in self.servers.split(",")]

    def client_options(self) -> dict[str, Any]:
        """What every kafka-python client needs to reach the cluster."""
        protocol = "SSL" if self.tls or self.ca_file or self.cert_file else "PLAINTEXT"
        return {
            "bootstrap_servers": self._servers(),
            "client_id": "trustream",
            "security_protocol": f"SASL_{protocol}" if self.username else protocol,
            "ssl_cafile": self.ca_file,
            "ssl_certfile": self.cert_file,
            "ssl_keyfile": self.key_file,
            "sasl_mechanism": self.sasl_mechanism if self.username else None,
            "sasl_plain_username": self.username,
            "sasl_plain_password": self.password,
        }
