"""What has become of a stream's samples, in a designer's words. This raises no alarm."""

import math

from rngwatch.analysis.alarms.narration import Narration, Phrase
from rngwatch.analysis.history import History
from rngwatch.analysis.models.samples.splitter import Values, samples_of
from rngwatch.analysis.models.samples.summary import FRAME, SampleSummary, SampleSums
from rngwatch.analysis.models.samples.tones import Tone, tones

_MOST_SAMPLES = 1 << 14
_ERRORS = 5  # standard errors that a change must exceed, to be told
# The least changes that are told: of the noise's logarithm, of the mean in spreads, and so on.
_NOISE, _MEAN, _CORRELATION, _ONES = 0.02, 0.1, 0.03, 0.02
_ALIKE = 1.4  # times, within which the spread has changed as the noise has


def narrate(
    history: History, start_bit: int, stop_bit: int, width: int, usual: SampleSummary | None
) -> Narration | None:
    """Return what stands out in the end of a stretch, beside the `usual` samples if any."""
    start = max(start_bit // 8, (stop_bit - _MOST_SAMPLES * width) // 8, history.first)
    values = samples_of(history.between(start, max(start, stop_bit // 8)), width, start)
    sums = SampleSums(width, usual.is_signed if usual else None)
    sums.add(values)
    if not (now := sums.summary(least=FRAME)):
        return None
    always = usual.stuck_bits if usual else []
    if usual and (stuck := [bit for bit in now.stuck_bits if bit not in always]):
        return Narration([Phrase(now.says_stuck(stuck), f"bit {stuck[0]}")], now.count)
    tone = _new_tone(values, now, usual)
    if not usual:
        noise = f"the noise is {_counts(now.noise)} counts"
        stuck_words = Phrase(now.says_stuck(now.stuck_bits), "") if now.stuck_bits else None
        phrases = [stuck_words, tone, Phrase(noise, "", now.noise) if tone else None]
    else:
        correlation = None if tone else _correlation(now, usual)
        phrases = [_noise(now, usual), tone, _mean(now, usual), correlation, _ones(now, usual)]
    return Narration([*filter(None, phrases)], now.count) if any(phrases) else None


def _noise(now: SampleSummary, usual: SampleSummary) -> Phrase | None:
    """Tell the spread, which a scope shows, unless tones or correlation hide the change in it."""
    noise, spread = _log_ratio(now.noise, usual.noise), _log_ratio(now.spread, usual.spread)
    if abs(noise) < _NOISE + _ERRORS / math.sqrt(2 * min(now.count, 4096)):
        return None
    is_plain = 1 / _ALIKE < spread / noise < _ALIKE
    was, has = (usual.spread, now.spread) if is_plain else (usual.noise, now.noise)
    verb = "fell" if noise < 0 else "rose"
    return Phrase(f"the noise {verb} from {_counts(was)} to {_counts(has)} counts", "", has)


def _new_tone(values: Values, now: SampleSummary, usual: SampleSummary | None) -> Phrase | None:
    for tone in tones((values ^ now.flip).astype(float)):
        if tone.amplitude**2 / 2 > (_usual_power(tone, usual) if usual else now.spread**2 / 4):
            period = f"{tone.period:,.0f}" if tone.period > 100 else f"{tone.period:.3g}"
            words = f"there is a tone of period {period} samples"
            size = f"amplitude {_counts(tone.amplitude)} counts"
            return Phrase(
                f"{words} and {size}", "tone", tone.amplitude, tone.period * len(now.ones)
            )
    return None


def _usual_power(tone: Tone, usual: SampleSummary) -> float:
    """Return twice the power of any tone that the usual spectrum has near this one."""
    middle = round(FRAME / tone.period)
    near = usual.spectrum[max(middle - 2, 0) : middle + 3]
    return 2 * (sum(near) - (len(near) - 1) * min(near))


def _mean(now: SampleSummary, usual: SampleSummary) -> Phrase | None:
    shift, memory = abs(now.mean - usual.mean), 2 / max(1 - usual.correlation, 1e-3)
    error = max(now.spread, usual.spread) * math.sqrt(memory / now.count)
    if shift <= _MEAN * usual.spread + _ERRORS * error:
        return None
    places = int(shift < 10)
    words = f"the mean moved from {usual.mean:,.{places}f} to {now.mean:,.{places}f}"
    return Phrase(words, "", shift)


def _correlation(now: SampleSummary, usual: SampleSummary) -> Phrase | None:
    """Tell it unless the noise has faded, which lets any hum show in the correlation."""
    change = abs(now.correlation - usual.correlation)
    if now.noise < usual.noise / 2 or change < _CORRELATION + _ERRORS / math.sqrt(now.count):
        return None
    figures = f"from {usual.correlation:.2f} to {now.correlation:.2f}"
    return Phrase(f"the correlation between neighbouring samples went {figures}", "", change)


def _ones(now: SampleSummary, usual: SampleSummary) -> Phrase | None:
    """Tell a bit that has moved far more than the others that are too low to follow the mean."""
    low = [bit for bit in range(len(now.ones)) if 4 << bit <= min(now.noise, usual.noise)]
    changes = [(0, 0), (0, 0), *((abs(now.ones[bit] - usual.ones[bit]), bit) for bit in low)]
    *_, (second, _), (change, bit) = sorted(changes)
    if change < max(_ONES + _ERRORS / 2 / math.sqrt(now.count), 3 * second):
        return None
    words = f"bit {bit} is a one {now.ones[bit]:.0%} of the time, not {usual.ones[bit]:.0%}"
    return Phrase(words, f"bit {bit}", change)


def _log_ratio(now: float, usual: float) -> float:
    return math.log((now + 1e-3) / (usual + 1e-3))


def _counts(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 10 else f"{figure:.1f}"
