from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rngwatch.analysis.ctw.grams import count_grams
from rngwatch.analysis.ctw.tree import ContextTree
from rngwatch.analysis.ctw.weighting import code_length
from rngwatch.config.fields import SettingError
from rngwatch.support.errors import UserError
from tests.analysis.ctw import reference


def hits_of(tree, bits):
    return np.unpackbits(tree.hits(np.packbits(bits), len(bits)), count=len(bits))


def random_bits(count, ones=0.5, seed=0):
    return (np.random.default_rng(seed).random(count) < ones).astype(np.uint8)


def digits(text):
    return np.array([int(digit) for digit in text], np.uint8)


@pytest.mark.parametrize(
    ("before", "bits", "chance"), [("110", "0100110", 7 / 2048), ("010", "0110100", 95 / 32768)]
)
def test_known_probabilities(before, bits, chance):
    tree = ContextTree(3)
    tree.pass_over(np.packbits(digits(before)), 3)
    hits_of(tree, digits(bits))
    assert 2**-tree.code_length == pytest.approx(chance, rel=1e-12)
    grams = count_grams(np.packbits(digits(before + bits)), 3, bits=10)
    assert 2 ** -code_length(grams) == pytest.approx(chance, rel=1e-12)


@pytest.mark.parametrize("depth", [0, 1, 2, 3, 8, 16])
@pytest.mark.parametrize("window", [None, 1, 2, 5, 24])
def test_guesses_equal_the_definition(depth, window):
    bits = random_bits(200 if depth < 8 else 50, seed=depth)
    expected = [reference.hit_at(bits, at, depth, window) for at in range(len(bits))]
    assert hits_of(ContextTree(depth, window), bits).tolist() == expected


@pytest.mark.parametrize("pattern", ["0", "1", "01", "0011101"])
@pytest.mark.parametrize(("depth", "window"), [(2, 6), (4, 2048)])
def test_a_million_periodic_bits_leave_no_trace(pattern, depth, window):
    fair = random_bits(window + 300)
    bits = np.concatenate([fair, np.resize(digits(pattern), 10**6), fair])
    hits = hits_of(ContextTree(depth, window), bits)
    for at in np.linspace(len(bits) - len(fair) - 10, len(bits) - 1, 12, dtype=int):
        assert hits[at] == reference.hit_at(bits, at, depth, window)
    assert np.array_equal(hits[-280:], hits_of(ContextTree(depth, window), fair)[-280:])


def test_terms_that_cancel_are_a_tie():
    """Among these are ties between nodes with unequal counts, which floats alone would break."""
    bits = random_bits(600_000, seed=3)
    hits = hits_of(ContextTree(2, 5), bits)
    spans = np.lib.stride_tricks.sliding_window_view(bits, 8) @ (1 << np.arange(8)[::-1])
    span_bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
    expected = np.array([reference.hit_at(span, 7, 2, 5) for span in span_bits])
    assert np.array_equal(hits[7:], expected[spans])


@pytest.mark.parametrize("lean", [0, 1])
def test_a_lead_too_small_for_a_float_still_decides(lean):
    # The deep node is tied, so the root decides with a weight below 2⁻¹⁰⁷⁴.
    a, b = lean, 1 - lean
    tree = ContextTree(1)
    tree.pass_over(bytes([255 * a]))
    hits_of(tree, np.tile(np.array([a, b, a], np.uint8), 3000))
    assert tree.grams()[a].tolist() == [3000, 3000]
    assert (tree.freeze()[a] > 0.5) == bool(lean)
    assert hits_of(tree, np.array([a], np.uint8))[0] == 1


def test_rounding_does_not_build_up():
    """The state after 2¹⁷ bits is a function of the window alone, to the last place."""
    ending = random_bits(1 << 17, seed=1)
    fresh, used = ContextTree(8, 2048), ContextTree(8, 2048)
    hits_of(fresh, ending)
    hits_of(used, np.concatenate([random_bits(1 << 19, ones=0.9), ending]))
    assert np.array_equal(fresh._nodes, used._nodes)


