import pytest
from scipy.stats import binom

from rngwatch.analysis.models.fair import Fair
from rngwatch.batch.burnin.plan import FIRST_BITS
from rngwatch.config.burnin import parse_share
from rngwatch.support.errors import UserError
from tests.batch.burnin.bench import setup_for
from tests.batch.burnin.trials import failures


def test_a_unit_planned_for_n_bits_gets_n_over_alpha():
    plan = setup_for(for_bits=10**9, false_failure=1e-3).plan
    assert plan.budget(1, Fair()) == plan.budget(10**9, Fair()) == pytest.approx(1e12)


def test_the_doublings_of_a_timed_run_spend_no_more_than_alpha():
    plan = setup_for(for_=60, false_failure=1e-3).plan
    ends = [FIRST_BITS << stage for stage in range(50)]
    budgets = [plan.budget(end, Fair()) for end in ends]
    assert budgets == sorted(budgets)
    assert 0.95e-3 < sum(end / budget for end, budget in zip(ends, budgets, strict=True)) < 1e-3
    assert plan.budget(ends[3] + 1, Fair()) == budgets[4]


@pytest.mark.parametrize("bias", [0.02, 0.00455, 0.001, 1e-5])
def test_every_run_from_the_stated_length_on_reaches_the_bias(bias):
    setup = setup_for(for_=60, smallest_bias=bias)

    def reached(bits):
        return Fair().sensitivity(bits, setup.plan.budget(bits, Fair()), 0.99).smallest_bias <= bias

    later = [(FIRST_BITS << stage) + 1 for stage in range(30)]
    assert not reached(setup.bits_needed - 1)
    assert all(reached(bits) for bits in [setup.bits_needed, *later] if bits >= setup.bits_needed)


@pytest.mark.parametrize(("plan", "sittings"), [({}, 1), ({"for_": 60}, 4)])
@pytest.mark.usefixtures("no_scouts")
def test_the_stated_power_holds_also_across_resumes(plan, sittings):
    setup = setup_for(smallest_bias=0.015, **plan)
    missed = 60 - failures(setup, setup.bits_needed, 0.015, 60, sittings)
    assert missed <= binom.isf(1e-3, 60, 0.01)


def test_a_quarter_of_the_stated_bits_is_too_few():
    setup = setup_for(for_=60, smallest_bias=0.015)
    assert failures(setup, setup.bits_needed // 4, 0.015, 20) < 10


def test_good_units_fail_no_more_often_than_stated():
    setup = setup_for(for_=60, false_failure=0.1)
    assert failures(setup, 3 * FIRST_BITS, 0, 60) <= 6


def test_a_baseline_is_never_learned_from_the_unit():
    with pytest.raises(UserError, match="never learned"):
        setup_for(options={"learn": 10**6}, for_=60)


def test_shares():
    assert parse_share("0.1 %") == parse_share("1e-3") == 0.001
    with pytest.raises(UserError, match="a share"):
        parse_share("0,1%")
