"""Each kind of input is read as the same bits, or refused with the reason."""

import array
import gzip
import io
import mmap
import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import rngwatch
from rngwatch import UserError
from rngwatch.config.formats import FormatSettings
from rngwatch.formats.input import Input
from tests.judging import fair_bytes

DATA = fair_bytes(70_000)
TYPES = [order + kind + size for order in "<>" for kind in "iu" for size in "1248"]


def bits_read(data, **settings):
    source = Input(data, FormatSettings(**settings))
    whole = "".join(f"{byte:08b}" for chunk in source for byte in chunk)
    return whole + f"{source.spare:08b}"[: source.spare_bits]


def spelled(values, bits):
    return "".join(f"{int(value) % 2**bits:0{bits}b}" for value in values)


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("bits", [1, 4, 7, 8, 12, 16, 17, 24, 32, 33, 63, 64])
def test_an_array_is_read_by_value(kind, bits):
    kind = np.dtype(kind)
    if bits > 8 * kind.itemsize:
        with pytest.raises(UserError, match="too narrow"):
            bits_read(np.zeros(8, kind), bits=bits)
        return
    rng, limits = np.random.default_rng(bits), np.iinfo(kind)
    lows = {max(limits.min, -(2 ** (bits - 1)))} | ({0} if bits < limits.bits else set())
    for low in lows:
        high = min(low + 2**bits - 1, limits.max)
        values = rng.integers(low, high, 2402, kind.newbyteorder("="), endpoint=True).astype(kind)
        values[:2] = low, high
        for form in values, values[::-2], values.reshape(-1, 2)[:, :1], values.tolist():
            assert bits_read(form, bits=bits) == spelled(np.array(form, object).ravel(), bits)


def test_a_late_negative_value_is_told_the_range():
    values = np.array([5] * 1024 + [-3])
    assert bits_read(values[1:], bits=4) == spelled(values[1:], 4)
    with pytest.raises(UserError, match=r"give --range -8\.\.7 too"):
        bits_read(values, bits=4)
    assert bits_read(values, bits=4, range="-8..7") == spelled(values + 8, 4)


def test_the_sign_is_found_however_the_values_are_cut():
    values = np.abs(np.frombuffer(DATA, np.int8) >> 1).astype(int)
    values[900] = -1
    watch = rngwatch.Watch(bits=8, name="array")
    for part in np.split(values, [1, 500, 1000]):
        watch.feed(part)
    assert watch.finish() == rngwatch.check(values, bits=8)


@pytest.mark.parametrize("kind", ["u1", "<u2", ">u2", "<u4", ">u8"])
def test_unsigned_words_need_no_width(kind):
    values = np.frombuffer(DATA[:800], kind)
    expected = spelled(values, 8 * values.itemsize)
    assert (
        bits_read(values) == bits_read(array.array(values.dtype.char, values.tolist())) == expected
    )


def test_bools_are_bits_and_a_typed_view_is_an_array():
    assert bits_read(np.array([True, False, True])) == bits_read([True, False, True]) == "101"
    assert bits_read(memoryview(np.array([1, 2], np.uint16)), bits=2) == "0110"
    assert bits_read([]) == bits_read(np.zeros((0, 1), int)) == ""


def test_mask_and_bit_order_apply_to_values():
    assert bits_read(np.array([0x1F1, -2, 2**40]), bits=4, mask=True) == "000111100000"
    assert bits_read([1, 6], bits=3, bit_order="lsb") == "100011"


@pytest.mark.parametrize("text", [DATA.hex().encode(), b"\xef\xbb\xbf" + b"0110" * 9000])
def test_an_array_is_never_taken_for_text(text):
    assert rngwatch.check(np.frombuffer(text, np.uint8)).bits == 8 * len(text)


def test_bytes_that_may_be_narrow_samples_say_so():
    bits = np.unpackbits(np.frombuffer(DATA, np.uint8))
    with pytest.raises(UserError, match="all 0 or 1; give bits=1"):
        rngwatch.check(bits)
    assert rngwatch.check(bits, bits=1)
    assert rngwatch.check(bits, bits=8).verdict == rngwatch.check(0 * bits).verdict == "fail"
    assert "give bits=4" in str(rngwatch.check(np.frombuffer(DATA, np.uint8) >> 4))


@pytest.mark.parametrize("call", [rngwatch.check, rngwatch.entropy, rngwatch.learn])
@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (["a.bin", "b.bin"], {}, r"^data: holds paths.*learn\(\*inputs\)"),
        (None, {}, "^data: expected an array.*not None$"),
        (DATA, {"bits": 4}, "wider than bits=4;.* mask=True .* no bits= if"),
    ],
    ids=["paths", "None", "wide"],
)
def test_an_error_speaks_python(call, data, options, message):
    with pytest.raises(UserError, match=message):
        call(data, **options)


