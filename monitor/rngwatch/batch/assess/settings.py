"""How captures are assessed."""

import re

from rngwatch.config.fields import Settings, setting
from rngwatch.support.errors import UserError

_POWER_OF_TWO = re.compile(r"\s*2\s*(?:\^|\*\*)\s*(-\d+(?:\.\d+)?)\s*")


def parse_alpha(value: object) -> float:
    """Return a false-alarm chance.

    >>> parse_alpha("2^-2"), parse_alpha("1e-9")
    (0.25, 1e-09)
    """
    power = _POWER_OF_TWO.fullmatch(str(value))
    try:
        alpha = 2 ** float(power[1]) if power else float(str(value))
    except ValueError:
        alpha = 0
    if not 2**-200 <= alpha <= 0.5:
        raise UserError("expected a chance from 2^-200 to 2^-1, such as 2^-30 or 1e-9")
    return float(alpha)


class AssessSettings(Settings):
    alpha: float = setting(2**-30, parse=parse_alpha)
