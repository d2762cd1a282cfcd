import numpy as np
import pytest
from scipy import stats

from handrail.compare.statistics import LEVEL, cases_needed, exact_p, holm, interval


@pytest.mark.parametrize(("won", "lost"), [(1, 0), (6, 0), (3, 3), (2, 9), (40, 22), (700, 800)])
def test_one_repeat_is_scipys_exact_binomial_test(won, lost):
    expected = stats.binomtest(won, won + lost).pvalue
    assert exact_p([1] * won + [-1] * lost + [0] * 5) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(8))
def test_repeats_match_scipys_exhaustive_permutation_test(seed):
    gaps = np.random.default_rng(seed).integers(-3, 5, 11)
    expected = stats.permutation_test((gaps,), np.sum, permutation_type="samples", n_resamples=np.inf)
    assert exact_p(gaps.tolist()) == pytest.approx(expected.pvalue)


def test_the_interval_matches_scipys_bootstrap_and_is_seeded():
    gaps = (np.random.default_rng(1).integers(-2, 4, 80) / 3).tolist()
    expected = stats.bootstrap(([*gaps, 1, -1],), np.mean, method="percentile", rng=0).confidence_interval
    assert interval(gaps, seed=0) == pytest.approx(tuple(expected), abs=0.01)
    assert interval(gaps, seed=3) == interval(gaps[::-1], seed=3)


def test_agreement_on_a_few_cases_is_not_certainty():
    low, high = interval([0.0] * 12, seed=0)
    assert low < -0.1 < 0.1 < high
    assert exact_p([0] * 12) == 1


def test_holm_steps_down():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def simulated(random, cases, repeats, gain=0.0):
    """Each flow suits each case to its own degree, so the repeats of a case are far from independent."""
    first, second = random.beta(0.5, 0.5, (2, cases))
    second += 2 * gain * (1 - second)
    return (random.binomial(repeats, second) - random.binomial(repeats, first)).tolist()


@pytest.mark.parametrize(("cases", "repeats"), [(12, 1), (12, 5), (60, 1), (60, 5)])
def test_equal_flows_are_called_different_no_more_often_than_the_level(cases, repeats):
    random = np.random.default_rng(0)
    assert np.mean([exact_p(simulated(random, cases, repeats)) <= LEVEL for _ in range(1000)]) <= LEVEL


def test_a_planted_gain_is_found_and_covered():
    random = np.random.default_rng(0)
    samples = [simulated(random, 100, 3, gain=0.25) for _ in range(200)]
    assert np.mean([exact_p(gaps) <= LEVEL for gaps in samples]) > 0.95
    intervals = [interval([gap / 3 for gap in gaps], seed=0) for gaps in samples]
    assert np.mean([low <= 0.25 <= high for low, high in intervals]) > 0.92


@pytest.mark.parametrize(("won", "lost"), [(1, 0), (3, 1), (4, 0)])
def test_the_cases_needed_give_about_the_promised_power(won, lost):
    pilot = [1] * won + [-1] * lost + [0] * (12 - won - lost)
    random, needed = np.random.default_rng(0), cases_needed(pilot)
    power = np.mean([exact_p(random.choice(pilot, needed).tolist()) <= LEVEL for _ in range(400)])
    assert 0.75 < power < 0.93
