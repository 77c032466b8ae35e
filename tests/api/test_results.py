"""The API beside the commands, and what it returns."""

import io
import json

import numpy as np
import pytest

import rngwatch
from rngwatch import UserError
from rngwatch.simulation.catalogue import stream
from tests import programs
from tests.judging import fair_bytes, random_pieces
from tests.noise import sticky

SAMPLES = np.random.default_rng(0).normal(2048, 100, 150_000).astype(np.int64)


def numbered(numbers, data):
    records = ({"seq": n, "data": data[32 * at :][:32].hex()} for at, n in enumerate(numbers))
    return "\n".join(map(json.dumps, records)).encode()


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("check", {"min_entropy": 9, "budget": "100 years at 10 Mbit/s", "depth": np.int8(3)}),
        ("entropy", {"limit": "100kB"}),
        ("learn", {"output": "unit"}),
    ],
)
def test_the_dict_is_the_json_line_and_the_str_the_text(tmp_path, monkeypatch, command, options):
    monkeypatch.chdir(tmp_path)
    SAMPLES.astype("<u2").tofile("array")
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    line, text = (
        programs.invoke(command, "array", "--bits=12", *flags, *form).stdout
        for form in (["--json"], [])
    )
    for data in "array", SAMPLES:
        result = getattr(rngwatch, command)(data, bits=12, **options)
        assert (result.to_dict(), f"{result}\n") == (json.loads(line), text)


@pytest.mark.parametrize(
    "options",
    [{"depth": 17}, {"budget": "lots"}, {"bits": 1.5}, {"format": "morse"}, {"min_entropy": 3}],
)
def test_a_bad_value_gets_the_commands_message(options):
    ((key, value),) = options.items()
    flag = "--" + key.replace("_", "-")
    said = programs.rngwatch("check", "-", flag, value).stderr
    with pytest.raises(rngwatch.SettingError) as caught:
        rngwatch.check(b"", **options)
    assert "--" not in str(caught.value)
    said = said.replace(" --bits,", " bits=,").replace("with --bits", "with bits=")
    assert said == f"rngwatch: {flag}{str(caught.value).removeprefix(key)}\n"


@pytest.mark.parametrize(
    "key", ["bits", "mask", "budget", "baseline", "exact", "report", "lot", "name", "progress"]
)
def test_a_value_of_the_wrong_type_names_its_keyword(key):
    with pytest.raises(UserError, match=f"^{key}: expected"):
        rngwatch.check(b"", **{key: object()})


def test_a_keyword_that_does_not_exist_is_not_ignored():
    with pytest.raises(TypeError, match="'limit'"):
        rngwatch.check(b"", limit=8)
    with pytest.raises(TypeError, match="'report'"):
        rngwatch.Watch(report="folder")


def test_a_learned_baseline_judges_as_its_file_does(tmp_path):
    learned = rngwatch.learn(sticky(400_000, 0.7), sticky(400_000, 0.7, 1))
    assert (learned.to_dict()["baseline"], learned.to_dict()["captures"]) == (None, 2)
    learned.save(str(tmp_path / "unit"))
    for data, verdict in (sticky(900_000, 0.7, 2), "pass"), (sticky(900_000, 0.8, 2), "fail"):
        result = rngwatch.check(data, baseline=learned)
        assert (result, verdict) == (rngwatch.check(data, baseline=learned.path), result.verdict)
    with pytest.raises(UserError, match="cannot judge input that is read with bits=12"):
        rngwatch.check(SAMPLES, bits=12, baseline=learned)
    assert not rngwatch.check(sticky(900_000, 0.7, 2), min_entropy=0.6, baseline=learned)
    with pytest.raises(UserError, match=r"^bytes 2: cannot be a baseline"):
        rngwatch.learn(sticky(400_000, 0.7), bytes(50_000))


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (fair_bytes(700_000), {}),
        (stream("lag7-1e-2", 6 * 10**6, 10**6), {}),
        (stream("bias-5e-2", 10**6, 10**5).hex("\n", 16).encode(), {"exact": True}),
        (numbered([*range(900), *range(905, 2000), *range(900)], fair_bytes(99_000)), {}),
        (SAMPLES[:-1] - 2048, {"bits": 12, "min_entropy": 9}),
        (np.frombuffer(fair_bytes(80_000), ">u4"), {}),
    ],
    ids=["fair", "lag", "hex", "records", "signed", "words"],
)
@pytest.mark.scouts
def test_a_watch_agrees_with_check_for_any_chunks(data, options):
    expected, told = rngwatch.check(data, name="stream", **options), set()
    for seed in range(2):
        watch = rngwatch.Watch(**options)
        chunks = [data[:0], *random_pieces(data, seed)] if seed else [data]
        told.add(tuple(event for chunk in chunks for event in watch.feed(chunk)))
        assert watch.finish() == watch.finish() == expected
        with pytest.raises(UserError, match="it has finished"):
            watch.feed(data)
    (events,) = told
    assert bool(events) == (expected.verdict == "fail")


