"""Compressed files and archives give the bytes in them, or an error: never fewer bytes."""

import bz2
import gzip
import lzma
import os
import subprocess
import threading
import tracemalloc
import zipfile

import numpy as np
import pytest

from rngwatch import UserError
from rngwatch.config.formats import FormatSettings
from rngwatch.formats.input import Input, members
from tests.formats.containers.files import bytes_read, npy, saved, tarred, wav, zipped
from tests.formats.forms import fair
from tests.programs import find_program

DATA = fair(300_000)
ZIP_METHODS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA


def in_two_streams(compress, padding=b""):
    return lambda data: compress(data[:1000]) + padding + compress(data[1000:]) + padding


def as_array(data):
    return npy(np.frombuffer(data, np.uint8))


WRAPPERS = {
    "a.gz": in_two_streams(gzip.compress),
    "a.bin.BZ2": in_two_streams(bz2.compress),
    "a.xz": in_two_streams(lambda data: lzma.compress(data, preset=0), bytes(4)),
    **{f"{n}.zip": lambda data, n=n: zipped({"a": data}, n) for n in ZIP_METHODS},
    "a.tgz": lambda data: gzip.compress(tarred({"./a": data})),
    "a.npz": lambda data: zipped({"a.npy": as_array(data)}),
    "a.wav.gz": lambda data: gzip.compress(wav(data, 1)),
    "nest.zip.gz": lambda data: gzip.compress(
        zipped({"b.zip": zipped({"c.gz": gzip.compress(data)})})
    ),
}
WITHOUT_CHECKSUM = {
    "a.tar": lambda data: tarred({"a": data}),
    "a.npy": as_array,
    "a.wav": lambda data: wav(data, 1),
}


@pytest.mark.parametrize("name", WRAPPERS | WITHOUT_CHECKSUM)
def test_a_file_gives_its_bytes_and_a_cut_one_an_error(tmp_path, name):
    content = (WRAPPERS | WITHOUT_CHECKSUM)[name](DATA)
    assert bytes_read(saved(tmp_path, name, content)) == DATA
    for size in 3, 100, 512, 100_000, min(len(content) - 5, 300_544):
        with pytest.raises(UserError, match=f"{name}.*cut short"):
            bytes_read(saved(tmp_path, name, content[:size]))


@pytest.mark.parametrize("name", WRAPPERS)
def test_no_changed_byte_changes_what_is_read(tmp_path, name):
    data = DATA[:1500]
    content = WRAPPERS[name](data)
    refusals = 0
    for place in range(0, len(content), 7):
        changed = bytearray(content)
        changed[place] ^= 0x44
        try:
            assert bytes_read(saved(tmp_path, name, changed), format="binary") == data
        except UserError:
            refusals += 1
    assert refusals > 200


def test_a_damaged_header_does_not_end_a_tar(tmp_path):
    content = bytearray(tarred({"a": DATA[:512], "b": DATA}))
    content[1024] ^= 1
    with pytest.raises(UserError, match="not a whole tar file"):
        members(saved(tmp_path, "a.tar", content))


@pytest.mark.parametrize(
    ("program", "command", "name"),
    [
        ("gzip", "-k a.csv", "a.csv.gz"),
        ("bzip2", "-k a.csv", "a.csv.bz2"),
        ("xz", "-k a.csv", "a.csv.xz"),
        ("tar", "czf a.tar.gz a.csv", "a.tar.gz"),
    ],
)
def test_what_the_real_programs_write(tmp_path, program, command, name):
    saved(
        tmp_path, "a.csv", b"n,adc\n" + b"".join(b"%d,%d\n" % row for row in enumerate(DATA[:9000]))
    )
    subprocess.run([find_program(program, program), *command.split()], cwd=tmp_path, check=True)
    assert bytes_read(tmp_path / name, column="adc") == DATA[:9000]
    with pytest.raises(UserError, match="a wrapper is not judged"):
        bytes_read((tmp_path / name).rename(tmp_path / "plain"))


@pytest.mark.parametrize(("name", "pack"), [("lot.zip", zipped), ("lot.tar", tarred)])
def test_each_member_is_an_input_that_a_path_can_name(tmp_path, name, pack):
    files = {"u/1.bin": DATA, "u/2.npy": as_array(DATA[::-1]), "3.txt": DATA[:99].hex().encode()}
    path = saved(tmp_path, name, pack(files | {"__MACOSX/u/._1.bin": b"x", "u/.DS_Store": b"x"}))
    found = members(path)
    assert [each.name for each in found] == [f"{path}/{each}" for each in files]
    assert [bytes_read(each) for each in reversed(found)] == [DATA[:99], DATA[::-1], DATA]
    with pytest.raises(UserError, match=f"holds 3 inputs; name one of {path}/u/1.bin, "):
        bytes_read(path)
    assert bytes_read(path / "u/1.bin") == bytes_read(path / "u/2")[::-1] == DATA
    assert len(members(path / "u")) == 2
    with pytest.raises(UserError, match="is not in the archive, which holds"):
        members(path / "4.bin")


def test_what_cannot_be_unpacked_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("rngwatch.formats.containers.members.MOST_MEMBERS", 3)
    locked = bytearray(zipped({"a": DATA}))
    locked[locked.rindex(b"PK\1\2") + 8] |= 1
    for name, content, words in [
        ("a.zip", locked, "is encrypted"),
        ("a.zip", zipped({"folder/": b""}), "holds no files"),
        ("a.zip", zipped(dict.fromkeys("abcd", b"")), "over 3 files"),
        ("a.zip", zipped({"a.zst": DATA}), "a.zip/a.zst: is in the zstd format.*unpack it first"),
        ("a.zip", zipped({"a": gzip.compress(DATA)}), "a.zip/a: the input starts as gzip files"),
        ("a" + ".gz" * 7, b"", "over 6 wrappers"),
        ("a.gz", DATA, "not a whole gzip file"),
    ]:
        with pytest.raises(UserError, match=words):
            bytes_read(saved(tmp_path, name, content))
    with pytest.raises(UserError, match=r"none\.gz: No such file"):
        bytes_read(tmp_path / "none.gz")


def test_a_pipe_may_be_compressed(tmp_path):
    os.mkfifo(path := tmp_path / "a.npy.gz")
    threading.Thread(target=path.write_bytes, args=[gzip.compress(as_array(DATA))]).start()
    assert bytes_read(path) == DATA


@pytest.mark.parametrize(
    "name", ["a.gz", "a.bin.BZ2", "a.xz", "8.zip", "12.zip", "a.tgz", "a.npz", "a.wav"]
)
def test_memory_is_flat(tmp_path, name):
    size = 2**24
    path = saved(tmp_path, name, (WRAPPERS | WITHOUT_CHECKSUM)[name](bytes(size)))
    bytes_read(DATA)  # loads the kernels
    tracemalloc.start()
    try:
        assert sum(map(len, Input(path, FormatSettings(format="binary")))) == size
        assert tracemalloc.get_traced_memory()[1] < size / 2
    finally:
        tracemalloc.stop()


def test_a_header_cannot_ask_for_any_memory(tmp_path):
    content = gzip.compress(b"\x93NUMPY\2\0\xff\xff\xff\xff" + bytes(2**24 + 9), 1)
    with pytest.raises(UserError, match="over 16 MiB"):
        bytes_read(saved(tmp_path, "a.npy.gz", content))


def test_joined_zips_are_refused(tmp_path):
    path = saved(tmp_path, "both.zip", zipped({"a.bin": b"1"}) + zipped({"b.bin": b"2"}))
    with pytest.raises(UserError, match="other data before its zip"):
        bytes_read(path)
