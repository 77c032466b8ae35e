"""From a config entry or a URL to a source."""

from collections.abc import Collection, Iterable, Mapping
from itertools import combinations
from pathlib import Path

from rngwatch.config.sections import read_section
from rngwatch.sources.base import Source
from rngwatch.sources.command import Command
from rngwatch.sources.mqtt.source import MqttSource
from rngwatch.sources.nats.source import NatsSource
from rngwatch.sources.path import PathSource
from rngwatch.sources.serial import SerialPort
from rngwatch.sources.simulated import Simulated
from rngwatch.sources.stdin import StandardInput
from rngwatch.sources.tcp import TcpClient, TcpListener
from rngwatch.sources.udp import UdpListener
from rngwatch.sources.unix import UnixClient, UnixListener
from rngwatch.sources.url import EXPECTED, parse_url
from rngwatch.support.errors import UserError

SCHEMES: dict[str, type[Source]] = {
    "tcp": TcpListener,
    "tls": TcpListener,
    "tcp+connect": TcpClient,
    "tls+connect": TcpClient,
    "udp": UdpListener,
    "unix": UnixListener,
    "unix+connect": UnixClient,
    "mqtt": MqttSource,
    "mqtts": MqttSource,
    "nats": NatsSource,
    "nats+tls": NatsSource,
    "serial": SerialPort,
    "file": PathSource,
    "exec": Command,
    "simulate": Simulated,
}


def read_entry(
    entry: Mapping[str, object], other_keys: Collection[str] = (), folder: Path | None = None
) -> tuple[Source, dict[str, object]]:
    """Return the source for a `url` and options, and the values that they give to `other_keys`.

    Each option is valid alone; `check` tries them together. Relative paths start from `folder`.
    """
    text = entry.get("url")
    if not isinstance(text, str):
        raise UserError(f"url: {EXPECTED}")
    url, query = parse_url(text)
    if twice := sorted(query.keys() & entry.keys()):
        raise UserError(f"{twice[0]}: given both in the URL and beside it")
    if not url.scheme:
        kind: type[Source] = StandardInput if url.path == "-" else PathSource
    elif url.scheme in SCHEMES:
        kind = SCHEMES[url.scheme]
    else:
        raise UserError(f"no source has the scheme {url.scheme}; choose from {', '.join(SCHEMES)}")
    given = {key: value for key, value in {**query, **entry}.items() if key != "url"}
    options = read_section(given, [kind], folder or Path(), other_keys)
    source = kind(url.anchored(folder) if folder else url, **options)
    return source, {key: value for key, value in given.items() if key in other_keys}


def check_together(sources: Iterable[Source]) -> None:
    """Refuse sources that would take each other's bytes, port or name."""
    sources = list(sources)
    users: dict[str, Source] = {}
    for source in sources:
        named = {f"the name {source.stream_name}"} if source.stream_name else set()
        for claim in sorted(source.claims() | named):
            if claim in users:
                raise _conflict(users[claim], source, f"both use {claim}")
            users[claim] = source
    for first, second in combinations(sources, 2):
        if reason := first.clash(second.url):
            raise _conflict(first, second, reason)
        if first.name == second.name:
            raise _conflict(first, second, "give each a `name` of its own")


def _conflict(first: Source, second: Source, reason: str) -> UserError:
    return UserError(f"{first.name} and {second.name} cannot run together: {reason}")
