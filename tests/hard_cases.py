"""Faults that no fixed predictor would catch, or name: what each must be called, and how soon."""

import binascii
import math
import zlib
from typing import NamedTuple

import numpy as np

from rngwatch.simulation import faults, reads, software
from rngwatch.simulation.faults import Fault
from tests.divergences import limit


class Case(NamedTuple):
    kind: str
    fault: Fault
    predictor: str
    bits: float = 2**17
    words: str = ""  # that its sentence must hold


def _near_limit(kind, fault, predictor, divergence, words=""):
    return Case(kind, fault, predictor, max(8 * limit(divergence), 2**17), words)


def _nats(rate):
    return math.log(2) + rate * math.log(rate) + (1 - rate) * math.log(1 - rate)


def changed(fault, change, size=8):
    """The fault with each `size` bytes changed."""
    return lambda rng: (
        change(np.frombuffer(chunk, np.uint8).reshape(-1, size)).tobytes() for chunk in fault(rng)
    )


def bits_reversed(rows):
    return np.packbits(np.unpackbits(rows, axis=1), axis=1, bitorder="little")


def swapped(size):
    return lambda rows: rows.reshape(len(rows), -1, size)[:, :, ::-1].reshape(rows.shape)


def _low_bit_linear(rng):
    """Sums of a linear generator's neighbouring words, of which only the lowest bit is linear."""
    last = np.zeros(1, "<u8")
    for chunk in software.xorshift(64, (21, 35, 4))(rng):
        words = np.concatenate([last, np.frombuffer(chunk, "<u8")])
        yield (words[1:] + words[:-1]).tobytes()
        last = words[-1:]


def conditioned(crc, kind, noise, chained=True, lost=0, taken=1):
    """A library's CRC of each `taken` words of noise, less the stream's first `lost` bytes."""

    def chunks(rng):
        state, skip = 0, lost
        while True:
            words = np.packbits(rng.random((2048, 8 * taken * kind.itemsize)) < noise, axis=1)
            states = [state := crc(word, state * chained) for word in words]
            yield np.array(states, kind).tobytes()[skip:]
            skip = 0

    return chunks


def _wandering(rng):
    """A tone of ±2% whose phase drifts by a radian in about 30,000 bits."""
    phase = 0
    while True:
        phases = phase + rng.normal(2 * np.pi / 23.9, 30_000**-0.5, 2**16).cumsum()
        phase = phases[-1]
        yield np.packbits(rng.random(2**16) < 0.5 + 0.02 * np.sin(phases)).tobytes()


REGISTERS = {
    "LFSR 23": (18, 23),
    "LFSR 40": (19, 21, 38, 40),
    "LFSR 96": (47, 49, 94, 96),
    "LFSR 127": (126, 127),
    "CRC-16": (4, 11, 16),
    "CRC-32": software.CRC_32,
}
# The multiplier, increment and modulus; and the lowest bit and the number of bits returned.
CONGRUENTIAL = {
    "musl": ("musl or newlib", 6364136223846793005, 1, 2**64, 33, 31),
    "newlib": ("musl or newlib", 6364136223846793005, 1, 2**64, 32, 31),
    "MSVC": ("MSVC", 214013, 2531011, 2**32, 16, 15),
    "ANSI C": ("ANSI C", 1103515245, 12345, 2**32, 16, 15),
    "avr-libc": ("avr-libc", 16807, 0, 2**31 - 1, 0, 31),
    "minstd": ("minstd", 48271, 0, 2**31 - 1, 0, 31),
    "lrand48": ("drand48 or Java", 0x5DEECE66D, 11, 2**48, 17, 31),
    "Java": ("drand48 or Java", 0x5DEECE66D, 11, 2**48, 16, 32),
    "Numerical Recipes": ("Numerical Recipes", 1664525, 1013904223, 2**32, 16, 16),
    "Borland": ("Borland", 22695477, 1, 2**32, 16, 15),
    "Delphi": ("Delphi", 134775813, 1, 2**32, 8, 24),
}

CASES = {}
for name, taps in REGISTERS.items():
    linear = f"linear {taps[-1]}"
    CASES[f"{name}, dead"] = Case(
        "dead register", software.register(taps), linear, words="no noise"
    )
    for noise in (0.01, 0.05):
        for where, fed in ("in the feedback", True), ("over the output", False):
            fault = software.register(taps, noise, in_feedback=fed)
            CASES[f"{name}, {noise:.0%} {where}"] = Case("dying register", fault, linear)
for name, change in {
    "inverted": np.invert,
    "lowest bit first": bits_reversed,
    "in little-endian words": swapped(4),
}.items():
    for noise, kind in (0, "dead register"), (0.03, "dying register"):
        fault = changed(software.register(REGISTERS["LFSR 40"], noise), change)
        CASES[f"LFSR 40, {noise:.0%}, {name}"] = Case(kind, fault, "linear 40")
for name, crc, kind, chained, lost in [
    ("CRC-32", zlib.crc32, "<u4", True, 0),
    ("CRC-32", zlib.crc32, ">u4", True, 3),
    ("CRC-32", zlib.crc32, "<u4", False, 0),
    ("CRC-16-CCITT", binascii.crc_hqx, ">u2", True, 1),
]:
    for noise in 0.05, 0.3:
        fault = conditioned(crc, np.dtype(kind), noise, chained, lost)
        CASES[f"{name} of {kind} words{', chained' * chained}, {noise:.0%}"] = Case(
            "dying register", fault, f"linear {8 * int(kind[2])}", words=name
        )
