"""Whom a record is about, although it gives no event: it is rejected, or passed over."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import Any

from ..values import to_id
from .formats import DocumentReader
from .json_text import read_json
from .mapper import Fields, Mapper
from .mapping import RecordMapping
from .paths import FieldPath
from .rows import KEY

_JSON_ID = rb'"(?:[^"\\]|\\.)*+"|-?\d++(?![\w.])'


class UserFinder:
    """Goes by where the mapping has users, since an id such as 7 may also be anything else."""

    def __init__(self, mapping: RecordMapping, documents: DocumentReader) -> None:
        self._documents, self._mapper = documents, Mapper(mapping, lambda notice: None)
        paths = (mapping.fields.get(ours, ours) for ours in ("user", "trustee", "from"))
        self._paths = [FieldPath(path) for path in paths if path]
        names = (re.escape(path.text.rpartition(".")[2].encode()) for path in self._paths)
        self._in_broken_json = re.compile(rb'"(?:%b)"\s*:\s*(%b)' % (b"|".join(names), _JSON_ID))

    def users_in(self, key: bytes | None, value: bytes | None) -> list[str]:
        users = []
        try:
            document = self._documents.read(value) if value else {}
        except ValueError:
            for text in self._in_broken_json.findall(value or b""):
                with suppress(ValueError):
                    users.append(to_id(read_json(text)))
        else:
            around = {KEY: self._documents.read_key(key), "payload": document}
            for part, path in product(self._parts(document), self._paths):
                with suppress(ValueError):
                    users.append(to_id(path.read(around | part)))
        return list(dict.fromkeys(users))

    def _parts(self, document: Any) -> Iterator[Fields]:
        """Whatever might have been an event: also a change's rows, and the elements of `each`."""
        for record in document if isinstance(document, list) else [document]:
            if not isinstance(record, dict):
                continue
            for part in (record, record.get("before"), record.get("after")):
                if isinstance(part, dict):
                    yield part
                    with suppress(ValueError):
                        yield from self._mapper.split(part)
