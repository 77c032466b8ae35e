import numpy as np
import pytest

from rngwatch.analysis.predictors.shares import BANNERS
from rngwatch.config.formats import FormatSettings
from rngwatch.formats.banner import EXACT_ENDS, MOST_BYTES, TEXT, Banners, shortest_banner
from rngwatch.formats.input import Input
from tests.formats.forms import fair, read

DATA = b"\x80" + fair(999)


@pytest.mark.parametrize("finite", [False, True])
@pytest.mark.parametrize("step", [1, 7, None])
@pytest.mark.parametrize("form", ["binary", None])
@pytest.mark.parametrize("banner", [b"OK\r\n", b"abc 12\n", b"\r\nTRNG 1.2\r\n\r\n"])
def test_short_banners_are_skipped_and_counted(banner, form, step, finite):
    data, decoder = read(banner + DATA, step, finite, format=form)
    assert (data, decoder.tally.first) == (DATA, [(1, "text before the binary data")])


@pytest.mark.parametrize("step", [1, None])
@pytest.mark.parametrize("start", [b"\n" * 99, b"A\n" * 99, b"A" * 999, b"text\n" * MOST_BYTES])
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
    assert np.exp(chance_banners) / (1 - line_of(1)) ** EXACT_ENDS <= 1 / (1 - BANNERS)
