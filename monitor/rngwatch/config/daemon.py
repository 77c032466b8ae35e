"""The daemon's own settings. Nothing heavy may be imported here: `--help` reads them."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from rngwatch.config.fields import SettingError, Settings, setting
from rngwatch.config.units import SIZES, parse_bytes, parse_duration, parse_rate, parse_share
from rngwatch.support.errors import UserError
from rngwatch.support.memory import usable_memory

DEFAULT_LISTEN = "127.0.0.1:19790"
STANDARD_OUTPUT = Path("-")


def split_address(listen: str) -> tuple[str, int]:
    """Return the host, which is loopback if none is given, and the port."""
    with suppress(ValueError):
        parts = urlsplit("//" + (f":{listen}" if listen.isdecimal() else listen))
        if parts.port is not None and not parts.path:
            return parts.hostname or "127.0.0.1", parts.port
    raise UserError(f"expected HOST:PORT, such as {DEFAULT_LISTEN}")


def _parse_address(value: object) -> str:
    split_address(str(value))
    return str(value)


class WatchSettings(Settings):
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
    only_listed_devices: bool = setting(
        False, "Refuse a device id that no name or pattern under `streams` matches."
    )
    forward: Path | None = setting(
        None, "Pass judged bytes on to this named pipe, or - for standard output."
    )
    shut_on_warning: bool = setting(
        False, "Forward nothing during a quality warning, as during a critical alarm."
    )

    def _check_together(self) -> None:
        if self.min_rate and not self.silence_timeout:
            raise SettingError("min_rate", "is averaged over the silence timeout, which is 0")


class DaemonSettings(Settings):
    """What holds for the whole process."""

    listen: str = setting(DEFAULT_LISTEN, "HOST:PORT for the metrics and the page.", _parse_address)
    tls_cert: Path | None = setting(None, "Serve HTTPS with this PEM certificate.")
    tls_key: Path | None = setting(None, "The certificate's key, unless it is in the same file.")
    password_file: Path | None = setting(
        None, "Require the password in this file of HTTP clients, under any user name."
    )
    exact: bool = setting(False, "Show the exact tree every bit, whatever that costs.")
    search_share: float = setting(
        0.05,
        "The share of one core for the scouts' extra searches.",
        parse_share,
        between=(0.001, 64),
    )
    exact_rate: float = setting(
        4e6, "Bits a second that the exact tree sees, over all streams.", parse_rate
    )

    def _check_together(self) -> None:
        if self.tls_key and not self.tls_cert:
            raise SettingError("tls_key", "needs a certificate too")


def default_total_buffer(memory: int) -> int:
    """Return a quarter of the memory, within limits. The streams' own state needs the rest.

    >>> [default_total_buffer(mib * 2**20) // 2**20 for mib in (64, 512, 1024, 16_384)]
    [32, 128, 256, 1536]
    """
    return min(max(memory // 4, 32 * 2**20), 1536 * 2**20)


_TOTAL_BUFFER = default_total_buffer(usable_memory())


class Limits(Settings):
    """What strangers can make the daemon hold."""

    streams: int = setting(20_000, "Streams at one time.", between=SIZES)
    name_length: int = setting(1024, "Characters in a stream's name.", between=SIZES)
    message_size: int = setting(16 * 2**20, "Bytes in one message.", parse_bytes, between=SIZES)
    stream_buffer: int = setting(
        _TOTAL_BUFFER * 3 // 4, "Bytes of one stream that may wait.", parse_bytes, between=SIZES
    )
    total_buffer: int = setting(
        _TOTAL_BUFFER, "Bytes of all streams that may wait.", parse_bytes, between=SIZES
    )