CASES |= {
    "xorshift32": Case("linear generator", software.xorshift(32, (13, 17, 5)), "linear 32"),
    "xorshift64": Case("linear generator", software.xorshift(64, (13, 7, 17)), "linear 64"),
    "xorshift with a sum": Case("linear generator", _low_bit_linear, "linear 64", 2**18),
    "Twister": Case("Mersenne Twister", software.twister(), "linear 19937", 2**21, "Mersenne"),
    "Twister's low byte": Case("Mersenne Twister", software.twister(1), "linear 19937", 2**21),
}
for size in (1, 2, 4):
    calls = f"{size} byte{'s' * (size > 1)} a call"
    CASES[f"glibc, {calls}"] = Case(
        "rand() and kin", software.glibc(size), "generator glibc", words=calls
    )
    for name, (called, *constants) in CONGRUENTIAL.items():
        fault = software.congruential(*constants, size)
        CASES[f"{name}, {calls}"] = Case(
            "rand() and kin", fault, f"generator {called}", words=calls
        )
for name, multiplier, size in ("LCG", 69069, 4), ("LCG", 214013, 1), ("MSVC", 214013, 4):
    fault = software.congruential(multiplier, 1, 2**32, 0, 32, size)
    CASES[f"{size} lowest bytes of an LCG by {multiplier}"] = Case(
        "rand() and kin", fault, f"generator {name}"
    )
CASES["PRBS31, lowest bit first"] = Case(
    "dead register", changed(software.register((28, 31)), bits_reversed), "linear 31"
)
CASES["musl, big-endian words"] = Case(
    "rand() and kin",
    changed(CASES["musl, 4 bytes a call"].fault, swapped(4)),
    "generator musl or newlib",
)
for lag, rate in (77, 0.52), (1000, 0.48), (5001, 0.53), (32_767, 0.52), (333, 0.9), (700, 0.507):
    CASES[f"echo at {lag}, {rate:.1%}"] = _near_limit(
        "echo", faults.echo(lag, rate), f"lag {lag}", _nats(rate)
    )
for lags, rate in ((3, 31), 0.55), ((90, 255), 0.47), ((12, 40, 63), 0.55), ((50, 201), 0.515):
    name = f"parity {','.join(map(str, lags))}"
    CASES[f"{name}, {rate:.1%}"] = _near_limit(
        "far parity", faults.parity(lags, rate), name, _nats(rate)
    )
for period, swing in (
    (2.61, 0.02),
    (41.7, 0.01),
    (192, 0.01),
    (7000.5, 0.3),
    (19_200, 0.01),
    (120_000, 0.01),
):
    CASES[f"tone of {period:,} bits, ±{swing:.0%}"] = _near_limit(
        "tone", faults.hum(swing, period), "tone", swing**2
    )
CASES["wandering tone"] = _near_limit("tone", _wandering, "tone", 0.02**2, "about 23.")
for width, place, ones in (
    (7, 6, 0.6),
    (20, 0, 0.4),
    (36, 35, 0.6),
    (100, 50, 0.7),
    (384, 9, 0.6),
    (20, 4, 1),
):
    divergence = (math.log(2) if ones == 1 else _nats(ones)) / width
    CASES[f"lane {place} of {width}, {ones:.0%}"] = _near_limit(
        "lane", faults.lanes(width, {place: ones}), f"lane {place} of {width}", divergence
    )
for size, ones in (48, 0.3), (777, 0.7):
    CASES[f"first byte of {size}, {ones:.0%}"] = _near_limit(
        "lane", reads.unsettled(size, ones), f"byte 0 of {size}", _nats(ones) / size
    )
for size, place, step in (33, 32, 0), (1500, 7, 0), (4096, 100, 0), (200, 1, 255):
    name = f"{'counting' if step else 'fixed'} byte {place} of {size}"
    CASES[name] = _near_limit("frame", reads.header(size, place, step), name, math.log(2) / size)
for size, count, distance in (300, 1, 1), (512, 4, 4), (2048, 2, 1000):
    CASES[f"{count} stale in {size}, from {distance} back"] = _near_limit(
        "frame",
        reads.leftover(size, count, distance),
        f"stale byte {size - count} of {size}",
        count * math.log(2) / size,
    )
CASES |= {
    "a stale word now and then": Case(
        "frame", reads.leftover(64, 4, 44, 0.1), "word repeated after 352 bits"
    ),
    "faint echo": Case("faint echo or tone", faults.echo(3000, 0.498), "lag 3000", 2**26),
    "faint tone": Case("faint echo or tone", faults.hum(0.002, 11.3), "tone", 2**26, "11.3"),
}
for seed_bits, bits in (20, 2**22), (24, 2**24), (32, 2**28):
    CASES[f"words from 2^{seed_bits} seeds"] = Case(
        "small set", reads.few_seeds(seed_bits), "short repeat", bits, "words recur"
    )
for name, change, words in [
    ("shifted", reads.shifted(1), "shifted by"),
    ("inverted", np.invert, "inverted"),
    ("swapped in 16 bits", swapped(2), "16-bit word swapped"),
    ("swapped in 32 bits", swapped(4), "32-bit word swapped"),
    ("swapped in 64 bits", swapped(8), "64-bit word swapped"),
    ("lowest bit first", bits_reversed, "byte's bits reversed"),
]:
    CASES[f"copies, {name}"] = Case(
        "disguised copy", reads.copies(600, 12, change), "disguised copy", 2**18, words
    )
CASES |= {
    "balanced": Case("too even", reads.screened(32, 0), "spread of 256", words="too even"),
    "screened": Case("too even", reads.screened(512, 50), "spread of 4096", 2**22, "too even"),
}
