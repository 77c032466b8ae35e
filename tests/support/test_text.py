import pytest

from rngwatch.support.text import printable, quoted

WORDS = ["ラック\u30001", "rack\xa01", "می\u200cخواهم", "👩\u200d🔬", "\u200fשלום"]


@pytest.mark.parametrize("name", WORDS)
def test_spaces_joiners_and_marks_are_shown_as_they_are(name):
    assert (printable(name), quoted(name)) == (name, f"'{name}'")


@pytest.mark.parametrize(
    "letter", "\0\t\n\x1b\x7f\x85\x9b\u2028\u202a\u202e\u2066\udcff\uffff", ids=ascii
)
def test_what_could_move_hide_or_break_the_text_around_it_is_escaped(letter):
    assert quoted(f"a{letter}b") == f"'{printable(f'a{letter}b')}'" == ascii(f"a{letter}b")


def test_a_name_cannot_end_its_own_quotes():
    assert quoted("a\\': fine") == r"'a\\\': fine'"
