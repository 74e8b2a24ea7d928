"""Mushroom data: an embedded example, the published data sets, and the tools that made them.

No model fitted to these data is a guide to what is safe to eat.
"""

from mushstat.datasets.example import make_mushrooms
from mushstat.datasets.published import fetch_mushroom, fetch_primary, fetch_secondary
from mushstat.datasets.simulation import simulate

__all__ = [
    "fetch_mushroom",
    "fetch_primary",
    "fetch_secondary",
    "make_mushrooms",
    "simulate",
]
