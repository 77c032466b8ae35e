"""One alarm's distinct causes, out of all that the detectors have found."""

from dataclasses import replace
from functools import partial
from typing import Protocol

from rngwatch.analysis.alarms.alarm import Alarm, Cause, causes_of, quality_alarm
from rngwatch.analysis.alarms.case import Case, quiet_bit, stretched
from rngwatch.analysis.alarms.narration import Narration
from rngwatch.analysis.alarms.ranking import SURELY
from rngwatch.analysis.finding import Effect, Finding, Nature
from rngwatch.analysis.history import SPAN_BITS, History

_REVIEW_EVERY = 64 * SPAN_BITS  # in case the fault changes while the same predictors see it
LEAST_NATS = 30  # for a review's finding to be a cause: about what an alarm takes


class Explainer(Protocol):
    """What a model of healthy output adds to the explanation of an alarm."""

    @property
    def counted_bits(self) -> int:
        """The bits in the unit that positions are told in."""

    def review(self, history: History, onset_bit: int, at_bit: int) -> list[Finding]:
        """Return rival explanations of a stretch in which something fired."""

    def narrate(self, history: History, start_bit: int, stop_bit: int) -> Narration | None:
        """Return what stands out in the samples of such a stretch."""

    def advice(self, finding: Finding, onset_bit: int) -> str:
        """Return the words to add to an alarm's sentence."""


