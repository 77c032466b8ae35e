"""From a config entry or a URL to a source."""

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from itertools import combinations

from pydantic import ValidationError

from rngwatch.sources.base import Source
from rngwatch.sources.command import Command
from rngwatch.sources.model import SourceModel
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

SCHEMES: dict[str, type[SourceModel]] = {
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


def source_from(entry: Mapping[str, object]) -> SourceModel:
    """The source for an entry with a `url` and options. It opens nothing; raises UserError."""
    source = parse_entry(entry)
    source.check()
    return source


def parse_entry(entry: Mapping[str, object]) -> SourceModel:
    """The entry's options, each valid alone."""
    return split_entry(entry, ())[0]


def split_entry(
    entry: Mapping[str, object], other_keys: Collection[str]
) -> tuple[SourceModel, dict[str, object]]:
    """The source, and what is given for keys that are not its own, in the URL or beside it."""
    text = entry.get("url")
    if not isinstance(text, str):
        raise UserError(f"url: {EXPECTED}")
    url, query = parse_url(text)
    if twice := sorted(query.keys() & entry.keys()):
        raise UserError(f"{twice[0]}: given both in the URL and beside it")
    if not url.scheme:
        kind: type[SourceModel] = StandardInput if url.path == "-" else PathSource
    elif url.scheme in SCHEMES:
        kind = SCHEMES[url.scheme]
    else:
        raise UserError(f"no source has the scheme {url.scheme}; choose from {', '.join(SCHEMES)}")
    options = {**query, **entry, "url": url}
    others = {key: options.pop(key) for key in other_keys if key in options}
    known = [field.alias or key for key, field in kind.model_fields.items()]
    if unknown := [key for key in options if key not in known]:
        close = get_close_matches(unknown[0], [*known, *other_keys], 1)
        raise UserError(
            f"{unknown[0]}: unknown key; this source's options are {', '.join(known[1:])}"
            + (f"; did you mean {close[0]}?" if close else "")
        )
    try:
        return kind.model_validate(options), others
    except ValidationError as error:
        # Its own text is meant for programmers, and its details hold the input.
        problems = (
            f"{e['loc'][0]}: {e['msg'].removeprefix('Value error, ')}" for e in error.errors()
        )
        raise UserError("; ".join(problems)) from None


def check_together(sources: Iterable[Source]) -> None:
    """Refuse sources that would take each other's bytes, port or name."""
    models = [source for source in sources if isinstance(source, SourceModel)]
    users: dict[str, SourceModel] = {}
    for source in models:
        named = {f"the name {source.stream_name}"} if source.stream_name else set()
        for claim in sorted(source.claims() | named):
            if claim in users:
                raise _conflict(users[claim], source, f"both use {claim}")
            users[claim] = source
    for first, second in combinations(models, 2):
        if reason := first.clash(second):
            raise _conflict(first, second, reason)
        if first.name == second.name:
            raise _conflict(first, second, "give each a `name` of its own")


def _conflict(first: SourceModel, second: SourceModel, reason: str) -> UserError:
    return UserError(f"{first.name} and {second.name} cannot run together: {reason}")
