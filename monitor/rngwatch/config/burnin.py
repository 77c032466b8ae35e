"""The plan as the user states it. Nothing heavy may be imported here: `--help` reads it."""

from rngwatch.config.fields import SettingError, Settings, setting
from rngwatch.config.units import parse_bits, parse_budget, parse_duration, parse_share
from rngwatch.support.errors import UserError


class PlanSettings(Settings):
    """When a burn-in ends, and what a unit must show to pass."""

    for_: float | None = setting(None, "End after this much time, such as 48h.", parse_duration)
    for_bits: int | None = setting(
        None,
        "End once each unit has given this many bits, such as 1e9 or 16MiB.",
        parse_bits,
        between=(8, 1e18),
    )
    false_failure: float = setting(
        1e-6, "The chance, for each unit, of failing a good one.", parse_share, between=(1e-30, 0.5)
    )
    smallest_bias: float | None = setting(
        None,
        "A pass must have caught this bias with chance 0.99: 0.1% is 50.1% ones."
        " By default, a critical one.",
        parse_share,
        between=(1e-7, 0.49),
    )
    max_loss: float = setting(
        0.001,
        "The share of a unit's messages that may be lost on the way.",
        parse_share,
        between=(0, 1),
    )
    max_downtime: float = setting(
        0.0, "How long in all a unit may pause, as for planned power cycles.", parse_duration
    )

    def _check_together(self) -> None:
        if self.for_ is None and self.for_bits is None and self.smallest_bias is None:
            raise UserError("say when the run ends: --for 48h, --for-bits 1e9 or --smallest-bias")
        if self.for_ is not None and self.for_ < 1:
            raise SettingError("for", "expected at least 1 s")


class PlannedSettings(Settings):
    """Options of the daemon whose defaults follow from the plan."""

    budget: float | None = setting(
        None,
        "At least this many healthy bits per false alarm, whatever --false-failure allows.",
        parse_budget,
    )
    silence_timeout: float | None = setting(
        None,
        "A pause this long is downtime. [default: a fifth of the run, from 2 s to 60 s]",
        parse_duration,
    )
