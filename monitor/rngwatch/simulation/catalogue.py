"""The named faults, and streams that are fair until one of them sets in."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rngwatch.simulation import faults, reads, software
from rngwatch.simulation.faults import Fault
from rngwatch.support.errors import UserError


class Entry(NamedTuple):
    fault: Fault
    description: str


FAULTS = {
    "fair": Entry(faults.fair(), "a healthy generator"),
    "stuck": Entry(faults.stuck(), "nothing but zeros"),
    "bias-5e-2": Entry(faults.bias(0.55), "55% ones"),
    "bias-1e-2": Entry(faults.bias(0.51), "51% ones"),
    "bias-1e-3": Entry(faults.bias(0.501), "50.1% ones"),
    "lag1-5e-2": Entry(faults.echo(1, 0.55), "55% of bits equal the one before"),
    "lag1-1e-2": Entry(faults.echo(1, 0.51), "51% of bits equal the one before"),
    "lag7-1e-2": Entry(faults.echo(7, 0.51), "51% of bits equal the bit 7 before"),
    "lag32-1e-2": Entry(faults.echo(32, 0.51), "51% of bits equal the bit 32 before"),
    "parity-1e-2": Entry(
        faults.parity([2, 5, 7], 0.51), "51% of bits are the XOR of the bits 2, 5 and 7 before"
    ),
    "context-1e-1": Entry(faults.context("0110101", 0.6), "60% ones after 0110101"),
    "lane8": Entry(
        faults.lanes(8, {3: 0.53, 4: 0.47}), "53% and 47% ones at two positions of each byte"
    ),
    "lane32": Entry(faults.lanes(32, {0: 0.6}), "60% ones at one position of each 32-bit word"),
    "hum": Entry(faults.hum(0.03, 20_000), "47% to 53% ones, in a cycle of 20,000 bits"),
    "oscillator": Entry(faults.oscillator(0.382, 0.4), "a sampled clock with too little jitter"),
    "replay-4k": Entry(faults.replay(4096), "the same 4,096 bytes again and again"),
    "stale-32": Entry(
        faults.stale_reads(32, 1 / 200, 500), "0.5% of 32-byte reads copy one of the last 500"
    ),
    "zero-words": Entry(faults.zero_words(1 / 1000), "0.1% of 32-bit words are zero"),
    "cooked-tty": Entry(faults.cooked_tty(), "a terminal turns each 0x0D into 0x0A"),
    "four-phase": Entry(
        faults.four_phase(0.03), "53% ones, zeros, repeats and changes in turn, 5,000 bits each"
    ),
    "dead-crc": Entry(software.register(software.CRC_32), "a CRC-32 whitener whose source is dead"),
    "dying-lfsr": Entry(
        software.register((60, 61, 63, 64), 0.03), "a 64-bit whitener whose source gives 3% ones"
    ),
    "c-rand": Entry(software.glibc(), "firmware that has fallen back to glibc's rand()"),
    "twister": Entry(software.twister(), "the Mersenne Twister in place of noise"),
    "lag1000-2e-2": Entry(faults.echo(1000, 0.52), "52% of bits equal the bit 1,000 before"),
    "far-parity": Entry(
        faults.parity([19, 140], 0.54), "54% of bits are the XOR of the bits 19 and 140 before"
    ),
    "regulator": Entry(faults.hum(0.02, 41.7), "48% to 52% ones, in a cycle of 41.7 bits"),
    "lane20": Entry(faults.lanes(20, {7: 0.6}), "60% ones at one position of each 20-bit word"),
    "frame-header": Entry(reads.header(250), "one byte in each 250 is fixed"),
    "stale-word": Entry(reads.leftover(512, 4, 24), "each 512-byte read ends with a stale word"),
    "few-seeds": Entry(reads.few_seeds(18), "64-bit words that are hashed from 18-bit seeds"),
    "shifted-copy": Entry(
        reads.copies(400, 20, reads.shifted(5)),
        "5% of reads copy an earlier one, 5 bits out of step",
    ),
    "screened": Entry(reads.screened(128, 24), "reads with too many or too few ones are dropped"),
}


def fault_named(name: str) -> Fault:
    if name not in FAULTS:
        raise UserError(f"there is no fault {name!r}; choose from {', '.join(FAULTS)}")
    return FAULTS[name].fault


def chunks(
    fault: str | Fault, bits: int | None = None, onset: int = 0, seed: int | None = None
) -> Iterator[bytes]:
    """Yield packed bits that are fair before bit `onset`, and faulty from there on.

    They are endless without `bits`, which rounds up to bytes.
    """
    faulty = fault_named(fault) if isinstance(fault, str) else fault
    endless = _switch(faulty, onset, np.random.default_rng(seed))
    return endless if bits is None else _first(endless, -(-bits // 8))


def stream(fault: str | Fault, bits: int, onset: int = 0, seed: int = 0) -> bytes:
    """Return the bits of `chunks` in one piece."""
    return b"".join(chunks(fault, bits, onset, seed))


def _switch(fault: Fault, onset: int, rng: np.random.Generator) -> Iterator[bytes]:
    whole_bytes, odd_bits = divmod(onset, 8)
    yield from _first(faults.fair()(rng), whole_bytes)
    if not odd_bits:
        yield from fault(rng)
        return
    carried = rng.integers(2, size=odd_bits, dtype=np.uint8)
    for chunk in fault(rng):
        bits = np.concatenate([carried, np.unpackbits(np.frombuffer(chunk, np.uint8))])
        carried = bits[-odd_bits:]
        yield np.packbits(bits[:-odd_bits]).tobytes()


def _first(endless: Iterator[bytes], size: int) -> Iterator[bytes]:
    while size > 0:
        chunk = next(endless)[:size]
        size -= len(chunk)
        yield chunk
