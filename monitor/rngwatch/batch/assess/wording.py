"""An assessment's table and sentences, which the terminal and the report share."""

import math
from dataclasses import dataclass

from rngwatch.batch.assess.result import Assessment, CaptureResult, RestartResult
from rngwatch.entropy.sp800_90b.estimators import TITLES
from rngwatch.support.text import counted

CAVEAT = "This is no certification. The figures hold only for raw noise, before any conditioning."
COLUMNS = "samples", "bitstring"


@dataclass(frozen=True)
class Cell:
    text: str
    is_lowest: bool = False


def legend(assessment: Assessment) -> str:
    width = assessment.worst.estimates.width
    scaled = f" (bitstring: {width} × bits a bit)" * (width > 1)
    return f"Min-entropy in bits a sample{scaled}. * is the lowest; - did not run."


def columns(assessment: Assessment) -> tuple[str, ...]:
    """Return the titles of each capture's columns."""
    return COLUMNS if assessment.sample_bits > 1 else COLUMNS[:1]


def table(assessment: Assessment) -> dict[str, list[Cell]]:
    """Return each row's cells by its title, with the captures side by side."""
    count = len(columns(assessment))
    rows: dict[str, list[Cell]] = {}
    for capture in assessment.captures:
        for title, cells in _rows(capture).items():
            rows.setdefault(title, []).extend([*cells, Cell("")][:count])
    return rows


def _rows(capture: CaptureResult) -> dict[str, list[Cell]]:
    def cell(value: float | None, factor: int = 1) -> Cell:
        if value is None:
            return Cell("-")
        return Cell(f"{factor * value:.6f}", factor * value == capture.lowest)

    found = capture.estimates
    return {
        **{
            title: [cell(found.literal[key]), cell(found.bitstring[key], found.width)]
            for key, title in TITLES.items()
        },
        "SP 800-90B, the lowest": [Cell(f"{capture.assessed:.6f}")],
        "rngwatch's own": [cell(capture.own)],
    }


def claim_sentence(assessment: Assessment) -> str:
    restart, worst = assessment.restart, assessment.worst
    if restart and not restart.passed:
        return "No claim: the restart test failed."
    source = worst.stream if len(assessment.captures) > 1 else ""
    if restart and assessment.claim < restart.initial:
        source = "the restart test"
    if not assessment.claim:
        return f"No claim: {source or 'the capture'} shows less than 0.001 bits a sample."
    decided = f", as {source} decides" * bool(source)
    return f"Suggested claim: {assessment.claim:g} bits a sample{decided}."


def restart_sentences(restart: RestartResult) -> list[str]:
    return [
        f"One value comes up to {restart.largest_count:,} times in a row or column;"
        f" {restart.cutoff:,} may.",
        f"The rows give {restart.rows:.6f} bits a sample and the columns {restart.columns:.6f};"
        f" each needs half of {restart.initial:g}.",
    ]


def alpha_text(alpha: float) -> str:
    power = math.log2(alpha)
    return f"2^{power:g}" if power.is_integer() else f"{alpha:g}"


def cutoff_sentences(assessment: Assessment) -> dict[str, list[str]]:
    """Return for each health test its cutoff, its delay on a stuck source, and its firings."""
    if not (cutoffs := assessment.cutoffs):
        return {}
    run, delay = cutoffs.repetition_count, cutoffs.proportion_delay
    return {
        "Repetition count": [
            f"{run:,} equal samples in a row.",
            f"It sees a stuck source within {run:,} samples.",
            _firings(assessment, "repetition_count"),
        ],
        "Adaptive proportion": [
            f"{cutoffs.adaptive_proportion:,} samples like the first, in a window of"
            f" {cutoffs.window:,}.",
            f"It sees a stuck source within {delay:,} samples."
            if delay
            else "It can never fire: the claim is too low for its window.",
            _firings(assessment, "adaptive_proportion"),
        ],
    }


def _firings(assessment: Assessment, test: str) -> str:
    captures = assessment.captures
    if not any(getattr(capture.firings, test) for capture in captures):
        return f"It would not have fired on {'these captures' if captures[1:] else 'this capture'}."
    counts = [
        counted(getattr(capture.firings, test), "time")
        + f" on {capture.stream if len(captures) > 1 else 'this capture'}"
        for capture in captures
    ]
    return f"It would have fired {', '.join(counts)}."
