"""Files as people save them get the right verdict, at once or by the advice that they are given."""

import json
import re

import numpy as np
import pytest

import rngwatch
from rngwatch.config.formats import FormatSettings
from rngwatch.daemon.decoding import Decoding
from rngwatch.support.errors import UserError
from tests.formats.forms import fair, groups, lines


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr("rngwatch.batch.check.EXACT_BYTES", 1024)
    monkeypatch.setattr("rngwatch.formats.payload._FILE_LOOKS", (4096, 8192))


DATA = fair(66_000)
OPTION = re.compile(r"--([a-z-]+)(?: (-?[\d.]*\d|gap|binary))?")


def rng():
    return np.random.default_rng(3)


def numbers(low, high, count=70_000):
    return rng().integers(low, high, count, endpoint=True)


def outcome(data, **options):
    """The verdict, the bits, and the first thing that is said."""
    try:
        result = rngwatch.check(data.encode() if isinstance(data, str) else data, **options)
    except UserError as error:
        return "refused", 0, error.command_message
    return result.verdict, result.bits, result.reason


def follow(advice, options):
    """The options after a piece of advice, such as `give --bits 4` or `drop --format`."""
    named = {key.replace("-", "_"): value or True for key, value in OPTION.findall(advice)}
    if advice.lower().startswith(("drop", "no ")):
        return {key: value for key, value in options.items() if key not in named}
    return options | named


def signs():
    return 2 * numbers(0, 1, 530_000) - 1


def pulses():
    gaps = rng().exponential(3000, 130_000).astype(int)
    return lines(f"gap:{gap} ms rate:{20 + gap % 700 / 100:.2f} /min" for gap in gaps)


def table(row):
    return "n,value\n" + lines(row.format(*each) for each in enumerate(DATA))


def words(values):
    return values.astype("<i2").tobytes()


TWELVE = numbers(0, 4095)
FLOATS = rng().random(90_000)

# What is saved, the options, the verdict, and each piece of advice on the way to a pass.
ADVICE = {
    "a sample a byte": (
        lambda: bytes(numbers(0, 15, 130_000).tolist()),
        {},
        "fail",
        "give --bits 4",
    ),
    "hex samples": (lambda: lines(f"{n:04x}" for n in TWELVE), {}, "fail", "give --bits 12"),
    "12-bit decimal": (lambda: lines(TWELVE), {}, "inconclusive", "Give --bits 12"),
    "signed decimal": (lambda: lines(TWELVE - 2048), {}, "inconclusive", "Give --bits 12"),
    "d20": (lambda: lines(numbers(1, 20, 130_000)), {}, "inconclusive", "Give --range 1..20"),
    "rolls in a run": (
        lambda: lines(groups("".join(map(str, numbers(1, 6, 210_000))), 50)),
        {},
        "refused",
        "give --range 1..6",
    ),
    "digits": (lambda: "".join(map(str, numbers(0, 9, 170_000))), {}, "refused", "--range 0..9"),
    "random(200)": (lambda: lines(numbers(0, 199)), {}, "inconclusive", "Give --range 0..199"),
    "random(255)": (lambda: lines(numbers(0, 254)), {}, "inconclusive", "Give --range 0..254"),
    "random(1, 256)": (lambda: lines(numbers(1, 256)), {}, "inconclusive", "Give --range 1..256"),
    "signs": (lambda: lines(signs()), {}, "inconclusive", "Give --shift 1 --bits 1"),
    "a million": (lambda: lines(numbers(0, 999_999)), {}, "inconclusive", "--range 0..999999"),
    "RAND_MAX": (lambda: lines(numbers(0, 2**31 - 1)), {}, "inconclusive", "Give --bits 31"),
    "15 bits": (
        lambda: lines(f"{n:b}" for n in numbers(0, 32767)),
        {},
        "inconclusive",
        "--bits 15",
    ),
    "random(100) in JSON": (
        lambda: json.dumps({"data": numbers(0, 99, 80_000).tolist()}),
        {},
        "inconclusive",
        "Give --range 0..99",
    ),
    "a scaled die": (
        lambda: lines(numbers(1, 20, 130_000)),
        {"range": "1..20", "bits": 4},
        "inconclusive",
        "Drop --bits",
    ),
    "fractions": (lambda: lines(FLOATS), {}, "refused", "give --range 0..1 --bits 8"),
    "fractions, no width": (lambda: lines(FLOATS), {"range": "0..1"}, "refused", "--bits 8"),
    "short fractions": (
        lambda: ",".join(f"{x:.4f}" for x in FLOATS),
        {"range": "0..1", "bits": 16},
        "inconclusive",
        "Give --bits 7",
    ),
    "left-justified": (lambda: words(TWELVE << 4), {"bits": 12}, "refused", "add --shift 4"),
    "signed": (lambda: words(TWELVE - 2048), {"bits": 12}, "refused", "--range -2048..2047"),
    "flags on top": (lambda: words(TWELVE + 4096), {"bits": 12}, "refused", "--mask"),
    "packed": (lambda: DATA, {"bits": 1}, "refused", "no --bits"),
    "an index": (lambda: table("{},{}"), {}, "refused", "give --column 2"),
    "a date": (lambda: table("2024-05-01 10:00,{1},ok"), {}, "refused", "give --column 2"),
    "a wrong title": (lambda: table("{},{}"), {"column": "x"}, "refused", "give --column 2"),
    "pairs": (pulses, {"bits": 4, "mask": True}, "refused", "give --column gap"),
    "a table as binary": (
        lambda: table("{},{}"),
        {"format": "binary"},
        "fail",
        "Drop --format binary",
        "give --column 2",
    ),
    "binary as hex": (lambda: DATA, {"format": "hex"}, "refused", "drop --format"),
    "hex as a dump": (DATA.hex, {"format": "dump"}, "refused", "drop --format"),
}


