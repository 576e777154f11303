"""A small schema registry on loopback, with as much of Confluent's interface as clients use."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


class SmallRegistry:
    """Set `status` to answer every request with it, and `login` to require that header."""

    def __init__(self):
        self.schemas, self.subjects, self.requests = [], {}, []
        self.status = self.login = None
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.registry = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, path, query, body):
        match [unquote(step) for step in path.strip("/").split("/")], body:
            case ["subjects", subject, *_], {"schema": _}:
                return 200, self._register(subject, body)
            case ["schemas", "ids", number], None if 0 < int(number) <= len(self.schemas):
                return 200, _as_asked(self.schemas[int(number) - 1], query)
            case ["schemas", "ids", _], None:
                return 404, {"error_code": 40403, "message": "Schema not found"}
            case ["subjects", subject, "versions", version], None:
                return 200, _as_asked(self.subjects[subject][int(version) - 1], query)
        return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}

    def _register(self, subject, schema):
        if schema.get("schemaType") == "AVRO":
            del schema["schemaType"]  # The default goes unsaid.
        versions = self.subjects.setdefault(subject, [])
        for known in (self.schemas, versions):
            if schema not in known:
                known.append(schema)
        place = {"id": self.schemas.index(schema) + 1, "version": versions.index(schema) + 1}
        return schema | place | {"subject": subject}


def _as_asked(schema, query):
    """Protobuf comes as source text, unless its descriptor is asked for."""
    if schema.get("schemaType") == "PROTOBUF" and query.get("format") != ["serialized"]:
        return schema | {"schema": 'syntax = "proto3"; message Unreadable {}'}
    return schema


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        registry, address = self.server.registry, urlsplit(self.path)
        registry.requests.append(address.path)
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if registry.status:
            status, answer = registry.status, {"error_code": registry.status, "message": "No"}
        elif registry.login and self.headers["Authorization"] != registry.login:
            status, answer = 401, {"error_code": 401, "message": "Unauthorized"}
        else:
            body = json.loads(content) if content else None
            status, answer = registry.answer(address.path, parse_qs(address.query), body)
        text = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST = respond  # noqa: N815

    def log_message(self, *_):
        pass
