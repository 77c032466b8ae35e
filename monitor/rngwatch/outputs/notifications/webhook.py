"""Notifications as HTTP POSTs. All of a URL or header may be secret, so no message quotes one."""

import os
import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPStatus

import aiohttp
from pydantic import BaseModel, Field
from yarl import URL

from rngwatch.config.notify import Send
from rngwatch.outputs.notifications.receiver import Rejected
from rngwatch.sources.model import Duration, File, SourceModel
from rngwatch.sources.retry import Down, explain
from rngwatch.support.errors import UserError

_ABOUT_THE_BODY = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)  # RFC 9110, 5.6.2


class Webhook(BaseModel):
    """Its files are read for each session, so they can be rotated."""

    model_config = SourceModel.model_config

    url: str | None = Field(None, repr=False)
    url_file: File | None = None
    url_env: str | None = Field(None, repr=False)
    headers: dict[str, str] = Field({}, repr=False)
    token_file: File | None = None
    ca_file: File | None = None
    timeout: Duration = Field(10, gt=0)

    @property
    def topic(self) -> str:
        return ""

    def check(self) -> None:
        if sum(map(bool, (self.url, self.url_file, self.url_env))) != 1:
            raise UserError("expected one of url, url_file and url_env")
        url, headers = self._read_url(), self._read_headers()
        logins = [url.user or url.password, self.token_file]
        logins += [name for name in self.headers if name.lower() == "authorization"]
        if sum(map(bool, logins)) > 1:
            raise UserError(
                "give one login: in the URL, in token_file or in an Authorization header"
            )
        if not all(map(_HEADER_NAME.fullmatch, headers)):
            raise UserError("headers: expected lines of the form `Name: value`")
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
        if self.url_env and self.url_env not in os.environ:
            raise UserError("the environment variable that url_env names is not set")
        text = self.url or (os.environ[self.url_env] if self.url_env else self._read("url_file"))
        try:
            url = URL(text.strip())
            if url.scheme in ("http", "https") and url.host and url.port and len(text.split()) == 1:
                return url
        except ValueError:
            pass
        raise UserError("expected a URL that begins with http:// or https://, without spaces")

    def _read_headers(self) -> dict[str, str]:
        headers = {"Content-Type": "application/json", "User-Agent": "rngwatch"}
        if self.token_file:
            headers["Authorization"] = f"Bearer {self._read('token_file')}"
        headers |= {name.title(): value.strip() for name, value in self.headers.items()}
        if not all(value.isprintable() for value in headers.values()):
            raise UserError("a header or token holds a line break or another control character")
        return headers

    def _read(self, key: str) -> str:
        path = getattr(self, key)
        try:
            text: str = path.read_text("utf-8-sig").strip()
        except (OSError, UnicodeError) as error:
            # Not named: someone may have put the secret itself there.
            problem = explain(error) if isinstance(error, OSError) else "it is not UTF-8 text"
            raise UserError(f"cannot read {key}: {problem}") from None
        if not text:
            raise UserError(f"cannot read {key}: it is empty")
        return text

    def _tls(self) -> ssl.SSLContext | bool:
        try:
            return ssl.create_default_context(cafile=self.ca_file) if self.ca_file else True
        except OSError as error:
            raise UserError(f"cannot load ca_file {self.ca_file}: {explain(error)}") from None


async def _post(client: aiohttp.ClientSession, url: URL, body: bytes) -> None:
    """The answer's body is not read, and a redirect would take the secrets elsewhere."""
    try:
        async with client.post(url, data=body, allow_redirects=False) as response:
            status = response.status
    except aiohttp.ClientError as error:
        raise Down(explain(error.__cause__ or error)) from None
    if status in _ABOUT_THE_BODY:
        raise Rejected(f"HTTP status {status}")
    if status >= HTTPStatus.MULTIPLE_CHOICES:
        redirect = ", and redirects are not followed" if status < HTTPStatus.BAD_REQUEST else ""
        raise Down(f"HTTP status {status}{redirect}")
