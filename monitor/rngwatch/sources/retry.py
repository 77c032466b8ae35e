"""Trying a source again, and how a failure is told without data or secrets."""

import asyncio
import os
import ssl
import time
from collections.abc import Awaitable, Callable

from rngwatch.sources.base import Intake
from rngwatch.support.backoff import Backoff
from rngwatch.support.errors import UserError

FIRST_DELAY = 0.1
LONGEST_DELAY = 5.0


class Down(Exception):
    """The source cannot be read for now. The message holds no data or secret."""


async def keep_trying(intake: Intake, attempt: Callable[[Intake], Awaitable[None]]) -> None:
    """Repeat `attempt` until it returns, waiting longer after each quick failure."""
    backoff = Backoff(FIRST_DELAY, LONGEST_DELAY)
    while True:
        started = time.monotonic()
        try:
            return await attempt(intake)
        except (Down, UserError, OSError) as error:
            intake.set_up(False, explain(error))
        stop_if_cancelled()
        if time.monotonic() - started > LONGEST_DELAY:
            backoff.reset()
        await backoff.wait()


def stop_if_cancelled() -> None:
    """Raise a cancellation that a library swallowed, as Python 3.11's `wait_for` can."""
    task = asyncio.current_task()
    if task and task.cancelling():
        raise asyncio.CancelledError


def explain(error: BaseException) -> str:
    """Return a phrase for a failure, without any text of a library that might quote its input."""
    match error:
        case Down() | UserError():
            return str(error)
        case ssl.SSLCertVerificationError():
            return f"the certificate is not trusted ({error.verify_message})"
        case ssl.SSLError():
            return "TLS failed: " + (error.reason or "not PEM").replace("_", " ").lower()
        case TimeoutError():
            return "timed out"
        case OSError(errno=int(code)):
            return os.strerror(code) if code > 0 else str(error.strerror)
        case ConnectionError():
            return "the connection was closed"
    return type(error).__name__
