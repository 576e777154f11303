"""The OpenAPI document, made from the same classes that check requests and form answers."""

from typing import Any, get_type_hints

import msgspec

from ...stream.events import MAX_TAG_LENGTH, MAX_TAGS, MAX_TEXT_LENGTH, MAX_TITLE_LENGTH
from ..service.queries import QUERIES, Id, Query, SessionQuery
from ..service.service import VERSION, Status
from .access import HEALTH_PATHS
from .errors import Problem
from .replies import MAX_BATCH_EVENTS, MAX_BODY_BYTES, Accepted, Health, Samples

Schema = dict[str, Any]

_SCHEMAS = "#/components/schemas/"
_FAILURES = {
    400: "The request is wrong, and nothing was applied",
    401: "The API key is missing or wrong",
    403: "The request came from a foreign web page, or under a foreign host name",
    413: f"More than {MAX_BODY_BYTES:,} bytes, or more than {MAX_BATCH_EVENTS:,} events",
    503: "Not now; asking again is safe",
}
# uvicorn gives this answer itself.
_URL_TOO_LONG = {"text/plain": {"schema": {"type": "string", "description": "A URL over 64 KiB"}}}


def document(keyed: bool) -> Schema:
    builder = _Builder(401 if keyed else 403)
    for path, kind in QUERIES.items():
        builder.add_query("get", path, kind, parameters=_url_parameters(kind))
        builder.paths[path]["get"]["responses"]["400"]["content"] |= _URL_TOO_LONG
    builder.add_query(
        "post", "/v1/recommend", SessionQuery, 413, requestBody=_body(builder.schema(SessionQuery))
    )
    builder.schemas["Event"] = _event_schema()
    event = {"$ref": _SCHEMAS + "Event"}
    events = _body({"anyOf": [event, _array(event, MAX_BATCH_EVENTS)]})
    summary = "Apply events, all or none; answers once they are durable and visible"
    builder.add("post", "/v1/events", summary, Accepted, 400, 413, 503, requestBody=events)
    builder.add("get", "/v1/status", "Counts, lag, live error and drift", Status)
    builder.add("get", "/v1/activity", "Rate, lag and error over the last minutes", Samples)
    builder.add("get", "/healthz", "Fails when events cannot be taken or stored", Health, 503)
    builder.add("get", "/readyz", "Fails until warm and caught up", Health, 503)
    builder.add("get", "/metrics", "Prometheus metrics", str)

    components: Schema = {"schemas": builder.schemas}
    if keyed:
        components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path in HEALTH_PATHS:
            builder.paths[path]["get"]["security"] = []
            del builder.paths[path]["get"]["responses"]["401"]
    return {
        "openapi": "3.1.0",
        "info": {"title": "trustream", "version": VERSION},
        "paths": builder.paths,
        "components": components,
        "security": [{"key": []}] if keyed else [],
    }


class _Builder:
    def __init__(self, access_failure: int) -> None:
        self.paths: Schema = {}
        self.schemas: Schema = {}
        self._access_failure = access_failure

    def schema(self, kind: Any) -> Schema:
        (schema,), parts = msgspec.json.schema_components([kind], ref_template=_SCHEMAS + "{name}")
        self.schemas |= parts
        return schema

    def add_query(
        self, verb: str, path: str, kind: type[Query], *more: int, **details: Any
    ) -> None:
        answer = get_type_hints(kind.answer, localns={"Recommender": object})["return"]
        self.add(verb, path, str(kind.__doc__), answer, 400, *more, **details)

    def add(
        self, verb: str, path: str, summary: str, answer: Any, *failures: int, **details: Any
    ) -> None:
        responses = {"200": self._response("Success", answer)}
        for status in sorted([self._access_failure, *failures]):
            responses[str(status)] = self._response(_FAILURES[status], Problem)
        self.paths.setdefault(path, {})[verb] = {
            "operationId": f"{verb}_{path.rpartition('/')[2]}",
            "summary": summary,
            "responses": responses,
            **details,
        }

    def _response(self, description: str, kind: Any) -> Schema:
        media_type = "text/plain" if kind is str else "application/json"
        return {"description": description, "content": {media_type: {"schema": self.schema(kind)}}}


def _url_parameters(kind: type[Query]) -> list[Schema]:
    fields = msgspec.json.schema(kind)["$defs"][kind.__name__]
    return [
        {"name": name, "in": "query", "required": name in fields["required"]}
        | {"schema": _without_null(schema)}
        for name, schema in fields["properties"].items()
    ]


def _without_null(schema: Schema) -> Schema:
    """A URL has no null: a parameter is left out instead."""
    choices = [choice for choice in schema.get("anyOf", [schema]) if choice != {"type": "null"}]
    return choices[0] if len(choices) == 1 else {"anyOf": choices}


def _body(schema: Schema) -> Schema:
    return {"required": True, "content": {"application/json": {"schema": schema}}}


def _array(items: Schema, most: int) -> Schema:
    return {"type": "array", "items": items, "maxItems": most}


def _text(longest: int) -> Schema:
    return {"type": "string", "maxLength": longest}


def _event_schema() -> Schema:
    """Events are parsed by hand, from looser forms than their classes hold."""
    an_id = msgspec.json.schema(Id)
    timestamp = {
        "type": ["number", "string"],
        "description": "Unix seconds, milliseconds or ISO 8601. By default the time of arrival.",
    }

    def event(kind: str, required: Schema, **optional: Schema) -> Schema:
        nullable = {
            name: {"anyOf": [schema, {"type": "null"}]}
            for name, schema in (optional | {"timestamp": timestamp}).items()
        }
        return {
            "title": kind,
            "type": "object",
            "properties": {"type": {"const": kind}, **required, **nullable},
            "required": [*required] if kind == "rating" else ["type", *required],
        }

    rating = {"type": "number", "description": "Within the service's scale."}
    trust = event("trust", {"user": an_id, "trustee": an_id})
    trust["properties"]["value"] = {"type": "number", "minimum": 0, "maximum": 1, "default": 1}
    item = event(
        "item",
        {"item": an_id},
        title=_text(MAX_TITLE_LENGTH),
        tags=_array(_text(MAX_TAG_LENGTH), MAX_TAGS),
        text=_text(MAX_TEXT_LENGTH),
        hidden={"type": "boolean"},
    )
    return {
        "oneOf": [
            event("rating", {"user": an_id, "item": an_id, "rating": rating}),
            event("delete", {"user": an_id, "item": an_id}),
            event("forget", {"user": an_id}),
            item,
            trust,
        ]
    }
