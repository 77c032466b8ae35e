"""A wrapper under another name is refused by its own, and fair bytes all but never are."""

import bz2
import gzip
import lzma
import math
import pickle
import re
from re import _parser

import numpy as np
import pytest

from rngwatch import UserError
from rngwatch.config.formats import FormatSettings
from rngwatch.daemon.decoding import Decoding
from rngwatch.formats.containers.kinds import KINDS
from tests.formats.containers.files import bytes_read, npy, saved, tarred, wav, zipped
from tests.formats.forms import fair, groups

DATA = fair(70_000)
READ = {
    "gzip": gzip.compress(DATA),
    "bzip2": bz2.compress(DATA),
    "xz": lzma.compress(DATA, preset=0),
    "zip": zipped({"a": DATA}),
    "tar": tarred({"a": DATA}),
    "NumPy": npy(np.frombuffer(DATA, np.uint8)),
    "WAV": wav(DATA, 1),
}
UNREAD = {
    "zstd": bytes.fromhex("28b52ffda4701101") + DATA,
    "7z": b"7z\xbc\xaf\x27\x1c\0\4" + DATA,
    "LZMA": lzma.compress(DATA, lzma.FORMAT_ALONE, preset=0),
    "FLAC": b"fLaC\0\0\0\x22" + DATA,
}


def chance(pattern):
    """An upper bound on the chance that fair bytes match a parsed expression."""

    def of(operation, argument):
        match str(operation):
            case "LITERAL":
                return 1 / 256
            case "ANY":
                return 1
            case "RANGE":
                return (argument[1] - argument[0] + 1) / 256
            case "CATEGORY":
                return 63 / 256  # \w, and more than \d
            case "IN":
                return sum(of(*each) for each in argument)
            case "BRANCH":
                return sum(map(chance, argument[1]))
            case "SUBPATTERN":
                return chance(argument[3])
            case "MAX_REPEAT":
                return chance(argument[2]) ** argument[0]

    return math.prod(of(*each) for each in pattern)


def test_the_chance_of_a_signature_is_as_stated():
    total = sum(chance(_parser.parse(kind.signature)) for kind in KINDS if kind.signature)
    assert 2**-34 < total < 1e-10


@pytest.mark.parametrize("name", READ | UNREAD)
def test_a_refusal_names_the_format_and_its_advice_works(tmp_path, name):
    content = (READ | UNREAD)[name]
    for data, settings in (content, {}), (saved(tmp_path, "a.bin", content), {"bits": 8}):
        with pytest.raises(UserError, match=f"starts as {name} files.*--format binary") as caught:
            bytes_read(data, **settings)
    assert bytes_read(content, format="binary").endswith(content[1000:])
    if name in READ:
        suffix = re.search(r"ends in (\.\w+)", str(caught.value))[1]
        assert bytes_read(saved(tmp_path, "a" + suffix, content)) == DATA


@pytest.mark.parametrize("name", ["a.zst", "a.Z", "a.mp3", "a.pkl", "a.xlsx"])
def test_a_suffix_that_is_not_read_is_refused_in_any_format(tmp_path, name):
    with pytest.raises(UserError, match="which is not read"):
        bytes_read(saved(tmp_path, name, DATA), format="binary")


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize(
    "value", [DATA, list(DATA), {"bits": DATA}, np.frombuffer(DATA, np.uint8)], ids=type
)
def test_a_pickle_is_refused(tmp_path, protocol, value):
    with pytest.raises(UserError, match="pickle"):
        bytes_read(saved(tmp_path, "a", pickle.dumps(value, protocol)))


@pytest.mark.parametrize("name", ["gzip", "xz", "zip", "zstd"])
@pytest.mark.parametrize("step", [5, 4096])
def test_a_live_connection_is_refused_to_its_end(name, step):
    decoding = Decoding(FormatSettings())
    for _ in range(2):
        chunks = groups((READ | UNREAD)[name][:20_000], step)
        leaked = b"".join(map(decoding.feed, chunks))
        assert len(leaked) < 16  # of a signature that was still arriving
        assert f"starts as {name} files" in decoding.trouble()
        decoding.gap(cut=True)
        assert decoding.feed(DATA).endswith(DATA[-999:])
        assert not decoding.trouble()
        decoding.gap(cut=True)


def test_compressed_messages_are_refused():
    decoding = Decoding(FormatSettings())
    for block in groups(DATA, 1000):
        assert not decoding.attempt(decoding.decoder.feed_message, gzip.compress(block))
    assert "gzip" in decoding.trouble()
