"""The ten estimators, slowly and step by step as section 6.3 gives them. They take lists."""

import math
from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
from scipy.optimize import brentq
from scipy.special import gamma, gammaincc, ndtri

Z = ndtri(0.995)


def bounded(p, count):
    return min(1, p + Z * math.sqrt(p * (1 - p) / (count - 1)))


def root(falling, target, low, high=1 - 1e-12):
    if falling(low) <= target:
        return low
    return 1 if falling(high) >= target else brentq(lambda p: falling(p) - target, low, high)


def most_common_value(s):
    return -math.log2(bounded(max(Counter(s).values()) / len(s), len(s)))


def collision(s):
    times, seen = [], set()
    for bit in s:
        if bit in seen:
            times.append(len(seen) + 1)
        seen = set() if bit in seen else seen | {bit}
    mean = np.mean(times) - Z * np.std(times, ddof=1) / math.sqrt(len(times))

    def expected(p):
        q = 1 - p
        f = gammaincc(3, 1 / q) * gamma(3) * q**3 * math.exp(1 / q)
        return p / q**2 * (1 + (1 / p - 1 / q) / 2) * f - p / q * (1 / p - 1 / q) / 2

    return -math.log2(root(expected, mean, 0.5, 0.998))


def markov(s):
    pairs, firsts, counts = Counter(pairwise(s)), Counter(s[:-1]), Counter(s)
    likeliest = [[0] * 128, [0, 1] * 64, [0] + [1] * 127, [1] + [0] * 127, [1, 0] * 64, [1] * 128]
    chances = [
        counts[bits[0]] / len(s) * math.prod(pairs[p] / (firsts[p[0]] or 1) for p in pairwise(bits))
        for bits in likeliest
    ]
    return min(-math.log2(max(chances)) / 128, 1)


def compression(s):
    blocks, d = [tuple(s[i : i + 6]) for i in range(0, len(s) - 5, 6)], 1000
    if (v := len(blocks) - d) < 2:
        return None
    last, logs = {}, []
    for i, block in enumerate(blocks, 1):
        logs += [math.log2(i - last.get(block, 0))] * (i > d)
        last[block] = i
    deviation = 0.5907 * math.sqrt(sum(x * x for x in logs) / (v - 1) - np.mean(logs) ** 2)
    t, u = np.arange(d + 1, len(blocks) + 1)[:, None], np.arange(1, len(blocks) + 1)

    def g(z):
        f = (1 - z) ** (u - 1) * (z * z * (u < t) + z * (u == t))
        return (np.log2(u) * f).sum() / v

    mean = np.mean(logs) - Z * deviation / math.sqrt(v)
    return -math.log2(root(lambda p: g(p) + 63 * g((1 - p) / 63), mean, 1 / 64)) / 6


def tuples(s):
    """Yield each length that has a repeat, with the counts of its tuples."""
    text = bytes(s)
    for t in range(1, len(s)):
        counts = Counter(text[i : i + t] for i in range(len(s) - t + 1)).values()
        if max(counts) < 2:
            return
        yield t, counts


def t_tuple(s):
    ps = [(max(c) / (len(s) - t + 1)) ** (1 / t) for t, c in tuples(s) if max(c) >= 35]
    return -math.log2(bounded(max(ps), len(s))) if ps else None


def lrs(s):
    ps = [
        (sum(math.comb(n, 2) for n in c) / math.comb(len(s) - w + 1, 2)) ** (1 / w)
        for w, c in tuples(s)
        if max(c) < 35
    ]
    return -math.log2(bounded(max(ps), len(s))) if ps else None


def from_outcomes(outcomes, s):
    """`outcomes` has True for a hit, False for a miss, and None where a run may go on."""
    n, hits = len(outcomes), outcomes.count(True)
    runs = "".join("01"[each] for each in outcomes if each is not None).split("0")
    r = max(map(len, runs)) + 1

    def no_run(p):
        p = np.longdouble(p)
        q, x = 1 - p, 1
        for _ in range(66):
            x = 1 + q * p**r * x ** (r + 1)
        return float((1 - p * x) / ((r + 1 - r * x) * q) / x ** (n + 1))

    p = max(bounded(hits / n, n) if hits else 1 - 0.01 ** (1 / n), 1 / max(len(set(s)), 2))
    return -math.log2(root(no_run, 0.99, p) if p < 1 else 1)


def winners_guesses(rows, actual):
    scores, winner = Counter(), 0
    for guesses, symbol in zip(rows, actual, strict=True):
        yield guesses[winner]
        for index, guess in enumerate(guesses):
            if guess == symbol:
                scores[index] += 1
                winner = index if scores[index] >= scores[winner] else winner


def by_scoreboard(rows, s, start):
    pairs = zip(winners_guesses(rows, s[start:]), s[start:], strict=True)
    return from_outcomes([None if guess is None else guess == x for guess, x in pairs], s)


def multi_mcw(s):
    if len(s) < 4096:
        return None
    array = np.array(s)

    def commonest(window):
        return window[::-1][np.bincount(window)[window[::-1]].argmax()]  # the latest, of equals

    rows = (
        [int(commonest(array[i - w : i])) if i >= w else None for w in (63, 255, 1023, 4095)]
        for i in range(63, len(s))
    )
    return by_scoreboard(rows, s, 63)


def lag(s):
    return by_scoreboard((s[max(i - 128, 0) : i][::-1] for i in range(1, len(s))), s, 1)


def favourite(successors):
    return max((count, symbol) for symbol, count in successors.items())


def multi_mmc(s, most_entries=100_000):
    def rows():
        models, entries = defaultdict(Counter), Counter()
        for i in range(2, len(s)):
            for d in range(1, min(16, i - 1) + 1):
                context, symbol = tuple(s[i - d - 1 : i - 1]), s[i - 1]
                is_new = symbol not in models.get(context, ())
                if not is_new or entries[d] < most_entries:
                    models[context][symbol] += 1
                    entries[d] += is_new
            guesses = [None] * 16
            for d in range(1, min(16, i) + 1):
                if (context := tuple(s[i - d : i])) not in models:
                    break
                guesses[d - 1] = favourite(models[context])[1]
            yield guesses

    return by_scoreboard(rows(), s, 2)


def lz78y(s, size=65_536):
    dictionary, outcomes = {}, []
    for i in range(17, len(s)):
        for j in range(16, 0, -1):
            context = tuple(s[i - j - 1 : i - 1])
            if context in dictionary or len(dictionary) < size:
                dictionary.setdefault(context, Counter())[s[i - 1]] += 1
        most, guess = 0, None
        for j in range(16, 0, -1):
            if successors := dictionary.get(tuple(s[i - j : i])):
                count, symbol = favourite(successors)
                most, guess = (count, symbol) if count > most else (most, guess)
        outcomes.append(guess == s[i])
    return from_outcomes(outcomes, s)
