"""What each format provides."""

from typing import Protocol

from rngwatch.config.formats import MAX_WORD_BITS, FormatSettings
from rngwatch.formats.samples.shape import WordShape
from rngwatch.formats.words import Packed


class FormatReader(Protocol):
    """Turns a format's bytes into units, one to a byte, for the packer."""

    shape: WordShape
    description: str
    # Learned from a stuck start, which says little about what the device prints when it works.
    provisional: bool

    def feed(self, chunk: bytes) -> Packed: ...

    def feed_messages(self, payloads: list[bytes]) -> Packed: ...

    def gap(self) -> Packed:
        """Return what is whole, and expect to go on in the middle of a token."""

    def finish(self) -> Packed: ...


def word_shape(
    settings: FormatSettings, unit_bits: int, word_bits: int | None = None, little: bool = False
) -> WordShape:
    """Return how units group into words. `word_bits` is the width of a printed word, if any."""
    bits, bounds = settings.value_bits, settings.bounds
    widest = MAX_WORD_BITS if settings.mask or bounds else max(16, bits or 0)
    if settings.word_bits:
        word_bits = settings.word_bits
    elif bits and not (word_bits and bits <= word_bits <= widest):
        word_bits = bits if unit_bits == 1 else -(-bits // 8) * 8
    sample_bits = settings.bits or word_bits or 8
    word_bits = -(-(word_bits or 8) // unit_bits) * unit_bits
    order = settings.byte_order or ("little" if little and bits and bits <= 16 else "big")
    return WordShape(
        unit_bits,
        word_bits // unit_bits,
        sample_bits,
        swap_bytes=order == "little" and word_bits > 8 and word_bits % 8 == 0,
        reverse_bits=settings.bit_order == "lsb",
        mask=settings.mask,
        shift=settings.shift or 0,
        bounds=bounds,
        scales=bool(bounds and settings.bits),
        kind="float" if settings.holds_floats else "signed" if bounds and bounds.low < 0 else None,
        width_assumed=not (bits or settings.word_bits) and unit_bits > 1,
    )
