"""What an HTTP receiver's refusal means for the next attempt."""

import re
import time
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from http import HTTPStatus

from rngwatch.sources.retry import Down

LONGEST_WAIT = 86_400.0
"""Seconds. A mistaken Retry-After must not silence a receiver for good."""
_ABOUT_THE_BODY = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)


class Refusal(Down):
    """An answer with a status of 300 or more."""

    def __init__(self, status: int, headers: Mapping[str, str]) -> None:
        redirect = ", and redirects are not followed" if status < HTTPStatus.BAD_REQUEST else ""
        super().__init__(f"HTTP status {status}{redirect}")
        self.wait = min(_retry_after(headers), LONGEST_WAIT)
        """The seconds for which the receiver wants no request."""
        self.is_rejection = status in _ABOUT_THE_BODY and not self.wait
        """Whether the receiver works, and objects to this one message."""


def _retry_after(headers: Mapping[str, str]) -> float:
    """Return Retry-After in seconds (RFC 9110, 10.2.3). A date is on the receiver's own clock."""
    value = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    now = _unix_time(headers.get("Date", "")) or time.time()
    return max(0.0, (_unix_time(value) or now) - now)


def _unix_time(date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(date)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
