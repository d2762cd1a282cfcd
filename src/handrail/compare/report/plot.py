"""Where the marks go on the plot of quality against cost."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from handrail.compare.result import Comparison, Summary

WIDTH, HEIGHT = 480, 300
LEFT, RIGHT, TOP, BOTTOM = 48, 456, 18, 252
_TICKS = 5


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    text: str


@dataclass(frozen=True)
class Plot:
    """`series` has each flow's marks, one for each budget."""

    axis: str
    x_ticks: list[Mark]
    y_ticks: list[Mark]
    series: list[list[Mark]]


def plots(comparison: Comparison) -> list[Plot]:
    """One for the model's cost, in dollars or else in tokens, and one for tool calls."""
    prices = [arm.mean_cost for arm in comparison.overall]
    if None not in prices and any(prices):
        cost = _plot(comparison, "dollars a run", lambda arm: arm.mean_cost or 0)
    else:
        cost = _plot(comparison, "tokens a run", lambda arm: arm.mean_tokens)
    return [cost, _plot(comparison, "tool calls a run", lambda arm: arm.mean_tool_calls)]


def _plot(comparison: Comparison, axis: str, cost: Callable[[Summary], float]) -> Plot:
    most = max(map(cost, comparison.overall)) or 1
    unit = 10.0 ** math.floor(math.log10(most / _TICKS))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor * _TICKS >= most)
    steps = math.ceil(most / step)

    def mark(spent: float, share: float, text: str) -> Mark:
        x = LEFT + (RIGHT - LEFT) * spent / (step * steps)
        return Mark(round(x, 1), round(BOTTOM - (BOTTOM - TOP) * share, 1), text)

    def place(arm: Summary) -> Mark:
        text = f"{comparison.setup.arm(arm.flow, arm.budget)}: {arm.correctness:.0%} correct, {cost(arm):,.4g} {axis}"
        return mark(cost(arm), arm.correctness, text)

    return Plot(
        axis,
        [mark(n * step, 0, f"{n * step:,g}") for n in range(steps + 1)],
        [mark(0, n / 4, f"{n / 4:.0%}") for n in range(5)],
        [[place(arm) for arm in comparison.overall if arm.flow == flow] for flow in comparison.setup.flows],
    )
