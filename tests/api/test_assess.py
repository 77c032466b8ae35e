import hashlib
import io
import json
import shlex

import numpy as np
import pytest

import rngwatch
from rngwatch.api.options import read_settings
from rngwatch.batch.assess import assessor
from rngwatch.batch.assess.capture import read_capture
from rngwatch.batch.assess.restarts import read_restarts
from rngwatch.config.formats import FormatSettings
from tests.entropy.sp800_90b.sources import biased, fair

SAMPLES = fair(10_001, 5)


def keywords(run_options):
    options = {}
    for word in shlex.split(run_options):
        if word.startswith("--"):
            options[key := word[2:].replace("-", "_")] = True
        else:
            options[key] = word
    return options


def test_every_form_of_input_gives_the_same_figures_and_its_own_digest(tmp_path):
    text = "\n".join(map(str, SAMPLES)).encode()
    (tmp_path / "samples.txt").write_bytes(text)
    expected = rngwatch.assess(SAMPLES, bits=5)
    assert expected.worst.samples == 10_001
    for data, content in [
        (SAMPLES.tobytes(), SAMPLES),
        (SAMPLES.repeat(2)[::2], SAMPLES),
        (io.BytesIO(text), text),
        (tmp_path / "samples.txt", text),
    ]:
        found = rngwatch.assess(data, bits=5).worst
        assert (found.estimates, found.own) == (expected.worst.estimates, expected.own)
        assert found.sha256 == hashlib.sha256(content).hexdigest()


def test_the_own_figure_is_that_of_entropy_and_can_decide():
    samples = np.tile(fair(4096, 1), 10) ^ (fair(40_960, 8, seed=1) < 40)  # a noisy far echo
    result = rngwatch.assess(samples, bits=1)
    assert result.own == rngwatch.entropy(samples, bits=1).min_entropy.value
    assert result.claim <= result.own < min(result.assessed, result.claim + 0.001)


def test_without_a_width_each_bit_is_a_sample():
    result = rngwatch.assess(np.packbits(fair(8000, 1)).tobytes())
    assert result.worst.estimates == rngwatch.assess(fair(8000, 1), bits=1).worst.estimates
    assert "each bit is a sample" in str(result) and "asks for 1,000,000" in str(result)


@pytest.mark.parametrize(("width", "dtype"), [(12, "<u2"), (32, ">u4")])
def test_of_wide_samples_the_low_bits_are_assessed_and_watched(width, dtype):
    low = biased(20_000, 8)
    data = (fair(20_000, 4, seed=3).astype(np.uint32) << (width - 4) | low).astype(dtype).tobytes()
    result = rngwatch.assess(data, bits=width, format="binary")
    assert result.worst.estimates == rngwatch.assess(low, bits=8).worst.estimates
    assert f"low 8 of each sample's {width} bits" in str(result)
    options = keywords(result.run_options)
    watched = rngwatch.entropy(data, **{k: v for k, v in options.items() if k != "min_entropy"})
    expected = rngwatch.entropy(*([data] if width == 12 else [low]), bits=options["bits"])
    assert watched.min_entropy == expected.min_entropy
    assert float(options["min_entropy"]) == result.claim


@pytest.mark.parametrize(
    ("write", "options"),
    [
        (lambda word: word.to_bytes(3), {"bits": 20, "format": "binary"}),
        (lambda word: word.to_bytes(3), {"bits": 18, "shift": 2, "bit_order": "lsb"}),
        (lambda word: b"%06x" % word, {"bits": 20}),
        (lambda word: b"%08x\n" % word, {"bits": 18, "mask": True}),
        (lambda word: b"%d\n" % word, {"bits": 20}),
        (lambda word: b"%d\n" % word, {"bits": 20, "bit_order": "lsb"}),
        (lambda word: b"%d\n" % word, {"bits": 17, "mask": True}),
        (lambda word: f"{word:020b}".encode(), {"bits": 20}),
    ],
    ids=range(8),
)
def test_the_options_for_wide_words_read_the_bits_that_were_assessed(write, options):
    data = b"".join(map(write, np.random.default_rng(0).integers(2**20, size=1000).tolist()))
    watching = keywords(rngwatch.assess(data, **options).run_options)
    assessed, watched = (
        read_capture(data, read_settings(FormatSettings, each), 1000, None, None).samples
        for each in (options, watching)
    )
    assert np.array_equal(assessed, watched)


@pytest.mark.parametrize("width", [16, 17, 32])
def test_scaled_numbers_of_any_width_are_assessed(width):
    result = rngwatch.assess(np.random.default_rng(0).random(1000), range="0..1", bits=width)
    assert result.claim > 3
    is_watchable = width <= 16
    assert bool(result.run_options) == ("To watch it" in str(result)) == is_watchable
    assert ("with --bits 16 or less" in str(result)) != is_watchable


def test_past_the_limit_it_says_what_it_used(monkeypatch, tmp_path):
    monkeypatch.setattr(assessor, "MOST_SAMPLES", 10_001)
    longer = np.resize(SAMPLES, 600_000)
    longer.tofile(path := tmp_path / "long.bin")
    whole = rngwatch.assess(SAMPLES, bits=5)
    assert "Only the first" not in str(whole)
    for data, sha256 in (path, hashlib.sha256(longer).hexdigest()), (longer, None):
        found = rngwatch.assess(data, bits=5).worst
        assert (found.estimates, found.own) == (whole.worst.estimates, whole.own)
        assert found.sha256 == sha256
        assert "Only the first 10,001 samples were assessed." in found.notes


