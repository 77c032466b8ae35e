"""NumPy and WAV files are read by value, at the width and sign of their own type."""

import struct

import numpy as np
import pytest

from rngwatch import UserError
from rngwatch.config.formats import FormatSettings
from rngwatch.formats.input import Input
from tests.formats.containers.files import bytes_read, npy, saved, wav, written
from tests.formats.forms import fair

DATA = fair(600_000)
BYTES = np.frombuffer(DATA, np.uint8)
WORDS = np.frombuffer(DATA, ">u2")
SIGNED = WORDS.astype("<i2")


def riff(layout, frames, before=b"", after=b""):
    chunks = b"fmt " + struct.pack("<I", len(layout)) + layout + before
    chunks += b"data" + struct.pack("<I", len(frames)) + frames + after
    return b"RIFF" + struct.pack("<I", len(chunks) + 4) + b"WAVE" + chunks


def layout(encoding, width):
    return struct.pack("<HHIIHH", encoding, 1, 48000, 48000 * width, width, 8 * width)


@pytest.mark.parametrize(
    ("values", "bits"),
    [
        (np.unpackbits(BYTES).astype(bool), 1),
        (BYTES, 8),
        (BYTES.astype("i1"), 8),
        (WORDS, 16),
        (SIGNED, 16),
        (SIGNED.astype(">i2").reshape(1, -1, 1), 16),
        (np.frombuffer(DATA, ">u4").astype("<u4"), None),
    ],
    ids=range(7),
)
def test_an_array_gives_its_width_and_sign(tmp_path, values, bits):
    source = Input(saved(tmp_path, "a.npy", npy(values)), FormatSettings())
    assert (source.form.sample_bits, b"".join(source), source.doubt) == (bits, DATA, None)
    assert "NumPy" in source.notes[0]


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_a_sound_is_read_as_its_samples_are_stored(tmp_path, width):
    rows = BYTES.reshape(-1, width)[:, ::-1].copy()
    source = Input(saved(tmp_path, "a.wav", wav(rows.tobytes(), width)), FormatSettings())
    assert (source.form.bits, b"".join(source)) == (8 * width, DATA)


def test_a_recorders_header_and_notes_are_not_samples(tmp_path):
    extensible = layout(0xFFFE, 4) + struct.pack("<HHIH14x", 22, 16, 4, 1)
    notes = b"LIST\3\0\0\0abc\0"
    content = riff(extensible, (SIGNED.astype("<i4") << 16).tobytes(), notes, notes)
    assert bytes_read(saved(tmp_path, "a.wav", content)) == DATA


@pytest.mark.parametrize(
    "write",
    [
        lambda table: ("a.wav", wav(table.tobytes(), 2, 3)),
        lambda table: ("a.npy", npy(table)),
        lambda table: ("a.npy", npy(table.T)),
        lambda table: ("a.npy", npy(np.asfortranarray(table))),
        lambda table: ("a.npy", npy(table.T.copy())),
    ],
    ids=range(5),
)
def test_a_column_is_a_channel(tmp_path, write):
    path = saved(tmp_path, *write(np.stack([0 * SIGNED, SIGNED, SIGNED[::-1]], 1)))
    for settings in {}, {"column": "4"}, {"column": "left"}:
        with pytest.raises(UserError, match="has 3 channels; give --column with 1 to 3"):
            bytes_read(path, **settings)
    assert bytes_read(path, column="2") == DATA
    assert bytes_read(path, column="3") == WORDS[::-1].tobytes()


def test_all_columns_are_read_row_by_row(tmp_path):
    table = BYTES.reshape(-1, 4)
    assert bytes_read(saved(tmp_path, "a.npy", npy(table)), column="all") == DATA
    path = saved(tmp_path, "a.npy", npy(table.T))
    with pytest.raises(UserError, match=r"1 to 4$"):
        bytes_read(path)
    with pytest.raises(UserError, match="ascontiguousarray"):
        bytes_read(path, column="all")


def test_a_column_is_a_field_of_records(tmp_path):
    records = np.rec.fromarrays([np.arange(len(WORDS)) / 9, WORDS], names="time,adc")
    path = saved(tmp_path, "a.npy", npy(records))
    with pytest.raises(UserError, match=r"give --column with one of time, adc$"):
        bytes_read(path)
    source = Input(path, FormatSettings(column="adc"))
    assert (source.form.bits, b"".join(source)) == (16, DATA)


def test_the_options_for_numbers_apply(tmp_path):
    for name, content in (
        ("a.npy", npy(WORDS / 2**15 - 1)),
        ("a.wav", riff(layout(3, 4), (WORDS / np.float32(2**15) - 1).tobytes())),
    ):
        with pytest.raises(UserError, match=r"floats;.* --range LOW..HIGH and --bits"):
            bytes_read(saved(tmp_path, name, content))
        assert bytes_read(tmp_path / name, range="-1..1", bits=16) == DATA
    high, low = BYTES[::2].tobytes(), BYTES[1::2].tobytes()
    for path in (
        saved(tmp_path, "a.wav", wav(SIGNED.tobytes())),
        saved(tmp_path, "a.npy", npy(WORDS)),
    ):
        assert bytes_read(path, bits=8, shift=8) == high
        assert bytes_read(path, bits=8, mask=True) == low
    assert bytes_read(saved(tmp_path, "a.npy", npy(BYTES + np.int64(1))), range="1..256") == DATA


@pytest.mark.parametrize("kind", ["u2", "i2", "i4", "i8"])
def test_narrow_samples_in_a_wide_type_are_told_their_width(tmp_path, kind):
    values = BYTES.astype("i1" if kind == "i2" else "u1").astype(kind)
    path = saved(tmp_path, "a.npy", npy(values))
    if values.itemsize > 2:
        with pytest.raises(UserError, match="give --bits"):
            bytes_read(path)
    else:
        list(source := Input(path, FormatSettings()))
        assert "give --bits 8" in source.notes[-1]
    assert bytes_read(path, bits=8) == DATA


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.npy", npy(np.array([1, None])), "pickle, which is never loaded"),
        ("a.npz", written(lambda out: np.savez(out, a=np.array([1, None]))), "never loaded"),
        ("a.npy", npy(np.array(["5c", "a3"])), "other things"),
        ("a.npy", npy(np.zeros((2, 2, 2), "u1")), r"shape \(2, 2, 2\)"),
        ("a.npy", npy(BYTES) + npy(BYTES), "more than its NumPy header says"),
        ("a.wav", wav(b"") + DATA, "more than its WAV header says"),
        ("a.wav", riff(layout(7, 1), DATA), "compressed"),
        ("a.wav", riff(layout(1, 2), DATA[1:]), "not a whole WAV"),
    ],
    ids=range(8),
)
def test_what_could_be_misread_is_refused(tmp_path, name, content, words):
    with pytest.raises(UserError, match=words):
        bytes_read(saved(tmp_path, name, content))
