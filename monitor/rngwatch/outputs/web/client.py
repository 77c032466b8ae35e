"""Talks to a running daemon's API. It goes through no proxy and follows no redirect."""

import base64
import http.client
import json
import ssl
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from rngwatch.config.daemon import DEFAULT_LISTEN, DaemonSettings, split_address
from rngwatch.config.fields import SettingError
from rngwatch.config.remote import RemoteSettings
from rngwatch.support.errors import UserError
from rngwatch.support.secrets import read_secret
from rngwatch.support.text import printable

TIMEOUT_SECONDS = 10
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Client:
    """A client of the daemon's API. Whatever goes wrong is a UserError."""

    def __init__(self, remote: RemoteSettings) -> None:
        daemon = _read_daemon_settings(remote.config) if remote.config else DaemonSettings()
        own_certificate = None if remote.ca_cert else remote.tls_cert or daemon.tls_cert
        self._password = read_secret("password", remote.password_file or daemon.password_file)
        scheme, given, rest = (remote.url or daemon.listen).rpartition("://")
        if not given:
            scheme = "https" if own_certificate or remote.ca_cert else "http"
        address, slash, path = rest.partition("/")
        if scheme not in ("http", "https"):
            raise SettingError("url", "expected http://HOST:PORT or https://HOST:PORT")
        if "@" in rest:
            raise SettingError("url", "may hold no password; use --password-file")
        host, self._port = _host_and_port(address, scheme)
        self._host = _LOOPBACK_FOR.get(host, host)
        self._prefix = (slash + path).partition("#")[0].rstrip("/")
        self._tls = _trust(remote.ca_cert, own_certificate) if scheme == "https" else None
        self.url = f"{scheme}://{f'[{host}]' if ':' in host else host}:{self._port}{self._prefix}"

    def get(self, resource: str, **query: str) -> dict[str, Any]:
        return self._ask("GET", f"{resource}?{urlencode(query, errors='surrogateescape')}", None)

    def post(self, resource: str, **body: str) -> dict[str, Any]:
        return self._ask("POST", resource, json.dumps(body))

    def _ask(self, method: str, resource: str, body: str | None) -> dict[str, Any]:
        headers = {"Content-Type": "application/json"}
        if self._password:
            login = base64.b64encode(f":{self._password}".encode())
            headers["Authorization"] = f"Basic {login.decode()}"
        try:
            with closing(self._connect()) as connection:
                connection.request(method, f"{self._prefix}/api/v1/{resource}", body, headers)
                response = connection.getresponse()
                return self._document(response.status, response.read())
        except (OSError, http.client.HTTPException, UnicodeError) as error:
            raise UserError(printable(self._explain(error))) from None

    def _connect(self) -> http.client.HTTPConnection:
        if self._tls:
            return http.client.HTTPSConnection(
                self._host, self._port, timeout=TIMEOUT_SECONDS, context=self._tls
            )
        return http.client.HTTPConnection(self._host, self._port, timeout=TIMEOUT_SECONDS)

    def _document(self, status: int, body: bytes) -> dict[str, Any]:
        if status == 401:
            problem = "refused the password" if self._password else "needs --password-file"
            raise UserError(f"the daemon at {self.url} {problem}")
        try:
            document = json.loads(body)
        except ValueError:
            document = None
        if isinstance(document, dict):
            if status == 200 and document.keys() & {"streams", "name", "format"}:
                return document
            if "error" in document:
                raise UserError(printable(str(document["error"])))
        raise UserError(f"{self.url} does not answer as rngwatch does (HTTP status {status})")

    def _explain(self, error: Exception) -> str:
        if isinstance(error, ssl.SSLCertVerificationError):
            return (
                f"cannot trust the certificate of {self.url}: {error.verify_message};"
                " give the daemon's own with --tls-cert, or its issuer's with --ca-cert"
            )
        if isinstance(error, ssl.SSLError):
            return f"TLS with {self.url} failed; if the daemon has no certificate, use http://"
        if isinstance(error, ConnectionResetError | http.client.BadStatusLine) and not self._tls:
            return f"{self.url} did not answer in HTTP; if the daemon has TLS, use https://"
        reason = getattr(error, "strerror", None) or error
        return (
            f"no daemon answers at {self.url} ({reason});"
            " start one with `rngwatch run`, or say where it is with --url or --config"
        )


def _read_daemon_settings(path: Path) -> DaemonSettings:
    """Return the listener's settings alone: the sources' files may be out of our reach."""
    from rngwatch.config.document import read_document
    from rngwatch.config.sections import at, mapping, read_section

    with at(str(path)):
        top = mapping(read_document(path))
        own = {key: top[key] for key in ("listen", "tls_cert", "password_file") if key in top}
        return DaemonSettings(**read_section(own, [DaemonSettings], path.absolute().parent))


def _host_and_port(address: str, scheme: str) -> tuple[str, int]:
    for spelling in (address, f"{address}:{443 if scheme == 'https' else 80}"):
        with suppress(UserError):
            return split_address(spelling)
    raise SettingError("url", f"expected an address such as http://{DEFAULT_LISTEN}")


def _trust(issuer: Path | None, own_certificate: Path | None) -> ssl.SSLContext:
    try:
        if not own_certificate:
            return ssl.create_default_context(cafile=issuer)
        # Only the first certificate of a chain is trusted, so the host's name adds nothing.
        first = own_certificate.read_text("latin-1").partition(ssl.PEM_HEADER)[2]
        pem = ssl.PEM_HEADER + first.partition(ssl.PEM_FOOTER)[0] + ssl.PEM_FOOTER
        context = ssl.create_default_context(cadata=pem)
    except (ssl.SSLError, TypeError):
        raise UserError(f"{own_certificate or issuer}: expected a PEM certificate") from None
    except OSError as error:
        raise UserError(f"cannot read {own_certificate or issuer}: {error.strerror}") from None
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.check_hostname = False
    return context
