"""The options that say how the records of a topic or a file are read."""

import os
from pathlib import Path
from typing import Annotated, Any

import msgspec

from ..stream.records.mapping import RecordMapping
from ..stream.records.registry import RegistrySettings
from ..stream.values import shown
from .groups import OptionGroup
from .options import option

_TEXT_FIELDS = ("type", "user", "item", "action", "title", "text", "trustee", "segment")


def _option(flag: str, metavar: str, text: str, **details: Any) -> Any:
    return option(flag, text, "Records", metavar=metavar, **details)


def _file(flag: str, text: str) -> Any:
    return _option(flag, "FILE", text, exists=True, dir_okay=False)


@OptionGroup
def mapping_settings(
    fields: Annotated[
        list[str] | None,
        _option("--field", "OURS=THEIRS", "A field's name or path, as in user=context.userId."),
    ] = None,
    constants: Annotated[
        list[str] | None,
        _option("--constant", "OURS=VALUE", "A field that records lack, as in action=view."),
    ] = None,
    event_names: Annotated[
        list[str] | None,
        _option("--map-action", "THEIRS=OURS", "What an event's name means, as in buy=purchase."),
    ] = None,
    skip_if: Annotated[
        str | None, _option("--skip-if", "CONDITION", "Pass over records, by JMESPath.")
    ] = None,
    each: Annotated[
        str | None, _option("--each", "PATH", "A list that gives an event for each element.")
    ] = None,
    record_timezone: Annotated[
        str | None, _option("--timezone", "ZONE", "The zone of times that name none.")
    ] = None,
    attributes: Annotated[
        list[str] | None,
        _option("--attribute", "NAME", "Keep only these further fields of items. Repeat it."),
    ] = None,
    rows: Annotated[
        bool,
        option("--rows", "Each record is a table's row, which its key names.", "Records"),
    ] = False,
) -> RecordMapping:
    values = pairs("--constant", constants)
    return RecordMapping(
        fields=pairs("--field", fields),
        constants={name: _constant(name, text) for name, text in values.items()},
        actions=pairs("--map-action", event_names),
        skip_if=skip_if,
        each=each,
        rows=rows,
        timezone=record_timezone,
        attributes=list(attributes) if attributes else None,
    )


@OptionGroup
def registry_settings(
    registry: Annotated[
        str | None, _option("--registry", "URL", "The schema registry, for Avro and Protobuf.")
    ] = None,
    registry_user: Annotated[
        str | None,
        _option("--registry-user", "NAME", "Log in with TRUSTREAM_REGISTRY_PASSWORD."),
    ] = None,
    registry_ca: Annotated[
        Path | None, _file("--registry-ca", "Trust these PEM certificates, not the system's.")
    ] = None,
    registry_cert: Annotated[
        Path | None, _file("--registry-cert", "This client's PEM certificate.")
    ] = None,
    registry_key: Annotated[
        Path | None, _file("--registry-key", "The certificate's private key.")
    ] = None,
) -> RegistrySettings | None:
    if registry is None:
        return None
    files = (str(path) if path else None for path in (registry_ca, registry_cert, registry_key))
    return RegistrySettings(registry, registry_user, *registry_secrets(), *files)


def registry_secrets() -> tuple[str | None, str | None]:
    """The password and the token. Other users of the machine can read a command line."""
    return os.getenv("TRUSTREAM_REGISTRY_PASSWORD"), os.getenv("TRUSTREAM_REGISTRY_TOKEN")


def pairs(flag: str, given: list[str] | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in given or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise ValueError(f"{flag} takes NAME=VALUE, not {shown(pair)}")
        if found.setdefault(name, value) != value:
            raise ValueError(f"{flag} gives {name} twice")
    return found


def _constant(name: str, text: str) -> Any:
    try:
        return text if name in _TEXT_FIELDS else msgspec.json.decode(text)
    except msgspec.DecodeError:
        return text
