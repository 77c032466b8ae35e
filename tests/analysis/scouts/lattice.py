"""Derives a linear congruential generator's filter from its published constants.

The weights w with Σ wᵢ · aᴺ⁻ⁱ ≡ 0 (mod m) form a lattice, and a short vector of it is the filter.
"""

from fractions import Fraction


def reduced(basis):
    """The basis after Lenstra, Lenstra and Lovász's reduction, in exact arithmetic."""
    rows, size = [list(row) for row in basis], len(basis)
    mu, norms = [[Fraction(0)] * size for _ in rows], []
    for i, row in enumerate(rows):
        for j in range(i + 1):
            product = Fraction(sum(x * y for x, y in zip(row, rows[j], strict=True)))
            product -= sum(mu[i][k] * mu[j][k] * norms[k] for k in range(j))
            if j == i:
                norms.append(product)
            mu[i][j] = product / norms[j]
    i = 1
    while i < size:
        for j in reversed(range(i)):
            if times := round(mu[i][j]):
                rows[i] = [x - times * y for x, y in zip(rows[i], rows[j], strict=True)]
                mu[i] = [x - times * y for x, y in zip(mu[i], mu[j], strict=True)]
        if norms[i] >= (Fraction(99, 100) - mu[i][i - 1] ** 2) * norms[i - 1]:
            i += 1
        else:
            _swap(rows, mu, norms, i)
            i = max(i - 1, 1)
    return rows


def _swap(rows, mu, norms, i):
    old = mu[i][i - 1]
    norm = norms[i] + old**2 * norms[i - 1]
    new = old * norms[i - 1] / norm
    norms[i - 1], norms[i] = norm, norms[i - 1] * norms[i] / norm
    rows[i - 1], rows[i] = rows[i], rows[i - 1]
    mu[i - 1][: i - 1], mu[i][: i - 1] = mu[i][: i - 1], mu[i - 1][: i - 1]
    mu[i][i - 1] = new
    for row in mu[i + 1 :]:
        row[i], upper = row[i - 1] - old * row[i], row[i]
        row[i - 1] = upper + new * row[i]


def lcg_filter(multiplier, modulus):
    """The newest output's weight first. It is odd and positive."""
    size = 4 + modulus.bit_length() // 3
    basis = [[modulus] + [0] * (size - 1)]
    for power in range(1, size):
        basis.append([-pow(multiplier, power, modulus)] + [int(i == power) for i in range(1, size)])
    for row in sorted(reduced(basis), key=lambda row: sum(x * x for x in row)):
        used = [index for index, weight in enumerate(row) if weight]
        weights = row[used[0] : used[-1] + 1][::-1]
        if weights[0] % 2:
            return tuple(weight if weights[0] > 0 else -weight for weight in weights)
    raise ValueError("no short vector has an odd newest weight")
