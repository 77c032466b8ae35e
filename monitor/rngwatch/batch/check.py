"""The verdict on finite inputs: the daemon's analysis, run from start to end."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from rngwatch.analysis.alarms.alarm import Alarm, AlarmEvent
from rngwatch.analysis.alarms.diagnosis import alarm_for
from rngwatch.analysis.models.expectation import Expectation
from rngwatch.analysis.predictors.match import clone_finding
from rngwatch.analysis.predictors.shared_repeats import Owner, SharedRepeats
from rngwatch.analysis.stream import Analysis
from rngwatch.batch.verdict import Reason, Result
from rngwatch.batch.verdict import Verdict as Verdict
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.formats.input import Input
from rngwatch.formats.words import Packed
from rngwatch.support.errors import UserError

EXACT_BYTES = 1 << 19  # that the exact tree sees, unless it is asked to see all
CATCH_CHANCE = 0.9  # what "would have caught" means for a file
_INTERRUPTED = "Interrupted before the end of the input."


@dataclass(frozen=True, kw_only=True)
class CheckResult(Result):
    exact_bits: int
    ctw_hits: int
    owner: Owner = field(repr=False)
    interrupted: bool = False

    @property
    def alarms(self) -> list[Alarm]:
        return [reason.alarm for reason in self.reasons if reason.alarm]

    def with_later_clones(self) -> "CheckResult":
        """Of two inputs with the same bytes neither is good, but only the second can tell."""
        if self.verdict == "fail" or not self.owner.copied:
            return self
        alarm = alarm_for(clone_finding(self.owner.copied[0], self.bits))
        return replace(self, reasons=[*self.reasons, Reason.from_alarm(alarm)])


class Checker:
    """Checks inputs one after another, and sees bytes that two of them share."""

    def __init__(self, settings: AnalysisSettings, expect: Expectation, exact: bool) -> None:
        self._settings, self._expect, self._exact = settings, expect, exact
        self._repeats = SharedRepeats()

    def check(self, source: Input, observe: Callable[[Packed, Analysis], None]) -> CheckResult:
        """`observe` is told of each chunk once it is judged. Ctrl-C gives the result so far."""
        analysis = Analysis(source.name, self._settings, self._expect, self._repeats)
        alarms: dict[int, Alarm] = {}

        def keep(events: list[AlarmEvent]) -> None:
            alarms.update((event.alarm.at_bit, event.alarm) for event in events)

        interrupted = False
        try:
            for packed in source:
                keep(self._feed(analysis, memoryview(packed)))
                observe(packed, analysis)
            keep(analysis.finish(source.spare, source.spare_bits))
        except KeyboardInterrupt:
            interrupted = True
        doubt = source.decoder.doubt
        width = analysis.baseline.sample_bits if analysis.baseline else None
        if doubt and width and width < 8:
            raise UserError(
                f"{source.name}: the baseline is for {width}-bit samples, and this seems to hold"
                f" one in each byte: give --bits {width}"
            )
        sensitivity = self._expect.sensitivity(analysis.bits, self._settings.budget, CATCH_CHANCE)
        doubts = ([doubt] if doubt else []) + [_INTERRUPTED] * interrupted
        found = [*alarms.values(), *_decoding_alarms(source, analysis.bits)]
        reasons = [*map(Reason.from_alarm, found), *(Reason("inconclusive", d) for d in doubts)]
        if more := sensitivity.more_bits_needed:
            phrase = f"too few bits to rule out {sensitivity.serious_fault}: it needs {more:,} more"
            reasons.append(Reason("inconclusive", phrase))
        return CheckResult(
            stream=source.name,
            bits=analysis.bits,
            reasons=reasons,
            more_bits_needed=more,
            smallest_bias=sensitivity.smallest_bias,
            smallest_fault=sensitivity.smallest_fault,
            catch_chance=CATCH_CHANCE,
            exact_bits=analysis.exact_bits,
            ctw_hits=analysis.ctw_hits,
            notes=source.notes + doubts,
            owner=analysis.owner,
            interrupted=interrupted,
        )

    def _feed(self, analysis: Analysis, packed: memoryview) -> list[AlarmEvent]:
        covered = len(packed) if self._exact else max(0, EXACT_BYTES - analysis.bits // 8)
        events = analysis.feed(packed[:covered]) if covered else []
        if covered < len(packed):
            events += analysis.feed(packed[covered:], exact=False)
        return events


def _decoding_alarms(source: Input, bits: int) -> list[Alarm]:
    tally = source.decoder.tally
    if not tally.too_many:
        return []
    summary = f"much of the input does not decode. {tally.describe()}"
    return [Alarm("transport", "warning", "decoder", bits, 0, summary)]
