"""Finds out whether a listener can start, before a reload stakes the old config on it."""

from contextlib import suppress
from typing import cast

from rngwatch.sources.base import Intake, Source
from rngwatch.sources.tcp import TcpListener
from rngwatch.sources.udp import UdpListener
from rngwatch.sources.unix import UnixListener


class _Listening(Exception):
    """Ends a trial at the moment that it has succeeded."""


class _Trial:
    """As much of an `Intake` as a listener uses before it takes any data."""

    def expect(self, stream: str) -> None:
        pass

    def deliver(self, stream: str, payload: bytes, resent: bool = False) -> None:
        raise NotImplementedError

    def set_up(self, up: bool, reason: str = "") -> None:
        raise _Listening


def is_listener(source: Source) -> bool:
    """Return whether it needs an address. Other sources wait for what they cannot reach."""
    return isinstance(source, TcpListener | UdpListener | UnixListener)


def is_in_the_way(running: Source, listener: Source) -> bool:
    """Return whether a running source may hold the listener's address."""
    return is_listener(running) and bool(
        listener.clash(running.url) or listener.claims() & running.claims()
    )


async def try_out(listener: Source) -> None:
    """Open the listener and close it again. Raises UserError if it cannot start."""
    with suppress(_Listening):
        await listener.run(cast(Intake, _Trial()))
