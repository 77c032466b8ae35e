"""A webhook's receiving end, on loopback."""

import asyncio
import time
from contextlib import asynccontextmanager

from aiohttp import web

from tests.running import eventually


class Hook:
    """It answers with `answers` in turn, and then with `status`. None is never to answer."""

    def __init__(self):
        self.status, self.answers = 200, []
        self.url = None
        self.requests, self.times, self.taken = [], [], []
        self.headers = {"Location": "/elsewhere"}

    async def handle(self, request):
        body = await request.json()
        self.requests.append(request)
        self.times.append(time.monotonic())
        status = self.answers.pop(0) if self.answers else self.status
        if status is None:
            await asyncio.Event().wait()
        if status == 200:
            self.taken.append(body)
        return web.Response(status=status, headers=self.headers)

    async def until(self, count):
        await eventually(lambda: len(self.taken) >= count)
        return self.taken


@asynccontextmanager
async def webhook(port=0, tls=None):
    hook, app = Hook(), web.Application()
    app.router.add_route("*", "/{path:.*}", hook.handle)
    runner = web.AppRunner(app, shutdown_timeout=0.01, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port, ssl_context=tls).start()
        hook.url = f"{'https' if tls else 'http'}://127.0.0.1:{runner.addresses[0][1]}"
        yield hook
    finally:
        await runner.cleanup()
