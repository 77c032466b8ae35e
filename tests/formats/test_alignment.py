import numpy as np
import pytest

from rngwatch.formats.alignment import SUSPECT_WORDS
from rngwatch.support.errors import UserError
from tests.formats.forms import bits, groups, read


def samples_of(data, width):
    return [int(each, 2) for each in groups(bits(data), width) if len(each) == width]


@pytest.mark.parametrize("finite", [False, True])
@pytest.mark.parametrize("order", ["little", "big"])
@pytest.mark.parametrize(("width", "size"), [(10, 2), (12, 2), (15, 2), (12, 4), (20, 3), (24, 4)])
def test_lost_bytes_cost_only_the_samples_near_them(width, size, order, finite):
    values = np.random.default_rng(width).integers(2**width, size=400).tolist()
    whole = b"".join(value.to_bytes(size, order) for value in values)
    settings = {"format": "binary", "bits": width, "word_bits": 8 * size, "byte_order": order}
    for lost in range(1, size):
        for at in range(200 * size, 201 * size):
            text = whole[:at] + whole[at + lost :]
            data, decoder = read(text, None, finite, **settings)
            assert read(text, 5, finite, **settings)[0] == data
            found, before = samples_of(data, width), 200 - SUSPECT_WORDS
            assert found[:before] == values[:before] and found[-150:-1] in (
                values[-150:-1],
                values[-151:-2],
            )
            assert set(found) <= set(values) and decoder.tally.slips == 1


def test_a_live_stream_may_begin_in_mid_sample():
    values = np.random.default_rng(0).integers(4096, size=402).astype("<u2")
    data, _ = read(values.tobytes()[1:], format="binary", bits=12)
    assert samples_of(data, 12) == values[2:].tolist()


def test_a_wrong_byte_order_is_not_taken_for_a_lost_byte():
    data = np.random.default_rng(0).normal(2048, 20, 4000).astype(">u2").tobytes()
    with pytest.raises(UserError, match="byte-order"):
        read(data, finite=True, format="binary", bits=12)
    tally = read(data, format="binary", bits=12)[1].tally
    assert (tally.slips, tally.too_many) == (0, True)