@pytest.mark.parametrize(
    ("chunk", "words"),
    [(b"a", "both bytes and arrays"), ("ab", "not a str"), (np.ones(9, np.uint16), "its type")],
)
def test_a_watch_that_missed_a_chunk_cannot_pass(chunk, words):
    watch = rngwatch.Watch()
    watch.feed(np.frombuffer(fair_bytes(70_000), np.uint8))
    with pytest.raises(UserError, match=words):
        watch.feed(chunk)
    with pytest.raises(UserError, match="takes no more"):
        watch.feed([])
    assert watch.finish().verdict == "inconclusive"


def test_records_that_restart_into_the_same_bytes_are_a_repeated_boot():
    data = fair_bytes(32 * 3000)
    result = rngwatch.check(numbered([*range(3000), *range(400)], data + data))
    assert [alarm.predictor for alarm in result.alarms if alarm.kind == "quality"] == ["boot"]


def test_a_few_first_records_that_come_again_may_be_a_reboot_and_do_not_pass():
    data = fair_bytes(32 * 3000)
    result = rngwatch.check(numbered([*range(3000), *range(9)], data + data))
    assert result.verdict == "inconclusive"
    assert "a resend or from a reboot" in result.alarms[0].summary


class Interrupted(io.BytesIO):
    def read(self, size):
        if chunk := super().read(size):
            return chunk
        raise KeyboardInterrupt


@pytest.mark.parametrize("function", [rngwatch.check, rngwatch.entropy, rngwatch.learn])
def test_ctrl_c_propagates(function):
    with pytest.raises(KeyboardInterrupt):
        function(Interrupted(fair_bytes(70_000)))


def test_an_interrupted_fleet_keeps_its_results_and_writes_no_report(tmp_path):
    with pytest.raises(KeyboardInterrupt), rngwatch.Fleet(report=tmp_path) as fleet:
        fleet.check(fair_bytes(70_000, 1))
        fleet.check(Interrupted(fair_bytes(70_000)))
    assert [result.verdict for result in fleet.results] == ["pass", "inconclusive"]
    assert not (tmp_path / "report.json").exists()
    assert rngwatch.check(SAMPLES, bits=12, min_entropy=5, report=tmp_path)
    assert json.loads((tmp_path / "report.json").read_text())["units"][0]["stream"] == "array"
    with pytest.raises(UserError, match="with Fleet"):
        rngwatch.Fleet(report=tmp_path / "other").check(b"")


def test_progress_runs_from_nothing_to_all():
    seen = []
    rngwatch.check(fair_bytes(600_000), progress=lambda *told: seen.append(told))
    assert (seen[0], seen[-1]) == (("bytes", 0, 600_000), ("bytes", 600_000, 600_000))


def test_only_a_pass_is_true():
    results = map(rngwatch.check, [fair_bytes(70_000), fair_bytes(100), bytes(100)])
    assert list(map(bool, results)) == [True, False, False]


@pytest.mark.parametrize("function", [rngwatch.check, rngwatch.entropy, rngwatch.learn])
def test_a_result_shows_names_as_text_and_no_bits(tmp_path, function):
    path, data = tmp_path / "<img src=x>&\x1b", sticky(400_000, 0.6)
    path.write_bytes(data)
    result = function(path)
    assert "<img src=x>&\\x1b" in repr(result)
    assert "&lt;img src=x&gt;&amp;\\x1b" in result._repr_html_()
    assert "<img" not in result._repr_html_()
    assert "400,000 bits" in repr(result)
    assert len(repr(result)) < 2000
    assert data[:4].hex() not in repr(result)
