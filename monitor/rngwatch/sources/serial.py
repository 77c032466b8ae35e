"""Serial ports: raw, exclusive, and named by the device behind them."""

import asyncio
import errno
import fcntl
import os
import termios
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field
from serial import Serial, SerialException

from rngwatch.sources.base import Intake
from rngwatch.sources.model import Duration, Rate, SourceModel
from rngwatch.sources.reading import feed, paced, polled, read_size
from rngwatch.sources.retry import Down, keep_trying

BY_ID = Path("/dev/serial/by-id")


def _as_bytes(text: object) -> bytes:
    r"""Escapes such as \n and \x01 work also where YAML or the shell has left them alone."""
    try:
        return str(text).encode().decode("unicode_escape").encode("latin-1")
    except UnicodeError:
        raise ValueError(r"expected text with escapes such as \n, \r or \x01") from None


class SerialPort(SourceModel):
    baud: int = Field(115_200, gt=0, lt=2**31)
    data_bits: int = Field(8, ge=5, le=8)
    parity: Literal["none", "even", "odd", "mark", "space"] = "none"
    stop_bits: int = Field(1, ge=1, le=2)
    rtscts: bool = False
    dtr: bool = True
    rts: bool = True
    exclusive: bool = True
    start: Annotated[bytes, BeforeValidator(_as_bytes)] = Field(b"", max_length=1024, repr=False)
    start_delay: Duration = 0
    rate: Rate | None = None

    @property
    def decode_advice(self) -> str:
        return f"check the baud rate ({self.baud}) and parity ({self.parity})"

    def check(self) -> None:
        self.require_path()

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
                os.write(port.fileno(), self.start)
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
        """pyserial sets raw mode, and discards what arrived before that."""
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
    """The port's by-id link if it has one: /dev/ttyUSB0 may be replugged as /dev/ttyUSB1."""
    links = (link for link in sorted(BY_ID.glob("*")) if link.resolve() == Path(path))
    return str(next(links, path))
