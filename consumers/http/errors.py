"""The one shape in which every request is turned down."""

import logging
import re
import textwrap

import msgspec
from litestar.exceptions import HTTPException
from msgspec import Struct

from .replies import MAX_BODY_BYTES

log = logging.getLogger(__name__)

MAX_MESSAGE_LENGTH = 500

# The product's own checks begin with the event and field at fault; msgspec's end with the field.
_OWN_FAULT = re.compile(
    r"(?:event (\d+): )?"
    r"(?:(type|user|item|rating|timestamp|title|tags?|text|hidden|trustee|value|method|at)\b)?"
)
_MSGSPEC_FAULT = re.compile(r"(.*?)(?: - at (?:`key` in )?`\$\.?((\w*).*)`)?", re.DOTALL)
_MSGSPEC_FIELD = re.compile(r"Object (missing required|contains unknown) field `(.*)`", re.DOTALL)


class Problem(Struct):
    """Why a request failed. `event` counts from 0 within the request's body."""

    error: str
    event: int | None = None
    field: str | None = None


class RefusedError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def describe(error: Exception) -> tuple[int, Problem]:
    """The status and body that answer a request which raised `error`."""
    match error:
        case RefusedError():
            return error.status, Problem(str(error))
        case HTTPException(status_code=413):
            return 413, Problem(f"the body is larger than {MAX_BODY_BYTES // 2**20} MiB")
        case HTTPException(status_code=404):
            return 404, Problem("no such route; /openapi.json lists them")
        case HTTPException():
            return error.status_code, Problem(error.detail.lower())
        case msgspec.ValidationError():
            return 400, _parameter_problem(str(error))
        case ValueError():
            return 400, _value_problem(str(error))
        case OSError():
            return 503, Problem(str(error))
    log.error("a request failed", exc_info=error)
    return 500, Problem("internal error; the service's log has the details")


def _value_problem(message: str) -> Problem:
    fault = _OWN_FAULT.match(message)
    assert fault
    event, field = fault.groups()
    return Problem(message, int(event) if event else None, "tags" if field == "tag" else field)


def _parameter_problem(message: str) -> Problem:
    fault = _MSGSPEC_FAULT.fullmatch(message)
    assert fault
    reason, place, field = fault.groups()
    if named := _MSGSPEC_FIELD.fullmatch(reason):
        field = named[2][:MAX_MESSAGE_LENGTH]
        missing = named[1] == "missing required"
        message = f"{field} is missing" if missing else f"{field!r} is not a parameter here"
    else:
        reason = textwrap.shorten(reason[: 2 * MAX_MESSAGE_LENGTH], MAX_MESSAGE_LENGTH)
        message = f"{place or 'body'}: {reason[0].lower()}{reason[1:]}"
    return Problem(message, field=field or None)
