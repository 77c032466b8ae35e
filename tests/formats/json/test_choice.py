"""Which field is read, and what is said when none plainly is the data."""

import json
import re

import numpy as np
import pytest

import rngwatch
from rngwatch import UserError
from tests.formats.forms import b64, fair, groups, lines, read, words

DATA = fair(4800)
ID = fair(12, 1).hex()
BOARDS = [letter + digit for letter in "DE" for digit in "0123456789"]
READINGS = [{"n": n, "adc": byte} for n, byte in enumerate(DATA)]


def read_document(document, indent=None, **settings):
    return read(json.dumps(document, indent=indent), finite=True, **settings)


def refusal(text, **settings):
    with pytest.raises(UserError) as caught:
        read(text, finite=True, **settings)
    return str(caught.value)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    ("document", "field"),
    [
        (
            {"job_id": ID, "results": [{"data": {"memory": [*map(hex, DATA)]}}]},
            "results.data.memory",
        ),
        ({"origin": "bench_generator_two", "draws": words(DATA)}, "draws"),
        ({"result": {"random": {"data": list(DATA)}, "signature": ID}}, "result.random.data"),
        ({"calibration": [1, 2, 3, 4], "blob": DATA.hex()}, "blob"),
        ({"rows": [{"ts": 9, "out": row.hex()} for row in groups(DATA, 8)]}, "rows.out"),
        ({"rows": [{"data": b64(row).rstrip("=")} for row in groups(DATA, 32)]}, "rows.data"),
        ({"data": DATA.hex(), "meta": {"hex": "5c" * 8}}, "data"),
        ({"v1.2": {"out.raw": DATA.hex()}}, "v1.2.out.raw"),
    ],
    ids=range(8),
)
def test_the_plain_data_is_read_and_named(document, field, indent):
    for settings in {}, {"field": field}:
        data, decoder = read_document(document, indent, **settings)
        assert data == DATA
        assert decoder.assumed.endswith(f", in the field {field}.")


@pytest.mark.parametrize(
    ("document", "field"),
    [
        ({"boards": BOARDS, "readings": READINGS}, "readings.adc"),
        ({"samples": BOARDS, "draws": list(DATA)}, "draws"),
        ({"uuid": DATA.hex()}, "uuid"),
        ({"rows": [{"key": ID, "adc": byte} for byte in DATA]}, "rows.adc"),
        ({"grid": groups(list(DATA), 8)}, "grid"),
    ],
    ids=range(5),
)
def test_a_refusal_lists_the_field_that_works(document, field):
    _, listed = refusal(json.dumps(document, indent=2)).split("give --field with one of ")
    assert field in listed.split(", ")
    assert read_document(document, field=field)[0] == DATA


@pytest.mark.parametrize("name", ["request", "ticket", "nonce"])
@pytest.mark.parametrize(
    "stuck",
    [
        {"floats": [0.5] * 8},
        {"out": {"adc": [7] * 4}},
        {"value": 7},
        {"adc": 7},
        {"adc": "07"},
        {"adc": [5] * 3},
        {"samples": [5] * 3},
        {"samples": 7},
        {"samples": 16},
        {"entropy": 7},
        {"bits": 1},
        {"bytes": 7},
        {"adc": "-7"},
    ],
)
def test_ids_never_pass_for_stuck_values(name, stuck):
    text = lines(json.dumps({name: row.hex(), **stuck}) for row in groups(DATA, 16))
    try:
        assert rngwatch.check(text.encode()).verdict == "fail"
    except UserError as error:
        assert re.search(f"field= with one of .*{next(iter(stuck))}", str(error))


@pytest.mark.parametrize("missing", [None, [], True])
def test_ids_never_pass_for_missing_values(missing):
    text = lines(json.dumps({"token": row.hex(), "data": missing}) for row in groups(DATA, 16))
    assert "no one field that is plainly the data" in refusal(text)


@pytest.mark.parametrize("encode", [bytes.hex, b64])
@pytest.mark.parametrize("length", [{"bits": 128}, {"bytes": 16}])
def test_a_short_block_is_read_beside_its_length(encode, length):
    text = lines(json.dumps({"blob": encode(row), **length}) for row in groups(DATA, 16))
    assert read(text, finite=True)[0] == DATA


def test_ids_never_pass_for_stuck_values_in_a_log():
    assert "--column" in refusal(lines(f"token={row.hex()} samples=7" for row in groups(DATA, 16)))


def test_a_short_block_is_read_beside_numbers_that_are_no_samples():
    rows = ({"seq": 1, "temp": 21, "length": 16, "blob": row.hex()} for row in groups(DATA, 16))
    assert read_document({"rows": list(rows)})[0] == DATA


def test_nulls_are_told_of():
    data, decoder = read_document({"rows": [None, {"adc": None}, *READINGS]}, field="rows.adc")
    assert data == DATA
    assert decoder.tally.describe() == "Left out 2 listed records with null or no data field."
    for settings in {}, {"field": "data"}:
        assert "field data has a null" in refusal(json.dumps({"data": [*DATA, None]}), **settings)


def test_a_path_may_pick_one_of_a_list():
    runs = [{"out": ID}, {"out": DATA.hex()}]
    assert read_document({"runs": runs}, field="runs.1.out")[0] == DATA


def test_flags_are_bits():
    flags = np.unpackbits(np.frombuffer(DATA, np.uint8)).astype(bool).tolist()
    assert read_document({"heads": flags}, field="heads")[0] == DATA


@pytest.mark.parametrize("value", [None, {"a": [1, 2]}, [1, "a"], [{"a": 1}]])
def test_a_field_that_is_there_is_not_called_missing(value):
    text = json.dumps({"runs": [{"out": value}], "n": 3})
    assert "field runs.out is not all numbers or all text; give" in refusal(text, field="runs.out")
    assert "has no field runs.in; give --field" in refusal(text, field="runs.in")


def test_names_that_may_be_data_are_not_quoted():
    names = [ID, b64(DATA[:18]), "01101001"]
    assert refusal(json.dumps({"counts": dict.fromkeys(names, 1)})).endswith("one of counts.…")


def test_numbers_wider_than_64_bits_are_not_rounded():
    wide = [2**70 + byte for byte in DATA]
    text = lines(json.dumps({"seq": 2**70, "serial": 2**70 + 1, "data": [1, 2]}) for _ in range(99))
    assert list(read(text)[1].numbering.devices) == [str(2**70 + 1)]
    with pytest.raises(UserError):
        read_document({"data": wide})