@given(st.lists(st.integers(0, 3000), max_size=8), st.sampled_from([None, 1, 100]))
def test_chunking_changes_nothing(cuts, window):
    bits = random_bits(3000, ones=0.4)
    whole, tree = ContextTree(5, window), ContextTree(5, window)
    pieces = [hits_of(tree, piece) for piece in np.split(bits, sorted(cuts))]
    assert np.array_equal(np.concatenate(pieces), hits_of(whole, bits))
    assert tree.code_length == pytest.approx(whole.code_length)


@pytest.mark.parametrize("passed", [0, 1, 3, 8, 21])
def test_passed_bits_are_context_and_nothing_else(passed):
    bits = random_bits(60 + passed, seed=passed)
    tree = ContextTree(4, 40)
    hits_of(tree, bits[:30])
    tree.pass_over(np.packbits(bits[30 : 30 + passed]), passed)
    hits = hits_of(tree, bits[30 + passed :])
    guessed = [*range(30), *range(30 + passed, len(bits))]
    for hit, index in zip(hits, range(30, 60), strict=True):
        grams = reference.grams_of(bits, guessed[max(index - 40, 0) : index], 4)
        chance = reference.chance_of_one(grams, reference.context_at(bits, guessed[index], 4))
        assert hit == ((chance > Fraction(1, 2)) == bits[guessed[index]])


@pytest.mark.parametrize(("depth", "window"), [(0, None), (2, 5), (3, 7), (5, None)])
def test_frozen_table_equals_the_definition(depth, window):
    for seed in range(20 if window else 2):
        bits = random_bits(80, seed=seed)
        tree = ContextTree(depth, window)
        hits_of(tree, bits)
        grams = reference.grams_of(bits, range(80 - (window or 80), 80), depth)
        for context, chance in enumerate(tree.freeze()):
            exact = reference.chance_of_one(grams, tuple(context >> i & 1 for i in range(depth)))
            assert chance == pytest.approx(float(exact), rel=1e-12)
            assert np.sign(chance - 0.5) == np.sign(exact - Fraction(1, 2))


@pytest.mark.parametrize("ones", [0.5, 0.02])
def test_growing_code_length_equals_that_of_the_counts(ones):
    tree = ContextTree(16)
    hits_of(tree, random_bits(200_000, ones))
    assert tree.code_length == pytest.approx(code_length(tree.grams()), rel=1e-10)


def test_the_largest_window_holds_every_bit():
    bits = random_bits(300_000, ones=0.3)
    assert np.array_equal(hits_of(ContextTree(4, 2**24), bits), hits_of(ContextTree(4), bits))


def test_refuses_what_is_out_of_range():
    for depth, window in [(17, None), (-1, None), (8, 0), (8, 2**24 + 1)]:
        with pytest.raises(SettingError):
            ContextTree(depth, window)
    with pytest.raises(ValueError, match="do not hold"):
        ContextTree(8).hits(b"x", 9)


@pytest.mark.parametrize(
    "data", [np.ones(64, np.int64), np.ones(64, bool), np.ones((8, 8), np.uint8), [0, 1], "0110"]
)
def test_what_is_not_packed_bits_is_refused(data):
    with pytest.raises(UserError, match="packbits"):
        ContextTree(3).hits(data)


def test_every_form_of_bytes_is_read_alike():
    values = np.packbits(random_bits(800))[::2]
    forms = values, values.tobytes(), bytearray(values.tobytes()), memoryview(values)
    assert len({ContextTree(3).hits(form).tobytes() for form in forms}) == 1


@pytest.mark.parametrize("arguments", [(2.5,), ("8",), (None,), (3, 1.5)])
def test_a_size_that_is_no_whole_number_is_named(arguments):
    with pytest.raises(UserError, match="expected a whole number"):
        ContextTree(*arguments)
