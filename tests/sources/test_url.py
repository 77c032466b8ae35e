import pytest

from rngwatch.sources.url import parse_url
from rngwatch.support.errors import UserError


@pytest.mark.parametrize("space", ["\u00a0", "\u3000"])
def test_a_path_may_hold_any_space(space):
    assert parse_url(f"/data/unit{space}7")[0].path == f"/data/unit{space}7"


@pytest.mark.parametrize("character", ["\x1b", "\u202e", "\udcff"])
def test_a_path_may_hold_no_control_character(character):
    with pytest.raises(UserError, match="control character"):
        parse_url(f"/data/unit{character}7")
