"""What follows from the plan: each unit's budget, the bits that a pass takes, and the time limits.

docs/method.md has the argument for the budgets.
"""

from bisect import bisect_left
from collections.abc import Callable

from rngwatch.analysis.models.expectation import Expectation
from rngwatch.config.burnin import PlanSettings
from rngwatch.config.daemon import WatchSettings
from rngwatch.config.fields import SettingError

CATCH_CHANCE = 0.99
FIRST_BITS = 1 << 20
"""The longest block of any predictor. A shorter run is charged for this many bits."""
_DOUBLINGS = 40
_USUAL_SILENCE = WatchSettings().silence_timeout


class Plan:
    def __init__(self, settings: PlanSettings, least_budget: float = 0) -> None:
        self.settings = settings
        self.seconds = settings.for_
        self._least_budget = least_budget
        self._needed: dict[Expectation, int] = {}

    def planned_bits(self, expect: Expectation) -> int | None:
        """Return the bits after which a unit is done, or None in a timed run."""
        if not self._counts_bits:
            return None
        return -(-(self.settings.for_bits or self.bits_needed(expect)) // 8) * 8

    def stage_end(self, bits: int, expect: Expectation) -> int:
        """Return the last bit that is judged under the same budget as bit number `bits`."""
        return self.planned_bits(expect) or FIRST_BITS << _doublings(bits)

    def budget(self, bits: int, expect: Expectation) -> float:
        """Return the budget under which the last of so many bits is judged. It never falls."""
        return self._budget_to(self.planned_bits(expect) or bits)

    def bits_needed(self, expect: Expectation) -> int:
        """Return the bits from which on every run catches the bias that must be caught."""
        if expect not in self._needed:
            self._needed[expect] = _last_threshold(lambda bits: self._suffice(bits, expect))
        return self._needed[expect]

    @property
    def stall_seconds(self) -> float:
        """The default silence timeout: a short run has no room for the daemon's."""
        if self.seconds is None:
            return _USUAL_SILENCE
        return min(_USUAL_SILENCE, max(self.seconds / 5, min(2, self.seconds / 2)))

    @property
    def grace_seconds(self) -> float:
        """How much later than the first unit another may start, also after a resume."""
        if self.seconds is None:
            return _USUAL_SILENCE
        return max(self.seconds / 50, min(_USUAL_SILENCE, self.seconds / 2))

    @property
    def _counts_bits(self) -> bool:
        return self.settings.for_bits is not None or self.seconds is None

    def _budget_to(self, bits: int) -> float:
        chance = self.settings.false_failure
        if self._counts_bits:
            return max(max(bits, FIRST_BITS) / chance, self._least_budget)
        stage = _doublings(bits)
        share = 1 / ((stage + 1) * (stage + 2))  # these sum to 1
        return max((FIRST_BITS << stage) / (share * chance), self._least_budget)

    def _suffice(self, bits: int, expect: Expectation) -> bool:
        budget = self._budget_to(max(bits, self.settings.for_bits or 0))
        sensitivity, bias = (
            expect.sensitivity(bits, budget, CATCH_CHANCE),
            self.settings.smallest_bias,
        )
        return sensitivity.smallest_bias <= bias if bias else not sensitivity.more_bits_needed


def _doublings(bits: int) -> int:
    return (max(bits - 1, 0) // FIRST_BITS).bit_length()


def _last_threshold(suffice: Callable[[int], bool]) -> int:
    """Return the bits from which on all counts suffice. The budget jumps at each doubling."""
    start = 1
    for stage in range(_DOUBLINGS):
        end = FIRST_BITS << stage
        if suffice(end + 1):
            return start + bisect_left(range(start, end + 1), True, key=suffice)
        start = end + 1
    raise SettingError(
        "smallest_bias",
        "no run could catch so small a change; under a baseline it must exceed the tolerance",
    )
