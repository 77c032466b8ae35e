"""What an assessment finds, and its JSON."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from rngwatch.analysis.models.samples.summary import SampleSummary
from rngwatch.entropy.sp800_90b.cutoffs import Cutoffs, Firings
from rngwatch.entropy.sp800_90b.estimators import TITLES, Estimates
from rngwatch.entropy.sp800_90b.restart import RestartTest


@dataclass(frozen=True)
class CaptureResult:
    """The figures of one capture. Min-entropies are in bits a sample."""

    stream: str
    samples: int
    sha256: str | None
    estimates: Estimates
    own: float
    notes: list[str]
    summary: SampleSummary | None = None  # of samples that are wider than a bit
    firings: Firings | None = None  # at the cutoffs of the claim, if there is one

    @property
    def assessed(self) -> float:
        return self.estimates.assessed

    @property
    def lowest(self) -> float:
        return min(self.assessed, self.own)


@dataclass(frozen=True)
class RestartResult(RestartTest):
    stream: str
    sha256: str | None


@dataclass(frozen=True)
class Assessment:
    """The figures of all captures of a source, and the one claim that follows from them."""

    captures: Sequence[CaptureResult]
    sample_bits: int  # as read, of which the low 8 at most were assessed
    restart: RestartResult | None
    claim: float  # bits a sample; 0 if nothing can be claimed
    alpha: float
    cutoffs: Cutoffs | None
    run_options: str | None

    @property
    def worst(self) -> CaptureResult:
        return min(self.captures, key=lambda capture: capture.lowest)

    @property
    def assessed(self) -> float:
        """The lowest SP 800-90B estimate of any capture."""
        return min(capture.assessed for capture in self.captures)

    @property
    def own(self) -> float:
        """The lowest of rngwatch's own figures."""
        return min(capture.own for capture in self.captures)

    def __bool__(self) -> bool:
        return self.claim > 0

    def to_dict(self) -> dict[str, Any]:
        """Return the line of `rngwatch assess --json`; of several captures, the worst one's."""
        return self._record(self.worst)

    def to_dicts(self) -> list[dict[str, Any]]:
        """Return each capture's line."""
        return [*map(self._record, self.captures)]

    def _record(self, capture: CaptureResult) -> dict[str, Any]:
        estimates, restart = capture.estimates, self.restart
        return {
            "stream": capture.stream,
            "samples": capture.samples,
            "sample_bits": self.sample_bits,
            "assessed_bits": estimates.width,
            "sha256": capture.sha256,
            "estimators": {
                key: {"literal": estimates.literal[key], "bitstring": estimates.bitstring[key]}
                for key in TITLES
            },
            "assessed": capture.assessed,
            "own": capture.own,
            "claim": self.claim,
            "alpha": self.alpha,
            "cutoffs": self.cutoffs and asdict(self.cutoffs),
            "firings": capture.firings and asdict(capture.firings),
            "restart": restart and {"passed": restart.passed, **asdict(restart)},
            "run_options": self.run_options,
            "notes": list(capture.notes),
        }
