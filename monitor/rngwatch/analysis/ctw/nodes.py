"""The nodes of a context tree, and the work that is done on them seldom.

The nodes are the rows of one array, in heap order: row 1 is the root, and rows 2s and 2s + 1 extend
the context of row s by one older bit. A node keeps its estimate P_e and its weighted probability
P_w (Kostevich and Shilkin, equations 5 and 6), each as a mantissa and a power of two, so that no
input can overflow them. The two factors bring the terms of equation 6 to P_w's power:

    WEIGHTED = OWN_FACTOR · ESTIMATE + SPLIT_FACTOR · WEIGHTED of one child · WEIGHTED of the other
"""

import math

import numpy as np
from numpy.typing import NDArray

from rngwatch.support.jit import inline

Nodes = NDArray[np.float64]

# Columns 0 and 1 count the zeros and the ones, plus ½.
ESTIMATE, WEIGHTED, OWN_FACTOR, SPLIT_FACTOR, ESTIMATE_POWER, WEIGHTED_POWER = range(2, 8)
ROOT = 1

# Terms for and against a bit that cancel to this share of their size are a tie.
TIE = 1e-9
# A term this many powers of two below P_w cannot show in it, and would be a slow denormal.
_NEGLIGIBLE = -600.0


def empty_nodes(depth: int) -> Nodes:
    nodes = np.zeros((2 << depth, 8))
    nodes[:, [0, 1, OWN_FACTOR, SPLIT_FACTOR]] = 0.5
    nodes[:, [ESTIMATE, WEIGHTED]] = 1.0
    nodes[1 << depth :, [OWN_FACTOR, SPLIT_FACTOR]] = 1.0, 0.0
    return nodes


@inline
def rescale(nodes: Nodes, node: int) -> None:
    """Bring a node's mantissas back near 1. Its ancestors must be rescaled next."""
    estimate, shift = math.frexp(nodes[node, ESTIMATE])
    own_power = nodes[node, ESTIMATE_POWER] + shift
    nodes[node, ESTIMATE] = nodes[node, WEIGHTED] = estimate
    nodes[node, ESTIMATE_POWER] = nodes[node, WEIGHTED_POWER] = own_power
    child = 2 * node
    if child >= len(nodes):
        return
    split = nodes[child, WEIGHTED] * nodes[child + 1, WEIGHTED]
    split_power = nodes[child, WEIGHTED_POWER] + nodes[child + 1, WEIGHTED_POWER]
    # P_e exceeds the split by a factor of order √count at most, so the split can set the power.
    power = split_power + math.frexp(split)[1]
    own_factor = math.ldexp(0.5, int(own_power - power)) if own_power - power > _NEGLIGIBLE else 0.0
    split_factor = math.ldexp(0.5, int(split_power - power))
    nodes[node, OWN_FACTOR] = own_factor
    nodes[node, SPLIT_FACTOR] = split_factor
    nodes[node, WEIGHTED] = own_factor * estimate + split_factor * split
    nodes[node, WEIGHTED_POWER] = power


@inline
def recompute(nodes: Nodes) -> None:
    """Derive every probability from the counts alone, which forgets all rounding so far."""
    for node in range(len(nodes) - 1, 0, -1):
        zeros, ones = nodes[node, 0], nodes[node, 1]
        log_estimate = 0.0
        if zeros + ones > 1:
            log_beta = math.lgamma(zeros) + math.lgamma(ones) - math.lgamma(zeros + ones)
            log_estimate = (log_beta - math.log(math.pi)) / math.log(2.0)
        power = math.floor(log_estimate)
        nodes[node, ESTIMATE] = 2.0 ** (log_estimate - power)
        nodes[node, ESTIMATE_POWER] = power
        rescale(nodes, node)


@inline
def settle_close_call(nodes: Nodes, leaf: int, bit: int) -> bool:
    """Return whether `bit`, which has just entered at `leaf`, was the guess.

    P_w(bit) − P_w(other bit) is a sum with a term for each node of the path. A node with equal
    counts adds exactly nothing, and the others are scaled to the largest of them, so a term
    decides even if it is 2⁻¹⁰⁰⁰⁰ of P_w.
    """
    margin = size = 0.0
    log_unit = -math.inf
    log_above = 0.0  # of all that multiplies the leaf's term on its way up to this node
    node = leaf
    while node >= ROOT:
        before = nodes[node, bit] - 1
        lead = (before - nodes[node, 1 - bit]) / before
        if lead != 0:
            log_term = math.log2(nodes[node, ESTIMATE]) + nodes[node, ESTIMATE_POWER] - log_above
            if log_term > log_unit:
                shrink = 2.0 ** (log_unit - log_term)
                margin, size, log_unit = margin * shrink, size * shrink, log_term
            term = lead * 2.0 ** (log_term - log_unit)
            margin += term
            size += abs(term)
        if node > ROOT:
            log_above += math.log2(nodes[node ^ 1, WEIGHTED]) + nodes[node ^ 1, WEIGHTED_POWER]
            log_above -= node != leaf  # the ½ of equation 6, which a leaf's own term lacks
        node >>= 1
    return bit == 0 if abs(margin) <= TIE * size else margin > 0
