"""What a stream's model says of its samples: their width, their floor and their baseline."""

from rngwatch.analysis.models.baseline.baseline import Baseline
from rngwatch.analysis.models.baseline.learning import Learning
from rngwatch.analysis.models.claim.claim import Claim
from rngwatch.analysis.models.expectation import baseline_samples
from rngwatch.analysis.models.fair import Fair
from rngwatch.analysis.stream import Analysis
from rngwatch.daemon.config import StreamSettings
from rngwatch.status import NoiseStatus


def noise_status(
    settings: StreamSettings, analysis: Analysis | None, has_learned: bool
) -> NoiseStatus | None:
    """Return a stream's status as noise, or None if it is to give plain fair bits.

    A baseline that it `has_learned` is not read until its first bytes begin an analysis.
    """
    expect, width = analysis.expect if analysis else settings.expect, settings.form.sample_bits
    if isinstance(expect, Fair):
        return NoiseStatus(width, is_fair=True) if width else None
    if isinstance(expect, Learning):
        return NoiseStatus(width or 1, _per_bit(expect.claim), has_learned and not analysis)
    if not isinstance(expect, Baseline):
        return NoiseStatus(width or 1, _per_bit(expect if isinstance(expect, Claim) else None))
    return NoiseStatus(
        width or 1,
        _per_bit(expect.floor),
        True,
        expect.min_entropy and expect.min_entropy / expect.counted_bits,
        baseline_samples(expect),
    )


def _per_bit(floor: Claim | None) -> float | None:
    return floor.min_entropy / floor.width if floor else None
