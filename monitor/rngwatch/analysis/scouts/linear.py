"""Finds a shift register or a CRC whose noise source is dead or dying, and linear generators."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rngwatch.analysis.cusum.predictor import Score
from rngwatch.analysis.finding import Effect, Finding, Nature
from rngwatch.analysis.history import History
from rngwatch.analysis.predictors.lag import LAGS, Lag
from rngwatch.analysis.scouts.massey import recurrence
from rngwatch.analysis.scouts.order import AS_WRITTEN, WORDS
from rngwatch.analysis.scouts.rule import OutrightRule, Stretch
from rngwatch.analysis.scouts.xor import Relation, XorRule, reorder

TWISTER_BITS = 19_937
_SURE, _LIKELY = 32, 14  # bits for which a recurrence must hold on: in clean bits, and in noisy
_LONGEST_NOISY = 128  # bits of register
_NOISY_STEP = 20  # bits between starts: about one error apart, in the noisiest that can be found
_MOST_TRIES = 12  # gross noise follows some short recurrence at nearly every start
_SMALL_FACTORS = (0b11, 0b111, 0b1011, 0b1101)  # the first is an inverted register's
_MOST_NOISE = 0.9  # bits a bit; with more, a relation is a mere correlation


class Register(OutrightRule, XorRule):
    """A bet on a linear recurrence. Noise enters its feedback, or is laid over its output."""

    family = "linear"
    nature, effect = Nature.MECHANISM, Effect.DETERMINED

    def __init__(self, relation: Relation, noisy_bits: int) -> None:
        super().__init__(relation)
        self.noisy_bits = noisy_bits  # that enter each guess
        self.length = relation.lags[-1] // math.gcd(*relation.lags)

    def finding(self, score: Score, history: History) -> Finding:
        return replace(super().finding(score, history), state_bits=self.length)

    def describe(self, column: int, rate: float) -> tuple[str, str]:
        lanes, order = self.relation.lanes.bit_count(), self.relation.order
        origin = f"a shift register or CRC of {self.length:,} bits"
        if self.length == TWISTER_BITS:
            origin = f"the Mersenne Twister, a register of {self.length:,} bits"
        which = "each bit" if lanes == 64 else f"{lanes} of each 64 bits"
        how = "" if order == AS_WRITTEN else f"with {WORDS[order]}, "
        left = noise_left(rate, self.noisy_bits)
        return f"linear {self.length}", (
            f"the output is linear, as from {origin}: {how}{which} can be worked out from earlier"
            f" ones {100 * rate:.3g}% of the time, so {left}{' in those' * (lanes < 64)}"
        )


def noise_left(rate: float, noisy_bits: int = 1) -> str:
    """Say how much noise there is, if guesses that so many bits of it enter hit at this rate."""
    if rate >= 1 - 1e-5:
        return "no noise is left"
    return f"about {_entropy(rate, noisy_bits):.2g} bit of noise a bit is left"


def _entropy(rate: float, noisy_bits: int) -> float:
    ones = (1 - max(2 * rate - 1, 0) ** (1 / noisy_bits)) / 2
    return -sum(chance * math.log2(chance) for chance in (ones, 1 - ones) if chance > 0)


def clean(stride: int, offsets: range, stretch: Stretch) -> Register | None:
    """Search the bits at each offset of a `stride` for a recurrence with no noise at all.

    Every lane of a linear generator follows its recurrence, whatever the order of its bits.
    """
    while offsets:
        offset, lags = recurrence(stretch, offsets, stride, 8 * stretch.size // stride, _SURE)
        is_candidate = lags and not _is_cycle(stretch, offset, stride, lags[-1] // stride)
        if is_candidate and (rule := register(Relation(lags), stretch)):
            return rule
        offsets = range(offset + offsets.step, offsets.stop, offsets.step)
    return None


def noisy(order: int, stretch: Stretch) -> Register | None:
    """Search many short runs of bits, in one of which the noise may have had no say."""
    ordered, count, found = reorder(stretch, order), 2 * _LONGEST_NOISY + 2 + _LIKELY, None
    start, stop = 0, 8 * min(stretch.size // 2, 2**12) - count
    for _ in range(_MOST_TRIES):
        start, lags = recurrence(ordered, range(start, stop, _NOISY_STEP), 1, count, _LIKELY)
        is_candidate = lags and not _is_cycle(ordered, start, 1, lags[-1])
        if is_candidate and (rule := register(Relation(lags, order), stretch)):
            # A multiple of the register's polynomial holds too, so look on for a shorter one.
            found, count = rule, 2 * (rule.relation.lags[-1] - 1) + _LIKELY
        if (start := start + _NOISY_STEP) >= stop:
            break
    return found


def register(relation: Relation, stretch: Stretch) -> Register | None:
    """Return the register behind a relation, if it leaves little noise and nothing simpler fits."""
    relation = _in_its_lanes(relation, stretch).with_sign(stretch)
    trials = stretch.size / 8 * relation.lanes.bit_count()
    if len(relation.lags) < 2 or relation.strength(stretch) * math.sqrt(trials) < 6:
        return None
    if relation.lanes.bit_count() < 64 and stretch.shared(ends_with_a_copy):
        return None  # some places of any cycle follow a short recurrence
    relation = _with_crc_factor(_simplest(relation, stretch), stretch)
    strength, lags = relation.strength(stretch), relation.lags
    # A register's output has no plain echo, but a counter's, a timer's or gross noise has.
    echoes = [abs(relation.strength(stretch, [lag])) for lag in lags[:4]]
    if max(*echoes, stretch.shared(strongest_near_echo)) >= strength / 2:
        return None
    # The square of the polynomial has as many terms. Noise that is laid over the output spoils it
    # no more often, but noise in the feedback does.
    doubled = abs(relation.strength(stretch, [2 * lag for lag in lags]))
    is_laid_over = doubled > max(strength / 2, strength ** (1 + len(lags) / 2))
    rule = Register(relation, len(lags) + 1 if is_laid_over else 1)
    return rule if _entropy((1 + strength) / 2, rule.noisy_bits) < _MOST_NOISE else None


def ends_with_a_copy(stretch: Stretch) -> bool:
    data: bytes = stretch.bytes.tobytes()
    return data[-32:] in data[:-1]


def strongest_near_echo(stretch: Stretch) -> float:
    excess, trials = Lag().tally(stretch.blocks(8))[:, :, : LAGS.index(64) + 1].sum(axis=0)
    return float((2 * abs(excess) / trials).max())


def _simplest(relation: Relation, stretch: Stretch) -> Relation:
    """Take square roots of the polynomial, and divide small factors out, while it still holds."""
    least = 0.8 * relation.strength(stretch)
    for lags in _divisors(relation.lags):
        if len(lags) > 1 and abs(relation.strength(stretch, lags)) > least:
            return _simplest(relation._replace(lags=lags).with_sign(stretch), stretch)
    return relation


def _with_crc_factor(relation: Relation, stretch: Stretch) -> Relation:
    """Put x + 1 back if that makes the polynomial sparser, and of whole bytes, as a CRC's is."""
    step = math.gcd(*relation.lags)
    if relation.lags[-1] // step % 8 != 7:
        return relation
    terms = {0, *relation.lags}
    lags = tuple(sorted(terms ^ {lag + step for lag in terms}))[1:]
    if len(lags) >= len(relation.lags):
        return relation
    return relation._replace(lags=lags).with_sign(stretch)


