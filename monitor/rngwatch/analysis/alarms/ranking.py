"""Which of two explanations of one cause is the better."""

from rngwatch.analysis.alarms.symptoms import GROSS, LONGEST_BY_CHANCE
from rngwatch.analysis.finding import Effect, Finding

SURELY = 4  # standard errors, to escalate: a lasting warning is measured thousands of times
# Times the merit that it takes to replace an explanation, and to measure the same one anew.
_BETTER, SHARPER = 1.25, 3
_AS_GOOD = 1.05  # times a shorter register's size, up to which a longer one adds nothing
_BURST = 4  # times its usual size that a vague finding may measure, in the burst that gave it away
_FALLEN = 0.93  # times the min-entropy that was told, from where on it is told anew
_CREDIBLE_NATS = 20  # under which a review's finding may be mere chance


def shows_less(new: Finding, old: Finding) -> bool:
    """Return whether the min-entropy has surely fallen well under the figure that was told."""
    if not (new.min_entropy and old.min_entropy) or old.is_outright or old.scouted:
        return False
    return new.min_entropy.value + SURELY * new.min_entropy.error < _FALLEN * old.min_entropy.value


def _is_by_chance(outright: Finding, other: Finding) -> bool:
    """Return whether runs or repeats are no more than the other fault would bring about."""
    is_fainter = not outright.scouted and other.size.divergence > max(
        GROSS, outright.size.divergence
    )
    return is_fainter or outright.at_bit - outright.onset_bit < LONGEST_BY_CHANCE


def _is_one_swing(finding: Finding, tone: Finding) -> bool:
    """Return whether a detector found no more than one crest of a slow tone."""
    return not finding.scouted and finding.at_bit - finding.onset_bit < (tone.period_bits or 0)


def outranks(new: Finding, old: Finding, margin: float = _BETTER) -> bool:
    """Return whether one explanation of a cause is better than another."""
    if new.is_outright and old.is_outright and new.weight != old.weight:
        return new.weight > old.weight
    if not (new.is_outright or old.is_outright) and bool(new.min_entropy) != bool(old.min_entropy):
        return bool(new.min_entropy)  # a broken floor says more than a change does
    if not (new.scouted or old.scouted):
        return new.merit > margin * old.merit
    if min(new.nats, old.nats) < _CREDIBLE_NATS:
        return new.nats > old.nats
    if new.is_outright != old.is_outright:
        return not _is_by_chance(new, old) if new.is_outright else _is_by_chance(old, new)
    if new.state_bits and old.state_bits and new.state_bits != old.state_bits:
        margin = 1 / _AS_GOOD if new.state_bits < old.state_bits else _AS_GOOD
    if _is_one_swing(new, old) or _is_one_swing(old, new):
        return new.effect is Effect.TONE
    if new.predictor == old.predictor:
        margin = SHARPER
    # A scout's stretch is not a review's, so they are compared a bit at a time.
    ours, theirs = (
        each.weight * each.size.divergence / (_BURST if each.effect is Effect.OTHER else 1)
        for each in (new, old)
    )
    return ours > margin * theirs
