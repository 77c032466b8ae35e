"""A source's URL. urllib would take an MQTT filter's `#` for a fragment and its `+` for a space."""

import ipaddress
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from rngwatch.config.sections import anchored
from rngwatch.config.values import parse_path
from rngwatch.support.errors import UserError
from rngwatch.support.text import printable

EXPECTED = "expected a path, or a URL such as tcp://127.0.0.1:9000"
_SCHEME = re.compile(r"(exec):(?://)?|(unix|serial|file):(?://)?|([a-z][a-z0-9+]*)://", re.I)
# A command may hold a question mark of its own, so only these keys begin its query.
_COMMAND_QUERY = re.compile(r"\?(?=(?:name|shell|once|rate)=)")
_PATH_QUERY = re.compile(r"\?(?=[\w-]+(?:[=&]|$))")
_FILE_SCHEMES = {"unix", "unix+connect", "serial", "file"}


@dataclass(frozen=True)
class Url:
    """A URL or a plain path, without its query."""

    scheme: str  # empty for a plain path
    path: str
    host: str = ""
    port: int | None = None
    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)

    @property
    def address(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port is None else f"{host}:{self.port}"

    @property
    def machine(self) -> str:
        """The host, with the spellings of loopback made one."""
        return "127.0.0.1" if self.host in ("localhost", "::1") else self.host

    def anchored(self, folder: Path) -> "Url":
        """Return the URL with its file's path, if it has one, starting from `folder`."""
        if self.scheme not in {"", *_FILE_SCHEMES} or not self.path:
            return self
        return replace(self, path=str(anchored(parse_path(self.path), folder)))

    def require_host_and_port(self) -> None:
        if not self.port or self.path or self.username is not None:
            raise UserError(f"expected {self.scheme}://HOST:PORT, with a port and no path or user")

    def require_path(self) -> None:
        if not self.path:
            raise UserError(f"expected a path after {self.scheme}://")

    def __str__(self) -> str:
        """Return the URL without credentials or query."""
        if not self.scheme:
            return self.path
        separator = "/" if self.host and self.path else ""
        return f"{self.scheme}://{self.address}{separator}{self.path}"


def parse_url(text: str) -> tuple[Url, dict[str, str]]:
    """Return the URL and its query's options. No error quotes it: it may hold a password."""
    text = text.strip()
    if printable(text) != text and not text.startswith("exec:"):
        raise UserError("a path or URL holds a control character or invalid UTF-8")
    if not text or "\0" in unquote(text):
        raise UserError(EXPECTED)
    found = _SCHEME.match(text)
    if not found:
        return _plain_path(text)
    scheme, rest = "".join(found.groups("")).lower(), text[found.end() :]
    if scheme == "exec":
        command, *queries = _COMMAND_QUERY.split(rest, maxsplit=1)
        return Url(scheme, command), _options("".join(queries))
    location, _, query = rest.partition("?")
    if scheme in {*_FILE_SCHEMES, "simulate"}:
        return Url(scheme, unquote(location)), _options(query)
    authority, _, path = location.partition("/")
    if ":" in authority and re.match("[/?][^/=]*@", rest[len(authority) :]):
        raise UserError("write / and ? in a password as %2F and %3F, and @ in a topic as %40")
    return _network_url(scheme, authority, unquote(path)), _options(query)


def host_of(address: str) -> str:
    """Return a sender's address, the same whether it came to an IPv4 or a dual-stack socket."""
    return str(getattr(ipaddress.ip_address(address), "ipv4_mapped", None) or address)


def _plain_path(text: str) -> tuple[Url, dict[str, str]]:
    if os.path.exists(text):  # noqa: PTH110 (pathlib raises for a name that is too long)
        return Url("", text), {}
    path, *queries = _PATH_QUERY.split(text, maxsplit=1)
    if not path or ":" in path.partition("/")[0]:
        raise UserError(EXPECTED)
    return Url("", os.path.expanduser(path)), _options("".join(queries))  # noqa: PTH111


def _network_url(scheme: str, authority: str, path: str) -> Url:
    try:
        parts = urlsplit("//" + authority.replace("#", "%23"))
        host, port = parts.hostname or "127.0.0.1", parts.port
        host.encode("idna")
    except ValueError:
        raise UserError(
            f"expected {scheme}://HOST:PORT with a port from 1 to 65535 "
            "(an IPv6 host goes in brackets; write / and ? in a password as %2F and %3F)"
        ) from None
    username, password = (part and unquote(part) for part in (parts.username, parts.password))
    return Url(scheme, path, host, port, username, password)


def _options(query: str) -> dict[str, str]:
    options = {}
    for pair in filter(None, query.split("&")):
        key, equals, value = pair.partition("=")
        key = key.replace("-", "_")
        if key in options:
            raise UserError(f"the URL gives {key} twice")
        options[key] = unquote(value) if equals else "true"
    return options