def test_the_worst_capture_decides():
    good, bad = fair(10_000, 4), biased(10_000, 4)
    result, alone = rngwatch.assess(good, bad, bits=4), rngwatch.assess(bad, bits=4, name="array 2")
    assert result.to_dict() == alone.to_dict()
    first, _ = result.to_dicts()
    assert (first["stream"], first["claim"]) == ("array 1", alone.claim) and first["assessed"] > 2
    assert "as array 2 decides" in str(result)


def test_progress_runs_to_the_end_of_the_estimators():
    calls = []
    rngwatch.assess(SAMPLES, bits=5, progress=lambda *call: calls.append(call))
    assert len({done for _, done, _ in calls}) > 10 and calls[-1] == ("array", 10_001, 10_001)


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (b"", {}, "bytes: "),
        (SAMPLES[:255], {"bits": 5}, "holds 255 samples; an assessment needs 256"),
        (SAMPLES.tobytes(), {}, "give bits=5"),
        (SAMPLES, {"bits": 4}, "mask"),
        (SAMPLES, {"bits": 5, "alpha": "2^30"}, "alpha: expected a chance"),
        (SAMPLES, {"bits": 5, "alpha": "nan"}, "alpha: expected a chance"),
        (SAMPLES, {"bits": 5, "restart": SAMPLES}, "holds 10,001 samples; the restart test needs"),
        (SAMPLES, {"bits": 5, "restart": fair(10**6 + 1, 5)}, "holds more than 1,000,000 samples"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_by_its_cause(data, options, words):
    with pytest.raises(rngwatch.UserError, match=words):
        rngwatch.assess(data, **options)


def test_restarts_that_begin_alike_fail_the_sanity_check():
    restarts = fair(10**6, 5).reshape(1000, 1000)
    restarts[:, 0] = 7
    result = rngwatch.assess(SAMPLES, bits=5, restart=restarts)
    assert (result.restart.largest_count, result.claim, result.cutoffs) == (1000, 0, None)
    assert not result and "FAIL" in str(result) and "rngwatch run" not in str(result)


@pytest.mark.parametrize(("follows", "passes"), [(40, True), (200, False)])
def test_restarts_that_follow_each_other_lower_the_claim_or_fail(follows, passes):
    restarts = fair(10**6, 5).reshape(1000, 1000)
    for row, coins in enumerate(fair(999_000, 8, seed=1).reshape(999, 1000), 1):
        np.copyto(restarts[row], (restarts[row - 1] + 1) % 32, where=coins < follows)
    result = rngwatch.assess(SAMPLES, bits=5, restart=restarts)
    assert result.restart.is_sane and result.restart.passed == passes
    assert result.claim == pytest.approx(passes * result.restart.columns, abs=0.001)
    assert ("as the restart test decides" in str(result)) == passes


def test_a_folder_has_a_file_for_each_restart_in_the_order_of_their_numbers(tmp_path):
    restarts, form = fair(1_010_000, 8).reshape(1000, 1010), FormatSettings(bits=8)
    for number, row in enumerate(restarts):
        row.tofile(tmp_path / f"boot-{number}.bin")
    (tmp_path / ".hidden").touch()
    assert np.array_equal(read_restarts(tmp_path, form, None).samples, restarts[:, :1000].ravel())
    restarts[0, :999].tofile(tmp_path / "boot-3.bin")
    with pytest.raises(rngwatch.UserError, match=r"boot-3\.bin: holds 999 samples"):
        read_restarts(tmp_path, form, None)
    (tmp_path / "boot-3.bin").unlink()
    with pytest.raises(rngwatch.UserError, match="holds 999 files"):
        read_restarts(tmp_path, form, None)


def test_the_report(tmp_path):
    result = rngwatch.assess(SAMPLES, bits=5, name="<b>hot", lot="<i>7", report=tmp_path)
    record = json.loads((tmp_path / "report.json").read_text())
    assert record["captures"] == [result.to_dict()]
    page = (tmp_path / "report.html").read_text()
    assert "<b>" not in page and "<i>" not in page and "FIPS" not in page
    for words in [
        "&lt;b&gt;hot",
        "no certification",
        f"rngwatch {record['version']}",
        result.worst.sha256,
        f"<strong>{result.worst.lowest:.6f} *",
        result.run_options,
    ]:
        assert words in page
    with pytest.raises(rngwatch.UserError, match="never overwritten"):
        rngwatch.assess(SAMPLES, bits=5, report=tmp_path)


@pytest.mark.parametrize(
    ("shift", "note"), [(None, "give --shift with --bits 8 --mask"), (4, "Only bits 4 to 11 of")]
)
def test_the_options_for_a_wide_array_suit_it(shift, note):
    values = np.random.default_rng(0).integers(-(2**23), 2**23, 3000, np.int32)
    result = rngwatch.assess(values, bits=24 - (shift or 0), shift=shift)
    assert note in " ".join(result.worst.notes)
    assert rngwatch.check(values, **keywords(result.run_options)).bits == 8 * len(values)


def test_a_saved_table_has_a_row_for_each_restart(tmp_path):
    np.save(path := tmp_path / "restarts.npy", rows := fair(10**6, 5).reshape(1000, 1000))
    assert np.array_equal(read_restarts(path, FormatSettings(bits=5), None).samples, rows.ravel())
