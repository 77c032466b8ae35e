"""The daemon as a process: with its outputs, and at the command of signals."""

import asyncio
import logging
import signal
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from rngwatch.cli.config_file import check_files
from rngwatch.daemon.config import Config
from rngwatch.daemon.core import Daemon
from rngwatch.outputs.logs import background_log
from rngwatch.outputs.notifications.notifier import Notifier
from rngwatch.outputs.web.access import Access
from rngwatch.outputs.web.server import listening
from rngwatch.sources.sockets import raise_file_limit
from rngwatch.support.errors import UserError, describe_crash

log = logging.getLogger(__name__)


def run_daemon(load: Callable[[], Config]) -> None:
    async def main() -> None:
        daemon = Daemon(config)
        logs.wants_json = lambda: daemon.config.notify.json_logs
        await serve(daemon, load)

    config = load()
    with background_log(lambda: config.notify.json_logs) as logs:
        asyncio.run(main())


async def serve(daemon: Daemon, load: Callable[[], Config] | None = None) -> None:
    """Run until SIGTERM, SIGINT or `daemon.stop`. On SIGHUP, `load` gives the new config."""
    raise_file_limit()
    loop = asyncio.get_running_loop()
    loop.set_exception_handler(_log_without_data)
    hung_up = asyncio.Event()
    loop.add_signal_handler(signal.SIGHUP, hung_up.set)
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, daemon.stop_after_arrivals)
    access = Access(daemon.config.daemon)
    async with listening(daemon, access) as url:
        subscribe_notifier(daemon)
        log.info("listening on %s (the live page, and /metrics)", url)
        reloader = asyncio.create_task(
            _on_each(hung_up, partial(reload, daemon, access, load or (lambda: daemon.config)))
        )
        try:
            await daemon.run()
        finally:
            reloader.cancel()


def subscribe_notifier(daemon: Daemon) -> None:
    """Have the daemon's events sent to its receivers, after what an earlier run left."""
    notifier = Notifier(daemon.config.notify, daemon.store)
    notifier.restore(daemon.store.undelivered)
    daemon.subscribe(notifier)


async def reload(daemon: Daemon, access: Access, load: Callable[[], Config]) -> None:
    """Load and apply the config again. If any part of it fails, the old one runs on."""
    await daemon.ready.wait()
    old = daemon.config.daemon
    try:
        config = await asyncio.to_thread(load)
        await asyncio.to_thread(check_files, config)
        new_access = Access(config.daemon)
        if config.daemon.listen != old.listen or bool(config.daemon.tls_cert) != bool(old.tls_cert):
            raise UserError("listen: a new address, or turning TLS on or off, needs a restart")
        await daemon.reload(config)
    except Exception as error:
        if isinstance(error, UserError):
            reason = daemon.reload_refusal = str(error)
        else:
            reason, daemon.reload_refusal = describe_crash(error), "a bug in rngwatch; see its log"
        log.error("reload failed, so the old config runs on: %s", reason)
    else:
        access.adopt(new_access)
        daemon.reload_refusal = None
        log.info("config reloaded")


async def _on_each(event: asyncio.Event, act: Callable[[], Awaitable[None]]) -> None:
    while True:
        await event.wait()
        event.clear()
        await act()


def _log_without_data(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Log a crash without a callback's arguments, which may be a stream's bytes."""
    error = context.get("exception")
    log.error("internal error\n%s", describe_crash(error) if error else "in the event loop")
