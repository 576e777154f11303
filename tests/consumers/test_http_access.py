import re

import pytest

from tests.support.serving import Served
from trustream.consumers.http.access import Keys
from trustream.methods.names import METHODS

KEY = "s3cret-of-the-test"
NEXT_KEY, READ_KEY = "the-next-key", "a-key-that-reads"
RATING = '{"user": "a", "item": "x", "rating": 3}'


@pytest.fixture(scope="module")
def keyless(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("state")) as served:
        yield served


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    keys = "--api-key", KEY, "--api-key", NEXT_KEY
    env = {"TRUSTREAM_READ_KEY": f"another {READ_KEY}"}
    with Served(tmp_path_factory.mktemp("state"), *keys, key=KEY, env=env) as served:
        yield served


def test_it_listens_on_loopback_by_default(keyless):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+", keyless.url)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
def test_another_address_needs_a_key(tmp_path, host):
    no_key = {"TRUSTREAM_API_KEY": ""}
    with Served(tmp_path / "state", "--host", host, env=no_key, wait=False) as served:
        assert served.wait_exit() == 1
        assert "TRUSTREAM_API_KEY" in served.log()
    assert not served.state.exists()
    Keys([KEY]).require_for(host)


def test_an_empty_key_is_refused(tmp_path):
    with Served(tmp_path, "--api-key", "", wait=False) as served:
        assert served.wait_exit() == 1
        assert "API key" in served.log()


@pytest.mark.parametrize(
    "given", ["", "Bearer", f"Bearer {KEY[:-1]}", f"Bearer {KEY}x", f"Basic {KEY}", b"Bearer \xff"]
)
def test_every_route_but_the_health_ones_needs_the_key(keyed, given):
    paths = keyed.get("/openapi.json")["paths"]
    routes = [(verb, path) for path in paths for verb in paths[path]]
    others = ["/", "/openapi.json", "/nothing", "/v1/status/", "/healthz/%2e%2e/v1/status"]
    for verb, path in [*routes, *(("get", path) for path in others)]:
        response = keyed.client.request(verb, path, headers={"Authorization": given})
        assert response.status_code == (200 if path in ("/healthz", "/readyz") else 401), path


@pytest.mark.parametrize("key", [KEY, NEXT_KEY])
def test_each_of_several_keys_is_valid(keyed, key):
    headers = {"Authorization": f"Bearer {key}"}
    assert keyed.client.post("/v1/events", content=RATING, headers=headers).is_success
    assert keyed.client.get("/v1/users", headers=headers).is_success


def test_a_read_only_key_cannot_write_erase_or_list_users(keyed):
    def as_reader(verb, path, **details):
        headers = {"Authorization": f"Bearer {READ_KEY}"}
        return keyed.client.request(verb, path, headers=headers, **details)

    rated = [("me", "x", 5), ("me", "y", 1), ("private", "x", 5), ("private", "y", 1)]
    rated.append(("private", "z", 5))
    keyed.post([{"user": user, "item": item, "rating": rating} for user, item, rating in rated])
    keyed.post({"type": "trust", "user": "me", "trustee": "private"})
    for path in ("/v1/events", "/v1/events/", "/v1//events"):
        assert as_reader("POST", path, json={"type": "forget", "user": "me"}).status_code == 403
    assert as_reader("GET", "/v1/users").status_code == 403
    assert len(as_reader("GET", "/v1/history?user=me").json()["items"]) == 2

    # Whatever it may ask, by any method, names no other user.
    assert "private" in keyed.client.get("/v1/explain?user=me&item=z&method=user-cf").text
    answered = set()
    for path, operations in keyed.get("/openapi.json")["paths"].items():
        known = {entry["name"] for entry in operations.get("get", {}).get("parameters", [])}
        for method in METHODS if "method" in known else [None]:
            asked = {"user": "me", "item": "z", "method": method}
            asked = {name: value for name, value in asked.items() if name in known}
            for response in (
                as_reader("GET", path, params=asked),
                as_reader("POST", path, json=asked),
            ):
                assert "private" not in response.text, (path, method)
                answered |= {path} if response.is_success else set()
    assert {"/v1/predict", "/v1/explain", "/v1/recommend", "/v1/status", "/metrics"} < answered


def test_a_key_cannot_be_of_both_kinds():
    with pytest.raises(ValueError, match="both"):
        Keys([KEY], [KEY])


@pytest.mark.parametrize("path", ["/static/%2e%2e/v1/status", "/static/..%2fapp.py", "/static/"])
def test_the_open_folder_of_the_page_leads_nowhere_else(keyed, path):
    assert keyed.client.get(path, headers={"Authorization": ""}).status_code == 404


def test_the_key_opens_it_under_any_name_and_is_never_logged(keyed):
    behind_a_proxy = {"Host": "ratings.example", "Origin": "https://ratings.example"}
    assert keyed.client.post("/v1/events", content=RATING, headers=behind_a_proxy).is_success
    keyed.client.get("/v1/predict", params={"key": KEY})
    assert KEY not in keyed.log() + keyed.client.get("/metrics").text
    assert len(keyed.log_records()) == len(keyed.log().splitlines())


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example:8000", "Origin": "http://rebound.example:8000"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Host": "localhost.rebound.example"},
    ],
    ids=str,
)
def test_a_foreign_page_can_neither_write_nor_read(keyless, headers):
    written = keyless.client.post("/v1/events", content=RATING, headers=headers)
    read = keyless.client.get("/v1/users", headers=headers)
    assert written.status_code == read.status_code == 403
    assert "access-control-allow-origin" not in read.headers
    assert keyless.get("/v1/status")["events"] == 0


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:80", "127.0.0.1:9000", "[::1]:8000"])
def test_its_own_page_can(keyless, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    assert keyless.client.post("/v1/events", content="[]", headers=headers).is_success


def test_another_site_may_link_to_the_page_but_not_frame_it(keyless):
    response = keyless.client.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert response.is_success
    assert "frame-ancestors 'none'" in response.headers["content-security-policy"]
