import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rngwatch.analysis.ctw.grams import count_grams, shorten
from rngwatch.analysis.ctw.weighting import frozen_hits, frozen_table


@given(st.binary(max_size=40), st.integers(0, 16), st.integers(0, 40), st.integers(0, 12))
def test_counts_equal_a_plain_loop(packed, depth, start, spare):
    text = "".join(f"{byte:08b}" for byte in packed)
    bits = max(len(text) - spare, 0)
    expected = np.zeros(2 << depth, int)
    for at in range(max(start, depth), bits):
        expected[int(text[at - depth : at + 1], 2)] += 1
    assert np.array_equal(count_grams(packed, depth, bits, start).ravel(), expected)


def test_shortened_counts_equal_those_of_the_shorter_context():
    packed = np.random.default_rng(0).bytes(500)
    assert np.array_equal(shorten(count_grams(packed, 9), 3), count_grams(packed, 3, start=9))


def test_a_frozen_tree_keeps_guessing_what_it_learned():
    table = frozen_table(count_grams(b"\x55" * 20, 2))
    assert frozen_hits(table, count_grams(b"\xaa" * 10, 2)) == 78
    assert frozen_hits(table, count_grams(b"\xff" * 10, 2)) == 0
