"""`range` and `shift` give the same bits from every format, and fair ones from fair numbers."""

import base64
import json
from collections import Counter
from itertools import product

import numpy as np
import pytest

from rngwatch.config.fields import SettingError
from rngwatch.config.formats import FormatSettings, Range
from rngwatch.formats.input import Input
from rngwatch.formats.samples import ranges
from rngwatch.formats.samples.shape import WordShape
from rngwatch.support.errors import UserError
from tests.formats.forms import bits, groups, lines, read


def uniform(low, high, count=3000):
    kind = np.int64 if low < 0 else np.uint64
    return np.random.default_rng(1).integers(low, high, count, kind, endpoint=True).tolist()


def all_bits(text, step=None, **settings):
    data, decoder = read(text, step, finite=True, **settings)
    spare, count = decoder.spare
    return bits(data) + f"{spare:08b}"[:count]


def by_definition(digits, levels):
    out, pool, size, firsts = [], 0, 1, "0" * 8
    keep = max(0, min(8, 63 - levels.bit_length()))
    for digit in digits:
        pool, size = digit * size + size - 1 - pool, levels * size
        while (count := size.bit_length() - keep - 1) > 0:
            part = size >> count
            if pool >= part << count:
                pool, size = pool - (part << count), size - (part << count)
                continue
            index, pool, size = *divmod(pool, part), part
            out.append(f"{index:0{count}b}")
            firsts = firsts[1:] + out[-1][0]
            if firsts == "10110100":
                pool, size = 0, 1
    return "".join(out)


@pytest.mark.parametrize(
    ("low", "high"),
    [(0, 2), (1, 6), (-50, 49), (1, 10**6), (1, 2**55 + 1), (-(10**18), 10**18), (1, 2**64 - 1)],
)
def test_whole_numbers_equal_the_definition_and_waste_little(low, high):
    numbers, levels = uniform(low, high), high - low + 1
    found = all_bits(lines(numbers), 777, range=f"{low}..{high}")
    assert found == by_definition([number - low for number in numbers], levels)
    assert len(found) > 0.96 * len(numbers) * np.log2(float(levels))


@pytest.mark.parametrize(("levels", "count"), [(3, 9), (6, 6), (7, 5), (20, 3), (101, 2)])
def test_every_bit_is_exactly_fair_whatever_came_before(levels, count, monkeypatch):
    monkeypatch.setattr(ranges, "_POOL_BITS", 2)  # so that few numbers reach every branch
    packer = ranges.RangePacker(WordShape(8, 1, 8), Range(0, levels - 1))
    outputs = Counter()
    for numbers in product(range(levels), repeat=count):
        packer.restart()
        state = np.zeros(2, np.uint64)
        whole = "".join(f"{byte:08b}" for byte in packer.pack(np.uint64(numbers), state))
        outputs[whole + f"{1 << int(state[1]) | int(state[0]):b}"[1:]] += 1
    for length in set(map(len, outputs)):
        counts = [times for output, times in outputs.items() if len(output) == length]
        assert (len(counts), len(set(counts))) == (2**length, 1)


@pytest.mark.parametrize("levels", [3, 5, 6, 7, 10, 20, 37, 100, 255, 257])
def test_a_die_that_is_stuck_on_any_face_still_gives_bits(levels):
    packer = ranges.RangePacker(WordShape(8, 1, 8), Range(0, levels - 1))
    for face in range(levels):
        packer.restart()
        data = packer.pack(np.full(2000, face, np.uint64), np.zeros(2, np.uint64))
        assert 8 * len(data) > 1000 * np.log2(levels)


def test_numbers_that_come_again_give_the_same_bits_again():
    numbers = uniform(1, 6, 5000)
    once = all_bits(lines(numbers), range="1..6")
    assert all_bits(lines([*numbers, 3, *numbers]), range="1..6").count(once[-5000:]) == 2


def written(numbers, kind):
    words = np.array(numbers, kind)
    yield words.tobytes(), {}
    yield base64.encodebytes(words.tobytes()), {}
    yield lines(numbers), {}
    yield lines(f"{number}.0" for number in numbers), {}
    yield lines(f"{number:.18e}" for number in numbers), {}
    yield lines(f"{at},{number:+}" for at, number in enumerate(numbers)), {"column": "2"}
    yield lines(f"0x{number & 0xFFFF:04x}" for number in numbers), {}
    yield lines(json.dumps({"data": row}) for row in groups(numbers, 10)), {}


