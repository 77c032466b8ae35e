import math
import pickle
from itertools import pairwise

import pytest

from rngwatch.daemon.timeline import LIFE_POINTS, Point, Timeline

HOUR = 3600


def steady(seconds, step=1):
    return [Point(t, 1000.0, 1.0, 1.0, 0.75, 0.25) for t in range(0, seconds, step)]


def test_a_young_timeline_gives_back_what_was_recorded():
    assert Timeline(steady(200)).points() == steady(200)


def test_two_days_stay_small_and_grow_finer_towards_now():
    timeline = Timeline(steady(48 * HOUR, step=5))
    times = [point.time for point in timeline.points()]
    steps = [later - earlier for earlier, later in pairwise(times)]
    assert times[0] < HOUR / 2 and times[-1] == 48 * HOUR - 5
    assert min(steps) == steps[-1] == 5 and max(steps) < HOUR / 2
    assert len(pickle.dumps(timeline)) < 20_500
    even = [point.time for point in timeline.even_points()]
    assert LIFE_POINTS / 2 <= len(even) <= LIFE_POINTS
    assert all(abs(later - earlier - 1024) <= 5 for earlier, later in pairwise(even[:-1]))


@pytest.mark.parametrize("age", [0, 119, 120, 125, 1799, 1805, 3000, 3999])
def test_a_moment_of_trouble_survives_at_any_age(age):
    points = steady(4000)
    points[-1 - age] = points[-1 - age]._replace(ctw=0.5, evidence=2.0)
    timeline = Timeline(points)
    for kept in (timeline.points(), timeline.even_points()):
        assert [(p.ctw, p.evidence) for p in kept if p[1:] != steady(1)[0][1:]] == [(0.5, 2.0)]


def test_rates_are_averaged_and_unknown_figures_do_not_hide_known_ones():
    [point] = Timeline([Point(0.1, 10), Point(0.2, 20, ctw=0.5), Point(0.3, 60)]).points()
    assert (point.time, point.rate, point.ctw) == (0.3, 30, 0.5)
    assert math.isnan(point.evidence)


def test_time_never_runs_backwards():
    timeline = Timeline(Point(time, 1) for time in (5, 6, 2, 7))
    assert [point.time for point in timeline.points()] == [5, 6, 7]
