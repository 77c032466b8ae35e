"""What a baseline holds, for people and for programs."""

from rngwatch.analysis.models.baseline.baseline import Baseline
from rngwatch.analysis.models.baseline.file import digest
from rngwatch.analysis.models.baseline.gauges import CODE_LENGTH, ONES, REPEATS
from rngwatch.analysis.models.baseline.tree import MOST_COST

_SHOWN = (
    (CODE_LENGTH, MOST_COST, "Entropy (code length), bits a bit"),
    (ONES, 100, "Ones, %"),
    (REPEATS, 100, "Bits that repeat the last, %"),
)


def as_record(baseline: Baseline) -> dict[str, object]:
    return {
        "digest": digest(baseline),
        "bits": baseline.bits,
        "captures": baseline.captures,
        "sample_bits": baseline.sample_bits,
        "entropy": baseline.entropy,
    }


def as_text(baseline: Baseline) -> list[str]:
    captures = f" in {baseline.captures} captures" if baseline.captures > 1 else ""
    lines = [f"Learned from {baseline.bits:,} bits{captures}; digest {digest(baseline)}."]
    for name, scale, title in _SHOWN:
        limits = baseline.limits[name]
        usual, low, high = (
            scale * max(rate, 0) for rate in (limits.usual, limits.low, limits.high)
        )
        lines.append(f"{title}: {usual:.3g}, healthy from {low:.3g} to {high:.3g}.")
    return lines