def _divisors(lags: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    step = math.gcd(*lags)
    if step % 2 == 0:
        yield tuple(lag // 2 for lag in lags)
    length = lags[-1] // step
    if length % 8 == 0 or length > 2 * _LONGEST_NOISY:  # a CRC's own polynomial may have factors
        return
    for factor in _SMALL_FACTORS:
        rest, quotient = 1 + sum(1 << lag // step for lag in lags), []
        while (power := rest.bit_length() - factor.bit_length()) >= 0:
            rest ^= factor << power
            quotient.append(step * power)
        if not rest:
            yield tuple(reversed(quotient[:-1]))


def _in_its_lanes(relation: Relation, stretch: Stretch) -> Relation:
    """Keep to the places of each 64 bits where it holds, if there are others where it does not."""
    misses = relation.misses(stretch.blocks(relation.reach))[-256:]
    wrong = np.unpackbits(misses.astype(">u8").view(np.uint8)).reshape(-1, 64).sum(axis=0)
    if wrong.min() >= len(misses) / 32 or wrong.max() < len(misses) / 3:
        return relation
    return relation._replace(lanes=int.from_bytes(np.packbits(wrong < len(misses) / 5).tobytes()))


def _is_cycle(stretch: Stretch, start: int, stride: int, length: int) -> bool:
    """Return whether the bits soon repeat, as a counter's do and a register's do not."""
    stop = min(start + (3 * length + 64) * stride, 8 * stretch.size)
    places = np.arange(start, stop, stride)
    bits: bytes = (stretch.bytes[places >> 3] >> (~places & 7) & 1).astype(np.uint8).tobytes()
    return 0 < bits.find(bits[: length + _SURE], 1) <= 2 * length
