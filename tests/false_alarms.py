"""Counting one family's findings on fair bits, with nothing else running."""

import numpy as np

from rngwatch.analysis.cusum.group import groups
from rngwatch.analysis.history import History
from rngwatch.analysis.models.fair import Fair, fair_predictors
from rngwatch.analysis.predictors import shares
from rngwatch.analysis.predictors.ctw_exact import ExactTree
from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from rngwatch.support.jit import as_bytes

SHARE_OF = {"ctw": shares.EXACT_TREE, "health": shares.HEALTH, "match": shares.MATCH}
for _predictor in fair_predictors(None):
    SHARE_OF[_predictor.family] = (
        SHARE_OF.get(_predictor.family, 0) + _predictor.columns.share.sum()
    )


def _detectors(family):
    if family == "ctw":
        return [ExactTree(8, 2048)]
    if tallied := [each for each in fair_predictors(None) if each.family == family]:
        return groups(tallied)
    shared = SharedRepeats()
    detectors = Fair().detectors(shared.join("test"), shared)
    return [detector for detector in detectors if detector.evidence()[0][0] == family]


def count_alone(family, bits, budget, seed=0):
    return count_findings(_detectors(family), np.random.default_rng(seed).bytes, bits, budget)


def count_findings(detectors, read, bits, budget):
    """Each restarts within 2¹⁴ bits of a finding, so that resting hides next to none."""
    history, count = History(), 0
    while history.bits < bits:
        history.append(as_bytes(read(2048)), 2**14)
        for detector in detectors:
            if findings := detector.watch(history, budget, False):
                count += len(findings)
                detector.restart(history, everything=False)
    return count
