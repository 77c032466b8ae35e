import gzip
import os
import threading
import time

import pytest

from rngwatch.config.formats import FormatSettings
from rngwatch.formats.input import Input
from rngwatch.support.errors import UserError
from tests.formats.forms import fair


@pytest.mark.parametrize(
    ("name", "width", "bits"),
    [
        ("truerand_1bit.bin", 1, 10**6),
        ("truerand_4bit.bin", 4, 4 * 10**6),
        ("truerand_8bit.bin", 8, 8 * 10**6),
        ("biased-random-bits.bin", 1, 10**6),
        ("normal.bin", None, 8 * 10**6),
        ("ringOsc-nist.bin", 1, 10**6),
        ("data.e", None, 1_004_882),
        ("data.sha1", None, 10**6),
        ("infnoise_whitened.bin", None, 8 * 1_449_984),
        ("infnoise_raw.bin", None, 8 * 1_216_512),
        ("randdata_one_go", None, 800_000),
    ],
)
def test_real_captures(captures, name, width, bits):
    source = Input(captures / name, FormatSettings(bits=width))
    assert 8 * sum(map(len, source)) + source.spare_bits == bits
    assert source.read_bytes == source.size
    assert (source.decoder.doubt, source.decoder.tally.skipped) == (None, 0)


def test_notes_say_what_was_assumed_and_skipped(tmp_path):
    path = tmp_path / "bits.txt"
    path.write_text("Unit seven\n" + "0110" * 50 + "101\n")
    source = Input(path, FormatSettings())
    assert (b"".join(source), source.spare, source.spare_bits) == (b"\x66" * 25, 0b10100000, 3)
    assert source.notes == ["Read as ASCII bits.", "Skipped 1 of 3 lines: line 1 (not data)."]


def test_a_pipe_is_read_as_its_bytes_arrive(tmp_path):
    path, seen = tmp_path / "pipe", threading.Event()
    os.mkfifo(path)

    def write():
        with path.open("wb", 0) as pipe:
            pipe.write(fair(100))
            seen.wait(60)

    writer = threading.Thread(target=write)
    writer.start()
    source = Input(path, FormatSettings(format="binary"))
    first, still_open = next(iter(source)), writer.is_alive()
    seen.set()
    writer.join()
    assert (first, still_open, source.size) == (fair(100), True, None)


@pytest.mark.parametrize(("name", "cause"), [("none", "No such file"), ("", "is a folder")])
def test_unreadable_input_names_the_cause(tmp_path, name, cause):
    with pytest.raises(UserError, match=cause):
        list(Input(tmp_path / name, FormatSettings()))


@pytest.mark.parametrize("kind", ["-", "raw", "buffered", "text", "gzip"])
def test_a_pause_on_a_pipe_that_does_not_block_is_not_its_end(monkeypatch, kind):
    data, (reader, writer) = fair(4000), os.pipe()
    os.set_blocking(reader, False)
    monkeypatch.setattr("rngwatch.formats.input._STANDARD_INPUT", reader)
    sent = gzip.compress(data.hex().encode()) if kind == "gzip" else data.hex().encode()

    def write():
        for part in (sent[:2000], sent[2000:]):
            time.sleep(0.05)
            os.write(writer, part)
        os.close(writer)

    threading.Thread(target=write).start()
    with os.fdopen(reader, "r" if kind == "text" else "rb", 0 if kind == "raw" else -1) as file:
        given = {"-": "-", "gzip": gzip.GzipFile(fileobj=file, mode="rb")}.get(kind, file)
        assert b"".join(Input(given, FormatSettings(format="hex"))) == data
        assert not os.get_blocking(reader)
