"""Log lines: one JSON object each for collectors, or plain text for a terminal."""

import json
import logging
import sys
from datetime import UTC, datetime
from typing import Any

# Whatever else a record holds came through `extra`.
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}
_STANDARD.add("_ray_timestamp_ns")


def _extra_fields(record: logging.LogRecord) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if name not in _STANDARD}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat("T", "milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **_extra_fields(record),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


class TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        fields = "".join(f" {name}={value}" for name, value in _extra_fields(record).items())
        line = f"{self.formatTime(record, '%X')} {record.levelname:7} {record.message}{fields}"
        # A message may quote an event, which must not forge a line or steer the terminal.
        return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)


def start_logging(as_json: bool, level: str = "info") -> None:
    """Log to standard error. Libraries are heard from their warnings up."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter() if as_json else TextFormatter())
    handler.setLevel(level.upper())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("trustream").setLevel(level.upper())
    logging.captureWarnings(True)
