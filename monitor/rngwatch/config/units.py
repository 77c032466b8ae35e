"""Quantities as people type and read them: durations, sizes, rates and the false-alarm budget."""

import math
import re
from collections.abc import Mapping

from rngwatch.support.errors import UserError

SIZES = (1, 1e15)
RATES = (0.001, 1e15)
"""The ranges of a count of bytes or things, and of bits a second."""

_QUANTITY = re.compile(r"\s*(\d+(?:[,_]\d{3})*(?:\.\d*)?(?:[eE][+-]?\d+)?|\.\d+)\s*(\S*)\s*")
_DAY = 86_400
_SECONDS = {
    spelling: seconds
    for spellings, seconds in [
        ("ms", 1e-3),
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", _DAY),
        ("w week weeks", 7 * _DAY),
        ("month months", 365.25 * _DAY / 12),
        ("y yr year years", 365.25 * _DAY),
    ]
    for spelling in spellings.split()
}
_PREFIXES = {"": 1, "k": 10**3, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12} | {
    f"{letter}i": 1024**power for power, letter in enumerate("KMGT", 1)
}
_BITS = {
    prefix + unit: scale * bits
    for prefix, scale in _PREFIXES.items()
    for unit, bits in {"bit": 1, "bits": 1, "B": 8, "byte": 8, "bytes": 8}.items()
}
_BITS_A_SECOND = {f"{unit}/s": bits for unit, bits in _BITS.items()} | {
    f"{prefix}bps": scale for prefix, scale in _PREFIXES.items()
}


def _quantity(value: object, units: Mapping[str, float], bare: float, expected: str) -> float:
    found = _QUANTITY.fullmatch(str(value))
    # "0,500" is half in much of the world, so it is no thousands separator.
    if found and not found[1].startswith("0,") and (not found[2] or found[2] in units):
        amount = float(re.sub("[,_]", "", found[1])) * units.get(found[2], bare)
        if math.isfinite(amount):
            return amount
    raise UserError(f"expected {expected}, not {value!r}")


def parse_duration(value: object) -> float:
    """Return seconds."""
    return _quantity(value, _SECONDS, 1, "a duration such as 30s, 5m or 48h")


def parse_bits(value: object) -> int:
    """Return bits; a bare number counts bits."""
    return round(_quantity(value, _BITS, 1, "a number of bits such as 1e9, 8Mbit or 16MiB"))


def parse_bytes(value: object) -> int:
    """Return bytes; a bare number counts bytes."""
    return round(_quantity(value, _BITS, 8, "a size such as 65536, 64KiB or 16MiB") / 8)


def parse_rate(value: object) -> float:
    """Return bits a second."""
    return _quantity(value, _BITS_A_SECOND, 1, "a rate such as 300 kbit/s or 2 MB/s")


def parse_budget(value: object) -> float:
    """Return healthy bits per false alarm, given as bits or as a time at a rate."""
    time, at, rate = str(value).partition(" at ")
    if at:
        return parse_duration(time) * parse_rate(rate)
    return _quantity(value, _BITS, 1, "a budget such as 1e18 or '100 years at 10 Mbit/s'")


def parse_share(value: object) -> float:
    """Return a share of 1, given as such or in percent."""
    text = str(value).strip()
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise UserError(f"expected a share such as 0.001, 1e-3 or 0.1%, not {value!r}") from None


def scaled(value: float, unit: str) -> str:
    """Return the value with three digits and a prefix: 1.25 Mbit."""
    value = float(f"{value:.3g}")
    for prefix in ("", "k", "M", "G", "T"):
        if abs(value) < 1000:
            return f"{value:.3g} {prefix}{unit}"
        value /= 1000
    return f"{value:,.4g} P{unit}"
