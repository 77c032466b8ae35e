import pytest
from hypothesis import given
from hypothesis import strategies as st

from rngwatch.config.fields import SettingError
from rngwatch.config.formats import FormatSettings
from rngwatch.support.errors import UserError
from tests.formats.forms import FORMS, bits, fair, groups, lines, read, words

DATA = fair(48 * 20)


def all_bits(data, decoder):
    spare, count = decoder.spare
    return bits(data) + f"{spare:08b}"[:count]


@given(
    data=st.binary(max_size=200),
    sizes=st.integers(1, 8).flatmap(lambda n: st.tuples(st.just(n), st.integers(1, 8 * n))),
    byte_order=st.sampled_from(["big", "little"]),
    bit_order=st.sampled_from(["msb", "lsb"]),
    step=st.integers(1, 50),
)
def test_samples_equal_the_definition(data, sizes, byte_order, bit_order, step):
    size, width = sizes
    values = [int.from_bytes(word, byte_order) for word in groups(data, size) if len(word) == size]
    samples = [f"{value:064b}"[-width:][:: 1 if bit_order == "msb" else -1] for value in values]
    orders = {"byte_order": byte_order, "bit_order": bit_order}
    found = read(data, step, format="binary", word_bits=8 * size, bits=width, mask=True, **orders)
    assert all_bits(*found) == "".join(samples)


@given(st.text("01", min_size=3), st.integers(1, 50))
def test_every_last_bit_is_kept(text, step):
    assert all_bits(*read(text, step, format="bits")) == text


def test_an_odd_last_hex_digit_is_kept():
    assert all_bits(*read(DATA.hex() + "a")) == bits(DATA) + "1010"


def test_wide_samples_come_in_two_bytes_low_first():
    assert read(b"\x9b\x06\x01\x08", format="binary", bits=12)[0].hex() == "69b801"


@pytest.mark.parametrize("form", ["hex, labelled words", "decimal, words", "dieharder"])
def test_printed_words_can_be_little_endian(form):
    expected = b"".join(word[::-1] for word in groups(DATA, 4))
    assert read(FORMS[form](DATA), byte_order="little")[0] == expected


@pytest.mark.parametrize("form", ["bits, endless", "hex, 64 a line", "hex, 0x", "base64, wrapped"])
def test_bytes_can_be_read_from_their_low_bit(form):
    data, _ = read(FORMS[form](DATA), bit_order="lsb")
    assert groups(bits(data), 8) == [byte[::-1] for byte in groups(bits(DATA), 8)]


def test_a_words_width_can_be_given_as_bits():
    assert read(lines(words(DATA)), bits=32)[0] == DATA
    assert FormatSettings(bits=32).sample_bits is None


@pytest.mark.parametrize("text", [b"\1\2\3\x10\4" * 9, "1\n2\n3\n16\n4\n" * 9, "01 02 1f\n" * 9])
def test_a_sample_that_is_too_wide_is_an_error_in_a_file(text):
    with pytest.raises(UserError, match="wider than --bits 4"):
        read(text, finite=True, bits=4)


def test_a_sample_that_is_too_wide_is_counted_in_a_live_stream():
    data, decoder = read(b"\1\2\x10\3\4" * 30, step=3, bits=4)
    assert data == b"\x12\x34" * 30
    assert (decoder.tally.good, decoder.tally.skipped, decoder.tally.too_many) == (120, 30, True)
    assert decoder.tally.first == [(3, "value too wide")]


@pytest.mark.parametrize("step", [1, None])
def test_sticking_at_a_value_that_is_too_wide_is_the_generators_fault(step):
    assert read(b"\1\2" + b"\xff" * 100, step, finite=True, bits=4)[0] == b"\x12" + b"\xff" * 50


@pytest.mark.parametrize(
    "wrong",
    [
        {"format": "morse"},
        {"bits": 0},
        {"mask": True},
        {"bits": 9, "word_bits": 8},
        {"column": "0"},
        {"format": "binary", "field": "data"},
    ],
)
def test_settings_that_make_no_sense_are_refused(wrong):
    with pytest.raises(SettingError):
        FormatSettings(**wrong)
