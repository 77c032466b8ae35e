"""Files as people save them get their right result from each command."""

import bz2
import gzip
import json
import lzma
import pickle
import re

import numpy as np
import pytest

import rngwatch
from rngwatch import UserError
from rngwatch.batch.assess.restarts import read_restarts
from rngwatch.config.formats import FormatSettings
from tests import programs
from tests.formats.containers.files import npy, saved, tarred, wav, written, zipped
from tests.formats.forms import fair, groups, lines

DATA = fair(2**17)
BITS = 8 * len(DATA)
BIASED = np.packbits(np.random.default_rng(1).random(BITS) < 0.6).tobytes()
HEX = lines(row.hex() for row in groups(DATA, 16)).encode()
ARRAY = np.frombuffer(DATA, np.uint8)


def noise(seed, count=300_000):
    return np.random.default_rng(seed).normal(0, 300, count).round().astype("<i2")


def document(value):
    return json.dumps(value).encode()


def records(values):
    return lines(map(json.dumps, values)).encode()


NUMBERED = [{"seq": n, "data": row.hex()} for n, row in enumerate(groups(DATA, 32))]
READINGS = {
    "boards": ["D0", "D1", "E0", "E1"],
    "readings": [
        {"n": n, "adc": int(v) + 2048}
        for n, v in enumerate(np.frombuffer(DATA[:10_000], "i2") >> 4)
    ],
}
FRACTIONS = {"uniform": (np.frombuffer(DATA[:80_000], "u2") / 65536).tolist()}
CASES = [
    ("biased.bin.xz", lambda: lzma.compress(BIASED, preset=0), {}, "fail", BITS, "biased"),
    ("hex.txt.gz", lambda: gzip.compress(HEX), {}, "pass", BITS, "hex"),
    ("fair.bin.bz2", lambda: bz2.compress(DATA), {}, "pass", BITS, ""),
    ("fair.zip", lambda: zipped({"capture.bin": DATA}), {}, "pass", BITS, "zip/capture.bin"),
    ("fair.npy", lambda: npy(ARRAY), {}, "pass", BITS, "NumPy"),
    (
        "bits.npz",
        lambda: written(lambda out: np.savez(out, bits=np.unpackbits(ARRAY).astype("i4"))),
        {"bits": 1},
        "pass",
        BITS,
        "",
    ),
    ("noise.wav", lambda: wav(noise(0).tobytes()), {"min_entropy": 8}, "pass", 4_800_000, "WAV"),
    (
        "quiet.wav",
        lambda: wav((noise(0) // 9).tobytes()),
        {"min_entropy": 8},
        "fail",
        4_800_000,
        "",
    ),
    (
        "boards.json",
        lambda: document(READINGS),
        {"field": "readings.adc", "bits": 12},
        "inconclusive",
        60_000,
        "readings.adc",
    ),
    (
        "job.json",
        lambda: document({"job_id": "5c" * 12, "results": [{"memory": [*map(hex, DATA)]}]}),
        {},
        "pass",
        BITS,
        "memory",
    ),
    ("hangs.jsonl", lambda: records(NUMBERED + NUMBERED[-1:] * 200), {}, "fail", None, ""),
    (
        "batches.jsonl",
        lambda: records({"seq": n // 16, "value": v} for n, v in enumerate(DATA)),
        {},
        "pass",
        BITS,
        "",
    ),
    (
        "uniform.json",
        lambda: document(FRACTIONS),
        {"field": "uniform", "range": "0..1", "bits": 16},
        "pass",
        640_000,
        "",
    ),
]


@pytest.mark.parametrize(("name", "make", "options", "verdict", "bits", "words"), CASES)
def test_a_file_gets_its_verdict(tmp_path, name, make, options, verdict, bits, words):
    result = rngwatch.check(saved(tmp_path, name, make()), **options)
    assert (result.verdict, result.bits) == (verdict, bits or result.bits)
    assert words in str(result)


@pytest.mark.parametrize("call", ["check", "entropy", "learn", "assess"])
@pytest.mark.parametrize(
    ("name", "content", "options", "words"),
    [
        ("no-suffix", lzma.compress(BIASED, preset=0), {}, "xz"),
        ("cut.bin.gz", gzip.compress(noise(0, 30_000).tobytes())[:-20_000], {}, "gzip"),
        ("fair.pickle", pickle.dumps(DATA), {}, "pickle"),
        ("uniform.json", document(FRACTIONS), {"field": "uniform"}, "--range"),
    ],
    ids=range(4),
)
def test_a_file_is_refused(tmp_path, call, name, content, options, words):
    with pytest.raises(UserError) as caught:
        getattr(rngwatch, call)(saved(tmp_path, name, content), **options)
    assert words in caught.value.command_message.removeprefix(str(tmp_path / name))


def test_commands_take_each_member_and_go_on_after_a_bad_one(tmp_path):
    size = 66_000  # a little more than a pass needs
    files = {
        "a.bin": DATA[:size],
        "notes.pdf": b"",
        "b.npy": npy(ARRAY[:size]),
        "c.bin": fair(size, 1),
    }
    lot = saved(tmp_path, "lot.tar.gz", gzip.compress(tarred(files), 1))
    cut = saved(tmp_path, "cut.zip", zipped(files)[:-99])
    for command in ["check", "--report", tmp_path / "report"], ["entropy"]:
        done = programs.invoke(*command, "--json", cut, lot)
        results = [json.loads(line) for line in done.stdout.splitlines()]
        assert [each["stream"] for each in results] == [
            f"{lot}/{n}" for n in files if "pdf" not in n
        ]
        assert re.search("(?s)cut.zip.*notes.pdf", str(done.stderr))
        if command[0] == "check":
            assert [each["verdict"] for each in results] == ["fail", "fail", "pass"]  # two clones


def test_every_command_takes_its_width_from_a_sound(tmp_path):
    sounds = {f"{seed}.wav": wav(noise(seed, 200_000).tobytes()) for seed in range(3)}
    path, lot = (
        saved(tmp_path, "a.wav", sounds.pop("0.wav")),
        saved(tmp_path, "a.zip", zipped(sounds)),
    )
    by_value = rngwatch.entropy(noise(0, 200_000), bits=16)
    assert rngwatch.entropy(path).min_entropy == by_value.min_entropy
    baseline = rngwatch.learn(lot)
    assert (baseline.model.sample_bits, baseline.model.captures) == (16, 2)
    assert rngwatch.check(path, baseline=baseline)
    short = saved(tmp_path, "b.wav", wav(noise(0, 2000).tobytes()))
    assert rngwatch.assess(short).claim == rngwatch.assess(noise(0, 2000), bits=16).claim > 1
    for call in rngwatch.learn, rngwatch.assess:
        with pytest.raises(UserError, match="not as wide as those of"):
            call(short, saved(tmp_path, "c.bin", DATA[:4000]))


def test_the_daemon_refuses_a_wrapped_file_in_any_format(tmp_path):
    done = programs.rngwatch(
        "run",
        saved(tmp_path, "a.gz", gzip.compress(BIASED)),
        "--format",
        "binary",
        "--listen",
        f"127.0.0.1:{programs.free_port()}",
    )
    assert done.returncode == 2
    assert "gzip" in str(done.stderr)


def test_an_archive_of_restarts_is_read_as_a_folder(tmp_path):
    rows = groups(fair(10**6), 1000)
    lot = saved(
        tmp_path, "boots.zip", zipped({f"boot-{n}": rows[n] for n in reversed(range(1000))})
    )
    restarts = read_restarts(lot, FormatSettings(format="binary", bits=8), None)
    assert restarts.samples.tobytes() == b"".join(rows)
