import numpy as np
import pytest

from rngwatch.analysis.blocks import Blocks
from rngwatch.analysis.models.claim.tally_map import TallyMap
from tests.judging import history_of


@pytest.mark.parametrize(("columns", "width"), [(3, 4), (4, 4), (37, 64)])
def test_each_column_is_its_weighted_sum(columns, width):
    rng, history = np.random.default_rng(0), history_of(bytes(128))
    history.joins += [40, 41, 96]
    tally, sources = rng.normal(size=(3, 2, 32)).astype(np.float32), rng.integers(32, size=columns)
    terms = {
        "excess": tally[:, 0, sources],
        "trial": tally[:, 1, sources],
        "bit": 256,
        "join": np.array([[2], [0], [1]]),
    }
    names = [*(("excess", term) for term in terms), ("trials", "trial"), ("trials", "bit")]
    weights = {f"{part}_per_{term}": rng.normal(size=columns) for part, term in names}
    mapped = TallyMap(sources, width, **weights)(tally, Blocks(history, 32, 32, 3))
    for index, part in enumerate(["excess", "trials"]):
        slow = sum(weights.get(f"{part}_per_{term}", 0) * terms[term] for term in terms)
        assert mapped[:, index, :columns] == pytest.approx(slow, abs=1e-3)
