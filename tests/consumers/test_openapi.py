"""Schemathesis tries the routes as the OpenAPI document describes them, and as it forbids."""

import os
import subprocess
import sys

import pytest

from tests.support.serving import Served, rating_events
from trustream.consumers.http.app import Application
from trustream.consumers.service.service import Service
from trustream.methods.durable import DurableRecommender
from trustream.stream.synthetic.generator import generate

EXAMPLES = os.environ.get("TRUSTREAM_TEST_EXAMPLES", "15")
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
]


def test_the_document_lists_every_route(tmp_path):
    with DurableRecommender(tmp_path) as stored:
        router = Application(Service(stored)).router
    served = {(route.path, verb.lower()) for route in router.routes for verb in route.methods}
    paths = router.openapi_schema.to_schema()["paths"]
    assert {(path, verb) for path in paths for verb in paths[path]} == {
        (path, verb)
        for path, verb in served
        if verb not in ("options", "head")
        and path != "/"
        and not path.startswith(("/static/", "/openapi.json"))
    }
    described = {entry["name"]: entry for entry in paths["/v1/predict"]["get"]["parameters"]}
    assert [name for name in described if described[name]["required"]] == ["user", "item"]


@pytest.mark.slow
def test_no_request_gets_a_5xx_or_an_answer_that_the_document_lacks(tmp_path):
    with Served(tmp_path / "state", key="key") as served:
        served.post(rating_events(generate(300, users=12, items=40).ratings))
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{served.url}/openapi.json"]
        command += ["--seed", "1", "--max-examples", EXAMPLES, "--checks", ",".join(CHECKS)]
        command += ["--phases", "coverage,fuzzing", "--suppress-health-check", "all"]
        command += ["--header", "Authorization: Bearer key"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr
        assert served.get("/v1/status")["events"] > 300
        assert [line for line in served.log_records() if line["level"] == "error"] == []
