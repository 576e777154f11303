"""The one shape in which every request is turned down."""

import logging
import re
import textwrap

import msgspec
from litestar.exceptions import HTTPException
from litestar.openapi import ResponseSpec

from ...stream.records.json_text import TooLargeError
from .limits import MAX_BODY_BYTES, MIB
from .replies import Problem

log = logging.getLogger(__name__)

MAX_MESSAGE_LENGTH = 500

# The product's own checks begin with the event and field at fault; msgspec's end with the field.
_OWN_FAULT = re.compile(
    r"(?:event (\d+): )?"
    r"(?:(type|id|user|item|ratings?|action|count|timestamp|title|tags?|text|hidden|trustee|value"
    r"|deleted|method|at|producer|session|where|offset)\b)?"
)
_MSGSPEC_FAULT = re.compile(r"(.*?)(?: - at (?:`key` in )?`\$\.?((\w*).*)`)?", re.DOTALL)
_MSGSPEC_FIELD = re.compile(r"Object (missing required|contains unknown) field `(.*)`", re.DOTALL)

_MEANINGS = {
    400: "The request is wrong, and nothing was applied",
    401: "The API key is missing or wrong",
    403: "The key is read-only or, with no keys, the request came from a foreign page or host name",
    408: "The request was not sent in time",
    413: "The body, an event or the number of events is too large",
    431: "The URL and headers are too large",
    503: "Not now; asking again is safe",
    504: "The query was stopped at the service's deadline",
}


class RefusedError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def failing_with(*statuses: int) -> dict[int, ResponseSpec]:
    """A handler's failures, for the OpenAPI document. Any request may fail to reach it."""
    return {
        status: ResponseSpec(Problem, generate_examples=False, description=_MEANINGS[status])
        for status in sorted([400, 401, 403, 408, 431, *statuses])
    }


def describe(error: Exception) -> tuple[int, Problem]:
    """The status and body that answer a request which raised `error`."""
    match error:
        case RefusedError():
            return error.status, Problem(str(error))
        case HTTPException(status_code=413):
            return 413, Problem(f"the body is larger than {MAX_BODY_BYTES // MIB} MiB")
        case HTTPException(status_code=404):
            return 404, Problem("no such route; /openapi.json lists them")
        case HTTPException():
            return error.status_code, Problem(error.detail.lower())
        case msgspec.ValidationError():
            return 400, _parameter_problem(str(error))
        case TooLargeError():
            return 413, _value_problem(str(error))
        case ValueError():
            return 400, _value_problem(str(error))
        case PermissionError():
            return 403, Problem(str(error))
        case MemoryError():
            log.error("a request ran out of memory")
            return 503, Problem("the service is out of memory")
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
