"""Notifications as HTTP POSTs. All of a URL or header may be secret, so no message quotes one."""

import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

import aiohttp
from yarl import URL

from rngwatch.config.fields import setting
from rngwatch.config.notify import Send
from rngwatch.config.sections import read_section
from rngwatch.config.units import parse_duration
from rngwatch.config.values import parse_text
from rngwatch.outputs.notifications.refusal import Refusal
from rngwatch.outputs.notifications.secret_url import SecretUrl
from rngwatch.sources.retry import Down, explain
from rngwatch.support.errors import UserError
from rngwatch.support.secrets import read_secret

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)  # RFC 9110, 5.6.2


def _parse_headers(value: Any) -> tuple[tuple[str, str], ...]:
    if isinstance(value, dict | tuple):
        headers = {
            str(name).title(): parse_text(text).strip() for name, text in dict(value).items()
        }
        if all(map(_HEADER_NAME.fullmatch, headers)):
            return tuple(headers.items())
    raise UserError("expected lines of the form `Name: value`")


class Webhook(SecretUrl):
    """A URL to POST to. Its files are read for each session, so they can be rotated."""

    headers: tuple[tuple[str, str], ...] = setting((), parse=_parse_headers, secret=True)
    token_file: Path | None = setting(None)
    ca_file: Path | None = setting(None)
    timeout: float = setting(10.0, parse=parse_duration, between=(0.001, 1e9))

    def _check_together(self) -> None:
        super()._check_together()
        url = self._read_url()
        logins = [url.user or url.password, self.token_file, "Authorization" in dict(self.headers)]
        if sum(map(bool, logins)) > 1:
            raise UserError(
                "give one login: in the URL, in token_file or in an Authorization header"
            )
        self._read_headers()
        self._tls()

    @asynccontextmanager
    async def session(self) -> AsyncIterator[Send]:
        url, headers, tls = self._read_url(), self._read_headers(), self._tls()
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=tls),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=headers,
            timeout=aiohttp.ClientTimeout(total=self.timeout),
        ) as client:
            yield partial(_post, client, url)

    def _read_url(self) -> URL:
        text = self.read_url()
        with suppress(ValueError):
            url = URL(text)
            if url.scheme in ("http", "https") and url.host and url.port and len(text.split()) == 1:
                return url
        raise UserError("expected a URL that begins with http:// or https://, without spaces")

    def _read_headers(self) -> dict[str, str]:
        headers = {"Content-Type": "application/json", "User-Agent": "rngwatch"}
        if token := read_secret("token", self.token_file):
            headers["Authorization"] = f"Bearer {token}"
        headers.update(self.headers)
        if not all(value.isprintable() for value in headers.values()):
            raise UserError("a header or token holds a line break or another control character")
        return headers

    def _tls(self) -> ssl.SSLContext | bool:
        try:
            return ssl.create_default_context(cafile=self.ca_file) if self.ca_file else True
        except OSError as error:
            raise UserError(f"cannot load ca_file {self.ca_file}: {explain(error)}") from None


def read_webhook(entry: dict[str, Any], folder: Path) -> Webhook:
    return Webhook(**read_section(entry, [Webhook], folder, ["name"]))


async def _post(client: aiohttp.ClientSession, url: URL, body: bytes) -> None:
    """POST once. The answer's body is not read, and a redirect would take the secrets elsewhere."""
    try:
        async with client.post(url, data=body, allow_redirects=False) as response:
            if response.status >= HTTPStatus.MULTIPLE_CHOICES:
                raise Refusal(response.status, response.headers)
    except aiohttp.ClientError as error:
        raise Down(explain(error.__cause__ or error)) from None
