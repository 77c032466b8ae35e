"""The plan as the user states it. Nothing heavy may be imported here: `--help` reads it."""

from dataclasses import dataclass

from rngwatch.config.fields import SettingError, require_range, setting
from rngwatch.config.units import parse_bits, parse_duration
from rngwatch.support.errors import UserError


def parse_share(value: object) -> float:
    text = str(value).strip()
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise UserError(f"expected a share such as 0.001, 1e-3 or 0.1%, not {value!r}") from None


@dataclass(frozen=True)
class PlanSettings:
    for_: float | None = setting(None, "End after this much time, such as 48h.", parse_duration)
    for_bits: int | None = setting(
        None, "End once each unit has given this many bits, such as 1e9 or 16MiB.", parse_bits
    )
    false_failure: float = setting(
        1e-6, "The chance, for each unit, of failing a good one.", parse_share
    )
    smallest_bias: float | None = setting(
        None,
        "A pass must have caught this bias with chance 0.99: 0.1% is 50.1% ones."
        " By default, a critical one.",
        parse_share,
    )
    max_loss: float = setting(
        0.001, "The share of a unit's messages that may be lost on the way.", parse_share
    )
    max_downtime: float = setting(
        0.0, "How long in all a unit may pause, as for planned power cycles.", parse_duration
    )

    def __post_init__(self) -> None:
        if self.for_ is None and self.for_bits is None and self.smallest_bias is None:
            raise UserError("say when the run ends: --for 48h, --for-bits 1e9 or --smallest-bias")
        if self.for_ is not None and self.for_ < 1:
            raise SettingError("for", "expected at least 1 s")
        require_range("for_bits", self.for_bits, 8, 1e18)
        require_range("false_failure", self.false_failure, 1e-30, 0.5)
        require_range("smallest_bias", self.smallest_bias, 1e-7, 0.49)
        require_range("max_loss", self.max_loss, 0, 1)