@pytest.mark.parametrize("name", ADVICE)
def test_the_advice_leads_to_a_pass(name):
    make, options, first_verdict, *steps = ADVICE[name]
    data = make()
    verdict, _, said = outcome(data, **options)
    assert verdict == first_verdict
    if verdict != "refused":
        assert steps[0] in said.split(":")[0]
        entropy = rngwatch.entropy(
            data.encode() if isinstance(data, str) else data, limit=10**5, **options
        )
        assert said.startswith(entropy.notes[0])
    for advice in steps:
        assert advice in said
        options = follow(advice, options)
        verdict, _, said = outcome(data, **options)
    assert verdict == "pass", said


@pytest.mark.parametrize(
    ("make", "options", "advice"),
    [
        (lambda: numbers(1, 6, 210_000), {}, "--range 1..6"),
        (lambda: numbers(0, 99, 82_000).astype("u1"), {}, "--range 0..99"),
        (lambda: numbers(0, 199).astype("u1"), {}, "--range 0..199"),
        (lambda: (TWELVE << 4).astype("i2"), {"bits": 12}, "--shift 4"),
        (lambda: signs().astype("i1"), {"bits": 1}, "--shift 1"),
        (lambda: signs().astype("i1"), {}, "--shift 1 --bits 1"),
    ],
)
def test_the_advice_on_an_array_leads_to_a_pass(tmp_path, make, options, advice):
    np.save(path := tmp_path / "values.npy", make())
    verdict, _, said = outcome(path, **options)
    assert verdict != "pass" and advice in said
    assert outcome(path, **follow(advice, options))[0] == "pass"


def test_bytes_of_a_smaller_range_are_told_it():
    assert outcome(bytes(numbers(0, 99, 5000).tolist()))[2].startswith("Give --range 0..99")


def test_a_rare_number_over_the_assumed_width_is_told_of_ranges():
    result = rngwatch.check(lines([*numbers(1, 65535, 5000), 65536, 7]).encode())
    assert result.verdict == "inconclusive" and "--range 1..65536" in result.notes[1]


@pytest.mark.parametrize(("count", "verdict"), [(70_000, "pass"), (70_001, "inconclusive")])
def test_dieharders_count_must_be_met(count, verdict):
    assert outcome(f"type: d\ncount: {count}\nnumbit: 12\n" + lines(TWELVE))[0] == verdict


def test_raw_readings_pass_at_the_width_that_is_advised():
    text = lines(rng().normal(2000, 100, 100_000).astype(int))
    verdict, _, said = outcome(text)
    assert verdict == "inconclusive" and "--bits 12 if they are raw readings" in said
    assert outcome(text, bits=12, min_entropy=6)[0] == "pass"


def test_samples_in_the_other_byte_order():
    data = TWELVE.astype(">u2").tobytes()
    assert "check --byte-order" in outcome(data, bits=12)[2]
    assert outcome(data, bits=12, byte_order="big")[:2] == ("pass", 840_000)


@pytest.mark.parametrize(
    ("style", "options"), [("{:b}", {"leading_zeros": "omitted"}), ("{}", {"byte_order": "little"})]
)
def test_padding_is_doubted_under_other_options_too(style, options):
    verdict, _, said = outcome(lines(map(style.format, numbers(0, 32767, 5000))), **options)
    assert verdict == "inconclusive" and said.startswith("Give --bits 15")


def test_the_width_comes_before_the_alarms():
    text = str(rngwatch.check(bytes(numbers(0, 1).tolist())))
    assert "give --bits 1" in text.splitlines()[1] and text.count("--bits 1") == 1


