import multiprocessing
import threading

import pytest

from rngwatch.support import cores


@pytest.fixture(autouse=True)
def _four_cores(monkeypatch):
    monkeypatch.setattr(cores, "usable_cores", lambda: 4)


def meet(count):
    """Run so many items that each waits for all the others, and return their results."""
    barrier = threading.Barrier(count, timeout=20)

    def double(item):
        barrier.wait()
        return 2 * item

    return cores.side_by_side(double, range(count))


def test_items_run_at_once_and_their_results_keep_their_order():
    assert meet(4) == [0, 2, 4, 6]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_helpers_of_its_own():
    meet(4)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(meet, [2]) == [0, 2]


@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_on_any_thread_is_raised_once_all_have_stopped(failing):
    barrier, done = threading.Barrier(2, timeout=20), []

    def work(item):
        barrier.wait()
        if item == failing:
            raise KeyError(item)
        threading.Event().wait(0.05)
        done.append(item)

    with pytest.raises(KeyError):
        cores.side_by_side(work, [0, 1])
    assert done == [1 - failing]
