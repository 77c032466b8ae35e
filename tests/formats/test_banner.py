import re

import numpy as np
import pytest

import rngwatch
from rngwatch.analysis.predictors.shares import BANNERS
from rngwatch.config.formats import FormatSettings
from rngwatch.formats.banner import (
    EXACT_ENDS,
    MOST_BYTES,
    TEXT,
    Banners,
    least_score,
    shortest_banner,
)
from rngwatch.formats.input import Input
from rngwatch.formats.interjections import INTERJECTIONS
from rngwatch.formats.prose import SCORES
from rngwatch.formats.reader import word_shape
from tests.formats.forms import fair, groups, read

DATA = b"\x80" + fair(999)
ODD_BANNERS = [
    b"\0TrueStick v1.2 booting\r\n",
    "TrueStick v1.2 © Acme Ltd 2026\r\n".encode(),
    b"TrueStick v1.2 booting\r",
    b"TrueStick v1.2\r\nStarting random stream... ",
]
LONG = b"TrueStick v1.2 booting\r\nself-test ok\r\n"


def kept(data, step=None, is_fair=True, **form):
    banners, shape = Banners(), word_shape(FormatSettings(**form), 8)
    banners.expect(shape, is_fair, chance=8 * INTERJECTIONS / 1e18)
    parts = [banners.feed(chunk, shape.units) for chunk in groups(data, step or len(data))]
    return b"".join(parts) + banners.end()


@pytest.mark.parametrize("finite", [False, True])
@pytest.mark.parametrize("step", [1, 7, None])
@pytest.mark.parametrize("form", ["binary", None])
@pytest.mark.parametrize("banner", [b"OK\r\n", b"abc 12\n", b"\r\nTRNG 1.2\r\n\r\n"])
def test_short_banners_are_skipped_and_counted(banner, form, step, finite):
    data, decoder = read(banner + DATA, step, finite, format=form)
    assert (data, decoder.tally.first) == (DATA, [(1, "text before the binary data")])


@pytest.mark.parametrize("step", [1, None])
@pytest.mark.parametrize(
    "start", [b"\n" * 99, b"A\n" * 99, b"A" * 999, b"a" * 99, b"text\n" * (MOST_BYTES // 4)]
)
def test_stuck_or_endless_text_is_judged(start, step):
    assert read(start + DATA, step, format="binary")[0] == start + DATA


def test_a_little_text_at_each_start_is_not_skipped_for_ever():
    banners, text = Banners(), b"no noise here\n" * 9
    judged = sum(len(banners.feed(text) + banners.end()) for _ in range(1000))
    assert 0 < 1000 * len(text) - judged <= MOST_BYTES


def test_an_array_has_no_banner():
    values = np.frombuffer(b"abc 12\n" + DATA, np.uint8)
    assert b"".join(Input(values, FormatSettings(bits=8))) == values.tobytes()


def test_what_follows_many_banners_is_not_selected_by_its_value():
    banners, rng = Banners(), np.random.default_rng(0)
    firsts = []
    for _ in range(10_000):
        firsts.append(banners.feed(b"ready\n" + rng.bytes(40))[0])
        banners.end()
    assert 20 < firsts.count(ord("\n")) < 60


def test_the_share_covers_all_starts():
    other = (len(TEXT) - 1) / 256

    def line_of(length):
        return other ** (length - 1) / 256 / (1 - other)

    counts = [(0, 2 + EXACT_ENDS), *((2**j, 2**j) for j in range(1, 200))]
    chance_banners = sum(count * line_of(shortest_banner(first)) for first, count in counts)
    chance_banners += sum(count * 2.0 ** -least_score(first) for first, count in counts) * 1.01
    factor = np.exp(chance_banners) / (1 - line_of(1) - 2.0 ** -least_score(0)) ** EXACT_ENDS
    assert factor * (1 - BANNERS) + INTERJECTIONS <= 1
    assert np.mean(2**SCORES) == pytest.approx(1)


@pytest.mark.parametrize("step", [1, 7, None])
@pytest.mark.parametrize("banner", ODD_BANNERS)
def test_an_odd_banner_costs_only_the_few_bytes_after_it(banner, step):
    data = read(banner + DATA, step, format="binary")[0]
    assert DATA.endswith(data) and len(data) > len(DATA) - 24


@pytest.mark.parametrize("step", [1, 7, None])
def test_text_in_mid_stream_is_skipped_but_for_a_head_that_came_alone(step):
    data = kept(DATA + LONG + DATA[::-1], step)
    assert data.startswith(DATA[:-24]) and data.endswith(DATA[-25::-1])
    assert (b"v1.2" if step else b"Tr") not in data and b"ok" not in data


def test_shorter_text_in_mid_stream_is_skipped_once_it_is_known():
    assert kept((DATA + b"TrueStick booting\r\n") * 3 + DATA).count(b"Stick") == 1


@pytest.mark.parametrize("step", [61, None])
def test_fair_or_stuck_bytes_in_mid_stream_are_all_judged(step):
    data = DATA + fair(2**20, seed=1) + b"e" * 99 + DATA + b"ab\n" * 99 + DATA + b"word" * 4
    assert kept(data, step) == data


def test_text_in_mid_stream_is_not_skipped_for_ever():
    assert len(kept(DATA + LONG * 1000, 100)) > len(LONG * 1000) - MOST_BYTES


def test_printable_noise_is_never_dropped_for_its_own_value():
    """Its first bytes keep their distribution, and a start loses at most a line."""
    rng = np.random.default_rng(0)
    for _ in range(200):
        data = bytes(rng.choice([*b"\nabcdefg\x80"], 40).tolist()) + bytes(99)
        assert kept(data, is_fair=False, bits=8).startswith(data[:4])
    noise = bytes(rng.integers(97, 123, 5000).tolist())
    assert len(kept(noise, 100, is_fair=False, bits=8)) >= len(noise) - 256
    assert kept(b"ab\ncd\n" + noise, is_fair=False, bits=16) == b"ab\ncd\n" + noise


def test_narrow_samples_lose_only_lines_that_no_sample_could_be():
    samples = b"1 2\n3\n" + bytes(9)
    assert kept(b"ready\r\n" + samples, bits=6) == kept(samples, bits=6) == samples


def test_a_file_with_text_amid_its_bytes_does_not_pass():
    result = rngwatch.check(fair(100_000) + LONG + fair(1000, seed=1))
    assert result.verdict == "inconclusive"
    assert re.search(r"sample (99,9\d\d|100,001) \(text amid the binary data\)", str(result))
