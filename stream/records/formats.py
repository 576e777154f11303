"""A record's bytes to a document, whichever way they were written."""

from collections.abc import Callable, Container
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec

from .json_text import JSON_ERRORS, MAX_EVENT_BYTES, read_each, read_json, require_small
from .logical_types import Convert, document_converter
from .registry import Registry, RegistrySettings

# A zero byte and the schema's number.
FRAME_BYTES = 5
MAX_CACHED_SCHEMAS = 1_000
_DOCUMENT_STARTS = (b"{", b"[", b'"', b"\0")
_WRAPPER_START = b'{"schema":'


TOMBSTONE = object()


class _Wrapped(msgspec.Struct, forbid_unknown_fields=True):
    schema: msgspec.Raw
    payload: msgspec.Raw


_read_wrapped = msgspec.json.Decoder(_Wrapped).decode


class DocumentReader:
    """Reads JSON, Kafka Connect's wrapper around it, and what a schema registry has framed."""

    def __init__(self, registry: RegistrySettings | None, unset: Container[str] = ()) -> None:
        """`unset` names the fields of Protobuf that are absent where they have their default."""
        self._unset = unset
        self._registry = Registry(registry) if registry else None
        self._readers: dict[bytes, tuple[str, Callable[[bytes], Any]]] = {}
        self._unusable: dict[bytes, str] = {}
        """Why a schema cannot be had. Each batch asks again."""
        self._wrappers: list[tuple[bytes, Convert]] = []
        """The last few wrappers' bytes up to their payload. The schema is most of a record."""
        self.format = "JSON"
        """That of the last document."""

    def read_all(self, values: list[bytes | None]) -> list[Any]:
        """For each value its document, `TOMBSTONE`, or the `ValueError` that says what is wrong."""
        self._unusable.clear()
        with suppress(ValueError):
            if (documents := self._read_alike(values)) is not None:
                return documents
        documents = []
        for value in values:
            try:
                documents.append(TOMBSTONE if value is None else self.read(value))
            except ValueError as error:
                documents.append(error)
        return documents

    def _read_alike(self, values: list[Any]) -> list[Any] | None:
        """The usual cases, without a round of questions for each record."""
        if not values or not all(values) or max(map(len, values)) > MAX_EVENT_BYTES:
            return None
        if values[0].startswith(b"\0"):
            frames = {value[:FRAME_BYTES] for value in values}
            if len(frames) > 1 or len(frame := frames.pop()) < FRAME_BYTES:
                return None
            return self._read_framed(frame, [value[FRAME_BYTES:] for value in values])
        if values[0].startswith(_WRAPPER_START):
            return None
        documents, self.format = read_each(values), "JSON"
        may_be_wrapped = set(map(type, documents)) != {dict} or 2 in map(len, documents)
        return None if may_be_wrapped and any(map(is_wrapper, documents)) else documents

    def as_json(self, data: bytes) -> bytes:
        """A rejected record in a form that can be read, and searched for a forgotten user's id."""
        if data.startswith((b"\0", _WRAPPER_START)):
            with suppress(*JSON_ERRORS, ValueError, TypeError, OverflowError, OSError):
                return msgspec.json.encode(self.read(data))
        return data

    def read_key(self, key: bytes | None) -> Any:
        """A key that is no document is text, or else bytes."""
        if not key:
            return None
        try:
            document = self.read(key) if key.startswith(_DOCUMENT_STARTS) else key.decode()
        except ValueError:
            return key
        return None if document is TOMBSTONE else document

    def read(self, data: bytes) -> Any:
        require_small(len(data), "a record")
        if data.startswith(b"\0") and len(data) >= FRAME_BYTES:
            return self._read_framed(data[:FRAME_BYTES], [data[FRAME_BYTES:]])[0]
        if data.startswith(_WRAPPER_START):
            for start, convert in self._wrappers:
                if data.startswith(start) and data.endswith(b"}"):
                    try:
                        return self._unwrapped(read_json(data[len(start) : -1]), convert)
                    except ValueError:
                        break
        document, self.format = read_json(data), "JSON"
        if is_wrapper(document):
            convert = _converter_of(document["schema"])
            self._remember_wrapper(data, convert)
            return self._unwrapped(document["payload"], convert)
        return document

    def _unwrapped(self, payload: Any, convert: Convert) -> Any:
        self.format = "JSON in Kafka Connect's wrapper"
        return TOMBSTONE if payload is None else convert(payload)

    def _remember_wrapper(self, data: bytes, convert: Convert) -> None:
        try:
            start = b'%b%b,"payload":' % (_WRAPPER_START, bytes(_read_wrapped(data).schema))
        except JSON_ERRORS:
            return
        self._wrappers = [(start, convert), *self._wrappers[:3]]

    def _read_framed(self, frame: bytes, payloads: list[bytes]) -> list[Any]:
        if self._registry is None:
            self.format = "JSON in a registry's frame"
            if not all(payload.lstrip().startswith((b"{", b"[")) for payload in payloads):
                raise ValueError("this is Avro or Protobuf from a schema registry: pass --registry")
            return read_each(payloads)
        if frame not in self._readers:
            if len(self._readers) >= MAX_CACHED_SCHEMAS:
                self._readers.clear()
            if frame in self._unusable:
                raise ValueError(self._unusable[frame])
            try:
                self._readers[frame] = _reader_for(
                    self._registry, int.from_bytes(frame), self._unset
                )
            except ValueError as error:
                self._unusable[frame] = str(error)
                raise
        self.format, read = self._readers[frame]
        try:
            return list(map(read, payloads))
        except Exception as error:  # On broken bytes these libraries raise errors of any type.
            cause = str(error)[:200] or "it ends too soon"
            raise ValueError(f"not valid {self.format}: {cause}") from None


def is_wrapper(document: Any) -> bool:
    return (
        type(document) is dict
        and len(document) == 2
        and "payload" in document
        and isinstance(document.get("schema", ""), dict | None)
    )


def _converter_of(schema: dict[str, Any] | None) -> Convert:
    try:
        return document_converter(schema) if schema else lambda payload: payload
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        raise ValueError("its schema is not one of Kafka Connect's") from None


def _reader_for(
    registry: Registry, number: int, unset: Container[str]
) -> tuple[str, Callable[[bytes], Any]]:
    schema, references = registry.schema(number)
    if schema.kind == "JSON":
        return f"JSON of schema {number}", read_json
    try:
        if schema.kind == "PROTOBUF":
            from .protobuf import protobuf_reader

            make_reader: Callable[..., Any] = partial(protobuf_reader, unset=unset)
        else:
            from .avro import avro_reader

            make_reader = avro_reader
    except ModuleNotFoundError:
        raise _needs_extra(schema.kind) from None
    try:
        return f"{schema.kind.title()} of schema {number}", make_reader(schema.text, references)
    except ModuleNotFoundError as error:
        # Other packages bring protobuf, but not Google's common types.
        if error.name == "google.type":
            raise _needs_extra(schema.kind) from None
        raise ValueError(f"schema {number} cannot be used: {error}") from None
    except ConnectionError:
        raise
    except Exception as error:
        raise ValueError(f"schema {number} cannot be used: {str(error)[:200]}") from None


def _needs_extra(kind: str) -> ConnectionError:
    """As when the registry is down, the topic waits and nothing is rejected."""
    return ConnectionError(
        f"to read {kind.title()} records, install trustream with the extra `{kind.lower()}`"
    )
