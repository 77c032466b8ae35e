"""Each rule written slowly, from its definition, in the form of the predictors' twins."""

import cmath
from functools import lru_cache

import numpy as np

from rngwatch.analysis.predictors.match import SLOT_BITS, SPREAD
from rngwatch.analysis.scouts import tone
from rngwatch.analysis.scouts.conditioner import POLYNOMIALS
from rngwatch.analysis.scouts.generators import WINDOW
from rngwatch.analysis.scouts.rule import BLOCK
from tests.analysis.predictors.twins import back, numbers, score
from tests.judging import fair_bytes, stretch_of

TONE_STRETCH = stretch_of(fair_bytes(2048))


def _xor_is_right(relation, bits, start, stop):
    ordered = bits[np.arange(stop) ^ relation.order]
    guess = sum(back(ordered, start, stop, lag) for lag in relation.lags) + relation.opposite
    return ordered[start:stop] == guess % 2


def xor(rule, bits, start, stop):
    lanes = np.array([digit == "1" for digit in f"{rule.relation.lanes:064b}"])
    return {0: score(_xor_is_right(rule.relation, bits, start, stop).reshape(-1, 64)[:, lanes])}


def conditioner(rule, bits, start, stop):
    """The CRC adds the noise to its state, and shifts once for each bit. This shifts back."""
    crc, polynomial, width = rule.crc, POLYNOMIALS[rule.crc.name], 8 * rule.crc.size
    data, hits = bytes(crc.size) + np.packbits(bits[:stop]).tobytes(), []

    def state(at):
        word = data[at + crc.size : at + 2 * crc.size]
        value = int.from_bytes(word, "little" if crc.little_endian else "big")
        return int(f"{value:0{width}b}"[::-1], 2) if crc.reflected else value

    for at in range(start // 8 + rule.phase, stop // 8 - crc.size + 1, crc.size):
        total = state(at)
        for _ in range(width):
            total = (total ^ polynomial if total & 1 else total) >> 1
        noise = total ^ state(at - crc.size) * crc.chained
        hits.append(width - (noise ^ rule.usual).bit_count())
    return {0: (sum(hits), width * len(hits))}


def lane(rule, bits, start, stop):
    chosen = (np.arange(start, stop) - rule.place) % rule.width < rule.bits
    return {0: score(bits[start:stop][chosen] == (rule.sign > 0))}


def _bytes_back(bits, start, stop, distance):
    return numbers(back(bits, start, stop, 8 * distance), 8)


def frame(rule, bits, start, stop):
    steps = (_bytes_back(bits, start, stop, 0) - _bytes_back(bits, start, stop, rule.reach)) % 256
    places = (np.arange(start // 8, stop // 8) - rule.place) % rule.period
    pairs = zip(steps, places, strict=True)
    return {0: score([step == rule.steps[at] for step, at in pairs if at < len(rule.steps)])}


def stale(rule, bits, start, stop):
    right = _bytes_back(bits, start, stop, 0) == _bytes_back(bits, start, stop, rule.reach)
    cells = right.reshape(-1, 16).tolist()
    return {0: score([any(all(cell[at : at + 4]) for at in range(13)) for cell in cells])}


def generator(rule, bits, start, stop):
    sums = sum(
        weight * _bytes_back(bits, start, stop, calls * rule.call_bytes)
        for calls, weight in enumerate(rule.generator.weights)
    )
    return {0: score((sums - rule.low) % 256 < WINDOW)}


@lru_cache(maxsize=1)
def _swapped_guesses(data, order, offset):
    """Whether the guess at each word's position is right, in a stream of under 2¹⁶ bytes."""
    padded, places, right = bytes(2**16) + data, {}, {}

    def word(position, order=0):
        bits = np.unpackbits(np.frombuffer(padded, np.uint8, 8, 2**16 + position))
        return np.packbits(bits[np.arange(64) ^ order]).tobytes()

    def slot(key):
        return int.from_bytes(key) * int(SPREAD) % 2**64 >> 64 - SLOT_BITS

    for at in range(-(-offset % 8), len(data) - 7, 8):
        for after in range(at - 8, at - 16, -1):
            places[slot(padded[2**16 + after - 8 : 2**16 + after])] = after
        distance = max(8, (at - places.get(slot(word(at - 8, order)), 0)) % 2**16)
        right[at] = word(at - distance, order)[:4] == word(at)[:4]
    return right


def swapped(rule, bits, start, stop):
    right = _swapped_guesses(np.packbits(bits).tobytes(), rule.order, rule.offset)
    return {0: score([right[at] for at in range(start // 8 + rule.offset, stop // 8 - 7, 8)])}


def _wave_excesses(bits, step):
    """[block, wave]. A bit's phase is its word's plus its place's, each kept to 16 bits."""
    at = np.arange(len(bits) // (8 * BLOCK) * 8 * BLOCK)
    phases = ((at - at % 64) * step >> 16) + (at % 64 * step >> 16)
    waves = (phases[:, None] + 2**13 * np.arange(4)) % 2**16 >= 2**15
    return (bits[at, None] == waves).reshape(-1, 8 * BLOCK, 4).sum(axis=1) - 4 * BLOCK


@lru_cache(maxsize=1)
def _tone_excesses(data, step):
    """[block, column], for a tone that was locked on to in `TONE_STRETCH`."""
    directions = np.exp(2j * np.pi / 8 * np.arange(8))
    gains = 1 / np.maximum(tone.MEMORIES * TONE_STRETCH.size / BLOCK, 2)
    phasors, turn = np.zeros(3, complex), 0
    for part, steering in (TONE_STRETCH.bytes, 0), (np.frombuffer(data, np.uint8), gains[-1] / 4):
        rows = []
        for excesses in _wave_excesses(np.unpackbits(part), step):
            expected = phasors * cmath.exp(1j * turn)
            nearest = abs(np.angle(expected[:, None] / directions)).argmin(axis=1)
            rows.append(np.concatenate([excesses, -excesses])[nearest])
            phasors = expected + gains * (excesses @ directions[:4] - expected)
            turn += steering and steering * cmath.phase(phasors[-1] / expected[-1])
    return rows


def tones(rule, bits, start, stop):
    excesses = _tone_excesses(np.packbits(bits).tobytes(), rule.step)[start // (8 * BLOCK)]
    return {column: (4 * BLOCK + excess, 8 * BLOCK) for column, excess in enumerate(excesses)}


def claimed(twin):
    """A claim changes the chance of a hit, but not what a hit is."""
    return lambda rule, *block: twin(rule.rule, *block)


def claimed_samples(width):
    def twin(rule, bits, start, stop):
        right = _xor_is_right(rule.rule.relation, bits, start, stop)[-start % width :]
        return {0: score(right[: len(right) // width * width].reshape(-1, width).all(axis=1))}

    return twin
