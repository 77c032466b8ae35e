"""Simulated raw noise, and an analysis run over it."""

import numpy as np

from rngwatch.analysis.models.baseline.capture import Capture
from rngwatch.analysis.models.baseline.training import train
from rngwatch.analysis.stream import Analysis
from rngwatch.config.analysis import AnalysisSettings
from rngwatch.support.jit import as_bytes


def pack(samples, width=1):
    bits = np.asarray(samples, np.int64)[:, None] >> np.arange(width - 1, -1, -1) & 1
    return np.packbits(bits.astype(np.uint8)).tobytes()


def biased(count, ones, seed=0):
    return np.packbits(np.random.default_rng(seed).random(count) < ones).tobytes()


def sticky(count, repeats, seed=0):
    """Each bit repeats the last with this chance."""
    changes = np.random.default_rng(seed).random(count) >= repeats
    return np.packbits(np.logical_xor.accumulate(changes)).tobytes()


def gaussian(count, width=8, spread=20, seed=0):
    samples = np.random.default_rng(seed).normal(2 ** (width - 1), spread, count)
    return pack(samples.clip(0, 2**width - 1), width)


def learned(*captures, width=None):
    kept = [Capture(width) for _ in captures]
    for capture, data in zip(kept, captures, strict=True):
        capture.add(as_bytes(data))
    return train(kept, width)


def events_of(expect, data, chunk=None, gaps=False, **settings):
    analysis = Analysis("noise", AnalysisSettings(**settings), expect)
    events, chunk = [], chunk or len(data)
    for start in range(0, len(data), chunk):
        events += analysis.feed(data[start : start + chunk], exact=False)
        if gaps:
            analysis.gap()
    return events + analysis.finish()


def alarm_of(expect, data, **options):
    """The only alarm as it last stood, or None."""
    events = events_of(expect, data, **options)
    assert len({event.alarm.at_bit for event in events}) <= 1
    return events[-1].alarm if events else None
