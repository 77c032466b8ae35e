"""The checks that a capture is known-good material, fit to learn from."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from rngwatch.analysis.finding import Detector, Finding, Nature
from rngwatch.analysis.history import History
from rngwatch.analysis.models.baseline.baseline import floor_under
from rngwatch.analysis.models.baseline.capture import Capture
from rngwatch.analysis.models.baseline.gauges import CODE_LENGTH, ONES, REPEATS
from rngwatch.analysis.models.baseline.ranges import PARTS, Reading
from rngwatch.analysis.models.baseline.tree import CONTEXT_BYTES
from rngwatch.analysis.models.claim.floor import Floor
from rngwatch.analysis.models.claim.min_entropy import MinEntropy
from rngwatch.analysis.models.samples.summary import SampleSummary
from rngwatch.analysis.predictors.shared_repeats import Owner
from rngwatch.config.analysis import DEFAULT_BUDGET, DEFAULT_DRIFT
from rngwatch.support.errors import UserError
from rngwatch.support.text import place_of

LEAST_BITS = 1 << 18
LEAST_MIN_ENTROPY = 0.01  # bits a bit
_LOST_AT_A_JOIN = CONTEXT_BYTES + 1
_SUDDEN = 0.75  # of a rate's whole range, gone within an eighth of the capture
_JUMP_ERRORS = 8
# The other gauges leap at a small change of an oscillator's frequency, or as a mean sweeps past.
_SMOOTH = (CODE_LENGTH, ONES, REPEATS, "lane", "bit", "steps")


class UnfitCaptureError(UserError):
    """A capture is unfit to learn from. The message says why, and `index` which one it is."""

    def __init__(self, reason: str, index: int | None = None) -> None:
        super().__init__(reason)
        self.index = index


class OddCaptureError(UnfitCaptureError):
    """A capture looks faulty, but could be learned from if the user insists."""


def require_enough(capture: Capture) -> None:
    if 8 * capture.size < LEAST_BITS:
        raise UnfitCaptureError(
            f"it is too short: {8 * capture.size:,} bits, where at least {LEAST_BITS:,} are needed"
        )
    unbroken = sum(max(0, len(packed) - _LOST_AT_A_JOIN) for packed, _ in capture.pieces())
    if 8 * unbroken < LEAST_BITS // 2:
        raise UnfitCaptureError("it has too many gaps: too few of its bits follow one another")


def require_entropy(capture: Capture, figure: MinEntropy, width: int) -> None:
    """Refuse a capture that is stuck or repeats itself, if only for a while."""
    floor = Floor(max(figure.average / 2, LEAST_MIN_ENTROPY * width), width)
    detectors = floor.detectors(Owner(0, ""), None)
    for history in capture.replay():
        require_quiet(detectors, history, width, capture.position_of)
    if figure.value < LEAST_MIN_ENTROPY * width:
        raise UnfitCaptureError(
            "it is stuck or goes round a cycle, for all or part of the time: the min-entropy there"
            f" is {figure.value:.2g} bits a sample, since {figure.note}"
        )


def require_even(figure: MinEntropy) -> None:
    """Refuse a capture of which a part lies twice as far under the whole as a floor does."""
    if figure.high < floor_under(figure.average, margins=2):
        raise OddCaptureError(
            f"it is not steady: its min-entropy is {figure.average:.3g} bits a sample on the whole,"
            f" but {figure.high:.3g} in a part, where {figure.note}"
        )


def require_live_bits(summary: SampleSummary) -> None:
    if summary.stuck_bits:
        raise OddCaptureError(summary.says_stuck(summary.stuck_bits))


def require_like_the_rest(figure: MinEntropy, batch: Sequence[MinEntropy]) -> None:
    """Refuse a capture that lies well under the floor of the best one of its batch."""
    best = max(each.average for each in batch)
    if figure.average < floor_under(best, margins=1.5):
        raise OddCaptureError(
            f"it is unlike the others: its min-entropy is {figure.average:.3g} bits a sample, and"
            f" another's {best:.3g}"
        )


def require_no_jump(measured: Iterable[Reading]) -> None:
    """Refuse a sudden change. A gradual one, as in a temperature sweep, widens the ranges."""
    jumps = []
    for each in measured:
        if not each.gauge.name.startswith(_SMOOTH):
            continue
        steps = abs(each.parts[2:] - each.parts[:-2])
        drift = DEFAULT_DRIFT / 100 * np.sqrt(each.rate * (1 - each.rate))
        usual_step = max(each.part_error, float(np.median(steps)))
        size = steps.max() / max(drift, _JUMP_ERRORS * usual_step)
        if size > 1 and steps.max() > _SUDDEN * np.ptp(each.parts):
            jumps.append((size, int(steps.argmax()), each))
    if jumps:
        _, part, reading = max(jumps, key=lambda jump: jump[0])
        change = reading.gauge.says(reading.parts[part + 2], reading.parts[part], "the part before")
        raise OddCaptureError(
            f"it is not steady: about {(part + 2) / PARTS:.0%} of the way in, suddenly {change}"
        )


def require_quiet(
    detectors: Sequence[Detector],
    history: History,
    sample_bits: int | None,
    position_of: Callable[[int], int] = int,
) -> None:
    """Refuse a capture in which the detectors find anything."""
    found = [
        finding for each in detectors for finding in each.watch(history, DEFAULT_BUDGET, False)
    ]
    if not found:
        return
    first = min(found, key=_gravity)
    where = f"from about {place_of(position_of(first.onset_bit), sample_bits)}"
    if first.family == "match":
        raise UnfitCaptureError(f"it is replayed or goes round: {where} it repeats itself")
    if first.nature is Nature.EXACT_REPEAT:
        raise UnfitCaptureError(f"it is stuck: {where} {first.statement}")
    raise OddCaptureError(f"it is not steady: {where} {first.statement}")


def _gravity(finding: Finding) -> tuple[bool, bool, int]:
    return finding.nature is not Nature.EXACT_REPEAT, finding.family != "health", finding.at_bit
