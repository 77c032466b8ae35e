"""Counting one family's findings on fair bits, with nothing else running."""

import numpy as np

from rngwatch.analysis.cusum.group import PredictorGroup, groups
from rngwatch.analysis.history import History
from rngwatch.analysis.models.fair import Fair
from rngwatch.analysis.predictors import shares
from rngwatch.analysis.predictors.ctw_exact import ExactTree
from rngwatch.analysis.predictors.shared_repeats import SharedRepeats
from rngwatch.support.jit import as_bytes


def detectors_of(model):
    shared = SharedRepeats()
    return model.detectors(shared.join("test"), shared)


def predictors_of(model):
    """All that a stream tallies from its start, but for the exact tree."""
    grouped = [each for each in detectors_of(model) if isinstance(each, PredictorGroup)]
    return [predictor for group in grouped for predictor, _ in group._members]


SHARE_OF = {
    "ctw": shares.EXACT_TREE,
    "health": shares.HEALTH,
    "match": shares.MATCH,
    "scouts": shares.SCOUTS,
}
for _predictor in predictors_of(Fair()):
    SHARE_OF[_predictor.family] = (
        SHARE_OF.get(_predictor.family, 0) + _predictor.columns.share.sum()
    )


def _detectors(family):
    if family == "ctw":
        return [ExactTree(8, 2048)]
    if family == "scouts":
        return [Fair().scouts()]
    if tallied := [each for each in predictors_of(Fair()) if each.family == family]:
        return groups(tallied)
    return [detector for detector in detectors_of(Fair()) if detector.evidence()[0][0] == family]


def count_alone(family, bits, budget, seed=0):
    return count_findings(_detectors(family), np.random.default_rng(seed).bytes, bits, budget)


def count_findings(detectors, read, bits, budget, step=2048):
    """Each restarts within `step` bytes of a finding, so that resting hides next to none."""
    history, count = History(), 0
    while history.bits < bits:
        history.append(as_bytes(read(step)), 8 * step)
        for detector in detectors:
            if findings := detector.watch(history, budget, False):
                count += len(findings)
                detector.restart(history, everything=False)
    return count