def test_two_files_of_dice_are_not_clones_for_their_padding():
    fleet = rngwatch.Fleet()
    for half in np.split(numbers(0, 2), 2):
        fleet.check(str(half.tolist()).encode(), name=str(len(fleet.results)))
    assert [result.verdict for result in fleet.results] == ["inconclusive"] * 2


DICE = numbers(1, 6, 100_000)
BROKEN_DICE = {
    "stuck": [4] * 5000,
    "stuck later": [*DICE[:20_000], *[6] * 1000, *DICE[20_000:]],
    "a cycle": [*DICE[:5000], *DICE[:37].tolist() * 200],
    "starts over": [*DICE[:20_000], 1, *DICE[:20_000]],
}


@pytest.mark.parametrize("name", BROKEN_DICE)
@pytest.mark.parametrize("options", [{}, {"range": "1..6"}])
def test_dice_that_stick_or_repeat_fail_with_or_without_their_range(name, options):
    assert outcome(lines(BROKEN_DICE[name]), **options)[0] == "fail"


@pytest.mark.parametrize(
    "weights",
    [[4, 4, 4, 4, 4, 5], [4, 4, 5, 4, 4, 4], [4, 4, 4, 4, 5, 5], [5, 4, 4, 4, 4, 5], [4, 5] * 3],
)
def test_a_loaded_die_fails(weights):
    rolls = rng().choice(6, 300_000, p=np.divide(weights, sum(weights))) + 1
    assert outcome(lines(rolls), range="1..6")[0] == "fail"


@pytest.mark.parametrize("kind", ["u1", "u4"])
@pytest.mark.parametrize("fault", ["biased", "even"])
def test_decimal_words_of_a_poor_generator_are_not_taken_for_a_range(kind, fault):
    values = np.packbits(rng().random(320_000) < (0.3 if fault == "biased" else 0.5)).view(kind)
    verdict, _, said = outcome(lines(values >> 1 << 1 if fault == "even" else values))
    assert verdict == "fail" and "--range" not in said


def volts():
    rows = (f"{n * 1e-9:.8e},{v:.6g}" for n, v in enumerate(rng().normal(0, 1.8e-4, 70_000)))
    return "Model,DS1\nSource,volts\nRecord Length,60000\nOffset,0\n\nt,volts\n" + lines(rows)


SCOPE = {"range": "-0.001..0.001", "bits": 8, "min_entropy": 5}
SAVED = {
    "colours": (
        lambda: lines(f"\x1b[0;32mI (7) rng: {row.hex(' ')} \x1b[0m" for row in groups(DATA, 16)),
        {},
        528_000,
    ),
    "unpadded bits": (lambda: lines(f"{n:b}" for n in numbers(0, 2**20 - 1)), {}, 1_400_000),
    "dieharder": (lambda: "type: d\nnumbit: 12\n" + lines(TWELVE), {}, 840_000),
    "whole floats": (lambda: lines(map(float, DATA)), {}, 528_000),
    "a scope, by title": (volts, {"column": "volts", **SCOPE}, 560_000),
    "a scope, by number": (volts, {"column": 2, **SCOPE}, 560_000),
    "decimal commas": (
        lambda: volts().replace(",", ";").replace(".", ","),
        {"column": "volts", **SCOPE},
        560_000,
    ),
    "fractions in JSON": (
        lambda: json.dumps({"uniform": (numbers(0, 65535) / 65536).tolist()}),
        {"field": "uniform", "range": "0..1", "bits": 16},
        1_120_000,
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_healthy_file_passes_whole(name):
    make, options, bits = SAVED[name]
    assert outcome(make(), **options)[:2] == ("pass", bits)


@pytest.mark.parametrize("separator", [",", " ", "\n"])
def test_short_fractions_are_text(separator):
    verdict, _, said = outcome(separator.join(f"{3 + x:.1f}" for x in FLOATS))
    assert verdict == "refused" and "--range" in said


def test_the_daemon_judges_no_padding_until_the_numbers_stick():
    decoding = Decoding(FormatSettings())
    assert not any(decoding.feed(lines(rolls).encode()) for rolls in groups(DICE[:3000], 5))
    assert "--range 1..6" in decoding.doubt(is_fair=True)
    assert decoding.feed(b"6\n" * 1000)


def test_the_daemon_doubts_coarse_numbers_only_if_they_should_be_fair():
    for is_fair in False, True:
        decoding = Decoding(FormatSettings(range="0..1", bits=8))
        text = lines(f"{x:.2f}" for x in FLOATS).encode()
        decoding.feed(text[:5000])
        assert bool(decoding.doubt(is_fair)) == is_fair
        assert bool(decoding.feed(text[5000:])) != is_fair