@pytest.mark.parametrize(
    ("low", "high", "factor", "settings"),
    [
        (0, 4095, 16, {"shift": 4, "bits": 12}),
        (-2048, 2047, 1, {"range": "-2048..2047"}),
        (-2048, 2047, 1, {"range": "-2048..2047", "bits": 12}),
        (-2048, 2047, 16, {"range": "-2048..2047", "shift": 4}),
        (1, 1000, 1, {"range": "1..1000"}),
    ],
)
def test_every_format_gives_the_same_bits(low, high, factor, settings):
    numbers = uniform(low, high, 1200)
    expected = "".join(f"{number - low:012b}" for number in numbers)
    if high == 1000:
        expected = by_definition([number - 1 for number in numbers], 1000)
    for text, more in written([factor * n for n in numbers], "<i2" if low < 0 else "<u2"):
        assert all_bits(text, 1001, **settings, **more) == expected


@pytest.mark.parametrize("kind", ["<i2", ">i8", "f4", "f8"])
@pytest.mark.parametrize("settings", [{}, {"bits": 8}, {"shift": 1}])
def test_an_array_gives_the_bits_of_its_values_as_text(kind, settings):
    numbers, form = uniform(-500, 499), FormatSettings(range="-500..499", **settings)
    expected = b"".join(Input(lines(numbers).encode(), form))
    assert b"".join(Input(np.array(numbers, kind), form)) == expected
    with pytest.raises(UserError, match="outside --range"):
        list(Input(np.array([*numbers, 2000], kind), form))


def test_an_array_may_be_left_justified():
    numbers = uniform(0, 4095)
    data = b"".join(Input(np.array(numbers) << 4, FormatSettings(bits=12, shift=4)))
    assert bits(data) == "".join(f"{number:012b}" for number in numbers)


def test_shift_and_mask_pick_bits_from_the_middle():
    numbers = uniform(0, 65535, 1200)
    expected = "".join(f"{number >> 4 & 255:08b}" for number in numbers)
    for text, more in written(numbers, "<u2"):
        assert all_bits(text, shift=4, bits=8, mask=True, **more) == expected


def test_signed_numbers_are_offset_binary_after_a_shift():
    numbers = uniform(-2048, 2047)
    expected = "".join(f"{number + 2048:012b}" for number in numbers)
    assert all_bits(lines(16 * number for number in numbers), shift=4, bits=12) == expected


@pytest.mark.parametrize("style", ["{!r}", "{:.17e}", "{:+.20f}", "{:.17E}"])
@pytest.mark.parametrize(("low", "high"), [(0, 1), (-0.001, 0.001), (3, 3.3)])
def test_a_fraction_on_the_edge_of_a_level_falls_in_it(style, low, high):
    levels = [*uniform(0, 65535), 65536]
    text = lines(style.format(low + (high - low) * level / 65536) for level in levels)
    expected = "".join(f"{min(level, 65535):016b}" for level in levels)
    assert all_bits(text, 333, range=f"{low}..{high}", bits=16) == expected


@pytest.mark.parametrize("stray", ["0", "7", "-1", "1e30", "9" * 30, "2.5", "nan", "-inf"])
def test_a_value_outside_the_range_is_never_silently_dropped(stray):
    numbers = uniform(1, 6)
    text = lines([*numbers, stray, *numbers])
    data, decoder = read(text, range="1..6")
    assert data == read(lines(2 * numbers), range="1..6")[0]
    assert decoder.tally.trouble() == ("undecodable", "the data did not decode in 1 place")
    if stray not in ("2.5", "nan", "-inf"):
        with pytest.raises(UserError, match=r"outside --range 1\.\.6"):
            read(text, finite=True, range="1..6")


@pytest.mark.parametrize(
    "wrong",
    [
        {"range": "6..1"},
        {"range": "1-6"},
        {"range": "0..inf"},
        {"range": "0..0.5"},
        {"range": f"-1..{2**63}"},
        {"range": "0..1", "bits": 33},
        {"range": "0..9", "bits": 2, "mask": True},
        {"range": "0..999", "word_bits": 8},
        {"shift": 4},
        {"shift": 4, "bits": 64},
        {"shift": 4, "bits": 12, "word_bits": 12},
    ],
)
def test_settings_that_make_no_sense_are_refused(wrong):
    with pytest.raises(SettingError):
        FormatSettings(**wrong)
