"""Paired statistics. The unit is the case: its repeats are summed before anything else."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

LEVEL = 0.05
POWER = 0.8
RESAMPLES = 10_000
GAIN_WORTH_FINDING = 0.1


def exact_p(differences: Sequence[int]) -> float:
    """The two-sided sign-flip test, over every assignment of signs. With one repeat it is McNemar's exact test.

    A difference is how many more of a case's repeats one flow got right than the other.
    """
    chances = np.ones(1)  # of each total that the cases with a plus sign can have
    for size in map(abs, filter(None, differences)):
        padding = np.zeros(size)  # this case adds its size to the total, or nothing, with even odds
        chances = (np.concatenate([chances, padding]) + np.concatenate([padding, chances])) / 2
    gained = sum(size for size in differences if size > 0)
    lost = len(chances) - 1 - gained
    return min(1.0, 2 * float(chances[: min(gained, lost) + 1].sum()))


def interval(differences: Sequence[float], seed: int) -> tuple[float, float]:
    """A percentile bootstrap of the mean, over cases.

    One win and one loss are added first, as Bonett and Price do for paired proportions. Without them, flows
    that agree on twelve cases would get an interval of no width.
    """
    values, counts = zip(*sorted(Counter([*differences, 1.0, -1.0]).items()), strict=True)
    size = sum(counts)
    draws = np.random.default_rng(seed).multinomial(size, np.array(counts) / size, RESAMPLES)
    low, high = np.quantile(draws @ np.array(values) / size, [LEVEL / 2, 1 - LEVEL / 2])
    return float(low), float(high)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them is at most the level."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = highest = min(1.0, max(highest, (len(p_values) - rank) * p_values[index]))
    return adjusted


def cases_needed(differences: Sequence[float], level: float = LEVEL) -> int:
    """About how many cases would find the observed difference, or else a gain worth finding, with `POWER`.

    This is the normal approximation for paired proportions, with a correction for continuity.
    """
    gain = abs(round(float(np.mean(differences)), 9))
    square = float(np.mean(np.square(differences)))
    if not gain:
        gain, square = GAIN_WORTH_FINDING, max(square, GAIN_WORTH_FINDING)
    z = NormalDist().inv_cdf
    spread = z(1 - level / 2) * math.sqrt(square) + z(POWER) * math.sqrt(max(square - gain**2, 0))
    fewest = 1 - math.log2(level)  # below this, not even a clean sweep is significant
    return math.ceil(max((spread / gain) ** 2 + 1 / gain, fewest, len(differences) + 1))
