import numpy as np
import pytest

from rngwatch.simulation import faults
from rngwatch.simulation.catalogue import FAULTS, stream
from rngwatch.support.errors import UserError

BITS = 2**20


def bits_of(fault, count=BITS, **options):
    return np.unpackbits(np.frombuffer(stream(fault, count, **options), np.uint8))


def assert_share(hits, chance):
    assert hits.mean() == pytest.approx(chance, abs=2.5 / np.sqrt(hits.size))


@pytest.mark.parametrize("name", FAULTS)
def test_a_seed_gives_one_stream_however_much_is_read(name):
    long = stream(name, 400_000, onset=1001, seed=1)
    assert len(long) == 50_000
    assert long.startswith(stream(name, 100_000, onset=1001, seed=1))
    assert long != stream(name, 400_000, onset=1001, seed=2)


@pytest.mark.parametrize("onset", [0, 80_000, 80_003])
def test_the_fault_begins_at_the_onset(onset):
    bits = bits_of(faults.lanes(3, {0: 1, 1: 0, 2: 0}), onset=onset)
    assert np.array_equal(bits[onset:], np.resize([1, 0, 0], BITS - onset))
    if onset:
        assert_share(bits[:onset], 0.5)


@pytest.mark.parametrize("p_one", [0, 0.3, 0.51, 1])
def test_bias(p_one):
    assert_share(bits_of(faults.bias(p_one)), p_one)


@pytest.mark.parametrize("lags", [[1], [2, 5, 7], [100_000]])
@pytest.mark.parametrize("agreement", [0.4, 1])
def test_parity_holds_across_chunks(lags, agreement):
    bits, reach = bits_of(faults.parity(lags, agreement)), max(lags)
    agrees = bits[reach:] == sum(bits[reach - lag : -lag] for lag in lags) % 2
    assert_share(agrees, agreement)
    assert agrees.all() == (agreement == 1)


def test_context_skews_only_the_bit_after_it():
    bits = bits_of(faults.context("011", 1))
    after = (bits[:-3] == 0) & (bits[1:-2] == 1) & (bits[2:-1] == 1)
    assert bits[3:][after].all()
    assert_share(bits[3:][~after], 0.5)


def test_hum_keeps_its_phase():
    cycles = bits_of(faults.hum(0.3, 1000), 1_000_000).reshape(-1, 1000)
    assert_share(cycles[:, 240:260], 0.8)
    assert_share(cycles[:, 740:760], 0.2)


def test_an_oscillator_without_jitter_is_a_square_wave():
    bits = bits_of(faults.oscillator(1 / 6, 0), 200_000)
    assert (bits[3:] != bits[:-3]).all()


def test_four_phases_come_in_turn():
    ones, zeros, repeats, changes = (
        bits_of(faults.four_phase(0.2, 501), 2004 * 200).reshape(-1, 4, 501).swapaxes(0, 1)
    )
    assert_share(ones, 0.7)
    assert_share(zeros, 0.3)
    assert_share(repeats[:, 1:] == repeats[:, :-1], 0.7)
    assert_share(changes[:, 1:] == changes[:, :-1], 0.3)


@pytest.mark.parametrize("size", [3, 10_001])
def test_replay(size):
    data = stream(faults.replay(size), BITS)
    assert data[size:] == data[:-size]


def test_stale_reads_copy_a_recent_read():
    data = stream(faults.stale_reads(16, 0.1, 5), BITS)
    reads = [data[start : start + 16] for start in range(0, len(data), 16)]
    assert_share(np.array([reads[i] in reads[i - 5 : i] for i in range(5, len(reads))]), 0.1)


def test_zero_words():
    assert_share(np.frombuffer(stream(faults.zero_words(0.1), BITS), np.uint32) == 0, 0.1)


def test_a_cooked_terminal_loses_one_value():
    assert set(stream("cooked-tty", BITS)) == set(range(256)) - {0x0D}


def test_an_unknown_fault_names_the_known_ones():
    with pytest.raises(UserError, match="lag7-1e-2"):
        stream("lag7", 8)
