"""Who may talk to the HTTP listener, and over what."""

import base64
import hmac
import ssl
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import web

from rngwatch.config.daemon import DaemonSettings, split_address
from rngwatch.support.errors import UserError
from rngwatch.support.secrets import read_secret


class Access:
    """The listener's password and certificate. Raises UserError if either cannot be read."""

    def __init__(self, settings: DaemonSettings) -> None:
        self._password = read_secret("password", settings.password_file)
        self._certified = _server_context(settings) if settings.tls_cert else None
        self.tls = self._certified
        if self.tls:
            self.tls.sni_callback = self._use_newest_certificate

    def adopt(self, newer: "Access") -> None:
        """Take over a new password or certificate, without closing the listener."""
        self._password = newer._password
        self._certified = newer._certified or self._certified

    def admits(self, request: web.Request) -> bool:
        """Return whether the request passes HTTP Basic authentication, under any user name."""
        if self._password is None:
            return True
        scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
        try:
            password = base64.b64decode(credentials).partition(b":")[2]
        except ValueError:
            return False
        return scheme.lower() == "basic" and hmac.compare_digest(password, self._password.encode())

    def _use_newest_certificate(
        self, connection: ssl.SSLObject | ssl.SSLSocket, *_: object
    ) -> None:
        if self._certified:
            connection.context = self._certified


def _server_context(settings: DaemonSettings) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # With a password given, OpenSSL does not stop to ask for one.
        context.load_cert_chain(str(settings.tls_cert), settings.tls_key, password="")
    except ssl.SSLError:
        raise UserError("tls_cert: expected a PEM certificate and its unencrypted key") from None
    except OSError as error:
        raise UserError(f"tls_cert: cannot read the certificate or key: {error.strerror}") from None
    return context


def refusal(request: web.Request, settings: DaemonSettings) -> str | None:
    """Return why a request may not change anything, or None if it may.

    This keeps a web page on another site from acting through an operator's browser.
    """
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
    # A page can set neither header, and other clients send neither. Over plain HTTP, browsers send
    # only the Origin, which differs from the Host if a proxy has rewritten that.
    page_host = request.host if site or origin is None else origin.partition("://")[2]
    is_proxied = page_host != request.host
    # Another site's page could add this header only with our leave, which is never given.
    is_own_page = request.headers.get("X-Requested-With") == "rngwatch"
    if (site and site != "same-origin") or (is_proxied and not is_own_page):
        return "a page on another site may not do this"
    # After DNS rebinding, a stranger's name leads here and the browser sees only one site. But
    # it has no password for that name, and our certificate does not fit it.
    if settings.password_file:
        return None
    if is_proxied and not _is_own_name(page_host, settings):
        return "to act through a proxy's name, give the daemon a password_file"
    if not (settings.tls_cert or _is_own_name(request.host, settings)):
        return "without a password or TLS, reach the daemon by its IP address or as localhost"
    return None


def _is_own_name(host_and_port: str, settings: DaemonSettings) -> bool:
    with suppress(ValueError):
        host = urlsplit(f"//{host_and_port}").hostname or ""
        return host in ("localhost", split_address(settings.listen)[0]) or bool(ip_address(host))
    return False
