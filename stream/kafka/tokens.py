"""Tokens for SASL OAUTHBEARER: from an OAuth 2 server by client credentials, or from a file."""

import time
from urllib.parse import quote_plus

import msgspec
from kafka.net.sasl.oauth import AbstractTokenProvider

from .cluster import Cluster

TOKEN_SECONDS = 5
# A broker has a connection log in again at 85% to 95% of its token's life, with a newer token.
REUSED_SHARE_OF_LIFE = 0.5


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 0


class Tokens(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._token, self._renew_at = "", 0.0

    def token(self) -> str:
        if self._cluster.token_file:
            return self._cluster.token_file.read_text().strip()
        if time.monotonic() >= self._renew_at:
            grant = self._request()
            self._token = grant.access_token
            self._renew_at = time.monotonic() + grant.expires_in * REUSED_SHARE_OF_LIFE
        return self._token

    def extensions(self) -> dict[str, str]:
        return dict(self._cluster.token_extensions)

    def _request(self) -> _Grant:
        import httpx

        cluster, url = self._cluster, str(self._cluster.token_url)
        form = {"grant_type": "client_credentials"}
        if cluster.token_scope:
            form["scope"] = cluster.token_scope
        # RFC 6749 has both form-encoded before they are joined.
        login = quote_plus(cluster.username or ""), quote_plus(cluster.password or "")
        try:
            answer = httpx.post(url, data=form, auth=login, timeout=TOKEN_SECONDS)
            if answer.status_code in (400, 401, 403):
                raise PermissionError(
                    f"{url} refused access ({answer.status_code}): check --kafka-user, "
                    "TRUSTREAM_KAFKA_PASSWORD and --kafka-token-scope"
                )
            return msgspec.json.decode(answer.raise_for_status().content, type=_Grant, strict=False)
        except (httpx.HTTPError, msgspec.MsgspecError) as error:
            raise ConnectionError(f"no token from {url}: {error}") from None
