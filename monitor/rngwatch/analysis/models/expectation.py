"""What healthy means for a stream, and so what watches it."""

from dataclasses import replace
from typing import Protocol

from rngwatch.analysis.alarms.diagnosis import Explainer
from rngwatch.analysis.cusum.power import Sensitivity
from rngwatch.analysis.finding import Detector
from rngwatch.analysis.models.baseline.baseline import Baseline
from rngwatch.analysis.models.baseline.file import load
from rngwatch.analysis.models.baseline.learning import Learning
from rngwatch.analysis.models.claim.claim import Claim
from rngwatch.analysis.models.fair import Fair
from rngwatch.analysis.models.samples.summary import SampleSummary
from rngwatch.analysis.predictors.ctw_exact import ExactTree
from rngwatch.analysis.predictors.shared_repeats import Owner, SharedRepeats
from rngwatch.analysis.scouts.scouts import Scouts
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.config.fields import SettingError
from rngwatch.config.formats import MAX_SAMPLE_BITS, FormatSettings
from rngwatch.support.errors import UserError


class Expectation(Explainer, Protocol):
    """What healthy means. It holds nothing of any one stream, so streams and threads share it."""

    def detectors(self, owner: Owner, shared: SharedRepeats) -> list[Detector]:
        """Return new detectors for one stream, whose shares of the budget sum to at most 1."""

    def exact_tree(self, depth: int, window: int) -> ExactTree:
        """Return a new exact tree. It only counts its hits where they say nothing about health."""

    def scouts(self) -> Scouts:
        """Return new scouts for one stream, with those searches that this model can judge."""

    def block_sizes(self) -> set[int]:
        """Return the numbers of bytes that its detectors take at a time."""

    def surprise(self, message: bytes) -> float:
        """−ln of the highest chance that healthy output gives these packed bytes next."""

    def sensitivity(self, bits: int, budget: float, chance: float) -> Sensitivity:
        """What so many bits would have caught with the given chance."""


def expectation(
    settings: AnalysisSettings, form: FormatSettings, baseline: Baseline | None = None
) -> tuple[Expectation, FormatSettings]:
    """Return the model that the settings ask for, and how its input is read.

    A `baseline` stands for the settings' file. It gives the samples' width if `form` has none.
    """
    baseline = baseline or (load(settings.baseline) if settings.baseline else None)
    if baseline and not form.bits:
        form = replace(form, bits=baseline.sample_bits)
    claim = _claim(settings.min_entropy, form.bits) if settings.min_entropy else None
    if baseline:
        if not fits(baseline, form.sample_bits):
            raise UserError(
                f"{settings.baseline}: was learned {_with_width(baseline.sample_bits)}, and cannot"
                f" judge input that is read {_with_width(form.bits)}"
            )
        return replace(baseline, claim=claim, drift=settings.drift), form
    if settings.learn is not None:
        return Learning(settings.learn, form.sample_bits, claim, settings.drift), form
    return claim or Fair(form.sample_bits), form


def baseline_samples(expect: Expectation) -> SampleSummary | None:
    """Return the summary of the samples that were learned, if it is a baseline of wide ones."""
    return expect.samples.summary if isinstance(expect, Baseline) and expect.samples else None


def fits(baseline: Baseline, sample_bits: int | None) -> bool:
    """Return whether a baseline suits a width. Plain bits may be 1-bit or 8-bit samples."""
    widths = {baseline.sample_bits, sample_bits}
    return len(widths) == 1 or widths in ({None, 1}, {None, 8})


def _claim(min_entropy: float, sample_bits: int | None) -> Claim:
    width = sample_bits or 1
    if width > MAX_SAMPLE_BITS:
        raise SettingError(
            "min_entropy", f"is for samples of 1 to {MAX_SAMPLE_BITS} bits, not {width}"
        )
    if min_entropy > width:
        given = f"samples of --bits {width}" if sample_bits else "without --bits, 1-bit samples"
        raise SettingError(
            "min_entropy",
            f"{given} cannot hold {min_entropy:g} bits; give the sample width, 1 to 16, with"
            " --bits",
        )
    return Claim(min_entropy, width)


def _with_width(sample_bits: int | None) -> str:
    return f"with --bits {sample_bits}" if sample_bits else "without --bits"
