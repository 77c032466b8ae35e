"""The result of `check`, for people and for programs."""

import json
from dataclasses import asdict

from rngwatch.batch.check import CATCH_CHANCE, Result
from rngwatch.support.binomial import upper_tail
from rngwatch.support.text import printable


def as_json_line(result: Result) -> str:
    guesses = result.exact_bits
    return json.dumps(
        {
            "stream": result.stream,
            "verdict": result.verdict,
            "bits": result.bits,
            "alarms": [asdict(alarm) for alarm in result.alarms],
            "smallest_bias": result.sensitivity.smallest_bias,
            "more_bits_needed": result.sensitivity.more_bits_needed,
            "ctw": {
                "bits": guesses,
                "coverage": guesses / result.bits if result.bits else None,
                "hit_rate": result.ctw_hits / guesses if guesses else None,
                "p_value": upper_tail(result.ctw_hits, guesses),
            },
            "notes": result.notes,
        }
    )


def as_text(result: Result) -> str:
    lines = [f"{result.stream}: {result.verdict.upper()} ({result.bits:,} bits)"]
    for alarm in result.alarms:
        lines += [
            f"{alarm.severity} {alarm.kind} alarm at bit {alarm.at_bit:,} ({alarm.predictor}):"
        ]
        lines += [f"  {alarm.summary}"]
    if result.verdict == "pass":
        lines.append(
            f"No alarm. {result.sensitivity.smallest_fault} would have"
            f" been caught {CATCH_CHANCE:.0%} of the time."
        )
    elif result.verdict == "inconclusive" and result.sensitivity.more_bits_needed:
        lines.append(result.shortfall)
    lines += result.notes
    if result.exact_bits:
        lines.append(_paper_test(result))
    return "\n  ".join(map(printable, lines))


def _paper_test(result: Result) -> str:
    guesses = result.exact_bits
    p_value = upper_tail(result.ctw_hits, guesses)
    seen = "all bits" if guesses == result.bits else f"the first {guesses:,} bits"
    return (
        f"For information, the context tree guessed {result.ctw_hits / guesses:.3%} of {seen}"
        f" ({f'p = {p_value:.3g}' if p_value > 1e-300 else 'p < 1e-300'})."
    )
