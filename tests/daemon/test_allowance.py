import pytest

from rngwatch.daemon.allowance import ExactAllowance, Share


def coverage(rates, seconds=60, allowance=4e6):
    """Of streams that send at these rates, twenty times a second, fastest first."""
    now = 0.0
    bucket = ExactAllowance(allowance, lambda: now)
    shares, seen = [Share() for _ in rates], [0] * len(rates)
    for step in range(20 * seconds):
        now = step / 20
        if step and step % 20 == 0:
            bucket.plan(shares)
        for index, rate in enumerate(rates):
            seen[index] += 8 * bucket.take(shares[index], int(rate / 160))
    return [bits / seconds / rate for bits, rate in zip(seen, rates, strict=True)]


def test_below_the_allowance_every_bit_is_seen():
    assert coverage([2e6, 1e6, 8000]) == [1, 1, 1]


def test_a_flood_gets_only_what_slow_streams_leave():
    flood, medium, slow = coverage([1e9, 1e6, 8000])
    assert slow == 1
    assert medium > 0.98
    assert flood * 1e9 == pytest.approx(3e6, rel=0.05)


def test_many_streams_stay_within_the_allowance():
    assert sum(coverage([160_000] * 100)) * 160_000 == pytest.approx(4e6, rel=0.05)


def test_no_allowance_is_no_limit():
    assert coverage([1e9], seconds=2, allowance=None) == [1]


def test_a_stream_that_is_behind_gets_its_first_burst_and_then_an_eighth():
    now = 0.0
    bucket, share = ExactAllowance(4e6, lambda: now), Share(quota=0)
    assert 8 * bucket.take(share, 2**21, behind=True) >= 2**22
    now = 1.0
    assert 8 * bucket.take(share, 2**21, behind=True) == 5e5