def test_a_stuck_top_bit_is_not_explained_away():
    values = np.frombuffer(DATA, np.uint32) >> 1
    assert rngwatch.check(values, bits=32).verdict == "fail"


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (np.array([0, 1] * 50), {}, "array: its first values never need the top of their 64 bits"),
        (list(range(256)), {}, "give bits="),
        (np.array([-5, 5], np.int8), {}, "give bits="),
        (np.arange(4096, dtype=np.uint16), {}, "never need the top of their 16 bits"),
        (np.arange(9, dtype=np.uint32), {}, "never need the top of their 32 bits"),
        (np.full(99, 4096), {"bits": 12}, "outside 0 to 4,095"),
        (np.array([-1, 2048]), {"bits": 12}, "outside -2,048 to 2,047"),
        (np.array([-2049]), {"bits": 12}, "outside -2,048 to 2,047"),
        (np.array([-1] + [0] * 99_999 + [255]), {"bits": 8}, "outside -128 to 127"),
        (np.ones(9), {"bits": 1}, "holds floats"),
        ([1, 2.5], {"bits": 8}, "holds floats"),
        ([2**70], {"bits": 8}, "not integers of up to 64 bits"),
        (["a.bin", "b.bin"], {}, "not integers"),
        ([[1], [1, 2]], {}, "not a flat sequence"),
        (np.ones((9, 2), np.uint8), {}, "one stream or several"),
        (np.ma.masked_equal([1, 2], 2), {"bits": 2}, "masked values"),
        (np.ones(9, bool), {"bits": 8}, "too narrow"),
        (np.ones(9, np.uint8), {"format": "hex"}, "format= does not apply to an array"),
        (np.ones(9, np.uint16), {"byte_order": "big"}, "byte_order= does not apply"),
        (None, {}, "expected an array, bytes, a path or an open file"),
        (7, {}, "expected an array"),
        (iter([b""]), {}, "expected an array"),
        ("a\0b", {}, "not a possible path"),
        ("/no/such/file", {}, "/no/such/file: No such file"),
    ],
)
@pytest.mark.parametrize("function", [rngwatch.check, rngwatch.entropy, rngwatch.learn])
def test_what_could_be_misread_is_refused(function, data, options, words):
    if function is rngwatch.learn and "-128" in words:
        words += "|it is stuck"  # which it sees first
    with pytest.raises(UserError, match=words) as caught:
        function(data, **options)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize("text", [DATA[:16].hex(), DATA.hex(), "12\n7\n"], ids=len)
@pytest.mark.parametrize(
    "call",
    [
        rngwatch.check,
        lambda text: rngwatch.check(text, name="unit"),
        lambda text: rngwatch.assess(text, text),
        lambda text: rngwatch.learn(text, text),
    ],
)
def test_samples_in_a_str_are_not_quoted_as_a_path(call, text):
    with pytest.raises(UserError, match="a str is a path") as caught:
        call(text)
    assert text[:4] not in str(caught.value)


@pytest.mark.parametrize("content", [DATA, DATA.hex("\n", 35).encode()], ids=["binary", "hex"])
def test_bytes_paths_and_open_files_agree_and_files_stay_open(tmp_path, content):
    path = tmp_path / "data"
    path.write_bytes(content)
    expected = rngwatch.check(path, name="x")
    assert expected.bits == 8 * len(DATA)
    with path.open("rb") as file, path.open("rb", 0) as raw, path.open() as text:
        files = [file, raw, io.BytesIO(content), gzip.open(io.BytesIO(gzip.compress(content)))]  # noqa: SIM115
        files += [] if content is DATA else [text, io.StringIO(content.decode())]
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        strided = memoryview(np.repeat(np.frombuffer(content, np.uint8), 2))[::2]
        for data in str(path), content, bytearray(content), strided, mapped, *files:
            assert rngwatch.check(data, name="x") == expected
        assert not any(each.closed for each in files)
        assert rngwatch.check(file).stream == str(path)


def test_files_that_cannot_be_read_rightly_are_refused(tmp_path):
    path = tmp_path / "data"
    path.write_bytes(DATA)
    closed = io.BytesIO()
    closed.close()
    for file, words in [
        (path.open(encoding="utf-8"), "open it with 'rb'"),
        (path.open(encoding="latin-1"), "the input is text, but not"),
        (path.open("ab"), "cannot be read"),
        (gzip.GzipFile(path), r"data: cannot be read \(BadGzipFile\)$"),
        (gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(DATA)[:-99])), "EOFError"),
        (SimpleNamespace(read=lambda _: None, close=lambda: None), "does not block"),
        (closed, "is closed"),
    ]:
        with pytest.raises(UserError, match=words):
            rngwatch.check(file)
        file.close()
    with path.open(encoding="latin-1") as file, pytest.raises(UserError, match="with 'rb'"):
        rngwatch.check(file, format="binary")


@pytest.mark.parametrize("kind", [np.int8, np.int16, np.int32, np.int64])
def test_signed_words_that_fill_their_type_need_no_width(kind):
    words = np.frombuffer(np.random.default_rng(0).bytes(4000), kind)
    assert bits_read(words) == spelled(words, 8 * words.itemsize)
    for narrower in words >> 1, words & np.iinfo(kind).max:
        with pytest.raises(UserError, match="give bits="):
            rngwatch.check(narrower)
