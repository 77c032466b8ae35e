import numpy as np

from rngwatch.analysis.history import SPAN_BYTES, History
from rngwatch.outputs.web.pictures import pictures
from rngwatch.support.jit import as_bytes


def fair_history(rng, sizes):
    history = History()
    for size in sizes:
        history.append(as_bytes(rng.bytes(size)), 8 * size)
    return history


def strays(picture):
    return any(np.abs(np.subtract(picture["share"], 0.5)) > picture["fair_margin"])


def test_a_fair_source_leaves_the_band_about_once_in_a_hundred_pictures():
    rng = np.random.default_rng(0)
    drawn = [pictures(fair_history(rng, [2**15])) for _ in range(1000)]
    assert 1 <= sum(strays(each["lanes"][32]) for each in drawn) <= 25
    assert 1 <= sum(strays(each["lags"]) for each in drawn) <= 25


def test_pictures_cover_what_is_kept_once_older_bits_have_gone():
    drawn = pictures(fair_history(np.random.default_rng(0), [SPAN_BYTES, 4096]))
    assert drawn["bits"] == 8 * (2**16 + 4096)
    assert drawn["lags"]["at"][-1] == 2**16
    assert np.allclose(drawn["lags"]["share"], 0.5, atol=0.005)
