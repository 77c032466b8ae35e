"""The HTTP listener: page, API, metrics and health, behind any TLS and password."""

import asyncio
import gzip
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler

from rngwatch.config.daemon import split_address
from rngwatch.daemon.core import Daemon
from rngwatch.outputs.metrics import CONTENT_TYPE, render_metrics
from rngwatch.outputs.web.access import Access
from rngwatch.outputs.web.api import Api
from rngwatch.outputs.web.page import add_page
from rngwatch.status import Snapshot
from rngwatch.support.errors import UserError, describe_crash

log = logging.getLogger(__name__)

_LONGEST_URL = 2**15  # a stream's name takes up to 12 bytes a letter
_OPEN_PATHS = ("/-/healthy", "/-/ready")


def make_app(daemon: Daemon, access: Access) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path not in _OPEN_PATHS and not access.admits(request):
            raise web.HTTPUnauthorized(headers={"WWW-Authenticate": 'Basic realm="rngwatch"'})
        try:
            return await handler(request)
        except (web.HTTPException, ConnectionError):
            raise
        except Exception as error:
            log.error("a request failed\n%s", describe_crash(error))
            raise web.HTTPInternalServerError from None

    async def metrics(request: web.Request) -> web.Response:
        compress = "gzip" in request.headers.get("Accept-Encoding", "")
        async with scraping:
            body = await asyncio.to_thread(_render, await daemon.snapshot(), compress)
        encoding = {"Content-Encoding": "gzip"} if compress else {}
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE, **encoding})

    async def healthy(_: web.Request) -> web.Response:
        return web.Response(text="rngwatch is running.\n")

    async def ready(_: web.Request) -> web.Response:
        if daemon.ready.is_set():
            return web.Response(text="rngwatch is ready.\n")
        return web.Response(status=503, text="rngwatch is starting or stopping.\n")

    scraping = asyncio.Lock()  # one at a time, so that many scrapers cannot crowd out the analysis
    app = web.Application(middlewares=[guard])
    app.router.add_get("/metrics", metrics)
    app.router.add_get("/-/healthy", healthy)
    app.router.add_get("/-/ready", ready)
    api = Api(daemon)
    app.add_routes(api.routes())
    app.on_shutdown.append(api.end)
    add_page(app)
    return app


@asynccontextmanager
async def listening(daemon: Daemon, access: Access) -> AsyncIterator[str]:
    """Serve while the block runs. Gives the listener's URL."""
    listen = daemon.config.daemon.listen
    # aiohttp logs a malformed request by quoting it, password and all.
    mute = logging.Logger("aiohttp", logging.CRITICAL)
    runner = web.AppRunner(
        make_app(daemon, access),
        access_log=None,
        logger=mute,
        shutdown_timeout=1,
        max_line_size=_LONGEST_URL,
    )
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, *split_address(listen), ssl_context=access.tls).start()
        except OSError as error:
            raise UserError(f"cannot listen on {listen}: {error.strerror}") from None
        host, port = runner.addresses[0][:2]
        host = f"[{host}]" if ":" in host else host
        yield f"{'https' if access.tls else 'http'}://{host}:{port}"
    finally:
        await runner.cleanup()


def _render(snapshot: Snapshot, compress: bool) -> bytes:
    text = render_metrics(snapshot)
    return gzip.compress(text, 1) if compress else text
