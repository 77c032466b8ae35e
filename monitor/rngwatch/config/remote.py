"""How a command finds a running daemon. Nothing heavy may be imported here: `--help` reads it."""

from pathlib import Path

from rngwatch.config.daemon import DEFAULT_LISTEN
from rngwatch.config.fields import Settings, setting


class RemoteSettings(Settings):
    """The address of a running daemon, and how to log in to it."""

    url: str | None = setting(None, f"The daemon's URL or HOST:PORT; by default {DEFAULT_LISTEN}.")
    config: Path | None = setting(
        None, "Take the address, certificate and password from the daemon's YAML file."
    )
    password_file: Path | None = setting(None, "A file with the daemon's password.")
    tls_cert: Path | None = setting(
        None, "Use HTTPS, and trust only this certificate: the daemon's own."
    )
    ca_cert: Path | None = setting(
        None, "Use HTTPS, and trust what this authority has issued for the daemon's name."
    )
