import pytest

from rngwatch.batch.burnin.listing import read_listing
from rngwatch.support.errors import UserError

UNITS = {"tray/u1": "0017", "tray/u2": "SN 2"}


@pytest.fixture
def read(tmp_path):
    def read(text, typed=()):
        (tmp_path / "units.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_listing(tmp_path / "units.csv", typed)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "unit,serial\ntray/u1,0017\ntray/u2,SN 2\n",
        "tray/u1, 0017\n\ntray/u2, SN 2",
        "\ufeffsep=;\r\nLot 7, top;\r\n;\r\nTopic;Serial No.\r\ntray/u1;0017\r\ntray/u2;SN 2\r\n",
        'Slot\tS/N\tName\tNotes\n1\t0017\ttray/u1\t"bent, pin"\n2\tSN 2\t tray/u2\t\n',
        ",Position,Serial\r,tray/u1,0017\r,Position,Serial\r,tray/u2,SN 2\r# end\r",
    ],
)
def test_as_people_save_it(read, text):
    assert read(text) == UNITS


def test_names_alone_and_typed_units(read):
    assert read("a\nb\n", ["c=7", "d"]) == {"a": None, "b": None, "c": "7", "d": None}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("unit,serial\n", "no units"),
        ("a,1\na,2\n", "line 2: 'a' is listed twice"),
        ("a,1\nb,1\n", "two units have the serial number"),
        ("Tray 7\na,1\n", "line 1: 'Tray 7' has no serial"),
        ("a,1.23457E+11\n", "rounded"),
        ("a,1,x\n", "titles"),
        ("a,1\n".encode("utf-16"), "CSV UTF-8"),
        (b"a" * (2**20 + 1), "limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_mistakes_are_named(read, text, words):
    with pytest.raises(UserError, match=words):
        read(text)


def test_an_error_shows_a_name_as_it_is():
    with pytest.raises(UserError, match="'slot\u00a07' is listed twice"):
        read_listing(None, ["slot\u00a07"] * 2)
