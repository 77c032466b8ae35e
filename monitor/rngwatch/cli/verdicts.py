"""The result of `check`, for people and for programs."""

import json
from dataclasses import asdict

from rngwatch.batch.check import CheckResult
from rngwatch.support.binomial import upper_tail


def as_json_line(result: CheckResult) -> str:
    guesses = result.exact_bits
    return json.dumps(
        {
            "stream": result.stream,
            "verdict": result.verdict,
            "bits": result.bits,
            "alarms": [asdict(alarm) for alarm in result.alarms],
            "smallest_bias": result.smallest_bias,
            "more_bits_needed": result.more_bits_needed,
            "ctw": {
                "bits": guesses,
                "coverage": guesses / result.bits if result.bits else None,
                "hit_rate": result.ctw_hits / guesses if guesses else None,
                "p_value": upper_tail(result.ctw_hits, guesses),
            },
            "notes": result.notes,
        }
    )


def as_text(result: CheckResult) -> str:
    return str(result) + (f"\n  {_paper_test(result)}" if result.exact_bits else "")


def _paper_test(result: CheckResult) -> str:
    guesses = result.exact_bits
    p_value = upper_tail(result.ctw_hits, guesses)
    seen = "all bits" if guesses == result.bits else f"the first {guesses:,} bits"
    return (
        f"For information, the context tree guessed {result.ctw_hits / guesses:.3%} of {seen}"
        f" ({f'p = {p_value:.3g}' if p_value > 1e-300 else 'p < 1e-300'})."
    )
