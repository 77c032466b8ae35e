"""Whether one fault accounts for another finding, which is then its symptom and no cause.

This chooses words, and raises no alarm, so its bounds need only be about right. A fault that
touches a share f of the bits correlates with a test of all of them by at most √f. A bias and a
correlation do not show in each other's tests until the second order.
"""

import math

from rngwatch.analysis.finding import Effect, Finding

_SLACK = 4.0  # times the divergence that a fault should cause in another test
_LUCK = math.sqrt(12)  # the root of the nats that chance may add: about five standard errors
GROSS = 0.05  # nats a bit, from which on a fault shows in every test
LONGEST_BY_CHANCE = 256  # bits of a run or a copy that another fault may bring about
_MEANS = (Effect.BIAS, Effect.LANE, Effect.TONE)


def accounts_for(cause: Finding, start_bit: float, stop_bit: float, finding: Finding) -> bool:
    """Return whether a cause that holds between two bits is enough to bring the finding about."""
    length = finding.at_bit - finding.onset_bit
    overlap = min(stop_bit, finding.at_bit) - max(start_bit, finding.onset_bit)
    if overlap <= 0:
        return False
    if Effect.OTHER in (cause.effect, finding.effect):
        return True
    if finding.is_outright:
        # Gross noise has runs and copies by chance, and zero words come in runs.
        is_run_of_words = cause.sporadic and length <= LONGEST_BY_CHANCE
        return cause.is_outright or cause.size.divergence > GROSS or is_run_of_words
    expected = _SLACK * _divergence_caused(cause, finding) * overlap**2 / length
    if cause.is_outright and finding.effect is Effect.PATTERN:
        expected = max(expected, overlap * math.log(2))  # a rare value's hits are not diluted
    return math.sqrt(finding.size.divergence * length) <= math.sqrt(expected) + _LUCK


def _divergence_caused(cause: Finding, finding: Finding) -> float:
    """Return about the most, in nats a bit, that the finding's test can see of the cause."""
    size = cause.size
    if cause.is_outright or size.divergence > GROSS:
        return math.log(2)
    if finding.effect is Effect.BIAS:
        # A tone's bias cancels out over its periods.
        cycles = (finding.at_bit - finding.onset_bit) / (cause.period_bits or math.inf)
        # A value's lean is already the most that it could be, and needs no slack.
        slack = _SLACK if cause.effect is Effect.PATTERN else 1
        return 2 * (size.lean / max(1, cycles)) ** 2 / slack
    second_order = _SLACK * size.divergence**2
    effects = {cause.effect, finding.effect}
    is_mean_and_correlation = Effect.CORRELATION in effects and not effects.isdisjoint(_MEANS)
    if is_mean_and_correlation or effects == {Effect.BIAS, Effect.TONE}:
        return second_order
    if effects == {Effect.TONE, Effect.LANE} and not _are_in_step(cause, finding):
        return second_order
    smaller, larger = sorted([size.footprint, finding.size.footprint])
    return size.divergence * smaller / (larger or 1) + second_order


def _are_in_step(one: Finding, other: Finding) -> bool:
    """Return whether a tone may fit a lane's word a whole number of times."""
    tone, lane = (one, other) if one.effect is Effect.TONE else (other, one)
    # The lane may be a bit or a byte, so this is one word or eight.
    cycles = 8 * round(1 / lane.size.footprint, 1) / (tone.period_bits or 1)
    return abs(cycles - max(round(cycles), 1)) < 0.05 + 0.01 * cycles
