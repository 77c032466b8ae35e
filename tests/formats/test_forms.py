"""What holds for every form of text."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rngwatch.support.errors import UserError
from tests.formats.forms import FORMS, fair, read

DATA = fair(48 * 60)
TITLE = "Capture of unit 7\nBoard rev. B, 2024-05-01 10:11:12\n\n"
every_form = pytest.mark.parametrize("form", FORMS)


@every_form
@pytest.mark.parametrize("finite", [False, True])
def test_it_is_recognised_and_read_exactly(form, finite):
    data, decoder = read(FORMS[form](DATA), finite=finite)
    assert data == DATA
    assert (decoder.tally.skipped, decoder.doubt) == (0, None)
    assert form.split()[0].strip(",") in decoder.assumed


@every_form
def test_naming_the_format_gives_the_same(form):
    assert read(FORMS[form](DATA), format=form.split()[0].strip(","))[0] == DATA


@every_form
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_file_saved_on_windows_with_a_title(form, encoding):
    text = "\ufeff" + (TITLE + FORMS[form](DATA) + "\n\n").replace("\n", " \r\n")
    assert read(text.encode(encoding), step=1001, finite=True)[0] == DATA


@every_form
def test_a_short_file(form):
    assert read(FORMS[form](DATA[:96]), finite=True)[0] == DATA[:96]


@every_form
@pytest.mark.parametrize("byte", [b"\0", b"\xff", b"U"])
def test_a_stuck_generator_gives_stuck_bits(form, byte):
    data, decoder = read(FORMS[form](byte * 4800), finite=True)
    assert len(data) >= 50
    assert any(data[:-period] == data[period:] for period in range(1, 13))
    assert (decoder.doubt, decoder.tally.skipped) == (None, 0)


def outcome(text, step):
    with contextlib.suppress(UserError):
        data, decoder = read(text, step)
        return data, decoder.spare, decoder.tally, decoder.assumed, decoder.doubt


@every_form
@settings(max_examples=6)
@given(
    step=st.integers(1, 700),
    damage=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 3), st.binary(max_size=3))),
)
def test_chunking_changes_nothing_even_in_damaged_text(form, step, damage):
    text = bytearray(FORMS[form](DATA[:288]).encode())
    for place, lost, inserted in damage:
        at = int(place * len(text))
        text[at : at + lost] = inserted
    assert outcome(bytes(text), step) == outcome(bytes(text), None)
