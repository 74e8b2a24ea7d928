"""Locally weighted regression (Cleveland 1979) of counted cases."""

import numpy as np

from mushstat.arrays import Array, Floats

# The share of the cases that each local line is fitted to.
SPAN = 2 / 3
# Lines are fitted about this share of the range apart, and the curve is straight between them.
STEP = 0.01
# Cases whose spread is under this share of the range give a mean, and no line.
LEAST_SPREAD = 0.001


def lowess(x: Floats, y: Array, weight: Array) -> tuple[Floats, Floats]:
    """The corners of the curve of ``lowess(x, y, iter = 0)`` in R, for the repeated cases.

    statsmodels' takes no weights, so a table of counts would have to be written out.
    """
    x, place = np.unique(x, return_inverse=True)
    cases, totals = np.bincount(place, weight), np.bincount(place, weight * y)
    reached = cases.cumsum()
    needed = min(max(np.floor(SPAN * reached[-1] + 1e-7), 2), reached[-1]) - 1e-7
    # Every shortest run of values that holds so many cases.
    last = np.searchsorted(reached, reached - cases + needed)
    lows, highs = x[last < len(x)], x[last[last < len(x)]]
    corners, span = [0], x[-1] - x[0]
    while corners[-1] < len(x) - 1:
        within = np.searchsorted(x, x[corners[-1]] + STEP * span, side="right") - 1
        corners.append(max(corners[-1] + 1, int(within)))

    def local_fit(centre: float) -> float:
        radius = np.maximum(centre - lows, highs - centre).min()
        near = np.abs(x - centre) <= 0.999 * radius
        offset = x[near] - centre
        distance = np.abs(offset) / (radius or 1)
        kernel = np.where(distance > 0.001, (1 - distance**2 * distance), 1)
        kernel *= kernel**2
        own, total = kernel * cases[near], kernel * totals[near]
        middle, mean = own @ offset / own.sum(), total.sum() / own.sum()
        offset -= middle
        squares = own @ offset**2
        if squares <= own.sum() * (LEAST_SPREAD * span) ** 2:
            return float(mean)
        return float(mean - middle * ((total - own * mean) @ offset) / squares)

    return x[corners], np.array([local_fit(centre) for centre in x[corners]])
