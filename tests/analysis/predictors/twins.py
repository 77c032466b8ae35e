"""Each predictor written slowly, from its definition.

A twin takes the stream's bits and a block's range in them, and gives {column: (hits, trials)}.
"""

import numpy as np

from rngwatch.analysis.ctw.grams import count_grams
from rngwatch.analysis.ctw.weighting import frozen_table
from rngwatch.analysis.predictors import ctw_blocks, follower, lag, short_repeat, spread


def back(bits, start, stop, distance):
    """The bits `distance` before those of the block. Before the stream there are zeros."""
    return np.concatenate([np.zeros(distance, bits.dtype), bits])[start:stop]


def score(right):
    return int(np.sum(right)), int(np.size(right))


def numbers(bits, width):
    return bits.reshape(-1, width) @ (1 << np.arange(width)[::-1])


def _contexts(bits, start, stop, depth):
    return sum(back(bits, start, stop, age + 1).astype(int) << age for age in range(depth))


def sign_runs(_, bits, start, stop):
    block = bits[start:stop]
    return {0: score(block == 1), 1: score(block == back(bits, start, stop, 1))}


def following(_, bits, start, stop):
    def leads(first, last):
        tally = sign_runs(None, bits, first, last).values()
        return np.array([hits - trials / 2 for hits, trials in tally])

    now, scores = leads(start, stop), {}
    past = [leads(first, first + 256) for first in range(0, start, 256)]
    for column, memory in enumerate(follower.MEMORY):
        fade = 1 - 1 / memory
        lead = sum((each * fade**age for age, each in enumerate(past[::-1])), np.zeros(2))
        chosen = int(follower.HEEDS_RUNS[column] and abs(lead[1]) > abs(lead[0]))
        trials = (stop - start) * (abs(lead[chosen]) > 8 / np.sqrt(1 - fade**2))
        scores[column] = trials and trials / 2 + np.sign(lead[chosen]) * now[chosen], trials
    return scores


def lags(_, bits, start, stop):
    return {
        column: score(bits[start:stop] == back(bits, start, stop, distance))
        if distance < 64 or distance <= start
        else (0, 0)
        for column, distance in enumerate(lag.LAGS)
    }


def lanes(predictor, bits, start, stop):
    block, positions = bits[start:stop], np.arange(start, stop)
    scores = {
        column: score(block[positions % width == position] == 1)
        for column, (width, position) in enumerate(predictor.lanes)
    }
    for column in range(len(scores), np.count_nonzero(predictor.columns.share)):
        name, sentence = predictor.describe(column, 0.6)
        first, second = int(name.split()[1]), int(name.split()[3])
        guess = 0 if "in that order" in sentence else 1
        scores[column] = score([block[first::8] == 1, block[second::8] == guess])
    return scores


def contexts(_, bits, start, stop):
    scores = {}
    for depth in range(1, 9):
        before = _contexts(bits, start, stop, depth)
        for value in range(2**depth):
            scores[2**depth + value] = score(bits[start:stop][before == value] == 1)
    return scores


def parities(_, bits, start, stop):
    before = _contexts(bits, start, stop, 8)
    return {
        subset: score(bits[start:stop] == np.bitwise_count(before & subset) % 2)
        for subset in range(256)
    }


def values(predictor, bits, start, stop):
    width = round(-np.log2(predictor.columns.chance[0]))
    samples = numbers(bits[start - start % width : stop - stop % width], width)
    return {value: score(samples == value) for value in range(2**width)}


def _bytes_as_guessed(bits, start, stop, *distances):
    block = numbers(bits[start:stop], 8)
    earlier = [numbers(back(bits, start, stop, 8 * distance), 8) for distance in distances]
    return [block == guess for guess in (0, 255, *earlier)]


def long_words(_, bits, start, stop):
    cells = range(0, (stop - start) // 128 * 16, 16)
    return {
        column: score([any(right[at : at + 4].all() for at in range(c, c + 13)) for c in cells])
        for column, right in enumerate(_bytes_as_guessed(bits, start, stop, 4, 8))
    }


def short_words(_, bits, start, stop):
    *words, repeated_byte = _bytes_as_guessed(bits, start, stop, 2, 1)
    scores = [score(right.reshape(-1, 2).all(axis=1)) for right in words]
    return dict(enumerate([*scores, score(repeated_byte)]))


def block_trees(_, bits, start, stop):
    scores = {}
    for column, depth in enumerate(ctw_blocks.DEPTHS):
        part = 16384 * ctw_blocks.REFRESH_BLOCKS[column]
        young = 16384 << (start // 16384).bit_length() >> 1 if start >= 16384 else 0
        end = start - start % part or young
        padded = bytes(1) + np.packbits(bits[:end]).tobytes()
        grams = count_grams(padded, depth, start=8 + max(0, end - ctw_blocks.PARTS * part))
        chances = frozen_table(grams)[_contexts(bits, start, stop, depth)]
        scores[column] = score((bits[start:stop] == (chances > 0.5))[chances != 0.5])
    return scores


def line_ends(_, bits, start, stop):
    ends = [byte for byte in numbers(bits[start:stop], 8) if byte in b"\r\n"]
    return {0: score(np.equal(ends, ord("\r")))}


def spreads(_, bits, start, stop):
    """Short sizes are counted only in whole steps of 4,096 bits."""
    block, scores = bits[start : stop - (stop - start) % 4096].astype(int), {}
    for column, (size, slack) in enumerate(zip(spread.SIZES, spread.SLACKS, strict=True)):
        ones = block[: len(block) // size * size].reshape(-1, size).sum(axis=1)
        scores[column] = score(abs(ones - size // 2) <= slack)
    return scores


def short_repeats(_, bits, start, stop):
    """A block has the guesses of the anchors in its words, one word late."""
    quiet, key_bits, guess_bits = (
        short_repeat.QUIET_BITS,
        short_repeat.KEY_BITS,
        short_repeat.GUESS_BITS,
    )
    changes = "".join(map(str, bits[:stop] ^ back(bits, 0, stop, 1)))
    padded, table, guessed_to, right = "0" * quiet + changes, {}, 0, []
    for word in range(0, stop - 64, 64):
        anchor = padded.find("0" * quiet + "1", word, word + quiet + 64)
        first = anchor + 1 + key_bits
        if anchor >= 0 and first >= guessed_to:
            guessed_to = first + guess_bits
            key, seen = changes[anchor + 1 : first], changes[first:guessed_to]
            right += [table.get(key) == seen] * (word >= start - 64)
            table[key] = seen
    return {0: score(right)}
