"""Quantities and settings as a reader likes to see them."""

from collections.abc import Iterable, Mapping

from rngwatch.analysis.models.baseline.baseline import Baseline
from rngwatch.analysis.models.baseline.file import digest
from rngwatch.analysis.models.expectation import Expectation
from rngwatch.batch.report.entropy import Entropy
from rngwatch.config.analysis import AnalysisSettings


def duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.2g} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min" + f" {rest} s" * bool(rest)
    hours, rest = divmod(minutes, 60)
    return f"{hours:,} h" + f" {rest} min" * bool(rest)


def percent(share: float) -> str:
    return f"{float(f'{100 * share:.3g}'):g}%"


def per_sample(entropy: float | None, width: int) -> str:
    """Return an entropy in bits a bit as `rngwatch entropy` prints it, in bits a sample."""
    return "–" if entropy is None else f"{width * entropy:.{3 if width > 1 else 4}f}"


def coverage(entropy: Entropy, bits: int) -> str:
    """Return sentences on what part of so many bits the figures were made from."""
    part = "all" if entropy.bits >= bits else f"{entropy.bits:,} of the"
    text = f"The entropy figures cover {part} {bits:,} bits."
    if 0 < (searched := entropy.nearest_neighbour_bits) < entropy.bits:
        share = percent(searched / entropy.bits)
        text += f" Neighbours were sought in {share} of them, in segments spread evenly."
    if entropy.sittings > 1:
        text += f" The min-entropy is the lowest of {entropy.sittings} sittings."
    return text


def settings_text(values: Mapping[str, object]) -> dict[str, str]:
    """Return those of the values that are set, as text."""
    return {
        key: f"{value:.12g}" if isinstance(value, float) else str(value)
        for key, value in values.items()
        if value is not None and value is not False
    }


def baseline_digests(used: Iterable[tuple[AnalysisSettings, Expectation]]) -> dict[str, str]:
    return {
        str(settings.baseline): digest(expect)
        for settings, expect in used
        if isinstance(expect, Baseline)
    }


def sentence(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:].removesuffix(".") + "."
