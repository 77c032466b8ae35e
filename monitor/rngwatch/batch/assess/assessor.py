"""The steps from captures to a claim."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import asdict, replace

from rngwatch.batch.assess.capture import Capture, read_capture
from rngwatch.batch.assess.own import own_figures
from rngwatch.batch.assess.restarts import Restarts, read_restarts
from rngwatch.batch.assess.result import CaptureResult, RestartResult
from rngwatch.batch.assess.text import AssessResult
from rngwatch.config.formats import MAX_SAMPLE_BITS, FormatSettings
from rngwatch.entropy.sp800_90b.cutoffs import cutoffs_for
from rngwatch.entropy.sp800_90b.estimators import WIDEST_SAMPLE, OnShare, estimate
from rngwatch.entropy.sp800_90b.restart import restart_test
from rngwatch.entropy.threads import thread_pool
from rngwatch.formats.input import Data, OnProgress, common_form
from rngwatch.support.errors import UserError
from rngwatch.support.text import counted

LEAST_SAMPLES = 256
STANDARD_SAMPLES = 1_000_000
MOST_SAMPLES = 10_000_000  # at 8 bits, they take about 3 GB


def assess_captures(
    inputs: Sequence[tuple[Data, str | None]],
    restart: Data | None,
    form: FormatSettings,
    alpha: float,
    progress: OnProgress | None,
) -> AssessResult:
    """Return the assessment of these inputs, each with its name. All are read before any work."""
    captures = [_read(data, form, name, progress) for data, name in inputs]
    form = common_form(captures)
    restarts = None if restart is None else read_restarts(restart, form, progress)
    results = [_assess(capture, form, progress) for capture in captures]
    claim, outcome = _rounded_down(min(result.lowest for result in results)), None
    if restarts:
        test = restart_test(restarts.samples, claim, _on_share(restarts, progress))
        outcome = RestartResult(**vars(test), stream=restarts.name, sha256=restarts.sha256)
        claim = min(claim, _rounded_down(min(test.rows, test.columns))) if test.passed else 0.0
    width = form.bits or 1
    if not claim:
        return AssessResult(results, width, outcome, claim, alpha, None, None)
    cutoffs = cutoffs_for(claim, width, alpha)
    results = [
        replace(result, firings=cutoffs.firings(capture.samples))
        for result, capture in zip(results, captures, strict=True)
    ]
    options = _run_options(form, claim, captures[0].word_bits)
    return AssessResult(results, width, outcome, claim, alpha, cutoffs, options)


def _read(
    data: Data, form: FormatSettings, name: str | None, progress: OnProgress | None
) -> Capture:
    capture = read_capture(data, form, MOST_SAMPLES, name, progress)
    if len(capture.samples) < LEAST_SAMPLES:
        raise UserError(
            f"{capture.name}: holds {counted(len(capture.samples), 'sample')}; an assessment needs"
            f" {LEAST_SAMPLES}, and the standard asks for {STANDARD_SAMPLES:,}"
        )
    return capture


def _assess(capture: Capture, form: FormatSettings, progress: OnProgress | None) -> CaptureResult:
    width, count = form.bits or 1, len(capture.samples)
    with thread_pool() as pool:
        figures = pool.submit(own_figures, capture, width)
        estimates = estimate(
            capture.samples, min(width, WIDEST_SAMPLE), _on_share(capture, progress)
        )
        own, summary = figures.result()
    shift = 0 if form.range else _lowest_assessed_bit(form)
    top, is_low = shift + min(width, WIDEST_SAMPLE) - 1, width > WIDEST_SAMPLE and not shift
    notes = {
        "No sample width was given, so each bit is a sample.": not form.bits,
        f"Only the low {WIDEST_SAMPLE} of each sample's {width} bits were assessed.": is_low,
        f"For others, give --shift with --bits {WIDEST_SAMPLE} --mask.": is_low and not form.range,
        f"Only bits {shift} to {top} of each word were assessed; 0 is the lowest.": shift > 0,
        f"The standard asks for {STANDARD_SAMPLES:,} samples or more.": count < STANDARD_SAMPLES,
        f"To watch a claim on scaled numbers, assess them with --bits {MAX_SAMPLE_BITS} or less.": (
            _is_too_wide(form) and form.range
        ),
        f"Only the first {count:,} samples were assessed.": capture.is_cut_short,
    }
    return CaptureResult(
        capture.name,
        count,
        capture.sha256,
        estimates,
        own,
        capture.notes + [note for note, applies in notes.items() if applies],
        summary,
    )


def _on_share(source: Capture | Restarts, progress: OnProgress | None) -> OnShare:
    """Return a function that gives the estimators' progress as a second pass over the bytes."""
    size = source.read_bytes
    return lambda share: progress(source.name, round(share * size), size) if progress else None


def _rounded_down(min_entropy: float) -> float:
    return math.floor(1000 * min_entropy) / 1000


def _lowest_assessed_bit(form: FormatSettings) -> int:
    """Return its place in the word. With `lsb`, a sample's last bits are the word's top ones."""
    unassessed = max((form.bits or 1) - WIDEST_SAMPLE, 0)
    return (form.shift or 0) + unassessed * (form.bit_order == "lsb")


def _is_too_wide(form: FormatSettings) -> bool:
    """Return whether the samples are too wide for a claim."""
    return (form.bits or 1) > MAX_SAMPLE_BITS


def _run_options(form: FormatSettings, claim: float, word_bits: int | None) -> str | None:
    """Return the options of `run` and `check` that watch the claim on the assessed bits, if any."""
    if _is_too_wide(form):
        if form.range:  # no option picks bits out of a scaled number
            return None
        shift = _lowest_assessed_bit(form) or form.shift
        if word_bits:
            form = replace(form, word_bits=word_bits, byte_order=form.byte_order or "big")
        form = replace(form, bits=WIDEST_SAMPLE, mask=True, shift=shift)
    words = []
    for key, value in {**asdict(form), "min_entropy": f"{claim:g}"}.items():
        if value is not None and value is not False:
            words += ["--" + key.replace("_", "-")] + [str(value)] * (value is not True)
    return shlex.join(words)
