"""A file, device or standard input, as chunks of packed bits."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.decoder import Decoder
from rngwatch.formats.words import Packed
from rngwatch.support.errors import UserError

_STANDARD_INPUT = 0
_READ_BYTES = 2**18  # more would push the predictors out of the cache


class Input:
    """Iterate once. `spare`, `spare_bits` and `notes` are complete when that has ended."""

    def __init__(self, path: str | Path, settings: FormatSettings) -> None:
        self.name = str(path)
        self.read_bytes = self.spare = self.spare_bits = 0
        self.decoder = Decoder(settings, finite=True)
        with self._naming_errors():
            status = os.fstat(_STANDARD_INPUT) if self.name == "-" else Path(path).stat()
        if stat.S_ISDIR(status.st_mode):
            raise UserError(f"{self.name}: is a folder, not a file")
        self.size = status.st_size if stat.S_ISREG(status.st_mode) else None

    def __iter__(self) -> Iterator[Packed]:
        source = _STANDARD_INPUT if self.name == "-" else self.name
        # Unbuffered, so that a read from a pipe or a device gives whatever has arrived.
        with self._naming_errors(), open(source, "rb", 0, closefd=self.name != "-") as file:
            while chunk := file.read(_READ_BYTES):
                self.read_bytes += len(chunk)
                if packed := self.decoder.feed(chunk):
                    yield packed
            packed, self.spare, self.spare_bits = self.decoder.finish()
            if packed:
                yield packed

    @property
    def notes(self) -> list[str]:
        """Sentences on what was assumed and what was skipped."""
        mixed = "The records come from several devices, and were read as one stream."
        notes = [self.decoder.assumed, self.decoder.tally.describe()]
        return [note for note in notes if note] + [mixed] * self.decoder.mixes_devices

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        name = "standard input" if self.name == "-" else self.name
        try:
            yield
        except OSError as error:
            raise UserError(f"{name}: {error.strerror or 'cannot be read'}") from None
        except UserError as error:
            raise UserError(f"{name}: {error}") from None
