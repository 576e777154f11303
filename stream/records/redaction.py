"""Taking fingerprints out of a rejected record, and out of the reason, before they are kept."""

import json
import re

from .mapping import RecordMapping
from .paths import DOTTED, FieldPath

HIDDEN = b'"(hidden)"'
_PLAIN_VALUE = rb'(?:"(?:[^"\\]|\\.)*+"|-?\d++|null)(?=\s*[,}])'


class FingerprintRedactor:
    """It goes by the field's name, since a broken record cannot be parsed.

    After anything but a plain JSON value the rest goes too: there is no telling where it ends.
    """

    def __init__(self, mapping: RecordMapping) -> None:
        names = {"fingerprint"}
        if path := mapping.fields.get("fingerprint"):
            is_dotted = DOTTED.fullmatch(path)
            names |= {path, *([path.rpartition(".")[2]] if is_dotted else FieldPath(path).mentions)}
        names |= {json.dumps(name)[1:-1] for name in names}
        self._field = re.compile(
            rb"""((?<!\w)(?:%b)\\*["']?\s*[:=]\s*+)(?:%b|.+)"""
            % (b"|".join(re.escape(name.encode()) for name in names), _PLAIN_VALUE),
            re.DOTALL,
        )

    def record(self, content: bytes) -> bytes:
        """Avro or Protobuf that could not be read has no names to go by."""
        if content.startswith(b"\0"):
            return HIDDEN
        return self._field.sub(rb"\1" + HIDDEN, content)

    def reason(self, text: str) -> str:
        return self.record(text.encode(errors="backslashreplace")).decode()
