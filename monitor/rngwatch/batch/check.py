"""The verdict on finite inputs: the daemon's analysis, run from start to end."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rngwatch.analysis.alarms.alarm import Alarm, AlarmEvent
from rngwatch.analysis.alarms.case import alarm_for
from rngwatch.analysis.coming import STRIDE_BYTES
from rngwatch.analysis.cusum.suspicion import Suspicion
from rngwatch.analysis.models.baseline.baseline import Baseline
from rngwatch.analysis.models.baseline.drift import drift_note
from rngwatch.analysis.models.expectation import Expectation, expectation
from rngwatch.analysis.models.fair import Fair
from rngwatch.analysis.predictors.ctw_exact import EXACT_BYTES
from rngwatch.analysis.predictors.match import clone_finding
from rngwatch.analysis.predictors.shared_repeats import Owner, SharedRepeats
from rngwatch.analysis.stream import Analysis
from rngwatch.batch.verdict import Reason, Result
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.config.formats import FormatSettings
from rngwatch.daemon.skipping import limit_skipping
from rngwatch.formats.input import ChunkedInput, Input
from rngwatch.formats.numbering import Break
from rngwatch.formats.words import Packed
from rngwatch.support.binomial import upper_tail
from rngwatch.support.cores import crew_for_all_cores
from rngwatch.support.shown import Shown

CATCH_CHANCE = 0.9  # what "would have caught" means for a file
_GATHERED_BYTES = 8 * STRIDE_BYTES
_NO_ROOM = memoryview(b"")
_POOLED = "one device's fault can hide among the others' bits, so check each one's records apart"
_INTERRUPTED = "Interrupted before the end of the input."


@dataclass(frozen=True, kw_only=True, repr=False)
class CheckResult(Shown, Result):
    """The verdict on one input. It is true only if it is a pass, so it can be asserted."""

    exact_bits: int
    ctw_hits: int
    drift: float | None = None  # from a baseline, as a share of the way to a warning

    @property
    def alarms(self) -> list[Alarm]:
        return [reason.alarm for reason in self.reasons if reason.alarm]

    def to_dict(self) -> dict[str, Any]:
        """Return the line of `rngwatch check --json`."""
        guesses = self.exact_bits
        return {
            "stream": self.stream,
            "verdict": self.verdict,
            "bits": self.bits,
            "alarms": [alarm.to_dict() for alarm in self.alarms],
            "smallest_bias": self.smallest_bias,
            "more_bits_needed": self.more_bits_needed,
            "drift": self.drift,
            "ctw": {
                "bits": guesses,
                "coverage": guesses / self.bits if self.bits else None,
                "hit_rate": self.ctw_hits / guesses if guesses else None,
                "p_value": upper_tail(self.ctw_hits, guesses),
            },
            "notes": list(self.notes),
        }

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __str__(self) -> str:
        if not (guesses := self.exact_bits):
            return super().__str__()
        p_value = upper_tail(self.ctw_hits, guesses)
        seen = "all bits" if guesses == self.bits else f"the first {guesses:,} bits"
        return (
            f"{super().__str__()}\n  For information, the context tree guessed"
            f" {self.ctw_hits / guesses:.3%} of {seen}"
            f" ({f'p = {p_value:.3g}' if p_value > 1e-300 else 'p < 1e-300'})."
        )


class Checker:
    """Checks inputs one after another, and sees bytes that two of them share."""

    def __init__(
        self, settings: AnalysisSettings, expect: Expectation, exact: bool, fail_on: str = "warning"
    ) -> None:
        self.settings, self.expect, self.exact, self.fail_on = settings, expect, exact, fail_on
        self.repeats = SharedRepeats()
        self._checked: list[tuple[CheckResult, Owner]] = []
        self._by_width: dict[int | None, Expectation] = {}

    def expectation_of(self, form: FormatSettings) -> Expectation:
        """Return `expect` for an input that is read so: an array or a sound has its own width."""
        if form.bits not in self._by_width:
            baseline = self.expect if isinstance(self.expect, Baseline) else None
            self._by_width[form.bits] = expectation(self.settings, form, baseline)[0]
        return self._by_width[form.bits]

    def check(
        self, source: Input, observe: Callable[[Packed, Analysis], None] | None = None
    ) -> CheckResult:
        """Return the verdict, telling `observe` of each chunk. Ctrl-C leaves a result so far."""
        check = InputCheck(self, source)
        try:
            with crew_for_all_cores() as check.analysis.crew:
                for packed in source:
                    if observe:
                        check.feed(packed)
                        observe(packed, check.analysis)
                    else:
                        check.gather(packed)
                result = check.finish()
        except KeyboardInterrupt:
            self._checked.append((check.result(interrupted=True), check.analysis.owner))
            raise
        self._checked.append((result, check.analysis.owner))
        return result

    @property
    def results(self) -> list[CheckResult]:
        """The results so far, in which an input also fails if a later one has copied it."""
        return [_with_later_clone(result, owner) for result, owner in self._checked]


class InputCheck:
    """One input's analysis, and its alarms as they last stood."""

    def __init__(self, checker: Checker, source: ChunkedInput) -> None:
        expect = checker.expectation_of(source.form)
        self.analysis = Analysis(source.name, checker.settings, expect, checker.repeats)
        self._source, self._exact = source, checker.exact
        self._fail_on = checker.fail_on
        self._alarms: dict[int, Alarm] = {}
        self._gathered = _NO_ROOM
        self._gathered_bytes = 0
        limit_skipping(source.decoder, self.analysis)
        source.on_break = self._note_break
        self.analysis.boot(expect, certain=True)

    def feed(self, packed: Packed) -> list[AlarmEvent]:
        analysis, packed = self.analysis, memoryview(packed)
        covered = len(packed) if self._exact else max(0, EXACT_BYTES - analysis.bits // 8)
        events = self._keep(analysis.feed(packed[:covered])) if covered else []
        if covered < len(packed):
            events += self._keep(analysis.feed(packed[covered:], exact=False))
        return events

    def gather(self, packed: Packed) -> None:
        """Feed bytes later, among so many that the analysis can look ahead."""
        # One buffer serves the whole input, as new memory is slow to touch.
        self._gathered = self._gathered or np.empty(_GATHERED_BYTES, np.uint8).data
        rest = memoryview(packed)
        while rest:
            room = self._gathered[self._gathered_bytes :]
            piece, rest = rest[: len(room)], rest[len(room) :]
            room[: len(piece)] = piece
            self._gathered_bytes += len(piece)
            if len(piece) == len(room):
                self._feed_gathered()

    def finish(self) -> CheckResult:
        source = self._source
        self._feed_gathered()
        self._keep(self.analysis.finish(source.spare, source.spare_bits))
        return self.result(interrupted=False)

    def result(self, interrupted: bool) -> CheckResult:
        analysis, source = self.analysis, self._source
        self._feed_gathered()
        self._gathered = _NO_ROOM  # This object may long outlive its input.
        sensitivity = analysis.expect.sensitivity(analysis.bits, analysis.budget, CATCH_CHANCE)
        suspicion = None if self._alarms or interrupted else analysis.suspicion()
        alarms, hint = [*self._alarms.values()], source.doubt
        if (alarms or suspicion) and (distortion := self._distortion()):
            alarms, suspicion, hint = [], None, hint or distortion
        doubts = [*filter(None, [hint])] + [_INTERRUPTED] * interrupted
        reasons = [Reason("inconclusive", hint, is_hint=True)] if hint else []
        reasons += map(self._reason, [*alarms, *self._decoding_alarms()])
        reasons += [Reason("inconclusive", _INTERRUPTED)] * interrupted
        reasons += [Reason("inconclusive", _POOLED)] * source.decoder.mixes_devices
        if more := sensitivity.more_bits_needed:
            phrase = f"too few bits to rule out {sensitivity.serious_fault}: it needs {more:,} more"
            reasons.append(Reason("inconclusive", phrase))
        if suspicion:
            more = max(more, suspicion.more_bits_needed)
            reasons.insert(bool(hint), Reason("inconclusive", _suspected(suspicion)))
        return CheckResult(
            stream=source.name,
            bits=analysis.bits,
            reasons=reasons,
            notes=source.notes + doubts + self._drift_notes(),
            counted_bits=analysis.expect.counted_bits,
            drift=analysis.drift.furthest[0] if analysis.drift and not self._alarms else None,
            more_bits_needed=more,
            smallest_bias=sensitivity.smallest_bias,
            smallest_fault=sensitivity.smallest_fault,
            catch_chance=CATCH_CHANCE,
            exact_bits=analysis.exact_bits,
            ctw_hits=analysis.ctw_hits,
        )

    def _feed_gathered(self) -> None:
        size, self._gathered_bytes = self._gathered_bytes, 0
        if size:
            self.feed(self._gathered[:size])

    def _note_break(self, kind: Break) -> None:
        self._feed_gathered()
        self.analysis.gap()
        if kind == "restart":
            self.analysis.boot(self.analysis.expect, certain=True)

    def _distortion(self) -> str | None:
        """Return why a fault may be that of the reading, and not of the generator."""
        decoder = self._source.decoder
        counts = decoder.doubt or isinstance(self.analysis.expect, Fair)
        return decoder.distortion if counts else None

    def _reason(self, alarm: Alarm) -> Reason:
        reason = Reason.from_alarm(alarm)
        is_let_pass = (reason.verdict, alarm.severity, self._fail_on) == (
            "fail",
            "warning",
            "critical",
        )
        return replace(reason, verdict="pass") if is_let_pass else reason

    def _drift_notes(self) -> list[str]:
        drift = self.analysis.drift
        return (
            [drift_note(*drift.furthest)]
            if drift and drift.furthest[0] and not self._alarms
            else []
        )

    def _keep(self, events: list[AlarmEvent]) -> list[AlarmEvent]:
        self._alarms.update((event.alarm.at_bit, event.alarm) for event in events)
        return [] if events and self._distortion() else events

    def _decoding_alarms(self) -> list[Alarm]:
        if not (trouble := self._source.decoder.tally.trouble()):
            return []
        reason, summary = trouble
        return [Alarm("transport", "warning", reason, self.analysis.bits, 0, summary)]


def _suspected(suspicion: Suspicion) -> str:
    return (
        f"no alarm, but it seems that {suspicion.statement}. Healthy output shows as much less"
        f" than once in a million inputs; about {suspicion.more_bits_needed:,} more bits would"
        " settle it"
    )


def _with_later_clone(result: CheckResult, owner: Owner) -> CheckResult:
    """Return the result, failed if a later input copied it: only the second of two can tell."""
    if result.verdict == "fail" or not owner.copied or any(r.is_hint for r in result.reasons):
        return result
    alarm = alarm_for(clone_finding(owner.copied[0], result.bits))
    return replace(result, reasons=[*result.reasons, Reason.from_alarm(alarm)])
