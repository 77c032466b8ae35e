import pytest

from rngwatch.config import units
from rngwatch.support.errors import UserError


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (units.parse_duration, "48h", 172_800),
        (units.parse_duration, "1.5 minutes", 90),
        (units.parse_duration, 30, 30),
        (units.parse_bits, "1,000,000", 10**6),
        (units.parse_bits, "2 KiB", 16_384),
        (units.parse_bytes, "8 Mbit", 10**6),
        (units.parse_rate, "2 MB/s", 16e6),
        (units.parse_rate, "300kbps", 3e5),
        (units.parse_budget, "1e18", 1e18),
        (units.parse_budget, "100 years at 10 Mbit/s", 3.15576e16),
    ],
)
def test_quantities(parse, text, value):
    assert parse(text) == pytest.approx(value)


@pytest.mark.parametrize("text", ["", "-5s", "1,5 h", "0,500 s", "nan", "1e999", "5 parsecs"])
def test_what_is_unclear_is_refused(text):
    with pytest.raises(UserError, match="expected a duration"):
        units.parse_duration(text)
