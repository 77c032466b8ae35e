"""Keeps a web page on another site from acting through an operator's browser."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import web

from rngwatch.config.daemon import DaemonSettings, split_address


def refusal(request: web.Request, settings: DaemonSettings) -> str | None:
    """Return why a request may not change anything, or None if it may."""
    if _is_from_another_site(request):
        return "a page on another site may not do this"
    # After DNS rebinding, a stranger's name leads here and the browser sees only one site. But
    # it has no password for that name, and our certificate does not fit it.
    if not (settings.password_file or settings.tls_cert or _is_own_name(request.host, settings)):
        return "without a password or TLS, reach the daemon by its IP address or as localhost"
    return None


def _is_from_another_site(request: web.Request) -> bool:
    """Return what a browser's headers say. A page cannot set them; other clients send neither."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site != "same-origin"
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.host


def _is_own_name(host_and_port: str, settings: DaemonSettings) -> bool:
    with suppress(ValueError):
        host = urlsplit(f"//{host_and_port}").hostname or ""
        return host in ("localhost", split_address(settings.listen)[0]) or bool(ip_address(host))
    return False
