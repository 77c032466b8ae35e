"""Serial ports: raw, exclusive, and named by the device behind them."""

import asyncio
import errno
import fcntl
import os
import termios
from contextlib import suppress
from pathlib import Path

from serial import Serial, SerialException

from rngwatch.config.fields import setting
from rngwatch.config.units import RATES, parse_duration, parse_rate
from rngwatch.config.values import matching, parse_text
from rngwatch.sources.base import Intake, Source
from rngwatch.sources.reading import feed, paced, polled, read_size
from rngwatch.sources.retry import Down, keep_trying
from rngwatch.support.errors import UserError

BY_ID = Path("/dev/serial/by-id")


def _as_bytes(text: str) -> bytes:
    r"""Return the text's bytes, with escapes such as \n that YAML or the shell has left alone."""
    return text.encode().decode("unicode_escape").encode("latin-1")


def _parse_start(value: object) -> str:
    with suppress(UnicodeError):
        if len(_as_bytes(text := parse_text(value))) <= 1024:
            return text
    raise UserError(r"expected at most 1,024 bytes of text, with escapes such as \n, \r or \x01")


class SerialPort(Source):
    baud: int = setting(115_200, between=(1, 2**31 - 1))
    data_bits: int = setting(8, between=(5, 8))
    parity: str = setting(
        "none", parse=matching("none|even|odd|mark|space", "none, even, odd, mark or space")
    )
    stop_bits: int = setting(1, between=(1, 2))
    rtscts: bool = setting(False)
    dtr: bool = setting(True)
    rts: bool = setting(True)
    exclusive: bool = setting(True)
    start: str = setting("", parse=_parse_start, secret=True)
    start_delay: float = setting(0.0, parse=parse_duration)
    rate: float | None = setting(None, parse=parse_rate, between=RATES)

    @property
    def decode_advice(self) -> str:
        return f"check the baud rate ({self.baud}) and parity ({self.parity})"

    @property
    def loses_while_closed(self) -> bool:
        return bool(self.decode_advice)  # which only a wire has

    @property
    def own_stream(self) -> str:
        return self.stream_name or stable_path(self.url.path)

    def check(self) -> None:
        self.url.require_path()

    def claims(self) -> set[str]:
        return {os.path.realpath(self.url.path)}

    async def run(self, intake: Intake) -> None:
        path = stable_path(self.url.path)
        intake.expect(self.stream_name or path)
        await keep_trying(intake, lambda _: self._read_port(intake, path))

    async def _read_port(self, intake: Intake, path: str) -> None:
        port = await asyncio.to_thread(self._open, path)  # a driver may take seconds
        try:
            if self.exclusive:
                # pyserial's lock is advisory; this makes other programs' open() fail.
                fcntl.ioctl(port, termios.TIOCEXCL)
            intake.set_up(True)
            if self.start:
                await asyncio.sleep(self.start_delay)
                os.write(port.fileno(), _as_bytes(self.start))
            chunks = polled(port.fileno(), size=read_size(self.rate))
            await feed(intake, self.stream_name or path, paced(chunks, self.rate))
        finally:
            with suppress(OSError, termios.error):
                if self.exclusive:
                    fcntl.ioctl(port, termios.TIOCNXCL)
                port.reset_output_buffer()  # or closing waits for a stalled line to take it
            port.close()
        raise Down("the device was unplugged or hung up")

    def _open(self, path: str) -> Serial:
        """Open the port. pyserial sets raw mode, and discards what arrived before that."""
        port = Serial(
            baudrate=self.baud,
            bytesize=self.data_bits,
            parity=self.parity[0].upper(),
            stopbits=self.stop_bits,
            rtscts=self.rtscts,
            exclusive=self.exclusive or None,
        )
        port.port, port.dtr, port.rts = path, self.dtr, self.rts
        try:
            port.open()
        except (SerialException, ValueError, termios.error) as error:
            code = getattr(error, "errno", None)
            if code in (errno.EAGAIN, errno.EBUSY):
                raise Down("another program has the port open") from None
            if code:
                raise
            raise Down("it is no serial port, or does not take these line settings") from None
        return port


def stable_path(path: str) -> str:
    """Return the port's by-id link if it has one: ttyUSB0 may be replugged as ttyUSB1."""
    links = (link for link in sorted(BY_ID.glob("*")) if link.resolve() == Path(path))
    return str(next(links, path))
