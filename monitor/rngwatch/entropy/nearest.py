"""Timofeev's nearest-neighbour estimate of the entropy rate, with an interval or a refusal."""

import threading

import numpy as np
from scipy.special import stdtrit

from rngwatch.entropy.figures import Figure
from rngwatch.entropy.fit import choose_beta
from rngwatch.entropy.metric import FAIR_BETA, Floats
from rngwatch.entropy.neighbours import (
    COLUMNS,
    RANKS,
    STRIDE,
    STRING_BITS,
    TIED,
    cut_strings,
    inverse_entropies,
    strings_in,
    tally_neighbours,
)
from rngwatch.entropy.phases import word_width
from rngwatch.support.jit import Bytes

# η is averaged over k = 1 to this. More k lower the variance, and raise the bias faster.
AVERAGED = 4

_PIECES = 16
_PIECE_STRINGS = 512
_LEAST_STRINGS = 256
LEAST_BITS = STRING_BITS + STRIDE * (_LEAST_STRINGS - 1)

_MOST_TIED = 0.01
_MOST_DISAGREEMENT = 0.1


class NeighbourEstimate:
    """The nearest-neighbour estimate of an input, from the summed tallies of its segments.

    Strings share neighbours and overlap, so their own scatter says little about the error. That
    comes from the same estimate made on separate short pieces of each segment.
    """

    def __init__(self, sample_bits: int = 1) -> None:
        self._sample_bits = sample_bits
        self.word_width = 1
        self._whole = np.zeros((RANKS, COLUMNS), np.int64)
        self._pieces = np.zeros((_PIECES, RANKS, COLUMNS), np.int64)
        self._searches = 0
        self._lock = threading.Lock()

    def add(self, segment: Bytes, bits: int) -> None:
        """Search the first bits of a segment. Several threads may do so at once."""
        if bits < LEAST_BITS:
            return
        strings = cut_strings(segment, bits)
        width = word_width(strings, self._sample_bits)
        with self._lock:
            self.word_width = max(self.word_width, width)
        if bits < width * LEAST_BITS:
            return
        whole = sum(tally_neighbours(strings[:, phase::width]) for phase in range(width))
        spacing = strings.shape[1] // _PIECES
        length = min(spacing, _PIECE_STRINGS)
        pieces = [tally_neighbours(strings[:, at * spacing :][:, :length]) for at in range(_PIECES)]
        with self._lock:
            self._whole += whole
            self._pieces += pieces
            self._searches += width

    def figure(self) -> Figure:
        count = int(strings_in(self._whole))
        if not count:
            return Figure(None, note=f"too few bits; it needs {self.word_width * LEAST_BITS:,}")
        tied = self._whole[0, TIED] / count
        if tied > _MOST_TIED:
            why = f"{tied:.0%} of the {STRING_BITS}-bit strings occur more than once"
            return Figure(None, 1.0, note=f"{why}, so the source is stuck, repeats or is too poor")

        errors = self._errors(inverse_entropies(self._pieces, FAIR_BETA))
        beta = choose_beta(self._whole, errors) if errors.all() else FAIR_BETA
        eta = inverse_entropies(self._whole, beta)[:AVERAGED]
        pieces = inverse_entropies(self._pieces, beta)[:, :AVERAGED]
        mean = eta.mean()
        by_chance = stdtrit(_PIECES - 1, 0.9995) * self._errors(pieces - pieces.mean(1)[:, None])
        disagreement = np.maximum(abs(eta - mean) - by_chance, 0).max()
        error = stdtrit(_PIECES - 1, 0.975) * self._errors(pieces.mean(1)) + disagreement
        if disagreement > _MOST_DISAGREEMENT * mean or error >= mean:
            why = "the estimates from the 1st to the 4th neighbour disagree"
            return Figure(None, 1.0, note=f"{why}, so the source repeats or needs a longer capture")

        # Strings that tie would have matched for longer, which raises the estimate.
        entropy = min(1 / mean, 1)
        bias = bias_allowance(entropy, count / self._searches) + tied
        note = "β for fair bits" if beta is FAIR_BETA else "β fitted to the source"
        if self.word_width > 1:
            bias += _wave_allowance(entropy, inverse_entropies(self._whole, beta), errors)
            note += f", in words of {self.word_width} bits"
        value, low, high = np.clip(
            [1 / mean, 1 / (mean + error) - bias, 1 / (mean - error) + bias], 0, 1
        ).tolist()
        return Figure(value, 1.0, low, high, note)

    def _errors(self, by_piece: Floats) -> Floats:
        """Return the whole input's standard errors; variance is ∝ 1 / strings (proposition 5)."""
        share = strings_in(self._pieces[0]) / strings_in(self._whole)
        errors: Floats = by_piece.std(axis=0, ddof=1) * np.sqrt(share)
        return errors


def bias_allowance(entropy: float, strings: float) -> float:
    """Return an envelope of the exact bias on Bernoulli sources, which a test recomputes.

    The chances of a poor source's strings bunch at few values, so r(k) climbs with ln n in waves.
    They are too long for β to smooth, and die away more slowly the lower the entropy.
    """
    return float(2 * entropy * (1 - entropy) ** 2 * strings ** (-0.75 * entropy))


def _wave_allowance(entropy: float, eta: Floats, errors: Floats) -> float:
    """Return the allowance for the waves that arise when entropy comes a word at a time.

    The k span a part of one wave and show its height, except at a crest; the floor covers that.
    """
    height = ((eta - errors).max() - (eta + errors).min()) / 2
    return float(max(height * entropy**2, entropy * (1 - entropy) / 4))