class Diagnosis:
    """The explanation of one alarm. Reviews are costly, so they stop once nothing is new."""

    def __init__(
        self, history: History, explainer: Explainer, earlier: Alarm | None = None
    ) -> None:
        self._history, self._explainer = history, explainer
        self._cases: list[Case] = []
        self._earlier = earlier  # from before a restart, so with positions of its own
        causes = causes_of(earlier) if earlier else ()
        wait = max((cause.at_bit - cause.onset_bit for cause in causes), default=0)
        # A new run can see a cycle only once it has come round again.
        cycle = max((cause.distance_bits or 0 for cause in causes), default=0)
        self._earlier_until = quiet_bit(history.bits + cycle, wait) if earlier else 0
        self._at_bit = earlier.at_bit if earlier else None
        self._symptoms: set[tuple[str, bool]] = set()
        self._suspect_bit: int | None = None  # where this span's reviews start
        self._reviewed_bit = 0

    @property
    def alarm(self) -> Alarm:
        if self._earlier and not self._cases:
            return self._earlier
        cases = sorted(self._cases, key=lambda case: (case.is_over, -case.best.weight))
        causes = [
            case.cause(self._explainer.advice, self._explainer.counted_bits) for case in cases
        ]
        if self._earlier:
            causes = _after_restart(causes_of(self._earlier), causes)
        alarm = quality_alarm(causes)
        at_bit = alarm.at_bit if self._at_bit is None else self._at_bit
        onset_bit = self._earlier.onset_bit if self._earlier else alarm.onset_bit
        return replace(alarm, at_bit=at_bit, onset_bit=min(onset_bit, at_bit))

    @property
    def sporadic(self) -> bool:
        return any(case.best.sporadic for case in self._cases)

    @property
    def quiet_bit(self) -> int:
        """The position at which every cause is over, unless one is seen again."""
        return max([self._earlier_until, *(case.quiet_bit for case in self._cases)])

    @property
    def is_all_repeated(self) -> bool:
        """Whether the span that has just closed was all a run or a copy."""
        return any(case.fills_span_before(self._history.bits) for case in self._cases)

    def consider(self, finding: Finding) -> None:
        """Take what a detector has found."""
        self._at_bit = finding.at_bit if self._at_bit is None else self._at_bit
        symptom = finding.family, finding.criticality > SURELY
        news = symptom not in self._symptoms
        self._symptoms.add(symptom)
        young = [case.onset_bit for case in self._cases if self._in_sight(case.onset_bit)]
        if news or young or finding.at_bit >= self._reviewed_bit + _REVIEW_EVERY:
            suspected = [] if self._suspect_bit is None else [self._suspect_bit]
            self._suspect_bit = min([finding.onset_bit, *young, *suspected])
        for case in self._cases:
            case.follow(self._history, finding.at_bit)
        self._assign(self._traced_back(finding), news, finding.at_bit)

    def close_span(self) -> None:
        """Review the rest of the span, in which the predictors that fired have rested."""
        for case in self._cases:
            case.follow(self._history, self._history.bits)
        self._assign(None, True, self._history.bits)
        for case in self._cases:
            case.close_span(self._history)
        self._suspect_bit = None

    def advance(self, at_bit: int) -> None:
        """Note that nothing more was found up to here, which may end some causes."""
        for case in self._cases:
            case.advance(at_bit)

    def _in_sight(self, bit: int) -> bool:
        return bit >= 8 * self._history.first

    def _assign(self, found: Finding | None, review: bool, at_bit: int) -> None:
        """Give each finding to its cause, or else open a case for it."""
        offers: dict[Case, list[Finding]] = {}
        if found:
            if not (case := self._case_of(found)):
                case = self._open(found := self._unmasked(found), at_bit)
            case.see(found)
            offers[case] = [found]
        for rival in self._rivals(at_bit) if review else []:
            if known := self._case_of(rival):
                offers.setdefault(known, []).append(rival)
            elif rival.nats >= LEAST_NATS:
                offers[self._open(rival, at_bit)] = [rival]
        for case, findings in offers.items():
            if len(self._cases) > 1 and case.best.effect is not Effect.OTHER:
                # A learning predictor sees all causes at once, and would make one of them.
                findings = [f for f in findings if f.nature is not Nature.LEARNED_RULE]
            if findings:
                case.weigh(findings, self._history)
        self._merge()
        for case in self._cases:
            case.narrate(partial(self._explainer.narrate, self._history))

    def _case_of(self, finding: Finding) -> Case | None:
        cases = sorted(
            self._cases,
            key=lambda case: (
                case.best.predictor != finding.predictor,
                case.best.effect is not finding.effect,
            ),
        )
        return next((case for case in cases if case.holds(finding)), None)

    def _unmasked(self, finding: Finding) -> Finding:
        """Return it as perhaps older, if it was taken for a symptom until another cause ended."""
        masks = [c.at_bit for c in self._cases if c.is_over and c.was_seen_by(finding.onset_bit)]
        return replace(finding, earliest_bit=min(masks)) if masks else finding

    def _open(self, finding: Finding, at_bit: int) -> Case:
        self._cases.append(case := Case(finding, at_bit))
        return case

    def _merge(self) -> None:
        """A better explanation may account for what seemed to be another cause."""
        cases, self._cases = self._cases, []
        for case in cases:
            if known := self._case_of(case.best):
                known.absorb(case, self._history)
            else:
                self._cases.append(case)

    def _rivals(self, at_bit: int) -> list[Finding]:
        if self._suspect_bit is None:
            return []
        self._reviewed_bit = at_bit
        rivals = self._explainer.review(self._history, self._suspect_bit, at_bit)
        return sorted(rivals, key=lambda each: -each.merit)

    def _traced_back(self, finding: Finding) -> Finding:
        """Return a run from its true start, which may lie where its detector rested."""
        start = -(-finding.onset_bit // 8) + finding.distance
        if finding.effect is not Effect.STUCK or not finding.distance or 8 * start > finding.at_bit:
            return finding
        start -= finding.distance + self._history.repeats_before(start, finding.distance)
        return stretched(finding, min(8 * start, finding.onset_bit), finding.at_bit)


def _after_restart(earlier: tuple[Cause, ...], found: list[Cause]) -> list[Cause]:
    """Return the causes of both runs. One that is found again keeps its words and positions."""
    causes = {cause.predictor: cause for cause in earlier}
    for new in found:
        old = causes.get(new.predictor)
        if old and (old.severity, new.severity) != ("warning", "critical"):
            continue
        summary = f"{new.summary} (counting from where the watch resumed)"
        if old:
            causes[new.predictor] = replace(
                old, severity="critical", size=new.size, summary=f"{old.summary}, and now {summary}"
            )
        else:
            causes[new.predictor] = replace(new, summary=summary)
    return list(causes.values())
