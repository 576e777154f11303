"""Schemas from a registry that speaks Confluent's REST interface."""

import ssl
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec
from msgspec import Struct

from ..values import shown

REQUEST_SECONDS = 5
MAX_REFERENCES = 200
_SCHEMA_NOT_FOUND = 40403


class RegistryDownError(ConnectionError):
    """The records are not at fault: read them again later."""


class RegistrySettings(Struct, frozen=True, forbid_unknown_fields=True):
    url: str
    username: str | None = None
    password: str | None = None
    token: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None

    def __post_init__(self) -> None:
        if "@" in self.url:
            raise ValueError(
                "give the registry's login by --registry-user and TRUSTREAM_REGISTRY_PASSWORD, "
                "not in its address"
            )
        address = urlsplit(self.url)
        if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
            raise ValueError(f"a registry is given as http(s)://HOST:PORT, not {shown(self.url)}")
        if bool(self.username) != bool(self.password):
            raise ValueError("a login needs both --registry-user and TRUSTREAM_REGISTRY_PASSWORD")
        if self.key_file and not self.cert_file:
            raise ValueError("--registry-key needs --registry-cert")

    def __repr__(self) -> str:
        return f"RegistrySettings({self.url!r})"


class _Reference(Struct):
    name: str
    subject: str
    version: int


class Schema(Struct, rename={"text": "schema", "kind": "schemaType"}):
    text: str
    kind: str = "AVRO"
    references: list[_Reference] | None = None


class Registry:
    def __init__(self, settings: RegistrySettings) -> None:
        import httpx

        # The system's certificates are slow to load, and without any no server is trusted.
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if settings.url.lower().startswith("https"):
            tls = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            # With no password at all, OpenSSL would prompt for an encrypted key's.
            tls.load_cert_chain(settings.cert_file, settings.key_file, password="")
        self._url, self._failure = settings.url, httpx.HTTPError
        self._client = httpx.Client(
            base_url=settings.url,
            auth=(settings.username, settings.password or "") if settings.username else None,
            headers={"Authorization": f"Bearer {settings.token}"} if settings.token else None,
            verify=tls,
            timeout=REQUEST_SECONDS,
        )

    def schema(self, number: int) -> tuple[Schema, dict[str, str]]:
        """The schema, and by name the texts that it refers to, each after those that it needs.

        A `ValueError` says that the registry has no such schema.
        """
        path = f"/schemas/ids/{number}"
        schema, query = self._get(path, {}), {}
        if schema.kind == "PROTOBUF":
            query = {"format": "serialized"}
            schema = self._get(path, query)
        texts: dict[str, str] = {}
        self._add_references(schema, query, texts, set())
        return schema, texts

    def _add_references(
        self, schema: Schema, query: dict[str, str], texts: dict[str, str], seen: set[str]
    ) -> None:
        for reference in schema.references or ():
            if schema.kind == "JSON" or reference.name in seen:
                continue
            seen.add(reference.name)
            if len(seen) > MAX_REFERENCES:
                raise ValueError(f"its schema refers to more than {MAX_REFERENCES} others")
            path = f"/subjects/{quote(reference.subject, safe='')}/versions/{reference.version}"
            referred = self._get(path, query | {"deleted": "true"})
            self._add_references(referred, query, texts, seen)
            texts[reference.name] = referred.text

    def _get(self, path: str, query: dict[str, str]) -> Schema:
        registry = f"the schema registry at {self._url}"
        try:
            answer = self._client.get(path, params=query)
        except self._failure as error:
            raise RegistryDownError(f"cannot reach {registry}: {error}") from None
        if answer.status_code in (401, 403):
            raise PermissionError(
                f"{registry} refused access ({answer.status_code}); check --registry-user and "
                "TRUSTREAM_REGISTRY_PASSWORD, or TRUSTREAM_REGISTRY_TOKEN"
            )
        try:
            content: Any = msgspec.json.decode(answer.content)
            if answer.is_success:
                return msgspec.convert(content, Schema)
        except (msgspec.MsgspecError, UnicodeError):
            content = None
        if isinstance(content, dict) and content.get("error_code") == _SCHEMA_NOT_FOUND:
            raise ValueError(f"{registry} has no {path}")
        raise RegistryDownError(f"{registry} gave no schema for {path} (HTTP {answer.status_code})")
