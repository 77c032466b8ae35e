"""How a command finds a running daemon. Nothing heavy may be imported here: `--help` reads it."""

from dataclasses import dataclass
from pathlib import Path

from rngwatch.config.daemon import DEFAULT_LISTEN
from rngwatch.config.fields import setting


@dataclass(frozen=True)
class RemoteSettings:
    url: str | None = setting(None, f"The daemon's URL or HOST:PORT; by default {DEFAULT_LISTEN}.")
    config: Path | None = setting(  # noqa: RUF009
        None, "Take the address, certificate and password from the daemon's YAML file."
    )
    password_file: Path | None = setting(None, "A file with the daemon's password.")  # noqa: RUF009
    tls_cert: Path | None = setting(  # noqa: RUF009
        None, "Use HTTPS, and trust only this certificate: the daemon's own."
    )
    ca_cert: Path | None = setting(  # noqa: RUF009
        None, "Use HTTPS, and trust what this authority has issued for the daemon's name."
    )
