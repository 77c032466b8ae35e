"""How often a plan fails a unit, by simulation."""

import json
from dataclasses import asdict

import numpy as np

from rngwatch.analysis.predictors.boots import Boots
from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from rngwatch.batch.burnin.analysis import SavedAnalysis, UnitAnalysis


def failures(setup, bits, bias, trials, sittings=1, exact=False, seed=0):
    """Of so many units of `bits` bits. Between sittings the findings pass through JSON."""
    rng, settings = np.random.default_rng(seed), setup.config.resolve([])
    repeats, failed = SharedRepeats(), 0
    for _ in range(trials):
        findings = SavedAnalysis()
        for sitting in range(1, sittings + 1):
            unit = UnitAnalysis("unit", settings, repeats, setup.plan, Boots(b""), findings)
            unit.entropy.feed = unit.meter.feed = lambda _: None  # figures decide no verdict
            size = -((findings.weighed_bits - bits * sitting // sittings) // 8)
            unit.feed(_bytes(rng, size, bias), exact=exact)
            if sitting == sittings:
                unit.finish()
            unit.close()
            if unit.alarms:
                failed += 1
                break
            findings = SavedAnalysis(**json.loads(json.dumps(asdict(unit.findings()))))
    return failed


def _bytes(rng, size, bias):
    if not bias:
        return rng.bytes(size)
    return np.packbits(rng.random(8 * size, np.float32) < 0.5 + bias).tobytes()
