import threading
from functools import partial

import pytest

from rngwatch.support import cores


@pytest.fixture
def crew(monkeypatch):
    monkeypatch.setattr(cores, "usable_cores", lambda: 4)
    before = threading.active_count()
    with cores.crew_for_all_cores() as crew:
        yield crew
    assert threading.active_count() <= before
    assert crew.run([threading.get_ident] * 2) == [threading.get_ident()] * 2


def test_jobs_run_at_once_and_their_results_keep_their_order(crew):
    barrier = threading.Barrier(4, timeout=20)

    def double(number):
        barrier.wait()
        return 2 * number

    assert crew.run([partial(double, number) for number in range(4)]) == [0, 2, 4, 6]


def test_every_job_may_have_jobs_of_its_own(crew):
    assert crew.run([partial(crew.run, [int] * 5)] * 9) == [[0] * 5] * 9


@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_on_any_thread_is_raised_once_all_have_stopped(crew, failing):
    barrier, done = threading.Barrier(2, timeout=20), []

    def work(number):
        barrier.wait()
        if number == failing:
            raise KeyError(number)
        threading.Event().wait(0.05)
        done.append(number)

    with pytest.raises(KeyError):
        crew.run([partial(work, 0), partial(work, 1)])
    assert done == [1 - failing]
