"""Where a cluster is, and how to log in to it."""

import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from ..values import shown

OAUTH, MSK_IAM = "OAUTHBEARER", "AWS_MSK_IAM"
PASSWORD_MECHANISMS = ("SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN")
SASL_MECHANISMS = (*PASSWORD_MECHANISMS, OAUTH, MSK_IAM)

_SERVER = re.compile(r"([\w.-]+|\[[\w:.%]+\])(:(?P<port>\d{1,5}))?")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Cluster:
    servers: str
    """`HOST:PORT`, or several with commas between them."""
    tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    key_password: str | None = field(default=None, repr=False)
    sasl_mechanism: str = SASL_MECHANISMS[0]
    username: str | None = None
    """With OAUTHBEARER this is the client's id, and the password its secret."""
    password: str | None = field(default=None, repr=False)
    token_url: str | None = None
    token_scope: str | None = None
    token_file: Path | None = None
    token_extensions: Mapping[str, str] = field(default_factory=dict)
    client_settings: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Settings of kafka-python's clients, as text, which replace ours."""

    def __post_init__(self) -> None:
        for server in self.addresses:
            address = _SERVER.fullmatch(server)
            if not address or int(address["port"] or 0) > 65_535:
                raise ValueError(f"a Kafka broker is given as HOST:PORT, not {shown(server)}")
        self._check_login()
        self._check_token()
        self._check_certificate()

    @property
    def addresses(self) -> list[str]:
        return [server.strip() for server in self.servers.split(",")]

    @property
    def uses_sasl(self) -> bool:
        return bool(self.username) or self.sasl_mechanism in (OAUTH, MSK_IAM)

    @property
    def uses_tls(self) -> bool:
        return bool(self.tls or self.ca_file or self.cert_file) or self.sasl_mechanism == MSK_IAM

    def _check_login(self) -> None:
        if self.sasl_mechanism not in SASL_MECHANISMS:
            raise ValueError(f"the SASL mechanism must be one of {', '.join(SASL_MECHANISMS)}")
        if bool(self.username) != bool(self.password):
            raise ValueError("SASL needs both --kafka-user and TRUSTREAM_KAFKA_PASSWORD")
        if self.sasl_mechanism == MSK_IAM and not find_spec("botocore"):
            raise ValueError(f"{MSK_IAM} needs `pip install 'trustream[msk]'`")

    def _check_token(self) -> None:
        if self.sasl_mechanism != OAUTH:
            if self.token_url or self.token_file or self.token_scope or self.token_extensions:
                raise ValueError(f"the options for a token need --kafka-sasl {OAUTH}")
            return
        if bool(self.token_url) == bool(self.token_file):
            raise ValueError(f"{OAUTH} needs either --kafka-token-url or --kafka-token-file")
        if not self.token_url:
            return
        url = urlsplit(self.token_url)
        is_private = url.scheme == "https" or (url.scheme == "http" and url.hostname in _LOOPBACK)
        if not is_private or "@" in url.netloc:
            raise ValueError("--kafka-token-url must start with https:// and hold no password")
        if not self.username:
            raise ValueError("--kafka-token-url needs the client's id in --kafka-user")

    def _check_certificate(self) -> None:
        if not self.cert_file:
            if self.key_file:
                raise ValueError("--kafka-key needs --kafka-cert")
            return
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.load_cert_chain(self.cert_file, self.key_file, self._key_password)
        except ssl.SSLError:
            raise ValueError(
                "--kafka-cert and --kafka-key must be a PEM certificate and its key"
                + ", and TRUSTREAM_KAFKA_KEY_PASSWORD the key's password" * bool(self.key_password)
            ) from None

    def _key_password(self) -> str:
        """OpenSSL asks only for an encrypted key's, and without this would ask the terminal."""
        if not self.key_password:
            raise ValueError(
                f"the key in {self.key_file or self.cert_file} is encrypted: "
                "put its password in TRUSTREAM_KAFKA_KEY_PASSWORD"
            )
        return self.key_password
