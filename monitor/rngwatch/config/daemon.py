"""The daemon's own settings. Nothing heavy may be imported here: `--help` reads them."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from rngwatch.config.fields import SettingError, require_range, setting
from rngwatch.config.units import parse_bytes, parse_duration, parse_rate
from rngwatch.support.errors import UserError

DEFAULT_LISTEN = "127.0.0.1:19790"
STANDARD_OUTPUT = Path("-")


@dataclass(frozen=True)
class WatchSettings:
    """How one live stream is watched."""

    silence_timeout: float = setting(
        60.0, "Raise `silence` after this long without data; 0 never does.", parse_duration
    )
    min_rate: float | None = setting(
        None, "Raise `silence` below this rate, averaged over the silence timeout.", parse_rate
    )
    hold: float = setting(30.0, "Keep an alarm active for at least this long.", parse_duration)
    forget_after: float = setting(
        86_400.0,
        "Forget a stream that has been gone this long, unless it is named or has failed.",
        parse_duration,
    )
    forward: Path | None = setting(  # noqa: RUF009
        None, "Pass judged bytes on to this named pipe, or - for standard output."
    )

    def __post_init__(self) -> None:
        if self.min_rate and not self.silence_timeout:
            raise SettingError("min_rate", "is averaged over the silence timeout, which is 0")


@dataclass(frozen=True)
class DaemonSettings:
    """What holds for the whole process."""

    listen: str = setting(DEFAULT_LISTEN, "HOST:PORT for the metrics and the page.")
    tls_cert: Path | None = setting(None, "Serve HTTPS with this PEM certificate.")  # noqa: RUF009
    tls_key: Path | None = setting(  # noqa: RUF009
        None, "The certificate's key, unless it is in the same file."
    )
    password_file: Path | None = setting(  # noqa: RUF009
        None, "Require the password in this file of HTTP clients, under any user name."
    )
    exact: bool = setting(False, "Show the exact tree every bit, whatever that costs.")
    exact_rate: float = setting(
        4e6, "Bits a second that the exact tree sees, over all streams.", parse_rate
    )

    def __post_init__(self) -> None:
        try:
            split_address(self.listen)
        except UserError as error:
            raise SettingError("listen", str(error)) from None
        if self.tls_key and not self.tls_cert:
            raise SettingError("tls_key", "needs a certificate too")


@dataclass(frozen=True)
class Limits:
    """What strangers can make the daemon hold."""

    streams: int = setting(20_000, "Streams at one time.")
    name_length: int = setting(1024, "Characters in a stream's name.")
    message_size: int = setting(16 * 2**20, "Bytes in one message.", parse_bytes)
    stream_buffer: int = setting(1152 * 2**20, "Bytes of one stream that may wait.", parse_bytes)
    total_buffer: int = setting(1536 * 2**20, "Bytes of all streams that may wait.", parse_bytes)

    def __post_init__(self) -> None:
        for key, value in vars(self).items():
            require_range(key, value, 1, 2**40)


def split_address(listen: str) -> tuple[str, int]:
    """Without a host, loopback."""
    try:
        parts = urlsplit("//" + (f":{listen}" if listen.isdecimal() else listen))
        if parts.port is not None and not parts.path:
            return parts.hostname or "127.0.0.1", parts.port
    except ValueError:
        pass
    raise UserError(f"expected HOST:PORT, such as {DEFAULT_LISTEN}")
