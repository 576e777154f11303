"""The ASGI application: every request passes the access check, and then Litestar's router."""

from typing import Any

from litestar import Litestar, MediaType, Request, Response
from litestar.exceptions import HTTPException
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme
from litestar.types import ASGIApp, Receive, Scope, Send

from ..service.service import VERSION, Service
from . import page
from .access import NO_KEYS, Keys
from .errors import RefusedError, describe
from .limits import MAX_BODY_BYTES, Limits
from .metrics import Metrics
from .routes import Routes

DEFAULT_LIMITS = Limits()
RETRY_AFTER_SECONDS = 1


class Application:
    def __init__(
        self, service: Service, keys: Keys = NO_KEYS, limits: Limits = DEFAULT_LIMITS
    ) -> None:
        self.limits, self._keys, self._metrics = limits, keys, Metrics(service)
        self._service = service
        self.routes = Routes(service, limits, self._metrics)
        self.router = Litestar(
            [*self.routes.handlers(), *page.page_routes()],
            exception_handlers={Exception: lambda _, error: self._turn_down(error)},
            request_max_body_size=MAX_BODY_BYTES,
            security=[{"key": []}] if keys else None,
            openapi_config=OpenAPIConfig(
                "trustream",
                VERSION,
                components=Components(
                    security_schemes={"key": SecurityScheme("http", scheme="bearer")}
                ),
                path="/openapi.json",
                render_plugins=[JsonRenderPlugin(path="/", media_type=MediaType.JSON)],
            ),
            logging_config=None,
            debug=False,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Ahead of the router, so that a stranger does not even learn which routes exist.
        try:
            scope["auth"] = self._keys.role_of(scope["path"], scope["headers"])
        except RefusedError as error:
            await self._refuse(scope, error)(scope, receive, send)
        else:
            await self.router(scope, receive, send)

    def _refuse(self, scope: Scope, error: Exception) -> ASGIApp:
        response: Response[Any] = self._turn_down(error)
        if response.status_code == 401:
            if scope["path"] == "/":
                # A browser cannot send a key with a link, so the page comes anyway and asks for it.
                response = page.file_response(status=401)
            response.set_header("WWW-Authenticate", "Bearer")
        return response.to_asgi_response(None, Request(scope))

    def _turn_down(self, error: Exception) -> Response[Any]:
        status, problem = describe(error)
        if isinstance(error, MemoryError):
            self._service.check_memory_soon()
        # Its frames hold both the request's body and the error, a cycle that only `gc` would free.
        error.__traceback__ = error.__context__ = error.__cause__ = None
        self._metrics.failures.labels(status).inc()
        headers = error.headers if isinstance(error, HTTPException) else None
        if status == 503:
            headers = {"Retry-After": str(RETRY_AFTER_SECONDS)}
        return Response(problem, status_code=status, headers=headers)
