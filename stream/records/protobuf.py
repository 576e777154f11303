"""Protobuf records, read by the descriptors that a registry gives."""

import base64
from collections.abc import Callable, Container
from contextlib import suppress
from datetime import UTC
from importlib import import_module
from typing import Any

from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto

from .logical_types import decimal_from, shortest_float32

_DECIMAL_FILE = "confluent/type/decimal.proto"
_DECIMAL_FIELDS = {
    "value": FieldDescriptorProto.TYPE_BYTES,
    "precision": FieldDescriptorProto.TYPE_UINT32,
    "scale": FieldDescriptorProto.TYPE_INT32,
}
_AS_ONE_VALUE: dict[str, Callable[[Any], Any]] = {
    "google.protobuf.Timestamp": lambda moment: moment.ToDatetime(UTC),
    "google.protobuf.Struct": json_format.MessageToDict,
    "google.protobuf.Value": json_format.MessageToDict,
    "google.protobuf.ListValue": json_format.MessageToDict,
    "google.type.Money": lambda money: money.units + money.nanos / 1e9,
    "confluent.type.Decimal": lambda number: decimal_from(number.value, number.scale),
}


def protobuf_reader(
    text: str, references: dict[str, str], unset: Container[str]
) -> Callable[[bytes], Any]:
    pool = descriptor_pool.DescriptorPool()
    for name, each in (*references.items(), ("record.proto", text)):
        if "{" in each:
            raise ConnectionError(
                "the schema registry gives Protobuf only as source text; it must support "
                "format=serialized"
            )
        file = FileDescriptorProto.FromString(base64.b64decode(each))
        file.name = name
        _add(pool, file)
    messages = pool.FindFileByName(file.name).message_types_by_name
    outermost = [messages[message.name] for message in file.message_type]

    def read_record(payload: bytes) -> Any:
        first, *inner, start = _message_path(payload)
        descriptor = outermost[first]
        for index in inner:
            descriptor = descriptor.nested_types[index]
        return _plain(
            message_factory.GetMessageClass(descriptor).FromString(payload[start:]), unset
        )

    return read_record


def _add(pool: Any, file: FileDescriptorProto) -> None:
    """Writers leave well-known imports out of the registry. The others hold only options."""
    needed = [name for name in file.dependency if _provide(pool, name)]
    if len(needed) < len(file.dependency):
        file.ClearField("dependency")
        file.ClearField("public_dependency")
        file.dependency.extend(needed)
    pool.Add(file)


def _provide(pool: Any, name: str) -> bool:
    with suppress(KeyError):
        return bool(pool.FindFileByName(name))
    if name == _DECIMAL_FILE:
        file = FileDescriptorProto(name=name, package="confluent.type", syntax="proto3")
        fields = file.message_type.add(name="Decimal").field
        for number, (field, kind) in enumerate(_DECIMAL_FIELDS.items(), 1):
            fields.add(name=field, number=number, type=kind)
    elif name.startswith(("google/protobuf/", "google/type/")):
        module = import_module(name.removesuffix(".proto").replace("/", ".") + "_pb2")
        file = FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
    else:
        return False
    _add(pool, file)
    return True


def _message_path(payload: bytes) -> list[int]:
    """The indexes that lead to the record's message in its file, and then where the record starts.

    They are zigzag varints after their count. A count of zero stands for the first message.
    """
    numbers: list[int] = []
    value = shift = 0
    for at, byte in enumerate(payload[:64], 1):
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            numbers.append(value >> 1)
            value = shift = 0
            if len(numbers) > numbers[0]:
                return [*(numbers[1:] or [0]), at]
    raise ValueError("it does not say which message it is")


def _plain(message: Any, unset: Container[str]) -> Any:
    descriptor = message.DESCRIPTOR
    if descriptor.full_name in _AS_ONE_VALUE:
        return _AS_ONE_VALUE[descriptor.full_name](message)
    if descriptor.file.name == "google/protobuf/wrappers.proto":
        return message.value
    return {field.name: _field_value(message, field, unset) for field in descriptor.fields}


def _field_value(message: Any, field: Any, unset: Container[str]) -> Any:
    if field.has_presence and not message.HasField(field.name):
        return None
    value = getattr(message, field.name)
    if not field.is_repeated:
        is_default = not (value or field.has_presence or field.enum_type)
        return None if is_default and field.name in unset else _one_value(value, field, unset)
    if field.message_type and field.message_type.GetOptions().map_entry:
        entry = field.message_type.fields_by_name["value"]
        return {str(key): _one_value(value[key], entry, unset) for key in value}
    return [_one_value(each, field, unset) for each in value]


def _one_value(value: Any, field: Any, unset: Container[str]) -> Any:
    if field.message_type:
        return _plain(value, unset)
    if field.enum_type and value in field.enum_type.values_by_number:
        return field.enum_type.values_by_number[value].name
    if field.type == FieldDescriptorProto.TYPE_FLOAT:
        return shortest_float32(value)
    return value
