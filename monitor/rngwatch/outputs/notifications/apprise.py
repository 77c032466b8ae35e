"""Notifications to an Apprise URL. All of it may be secret, so no message quotes any."""

import asyncio
import json
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager
from dataclasses import field
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rngwatch.config.fields import setting
from rngwatch.config.notify import Send
from rngwatch.config.sections import read_section
from rngwatch.config.units import parse_duration
from rngwatch.outputs.notifications.secret_url import SecretUrl
from rngwatch.support.errors import UserError

if TYPE_CHECKING:
    from rngwatch.outputs.notifications.apprise_service import Service


class AppriseUrl(SecretUrl):
    """A chat or paging service. Its URL is read for each session, so it can be rotated."""

    gather: float = setting(2.0, parse=parse_duration, between=(0, 3600))
    timeout: float = setting(30.0, parse=parse_duration, between=(0.001, 1e9))
    _services: "list[Service]" = field(default_factory=list, init=False, repr=False, compare=False)
    """The service of the latest URL. It is kept, since it remembers its rate and its alerts."""

    def _check_together(self) -> None:
        if not find_spec("apprise"):
            raise UserError("Apprise needs an extra; in a checkout: pip install '.[apprise]'")
        super()._check_together()
        self._service()

    @property
    def gather_seconds(self) -> float:
        return 0.0 if self._services[0].is_pager else self.gather

    @asynccontextmanager
    async def session(self) -> AsyncIterator[Send]:
        service = self._service()

        async def send(body: bytes) -> None:
            payloads = json.loads(body) if self.gather_seconds else [json.loads(body)]
            async with asyncio.timeout(self.timeout):
                await _in_own_thread(lambda: service.send(payloads))

        yield send

    def _service(self) -> "Service":
        from rngwatch.outputs.notifications.apprise_service import Service

        url = self.read_url()
        if not self._services or self._services[0].url != url:
            self._services[:] = [Service(url)]
        return self._services[0]


def read_apprise(entry: dict[str, Any], folder: Path) -> AppriseUrl:
    return AppriseUrl(**read_section(entry, [AppriseUrl], folder, ["name"]))


async def _in_own_thread(call: Callable[[], None]) -> None:
    """Run a call that may hang. In the loop's pool it would hold up sources, and the exit."""
    future: Future[None] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            call()
            future.set_result(None)
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="apprise", daemon=True).start()
    await asyncio.wrap_future(future)
