import time
from email.utils import formatdate

import pytest

from rngwatch.outputs.notifications.refusal import LONGEST_WAIT, Refusal


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("30", 30),
        (" 0.5 ", 0.5),
        ("Sun, 06 Nov 1994 08:49:37 GMT", 37),
        ("Sunday, 06-Nov-94 08:49:37 GMT", 37),
        ("Sun Nov  6 08:49:37 1994", 37),
        ("Sun, 06 Nov 1994 08:00:00 GMT", 0),
        ("9" * 400, LONGEST_WAIT),
        *[(bad, 0) for bad in ["", "-5", "nan", "soon", "Sun, 66 Nov 1994 08:49:37 GMT"]],
    ],
)
def test_retry_after_is_seconds_or_a_date_on_the_receivers_clock(value, seconds):
    headers = {"Retry-After": value, "Date": "Sun, 06 Nov 1994 08:49:00 GMT"}
    assert Refusal(503, headers).wait == seconds


def test_without_the_receivers_clock_a_date_is_on_ours():
    assert 25 < Refusal(429, {"Retry-After": formatdate(time.time() + 30, usegmt=True)}).wait <= 30


def test_a_request_to_come_back_is_no_rejection():
    assert Refusal(413, {}).is_rejection
    assert not Refusal(413, {"Retry-After": "5"}).is_rejection
    assert not Refusal(429, {}).is_rejection
