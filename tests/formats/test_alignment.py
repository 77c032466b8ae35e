import numpy as np
import pytest

from rngwatch.formats.alignment import SUSPECT_WORDS, Aligner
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


@pytest.mark.parametrize("order", ["little", "big"])
@pytest.mark.parametrize("at", [400, 401])
@pytest.mark.parametrize(("base", "spread"), [(2048, 16), (2054, 4), (0, 16)])
def test_narrow_noise_that_fits_at_both_offsets_is_realigned(base, spread, at, order):
    values = (base + np.random.default_rng(at).integers(spread, size=400)).tolist()
    whole = b"".join(value.to_bytes(2, order) for value in values)
    settings = {"format": "binary", "bits": 12, "byte_order": order}
    assert samples_of(read(whole, **settings)[0], 12) == values
    data, decoder = read(whole[:at] + whole[at + 1 :], **settings)
    assert read(whole[:at] + whole[at + 1 :], 5, **settings)[0] == data
    found = samples_of(data, 12)
    assert len(found) >= 380 and set(found) <= set(values)
    assert (decoder.tally.slips, decoder.tally.trouble()[0]) == (1, "lost")


def test_a_stuck_low_byte_is_left_for_the_judge():
    values = (np.random.default_rng(0).integers(7, 10, 4000) * 256 + 8).astype("<u2")
    assert samples_of(read(values.tobytes(), format="binary", bits=12)[0], 12) == values.tolist()


@pytest.mark.parametrize("order", ["<u2", ">u2"], ids=["too wide", "other byte order"])
def test_words_that_never_fit_are_looked_at_ever_more_rarely(monkeypatch, order):
    looks, shift = [], Aligner._shift
    monkeypatch.setattr(Aligner, "_shift", lambda *given: looks.append(1) or shift(*given))
    noise = np.random.default_rng(0).normal(2048 if order == ">u2" else 30_000, 20, 100_000)
    text = noise.astype(order).tobytes()
    data, decoder = read(text, format="binary", bits=12)
    assert len(looks) < 100 and decoder.tally.too_many
    assert read(text, 333, format="binary", bits=12)[0] == data
