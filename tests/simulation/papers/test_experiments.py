"""The figures' expected values come from an independent implementation."""

import pytest

from rngwatch.simulation.papers.estimator_bias import bias_by_source, bias_waves
from rngwatch.simulation.papers.power import change_power, markov_power


def rows(table):
    return dict(zip(table.x, zip(*table.series.values(), strict=True), strict=True))


def test_figure_1():
    found = rows(markov_power(3000, seed=0))
    assert found[50] == pytest.approx((0.34, 0.14, 0.44, 0.056), abs=0.035)
    assert found[200] == pytest.approx((0.82, 0.50, 0.89, 0.052), abs=0.035)
    assert found[500] == pytest.approx((1.00, 0.92, 0.99, 0.051), abs=0.035)


@pytest.mark.parametrize(
    ("window", "expected"),
    [
        (2000, {0.02: (0.06, 0.06, 0.83), 0.04: (0.85, 0.84, 1.00)}),
        (200, {0.02: (0.01, 0.01, 0.43), 0.05: (0.15, 0.16, 1.00)}),
    ],
)
def test_figures_2_and_3(window, expected):
    found = rows(change_power(2, window, 500, seed=0, excesses=[*expected]))
    for excess, powers in expected.items():
        assert found[excess] == pytest.approx(powers, abs=0.08)


def test_beta_flattens_the_bias():
    plain, fair = bias_waves(150, seed=0).series.values()
    assert sum(map(abs, fair)) < sum(map(abs, plain)) / 2


def test_bias_by_source():
    table = bias_by_source(30, seed=0)
    assert table.series["entropy"] == pytest.approx([1, 0.8813, 0.7219, 0.4690], abs=1e-4)
    assert table.series["bias, fair β"] == pytest.approx([0, 0, 0, -0.004], abs=0.004)
